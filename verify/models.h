/* The whole-model check: two models on several feeds. It is a numeric test, not a proof. */
#ifndef RG_VERIFY_MODELS_H
#define RG_VERIFY_MODELS_H

#include "verify/compare/trial.h"
#include "verify/inputs/axes.h"

typedef struct rg_check_options {
    const rg_datum *feed;         /* the one to use, or NULL to generate feeds */
    rg_named_sizes sizes;         /* for generated feeds */
    const char *save_inputs;      /* a folder for the feed on which the models differ, or NULL */
    double tolerance;             /* see rg_compare */
    rg_interpret_options running; /* its `progress` is told of the check as a whole */
    rg_runner runner;             /* optional */
    bool before_on_cpu;           /* see rg_pairing */
} rg_check_options;

typedef struct rg_output_check {
    const char *name;
    double absolute, relative; /* the largest of all trials; see rg_difference */
    bool agrees;
} rg_output_check;

typedef struct rg_equivalence {
    const char *difference;          /* what differs, on which feed, and where it starts; or NULL */
    size_t trials;                   /* feeds that the old model accepted */
    RG_VEC(rg_output_check) outputs; /* empty unless both models ran */
    const char *notes;               /* lines on what the check did not cover, or NULL */
    const char
        *unreached; /* the parts in which the models differ, and which no input reached; or NULL */
} rg_equivalence;

/* Neither model is modified, and the result lives in `arena`. Fails as unsupported when a model
 * cannot be evaluated, when it accepts none of the feeds, or when an output is always all NaN or
 * drowned in rounding. */
bool rg_check_models(const rg_model *before, const rg_model *after, const rg_check_options *options,
                     rg_arena *arena, rg_equivalence *result, rg_error *error);

#endif
