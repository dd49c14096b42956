/* Operators that cut tensors along axes and join them again. */
#include "ops/axes.h"
#include "ops/geometry/view.h"

/* ---- Slice ---- */

typedef struct slice {
    rg_shape starts, ends, steps;
    rg_ints axes;
} slice;

typedef struct span {
    rg_dim first, count;
} span;

static bool default_slice_ints(rg_infer *in, const char *name, rg_ints *ints)
{
    bool is_axes = rg_streq(name, "axes");
    if (!is_axes && !rg_streq(name, "steps"))
        return false;
    rg_shape starts = rg_infer_dims(in, "starts");
    if (!rg_shape_has_rank(starts))
        return false;
    *ints = rg_ints_progression(in->arena, starts.rank, !is_axes, is_axes);
    return true;
}

/* Counts a start or end from the front of the axis. The result may still lie outside it. */
static rg_dim from_front(rg_dims *dims, rg_dim index, rg_dim size)
{
    if (rg_dim_is_number(index)) {
        /* Exporters write "to the end" as the largest 32-bit or 64-bit integer. */
        int64_t beyond = rg_dim_is_number(size) ? size.number : INT32_MAX;
        if (index.number >= beyond)
            return size;
        if (index.number < -beyond)
            return rg_dim_of(-1);
    }
    rg_dim zero = rg_dim_of(0);
    if (rg_dim_at_most(dims, zero, index))
        return index;
    if (rg_dim_is(rg_dim_add(dims, index, size), 0))
        return zero;
    rg_dim negated = rg_dim_max(dims, rg_dim_sub(dims, zero, index), zero);
    rg_dim one_if_negative = rg_dim_min(dims, negated, rg_dim_of(1));
    return rg_dim_add(dims, index, rg_dim_mul(dims, size, one_if_negative));
}

/* The clamps that an empty result makes redundant are left out, to keep expressions short. */
static span slice_axis(rg_dims *dims, const slice *s, int i, rg_dim size)
{
    if (!rg_dim_is_number(s->steps.dims[i]))
        return (span){0};
    int64_t step = rg_max(s->steps.dims[i].number, -INT64_MAX);
    rg_dim start = from_front(dims, s->starts.dims[i], size);
    rg_dim end = from_front(dims, s->ends.dims[i], size);
    rg_dim zero = rg_dim_of(0), first = rg_dim_max(dims, start, zero), distance;
    if (step > 0) {
        end = rg_dim_min(dims, end, size);
        distance = rg_dim_min(dims, rg_dim_sub(dims, end, start), end);
    } else {
        first = rg_dim_min(dims, first, rg_dim_sub(dims, size, rg_dim_of(1)));
        distance = rg_dim_sub(dims, first, rg_dim_max(dims, end, rg_dim_of(-1)));
    }
    distance = rg_dim_max(dims, distance, zero);
    int64_t stride = step > 0 ? step : -step;
    if (stride >= INT32_MAX && !rg_dim_is_number(distance)) /* longer than any axis */
        return (span){first, rg_dim_min(dims, distance, rg_dim_of(1))};
    return (span){first, rg_dim_ceil_div(dims, distance, rg_dim_of(stride))};
}

static bool read_slice_list(rg_infer *in, const char *name, int count, rg_shape *list)
{
    *list = rg_infer_dims(in, name);
    if (!rg_shape_has_rank(*list))
        *list = rg_shape_new(in->arena, count);
    return list->rank == count ||
           rg_infer_fail(in, "there are %d %s for %d axes", list->rank, name, count);
}

/* Completes a slice whose `axes` are set. */
static bool read_slice(rg_infer *in, slice *s)
{
    if (!rg_infer_axes(in, s->axes, rg_infer_shape(in, 0).rank, &s->axes) ||
        !read_slice_list(in, "starts", s->axes.count, &s->starts) ||
        !read_slice_list(in, "ends", s->axes.count, &s->ends))
        return false;
    if (rg_infer_given(in, "steps"))
        return read_slice_list(in, "steps", s->axes.count, &s->steps);
    s->steps = rg_shape_from_ints(in->arena, rg_ints_progression(in->arena, s->axes.count, 1, 0));
    return true;
}

static bool infer_slice(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0);
    slice s;
    if (!rg_shape_has_rank(input))
        return true;
    if (!rg_infer_ints(in, "axes", &s.axes))
        return rg_infer_set_shape(in, 0, rg_shape_new(in->arena, input.rank));
    if (!read_slice(in, &s))
        return false;

    rg_shape output = rg_shape_copy(in->arena, input);
    for (int i = 0; i < s.axes.count; i++) {
        if (rg_dim_is(s.steps.dims[i], 0))
            return rg_infer_fail(in, "a step is 0");
        int64_t axis = s.axes.items[i];
        output.dims[axis] = slice_axis(in->dims, &s, i, input.dims[axis]).count;
    }
    return rg_infer_view(in, output);
}

/* Going backwards, onnxruntime reads the largest integer as "to the start", and not as "nothing".
 */
static bool slice_is_disputed(rg_infer *in)
{
    rg_shape ends = rg_infer_dims(in, "ends"), steps = rg_infer_dims(in, "steps");
    for (int i = 0; i < ends.rank && i < steps.rank; i++)
        if ((rg_dim_is(ends.dims[i], INT64_MAX) || rg_dim_is(ends.dims[i], INT32_MAX)) &&
            !rg_dim_less(in->dims, rg_dim_of(0), steps.dims[i]))
            return true;
    return false;
}

static bool place_slice(rg_infer *in, rg_view *view)
{
    slice s;
    if (!rg_infer_ints(in, "axes", &s.axes) || !read_slice(in, &s))
        return false;
    for (int i = 0; i < s.axes.count; i++) {
        int axis = (int)s.axes.items[i];
        span kept = slice_axis(in->dims, &s, i, rg_dim_of(view->dims[axis]));
        if (!rg_dim_is_number(kept.first) || !rg_dim_is_number(kept.count))
            return false;
        rg_view_narrow(view, axis, kept.first.number, kept.count.number, s.steps.dims[i].number);
    }
    return true;
}

/* ---- Split ---- */

static bool split_axis(rg_infer *in, int *axis)
{
    return rg_infer_axis(in, rg_infer_int(in, "axis", 0), rg_infer_shape(in, 0).rank, axis);
}

/* From opset 18 on the last part may be smaller; before, the axis must divide evenly. */
static rg_shape even_parts(rg_infer *in, rg_dim size)
{
    int count = in->node->output_count;
    bool may_be_uneven = in->schema->since >= 18;
    rg_dim part =
        (may_be_uneven ? rg_dim_ceil_div : rg_dim_floor_div)(in->dims, size, rg_dim_of(count));
    rg_shape parts = rg_shape_new(in->arena, count);
    for (int i = 0; i < count; i++)
        parts.dims[i] = part;
    if (may_be_uneven)
        parts.dims[count - 1] =
            rg_dim_sub(in->dims, size, rg_dim_mul(in->dims, part, rg_dim_of(count - 1)));
    return parts;
}

static rg_shape split_parts(rg_infer *in, int axis)
{
    if (!rg_infer_given(in, "split"))
        return even_parts(in, rg_infer_shape(in, 0).dims[axis]);
    rg_shape parts = rg_infer_dims(in, "split");
    return rg_shape_has_rank(parts) ? parts : rg_shape_new(in->arena, in->node->output_count);
}

static bool default_split(rg_infer *in, const char *name, rg_ints *sizes)
{
    rg_shape input = rg_infer_shape(in, 0);
    int axis;
    return rg_streq(name, "split") && rg_shape_has_rank(input) && split_axis(in, &axis) &&
           rg_shape_to_ints(in->arena, even_parts(in, input.dims[axis]), sizes);
}

static bool infer_split(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0);
    int count = in->node->output_count, axis;
    if (rg_infer_int(in, "num_outputs", count) != count)
        return rg_infer_fail(in, "num_outputs is not the node's %d outputs", count);
    if (!rg_shape_has_rank(input))
        return true;
    if (!split_axis(in, &axis))
        return false;
    rg_shape parts = split_parts(in, axis);
    if (parts.rank != count)
        return rg_infer_fail(in, "there are %d sizes for %d outputs", parts.rank, count);

    rg_dim total = rg_dim_of(0);
    for (int i = 0; i < count; i++) {
        if (rg_dim_less(in->dims, parts.dims[i], rg_dim_of(0)))
            return rg_infer_fail(in, "part %d would have a negative size", i);
        rg_shape output = rg_shape_copy(in->arena, input);
        output.dims[axis] = parts.dims[i];
        if (!rg_infer_set_shape(in, i, output))
            return false;
        total = rg_dim_add(in->dims, total, parts.dims[i]);
    }
    if (rg_shape_is_static(parts) && !rg_dim_is_known(total))
        return rg_infer_fail(in, "the sum of the parts overflows");
    return rg_infer_unify(in, &total, input.dims[axis], "the sum of the parts and the axis") &&
           rg_infer_view(in, (rg_shape){0});
}

static bool place_split(rg_infer *in, rg_view *views)
{
    rg_ints sizes;
    int axis;
    if (!split_axis(in, &axis) || !rg_shape_to_ints(in->arena, split_parts(in, axis), &sizes))
        return false;
    int64_t start = 0;
    for (int i = 0; i < sizes.count; i++) {
        rg_view_narrow(&views[i], axis, start, sizes.items[i], 1);
        start += sizes.items[i];
    }
    return true;
}

/* ---- Concat ---- */

static bool concat_contents(rg_infer *in)
{
    int64_t count = rg_shape_static_count(in->outputs[0].type.shape);
    const rg_view *views = count > 0 && count <= RG_MAX_CONTENTS ? rg_concat_views(in) : NULL;
    if (!views)
        return true;
    rg_shape contents = rg_shape_new(in->arena, (int)count);
    for (int i = 0; i < in->node->input_count; i++)
        if (in->inputs[i]->contents)
            rg_view_put_contents(contents, &views[i], rg_infer_contents(in, i));
    return rg_infer_set_contents(in, 0, contents);
}

/* onnxruntime checks no empty operand against the others. The result has the sizes of the first
 * operand with elements or, if there is none, of the very first. An operand that takes up room
 * along the axis and fills none of it leaves that room undefined, which counts as failing. */
typedef struct concat {
    rg_shape *parts;
    int count, axis;
    bool has_elements; /* certainly */
} concat;

static bool is_positive_except(rg_infer *in, rg_shape shape, int skipped, int also_skipped)
{
    for (int i = 0; i < shape.rank; i++)
        if (i != skipped && i != also_skipped &&
            !rg_dim_less(in->dims, rg_dim_of(0), shape.dims[i]))
            return false;
    return true;
}

/* Whether the result certainly has this operand's size along another axis than the joined one. */
static bool sets_size(rg_infer *in, const concat *c, int index, int other)
{
    rg_shape part = c->parts[index];
    if (!rg_dim_less(in->dims, rg_dim_of(0), part.dims[c->axis]))
        return false;
    return index == 0 || c->has_elements ||
           (is_positive_except(in, part, c->axis, other) &&
            is_positive_except(in, c->parts[0], c->axis, other));
}

/* Of two operands, the second's size if it takes up room along the axis, and else the first's. */
static rg_dim either_size(rg_infer *in, const concat *c, int other)
{
    rg_shape first = c->parts[0], second = c->parts[c->count - 1];
    if (c->count != 2 || !is_positive_except(in, first, c->axis, other) ||
        !is_positive_except(in, second, c->axis, other))
        return RG_UNKNOWN_DIM;
    rg_dims *dims = in->dims;
    rg_dim takes_room = rg_dim_min(dims, second.dims[c->axis], rg_dim_of(1));
    rg_dim change = rg_dim_sub(dims, second.dims[other], first.dims[other]);
    rg_dim size = rg_dim_add(dims, first.dims[other], rg_dim_mul(dims, takes_room, change));
    return rg_dim_max(dims, size, rg_dim_of(0)); /* which makes it one atom, and a size */
}

static bool join_sizes(rg_infer *in, const concat *c, int other, rg_dim *size)
{
    rg_dim first = c->parts[0].dims[other];
    bool all_agree = true, all_are_idle = true;
    for (int i = 0; i < c->count; i++) {
        rg_shape part = c->parts[i];
        if (sets_size(in, c, i, other) &&
            !rg_infer_unify(in, size, part.dims[other], "the axes that are not joined"))
            return false;
        all_agree &= rg_dim_equal(part.dims[other], first);
        all_are_idle &= i == 0 || rg_shape_static_count(part) == 0;
    }
    if (all_agree || all_are_idle)
        *size = first;
    else if (!rg_dim_is_known(*size))
        *size = either_size(in, c, other);
    return true;
}

static bool read_parts(rg_infer *in, int rank, concat *c)
{
    c->count = in->node->input_count;
    c->parts = RG_NEW_ARRAY(in->arena, rg_shape, c->count);
    for (int i = 0; i < c->count; i++) {
        rg_shape part = rg_infer_shape(in, i);
        c->parts[i] = rg_shape_has_rank(part) ? part : rg_shape_new(in->arena, rank);
        if (c->parts[i].rank != rank)
            return rg_infer_fail(in, "the inputs have ranks %d and %d", rank, part.rank);
        c->has_elements |= is_positive_except(in, c->parts[i], -1, -1);
    }
    return rg_infer_axis(in, rg_infer_int(in, "axis", 1), rank, &c->axis);
}

static bool fills_its_room(rg_infer *in, const concat *c, rg_shape output)
{
    for (int i = 0; rg_shape_static_count(output) > 0 && i < c->count; i++)
        if (rg_shape_static_count(c->parts[i]) == 0 && !rg_dim_is(c->parts[i].dims[c->axis], 0))
            return rg_infer_fail(in, "input %d is empty, and leaves a part of the result undefined",
                                 i);
    return true;
}

static bool infer_concat(rg_infer *in)
{
    rg_shape output = {0};
    for (int i = 0; i < in->node->input_count && !rg_shape_has_rank(output); i++)
        output = rg_infer_shape(in, i);
    if (!rg_shape_has_rank(output))
        return true;
    concat c = {0};
    if (!read_parts(in, output.rank, &c))
        return false;

    output = rg_shape_new(in->arena, output.rank);
    for (int i = 0; i < output.rank; i++)
        if (i != c.axis && !join_sizes(in, &c, i, &output.dims[i]))
            return false;
    output.dims[c.axis] = rg_dim_of(0);
    for (int i = 0; i < c.count; i++)
        output.dims[c.axis] = rg_dim_add(in->dims, output.dims[c.axis], c.parts[i].dims[c.axis]);
    return fills_its_room(in, &c, output) && rg_infer_set_shape(in, 0, output) &&
           concat_contents(in);
}

static bool eval_concat(rg_eval *ev)
{
    const rg_view *views = rg_concat_views(ev->in);
    if (!views)
        return rg_eval_fail(ev, "an input is missing, or the output is too large");
    for (int i = 0; i < ev->in->node->input_count; i++) {
        const rg_tensor *part = rg_eval_input(ev, i);
        rg_view source = rg_view_whole(rg_tensor_dims(part));
        if (part->count > 0)
            rg_view_copy(rg_eval_output(ev, 0), &views[i], part, &source);
    }
    return true;
}

const rg_op rg_slice_ops[] = {
    {"Slice", .infer = infer_slice, RG_VIEW_OP(place_slice), .default_ints = default_slice_ints,
     .is_disputed = slice_is_disputed, .axes = rg_axes_over},
    {"Split", .since = 2, .infer = infer_split, RG_VIEW_OP(place_split),
     .default_ints = default_split, .axes = rg_axes_along},
    {"Concat", .traits = RG_PURE | RG_MOVES_DATA, .infer = infer_concat, .eval = eval_concat,
     .axes = rg_axes_all_along},
    {0},
};
