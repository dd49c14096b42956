#include "backend_cuda/gemm_plan.h"

/* cuBLASLt asks for no more. */
enum { FULL_ALIGNMENT = 256 };

enum { A, B, Y };

_Static_assert(sizeof(rg_gemm_plan) == 3 * (4 * 8 + 2 * 4) + 4 * 4, "a plan has no padding");

void rg_gemm_walk_start(rg_walk *walk, const rg_product *product, int64_t longest_batch)
{
    rg_ints dims = {product->batch_dims, product->batch_rank};
    rg_walk_init(walk, dims, longest_batch);
    rg_walk_add(walk, 0, product->a.batch_strides);
    rg_walk_add(walk, 0, product->b.batch_strides);
    rg_walk_add_broadcast(walk, dims); /* in matrices, not elements */
    rg_walk_start(walk);
}

/* The transpose of a rows×columns operand. The stride along an axis of size 1 means nothing. */
static rg_gemm_matrix transpose_of(const rg_operand *operand, int64_t rows, int64_t columns)
{
    rg_gemm_matrix matrix =
        operand->column_stride == 1 || columns == 1
            ? (rg_gemm_matrix){columns, rows, operand->row_stride}
            : (rg_gemm_matrix){rows, columns, operand->column_stride, .is_transposed = true};
    matrix.leading = matrix.columns == 1 ? matrix.rows : matrix.leading;
    return matrix;
}

/* The largest power of two that divides all that was or-ed together. */
static int32_t alignment_of(uintptr_t bytes)
{
    return 1 << __builtin_ctzll(bytes | FULL_ALIGNMENT);
}

/* Completes a matrix with its batch, and returns its address. */
static void *locate(rg_gemm_matrix *matrix, const void *data, rg_dtype dtype, int64_t offset,
                    int64_t batch_stride)
{
    int64_t size = (int64_t)rg_dtype_size(dtype);
    char *address = (char *)data + offset * size;
    matrix->batch_stride = batch_stride;
    matrix->alignment = alignment_of((uintptr_t)address | (uintptr_t)(batch_stride * size));
    return address;
}

/* Beyond 32 bits, in the bytes of a column or the elements of a matrix, releases of cuBLASLt have
 * given wrong results. */
static bool is_addressable(rg_gemm_matrix matrix, rg_dtype dtype)
{
    return matrix.rows > 0 && matrix.columns > 0 && matrix.leading >= matrix.rows &&
           matrix.leading <= INT32_MAX / (int64_t)rg_dtype_size(dtype) &&
           rg_gemm_extent(matrix) <= INT32_MAX;
}

static bool is_in_fours(rg_gemm_matrix matrix)
{
    return matrix.rows % 4 == 0 && matrix.leading % 4 == 0 && matrix.alignment >= 4;
}

static bool has_known_types(const rg_gemm_call *call)
{
    const rg_gemm_plan *plan = &call->plan;
    if (rg_dtype_is_float(plan->operand_type))
        return plan->result_type == plan->operand_type;
    return plan->operand_type == RG_I8 && plan->result_type == RG_I32 && plan->a.is_transposed &&
           !plan->b.is_transposed && is_in_fours(plan->a) && is_in_fours(plan->b) &&
           is_in_fours(plan->d) && call->alpha == 1 && call->beta == 0 && !call->bias;
}

bool rg_gemm_call_at(const rg_gemm_problem *problem, const rg_walk *row, rg_gemm_call *call)
{
    const rg_product *product = &problem->product;
    rg_dtype operands = problem->operand_type, result = problem->result_type;
    *call = (rg_gemm_call){
        .plan = {.a = transpose_of(&product->b, product->k, product->n),
                 .b = transpose_of(&product->a, product->m, product->k),
                 .d = {product->n, product->m, product->n},
                 .operand_type = operands,
                 .result_type = result,
                 .batch = (int32_t)row->length,
                 .bias_alignment = problem->bias ? alignment_of((uintptr_t)problem->bias) : 0},
        .bias = problem->bias,
        .alpha = problem->alpha,
        .beta = problem->beta,
    };
    rg_gemm_plan *plan = &call->plan;
    bool is_batch = row->length > 1;
    int64_t area = product->m * product->n;
    call->a = locate(&plan->a, problem->b, operands, row->offset[B], is_batch * row->step[B]);
    call->b = locate(&plan->b, problem->a, operands, row->offset[A], is_batch * row->step[A]);
    call->d = locate(&plan->d, problem->y, result, row->offset[Y] * area, is_batch * area);

    /* With an alpha of 0, a BLAS does not read the operands, and their NaNs would be lost. */
    return call->alpha != 0 && has_known_types(call) && is_addressable(plan->a, operands) &&
           is_addressable(plan->b, operands) && is_addressable(plan->d, result);
}
