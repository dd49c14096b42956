/* All that the backend asks of a device. backend_cuda/module/ implements it with CUDA.
 *
 * Work happens in the order of the calls, perhaps later, so a failure may be reported by a later
 * call. It is RG_FAULT_MEMORY or RG_FAULT_UNSUPPORTED, never a fault of the model's. The host may
 * add offsets to a device address, and do nothing else with it. */
#ifndef RG_BACKEND_CUDA_DEVICE_H
#define RG_BACKEND_CUDA_DEVICE_H

#include "backend_cuda/gemm.h"
#include "backend_cuda/launch.h"
#include "base/error.h"

typedef enum rg_gemm_status { RG_GEMM_DONE, RG_GEMM_DECLINED, RG_GEMM_FAILED } rg_gemm_status;

/* The descriptors and the algorithm for one plan. */
typedef struct rg_prepared_gemm rg_prepared_gemm;

typedef struct rg_device rg_device;

struct rg_device {
    const char *name;
    void (*close)(rg_device *device);

    /* Sizes are not 0. The host's side of a transfer is finished with when the call returns. */
    void *(*allocate)(rg_device *device, size_t size, rg_error *error);
    void (*release)(rg_device *device, void *memory);
    bool (*upload)(rg_device *device, void *to, const void *from, size_t size, rg_error *error);
    bool (*download)(rg_device *device, void *to, const void *from, size_t size, rg_error *error);

    /* `count` is not 0. */
    bool (*launch)(rg_device *device, const rg_launch *launch, rg_error *error);

    /* What is prepared for one call serves every call with the same plan. */
    rg_gemm_status (*prepare_gemm)(rg_device *device, const rg_gemm_call *call,
                                   rg_prepared_gemm **prepared, rg_error *error);
    rg_gemm_status (*run_gemm)(rg_device *device, rg_prepared_gemm *prepared,
                               const rg_gemm_call *call, rg_error *error);
    void (*discard_gemm)(rg_prepared_gemm *prepared);
};

/* The one function that a module exports. NULL, naming what is missing, if there is no device. */
__attribute__((visibility("default"))) rg_device *rg_device_open(rg_error *error);

#endif
