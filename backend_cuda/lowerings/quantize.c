/* Linear quantization to integers, with one scale for the tensor or for each index of an axis. */
#include "backend_cuda/lowering.h"
#include "ops/kernels/formula.h"

/* Gives output 0 the value saturate(round(steps) + zero), and overwrites `steps`. */
static bool set_codes(rg_work *w, rg_eval *ev, rg_gpu_array steps, rg_gpu_array zero)
{
    rg_gpu_update(w, steps, RG_FN_ROUND, RG_NO_ARRAY);
    rg_gpu_array y = rg_gpu_reshape(rg_output_array(w, ev, 0), RG_DIMS(steps));
    rg_formula saturate = {RG_FN_CLIP, (double)rg_int_lowest(y.dtype),
                           (double)rg_int_highest(y.dtype)};
    return rg_gpu_apply(w, y, saturate, rg_gpu_compute(w, RG_F64, RG_FN_ADD, steps, zero),
                        RG_NO_ARRAY);
}

bool rg_output_quantize(rg_work *w, rg_eval *ev, rg_gpu_array x, int scale_index, int zero_index)
{
    const rg_tensor *scale = rg_eval_input(ev, scale_index), *zero = rg_eval_input(ev, zero_index);
    if (scale->count != 1 || zero->count != 1)
        return false;
    rg_gpu_update(w, x, RG_FN_DIV, rg_gpu_number(RG_F64, rg_tensor_real(scale, 0)));
    return set_codes(w, ev, x, rg_gpu_number(RG_F64, rg_tensor_real(zero, 0)));
}

/* The input, and a scale and a zero point that broadcast to it. */
typedef struct quantization {
    rg_gpu_array x, scale, zero;
} quantization;

static bool read_quantization(rg_work *w, rg_eval *ev, quantization *q)
{
    const rg_tensor *x = rg_eval_input(ev, 0), *zero = rg_eval_input(ev, 2);
    int64_t count = rg_eval_input(ev, 1)->count;
    if (x->count == 0 || (count > 1 && rg_infer_int(ev->in, "block_size", 0) > 0))
        return false;
    rg_fibers fibers = count > 1 ? rg_axis_fibers(ev->in, false) : (rg_fibers){x->count, 1, 1};
    q->x = rg_gpu_of_fibers(rg_gpu_of(w, x), fibers);
    q->scale = rg_gpu_reshape(rg_input_array(w, ev, 1), RG_INTS(count, 1));
    q->zero =
        zero ? rg_gpu_reshape(rg_gpu_of(w, zero), RG_INTS(count, 1)) : rg_gpu_number(RG_I64, 0);
    return true;
}

/* The operands and their quotient are rounded to the scale's type, which can move a code. */
static bool lower_quantize(rg_work *w, rg_eval *ev)
{
    rg_dtype precision = rg_eval_input(ev, 1)->dtype;
    quantization q;
    if (!rg_dtype_is_float(precision) || rg_infer_int(ev->in, "precision", 0) != 0 ||
        !rg_dtype_is_integer(rg_eval_output(ev, 0)->dtype) || !read_quantization(w, ev, &q))
        return false;
    rg_gpu_array x = rg_gpu_dense(w, q.x, precision);
    return set_codes(w, ev, rg_gpu_compute(w, precision, RG_FN_DIV, x, q.scale), q.zero);
}

static bool lower_dequantize(rg_work *w, rg_eval *ev)
{
    quantization q;
    if (!rg_dtype_is_float(rg_eval_output(ev, 0)->dtype) || !read_quantization(w, ev, &q))
        return false;
    rg_gpu_array steps = rg_gpu_compute(w, RG_F64, RG_FN_SUB, q.x, q.zero);
    return rg_gpu_apply(w, rg_gpu_reshape(rg_output_array(w, ev, 0), RG_DIMS(steps)),
                        (rg_formula){RG_FN_MUL}, steps, q.scale);
}

/* The extreme of the elements and 0. */
static rg_gpu_array end_of_range(rg_work *w, rg_gpu_array x, rg_fn extreme)
{
    rg_gpu_array end =
        rg_gpu_reduce(w, (rg_reduction){extreme, .axes = ~(rg_axis_set)0}, x, RG_NO_ARRAY);
    rg_gpu_update(w, end, extreme, rg_gpu_number(RG_F64, 0));
    return end;
}

/* Every step rounds to the input's type, as on the CPU. */
static bool lower_dynamic_quantize(rg_work *w, rg_eval *ev)
{
    rg_gpu_array x = rg_input_array(w, ev, 0), low = end_of_range(w, x, RG_FN_MIN);
    rg_gpu_array range = rg_gpu_compute(w, x.dtype, RG_FN_SUB, end_of_range(w, x, RG_FN_MAX), low);
    rg_gpu_array scale =
        rg_gpu_compute(w, x.dtype, RG_FN_DIV, range, rg_gpu_number(RG_F64, UINT8_MAX));
    rg_gpu_select(w, scale, rg_gpu_dense(w, range, RG_BOOL), scale, rg_gpu_number(x.dtype, 1));

    rg_gpu_array zero = rg_gpu_compute(w, x.dtype, RG_FN_DIV, low, scale);
    rg_gpu_update(w, zero, RG_FN_NEG, RG_NO_ARRAY);
    rg_gpu_apply(w, zero, (rg_formula){RG_FN_CLIP, 0, UINT8_MAX}, zero, RG_NO_ARRAY);
    rg_gpu_update(w, zero, RG_FN_ROUND, RG_NO_ARRAY);
    rg_output_set(w, ev, 1, scale);
    rg_output_set(w, ev, 2, zero);
    return set_codes(w, ev, rg_gpu_compute(w, x.dtype, RG_FN_DIV, x, scale), zero);
}

const rg_lowering rg_quantize_lowerings[] = {
    {lower_quantize, RG_ALL_INPUTS, RG_OPERATORS("QuantizeLinear")},
    {lower_dequantize, RG_ALL_INPUTS, RG_OPERATORS("DequantizeLinear")},
    {lower_dynamic_quantize, RG_ALL_INPUTS, RG_OPERATORS("DynamicQuantizeLinear")},
    {0},
};
