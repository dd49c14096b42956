/* Resize and Upsample, one axis at a time. */
#include "base/vec.h"
#include "ops/eval.h"
#include "ops/kernels/interpolation.h"
#include "ops/kernels/scalar.h"
#include "ops/require.h"

/* Before this version, and in Upsample, coordinates are asymmetric and `mode` is the only option.
 */
enum { OPTIONS_SINCE = 11 };

enum { HALF_PIXEL, SYMMETRIC, PYTORCH, ALIGN_CORNERS, ASYMMETRIC, HALF_PIXEL_FOR_NN, CROP };
enum { HALF_DOWN, HALF_UP, FLOOR, CEIL };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };

typedef struct resized_axis {
    int index;
    rg_dim from, to;
    double scale;      /* NaN when not known */
    double start, end; /* of a crop, as fractions of the axis */
} resized_axis;

typedef struct resampling {
    int mode, transform, rounding, policy;
    bool has_scales; /* and not sizes */
    int count;
    resized_axis axes[RG_MAX_RANK];
} resampling;

/* ---- Sizes ---- */

static bool has_options(rg_infer *in)
{
    return in->schema->since >= OPTIONS_SINCE;
}

static bool read_options(rg_infer *in, resampling *resize)
{
    *resize = (resampling){.transform = ASYMMETRIC};
    return rg_require_choice(in, "mode", "nearest, linear, cubic", &resize->mode) &&
           rg_require_choice(in, "nearest_mode",
                             "round_prefer_floor, round_prefer_ceil, floor, ceil",
                             &resize->rounding) &&
           rg_require_choice(in, "keep_aspect_ratio_policy", "stretch, not_larger, not_smaller",
                             &resize->policy) &&
           (!has_options(in) ||
            rg_require_choice(
                in, "coordinate_transformation_mode",
                "half_pixel, half_pixel_symmetric, pytorch_half_pixel, align_corners, "
                "asymmetric, tf_half_pixel_for_nn, tf_crop_and_resize",
                &resize->transform));
}

static bool read_axes(rg_infer *in, rg_shape input, resampling *resize)
{
    rg_ints axes = {0};
    if (rg_infer_ints(in, "axes", &axes) && !rg_infer_axes(in, axes, input.rank, &axes))
        return false;
    resize->count = axes.count ? axes.count : input.rank;
    for (int i = 0; i < resize->count; i++) {
        int index = axes.count ? (int)axes.items[i] : i;
        resize->axes[i] = (resized_axis){.index = index, .from = input.dims[index], .scale = NAN};
    }
    return true;
}

/* Runtimes multiply in f32, and some in f64. */
static double scaled_in_f32(int64_t size, double scale)
{
    return floorf((float)size * (float)scale);
}

/* floor(size * scale) where all runtimes agree on it. */
static rg_dim scaled_size(rg_dims *dims, rg_dim size, double scale)
{
    enum { LARGEST_DENOMINATOR = 64 };
    if (rg_dim_is_number(size)) {
        double product = floor((double)size.number * scale);
        return scale == 1                                     ? size
               : product == scaled_in_f32(size.number, scale) ? rg_dim_of((int64_t)product)
                                                              : RG_UNKNOWN_DIM;
    }
    for (int denominator = 1; denominator <= LARGEST_DENOMINATOR; denominator *= 2) {
        double numerator = scale * denominator;
        if (numerator == floor(numerator))
            return rg_dim_floor_div(dims, rg_dim_mul(dims, size, rg_dim_of((int64_t)numerator)),
                                    rg_dim_of(denominator));
    }
    return RG_UNKNOWN_DIM;
}

static bool fits_a_size(rg_dim size, double scale)
{
    return (rg_dim_is_number(size) ? (double)rg_max(size.number, 1) : 1) * scale < 0x1p62;
}

static bool apply_scales(rg_infer *in, const rg_tensor *scales, resampling *resize)
{
    if (scales->count != resize->count)
        return rg_infer_fail(in, "there are %lld scales for %d axes", (long long)scales->count,
                             resize->count);
    resize->has_scales = true;
    for (int i = 0; i < resize->count; i++) {
        resized_axis *axis = &resize->axes[i];
        axis->scale = rg_tensor_real(scales, i);
        if (!(axis->scale > 0 && fits_a_size(axis->from, axis->scale)))
            return rg_infer_fail(in, "a scale of %g is out of range", axis->scale);
        if (resize->transform != CROP)
            axis->to = scaled_size(in->dims, axis->from, axis->scale);
    }
    return true;
}

/* Gives every axis the least or the greatest of the scales. */
static void keep_aspect_ratio(resampling *resize)
{
    double scale = resize->axes[0].scale;
    for (int i = 1; i < resize->count; i++) {
        double other = resize->axes[i].scale;
        scale = resize->policy == NOT_LARGER ? rg_lesser(scale, other) : rg_greater(scale, other);
    }
    for (int i = 0; i < resize->count; i++) {
        resized_axis *axis = &resize->axes[i];
        axis->scale = scale;
        axis->to = fits_a_size(axis->from, scale)
                       ? rg_dim_of((int64_t)floor(scale * (double)axis->from.number + 0.5))
                       : RG_UNKNOWN_DIM;
    }
}

static bool apply_sizes(rg_infer *in, rg_shape sizes, resampling *resize)
{
    if (sizes.rank != resize->count)
        return rg_infer_fail(in, "there are %d sizes for %d axes", sizes.rank, resize->count);
    for (int i = 0; i < resize->count; i++) {
        resized_axis *axis = &resize->axes[i];
        axis->to = sizes.dims[i];
        if (rg_dim_less(in->dims, axis->to, rg_dim_of(0)))
            return rg_infer_fail(in, "a size is negative");
        if (rg_dim_is_number(axis->from) && rg_dim_is_number(axis->to) && axis->from.number)
            axis->scale = (double)axis->to.number / (double)axis->from.number;
    }
    if (resize->policy != STRETCH)
        keep_aspect_ratio(resize);
    return true;
}

static const rg_tensor *constant_scales(rg_infer *in)
{
    const rg_attr *attr = rg_infer_attr(in, "scales");
    if (!attr)
        return rg_infer_constant(in, rg_schema_input_index(in->schema, "scales"));
    rg_tensor *scales = rg_tensor_new(in->arena, RG_F32, RG_INTS(attr->floats.count));
    for (int i = 0; i < attr->floats.count; i++)
        rg_tensor_set_real(scales, i, attr->floats.items[i]);
    return scales;
}

/* The input has a rank. An empty list of scales or sizes counts as an absent one. */
static bool make_plan(rg_infer *in, resampling *resize)
{
    if (!read_options(in, resize) || !read_axes(in, rg_infer_shape(in, 0), resize))
        return false;
    const rg_tensor *scales = constant_scales(in);
    rg_shape sizes = rg_infer_dims(in, "sizes");
    bool has_sizes = rg_shape_has_rank(sizes) && sizes.rank > 0;
    if (scales && scales->count > 0)
        return has_sizes ? rg_infer_fail(in, "both scales and sizes are given")
                         : apply_scales(in, scales, resize);
    return !has_sizes || apply_sizes(in, sizes, resize);
}

static bool infer_resize(rg_infer *in)
{
    resampling resize;
    if (!rg_shape_has_rank(rg_infer_shape(in, 0)))
        return true;
    if (!rg_infer_require_rank(in, 0, 1, RG_MAX_RANK) || !make_plan(in, &resize))
        return false;
    rg_shape output = rg_shape_copy(in->arena, rg_infer_shape(in, 0));
    for (int i = 0; i < resize.count; i++)
        output.dims[resize.axes[i].index] = resize.axes[i].to;
    return rg_infer_set_shape(in, 0, output);
}

/* ---- Sampling ---- */

/* Where an output element lies in the input. */
static double source_of(const resampling *resize, const resized_axis *axis, int64_t index)
{
    double x = (double)index, from = (double)axis->from.number, to = (double)axis->to.number;
    double centered = (x + 0.5) / axis->scale - 0.5;
    switch (resize->transform) {
    case SYMMETRIC:
        return centered + (from - to / axis->scale) / 2;
    case PYTORCH:
        return to > 1 ? centered : 0;
    case ALIGN_CORNERS:
        return to > 1 ? x * (from - 1) / (to - 1) : 0;
    case ASYMMETRIC:
        return x / axis->scale;
    case HALF_PIXEL_FOR_NN:
        return (x + 0.5) / axis->scale;
    case CROP:
        return (axis->start + (axis->end - axis->start) * (to > 1 ? x / (to - 1) : 0.5)) *
               (from - 1);
    default:
        return centered;
    }
}

static bool is_outside(const resampling *resize, const resized_axis *axis, int64_t index)
{
    float source = (float)source_of(resize, axis, index);
    return resize->transform == CROP && !(source >= 0 && source <= (float)(axis->from.number - 1));
}

static int64_t clamp_to(const resized_axis *axis, double index)
{
    return (int64_t)fmin(fmax(index, 0), (double)(axis->from.number - 1));
}

/* Ties are judged in f32, the precision of the scales. */
static int64_t nearest_source(const resampling *resize, const resized_axis *axis, int rounding,
                              int64_t index)
{
    double x = (float)source_of(resize, axis, index);
    return clamp_to(axis, rounding == FLOOR     ? floor(x)
                          : rounding == CEIL    ? ceil(x)
                          : rounding == HALF_UP ? floor(x + 0.5)
                                                : ceil(x - 0.5));
}

static void pick_nearest(rg_infer *in, const resampling *resize, const resized_axis *axis,
                         const rg_tensor *from, rg_tensor *to)
{
    int rounding = has_options(in) ? resize->rounding : axis->scale < 1 ? CEIL : FLOOR;
    int64_t *sources = RG_NEW_ARRAY(in->arena, int64_t, axis->to.number);
    for (int64_t i = 0; i < axis->to.number; i++)
        sources[i] = nearest_source(resize, axis, rounding, i);

    int64_t size =
        rg_tensor_extent(to, axis->index + 1, to->rank) * (int64_t)rg_dtype_size(to->dtype);
    const char *read = from->data;
    char *write = to->data;
    for (int64_t outer = rg_tensor_extent(to, 0, axis->index); outer > 0; outer--) {
        for (int64_t i = 0; i < axis->to.number; i++, write += size)
            memcpy(write, read + sources[i] * size, (size_t)size);
        read += axis->from.number * size;
    }
}

typedef struct tap {
    int64_t to, from;
    double weight;
} tap;

typedef RG_VEC(tap) taps;

/* Adds the weights of one output element, which sum to 1. Beyond its ends the axis repeats them. */
static void add_taps(rg_infer *in, const resampling *resize, const resized_axis *axis,
                     int64_t index, taps *all)
{
    double squeeze = rg_infer_int(in, "antialias", 0) ? fmin(axis->scale, 1) : 1;
    double reach = (resize->mode == RG_CUBIC ? 2 : 1) / squeeze;
    double slope = rg_infer_float(in, "cubic_coeff_a", -0.75);
    bool excludes = rg_infer_int(in, "exclude_outside", 0) != 0;

    double source = source_of(resize, axis, index), sum = 0;
    size_t first = all->count;
    for (int64_t at = (int64_t)ceil(source - reach); (double)at <= source + reach; at++) {
        int64_t from = clamp_to(axis, (double)at);
        double weight =
            rg_interpolation_weight(resize->mode, ((double)at - source) * squeeze, slope);
        if (weight != 0 && (from == at || !excludes)) {
            rg_vec_push(in->arena, all, (tap){index, from, weight});
            sum += weight;
        }
    }
    for (size_t i = first; i < all->count; i++)
        all->items[i].weight /= sum;
}

/* Both tensors are f64. */
static void interpolate(rg_infer *in, const resampling *resize, const resized_axis *axis,
                        const rg_tensor *from, rg_tensor *to)
{
    taps all = {0};
    for (int64_t i = 0; i < axis->to.number; i++)
        if (!is_outside(resize, axis, i))
            add_taps(in, resize, axis, i, &all);

    int64_t inner = rg_tensor_extent(to, axis->index + 1, to->rank);
    const double *read = from->data;
    double *write = memset(to->data, 0, rg_tensor_bytes(to));
    for (int64_t outer = rg_tensor_extent(to, 0, axis->index); outer > 0; outer--) {
        for (size_t at = 0; at < all.count; at++) {
            tap it = all.items[at];
            for (int64_t i = 0; i < inner; i++)
                write[it.to * inner + i] += it.weight * read[it.from * inner + i];
        }
        read += axis->from.number * inner;
        write += axis->to.number * inner;
    }
}

static double steps_of(const resampling *resize, const resized_axis *axis, const rg_tensor *from)
{
    enum { TAPS = 4, STEPS_PER_TAP = 8 };
    double lines = (double)from->count / (double)axis->from.number;
    if (resize->mode == RG_NEAREST)
        return (double)axis->to.number * (lines + 1);
    return TAPS * (double)rg_max(axis->from.number, axis->to.number) * (lines + STEPS_PER_TAP);
}

/* NULL if it is too costly. */
static const rg_tensor *resize_axis(rg_eval *ev, const resampling *resize, const resized_axis *axis,
                                    const rg_tensor *from)
{
    if (axis->scale == 1 && resize->transform != CROP)
        return from;
    if (!rg_eval_spend(ev, steps_of(resize, axis, from)))
        return NULL;
    rg_infer *in = ev->in;
    int64_t *dims = RG_COPY_ARRAY(in->arena, int64_t, from->dims, from->rank);
    dims[axis->index] = axis->to.number;
    rg_tensor *to = rg_tensor_new(in->arena, from->dtype, (rg_ints){dims, from->rank});
    (resize->mode == RG_NEAREST ? pick_nearest : interpolate)(in, resize, axis, from, to);
    return to;
}

static void extrapolate(const resampling *resize, const resized_axis *axis, double value,
                        rg_tensor *y)
{
    int64_t inner = rg_tensor_extent(y, axis->index + 1, y->rank);
    for (int64_t at = 0; at < y->count; at++)
        if (is_outside(resize, axis, at / inner % axis->to.number))
            rg_tensor_set_real(y, at, value);
}

static bool read_crop(rg_eval *ev, resampling *resize)
{
    const rg_tensor *roi = rg_eval_input(ev, 1);
    if (resize->has_scales)
        return rg_eval_unsupported(ev, "runtimes disagree on the size of a crop with scales");
    if (!roi || roi->count != 2 * (int64_t)resize->count)
        return rg_eval_fail(ev, "roi needs a start and an end for each of %d axes", resize->count);
    for (int i = 0; i < resize->count; i++) {
        resize->axes[i].start = rg_tensor_real(roi, i);
        resize->axes[i].end = rg_tensor_real(roi, resize->count + i);
    }
    return true;
}

/* Settles the sizes that inference left open, and allocates the output if it had to wait. */
static rg_tensor *settle_output(rg_eval *ev, resampling *resize)
{
    const rg_tensor *x = rg_eval_input(ev, 0);
    if (rg_eval_output(ev, 0) || !resize->has_scales)
        return rg_eval_output(ev, 0);
    int64_t *dims = RG_COPY_ARRAY(ev->in->arena, int64_t, x->dims, x->rank);
    for (int i = 0; i < resize->count; i++) {
        resized_axis *axis = &resize->axes[i];
        if (!rg_dim_is_number(axis->to))
            axis->to = rg_dim_of((int64_t)scaled_in_f32(axis->from.number, axis->scale));
        dims[axis->index] = axis->to.number;
    }
    return rg_eval_new_output(ev, 0, (rg_ints){dims, x->rank});
}

static bool eval_resize(rg_eval *ev)
{
    resampling resize;
    if (!make_plan(ev->in, &resize) || (resize.transform == CROP && !read_crop(ev, &resize)))
        return false;
    const rg_tensor *x = rg_eval_input(ev, 0);
    rg_tensor *y = settle_output(ev, &resize);
    if (!y)
        return rg_eval_fail(ev, "neither scales nor sizes give the size of the output");
    if (y->count == 0)
        return true;
    if (x->count == 0)
        return rg_eval_fail(ev, "an empty input cannot be resized to have elements");
    if (!(resize.mode == RG_NEAREST ? rg_dtype_is_number : rg_dtype_is_float)(x->dtype))
        return rg_eval_unsupported(ev, "element type %s cannot be resized in this mode",
                                   rg_dtype_name(x->dtype));

    if (resize.mode != RG_NEAREST)
        x = rg_tensor_convert(ev->in->arena, x, RG_F64);
    for (int i = resize.count - 1; i >= 0; i--)
        if (!(x = resize_axis(ev, &resize, &resize.axes[i], x)))
            return false;
    rg_convert_elements(x, y);
    for (int i = 0; resize.transform == CROP && i < resize.count; i++)
        extrapolate(&resize, &resize.axes[i], rg_infer_float(ev->in, "extrapolation_value", 0), y);
    return true;
}

const rg_op rg_resize_ops[] = {
    {"Resize", .traits = RG_PURE | RG_SAMPLES, .infer = infer_resize, .eval = eval_resize,
     .means_newest = has_options},
    {"Upsample", .traits = RG_PURE | RG_SAMPLES, .since = 7, .infer = infer_resize,
     .eval = eval_resize},
    {0},
};
