#include "ops/kernels/blas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/parallel.h"

/* A buffer of 128 MiB and a stack, with a margin. The library itself takes less than one more. */
#define BYTES_PER_THREAD ((size_t)160 << 20)

/* Written once, as the dynamic linker's own tables would be. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static rg_blas blas;

static void open_library(void)
{
    void *library = dlopen(RG_BLAS_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (library)
        blas = (rg_blas){dlsym(library, "cblas_sgemm"), dlsym(library, "cblas_dgemm")};
}

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* OpenBLAS cannot report a lack of memory: it tries again forever, or ends the process. */
static bool has_room(void)
{
    if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA))
        return true;
    size_t size = BYTES_PER_THREAD * (size_t)(rg_core_count() + 1);
    void *room = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return room != MAP_FAILED && munmap(room, size) == 0;
}

const rg_blas *rg_blas_open(void)
{
    if (!has_room())
        return NULL;
    pthread_once(&once, open_library);
    return blas.sgemm && blas.dgemm ? &blas : NULL;
}
