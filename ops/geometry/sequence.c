#include "ops/geometry/sequence.h"

#include "ops/geometry/view.h"

static rg_tensor *new_resized(rg_arena *arena, const rg_tensor *like, int axis, int64_t length)
{
    int64_t dims[RG_MAX_RANK];
    for (int i = 0; i < like->rank; i++)
        dims[i] = i == axis ? length : like->dims[i];
    return rg_tensor_new(arena, like->dtype, (rg_ints){dims, like->rank});
}

rg_tensor *rg_tensor_cut(rg_arena *arena, const rg_tensor *whole, int axis, int64_t start,
                         int64_t length)
{
    rg_tensor *piece = new_resized(arena, whole, axis, length);
    rg_view target = rg_view_whole(rg_tensor_dims(piece));
    rg_view source = rg_view_whole(rg_tensor_dims(whole));
    rg_view_narrow(&source, axis, start, length, 1);
    rg_view_copy(piece, &target, whole, &source);
    return piece;
}

static rg_tensor *view_as(rg_arena *arena, const rg_tensor *tensor, rg_shape shape)
{
    rg_ints dims = {0};
    rg_shape_to_ints(arena, shape, &dims);
    return rg_tensor_view(arena, tensor, dims);
}

rg_tensor *rg_tensor_at(rg_arena *arena, const rg_tensor *whole, int axis, int64_t at)
{
    rg_shape shape = rg_shape_from_ints(arena, rg_tensor_dims(whole));
    return view_as(arena, rg_tensor_cut(arena, whole, axis, at, 1),
                   rg_shape_without_axis(arena, shape, axis));
}

static bool fits_beside(const rg_tensor *a, const rg_tensor *b, int free_axis)
{
    bool fits = a->dtype == b->dtype && a->rank == b->rank;
    for (int i = 0; fits && i < a->rank; i++)
        fits = i == free_axis || a->dims[i] == b->dims[i];
    return fits;
}

static rg_tensor *concatenate(rg_arena *arena, rg_tensors parts, int axis, int64_t length)
{
    rg_tensor *whole = new_resized(arena, parts.items[0], axis, length);
    int64_t start = 0;
    for (size_t i = 0; i < parts.count; i++) {
        const rg_tensor *piece = parts.items[i];
        rg_view target = rg_view_whole(rg_tensor_dims(whole));
        rg_view source = rg_view_whole(rg_tensor_dims(piece));
        rg_view_narrow(&target, axis, start, piece->dims[axis], 1);
        rg_view_copy(whole, &target, piece, &source);
        start += piece->dims[axis];
    }
    return whole;
}

rg_tensor *rg_sequence_join(rg_eval *ev, rg_arena *arena, rg_datum sequence, int64_t axis,
                            bool is_new_axis)
{
    if (!sequence.count) {
        rg_eval_fail(ev, "there are no tensors to join");
        return NULL;
    }
    rg_arena *scratch = ev->in->arena;
    const rg_tensor *first = sequence.items[0];
    int at;
    if (!rg_infer_axis(ev->in, axis, first->rank + is_new_axis, &at))
        return NULL;
    if (first->rank + is_new_axis > RG_MAX_RANK) {
        rg_eval_unsupported(ev, "the result has more than %d axes", RG_MAX_RANK);
        return NULL;
    }

    rg_tensors parts = {0};
    int64_t length = 0;
    for (size_t i = 0; i < sequence.count; i++) {
        const rg_tensor *piece = sequence.items[i];
        rg_type type = rg_type_of_tensor(scratch, piece);
        if (!fits_beside(first, piece, is_new_axis ? -1 : at) ||
            !rg_checked_add(length, is_new_axis ? 1 : piece->dims[at], &length)) {
            rg_eval_fail(ev, "cannot join %s and %s along axis %d",
                         rg_type_string(scratch, rg_type_of_tensor(scratch, first)),
                         rg_type_string(scratch, type), at);
            return NULL;
        }
        if (is_new_axis)
            piece =
                view_as(scratch, piece, rg_shape_with_axis(scratch, type.shape, at, rg_dim_of(1)));
        rg_vec_push(scratch, &parts, piece);
    }
    return concatenate(arena, parts, at, length);
}

rg_shape rg_shape_with_axis(rg_arena *arena, rg_shape shape, int axis, rg_dim size)
{
    if (!rg_shape_has_rank(shape))
        return shape;
    rg_shape result = rg_shape_new(arena, shape.rank + 1);
    for (int i = 0; i < result.rank; i++)
        result.dims[i] = i == axis ? size : shape.dims[i - (i > axis)];
    return result;
}

rg_shape rg_shape_without_axis(rg_arena *arena, rg_shape shape, int axis)
{
    if (!rg_shape_has_rank(shape))
        return shape;
    return rg_shape_concat(arena, rg_shape_slice(shape, 0, axis),
                           rg_shape_slice(shape, axis + 1, shape.rank));
}
