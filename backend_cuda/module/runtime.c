/* Opening the GPU, its memory, and launches. */
#include <stdlib.h>

#include "backend_cuda/module/entries.h"
#include "backend_cuda/module/module.h"

static bool check(cudaError_t status, const char *function, rg_error *error)
{
    if (status == cudaErrorMemoryAllocation)
        return rg_fail_as(error, RG_FAULT_MEMORY, "out of device memory");
    return status == cudaSuccess || rg_fail_as(error, RG_FAULT_UNSUPPORTED, "%s failed: %s",
                                               function, cudaGetErrorString(status));
}

#define CUDA(error, function, ...) check(function(__VA_ARGS__), #function, error)

/* ---- Memory and launches ---- */

static void *allocate(rg_device *table, size_t size, rg_error *error)
{
    rg_cuda_device *device = (rg_cuda_device *)table;
    void *memory = NULL;
    if (CUDA(error, cudaMallocFromPoolAsync, &memory, size, device->pool, device->stream))
        return memory;

    /* The caller may free memory and try again, and cuBLASLt must not find this status later. */
    cudaGetLastError();
    rg_fail_within(error, "allocating %zu bytes", size);
    return NULL;
}

static void release(rg_device *table, void *memory)
{
    rg_cuda_device *device = (rg_cuda_device *)table;
    cudaError_t status = cudaFreeAsync(memory, device->stream);
    if (status != cudaSuccess)
        device->release_status = status;
}

/* Waiting also brings to light the failure of any earlier kernel. */
static bool transfer(rg_device *table, void *to, const void *from, size_t size,
                     enum cudaMemcpyKind direction, rg_error *error)
{
    rg_cuda_device *device = (rg_cuda_device *)table;
    return CUDA(error, cudaMemcpyAsync, to, from, size, direction, device->stream) &&
           CUDA(error, cudaStreamSynchronize, device->stream) &&
           check(device->release_status, "cudaFreeAsync", error);
}

static bool upload(rg_device *table, void *to, const void *from, size_t size, rg_error *error)
{
    return transfer(table, to, from, size, cudaMemcpyHostToDevice, error);
}

static bool download(rg_device *table, void *to, const void *from, size_t size, rg_error *error)
{
    return transfer(table, to, from, size, cudaMemcpyDeviceToHost, error);
}

static bool launch(rg_device *table, const rg_launch *kernel, rg_error *error)
{
    return check(rg_kernels_launch(kernel, ((rg_cuda_device *)table)->stream), "cudaLaunchKernel",
                 error);
}

/* ---- Opening and closing ---- */

/* All results have been fetched, so these statuses could no longer change any. */
static void close_device(rg_device *table)
{
    rg_cuda_device *device = (rg_cuda_device *)table;
    if (device->stream)
        cudaStreamSynchronize(device->stream);
    if (device->lt)
        cublasLtDestroy(device->lt);
    if (device->workspace)
        cudaFree(device->workspace);
    if (device->pool)
        cudaMemPoolDestroy(device->pool);
    if (device->stream)
        cudaStreamDestroy(device->stream);
    free(device);
}

static bool find_gpu(rg_error *error)
{
    int driver = 0, count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0))
        return rg_fail_as(error, RG_FAULT_UNSUPPORTED,
                          "a GPU is missing: the NVIDIA driver finds none that CUDA may use");
    if (status != cudaErrorInsufficientDriver && status != cudaErrorStubLibrary)
        return check(status, "cudaGetDeviceCount", error);

    if (status == cudaErrorStubLibrary || cudaDriverGetVersion(&driver) != cudaSuccess || !driver)
        return rg_fail_as(error, RG_FAULT_UNSUPPORTED, "the NVIDIA driver is missing");
    return rg_fail_as(error, RG_FAULT_UNSUPPORTED,
                      "the NVIDIA driver is too old: it runs CUDA %d.%d, and this build needs %d",
                      driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
}

/* A pool of our own keeps freed memory for the next node, and leaves the program's pool alone. */
static bool create_pool(rg_cuda_device *device, int ordinal, rg_error *error)
{
    struct cudaMemPoolProps pool = {.allocType = cudaMemAllocationTypePinned,
                                    .location = {.type = cudaMemLocationTypeDevice, .id = ordinal}};
    uint64_t kept = UINT64_MAX;
    return CUDA(error, cudaMemPoolCreate, &device->pool, &pool) &&
           CUDA(error, cudaMemPoolSetAttribute, device->pool, cudaMemPoolAttrReleaseThreshold,
                &kept);
}

static bool start(rg_cuda_device *device, rg_error *error)
{
    enum { HOPPER = 9, MIB = 1 << 20 };
    int ordinal;
    if (!find_gpu(error) || !CUDA(error, cudaGetDevice, &ordinal) ||
        !CUDA(error, cudaGetDeviceProperties, &device->properties, ordinal))
        return false;
    device->workspace_size = device->properties.major >= HOPPER ? 32 * MIB : 4 * MIB;
    return (CUDA(error, cudaStreamCreateWithFlags, &device->stream, cudaStreamNonBlocking) &&
            check(rg_kernels_load(), "loading the kernels", error) &&
            create_pool(device, ordinal, error) &&
            CUDA(error, cudaMalloc, &device->workspace, device->workspace_size) &&
            RG_LT(error, cublasLtCreate, &device->lt)) ||
           rg_fail_within(error, "%s", device->properties.name);
}

rg_device *rg_device_open(rg_error *error)
{
    rg_cuda_device *device = calloc(1, sizeof *device);
    if (!device) {
        rg_fail_as(error, RG_FAULT_MEMORY, "out of memory");
        return NULL;
    }
    device->table = (rg_device){
        .name = device->properties.name,
        .close = close_device,
        .allocate = allocate,
        .release = release,
        .upload = upload,
        .download = download,
        .launch = launch,
        .prepare_gemm = rg_lt_prepare,
        .run_gemm = rg_lt_run,
        .discard_gemm = rg_lt_discard,
    };
    if (start(device, error))
        return &device->table;
    close_device(&device->table);
    return NULL;
}
