/* The CUDA module: backend_cuda/device.h over the CUDA runtime and cuBLASLt. All of its work is on
 * one stream of the calling thread's current GPU. */
#ifndef RG_BACKEND_CUDA_MODULE_MODULE_H
#define RG_BACKEND_CUDA_MODULE_MODULE_H

#include <cublasLt.h>
#include <cuda_runtime_api.h>

#include "backend_cuda/device.h"

typedef struct rg_cuda_device {
    rg_device table; /* first, so that one can be cast to the other */
    struct cudaDeviceProp properties;
    cudaStream_t stream;
    cudaMemPool_t pool;
    cudaError_t release_status; /* of a release that failed, for the next call to report */
    cublasLtHandle_t lt;
    void *workspace;
    size_t workspace_size;
} rg_cuda_device;

/* The table's functions for products. */
rg_gemm_status rg_lt_prepare(rg_device *table, const rg_gemm_call *call,
                             rg_prepared_gemm **prepared, rg_error *error);
rg_gemm_status rg_lt_run(rg_device *table, rg_prepared_gemm *prepared, const rg_gemm_call *call,
                         rg_error *error);
void rg_lt_discard(rg_prepared_gemm *prepared);

/* False, with an error that names the function, for any status but success. */
bool rg_lt_check(cublasStatus_t status, const char *function, rg_error *error);

#define RG_LT(error, function, ...) rg_lt_check(function(__VA_ARGS__), #function, error)

#endif
