/* Checks, while a model runs, that each value has the type and shape that inference gave it. */
#ifndef RG_OPS_INTERPRETER_FACT_CHECK_H
#define RG_OPS_INTERPRETER_FACT_CHECK_H

#include "ops/eval.h"

/* The sizes that symbols have turned out to have during one run of one graph. */
typedef struct rg_seen_sizes {
    rg_map sizes;
    const struct rg_seen_sizes *outer; /* of the enclosing graph, or NULL */
} rg_seen_sizes;

/* Whether the datum has the fact's type, shape and contents. A lone symbol takes the first size
 * that it meets, and must keep it. */
bool rg_fact_holds(rg_seen_sizes *seen, rg_arena *scratch, const rg_fact *fact, rg_datum datum);

/* The same for one size. Without `seen`, symbols agree with anything. `table` is scratch. */
bool rg_size_holds(rg_seen_sizes *seen, rg_dims *table, rg_dim dim, int64_t actual);

/* A number, if all the symbols in `dim` have been seen. */
rg_dim rg_seen_size(rg_seen_sizes *seen, rg_dims *table, rg_dim dim);

/* Whether the datum has this kind, element type, rank and numbered dimensions. */
bool rg_datum_fits(rg_datum datum, rg_type type);

/* Such as "f32[2,3]", "a sequence of 2: f32[1], f32[4]" or "nothing". */
const char *rg_datum_describe(rg_arena *arena, rg_datum datum);

#endif
