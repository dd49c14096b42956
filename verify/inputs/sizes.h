/* Sizes for the symbolic axes of a model's inputs.
 *
 * Axes with one name have one size, and so have unnamed ones at one position. A name such as
 * "past + seq" is computed from the others. Nothing in a file says which sizes a model accepts, so
 * there is a ladder of attempts: small distinct primes first, then likelier and larger ones. */
#ifndef RG_VERIFY_INPUTS_SIZES_H
#define RG_VERIFY_INPUTS_SIZES_H

#include "ir/graph.h"

typedef struct rg_named_size {
    const char *name;
    int64_t size;
} rg_named_size;

typedef RG_VEC(rg_named_size) rg_named_sizes;

typedef struct rg_size_plan rg_size_plan;

/* For an inferred model. NULL if one of the `fixed` axes is not the model's. */
rg_size_plan *rg_size_plan_new(rg_arena *arena, const rg_model *model, rg_named_sizes fixed,
                               rg_error *error);
int rg_size_plan_attempts(const rg_size_plan *plan);

typedef struct rg_sizes {
    const rg_size_plan *plan;
    rg_arena *arena;
    int64_t *by_axis;
    int attempt;
} rg_sizes;

/* Each `variant` gives other sizes, and RG_SMALLEST_SIZES gives ones and empty caches. */
enum { RG_SMALLEST_SIZES = -1 };
rg_sizes rg_sizes_choose(rg_arena *arena, const rg_size_plan *plan, int variant, int attempt);

/* The dimensions of an input, or of the tensors in it. */
rg_ints rg_sizes_of_input(const rg_sizes *sizes, const rg_value *input);

/* A number, unless it depends on more than the inputs' named axes. */
rg_dim rg_sizes_evaluate(const rg_sizes *sizes, rg_dim dim);

/* Such as "batch=2, seq=3"; "" when there are no symbolic axes. */
const char *rg_sizes_describe(const rg_sizes *sizes);

#endif
