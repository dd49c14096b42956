/* Convolutions and pools. All that a window meets is one strided view of the padded images, so a
 * convolution is a product with a copy of that view, and a pool is a reduction of it. */
#include "ops/geometry/window.h"
#include "backend_cuda/lowering.h"
#include "backend_cuda/multiply.h"
#include "ops/kernels/accumulator.h"
#include "ops/kernels/activation.h"
#include "ops/kernels/formula.h"
#include "ops/kernels/walk.h"

enum { FIRST_SPATIAL = 2 };

/* ---- Windows ---- */

static double padded_size(const rg_window_axis *axis)
{
    double reach = (double)(axis->stops - 1) * (double)axis->stride +
                   (double)(axis->taps - 1) * (double)axis->dilation + 1;
    return fmax(reach, (double)axis->pad_begin + (double)axis->image);
}

/* Declines empty tensors, and padding so wide that most of it would never be read. */
static bool read_window(rg_eval *ev, rg_window *window)
{
    if (rg_eval_input(ev, 0)->count == 0 || rg_eval_output(ev, 0)->count == 0 ||
        !rg_window_of(ev, window))
        return false;
    double padded = 1;
    for (int at = 0; at < window->rank; at++) {
        if (window->axes[at].pad_begin < 0)
            return false;
        padded *= padded_size(&window->axes[at]);
    }
    double needed = (double)window->image + (double)window->stops * (double)window->taps;
    return padded <= fmax(16 * needed, 0x1p16) && padded < 0x1p53;
}

/* The shape of `images` with their padding. */
static rg_view padded_shape(const rg_window *window, rg_ints images)
{
    rg_view shape = rg_view_whole(images);
    for (int at = 0; at < window->rank; at++)
        shape.dims[FIRST_SPATIAL + at] = (int64_t)padded_size(&window->axes[at]);
    return shape;
}

static rg_gpu_array new_filled(rg_work *w, const rg_view *shape, rg_gpu_array value)
{
    rg_gpu_array filled = rg_gpu_new(w, value.dtype, rg_view_dims(shape));
    rg_gpu_copy(w, filled, value);
    return filled;
}

static rg_gpu_array without_padding(rg_gpu_array padded, const rg_window *window)
{
    for (int at = 0; at < window->rank; at++)
        padded = rg_gpu_narrow(padded, FIRST_SPATIAL + at, window->axes[at].pad_begin,
                               window->axes[at].image, 1);
    return padded;
}

/* [batch, channels, taps..., stops...] */
static rg_gpu_array slide(rg_gpu_array padded, const rg_window *window)
{
    rg_view *view = &padded.view;
    for (int at = 0; at < window->rank; at++) {
        const rg_window_axis *axis = &window->axes[at];
        int taps = FIRST_SPATIAL + at, stops = view->rank++;
        view->strides[stops] = view->strides[taps];
        rg_view_narrow(view, taps, 0, axis->taps, axis->dilation);
        rg_view_narrow(view, stops, 0, axis->stops, axis->stride);
    }
    return padded;
}

static rg_gpu_array what_taps_meet(rg_work *w, rg_gpu_array images, const rg_window *window,
                                   double border)
{
    rg_view shape = padded_shape(window, RG_DIMS(images));
    if (rg_ints_equal(rg_view_dims(&shape), RG_DIMS(images)))
        return slide(images, window);
    rg_gpu_array padded = new_filled(w, &shape, rg_gpu_number(images.dtype, border));
    rg_gpu_copy(w, without_padding(padded, window), images);
    return slide(padded, window);
}

/* ---- Convolutions ---- */

/* In the type of `x`, as [batch, groups, filters of a group, stops]. The bias may be RG_NO_ARRAY.
 */
static rg_gpu_array convolve(rg_work *w, const rg_eval *ev, const rg_window *window, rg_gpu_array x,
                             rg_gpu_array weights, rg_gpu_array bias)
{
    int64_t batch = x.view.dims[0], groups = rg_infer_int(ev->in, "group", 1);
    int64_t filters = weights.view.dims[0] / groups, depth = weights.view.dims[1] * window->taps;
    rg_gpu_array columns = rg_gpu_dense(w, what_taps_meet(w, x, window, 0), x.dtype);
    rg_gpu_array y = rg_gpu_new(w, x.dtype, RG_INTS(batch, groups, filters, window->stops));
    rg_multiplication terms = {
        .a = rg_gpu_reshape(weights, RG_INTS(groups, filters, depth)),
        .b = rg_gpu_reshape(columns, RG_INTS(batch, groups, depth, window->stops)),
        .c = rg_gpu_reshape(bias, RG_INTS(groups, filters, 1)),
        .alpha = 1,
        .beta = bias.dtype != RG_DTYPE_UNKNOWN,
    };
    rg_gpu_multiply(w, y, terms);
    return y;
}

static bool lower_conv(rg_work *w, rg_eval *ev)
{
    rg_window window;
    if (!read_window(ev, &window))
        return false;
    rg_output_set(w, ev, 0,
                  convolve(w, ev, &window, rg_input_array(w, ev, 0), rg_input_array(w, ev, 1),
                           rg_input_array(w, ev, 2)));
    return true;
}

static bool lower_fused_conv(rg_work *w, rg_eval *ev)
{
    const rg_tensor *y = rg_eval_output(ev, 0), *addend = rg_eval_input(ev, 3);
    rg_window window;
    rg_formula activation;
    if (!read_window(ev, &window) || !rg_activation_of(ev, &activation))
        return false;
    rg_dtype dtype = rg_accumulator_dtype(y->dtype);
    rg_gpu_array sums =
        convolve(w, ev, &window, rg_gpu_dense(w, rg_input_array(w, ev, 0), dtype),
                 rg_gpu_dense(w, rg_input_array(w, ev, 1), dtype), rg_input_array(w, ev, 2));
    sums = rg_gpu_reshape(sums, rg_tensor_dims(y));
    if (addend)
        rg_gpu_update(w, sums, RG_FN_ADD, rg_gpu_of(w, addend));
    return rg_gpu_apply(w, rg_output_array(w, ev, 0), activation, sums, RG_NO_ARRAY);
}

/* Taps overlap, and the stops of one tap never do, so each tap is a launch of its own. */
static void add_through_taps(rg_work *w, rg_gpu_array met, rg_gpu_array terms, int rank)
{
    rg_walk taps;
    rg_walk_init(&taps, (rg_ints){met.view.dims + FIRST_SPATIAL, rank}, 1);
    rg_walk_add(&taps, 0, met.view.strides + FIRST_SPATIAL);
    rg_walk_add(&taps, 0, terms.view.strides + FIRST_SPATIAL);
    for (int axis = FIRST_SPATIAL; axis < FIRST_SPATIAL + rank; axis++)
        met.view.dims[axis] = terms.view.dims[axis] = 1;
    for (rg_walk_start(&taps); taps.length; rg_walk_next(&taps)) {
        met.view.offset = taps.offset[0];
        terms.view.offset = taps.offset[1];
        rg_gpu_update(w, met, RG_FN_ADD, terms);
    }
}

/* A list that broadcasts along the first of `rank` axes. */
static rg_gpu_array along_first(rg_gpu_array list, int rank)
{
    int64_t dims[RG_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = axis == 0 ? rg_gpu_count(list) : 1;
    return rg_gpu_reshape(list, (rg_ints){dims, rank});
}

static bool lower_conv_transpose(rg_work *w, rg_eval *ev)
{
    rg_window window;
    if (!read_window(ev, &window))
        return false;
    const rg_tensor *x = rg_eval_input(ev, 0), *y = rg_eval_output(ev, 0);
    rg_dtype dtype = rg_accumulator_dtype(x->dtype);
    int64_t groups = rg_infer_int(ev->in, "group", 1), inputs = x->dims[1] / groups;
    rg_multiplication terms = {
        .a = rg_gpu_reshape(rg_gpu_dense(w, rg_input_array(w, ev, 1), dtype),
                            RG_INTS(groups, inputs, y->dims[1] / groups * window.taps)),
        .b = rg_gpu_reshape(rg_gpu_dense(w, rg_gpu_of(w, x), dtype),
                            RG_INTS(x->dims[0], groups, inputs, window.stops)),
        .a_layout.transposed = true,
        .alpha = 1,
    };
    rg_view shape = padded_shape(&window, rg_tensor_dims(y));
    rg_gpu_array padded = new_filled(w, &shape, rg_gpu_number(RG_F64, 0));
    rg_gpu_array met = slide(padded, &window), columns = rg_gpu_new(w, dtype, RG_DIMS(met));
    rg_gpu_multiply(w, columns, terms);
    add_through_taps(w, met, columns, window.rank);

    rg_gpu_array sums = without_padding(padded, &window);
    if (rg_eval_input(ev, 2))
        rg_gpu_update(w, sums, RG_FN_ADD, along_first(rg_input_array(w, ev, 2), y->rank - 1));
    rg_output_set(w, ev, 0, sums);
    return true;
}

/* ---- Quantized convolutions, in f64, where their sums are exact ---- */

static bool has_one_or(const rg_eval *ev, int index, int64_t count)
{
    const rg_tensor *parameter = rg_eval_input(ev, index);
    return !parameter || parameter->count == 1 || parameter->count == count;
}

static rg_gpu_array centered(rg_work *w, const rg_eval *ev, int index, int zero_index)
{
    rg_gpu_array codes = rg_input_array(w, ev, index);
    rg_gpu_array zero = rg_eval_input(ev, zero_index) ? rg_input_array(w, ev, zero_index)
                                                      : rg_gpu_number(RG_I64, 0);
    return rg_gpu_compute(w, RG_F64, RG_FN_SUB, codes, along_first(zero, codes.view.rank));
}

static bool lower_conv_integer(rg_work *w, rg_eval *ev)
{
    rg_window window;
    if (!read_window(ev, &window) || !has_one_or(ev, 2, 1) ||
        !has_one_or(ev, 3, rg_eval_output(ev, 0)->dims[1]))
        return false;
    rg_output_set(
        w, ev, 0,
        convolve(w, ev, &window, centered(w, ev, 0, 2), centered(w, ev, 1, 3), RG_NO_ARRAY));
    return true;
}

enum { X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, Y_SCALE, Y_ZERO, BIAS };

static bool lower_qlinear_conv(rg_work *w, rg_eval *ev)
{
    const rg_tensor *y = rg_eval_output(ev, 0);
    rg_window window;
    if (!read_window(ev, &window) || !has_one_or(ev, X_SCALE, 1) || !has_one_or(ev, X_ZERO, 1) ||
        !has_one_or(ev, W_SCALE, y->dims[1]) || !has_one_or(ev, W_ZERO, y->dims[1]))
        return false;
    rg_gpu_array sums = convolve(w, ev, &window, centered(w, ev, X, X_ZERO),
                                 centered(w, ev, W, W_ZERO), rg_input_array(w, ev, BIAS));
    sums = rg_gpu_reshape(sums, rg_tensor_dims(y));
    rg_gpu_update(w, sums, RG_FN_MUL, along_first(rg_input_array(w, ev, X_SCALE), 1));
    rg_gpu_update(w, sums, RG_FN_MUL, along_first(rg_input_array(w, ev, W_SCALE), y->rank - 1));
    return rg_output_quantize(w, ev, sums, Y_SCALE, Y_ZERO);
}

/* ---- Pools ---- */

/* The number of terms at each stop, or NULL where the CPU refuses the node. */
static const rg_tensor *count_terms(rg_eval *ev, const rg_window *window)
{
    const rg_tensor *y = rg_eval_output(ev, 0);
    bool with_padding = rg_infer_int(ev->in, "count_include_pad", 0) != 0;
    rg_tensor *counts =
        rg_tensor_new(ev->in->arena, RG_F64, (rg_ints){y->dims + FIRST_SPATIAL, window->rank});
    for (int64_t stop = 0; stop < window->stops; stop++) {
        double count = rg_window_taps_inside(window, stop, with_padding);
        if (count == 0 || (with_padding && count != (double)window->taps))
            return NULL;
        rg_tensor_set_real(counts, stop, count);
    }
    return counts;
}

static bool pool(rg_work *w, rg_eval *ev, rg_fn combine)
{
    rg_window window;
    const rg_tensor *counts = read_window(ev, &window) ? count_terms(ev, &window) : NULL;
    if (!counts || rg_eval_output(ev, 1))
        return false;
    rg_gpu_array x = rg_input_array(w, ev, 0);
    double border = rg_dtype_is_float(x.dtype) ? rg_real_identity(combine)
                                               : (double)rg_int_identity(combine, x.dtype);
    rg_reduction taps = {combine, .axes = (((rg_axis_set)1 << window.rank) - 1) << FIRST_SPATIAL};
    rg_gpu_array totals =
        rg_gpu_reduce(w, taps, what_taps_meet(w, x, &window, border), RG_NO_ARRAY);
    if (combine == RG_FN_ADD)
        rg_gpu_update(w, totals, RG_FN_DIV, rg_gpu_of(w, counts));
    rg_output_set(w, ev, 0, totals);
    return true;
}

static bool lower_max_pool(rg_work *w, rg_eval *ev)
{
    return pool(w, ev, RG_FN_MAX);
}

static bool lower_average_pool(rg_work *w, rg_eval *ev)
{
    return pool(w, ev, RG_FN_ADD);
}

static bool lower_global_pool(rg_work *w, rg_eval *ev)
{
    bool is_mean = rg_node_is(ev->in->node, "GlobalAveragePool");
    rg_reduction image = {is_mean ? RG_FN_ADD : RG_FN_MAX, .is_mean = is_mean,
                          .axes = ~(rg_axis_set)0 << FIRST_SPATIAL};
    rg_output_set(w, ev, 0, rg_gpu_reduce(w, image, rg_input_array(w, ev, 0), RG_NO_ARRAY));
    return true;
}

const rg_lowering rg_window_lowerings[] = {
    {lower_conv, RG_ALL_INPUTS, RG_OPERATORS("Conv")},
    {lower_fused_conv, RG_ALL_INPUTS, RG_OPERATORS("ms.FusedConv")},
    {lower_conv_transpose, RG_ALL_INPUTS, RG_OPERATORS("ConvTranspose")},
    {lower_conv_integer, RG_ALL_INPUTS, RG_OPERATORS("ConvInteger")},
    {lower_qlinear_conv, RG_INPUT(X) | RG_INPUT(W) | RG_INPUT(BIAS), RG_OPERATORS("QLinearConv")},
    {lower_max_pool, RG_ALL_INPUTS, RG_OPERATORS("MaxPool")},
    {lower_average_pool, RG_ALL_INPUTS, RG_OPERATORS("AveragePool")},
    {lower_global_pool, RG_ALL_INPUTS, RG_OPERATORS("GlobalMaxPool", "GlobalAveragePool")},
    {0},
};
