/* Seeded inputs that a model is likely to accept, and that show mistakes.
 *
 * The trials differ in the sizes of symbolic axes, in the range of numbers, in the side that masks
 * pad, in bools, and in whether initializers are overridden. When the model rejects a trial's feed,
 * the next attempt has tamer integers or other sizes. */
#ifndef RG_VERIFY_INPUTS_MODEL_INPUTS_H
#define RG_VERIFY_INPUTS_MODEL_INPUTS_H

#include "ops/eval.h"
#include "verify/inputs/roles.h"
#include "verify/inputs/sizes.h"

typedef struct rg_input_options {
    const rg_graph *graph;
    const rg_role *roles;
    const rg_size_plan *sizes;
    uint64_t seed;
    int trial_count, attempt_count;
} rg_input_options;

/* For an inferred model. Fails as unsupported for an input of a type that cannot be made. */
bool rg_input_options_make(rg_arena *arena, const rg_model *model, rg_named_sizes fixed,
                           uint64_t seed, rg_input_options *plan, rg_error *error);

typedef struct rg_inputs {
    rg_datum *feed; /* see verify/inputs/feed.h; NULL when the attempt would be too large */
    const char *description; /* such as "batch=2, seq=5, padded on the right" */
} rg_inputs;

rg_inputs rg_inputs_generate(rg_arena *arena, const rg_input_options *plan, int trial, int attempt);

#endif
