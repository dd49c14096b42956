/* Opens the module that holds all CUDA code, so that nothing else depends on CUDA's libraries. */
#ifndef RG_BACKEND_CUDA_LOAD_H
#define RG_BACKEND_CUDA_LOAD_H

#include "backend_cuda/device.h"
#include "base/arena.h"

/* The device is closed with the arena. Fails as unsupported, naming what is missing: the module,
 * one of its libraries, the driver or the GPU. */
rg_device *rg_device_load(rg_arena *arena, rg_error *error);

#endif
