/* Converts a model from f32 to a 16-bit float, and measures what that does to its outputs.
 *
 * Runs of the model and its graph give the hazards (engine/narrow/hazards.h). If the plan that
 * follows from those is still past the tolerance, a search keeps more nodes. Every plan is judged
 * by running the converted model itself, in which each result is rounded to its type. */
#ifndef RG_VERIFY_NARROW_CONVERSION_H
#define RG_VERIFY_NARROW_CONVERSION_H

#include "engine/narrow/hazards.h"
#include "verify/narrow/deviation.h"

/* A runtime that sums in another order rounds other elements up, so a measured error counts this
 * many times. */
enum { RG_ERROR_MARGIN = 2 };

typedef struct rg_narrowing_options {
    rg_dtype dtype;
    bool converts_io;
    double tolerance; /* for an output's relative deviation, with the margin */
    const rg_target *target;
    const rg_datum *feed; /* NULL to generate feeds */

    /* Optional. Is told of the progress of each run; false cancels. */
    bool (*progress)(void *context, size_t done, size_t total);
    void *context;
} rg_narrowing_options;

typedef struct rg_wide_node {
    const rg_node *node;
    rg_node_hazard why;
} rg_wide_node;

typedef struct rg_narrowing {
    size_t trials;            /* feeds */
    rg_deviation *deviations; /* for each output, the worst of the trials */
    size_t narrow_nodes, casts;
    RG_VEC(rg_wide_node) wide_nodes;
    uint64_t bytes_before, bytes_after; /* of the f32 constants, and of what they have become */
} rg_narrowing;

/* The model is sorted, and the result lives in `arena`. Fails as unsupported if the model cannot be
 * run, and as refuted if nothing can be converted within the tolerance. */
bool rg_narrow_model(rg_model *model, const rg_narrowing_options *options, rg_arena *arena,
                     rg_narrowing *result, rg_error *error);

#endif
