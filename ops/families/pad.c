/* Operators that add a border to a tensor, take one away, or blank out a part. */
#include <math.h>

#include "ops/axes.h"
#include "ops/geometry/view.h"

typedef enum pad_mode { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP, PAD_MODE_COUNT } pad_mode;

static pad_mode pad_mode_of(const rg_infer *in)
{
    static const char *const names[] = {"constant", "reflect", "edge", "wrap"};
    pad_mode mode = PAD_CONSTANT;
    while (mode < PAD_MODE_COUNT && !rg_str_is(rg_infer_string(in, "mode", names[0]), names[mode]))
        mode++;
    return mode;
}

static bool default_all_axes(rg_infer *in, const char *name, rg_ints *axes)
{
    rg_shape input = rg_infer_shape(in, 0);
    if (!rg_streq(name, "axes") || !rg_shape_has_rank(input))
        return false;
    *axes = rg_ints_progression(in->arena, input.rank, 0, 1);
    return true;
}

static bool given_axes(rg_infer *in, rg_ints *axes)
{
    return rg_infer_given(in, "axes") ? rg_infer_ints(in, "axes", axes)
                                      : default_all_axes(in, "axes", axes);
}

/* Pad and CenterCropPad resize some axes, by a list with `per_axis` entries for each. */
static bool infer_resized(rg_infer *in, const char *name, int per_axis)
{
    rg_shape input = rg_infer_shape(in, 0), list = rg_infer_dims(in, name);
    rg_ints axes;
    if (!rg_shape_has_rank(input))
        return true;
    if (!given_axes(in, &axes))
        return rg_infer_set_shape(in, 0, rg_shape_new(in->arena, input.rank));
    if (!rg_infer_axes(in, axes, input.rank, &axes))
        return false;
    if (!rg_shape_has_rank(list))
        list = rg_shape_new(in->arena, per_axis * axes.count);
    if (list.rank != per_axis * axes.count)
        return rg_infer_fail(in, "%s has %d entries for %d axes", name, list.rank, axes.count);

    rg_shape output = rg_shape_copy(in->arena, input);
    for (int i = 0; i < axes.count; i++) {
        rg_dim *size = &output.dims[axes.items[i]];
        if (per_axis == 1)
            *size = list.dims[i];
        else
            *size = rg_dim_add(in->dims, *size,
                               rg_dim_add(in->dims, list.dims[i], list.dims[axes.count + i]));
    }
    return rg_infer_set_shape(in, 0, output);
}

/* What remains of the input when each axis is moved by `shifts`, and where it goes. */
static rg_padding shifted(const rg_tensor *output, const rg_tensor *input, const int64_t *shifts)
{
    rg_padding padding = {rg_view_whole(rg_tensor_dims(output)),
                          rg_view_whole(rg_tensor_dims(input))};
    for (int axis = 0; axis < input->rank; axis++) {
        int64_t shift = rg_min(rg_max(shifts[axis], -input->dims[axis]), output->dims[axis]);
        int64_t cut = rg_max(-shift, 0), gap = rg_max(shift, 0);
        int64_t count = rg_min(input->dims[axis] - cut, output->dims[axis] - gap);
        rg_view_narrow(&padding.target, axis, gap, count, 1);
        rg_view_narrow(&padding.source, axis, cut, count, 1);
    }
    return padding;
}

/* Returns where it went. */
static rg_view copy_shifted(rg_tensor *output, const rg_tensor *input, const int64_t *shifts)
{
    rg_padding padding = shifted(output, input, shifts);
    rg_view_copy(output, &padding.target, input, &padding.source);
    return padding.target;
}

/* ---- Pad ---- */

static bool infer_pad(rg_infer *in)
{
    int64_t value_count = rg_shape_static_count(rg_infer_shape(in, 2));
    if (pad_mode_of(in) == PAD_MODE_COUNT)
        return rg_infer_fail(in, "mode must be constant, reflect, edge or wrap");
    if (pad_mode_of(in) == PAD_CONSTANT && (value_count == 0 || value_count > 1))
        return rg_infer_fail(in, "constant_value must be a scalar");
    return infer_resized(in, "pads", 2);
}

/* Before opset 11 the constant has another name, under which rules would overlook it. */
static bool pad_means_newest(rg_infer *in)
{
    double value = rg_infer_float(in, "value", 0);
    return value == 0 && !signbit(value);
}

/* The position among `count` that stands for `position`, which lies outside them. */
static int64_t border_source(pad_mode mode, int64_t position, int64_t count)
{
    if (mode == PAD_EDGE || count == 1)
        return position < 0 ? 0 : count - 1;
    int64_t period = mode == PAD_WRAP ? count : 2 * (count - 1);
    int64_t phase = position - rg_floor_div(position, period) * period;
    return phase < count ? phase : period - phase;
}

/* Grows the filled view to the whole output, an axis at a time. Negative pads have been applied
 * by now, so borders repeat only what was kept. */
static void extend_borders(rg_tensor *output, rg_view filled, const int64_t *shifts, pad_mode mode)
{
    for (int axis = 0; axis < output->rank; axis++) {
        int64_t gap = rg_max(shifts[axis], 0), count = filled.dims[axis];
        for (int64_t position = -gap; position < output->dims[axis] - gap; position++) {
            if (position >= 0 && position < count)
                continue;
            rg_view target = filled, source = filled;
            rg_view_narrow(&target, axis, position, 1, 1);
            rg_view_narrow(&source, axis, border_source(mode, position, count), 1, 1);
            rg_view_copy(output, &target, output, &source);
        }
        rg_view_narrow(&filled, axis, -gap, output->dims[axis], 1);
    }
}

/* NULL for zero. */
static const rg_tensor *constant_of(rg_eval *ev)
{
    if (ev->in->schema->since >= 11)
        return rg_eval_input(ev, 2);
    return rg_tensor_from_real(ev->in->arena, rg_eval_input(ev, 0)->dtype,
                               rg_infer_float(ev->in, "value", 0));
}

static bool read_shifts(rg_eval *ev, int64_t *shifts)
{
    const rg_tensor *output = rg_eval_output(ev, 0);
    rg_ints axes, pads;
    if (!output || !given_axes(ev->in, &axes) || !rg_infer_ints(ev->in, "pads", &pads) ||
        !rg_infer_axes(ev->in, axes, output->rank, &axes))
        return rg_eval_fail(ev, "the pads are too large");
    for (int i = 0; i < axes.count; i++)
        shifts[axes.items[i]] = pads.items[i];
    return true;
}

bool rg_constant_padding_of(rg_eval *ev, rg_padding *padding)
{
    int64_t shifts[RG_MAX_RANK] = {0};
    if (pad_mode_of(ev->in) != PAD_CONSTANT || !read_shifts(ev, shifts))
        return false;
    *padding = shifted(rg_eval_output(ev, 0), rg_eval_input(ev, 0), shifts);
    padding->constant = constant_of(ev);
    return true;
}

static bool eval_pad(rg_eval *ev)
{
    int64_t shifts[RG_MAX_RANK] = {0}, kept;
    if (!read_shifts(ev, shifts))
        return false;

    rg_tensor *output = rg_eval_output(ev, 0);
    const rg_tensor *constant = constant_of(ev);
    pad_mode mode = pad_mode_of(ev->in);
    if (mode == PAD_CONSTANT && constant)
        rg_fill(output, constant, 0);
    else if (mode == PAD_CONSTANT)
        rg_fill_zeros(output);
    rg_view filled = copy_shifted(output, rg_eval_input(ev, 0), shifts);
    if (mode == PAD_CONSTANT || output->count == 0)
        return true;
    if (!rg_element_count(rg_view_dims(&filled), &kept) || kept == 0)
        return rg_eval_fail(ev, "no elements are left to pad with");
    extend_borders(output, filled, shifts, mode);
    return true;
}

/* ---- CenterCropPad ---- */

static bool infer_center_crop_pad(rg_infer *in)
{
    return infer_resized(in, "shape", 1);
}

static bool eval_center_crop_pad(rg_eval *ev)
{
    const rg_tensor *input = rg_eval_input(ev, 0);
    rg_tensor *output = rg_eval_output(ev, 0);
    int64_t shifts[RG_MAX_RANK];
    for (int axis = 0; axis < input->rank; axis++)
        shifts[axis] = (output->dims[axis] - input->dims[axis]) / 2;
    rg_fill_zeros(output);
    copy_shifted(output, input, shifts);
    return true;
}

/* ---- Trilu ---- */

static bool infer_trilu(rg_infer *in)
{
    int64_t k_count = rg_shape_static_count(rg_infer_shape(in, 1));
    if (k_count == 0 || k_count > 1)
        return rg_infer_fail(in, "k must be a scalar");
    return rg_infer_require_rank(in, 0, 2, RG_MAX_RANK) && rg_infer_same_shape(in);
}

static bool eval_trilu(rg_eval *ev)
{
    const rg_tensor *input = rg_eval_input(ev, 0), *diagonal = rg_eval_input(ev, 1);
    rg_tensor *output = rg_eval_output(ev, 0);
    int64_t rows = input->dims[input->rank - 2], columns = input->dims[input->rank - 1];
    int64_t k = diagonal ? rg_max(rg_min(rg_tensor_int(diagonal, 0), columns), -rows) : 0;
    bool upper = rg_infer_int(ev->in, "upper", 1);
    size_t size = rg_dtype_size(input->dtype);

    rg_fill_zeros(output);
    for (int64_t row = 0; row * columns < input->count; row++) {
        int64_t edge = rg_min(rg_max(row % rows + k + !upper, 0), columns);
        size_t at = (size_t)(row * columns + (upper ? edge : 0)) * size;
        memcpy((char *)output->data + at, (const char *)input->data + at,
               (size_t)(upper ? columns - edge : edge) * size);
    }
    return true;
}

static bool pad_axes(rg_infer *in, rg_axes *axes)
{
    *axes = (rg_axes){.operands = 1, .listing = "pads"};
    return !rg_infer_given(in, "axes") || rg_axes_over(in, axes);
}

const rg_op rg_pad_ops[] = {
    {"Pad", .traits = RG_PURE | RG_SELECTS, .since = 2, .infer = infer_pad, .eval = eval_pad,
     .default_ints = default_all_axes, .means_newest = pad_means_newest, .axes = pad_axes},
    {"CenterCropPad", .traits = RG_PURE | RG_SELECTS, .infer = infer_center_crop_pad,
     .eval = eval_center_crop_pad, .default_ints = default_all_axes},
    {"Trilu", .traits = RG_PURE | RG_SELECTS, .infer = infer_trilu, .eval = eval_trilu},
    {0},
};
