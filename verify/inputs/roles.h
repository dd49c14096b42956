/* What a model does with each input, which decides what values are valid for it.
 * Roles are guesses from operators and names: a wrong one costs a feed, never a verdict. */
#ifndef RG_VERIFY_INPUTS_ROLES_H
#define RG_VERIFY_INPUTS_ROLES_H

#include "ir/graph.h"

/* Of two uses, the later one here decides. */
typedef enum rg_use_kind {
    RG_USE_DATA,
    RG_USE_DIVISOR,
    RG_USE_SMALL,     /* a size, a count, or something that an index is computed from */
    RG_USE_INDEX,     /* below each of `bounds` */
    RG_USE_TARGET,    /* the shape of a Reshape */
    RG_USE_MASK,      /* ones for the data and zeros for the padding */
    RG_USE_BIAS_MASK, /* zeros for the data and a large negative number for the padding */
} rg_use_kind;

typedef struct rg_role {
    rg_use_kind kind;
    RG_VEC(rg_dim) bounds;
    bool shifts_scores; /* it is added to the scores of an attention, as a mask is */
} rg_role;

/* By value id, for an inferred model. */
const rg_role *rg_roles_find(rg_arena *arena, const rg_model *model);

/* Whether this input of the node is a size, an axis, a count or a position. */
bool rg_input_is_parameter(const rg_node *node, int index);

/* Whether it is the mask or the bias of a fused attention. */
bool rg_input_shifts_scores(const rg_node *node, int index);

bool rg_is_called_mask(const rg_value *value);

/* Whether an axis of an input is the length of a cache, which is empty at first. */
bool rg_axis_is_cache(const rg_value *input, int axis);

/* False for the integer attributes that name axes or element types. */
bool rg_attr_may_hold_sizes(const char *name);

#endif
