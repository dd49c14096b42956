/* Operators that keep the elements in their order and change only the shape. */
#include "ops/view.h"

/* ---- Reshape ---- */

/* The size that axis `open` must have for `output` to hold the elements of `input`, if the other
 * axes are not empty. Axes that the two share cancel first, so they need not be known. */
static rg_dim remaining_size(rg_infer *in, rg_shape input, rg_shape output, const bool *copied,
                             int open)
{
    if (!rg_shape_has_rank(input))
        return RG_UNKNOWN_DIM;
    input = rg_shape_copy(in->arena, input);
    for (int i = 0; i < output.rank; i++)
        if (copied[i])
            input.dims[i] = rg_dim_of(1);

    rg_dim divisor = rg_dim_of(1);
    for (int i = 0; i < output.rank; i++) {
        if (i == open || copied[i])
            continue;
        int twin = 0;
        while (twin < input.rank && !rg_dim_equal(input.dims[twin], output.dims[i]))
            twin++;
        if (twin < input.rank)
            input.dims[twin] = rg_dim_of(1);
        else
            divisor = rg_dim_mul(in->dims, divisor, output.dims[i]);
    }
    return rg_dim_floor_div(in->dims, rg_shape_count(in->dims, input), divisor);
}

static bool resolve_minus_one(rg_infer *in, rg_shape input, rg_shape output, const bool *copied,
                              int open)
{
    for (int i = 0; i < output.rank; i++)
        if (rg_dim_is(output.dims[i], 0))
            return rg_infer_fail(in, "-1 could be any size beside an axis of size 0");
    output.dims[open] = remaining_size(in, input, output, copied, open);
    return true;
}

/* An entry that is not certainly a size may turn out to be -1, and then stands for what remains.
 * It is kept where that comes to the same, and replaced where the other axes leave no choice. */
static void resolve_doubtful(rg_infer *in, rg_shape input, rg_shape output, const bool *copied)
{
    rg_shape stated = rg_shape_copy(in->arena, output);
    for (int i = 0; i < stated.rank; i++) {
        if (copied[i] || rg_dim_at_most(in->dims, rg_dim_of(0), stated.dims[i]))
            continue;
        bool others_have_elements = true, can_divide = true;
        for (int j = 0; j < stated.rank; j++) {
            others_have_elements &= j == i || rg_dim_less(in->dims, rg_dim_of(0), stated.dims[j]);
            can_divide &= j == i || !rg_dim_is(stated.dims[j], 0);
        }
        rg_dim rest = can_divide ? remaining_size(in, input, stated, copied, i) : RG_UNKNOWN_DIM;
        bool settled = others_have_elements || rg_dim_equal(rest, stated.dims[i]);
        output.dims[i] = settled ? rest : RG_UNKNOWN_DIM;
    }
}

/* A symbolic entry of the target is taken not to be 0, unless the size it would copy is 0 too. */
static bool infer_reshape(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0), output = rg_infer_dims(in, "shape");
    if (!rg_infer_require_rank(in, 1, 0, 1))
        return false;
    if (!rg_shape_has_rank(output) || output.rank > RG_MAX_RANK)
        return rg_infer_set_shape(in, 0, output);

    output = rg_shape_copy(in->arena, output);
    bool *copied = RG_NEW_ARRAY(in->arena, bool, output.rank);
    int open = -1;
    for (int i = 0; i < output.rank; i++) {
        rg_dim entry = output.dims[i];
        if (rg_dim_is(entry, -1) && open < 0) {
            open = i;
        } else if (rg_dim_is_number(entry) && entry.number < 0) {
            return rg_infer_fail(in, "the target shape may hold one -1 and no other negative size");
        } else if (rg_dim_is(entry, 0) && !rg_infer_int(in, "allowzero", 0)) {
            if (rg_shape_has_rank(input) && i >= input.rank)
                return rg_infer_fail(in, "0 copies axis %d, which the data does not have", i);
            copied[i] = true;
            output.dims[i] = rg_shape_has_rank(input) ? input.dims[i] : RG_UNKNOWN_DIM;
        }
    }
    if (open < 0)
        resolve_doubtful(in, input, output, copied);
    else if (!resolve_minus_one(in, input, output, copied, open))
        return false;

    /* With a symbolic -1, equal counts would say only that the division is exact. */
    rg_dim count = rg_shape_count(in->dims, input);
    bool is_informative = open < 0 || rg_dim_is_number(output.dims[open]);
    if (is_informative && !rg_infer_unify(in, &count, rg_shape_count(in->dims, output),
                                          "the element counts of the data and the target shape"))
        return false;
    return rg_infer_view(in, output);
}

/* ---- Flatten ---- */

static bool infer_flatten(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0), output = rg_shape_new(in->arena, 2);
    if (rg_shape_has_rank(input)) {
        int64_t given = rg_infer_int(in, "axis", 1);
        int axis = input.rank;
        if (given != input.rank && !rg_infer_axis(in, given, input.rank, &axis))
            return false;
        output.dims[0] = rg_shape_count(in->dims, rg_shape_slice(input, 0, axis));
        output.dims[1] = rg_shape_count(in->dims, rg_shape_slice(input, axis, input.rank));
    }
    return rg_infer_view(in, output);
}

/* ---- Squeeze and Unsqueeze ---- */

static bool *mark_axes(rg_infer *in, rg_ints axes, int rank)
{
    if (!rg_infer_axes(in, axes, rank, &axes))
        return NULL;
    bool *marked = RG_NEW_ARRAY(in->arena, bool, rank);
    for (int i = 0; i < axes.count; i++)
        marked[axes.items[i]] = true;
    return marked;
}

/* Only how many axes come or go is known, if that. */
static bool infer_rank_change(rg_infer *in, int sign)
{
    rg_shape axes = rg_infer_dims(in, "axes");
    int rank = rg_infer_shape(in, 0).rank + sign * axes.rank;
    if (!rg_shape_has_rank(axes) || axes.rank == 0)
        return true;
    if (rank < 0)
        return rg_infer_fail(in, "there are more axes to remove than the data has");
    return rg_infer_set_shape(in, 0, rg_shape_new(in->arena, rank));
}

static bool default_squeeze_axes(rg_infer *in, const char *name, rg_ints *axes)
{
    rg_shape input = rg_infer_shape(in, 0);
    if (!rg_streq(name, "axes") || !rg_shape_has_rank(input))
        return false;
    int64_t *items = RG_NEW_ARRAY(in->arena, int64_t, input.rank);
    *axes = (rg_ints){items, 0};
    for (int axis = 0; axis < input.rank; axis++) {
        if (rg_dim_is(input.dims[axis], 1))
            items[axes->count++] = axis;
        else if (!rg_dim_differs(in->dims, input.dims[axis], rg_dim_of(1)))
            return false;
    }
    return true;
}

/* Given an empty list, ONNX's inference removes no axis and onnxruntime all of size 1. */
static bool squeeze_is_unambiguous(rg_infer *in)
{
    rg_ints axes;
    if (!rg_infer_ints(in, "axes", &axes) || axes.count > 0)
        return true;
    return default_squeeze_axes(in, "axes", &axes) && axes.count == 0;
}

static bool infer_squeeze(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0);
    rg_ints axes;
    if (!rg_shape_has_rank(input) || !squeeze_is_unambiguous(in))
        return true;
    if (!rg_infer_ints(in, "axes", &axes))
        return infer_rank_change(in, -1);
    const bool *removed = mark_axes(in, axes, input.rank);
    if (!removed)
        return false;

    rg_shape output = rg_shape_new(in->arena, input.rank - axes.count);
    for (int axis = 0, kept = 0; axis < input.rank; axis++) {
        rg_dim size = input.dims[axis];
        if (!removed[axis])
            output.dims[kept++] = size;
        else if (!rg_infer_unify(in, &size, rg_dim_of(1), "the size of a removed axis and 1"))
            return false;
    }
    return rg_infer_view(in, output);
}

static bool infer_unsqueeze(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0);
    rg_ints axes;
    if (!rg_shape_has_rank(input))
        return true;
    if (!rg_infer_ints(in, "axes", &axes))
        return infer_rank_change(in, 1);

    rg_shape output = rg_shape_new(in->arena, input.rank + axes.count);
    const bool *added = mark_axes(in, axes, output.rank);
    if (!added)
        return false;
    for (int axis = 0, kept = 0; axis < output.rank; axis++)
        output.dims[axis] = added[axis] ? rg_dim_of(1) : input.dims[kept++];
    return rg_infer_view(in, output);
}

const rg_op rg_reshape_ops[] = {
    {"Reshape", .traits = RG_PURE | RG_MOVES_DATA, .since = 5, .infer = infer_reshape,
     .eval = rg_eval_view},
    {"Flatten", .traits = RG_PURE | RG_MOVES_DATA, .infer = infer_flatten, .eval = rg_eval_view},
    {"Squeeze", .traits = RG_PURE | RG_MOVES_DATA, .infer = infer_squeeze, .eval = rg_eval_view,
     .default_ints = default_squeeze_axes, .means_newest = squeeze_is_unambiguous},
    {"Unsqueeze", .traits = RG_PURE | RG_MOVES_DATA | RG_AXES_OF_OUTPUT, .infer = infer_unsqueeze,
     .eval = rg_eval_view},
    {0},
};
