/* The product of two matrices on the CPU: every product and convolution ends here. Floats go
 * through CBLAS, and NaN and infinity in an operand always reach the result. */
#ifndef RG_OPS_KERNELS_GEMM_H
#define RG_OPS_KERNELS_GEMM_H

#include "ir/tensor.h"

/* A matrix inside a tensor of an accumulator type (ops/kernels/accumulator.h). Element (i, j) lies
 * at offset + i * row_stride + j * column_stride. */
typedef struct rg_matrix {
    const rg_tensor *tensor;
    int64_t offset, row_stride, column_stride;
} rg_matrix;

/* y = a·b, or y += a·b when `accumulates`, for a of m×k and b of k×n. All have one type, and y
 * overlaps neither. CBLAS takes the matrices whose rows or columns are contiguous, and a plain loop
 * takes the rest. */
typedef struct rg_gemm {
    int64_t m, n, k;
    rg_matrix a, b, y;
    bool accumulates;
} rg_gemm;

void rg_gemm_run(const rg_gemm *gemm);

/* For rg_eval_spend: the cost of `count` results that each sum `k` products. */
double rg_gemm_steps(rg_dtype dtype, int64_t count, int64_t k);

#endif
