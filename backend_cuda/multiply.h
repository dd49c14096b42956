/* Matrix products of arrays: on cuBLASLt or, where it declines, by a fold, which is slow but takes
 * every type and size and is exact for integers. */
#ifndef RG_BACKEND_CUDA_MULTIPLY_H
#define RG_BACKEND_CUDA_MULTIPLY_H

#include "backend_cuda/array.h"
#include "base/map.h"
#include "ops/geometry/product.h"

/* `(rg_products){.prepared.arena = arena}` is empty. The arena must not outlive the device. */
typedef struct rg_products {
    rg_map prepared;                /* by plan */
    uint64_t by_library, by_kernel; /* how many were computed each way */
} rg_products;

/* alpha·a·b + beta·c, where a and b have one type and multiply as MatMul's inputs do. `c` is dense,
 * broadcasts to the result, and is not read when beta is 0. */
typedef struct rg_multiplication {
    rg_gpu_array a, b, c;
    rg_layout a_layout, b_layout;
    double alpha, beta;
} rg_multiplication;

/* `y` is dense. */
void rg_gpu_multiply(rg_work *w, rg_gpu_array y, rg_multiplication terms);

#endif
