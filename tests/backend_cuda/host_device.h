/* A device that is the host, for tests: backend_cuda/device.h over malloc, CBLAS and the kernels'
 * own code. It is stricter than a GPU, and aborts at any breach of the table's contract.
 *
 * Its addresses cannot be read by the host, nor the host's by it. New memory is filled with NaNs.
 * Jobs run last to first. A product must keep to cuBLASLt's rules and its declared alignments. */
#ifndef RG_TESTS_BACKEND_CUDA_HOST_DEVICE_H
#define RG_TESTS_BACKEND_CUDA_HOST_DEVICE_H

#include "backend_cuda/device.h"

/* It has no state, so a test may copy it and replace functions. */
extern const rg_device host_device;

/* Checks a launch, and gives it with addresses that the host can use. */
rg_launch host_launch_opened(const rg_launch *kernel);

/* Computes a product that need not have been prepared. */
void host_gemm(const rg_gemm_call *call);

#endif
