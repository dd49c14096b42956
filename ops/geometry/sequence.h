/* Tensors cut along an axis and put together again, for sequences and loops.
 * Strings are copied by reference. */
#ifndef RG_OPS_GEOMETRY_SEQUENCE_H
#define RG_OPS_GEOMETRY_SEQUENCE_H

#include "ops/eval.h"

typedef RG_VEC(const rg_tensor *) rg_tensors;

static inline rg_datum rg_sequence_of(rg_tensors parts, rg_dtype dtype)
{
    return (rg_datum){RG_DATUM_SEQUENCE, .items = parts.items, .count = parts.count, dtype};
}

/* Copies of `length` positions of an axis, and of one position without the axis. */
rg_tensor *rg_tensor_cut(rg_arena *arena, const rg_tensor *whole, int axis, int64_t start,
                         int64_t length);
rg_tensor *rg_tensor_at(rg_arena *arena, const rg_tensor *whole, int axis, int64_t at);

/* The tensors of a sequence that is not empty, joined along `axis`, which may be negative, or
 * stacked along a new one. Fails, with NULL, when they do not fit together. */
rg_tensor *rg_sequence_join(rg_eval *ev, rg_arena *arena, rg_datum sequence, int64_t axis,
                            bool is_new_axis);

/* How a SplitToSequence node cuts its input. */
typedef struct rg_cuts {
    int axis;
    bool drops_axis;
    RG_VEC(int64_t) lengths;
} rg_cuts;

bool rg_cuts_of(rg_eval *ev, rg_cuts *cuts);

/* The position that input `index` names in the first input, a sequence. It counts from the end when
 * negative, and is `last` when absent. */
bool rg_sequence_position(rg_eval *ev, int index, int64_t last, size_t *position);

/* The shape with an axis more, or less. It has no rank if `shape` has none. */
rg_shape rg_shape_with_axis(rg_arena *arena, rg_shape shape, int axis, rg_dim size);
rg_shape rg_shape_without_axis(rg_arena *arena, rg_shape shape, int axis);

#endif
