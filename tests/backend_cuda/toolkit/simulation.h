/* The functions of CUDA and cuBLASLt that need a GPU, over the stand-in for one. Descriptors are
 * the real library's: a product is computed from what is read back out of them. */
#ifndef RG_TESTS_BACKEND_CUDA_TOOLKIT_SIMULATION_H
#define RG_TESTS_BACKEND_CUDA_TOOLKIT_SIMULATION_H

#include "backend_cuda/module/module.h"

typedef struct simulated_algorithm {
    int32_t id, splits;
    cublasStatus_t state;
} simulated_algorithm;

typedef struct simulation {
    /* What a test may set. */
    cudaError_t count_status;
    int driver_version, gpu_count, major;
    cublasStatus_t heuristic_status;
    simulated_algorithm algorithms[3];
    int algorithm_count;
    int failing_call; /* counted among those that can fail */

    /* What it may read. */
    int calls, resources, products, longest_batch;
    int32_t algorithm_used;
    uint32_t reduction_schemes;
} simulation;

#define WORKING_SIMULATION \
    ((simulation){.driver_version = CUDART_VERSION, 1, 9, .algorithm_count = 1})

extern simulation simulated;

#endif
