/* Making and viewing arrays. backend_cuda/operations.c computes with them. */
#include "backend_cuda/array.h"

bool rg_gpu_holds(rg_dtype dtype)
{
    return dtype == RG_BOOL || rg_dtype_is_arithmetic_float(dtype) ||
           (rg_dtype_is_integer(dtype) && rg_dtype_bits(dtype) >= 8);
}

rg_gpu_array rg_gpu_new(rg_work *w, rg_dtype dtype, rg_ints dims)
{
    int64_t count, size = 0;
    if (!rg_element_count(dims, &count) ||
        !rg_checked_mul(count, (int64_t)rg_dtype_size(dtype), &size)) {
        if (!w->failed)
            rg_fail_as(w->error, RG_FAULT_MEMORY, "out of device memory: a size overflows");
        w->failed = true;
        return (rg_gpu_array){dtype, .view = {.rank = dims.count}};
    }
    void *data = w->failed ? NULL : rg_memory_allocate(w->memory, w->scratch, size, w->error);
    w->failed = !data;
    return (rg_gpu_array){dtype, data, .view = rg_view_whole(dims)};
}

rg_gpu_array rg_gpu_number(rg_dtype dtype, double number)
{
    rg_gpu_array x = {dtype};
    rg_tensor_set_real(&(rg_tensor){.dtype = dtype, .count = 1, .data = &x.bits}, 0, number);
    return x;
}

rg_gpu_array rg_gpu_of(rg_work *w, const rg_tensor *tensor)
{
    rg_gpu_array x = {tensor->dtype, rg_memory_find(w->memory, tensor),
                      .view = rg_view_whole(rg_tensor_dims(tensor))};
    if (!x.data && tensor->count == 1) {
        memcpy(&x.bits, tensor->data, rg_tensor_bytes(tensor));
    } else if (!x.data && !w->failed) {
        x.data = rg_memory_upload(w->memory, w->scratch, tensor, w->error);
        w->failed = !x.data;
    }
    return x;
}

static bool is_dense(const rg_view *view)
{
    rg_view whole = rg_view_whole(rg_view_dims(view));
    for (int axis = 0; axis < view->rank; axis++)
        if (view->dims[axis] != 1 && view->strides[axis] != whole.strides[axis])
            return false;
    return view->offset == 0;
}

rg_gpu_array rg_gpu_dense(rg_work *w, rg_gpu_array x, rg_dtype dtype)
{
    if (x.data && x.dtype == dtype && is_dense(&x.view))
        return x;
    rg_gpu_array dense = rg_gpu_new(w, dtype, RG_DIMS(x));
    rg_gpu_copy(w, dense, x);
    return dense;
}

int64_t rg_gpu_count(rg_gpu_array x)
{
    int64_t count;
    return rg_element_count(RG_DIMS(x), &count) ? count : INT64_MAX;
}

void *rg_gpu_address(rg_gpu_array x)
{
    int64_t size = (int64_t)rg_dtype_size(x.dtype);
    return x.data ? (char *)x.data + x.view.offset * size : NULL;
}

rg_gpu_array rg_gpu_reshape(rg_gpu_array x, rg_ints dims)
{
    x.view = rg_view_whole(dims);
    return x;
}

rg_gpu_array rg_gpu_through(rg_gpu_array x, const rg_view *view)
{
    x.view = *view;
    return x;
}

rg_gpu_array rg_gpu_of_fibers(rg_gpu_array x, rg_fibers fibers)
{
    return rg_gpu_reshape(x, RG_INTS(fibers.count / fibers.stride, fibers.length, fibers.stride));
}

rg_gpu_array rg_gpu_narrow(rg_gpu_array x, int axis, int64_t start, int64_t count, int64_t step)
{
    rg_view_narrow(&x.view, axis, start, count, step);
    return x;
}

rg_gpu_array rg_gpu_transpose(rg_gpu_array x)
{
    int64_t perm[RG_MAX_RANK];
    int rank = x.view.rank;
    for (int axis = 0; axis < rank; axis++)
        perm[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    x.view = rg_view_permute(&x.view, (rg_ints){perm, rank});
    return x;
}
