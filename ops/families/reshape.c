/* Operators that keep the elements in their order and change only the shape. */
#include "ops/axes.h"
#include "ops/geometry/view.h"
#include "ops/require.h"

/* ---- Reshape ---- */

typedef struct reshape {
    rg_shape input, target;
    rg_shape output;
    bool *copied; /* by axis of the output */
    int open;     /* the axis of the -1, or -1 */
    bool zero_copies;
} reshape;

/* The elements of the input, and those that the output has apart from one axis. */
typedef struct counts {
    rg_dim given, others;
} counts;

/* Axes that the two share cancel, so they need not be known. That takes them not to be empty. */
static counts counts_beside(rg_infer *in, const reshape *r, rg_shape output, int axis)
{
    if (!rg_shape_has_rank(r->input))
        return (counts){0};
    rg_shape input = rg_shape_copy(in->arena, r->input);
    for (int i = 0; i < output.rank; i++)
        if (r->copied[i])
            input.dims[i] = rg_dim_of(1);

    rg_dim others = rg_dim_of(1);
    for (int i = 0; i < output.rank; i++) {
        if (i == axis || r->copied[i])
            continue;
        int twin = 0;
        while (twin < input.rank && !rg_dim_equal(input.dims[twin], output.dims[i]))
            twin++;
        if (twin < input.rank)
            input.dims[twin] = rg_dim_of(1);
        else
            others = rg_dim_mul(in->dims, others, output.dims[i]);
    }
    return (counts){rg_shape_count(in->dims, input), others};
}

static bool unify_counts(rg_infer *in, rg_dim given, rg_dim wanted)
{
    return rg_infer_unify(in, &given, wanted,
                          "the element counts of the data and the target shape");
}

static bool read_target(rg_infer *in, reshape *r)
{
    for (int i = 0; i < r->target.rank; i++) {
        rg_dim entry = r->target.dims[i];
        if (rg_dim_is(entry, -1) && r->open < 0) {
            r->open = i;
        } else if (rg_dim_is_number(entry) && entry.number < 0) {
            return rg_infer_fail(in, "the target shape may hold one -1 and no other negative size");
        } else if (rg_dim_is(entry, 0) && r->zero_copies) {
            if (rg_shape_has_rank(r->input) && i >= r->input.rank)
                return rg_infer_fail(in, "0 copies axis %d, which the data does not have", i);
            r->copied[i] = true;
            r->output.dims[i] = rg_input_dim(in, 0, i);
        }
    }
    return true;
}

/* Whether the node certainly fails when `zero` is 0. */
static bool fails_given_zero(rg_infer *in, const reshape *r, rg_dim zero)
{
    bool has_elements = r->open < 0;
    for (int i = 0; i < r->target.rank; i++) {
        rg_dim entry = rg_dim_given_zero(in->dims, r->target.dims[i], zero);
        rg_dim copy = rg_dim_given_zero(in->dims, rg_input_dim(in, 0, i), zero);
        if (rg_dim_is(entry, 0) && (i >= r->input.rank || (r->open >= 0 && rg_dim_is(copy, 0))))
            return true;
        has_elements &=
            rg_dim_is_positive(entry) || (rg_dim_least(entry) == 0 && rg_dim_is_positive(copy));
    }
    rg_dim count = rg_dim_given_zero(in->dims, rg_shape_count(in->dims, r->input), zero);
    return has_elements && rg_dim_is(count, 0);
}

/* A computed entry that comes to 0 copies an axis too. It still means a size if the node then
 * fails, or if that axis is then empty. */
static bool means_size(rg_infer *in, const reshape *r, int axis)
{
    rg_dim entry = r->target.dims[axis], factors[RG_MAX_FACTORS];
    if (!r->zero_copies || rg_dim_is_number(entry) || rg_dim_less(in->dims, rg_dim_of(0), entry))
        return true;
    if (!rg_shape_has_rank(r->input))
        return false;
    bool is_size = true;
    for (int i = rg_dim_factors(in->dims, entry, factors); i-- > 0;) {
        if (rg_dim_is_positive(factors[i]))
            continue;
        if (fails_given_zero(in, r, factors[i]))
            rg_infer_require_positive(in, factors[i]);
        else
            is_size &=
                rg_dim_is(rg_dim_given_zero(in->dims, rg_input_dim(in, 0, axis), factors[i]), 0);
    }
    return is_size;
}

/* An entry that is not certainly a size may turn out to be -1, and then stands for what remains.
 * It is kept where that comes to the same, and replaced where the other axes leave no choice. */
static bool resolve_doubtful(rg_infer *in, const reshape *r)
{
    rg_shape stated = rg_shape_copy(in->arena, r->output);
    for (int i = 0; i < stated.rank; i++) {
        if (r->copied[i] || rg_dim_at_most(in->dims, rg_dim_of(0), stated.dims[i]))
            continue;
        bool others_have_elements = true;
        for (int j = 0; j < stated.rank; j++)
            others_have_elements &= j == i || rg_dim_less(in->dims, rg_dim_of(0), stated.dims[j]);
        counts c = counts_beside(in, r, stated, i);
        rg_dim rest = rg_dim_floor_div(in->dims, c.given, c.others);
        bool settled = others_have_elements || rg_dim_equal(rest, stated.dims[i]);
        r->output.dims[i] = settled ? rest : RG_UNKNOWN_DIM;
    }
    return unify_counts(in, rg_shape_count(in->dims, r->input),
                        rg_shape_count(in->dims, r->output));
}

static bool resolve_minus_one(rg_infer *in, const reshape *r)
{
    for (int i = 0; i < r->output.rank; i++) {
        if (rg_dim_is(r->output.dims[i], 0))
            return rg_infer_fail(in, "-1 could be any size beside an axis of size 0");
        if (i != r->open && r->zero_copies) /* with allowzero, onnxruntime finds a size */
            rg_infer_require_positive(in, r->output.dims[i]);
    }
    counts c = counts_beside(in, r, r->output, r->open);
    rg_dim rest = r->output.dims[r->open] = rg_dim_floor_div(in->dims, c.given, c.others);

    /* With a symbolic -1, equal counts would say only that the division is exact. */
    return !rg_dim_is_number(rest) ||
           unify_counts(in, c.given, rg_dim_mul(in->dims, c.others, rest));
}

static bool infer_reshape(rg_infer *in)
{
    rg_shape target = rg_infer_dims(in, "shape");
    if (!rg_infer_require_rank(in, 1, 0, 1))
        return false;
    if (!rg_shape_has_rank(target) || target.rank > RG_MAX_RANK)
        return rg_infer_set_shape(in, 0, target);

    reshape r = {
        .input = rg_infer_shape(in, 0),
        .target = target,
        .output = rg_shape_copy(in->arena, target),
        .copied = RG_NEW_ARRAY(in->arena, bool, target.rank),
        .open = -1,
        .zero_copies = !rg_infer_int(in, "allowzero", 0),
    };
    if (!read_target(in, &r))
        return false;
    for (int i = 0; i < target.rank; i++)
        if (!means_size(in, &r, i))
            r.output.dims[i] = RG_UNKNOWN_DIM;
    return (r.open < 0 ? resolve_doubtful(in, &r) : resolve_minus_one(in, &r)) &&
           rg_infer_view(in, r.output);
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

static bool squeeze_axes(rg_infer *in, rg_axes *axes)
{
    return squeeze_is_unambiguous(in) && rg_axes_over(in, axes);
}

const rg_op rg_reshape_ops[] = {
    {"Reshape", .traits = RG_PURE | RG_MOVES_DATA, .since = 5, .infer = infer_reshape,
     .eval = rg_eval_view},
    {"Flatten", .traits = RG_PURE | RG_MOVES_DATA, .infer = infer_flatten, .eval = rg_eval_view},
    {"Squeeze", .traits = RG_PURE | RG_MOVES_DATA, .infer = infer_squeeze, .eval = rg_eval_view,
     .default_ints = default_squeeze_axes, .means_newest = squeeze_is_unambiguous,
     .axes = squeeze_axes},
    {"Unsqueeze", .traits = RG_PURE | RG_MOVES_DATA | RG_AXES_OF_OUTPUT, .infer = infer_unsqueeze,
     .eval = rg_eval_view},
    {0},
};
