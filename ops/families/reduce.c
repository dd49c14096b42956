/* Reductions, the positions of extremes, and cumulative folds. */
#include "ir/magnitude.h"
#include "ops/axes.h"
#include "ops/eval.h"
#include "ops/kernels/reduction.h"
#include "ops/kernels/symbolic.h"
#include "ops/kernels/walk.h"

static const rg_reduction *recipe_of(const rg_infer *in)
{
    return in->node->op->detail;
}

/* ---- Reduce operators ---- */

static bool default_axes(rg_infer *in, const char *name, rg_ints *axes)
{
    if (!rg_streq(name, "axes"))
        return false;
    rg_shape shape = rg_infer_shape(in, 0);
    bool none = rg_infer_int(in, "noop_with_empty_axes", 0);
    if (!none && !rg_shape_has_rank(shape))
        return false;
    int count = none ? 0 : shape.rank;
    int64_t *all = RG_NEW_ARRAY(in->arena, int64_t, count);
    for (int i = 0; i < count; i++)
        all[i] = i;
    *axes = (rg_ints){all, count};
    return true;
}

/* False when the axes are not known. An empty list counts as an absent one. */
static bool read_axes(rg_infer *in, rg_ints *axes)
{
    bool is_empty = rg_shape_static_count(rg_infer_shape(in, 1)) == 0;
    if (!is_empty && !rg_infer_ints(in, "axes", axes))
        return false;
    return (!is_empty && axes->count > 0) || default_axes(in, "axes", axes);
}

/* Runtimes accept an axis that is listed twice. */
static bool collect_axes(rg_infer *in, rg_ints axes, int rank, rg_axis_set *set)
{
    *set = 0;
    for (int i = 0, axis; i < axes.count; i++) {
        if (!rg_infer_axis(in, axes.items[i], rank, &axis))
            return false;
        *set |= (rg_axis_set)1 << axis;
    }
    return true;
}

static bool set_reduced_shape(rg_infer *in, rg_axis_set axes)
{
    rg_shape input = rg_infer_shape(in, 0), output = rg_shape_new(in->arena, input.rank);
    bool keep = rg_infer_int(in, "keepdims", 1);
    output.rank = 0;
    for (int i = 0; i < input.rank; i++)
        if (keep || !(axes >> i & 1))
            output.dims[output.rank++] = axes >> i & 1 ? rg_dim_of(1) : input.dims[i];
    return rg_infer_set_shape(in, 0, output);
}

static bool infer_reduced_contents(rg_infer *in, rg_axis_set axes)
{
    const rg_reduction *how = recipe_of(in);
    rg_dtype dtype = rg_infer_dtype(in, 0);
    rg_shape contents = rg_infer_contents(in, 0);
    rg_ints dims;
    if (!rg_symbolic_count(in) || how->is_mean || how->finish != RG_FN_COPY ||
        !rg_fn_takes_ints(how->combine) || !rg_shape_has_rank(contents) || contents.rank == 0 ||
        !rg_shape_to_ints(in->arena, rg_infer_shape(in, 0), &dims))
        return true;

    rg_shape totals = rg_shape_new(in->arena, rg_symbolic_count(in));
    bool has_begun[RG_MAX_CONTENTS] = {0};
    rg_walk walk;
    rg_walk_init(&walk, dims, 1);
    rg_walk_add_broadcast(&walk, dims);
    rg_walk_add_broadcast(&walk, rg_reduced_dims(in->arena, dims, axes));
    for (rg_walk_start(&walk); walk.length; rg_walk_next(&walk)) {
        int64_t at = walk.offset[1];
        rg_dim term = rg_symbolic_apply(in->dims, how->prepare, dtype,
                                        contents.dims[walk.offset[0]], rg_dim_of(0));
        if (has_begun[at])
            term = rg_symbolic_apply(in->dims, how->combine, dtype, totals.dims[at], term);
        totals.dims[at] = term;
        has_begun[at] = true;
    }
    return rg_infer_set_contents(in, 0, totals);
}

static bool infer_reduce(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0);
    bool keep = rg_infer_int(in, "keepdims", 1);
    if (!rg_shape_has_rank(input)) {
        bool all = !rg_infer_given(in, "axes") && !rg_infer_int(in, "noop_with_empty_axes", 0);
        return keep || !all || rg_infer_set_shape(in, 0, rg_shape_new(in->arena, 0));
    }

    rg_ints axes;
    rg_axis_set set;
    if (!read_axes(in, &axes))
        return !keep || rg_infer_set_shape(in, 0, rg_shape_new(in->arena, input.rank));
    return collect_axes(in, axes, input.rank, &set) && set_reduced_shape(in, set) &&
           infer_reduced_contents(in, set);
}

bool rg_reduction_of(rg_infer *in, rg_reduction *reduction)
{
    rg_shape input = rg_infer_shape(in, 0);
    rg_ints axes;
    if (!in->node->op || in->node->op->infer != infer_reduce || !rg_shape_has_rank(input))
        return false;
    *reduction = *recipe_of(in);
    return read_axes(in, &axes) && collect_axes(in, axes, input.rank, &reduction->axes);
}

static bool eval_reduce(rg_eval *ev)
{
    rg_reduction reduction;
    if (!rg_reduction_of(ev->in, &reduction))
        return rg_eval_fail(ev, "axes is not a list of axes");
    rg_reduce(ev->in->arena, reduction, rg_eval_input(ev, 0), rg_eval_output(ev, 0));
    return true;
}

/* ---- ArgMax and ArgMin ---- */

static bool infer_position(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0);
    int axis;
    return !rg_shape_has_rank(input) ||
           (rg_infer_axis(in, rg_infer_int(in, "axis", 0), input.rank, &axis) &&
            set_reduced_shape(in, (rg_axis_set)1 << axis));
}

/* Whether element `at` takes the place of element `best`. NaN beats every number, as in NumPy. */
static bool beats(const rg_tensor *x, rg_fn order, int64_t at, int64_t best)
{
    if (!rg_dtype_is_float(x->dtype))
        return rg_int_apply(order, rg_tensor_int(x, at), rg_tensor_int(x, best),
                            x->dtype == RG_U64);
    double challenger = rg_tensor_real(x, at), holder = rg_tensor_real(x, best);
    return !isnan(holder) &&
           (isnan(challenger) || rg_real_apply((rg_formula){order}, challenger, holder) != 0);
}

static bool eval_position(rg_eval *ev)
{
    const rg_tensor *x = rg_eval_input(ev, 0);
    rg_tensor *positions = rg_eval_output(ev, 0);
    if (x->count == 0 && positions->count > 0)
        return rg_eval_fail(ev, "the axis is empty");

    rg_fn order = recipe_of(ev->in)->combine == RG_FN_MAX ? RG_FN_GREATER : RG_FN_LESS;
    bool from_last = rg_infer_int(ev->in, "select_last_index", 0);
    rg_fibers fibers = rg_axis_fibers(ev->in, false);
    for (int64_t fiber = 0; fiber < fibers.count; fiber++) {
        int64_t start = rg_fiber_start(fibers, fiber), best = from_last ? fibers.length - 1 : 0;
        for (int64_t i = 1; i < fibers.length; i++) {
            int64_t next = from_last ? fibers.length - 1 - i : i;
            if (beats(x, order, start + next * fibers.stride, start + best * fibers.stride))
                best = next;
        }
        rg_tensor_set_int(positions, fiber, best);
    }
    return true;
}

/* ---- Cumulative folds ---- */

bool rg_cumulative_axis(rg_infer *in, int *axis)
{
    rg_shape input = rg_infer_shape(in, 0);
    int64_t count = rg_shape_static_count(rg_infer_shape(in, 1));
    *axis = -1;
    if (count >= 0 && count != 1)
        return rg_infer_fail(in, "axis is not a scalar");
    if (!rg_shape_has_rank(input))
        return true;
    if (!rg_infer_has_input(in, 1))
        return rg_infer_axis(in, rg_infer_int(in, "axis", 0), input.rank, axis);
    const rg_tensor *given = rg_infer_constant(in, 1);
    return !given || rg_infer_axis(in, rg_tensor_int(given, 0), input.rank, axis);
}

static bool infer_cumulative(rg_infer *in)
{
    int axis;
    return rg_cumulative_axis(in, &axis) && rg_infer_same_shape(in);
}

/* One fiber, in the order in which it is folded. */
typedef struct scan {
    rg_fn combine;
    bool is_exclusive;
    int64_t start, stride, length;
} scan;

static void scan_reals(scan s, const rg_tensor *x, rg_tensor *y)
{
    double total = rg_real_identity(s.combine);
    for (int64_t i = 0, at = s.start; i < s.length; i++, at += s.stride) {
        double next = rg_real_apply((rg_formula){s.combine}, total, rg_tensor_real(x, at));
        rg_tensor_set_real(y, at, s.is_exclusive ? total : next);
        total = next;
    }
}

static void scan_ints(scan s, const rg_tensor *x, rg_tensor *y)
{
    int64_t total = rg_int_identity(s.combine, x->dtype);
    for (int64_t i = 0, at = s.start; i < s.length; i++, at += s.stride) {
        int64_t next = rg_int_apply(s.combine, total, rg_tensor_int(x, at), x->dtype == RG_U64);
        rg_tensor_set_int(y, at, s.is_exclusive ? total : next);
        total = next;
    }
}

static bool eval_cumulative(rg_eval *ev)
{
    const rg_tensor *x = rg_eval_input(ev, 0);
    int axis;
    if (!rg_cumulative_axis(ev->in, &axis))
        return false;
    rg_fibers fibers = rg_fibers_through(rg_tensor_dims(x), axis, axis + 1);
    bool reverse = rg_infer_int(ev->in, "reverse", 0);
    scan s = {recipe_of(ev->in)->combine, rg_infer_int(ev->in, "exclusive", 0),
              .stride = reverse ? -fibers.stride : fibers.stride, .length = fibers.length};
    for (int64_t fiber = 0; fiber < fibers.count; fiber++) {
        s.start =
            rg_fiber_start(fibers, fiber) + (reverse ? (fibers.length - 1) * fibers.stride : 0);
        (rg_dtype_is_float(x->dtype) ? scan_reals : scan_ints)(s, x, rg_eval_output(ev, 0));
    }
    return true;
}

/* ---- Records ---- */

/* onnxruntime sums and multiplies integers in float64, and may pass over a NaN among extremes. */
static bool is_disputed(rg_infer *in)
{
    const rg_tensor *data = rg_infer_constant(in, 0);
    const rg_reduction *how = recipe_of(in);
    bool is_extreme = how->combine == RG_FN_MIN || how->combine == RG_FN_MAX;
    if (!data || rg_dtype_is_integer(data->dtype) == is_extreme)
        return false;
    double bound = 1;
    for (int64_t i = 0; i < data->count; i++) {
        double size = fabs(rg_tensor_real(data, i));
        size *= how->prepare == RG_FN_SQUARE ? size : 1;
        bound = how->combine == RG_FN_MUL ? bound * fmax(size, 1) : bound + size;
    }
    return is_extreme ? isnan(bound) : !rg_survives_double(data->dtype, bound);
}

/* clang-format off */
#define RECORD(name, kind, traits_, ...) \
    name, .traits = RG_PURE | (traits_), .infer = infer_##kind, .eval = eval_##kind, \
    .is_disputed = is_disputed, .detail = &(const rg_reduction){__VA_ARGS__}
#define REDUCE(name, ...) RECORD(name, reduce, __VA_ARGS__), .default_ints = default_axes, .axes = rg_axes_over
/* clang-format on */

const rg_op rg_reduce_ops[] = {
    {REDUCE("ReduceSum", 0, RG_FN_ADD)},
    {REDUCE("ReduceMean", 0, RG_FN_ADD, .is_mean = true)},
    {REDUCE("ReduceProd", 0, RG_FN_MUL)},
    {REDUCE("ReduceMin", RG_EXACT, RG_FN_MIN)},
    {REDUCE("ReduceMax", RG_EXACT, RG_FN_MAX)},
    {REDUCE("ReduceSumSquare", 0, RG_FN_ADD, .prepare = RG_FN_SQUARE)},
    {REDUCE("ReduceL1", 0, RG_FN_ADD, .prepare = RG_FN_ABS)},
    {REDUCE("ReduceL2", 0, RG_FN_ADD, .prepare = RG_FN_SQUARE, .finish = RG_FN_SQRT)},
    {REDUCE("ReduceLogSum", RG_POLE, RG_FN_ADD, .finish = RG_FN_LOG)},
    {REDUCE("ReduceLogSumExp", 0, RG_FN_LOG_ADD_EXP)},
    {RECORD("ArgMax", position, RG_RANKS, RG_FN_MAX), .axes = rg_axes_along},
    {RECORD("ArgMin", position, RG_RANKS, RG_FN_MIN), .axes = rg_axes_along},
    {RECORD("CumSum", cumulative, 0, RG_FN_ADD), .axes = rg_axes_along},
    {RECORD("CumProd", cumulative, 0, RG_FN_MUL), .axes = rg_axes_along},
    {RECORD("LogCumSumExp", cumulative, 0, RG_FN_LOG_ADD_EXP)},
    {0},
};
