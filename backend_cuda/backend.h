/* The CUDA backend: an executor (ops/interpreter/interpreter.h) that places each node.
 *
 * Shape arithmetic stays on the host: it is a node, other than a product, that reads only shapes
 * and short constants and has short results. Any other node runs on the device if it has a lowering
 * that takes it, and otherwise on the CPU. Every node is counted.
 *
 * Weights that were read from a file stay on the device between runs while there is room, so such
 * a model must not be freed while the backend is still used. */
#ifndef RG_BACKEND_CUDA_BACKEND_H
#define RG_BACKEND_CUDA_BACKEND_H

#include "backend_cuda/device.h"
#include "base/vec.h"
#include "ops/interpreter/interpreter.h"

typedef struct rg_cuda rg_cuda;

/* It lasts as long as `arena`, which the device must outlive. */
rg_cuda *rg_cuda_new(rg_arena *arena, rg_device *device);

/* Not for float64 runs. */
const rg_executor *rg_cuda_executor(rg_cuda *cuda);

/* False, with the first failure, if the device has failed. Every run fails from then on. */
bool rg_cuda_is_sound(const rg_cuda *cuda, rg_error *error);

/* Of all runs so far. A node counts each time that it runs, and Constant never does. */
typedef struct rg_node_tally {
    uint64_t on_device, on_cpu, shape_arithmetic;
    uint64_t library_products, kernel_products;
    RG_VEC(const char *) cpu_operators; /* of the nodes in `on_cpu`, each once */
} rg_node_tally;

rg_node_tally rg_cuda_tally(const rg_cuda *cuda);

#endif
