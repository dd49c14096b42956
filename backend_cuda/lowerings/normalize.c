/* Softmax and the normalizations. As on the CPU, they work in f64 and round once. */
#include "backend_cuda/lowering.h"

/* The axis along which rg_gpu_of_fibers lays the fibers. */
enum { ALONG = 1 << 1 };

static rg_gpu_array sum_of(rg_work *w, rg_fn prepare, rg_gpu_array x, rg_gpu_array y)
{
    return rg_gpu_reduce(w, (rg_reduction){RG_FN_ADD, prepare, .axes = ALONG}, x, y);
}

/* ---- Softmax ---- */

static rg_gpu_array below_largest(rg_work *w, rg_gpu_array x, rg_axis_set axes)
{
    rg_gpu_array largest =
        rg_gpu_reduce(w, (rg_reduction){RG_FN_MAX, .axes = axes}, x, RG_NO_ARRAY);
    return rg_gpu_compute(w, RG_F64, RG_FN_SUB, x, largest);
}

rg_gpu_array rg_gpu_softmax(rg_work *w, rg_gpu_array x, int axis)
{
    rg_reduction sum = {RG_FN_ADD, .axes = (rg_axis_set)1 << axis};
    rg_gpu_array powers = below_largest(w, x, sum.axes);
    rg_gpu_update(w, powers, RG_FN_EXP, RG_NO_ARRAY);
    rg_gpu_update(w, powers, RG_FN_DIV, rg_gpu_reduce(w, sum, powers, RG_NO_ARRAY));
    return powers;
}

static bool lower_softmax(rg_work *w, rg_eval *ev)
{
    rg_gpu_array x = rg_gpu_of_fibers(rg_input_array(w, ev, 0), rg_softmax_fibers(ev->in));
    rg_output_set(w, ev, 0, rg_gpu_softmax(w, x, 1));
    return true;
}

/* The largest terms are 1 each. Summed apart from them, tiny ones are not rounded away. */
static bool lower_log_softmax(rg_work *w, rg_eval *ev)
{
    rg_gpu_array x = rg_gpu_of_fibers(rg_input_array(w, ev, 0), rg_softmax_fibers(ev->in));
    rg_gpu_array shifted = below_largest(w, x, ALONG), zero = rg_gpu_number(RG_F64, 0);
    rg_gpu_array small = sum_of(w, RG_FN_MUL, rg_gpu_compute(w, RG_BOOL, RG_FN_LESS, shifted, zero),
                                rg_gpu_compute(w, RG_F64, RG_FN_EXP, shifted, RG_NO_ARRAY));
    rg_gpu_array excess = sum_of(w, RG_FN_EQUAL, shifted, zero);
    rg_gpu_update(w, excess, RG_FN_SUB, rg_gpu_number(RG_F64, 1));
    rg_gpu_update(w, excess, RG_FN_ADD, small);
    rg_gpu_update(w, excess, RG_FN_LOG1P, RG_NO_ARRAY);
    rg_gpu_update(w, shifted, RG_FN_SUB, excess);
    rg_output_set(w, ev, 0, shifted);
    return true;
}

static bool lower_lp_normalization(rg_work *w, rg_eval *ev)
{
    int64_t p = rg_infer_int(ev->in, "p", 2);
    if (p != 1 && p != 2)
        return false;
    rg_gpu_array x = rg_gpu_of_fibers(rg_input_array(w, ev, 0), rg_axis_fibers(ev->in, false));
    rg_gpu_array norm = sum_of(w, p == 1 ? RG_FN_ABS : RG_FN_SQUARE, x, RG_NO_ARRAY);
    if (p == 2)
        rg_gpu_update(w, norm, RG_FN_SQRT, RG_NO_ARRAY);
    rg_gpu_array y = rg_gpu_compute(w, x.dtype, RG_FN_DIV, x, norm),
                 zero = rg_gpu_number(x.dtype, 0);
    rg_gpu_select(w, y, rg_gpu_compute(w, RG_BOOL, RG_FN_EQUAL, norm, zero), zero, y);
    rg_output_set(w, ev, 0, y);
    return true;
}

/* ---- By mean and variance ---- */

/* 1 / sqrt(variance + epsilon). */
static rg_gpu_array gain_for(rg_work *w, const rg_eval *ev, rg_gpu_array variance)
{
    rg_gpu_array epsilon = rg_gpu_number(RG_F64, rg_infer_float(ev->in, "epsilon", 1e-5F));
    rg_gpu_array gain = rg_gpu_compute(w, RG_F64, RG_FN_ADD, variance, epsilon);
    rg_gpu_update(w, gain, RG_FN_SQRT, RG_NO_ARRAY);
    rg_gpu_update(w, gain, RG_FN_RECIPROCAL, RG_NO_ARRAY);
    return gain;
}

/* values = (x - mean) * gain, in f64. */
typedef struct standardized {
    rg_gpu_array values, mean, gain;
} standardized;

/* The mean is taken to be 0 unless it `centers`. */
static standardized standardize(rg_work *w, const rg_eval *ev, rg_gpu_array x, rg_axis_set axes,
                                bool centers)
{
    rg_reduction average = {RG_FN_ADD, .is_mean = true, .axes = axes};
    standardized result;
    result.mean = centers ? rg_gpu_reduce(w, average, x, RG_NO_ARRAY) : rg_gpu_number(RG_F64, 0);
    result.values = rg_gpu_compute(w, RG_F64, RG_FN_SUB, x, result.mean);
    average.prepare = RG_FN_SQUARE;
    result.gain = gain_for(w, ev, rg_gpu_reduce(w, average, result.values, RG_NO_ARRAY));
    rg_gpu_update(w, result.values, RG_FN_MUL, result.gain);
    return result;
}

/* Gives output 0 the value x * scale + bias, and overwrites `x`. The bias may be RG_NO_ARRAY. */
static void set_rescaled(rg_work *w, rg_eval *ev, rg_gpu_array x, rg_gpu_array scale,
                         rg_gpu_array bias)
{
    rg_gpu_array y = rg_gpu_reshape(rg_output_array(w, ev, 0), RG_DIMS(x));
    rg_gpu_apply(w, bias.dtype ? x : y, (rg_formula){RG_FN_MUL}, x, scale);
    if (bias.dtype)
        rg_gpu_apply(w, y, (rg_formula){RG_FN_ADD}, x, bias);
}

/* A list that broadcasts along the fibers. */
static rg_gpu_array input_column(rg_work *w, const rg_eval *ev, int index)
{
    return rg_gpu_reshape(rg_input_array(w, ev, index),
                          RG_INTS(rg_eval_input(ev, index)->count, 1));
}

/* The rows run from `axis` on. The bias, if any, follows the scale, and the gain follows the mean
 * among the outputs of the operators that give one. */
static bool normalize_rows(rg_work *w, rg_eval *ev, rg_gpu_array x, int64_t axis, int scale_index,
                           bool centers)
{
    if (rg_gpu_count(x) == 0)
        return false;
    rg_axis_set axes = ~(rg_axis_set)0 << (axis < 0 ? axis + x.view.rank : axis);
    standardized rows = standardize(w, ev, x, axes, centers);
    set_rescaled(w, ev, rows.values, rg_input_array(w, ev, scale_index),
                 centers ? rg_input_array(w, ev, scale_index + 1) : RG_NO_ARRAY);
    bool gives_mean = ev->in->schema->output_count > 2;
    if (gives_mean && rg_eval_output(ev, 1))
        rg_gpu_copy(w, rg_output_array(w, ev, 1), rows.mean);
    rg_output_set(w, ev, 1 + gives_mean, rows.gain);
    return true;
}

static bool lower_layer_normalization(rg_work *w, rg_eval *ev)
{
    return normalize_rows(w, ev, rg_input_array(w, ev, 0), rg_infer_int(ev->in, "axis", -1), 1,
                          rg_node_is(ev->in->node, "LayerNormalization"));
}

static bool lower_skip_normalization(rg_work *w, rg_eval *ev)
{
    enum { INPUT, SKIP, GAMMA, SUM_OUTPUT };
    const rg_schema *schema = ev->in->schema;
    const rg_tensor *bias = rg_eval_input(ev, rg_schema_input_index(schema, "bias"));
    rg_gpu_array sum = rg_gpu_compute(w, RG_F64, RG_FN_ADD, rg_input_array(w, ev, INPUT),
                                      rg_input_array(w, ev, SKIP));
    if (bias)
        rg_gpu_update(w, sum, RG_FN_ADD, rg_gpu_of(w, bias));
    rg_output_set(w, ev, SUM_OUTPUT, sum);
    return normalize_rows(w, ev, sum, -1, GAMMA, rg_schema_input_index(schema, "beta") >= 0);
}

static bool lower_group_normalization(rg_work *w, rg_eval *ev)
{
    const rg_tensor *x = rg_eval_input(ev, 0);
    if (x->count == 0)
        return false;
    int64_t batch = x->dims[0], sample = x->count / batch, scales = rg_eval_input(ev, 1)->count;
    int64_t groups = rg_infer_int(ev->in, "num_groups", x->dims[1]);
    rg_gpu_array rows = rg_gpu_reshape(rg_gpu_of(w, x), RG_INTS(batch * groups, sample / groups));
    rows = standardize(w, ev, rows, ALONG, true).values;
    set_rescaled(w, ev, rg_gpu_reshape(rows, RG_INTS(batch, scales, sample / scales)),
                 input_column(w, ev, 1), input_column(w, ev, 2));
    return true;
}

/* Training is left to the CPU. */
static bool lower_batch_normalization(rg_work *w, rg_eval *ev)
{
    enum { X, SCALE, BIAS, MEAN, VARIANCE };
    rg_fibers channels = rg_fibers_through(rg_tensor_dims(rg_eval_input(ev, X)), 1, 2);
    if (channels.count == 0 || ev->in->node->output_count > 1 ||
        rg_infer_int(ev->in, "training_mode", 0) || !rg_infer_int(ev->in, "spatial", 1))
        return false;
    rg_gpu_array x = rg_gpu_of_fibers(rg_input_array(w, ev, X), channels);
    rg_gpu_array gain = gain_for(w, ev, input_column(w, ev, VARIANCE));
    rg_gpu_update(w, gain, RG_FN_MUL, input_column(w, ev, SCALE));
    set_rescaled(w, ev, rg_gpu_compute(w, RG_F64, RG_FN_SUB, x, input_column(w, ev, MEAN)), gain,
                 input_column(w, ev, BIAS));
    return true;
}

static bool lower_mean_variance_normalization(rg_work *w, rg_eval *ev)
{
    rg_gpu_array x = rg_input_array(w, ev, 0);
    rg_reduction average = {RG_FN_ADD, .is_mean = true};
    if (!rg_listed_axes_or_all(ev->in, &average.axes))
        return false;
    rg_gpu_array centered =
        rg_gpu_compute(w, RG_F64, RG_FN_SUB, x, rg_gpu_reduce(w, average, x, RG_NO_ARRAY));
    average.prepare = RG_FN_SQUARE;
    average.finish = RG_FN_SQRT;
    rg_gpu_array spread = rg_gpu_reduce(w, average, centered, RG_NO_ARRAY);
    rg_gpu_update(w, spread, RG_FN_ADD,
                  rg_gpu_number(RG_F64, rg_infer_float(ev->in, "epsilon", 1e-9F)));
    return rg_gpu_apply(w, rg_output_array(w, ev, 0), (rg_formula){RG_FN_DIV}, centered, spread);
}

/* ---- LRN ---- */

/* For each element, the sum of the squares of `size` channels around its own. */
static rg_gpu_array neighbouring_squares(rg_work *w, rg_gpu_array x, int64_t size)
{
    int64_t outer = x.view.dims[0], channels = x.view.dims[1], inner = x.view.dims[2];
    int64_t before = rg_min((size - 1) / 2, channels),
            span = before + 1 + rg_min(size / 2, channels);
    rg_gpu_array padded = rg_gpu_new(w, x.dtype, RG_INTS(outer, channels + span - 1, inner));
    rg_gpu_copy(w, padded, rg_gpu_number(x.dtype, 0));
    rg_gpu_copy(w, rg_gpu_narrow(padded, 1, before, channels, 1), x);
    rg_view windows = {
        4, 0, {outer, span, channels, inner}, {padded.view.strides[0], inner, inner, 1}};
    return rg_gpu_reshape(sum_of(w, RG_FN_SQUARE, rg_gpu_through(padded, &windows), RG_NO_ARRAY),
                          RG_DIMS(x));
}

static bool lower_lrn(rg_work *w, rg_eval *ev)
{
    rg_fibers channels = rg_fibers_through(rg_tensor_dims(rg_eval_input(ev, 0)), 1, 2);
    rg_gpu_array x = rg_gpu_of_fibers(rg_input_array(w, ev, 0), channels);
    int64_t size = rg_infer_int(ev->in, "size", 1);
    rg_gpu_array divisors = neighbouring_squares(w, x, size);
    rg_gpu_update(w, divisors, RG_FN_MUL,
                  rg_gpu_number(RG_F64, rg_infer_float(ev->in, "alpha", 0) / (double)size));
    rg_gpu_update(w, divisors, RG_FN_ADD, rg_gpu_number(RG_F64, rg_infer_float(ev->in, "bias", 0)));
    rg_gpu_update(w, divisors, RG_FN_POW, rg_gpu_number(RG_F64, rg_infer_float(ev->in, "beta", 0)));
    rg_output_set(w, ev, 0, rg_gpu_compute(w, x.dtype, RG_FN_DIV, x, divisors));
    return true;
}

const rg_lowering rg_normalize_lowerings[] = {
    {lower_softmax, RG_ALL_INPUTS, RG_OPERATORS("Softmax")},
    {lower_log_softmax, RG_ALL_INPUTS, RG_OPERATORS("LogSoftmax")},
    {lower_lp_normalization, RG_ALL_INPUTS, RG_OPERATORS("LpNormalization")},
    {lower_layer_normalization, RG_ALL_INPUTS,
     RG_OPERATORS("LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization")},
    {lower_skip_normalization, RG_ALL_INPUTS,
     RG_OPERATORS("ms.SkipLayerNormalization", "ms.SkipSimplifiedLayerNormalization")},
    {lower_group_normalization, RG_ALL_INPUTS,
     RG_OPERATORS("GroupNormalization", "InstanceNormalization")},
    {lower_batch_normalization, RG_ALL_INPUTS, RG_OPERATORS("BatchNormalization")},
    {lower_mean_variance_normalization, RG_ALL_INPUTS, RG_OPERATORS("MeanVarianceNormalization")},
    {lower_lrn, RG_ALL_INPUTS, RG_OPERATORS("LRN")},
    {0},
};
