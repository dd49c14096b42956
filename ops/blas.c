#include "ops/blas.h"

#include <dlfcn.h>
#include <pthread.h>

/* Written once, as the dynamic linker's own tables would be. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static rg_blas blas;

static void open_library(void)
{
    void *library = dlopen(RG_BLAS_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (library)
        blas = (rg_blas){dlsym(library, "cblas_sgemm"), dlsym(library, "cblas_dgemm")};
}

const rg_blas *rg_blas_open(void)
{
    pthread_once(&once, open_library);
    return blas.sgemm && blas.dgemm ? &blas : NULL;
}
