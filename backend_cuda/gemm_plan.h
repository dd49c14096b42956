/* Plans a product (ops/geometry/product.h) as calls to cuBLASLt, with no copy of any operand.
 *
 * A row-major matrix is the column-major form of its transpose, so Y = A·B is computed as
 * Yᵀ = Bᵀ·Aᵀ: the product's b is the call's A. A call covers batch indices that lie evenly apart in
 * both operands, so mixed broadcasts and long batches take several. */
#ifndef RG_BACKEND_CUDA_GEMM_PLAN_H
#define RG_BACKEND_CUDA_GEMM_PLAN_H

#include "backend_cuda/gemm.h"
#include "ops/geometry/product.h"
#include "ops/kernels/walk.h"

/* Many of cuBLASLt's kernels stop here. */
enum { RG_LONGEST_BATCH = 65535 };

/* A product that is not empty, on the device. `bias` may be NULL. */
typedef struct rg_gemm_problem {
    rg_product product;
    rg_dtype operand_type, result_type;
    const void *a, *b, *bias;
    void *y;
    double alpha, beta;
} rg_gemm_problem;

/* Starts a walk that has one row for each call. */
void rg_gemm_walk_start(rg_walk *walk, const rg_product *product, int64_t longest_batch);

/* The call for the walk's current row. False if cuBLASLt is not known to compute it correctly. */
bool rg_gemm_call_at(const rg_gemm_problem *problem, const rg_walk *row, rg_gemm_call *call);

#endif
