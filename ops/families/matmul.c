/* Matrix products. MatMul, FusedMatMul and Gemm are one computation, alpha·A'·B' + beta·C, of which
 * each has a part; the attributes that one lacks take their neutral values. */
#include <math.h>

#include "ops/axes.h"
#include "ops/geometry/product.h"
#include "ops/kernels/accumulator.h"
#include "ops/kernels/activation.h"
#include "ops/require.h"

enum { GEMM_OF_ANY_RANK = 29 };

static bool infer_product(rg_infer *in, int a, int b, rg_shape *result)
{
    return rg_product_infer(in, rg_infer_shape(in, a), rg_layout_of_a(in), rg_infer_shape(in, b),
                            rg_layout_of_b(in), result) &&
           rg_infer_set_shape(in, 0, *result);
}

static bool infer_matmul(rg_infer *in)
{
    rg_shape result;
    return infer_product(in, 0, 1, &result);
}

static rg_shape matrix_shape(rg_infer *in, int index)
{
    rg_shape shape = rg_infer_shape(in, index);
    return rg_shape_has_rank(shape) ? shape : rg_shape_new(in->arena, 2);
}

static bool infer_gemm(rg_infer *in)
{
    bool any_rank = in->schema->since >= GEMM_OF_ANY_RANK;
    rg_shape a = any_rank ? rg_infer_shape(in, 0) : matrix_shape(in, 0), result;
    return (any_rank || rg_infer_require_rank(in, 0, 2, 2)) && rg_infer_require_rank(in, 1, 2, 2) &&
           rg_product_infer(in, a, rg_layout_of_a(in), matrix_shape(in, 1), rg_layout_of_b(in),
                            &result) &&
           rg_require_broadcast_to(in, rg_infer_shape(in, 2), result, "C") &&
           rg_infer_set_shape(in, 0, result);
}

static bool multiply(rg_eval *ev, const rg_tensor *a, const rg_tensor *b, rg_tensor *y)
{
    rg_product product = rg_product_of(rg_tensor_dims(a), rg_layout_of_a(ev->in), rg_tensor_dims(b),
                                       rg_layout_of_b(ev->in));
    return rg_product_run(ev, &product, a, b, y);
}

static bool is_whole(double number)
{
    return number == trunc(number) && fabs(number) < 0x1p63;
}

bool rg_product_factors(rg_eval *ev, double *alpha, double *beta)
{
    *alpha = rg_infer_float(ev->in, "alpha", 1);
    *beta = rg_eval_input(ev, 2) ? rg_infer_float(ev->in, "beta", 1) : 0;
    return rg_dtype_is_float(rg_eval_input(ev, 0)->dtype) ||
           (is_whole(*alpha) && is_whole(*beta)) ||
           rg_eval_unsupported(ev, "ONNX does not say how integers round after a fractional alpha "
                                   "or beta");
}

static bool eval_matmul(rg_eval *ev)
{
    double alpha, beta;
    if (!rg_product_factors(ev, &alpha, &beta))
        return false;

    rg_arena *arena = ev->in->arena;
    rg_tensor *y = rg_eval_output(ev, 0), *sums = rg_accumulator_output(arena, y);
    if (!multiply(ev, rg_accumulator_input(arena, rg_eval_input(ev, 0)),
                  rg_accumulator_input(arena, rg_eval_input(ev, 1)), sums))
        return false;
    if (alpha != 1)
        rg_accumulator_multiply(sums, rg_tensor_from_real(arena, RG_F64, alpha));
    if (beta != 0)
        rg_accumulator_add(sums, beta, rg_eval_input(ev, 2));
    return rg_activate(ev, sums, y);
}

/* ---- Quantized products ---- */

bool rg_product_parameter(rg_eval *ev, int index, const rg_tensor *operand, rg_side per,
                          const rg_tensor **parameter)
{
    const rg_tensor *given = *parameter = rg_eval_input(ev, index);
    if (!given)
        return true;
    if (given->count == 1) {
        *parameter = rg_tensor_view(ev->in->arena, given, (rg_ints){0});
        return true;
    }
    if (given->rank == 1)
        given =
            rg_tensor_view(ev->in->arena, given,
                           per == RG_PER_ROW ? RG_INTS(given->count, 1) : RG_INTS(1, given->count));
    *parameter = given;
    rg_arena *arena = ev->in->arena;
    const char *name = rg_schema_input(ev->in->schema, index)->name;
    if (given->dims[given->rank - (per == RG_PER_ROW ? 1 : 2)] != 1)
        return rg_eval_fail(ev, "%s varies along the inner dimension", name);
    return rg_require_broadcast_to(ev->in, rg_type_of_tensor(arena, given).shape,
                                   rg_type_of_tensor(arena, operand).shape, name);
}

/* The exact (a - a_zero)·(b - b_zero) as [batch..., m, n], with an axis of 1 for a vector. */
static rg_tensor *centered_product(rg_eval *ev, const rg_tensor *a, int a_zero_index,
                                   const rg_tensor *b, int b_zero_index)
{
    rg_arena *arena = ev->in->arena;
    const rg_tensor *a_zero, *b_zero, *y = rg_eval_output(ev, 0);
    if (!rg_product_parameter(ev, a_zero_index, a, RG_PER_ROW, &a_zero) ||
        !rg_product_parameter(ev, b_zero_index, b, RG_PER_COLUMN, &b_zero))
        return NULL;

    int64_t dims[RG_MAX_RANK];
    int batch_rank = y->rank - (a->rank > 1) - (b->rank > 1);
    for (int axis = 0; axis < batch_rank; axis++)
        dims[axis] = y->dims[axis];
    dims[batch_rank] = a->rank > 1 ? a->dims[a->rank - 2] : 1;
    dims[batch_rank + 1] = b->rank > 1 ? b->dims[b->rank - 1] : 1;

    rg_tensor *sums = rg_tensor_new(arena, RG_F64, (rg_ints){dims, batch_rank + 2});
    a = rg_accumulator_centered(arena, a, a_zero);
    b = rg_accumulator_centered(arena, b, b_zero);
    return multiply(ev, a, b, sums) ? sums : NULL;
}

static bool eval_matmul_integer(rg_eval *ev)
{
    rg_tensor *sums = centered_product(ev, rg_eval_input(ev, 0), 2, rg_eval_input(ev, 1), 3);
    if (sums)
        rg_accumulator_finish(sums, rg_eval_output(ev, 0));
    return sums != NULL;
}

static bool infer_dequantized_product(rg_infer *in)
{
    rg_shape result;
    if (!infer_product(in, 0, 1, &result))
        return false;
    rg_dim columns = result.rank > 0 ? result.dims[result.rank - 1] : RG_UNKNOWN_DIM;
    return RG_REQUIRE_SHAPE(in, rg_schema_input_index(in->schema, "bias"), &columns);
}

/* The output is a_scale·b_scale·(a·B) + bias, for the node's B, b_scale, b_zero_point and bias. */
static bool dequantize_product(rg_eval *ev, const rg_tensor *a, int a_zero_index, double a_scale)
{
    const rg_schema *schema = ev->in->schema;
    const rg_tensor *b = rg_eval_input(ev, 1), *b_scale;
    const rg_tensor *bias = rg_eval_input(ev, rg_schema_input_index(schema, "bias"));
    if (b->rank < 2)
        return rg_eval_unsupported(ev, "regraft evaluates it with a matrix B");
    rg_tensor *sums =
        centered_product(ev, a, a_zero_index, b, rg_schema_input_index(schema, "b_zero_point"));
    if (!sums || !rg_product_parameter(ev, rg_schema_input_index(schema, "b_scale"), b,
                                       RG_PER_COLUMN, &b_scale))
        return false;
    rg_accumulator_multiply(sums, &(rg_tensor){RG_F64, .count = 1, .data = &a_scale});
    rg_accumulator_multiply(sums, b_scale);
    if (bias)
        rg_accumulator_add(sums, 1, bias);
    rg_accumulator_finish(sums, rg_eval_output(ev, 0));
    return true;
}

static bool eval_matmul_integer_to_float(rg_eval *ev)
{
    enum { LEFT_SCALE = 2, LEFT_ZERO = 4 };
    const rg_tensor *scale = rg_eval_input(ev, LEFT_SCALE);
    if (scale->count != 1 || scale->rank > 1)
        return rg_eval_unsupported(ev, "regraft evaluates it with one a_scale");
    return dequantize_product(ev, rg_eval_input(ev, 0), LEFT_ZERO, rg_tensor_real(scale, 0));
}

static bool eval_dynamic_quantize_matmul(rg_eval *ev)
{
    rg_quantized a = rg_accumulator_quantize_dynamically(ev->in->arena, rg_eval_input(ev, 0));
    rg_accumulator_add(a.codes, -1, &(rg_tensor){RG_F64, .count = 1, .data = &a.zero_point});
    return dequantize_product(ev, a.codes, -1, a.scale);
}

enum { A, A_SCALE, A_ZERO, B, B_SCALE, B_ZERO, Y_SCALE, Y_ZERO };

static bool infer_qlinear_matmul(rg_infer *in)
{
    rg_shape result;
    return infer_product(in, A, B, &result);
}

static bool eval_qlinear_matmul(rg_eval *ev)
{
    const rg_tensor *a = rg_eval_input(ev, A), *b = rg_eval_input(ev, B), *a_scale, *b_scale;
    rg_tensor *sums = centered_product(ev, a, A_ZERO, b, B_ZERO);
    if (!sums || !rg_product_parameter(ev, A_SCALE, a, RG_PER_ROW, &a_scale) ||
        !rg_product_parameter(ev, B_SCALE, b, RG_PER_COLUMN, &b_scale))
        return false;
    rg_accumulator_multiply(sums, a_scale);
    rg_accumulator_multiply(sums, b_scale);
    return rg_accumulator_quantize(ev, sums, rg_eval_input(ev, Y_SCALE), rg_eval_input(ev, Y_ZERO),
                                   rg_eval_output(ev, 0));
}

enum { PRODUCT = RG_PURE | RG_HEAVY };

/* To one matrix, all axes of the first operand but its last are rows alike. */
static bool matmul_axes(rg_infer *in, rg_axes *axes)
{
    int left = rg_infer_shape(in, 0).rank, right = rg_infer_shape(in, 1).rank;
    *axes =
        right == 2 ? (rg_axes){.operands = 1, .fixed = 1} : (rg_axes){.operands = 2, .fixed = 2};
    return left >= 2 && right >= 2;
}

const rg_op rg_matmul_ops[] = {
    {"MatMul", .traits = PRODUCT, .infer = infer_matmul, .eval = eval_matmul, .axes = matmul_axes},
    {"FusedMatMul", "com.microsoft", PRODUCT, .infer = infer_matmul, .eval = eval_matmul},
    {"Gemm", .traits = PRODUCT, .since = 7, .infer = infer_gemm, .eval = eval_matmul},
    {"FusedGemm", "com.microsoft", PRODUCT, .infer = infer_gemm, .eval = eval_matmul},
    {"MatMulInteger", .traits = PRODUCT, .infer = infer_matmul, .eval = eval_matmul_integer},
    {"MatMulIntegerToFloat", "com.microsoft", PRODUCT | RG_QUANTIZATION,
     .infer = infer_dequantized_product, .eval = eval_matmul_integer_to_float},
    {"DynamicQuantizeMatMul", "com.microsoft", PRODUCT | RG_QUANTIZATION,
     .infer = infer_dequantized_product, .eval = eval_dynamic_quantize_matmul},
    {"QLinearMatMul", .traits = PRODUCT, .infer = infer_qlinear_matmul,
     .eval = eval_qlinear_matmul},
    {0},
};
