/* The stand-in for a GPU, with the translated PTX in place of the kernels' source. */
#include "tests/backend_cuda/host_device.h"

/* Fewer blocks than a GPU would get, so that a thread's loop over jobs makes several trips. */
enum { THREADS = 256, BLOCKS = 2 };

typedef void kernel_thread(void *launch, uint64_t thread, uint64_t block, uint64_t blocks);

#define DECLARE(NAME, name) kernel_thread ptx_##name;
RG_KERNELS(DECLARE)

static bool launch(rg_device *device, const rg_launch *kernel, rg_error *error)
{
#define ADDRESS(NAME, name) ptx_##name,
    static kernel_thread *const threads[] = {RG_KERNELS(ADDRESS)};
    (void)device, (void)error;
    rg_launch own = host_launch_opened(kernel);
    for (uint64_t block = 0; block < BLOCKS; block++)
        for (uint64_t thread = 0; thread < THREADS; thread++)
            threads[own.kernel](&own, thread, block, BLOCKS);
    return true;
}

rg_device *rg_device_open(rg_error *error)
{
    static rg_device device;
    (void)error;
    device = host_device;
    device.name = "the tests' stand-in, with the compiled kernels";
    device.launch = launch;
    return &device;
}
