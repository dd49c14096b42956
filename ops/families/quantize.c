/* Linear quantization, with one scale for the tensor, for each index of an axis, or for each block
 * along an axis. */
#include "ops/axes.h"
#include "ops/eval.h"
#include "ops/kernels/accumulator.h"
#include "ops/kernels/formula.h"
#include "ops/kernels/reduction.h"

/* ---- Inference ---- */

static bool may_be_single(rg_infer *in, rg_shape shape)
{
    return !rg_shape_has_rank(shape) ||
           (shape.rank <= 1 &&
            !rg_dim_differs(in->dims, rg_shape_count(in->dims, shape), rg_dim_of(1)));
}

static bool check_granularity(rg_infer *in)
{
    rg_shape x = rg_infer_shape(in, 0), scale = rg_infer_shape(in, 1), zero = rg_infer_shape(in, 2);
    int64_t block = rg_infer_int(in, "block_size", 0);
    if (block < 0)
        return rg_infer_fail(in, "block_size is negative");
    if (!(may_be_single(in, scale) && may_be_single(in, zero)) &&
        rg_shape_differs(in->dims, scale, zero))
        return rg_infer_fail(in, "the scale and the zero point differ in shape");
    if (may_be_single(in, scale) || !rg_shape_has_rank(x))
        return true;

    int axis;
    if (!rg_schema_attr(in->schema, "axis"))
        return rg_infer_fail(in, "the scale must be a scalar before opset 13");
    if (!rg_infer_axis(in, rg_infer_int(in, "axis", 1), x.rank, &axis))
        return false;
    rg_shape wanted = rg_shape_slice(x, axis, axis + 1);
    if (block > 0) {
        wanted = rg_shape_copy(in->arena, x);
        wanted.dims[axis] = rg_dim_ceil_div(in->dims, x.dims[axis], rg_dim_of(block));
    }
    if (rg_shape_differs(in->dims, scale, wanted))
        return rg_infer_fail(in, "the scale has shape %s, not %s",
                             rg_shape_string(in->arena, scale), rg_shape_string(in->arena, wanted));
    return true;
}

/* An attribute that names an element type, or `otherwise` when it is 0 or absent. */
static bool read_dtype(rg_infer *in, const char *name, rg_dtype otherwise, rg_dtype *dtype)
{
    int64_t code = rg_infer_int(in, name, 0);
    *dtype = code ? (rg_dtype)code : otherwise;
    return (code >= 0 && code <= INT32_MAX) || rg_infer_fail(in, "%s is not an element type", name);
}

static bool infer_quantize(rg_infer *in)
{
    rg_dtype zero = rg_infer_dtype(in, 2), dtype;
    if (!read_dtype(in, "output_dtype", rg_infer_has_input(in, 2) ? zero : RG_U8, &dtype))
        return false;
    if (zero != RG_DTYPE_UNKNOWN && zero != dtype)
        return rg_infer_fail(in, "output_dtype is not the type of the zero point");
    return check_granularity(in) && rg_infer_set_dtype(in, 0, dtype) && rg_infer_same_shape(in);
}

static bool infer_dequantize(rg_infer *in)
{
    rg_dtype dtype;
    return read_dtype(in, "output_dtype", rg_infer_dtype(in, 1), &dtype) && check_granularity(in) &&
           rg_infer_set_dtype(in, 0, dtype) && rg_infer_same_shape(in);
}

static bool infer_dynamic_quantize(rg_infer *in)
{
    rg_shape scalar = rg_shape_new(in->arena, 0);
    return rg_infer_same_shape(in) && rg_infer_set_shape(in, 1, scalar) &&
           rg_infer_set_shape(in, 2, scalar);
}

/* ---- Evaluation ---- */

/* Consecutive elements of the first input, each with its scale and zero point. */
typedef struct stretch {
    int64_t start, length;
    double xs[RG_RUN], scales[RG_RUN], zeros[RG_RUN];
} stretch;

/* Moves to the next stretch, from a zeroed one to the first. False at the end. */
static bool next_stretch(rg_eval *ev, stretch *s)
{
    const rg_tensor *x = rg_eval_input(ev, 0), *scale = rg_eval_input(ev, 1);
    const rg_tensor *zero = rg_eval_input(ev, 2);
    s->start += s->length;
    s->length = rg_min(RG_RUN, x->count - s->start);
    if (s->length == 0)
        return false;

    int64_t at = 0, step = 0;
    if (scale->count > 1) {
        rg_fibers fibers = rg_axis_fibers(ev->in, false);
        int64_t block = rg_infer_int(ev->in, "block_size", 0);
        int64_t inner = s->start % fibers.stride, index = s->start / fibers.stride % fibers.length;
        int64_t outer = s->start / fibers.stride / fibers.length;
        int64_t left = fibers.stride - inner;
        at = index;
        if (block > 0)
            at =
                (outer * ((fibers.length - 1) / block + 1) + index / block) * fibers.stride + inner;
        if (fibers.stride == 1) /* the axis is the last, so the stretch runs along it */
            left = rg_min(fibers.length - index, block > 0 ? block - index % block : INT64_MAX);
        step = (block > 0) == (fibers.stride > 1);
        s->length = rg_min(s->length, left);
    }
    rg_load_reals(x, s->start, 1, s->length, s->xs);
    rg_load_reals(scale, at, step, s->length, s->scales);
    if (zero)
        rg_load_reals(zero, at, step, s->length, s->zeros);
    return true;
}

static void round_run(rg_dtype dtype, double *xs, int64_t count)
{
    double storage[RG_RUN];
    rg_tensor rounded = {.dtype = dtype, .count = count, .data = storage};
    rg_store_reals(&rounded, 0, 1, count, xs);
    rg_load_reals(&rounded, 0, 1, count, xs);
}

/* Stores xs + zeros, saturated. */
static void store_quantized(rg_tensor *to, stretch *s, bool saturate)
{
    const rg_minifloat *format = rg_dtype_minifloat(to->dtype);
    if (format) {
        uint8_t *codes = (uint8_t *)to->data + s->start;
        for (int64_t i = 0; i < s->length; i++)
            codes[i] = (uint8_t)rg_minifloat_encode(*format, s->xs[i] + s->zeros[i], saturate);
        return;
    }
    double low = (double)rg_int_lowest(to->dtype), high = (double)rg_int_highest(to->dtype);
    for (int64_t i = 0; i < s->length; i++)
        s->xs[i] = rg_clamp(rint(s->xs[i]) + s->zeros[i], low, high);
    rg_store_reals(to, s->start, 1, s->length, s->xs);
}

static bool eval_quantize(rg_eval *ev)
{
    rg_tensor *to = rg_eval_output(ev, 0);
    if (!rg_dtype_is_integer(to->dtype) &&
        !(rg_dtype_is_float(to->dtype) && rg_dtype_bits(to->dtype) <= 8))
        return rg_eval_unsupported(ev, "%s is not a quantized type", rg_dtype_name(to->dtype));

    rg_dtype precision;
    if (!read_dtype(ev->in, "precision", rg_eval_input(ev, 1)->dtype, &precision))
        return false;
    if (ev->in->widen || !rg_dtype_is_arithmetic_float(precision))
        precision = RG_F64;
    bool saturate = rg_infer_int(ev->in, "saturate", 1);
    for (stretch s = {0}; next_stretch(ev, &s);) {
        round_run(precision, s.xs, s.length);
        round_run(precision, s.scales, s.length);
        rg_apply_reals((rg_formula){RG_FN_DIV}, s.xs, s.scales, s.length);
        round_run(precision, s.xs, s.length);
        store_quantized(to, &s, saturate);
    }
    return true;
}

static bool eval_dequantize(rg_eval *ev)
{
    rg_tensor *to = rg_eval_output(ev, 0);
    if (!rg_dtype_is_arithmetic_float(to->dtype))
        return rg_eval_unsupported(ev, "%s is not a dequantized type", rg_dtype_name(to->dtype));
    for (stretch s = {0}; next_stretch(ev, &s);) {
        for (int64_t i = 0; i < s.length; i++)
            s.xs[i] = (s.xs[i] - s.zeros[i]) * s.scales[i];
        rg_store_reals(to, s.start, 1, s.length, s.xs);
    }
    return true;
}

static bool eval_dynamic_quantize(rg_eval *ev)
{
    rg_quantized x = rg_accumulator_quantize_dynamically(ev->in->arena, rg_eval_input(ev, 0));
    const double *results[] = {x.codes->data, &x.scale, &x.zero_point};
    for (int i = 0; i < 3; i++) {
        rg_tensor *to = rg_eval_output(ev, i);
        if (to)
            rg_store_reals(to, 0, 1, to->count, results[i]);
    }
    return true;
}

/* One scale, or one for each index of `axis`. */
static bool quantizer_axes(rg_infer *in, rg_axes *axes)
{
    rg_shape scale = rg_infer_shape(in, 1);
    *axes = (rg_axes){.operands = 1};
    if (rg_infer_int(in, "block_size", 0) != 0)
        return false;
    return rg_shape_static_count(scale) == 1 ||
           (scale.rank == 1 && rg_infer_attr(in, "axis") && rg_axes_along(in, axes));
}

const rg_op rg_quantize_ops[] = {
    {"QuantizeLinear", .traits = RG_PURE | RG_QUANTIZATION | RG_RANKS, .infer = infer_quantize,
     .eval = eval_quantize, .axes = quantizer_axes},
    {"DequantizeLinear", .traits = RG_PURE | RG_QUANTIZATION, .infer = infer_dequantize,
     .eval = eval_dequantize, .axes = quantizer_axes},
    {"QuantizeLinear", "com.microsoft", RG_PURE | RG_QUANTIZATION | RG_RANKS,
     .infer = infer_quantize, .eval = eval_quantize},
    {"DequantizeLinear", "com.microsoft", RG_PURE | RG_QUANTIZATION, .infer = infer_dequantize,
     .eval = eval_dequantize},
    {"DynamicQuantizeLinear", .traits = RG_PURE | RG_RANKS, .infer = infer_dynamic_quantize,
     .eval = eval_dynamic_quantize},
    {0},
};
