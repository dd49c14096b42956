/* Runs of the f32 model: the inputs, the outputs to hold a converted model against, and how large
 * every value got. */
#ifndef RG_VERIFY_NARROW_SAMPLES_H
#define RG_VERIFY_NARROW_SAMPLES_H

#include "engine/narrow/spread.h"
#include "ops/interpreter/interpreter.h"

typedef struct rg_sample {
    const rg_datum *feed, *outputs;
} rg_sample;

typedef struct rg_samples {
    RG_VEC(rg_sample) runs;
    rg_spread *spreads; /* by value id */

    /* Optional, and told of the progress of each run. */
    bool (*progress)(void *context, size_t done, size_t total);
    void *context;
} rg_samples;

/* Fills in `samples` from one feed or, if that is NULL, from generated ones. The model is sorted,
 * bound and inferred. Fails as unsupported if it cannot be run. */
bool rg_samples_take(rg_arena *arena, const rg_model *model, const rg_datum *feed,
                     rg_samples *samples, rg_error *error);

/* The outputs of a converted model, for which the feed is rounded if need be; NULL on failure. */
const rg_datum *rg_samples_rerun(rg_arena *arena, const rg_samples *samples, const rg_model *model,
                                 const rg_datum *feed, rg_error *error);

#endif
