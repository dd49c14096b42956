/* Builds the model that an example describes. The same example gives the same model. */
#ifndef RG_ENGINE_MATCH_EXAMPLE_MODEL_H
#define RG_ENGINE_MATCH_EXAMPLE_MODEL_H

#include "engine/language/example.h"
#include "ir/graph.h"

struct rg_watcher;

/* How the model departs from the example. Zeroed, it does not. */
typedef struct rg_variation {
    int opset;
    rg_dtype dtype;       /* in place of f32 in inputs and constants */
    bool swaps_operands;  /* of every commutative node */
    bool exports_all;     /* every value that a node computes is an output */
    bool spells_defaults; /* every attribute that has a default is written out, as by exporters */
} rg_variation;

/* Sorted, named and bound, but not inferred, like a model that has been read. NULL on failure. */
rg_model *rg_example_model(rg_arena *arena, const rg_example *example, rg_variation variation,
                           rg_error *error);

/* Whether the outputs of an inferred model match the example's pattern. A pattern that is not a
 * list speaks of the first output. */
bool rg_example_matches(rg_arena *arena, const rg_example *example, const rg_model *model,
                        const struct rg_watcher *watcher);

#endif
