/* Matrix products. */
#include "backend_cuda/lowering.h"
#include "backend_cuda/multiply.h"
#include "ops/kernels/accumulator.h"
#include "ops/kernels/activation.h"

/* Before an activation, the sums are not rounded to a half-precision type. */
static bool lower_matmul(rg_work *w, rg_eval *ev)
{
    rg_multiplication terms = {.a_layout = rg_layout_of_a(ev->in),
                               .b_layout = rg_layout_of_b(ev->in)};
    rg_formula activation;
    if (!rg_product_factors(ev, &terms.alpha, &terms.beta) || !rg_activation_of(ev, &activation))
        return false;
    const rg_tensor *y = rg_eval_output(ev, 0);
    rg_dtype dtype = activation.fn == RG_FN_COPY ? y->dtype : rg_accumulator_dtype(y->dtype);
    terms.a = rg_gpu_dense(w, rg_input_array(w, ev, 0), dtype);
    terms.b = rg_gpu_dense(w, rg_input_array(w, ev, 1), dtype);
    terms.c = rg_input_array(w, ev, 2);

    rg_gpu_array sums = rg_gpu_new(w, dtype, rg_tensor_dims(y));
    rg_gpu_multiply(w, sums, terms);
    if (activation.fn != RG_FN_COPY)
        rg_gpu_apply(w, sums, activation, sums, RG_NO_ARRAY);
    rg_output_set(w, ev, 0, sums);
    return true;
}

/* ---- Quantized products ---- */

/* Up to here, a sum of products of two i8 fits in an i32. */
enum { MOST_I32_TERMS = INT32_MAX / (INT8_MIN * INT8_MIN) };

/* codes - zero, with the inner dimension last, which is the one form that cuBLASLt's integer
 * kernels take. Codes are i8: a u8 and its zero point are both moved down by 128. */
typedef struct quantized {
    rg_gpu_array codes, zero;
    rg_gpu_array sums; /* of the codes, along the inner dimension */
} quantized;

static bool read_quantized(rg_work *w, rg_eval *ev, int index, int zero_index, rg_side per,
                           quantized *result)
{
    const rg_tensor *given = rg_eval_input(ev, index), *zero;
    if (!rg_product_parameter(ev, zero_index, given, per, &zero))
        return false;

    rg_gpu_array codes = rg_gpu_of(w, given);
    if (given->rank == 1)
        codes = rg_gpu_reshape(codes, RG_INTS(1, given->count));
    else if (per == RG_PER_COLUMN)
        codes = rg_gpu_transpose(codes);
    rg_gpu_array shift = rg_gpu_number(RG_I64, given->dtype == RG_U8 ? 128 : 0);
    result->codes = given->dtype == RG_U8 ? rg_gpu_compute(w, RG_I8, RG_FN_SUB, codes, shift)
                                          : rg_gpu_dense(w, codes, RG_I8);
    result->zero = rg_gpu_compute(w, RG_I64, RG_FN_SUB,
                                  zero ? rg_gpu_of(w, zero) : rg_gpu_number(RG_I64, 0), shift);
    rg_reduction sum = {RG_FN_ADD, .axes = (rg_axis_set)1 << (codes.view.rank - 1)};
    result->sums = rg_gpu_reduce(w, sum, result->codes, RG_NO_ARRAY);
    return true;
}

/* (a - za)·(b - zb) = a·b - za·Σb - zb·(Σa - k·za), exactly, as i64 [batch..., m, n]. */
static rg_gpu_array centered_product(rg_work *w, quantized a, quantized b)
{
    rg_gpu_array b_sums = rg_gpu_transpose(b.sums);
    rg_view shape = rg_broadcast_shape(&a.sums.view, &b_sums.view);
    int64_t k = a.codes.view.dims[a.codes.view.rank - 1];
    rg_gpu_array raw = rg_gpu_new(w, k <= MOST_I32_TERMS ? RG_I32 : RG_I64, rg_view_dims(&shape));
    rg_gpu_multiply(w, raw,
                    (rg_multiplication){a.codes, b.codes, .b_layout.transposed = true, .alpha = 1});

    rg_gpu_array sums = rg_gpu_compute(w, RG_I64, RG_FN_SUB, raw,
                                       rg_gpu_compute(w, RG_I64, RG_FN_MUL, a.zero, b_sums));
    rg_gpu_update(w, a.sums, RG_FN_SUB,
                  rg_gpu_compute(w, RG_I64, RG_FN_MUL, a.zero, rg_gpu_number(RG_I64, (double)k)));
    rg_gpu_update(w, sums, RG_FN_SUB, rg_gpu_compute(w, RG_I64, RG_FN_MUL, b.zero, a.sums));
    return sums;
}

static bool lower_matmul_integer(rg_work *w, rg_eval *ev)
{
    quantized a, b;
    if (!read_quantized(w, ev, 0, 2, RG_PER_ROW, &a) ||
        !read_quantized(w, ev, 1, 3, RG_PER_COLUMN, &b))
        return false;
    rg_output_set(w, ev, 0, centered_product(w, a, b));
    return true;
}

enum { A, A_SCALE, A_ZERO, B, B_SCALE, B_ZERO, Y_SCALE, Y_ZERO };

static bool lower_qlinear_matmul(rg_work *w, rg_eval *ev)
{
    const rg_tensor *a_scale, *b_scale;
    quantized a, b;
    if (!rg_product_parameter(ev, A_SCALE, rg_eval_input(ev, A), RG_PER_ROW, &a_scale) ||
        !rg_product_parameter(ev, B_SCALE, rg_eval_input(ev, B), RG_PER_COLUMN, &b_scale) ||
        !read_quantized(w, ev, A, A_ZERO, RG_PER_ROW, &a) ||
        !read_quantized(w, ev, B, B_ZERO, RG_PER_COLUMN, &b))
        return false;
    rg_gpu_array reals =
        rg_gpu_compute(w, RG_F64, RG_FN_MUL, centered_product(w, a, b), rg_gpu_of(w, a_scale));
    rg_gpu_update(w, reals, RG_FN_MUL, rg_gpu_of(w, b_scale));
    return rg_output_quantize(w, ev, reals, Y_SCALE, Y_ZERO);
}

const rg_lowering rg_product_lowerings[] = {
    {lower_matmul, RG_ALL_INPUTS, RG_OPERATORS("MatMul", "Gemm", "ms.FusedMatMul", "ms.FusedGemm")},
    {lower_matmul_integer, RG_INPUT(0) | RG_INPUT(1), RG_OPERATORS("MatMulInteger")},
    {lower_qlinear_matmul, RG_INPUT(A) | RG_INPUT(B), RG_OPERATORS("QLinearMatMul")},
    {0},
};
