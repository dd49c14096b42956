/* The only code that a host cannot run: each kernel is a loop that deals its jobs out to threads.
 */
#include "backend_cuda/module/entries.h"

#include "backend_cuda/kernels.h"

enum { THREADS = 256, MOST_BLOCKS = 1 << 16 };

static_assert(sizeof(rg_launch) <= 4096, "a kernel's parameters have a limit");

/* __grid_constant__ lets a thread point at the parameter without making a copy of its own. */
#define ENTRY(NAME, name)                                                         \
    static __global__ void __launch_bounds__(THREADS)                             \
        run_##name(const __grid_constant__ rg_launch launch)                      \
    {                                                                             \
        int64_t first = (int64_t)blockIdx.x * THREADS + threadIdx.x;              \
        for (int64_t job = first; job < launch.count; job += gridDim.x * THREADS) \
            rg_job_##name(&launch, job);                                          \
    }
RG_KERNELS(ENTRY)

#define ADDRESS(NAME, name) (const void *)run_##name,
static const void *const entries[] = {RG_KERNELS(ADDRESS)};

cudaError_t rg_kernels_load(void)
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, entries[0]);
}

cudaError_t rg_kernels_launch(const rg_launch *launch, cudaStream_t stream)
{
    dim3 blocks((unsigned)rg_min((launch->count - 1) / THREADS + 1, MOST_BLOCKS));
    void *parameters[] = {(void *)launch};
    return cudaLaunchKernel(entries[launch->kernel], blocks, dim3(THREADS), parameters, 0, stream);
}
