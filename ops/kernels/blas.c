#include "ops/kernels/blas.h"

#include <stdatomic.h>
#include <string.h>

#include "base/system/process.h"

/* A buffer of 128 MiB and a stack, with a margin. The library itself takes less than one more. */
#define BYTES_PER_THREAD ((size_t)160 << 20)

/* Threads that race to set these get the same answers, as from the dynamic linker's own tables. */
static atomic_bool was_sought;
static _Atomic(void *) sgemm, dgemm;

/* A name that starts with "./" is in our own folder, as in a wheel. */
static void *open_library(const char *name)
{
    if (strncmp(name, "./", 2) != 0)
        return rg_library_open(name, NULL, 0);
    rg_path_buffer own, path;
    if (!rg_own_path(&own))
        return NULL;
    int folder_length = (int)(rg_path_name(own.text) - own.text);
    snprintf(path.text, sizeof path.text, "%.*s%s", folder_length, own.text, name + 2);
    return rg_library_open(path.text, NULL, 0);
}

/* OpenBLAS 0.3.34's kernels for Arm's SME give wrong sums with a transposed operand. */
static bool is_trusted(void *library)
{
    const char *(*core_name)(void) =
        rg_library_find(library, RG_BLAS_PREFIX "openblas_get_corename");
    return !core_name || !strstr(core_name(), "sme");
}

bool rg_blas_open(rg_blas *blas)
{
    /* OpenBLAS cannot report a lack of memory: it tries again forever, or ends the process. */
    if (!rg_memory_has_room(BYTES_PER_THREAD * (size_t)(rg_core_count() + 1)))
        return false;
    if (!was_sought) {
        void *library = open_library(RG_BLAS_LIBRARY);
        if (library && is_trusted(library)) {
            sgemm = rg_library_find(library, RG_BLAS_PREFIX "cblas_sgemm");
            dgemm = rg_library_find(library, RG_BLAS_PREFIX "cblas_dgemm");
        }
        was_sought = true;
    }
    *blas = (rg_blas){sgemm, dgemm};
    return blas->sgemm && blas->dgemm;
}
