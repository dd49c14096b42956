/* One strided, batched matrix product in the terms of cuBLASLt, as plain data:
 *
 *     D = alpha·op(A)·op(B) + beta·D + bias
 *
 * Matrices are column-major, and the bias has one element for each row of D. Floats narrower than
 * f32 are summed in f32. */
#ifndef RG_BACKEND_CUDA_GEMM_H
#define RG_BACKEND_CUDA_GEMM_H

#include "ir/dtype.h"

/* As it is stored. Element (i, j) of matrix n lies at n * batch_stride + j * leading + i. */
typedef struct rg_gemm_matrix {
    int64_t rows, columns, leading, batch_stride;
    int32_t is_transposed; /* by op() */
    int32_t alignment;     /* of every matrix of the batch, in bytes */
} rg_gemm_matrix;

/* All that the choice of an algorithm depends on. It has no padding, so its bytes are a key. */
typedef struct rg_gemm_plan {
    rg_gemm_matrix a, b, d;
    rg_dtype operand_type, result_type;
    int32_t batch;
    int32_t bias_alignment; /* 0 without a bias */
} rg_gemm_plan;

typedef struct rg_gemm_call {
    rg_gemm_plan plan;
    const void *a, *b, *bias;
    void *d; /* not read when beta is 0 */
    double alpha, beta;
} rg_gemm_call;

/* The number of elements from the first of a matrix to its last. */
static inline int64_t rg_gemm_extent(rg_gemm_matrix matrix)
{
    return (matrix.columns - 1) * matrix.leading + matrix.rows;
}

#endif
