/* Device memory, owned by arenas, and the record of which tensors lie in it.
 *
 * A tensor that was computed on the device has no `data` until it is fetched. Device memory is
 * written only by the node that allocated it, so tensors with the same elements share it. */
#ifndef RG_BACKEND_CUDA_MEMORY_H
#define RG_BACKEND_CUDA_MEMORY_H

#include "backend_cuda/device.h"
#include "ir/tensor.h"

typedef struct rg_memory rg_memory;

/* Freeing `arena` releases all device memory, even that of owners which live on. */
rg_memory *rg_memory_new(rg_arena *arena, rg_device *device);

/* Both last until `owner` is freed, and are NULL on failure. */
void *rg_memory_allocate(rg_memory *memory, rg_arena *owner, size_t size, rg_error *error);
void *rg_memory_upload(rg_memory *memory, rg_arena *owner, const rg_tensor *tensor,
                       rg_error *error);

/* Keeps a copy of a tensor for later uploads to share, until memory runs short. Its `data` must
 * stay where and as it is for as long as `memory` is used. */
bool rg_memory_keep(rg_memory *memory, const rg_tensor *weight, rg_error *error);

/* Says that the elements of a tensor in `owner` are the allocation `data`, which then lasts as long
 * as the tensor. */
void rg_memory_attach(rg_memory *memory, rg_arena *owner, const rg_tensor *tensor, void *data);

/* What was attached to the tensor, or NULL. */
void *rg_memory_find(const rg_memory *memory, const rg_tensor *tensor);

/* Gives `data` to a tensor that was computed on the device. Does nothing to any other. */
bool rg_memory_fetch(rg_memory *memory, const rg_tensor *tensor, rg_error *error);

/* A mark for the results of shape arithmetic, which stay on the host. */
void rg_memory_mark_shape(rg_memory *memory, rg_arena *owner, const rg_tensor *tensor);
bool rg_memory_is_shape(const rg_memory *memory, const rg_tensor *tensor);

#endif
