/* The backend that a call's options choose. */
#ifndef RG_API_BACKEND_H
#define RG_API_BACKEND_H

#include "api/call.h"
#include "ops/interpreter/interpreter.h"

/* Zeroed, it is the CPU. */
typedef struct rg_open_backend {
    const rg_executor *executor;
    struct rg_cuda *cuda;
    const char *device;
} rg_open_backend;

/* It lasts for the call. */
bool rg_backend_open(rg_call *call, rg_backend chosen, rg_open_backend *backend);

/* False if the device has failed, which a check may have taken for a node that it cannot run. */
bool rg_backend_is_sound(rg_call *call, const rg_open_backend *backend);

/* In the call's result arena; NULL for the CPU. */
const rg_placement *rg_backend_placement(rg_call *call, const rg_open_backend *backend);

#endif
