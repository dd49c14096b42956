/* The kernels, as C can call them. */
#ifndef RG_BACKEND_CUDA_MODULE_ENTRIES_H
#define RG_BACKEND_CUDA_MODULE_ENTRIES_H

#include <cuda_runtime_api.h>

#include "backend_cuda/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Fails if the build has no code that the current GPU and its driver can run. */
cudaError_t rg_kernels_load(void);

cudaError_t rg_kernels_launch(const rg_launch *launch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
