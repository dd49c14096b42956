/* The symbols in the shapes of a model's inputs, and what ties one to another.
 *
 * What inference has proved equal is one symbol already. Beyond that, an axis is likely to be as
 * its name says ("batch" like the first of that name, or "past + seq"), and as large as whatever it
 * is broadcast with or reshaped to. These ties never form a cycle. */
#ifndef RG_VERIFY_INPUTS_AXES_H
#define RG_VERIFY_INPUTS_AXES_H

#include "ir/graph.h"

typedef struct rg_named_size {
    const char *name;
    int64_t size;
} rg_named_size;

typedef RG_VEC(rg_named_size) rg_named_sizes;

typedef struct rg_axis {
    rg_dim symbol;
    size_t index;
    size_t place;   /* free axes are counted first, so that they get different sizes */
    rg_dim by_name; /* what its name makes it, if anything */
    rg_dim leader;  /* what the operators suggest, if anything */
    int64_t scale;  /* the least power of two that outlasts the strides, or 1 if little will do */
    bool is_first;  /* in some input, as a batch is */
    bool is_cache;
    bool is_followed; /* it is in some tie */
} rg_axis;

/* A name that the inputs declare, and the size of its first axis. */
typedef struct rg_axis_name {
    const char *name;
    size_t index;
    rg_dim size;
    bool is_fixed, is_formula;
} rg_axis_name;

typedef struct rg_axes {
    rg_arena *arena;
    const rg_model *model;
    RG_VEC(rg_axis *) all;
    RG_VEC(rg_axis_name *) names;
    rg_map by_symbol, by_name;
} rg_axes;

/* For an inferred model, which learns the `fixed` sizes. Fails if it has no axis of such a name. */
bool rg_axes_find(rg_arena *arena, const rg_model *model, rg_named_sizes fixed, rg_axes *axes,
                  rg_error *error);

/* NULL unless `dim` is a lone symbol of the inputs. */
rg_axis *rg_axis_of(const rg_axes *axes, rg_dim dim);

/* NULL unless this declared dimension has a name. */
const rg_axis_name *rg_axis_name_of(const rg_axes *axes, rg_dim declared);

static inline bool rg_axis_is_free(const rg_axis *axis)
{
    return !rg_dim_is_known(axis->by_name) && !rg_dim_is_known(axis->leader);
}

#endif
