/* Holds the values of a run against what was declared or inferred about them. */
#ifndef RG_OPS_WITNESS_H
#define RG_OPS_WITNESS_H

#include "ops/eval.h"

/* The sizes that symbols have turned out to have during one run of one graph. */
typedef struct rg_witness {
    rg_map sizes;
    const struct rg_witness *outer; /* of the enclosing graph, or NULL */
} rg_witness;

/* Whether the datum has the fact's type, shape and contents. A lone symbol takes the first size
 * that it meets, and must keep it. */
bool rg_witness_agrees(rg_witness *witness, rg_arena *scratch, const rg_fact *fact, rg_datum datum);

/* Whether the datum has this kind, element type, rank and numbered dimensions. */
bool rg_datum_fits(rg_datum datum, rg_type type);

/* Such as "f32[2,3]", "a sequence of 2: f32[1], f32[4]" or "nothing". */
const char *rg_datum_describe(rg_arena *arena, rg_datum datum);

#endif
