/* Convolutions, as matrix products: for each group, its filters times the columns of what the
 * window meets at each stop. */
#include <math.h>

#include "ops/geometry/window.h"
#include "ops/kernels/accumulator.h"
#include "ops/kernels/activation.h"
#include "ops/kernels/gemm.h"
#include "ops/require.h"

/* ---- Inference ---- */

static bool infer_conv(rg_infer *in)
{
    const rg_window_kind *kind = in->node->op->detail;
    int64_t groups = rg_infer_int(in, "group", 1);
    if (groups < 1)
        return rg_infer_fail(in, "group is not positive");

    /* The weights' first axis spans all groups, and their second spans one. */
    rg_dim first = rg_input_dim(in, kind->weights, 0);
    rg_dim second = rg_dim_mul(in->dims, rg_input_dim(in, kind->weights, 1), rg_dim_of(groups));
    if (rg_dim_is_number(first) && first.number % groups != 0)
        return rg_infer_fail(in, "%lld channels do not divide into %lld groups",
                             (long long)first.number, (long long)groups);

    rg_dim inputs = kind->transposed ? first : second, outputs = kind->transposed ? second : first;
    int bias = rg_schema_input_index(in->schema, "B");
    if (bias >= 0 && !(rg_infer_require_rank(in, bias, 1, 1) &&
                       rg_infer_unify(in, &outputs, rg_input_dim(in, bias, 0),
                                      "the numbers of filters and biases")))
        return false;
    return rg_infer_unify(in, &inputs, rg_input_dim(in, 0, 1),
                          "the channels of the input and the weights") &&
           rg_window_infer(in, outputs);
}

enum { ADDEND = 3 }; /* FusedConv's Z, which is added before the activation */

static bool infer_fused_conv(rg_infer *in)
{
    if (!infer_conv(in))
        return false;
    rg_shape addend = rg_infer_shape(in, ADDEND), result = in->outputs[0].type.shape;
    return !rg_shape_differs(in->dims, addend, result) ||
           rg_infer_fail(in, "Z has the shape %s, and the result %s",
                         rg_shape_string(in->arena, addend), rg_shape_string(in->arena, result));
}

/* ---- Kernels, in one accumulator type ---- */

typedef struct convolution {
    rg_arena *arena;
    rg_window window;
    const rg_tensor *x, *w;
    rg_tensor *y;
    int64_t groups, inputs, outputs; /* channels of one group */
    int64_t slices;                  /* groups in the whole batch */
} convolution;

static bool is_pointwise(const rg_window *window)
{
    for (int at = 0; at < window->rank; at++) {
        const rg_window_axis *axis = &window->axes[at];
        if (axis->taps != 1 || axis->stride != 1 || axis->pad_begin || axis->pad_end)
            return false;
    }
    return true;
}

/* Multiplies one group's filters by columns for `count` stops from `first`. */
static void apply_filters(const convolution *conv, int64_t slice, rg_matrix columns, int64_t first,
                          int64_t count)
{
    int64_t depth = conv->inputs * conv->window.taps, stops = conv->window.stops;
    rg_gemm_run(&(rg_gemm){
        .m = conv->outputs,
        .n = count,
        .k = depth,
        .a = {conv->w, slice % conv->groups * conv->outputs * depth, depth, 1},
        .b = columns,
        .y = {conv->y, slice * conv->outputs * stops + first, stops, 1},
    });
}

/* The input is its own columns. */
static void convolve_pointwise(const convolution *conv)
{
    int64_t stops = conv->window.stops;
    for (int64_t slice = 0; slice < conv->slices; slice++)
        apply_filters(conv, slice, (rg_matrix){conv->x, slice * conv->inputs * stops, stops, 1}, 0,
                      stops);
}

static void convolve_by_columns(const convolution *conv)
{
    int64_t taps = conv->window.taps;
    rg_tile tile = rg_tile_start(conv->arena, &conv->window, conv->inputs);
    rg_tensor *columns =
        rg_tensor_new(conv->arena, conv->x->dtype, RG_INTS(conv->inputs, taps, tile.most_stops));
    while (rg_tile_next(&tile))
        for (int64_t slice = 0; slice < conv->slices; slice++) {
            for (int64_t channel = 0; channel < conv->inputs; channel++)
                rg_tile_gather(&tile, conv->x, slice * conv->inputs + channel, columns,
                               channel * taps * tile.stop_count);
            apply_filters(conv, slice, (rg_matrix){columns, 0, tile.stop_count, 1}, tile.first_stop,
                          tile.stop_count);
        }
}

static void filter_image(const rg_tile *tile, const double *restrict elements, const double *filter,
                         double *restrict sums)
{
    memset(sums, 0, (size_t)tile->stop_count * sizeof *sums);
    for (size_t at = 0; at < tile->stretches.count; at++) {
        rg_stretch stretch = tile->stretches.items[at];
        double weight = filter[stretch.tap];
        for (int64_t i = 0; i < stretch.length; i++)
            sums[stretch.stop + i] += weight * elements[stretch.element + i * tile->step];
    }
}

/* With one channel in a group, building columns would cost more than the sums do. */
static void convolve_depthwise(const convolution *conv)
{
    const rg_window *window = &conv->window;
    rg_tile tile = rg_tile_start(conv->arena, window, 1);
    const double *filters = rg_tensor_reals(conv->arena, conv->w);
    double *elements = RG_NEW_ARRAY(conv->arena, double, window->image);
    double *sums = RG_NEW_ARRAY(conv->arena, double, tile.most_stops);
    while (rg_tile_next(&tile))
        for (int64_t plane = 0; plane < conv->slices; plane++) {
            rg_tile_load(&tile, conv->x, plane, elements);
            filter_image(&tile, elements, filters + plane % conv->groups * window->taps, sums);
            rg_store_reals(conv->y, plane * window->stops + tile.first_stop, 1, tile.stop_count,
                           sums);
        }
}

/* The direct loop skips the padding, which is right only if each weight times zero is zero. */
static bool is_finite(const rg_tensor *weights)
{
    for (int64_t i = 0; i < weights->count; i++)
        if (!isfinite(rg_tensor_real(weights, i)))
            return false;
    return true;
}

static void convolve_transposed(const convolution *conv)
{
    const rg_window *window = &conv->window;
    int64_t depth = conv->outputs * window->taps;
    rg_tile tile = rg_tile_start(conv->arena, window, conv->outputs);
    rg_tensor *columns =
        rg_tensor_new(conv->arena, conv->x->dtype, RG_INTS(depth, tile.most_stops));
    double *elements = RG_NEW_ARRAY(conv->arena, double, window->image);

    rg_accumulator_clear(conv->y);
    while (rg_tile_next(&tile))
        for (int64_t slice = 0; slice < conv->slices; slice++) {
            rg_gemm_run(&(rg_gemm){
                .m = depth,
                .n = tile.stop_count,
                .k = conv->inputs,
                .a = {conv->w, slice % conv->groups * conv->inputs * depth, 1, depth},
                .b = {conv->x, slice * conv->inputs * window->stops + tile.first_stop,
                      window->stops, 1},
                .y = {columns, 0, tile.stop_count, 1},
            });
            for (int64_t channel = 0; channel < conv->outputs; channel++)
                rg_tile_scatter(&tile, columns, channel * window->taps * tile.stop_count,
                                tile.stop_count, conv->y, slice * conv->outputs + channel,
                                elements);
        }
}

/* A list as a tensor that broadcasts along the first of `rank` axes. */
static const rg_tensor *along_first(rg_arena *arena, const rg_tensor *list, int rank)
{
    int64_t dims[RG_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = axis == 0 ? list->count : 1;
    return rg_tensor_view(arena, list, (rg_ints){dims, rank});
}

/* The sums with their bias, in the type of `x` and `w`: in the output itself if it has that type.
 */
static rg_tensor *convolve(rg_eval *ev, const rg_tensor *x, const rg_tensor *w,
                           const rg_tensor *bias)
{
    convolution conv = {.arena = ev->in->arena, .x = x, .w = w, .y = rg_eval_output(ev, 0)};
    if (!rg_window_of(ev, &conv.window))
        return NULL;
    if (conv.y->dtype != x->dtype)
        conv.y = rg_tensor_new(conv.arena, x->dtype, rg_tensor_dims(conv.y));
    if (conv.y->count == 0)
        return conv.y;

    conv.groups = rg_infer_int(ev->in, "group", 1);
    conv.inputs = x->dims[1] / conv.groups;
    conv.outputs = conv.y->dims[1] / conv.groups;
    conv.slices = x->dims[0] * conv.groups;
    const rg_window_kind *kind = ev->in->node->op->detail;
    double copies = rg_window_steps(&conv.window,
                                    conv.slices * (kind->transposed ? conv.outputs : conv.inputs));
    double products = rg_gemm_steps(x->dtype, w->count, conv.window.stops) * (double)x->dims[0];
    if (!rg_eval_spend(ev, copies + products))
        return NULL;
    if (kind->transposed)
        convolve_transposed(&conv);
    else if (conv.inputs == 1 && conv.outputs == 1 && is_finite(w))
        convolve_depthwise(&conv);
    else if (is_pointwise(&conv.window))
        convolve_pointwise(&conv);
    else
        convolve_by_columns(&conv);

    if (bias)
        rg_accumulator_add(conv.y, 1, along_first(conv.arena, bias, x->rank - 1));
    return conv.y;
}

/* ---- Records ---- */

static bool finish(rg_eval *ev, const rg_tensor *sums)
{
    if (sums)
        rg_accumulator_finish(sums, rg_eval_output(ev, 0));
    return sums != NULL;
}

static bool eval_conv(rg_eval *ev)
{
    const rg_tensor *x = rg_accumulator_input(ev->in->arena, rg_eval_input(ev, 0));
    const rg_tensor *w = rg_accumulator_input(ev->in->arena, rg_eval_input(ev, 1));
    rg_tensor *sums = convolve(ev, x, w, rg_eval_input(ev, 2));
    if (sums && rg_eval_input(ev, ADDEND))
        rg_accumulator_add(sums, 1, rg_eval_input(ev, ADDEND));
    return sums && rg_activate(ev, sums, rg_eval_output(ev, 0));
}

/* A scale or zero point with one element or `count`, to broadcast along the first of `rank` axes.
 */
static bool read_parameter(rg_eval *ev, int index, int64_t count, int rank,
                           const rg_tensor **parameter)
{
    const rg_tensor *given = rg_eval_input(ev, index);
    *parameter = given ? along_first(ev->in->arena, given, rank) : NULL;
    return !given || given->count == 1 || given->count == count ||
           rg_eval_fail(ev, "%s has %lld elements, not %lld",
                        rg_schema_input(ev->in->schema, index)->name, (long long)given->count,
                        (long long)count);
}

static rg_tensor *convolve_centered(rg_eval *ev, int x_zero_index, int w_zero_index,
                                    const rg_tensor *bias)
{
    const rg_window_kind *kind = ev->in->node->op->detail;
    const rg_tensor *x = rg_eval_input(ev, 0), *w = rg_eval_input(ev, kind->weights);
    const rg_tensor *x_zero, *w_zero;
    if (!read_parameter(ev, x_zero_index, 1, 1, &x_zero) ||
        !read_parameter(ev, w_zero_index, w->dims[0], w->rank, &w_zero))
        return NULL;
    return convolve(ev, rg_accumulator_centered(ev->in->arena, x, x_zero),
                    rg_accumulator_centered(ev->in->arena, w, w_zero), bias);
}

static bool eval_conv_integer(rg_eval *ev)
{
    return finish(ev, convolve_centered(ev, 2, 3, NULL));
}

enum { X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, Y_SCALE, Y_ZERO, BIAS };

static bool eval_qlinear_conv(rg_eval *ev)
{
    rg_tensor *sums = convolve_centered(ev, X_ZERO, W_ZERO, rg_eval_input(ev, BIAS));
    const rg_tensor *x_scale, *w_scale;
    if (!sums || !read_parameter(ev, X_SCALE, 1, 1, &x_scale) ||
        !read_parameter(ev, W_SCALE, sums->dims[1], sums->rank - 1, &w_scale))
        return false;
    rg_accumulator_multiply(sums, x_scale);
    rg_accumulator_multiply(sums, w_scale);
    return rg_accumulator_quantize(ev, sums, rg_eval_input(ev, Y_SCALE), rg_eval_input(ev, Y_ZERO),
                                   rg_eval_output(ev, 0));
}

#define CONVOLUTION(name, evaluate, ...)                                             \
    {                                                                                \
        name, .traits = RG_PURE | RG_HEAVY, .infer = infer_conv, .eval = (evaluate), \
              .default_ints = rg_window_default_ints,                                \
              .detail = &(const rg_window_kind){__VA_ARGS__},                        \
    }

const rg_op rg_conv_ops[] = {
    CONVOLUTION("Conv", eval_conv, .weights = 1),
    {"FusedConv", "com.microsoft", RG_PURE | RG_HEAVY, .infer = infer_fused_conv, .eval = eval_conv,
     .default_ints = rg_window_default_ints, .detail = &(const rg_window_kind){.weights = 1}},
    CONVOLUTION("ConvTranspose", eval_conv, .weights = 1, .transposed = true),
    CONVOLUTION("ConvInteger", eval_conv_integer, .weights = 1),
    CONVOLUTION("QLinearConv", eval_qlinear_conv, .weights = W),
    {0},
};
