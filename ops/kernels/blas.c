#include "ops/kernels/blas.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/process.h"

/* A buffer of 128 MiB and a stack, with a margin. The library itself takes less than one more. */
#define BYTES_PER_THREAD ((size_t)160 << 20)

/* Threads that race to set these get the same answers, as from the dynamic linker's own tables. */
static atomic_bool was_sought;
static _Atomic(void *) sgemm, dgemm, get_num_threads, set_num_threads;

/* The program around us may use the same library, and gets its own setting back. */
static struct {
    atomic_flag lock;
    int holders, setting;
} held = {ATOMIC_FLAG_INIT};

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

/* A serial build may lack locks, and a build on OpenMP takes its number of threads from there. */
static bool has_own_threads(void *library)
{
    enum { OPENBLAS_THREAD = 1 };
    int (*kind)(void) = rg_library_find(library, RG_BLAS_PREFIX "openblas_get_parallel");
    return kind && kind() == OPENBLAS_THREAD;
}

/* OpenBLAS cannot report a lack of memory: it tries again forever, or ends the process. */
static bool has_room_for(int threads)
{
    return rg_memory_has_room(BYTES_PER_THREAD * (size_t)threads);
}

/* Those that OpenBLAS will start with, the caller included. */
static int count_threads(void)
{
    const char *setting = getenv("OPENBLAS_NUM_THREADS");
    long wanted = setting ? strtol(setting, NULL, 10) : 0;
    return wanted > 0 && wanted < rg_core_count() ? (int)wanted : rg_core_count();
}

bool rg_blas_open(rg_blas *blas)
{
    if (!has_room_for(was_sought ? 1 : count_threads() + 1))
        return false;
    if (!was_sought) {
        void *library = open_library(RG_BLAS_LIBRARY);
        if (library && is_trusted(library)) {
            sgemm = rg_library_find(library, RG_BLAS_PREFIX "cblas_sgemm");
            dgemm = rg_library_find(library, RG_BLAS_PREFIX "cblas_dgemm");
        }
        if (library && has_own_threads(library)) {
            get_num_threads = rg_library_find(library, RG_BLAS_PREFIX "openblas_get_num_threads");
            set_num_threads = rg_library_find(library, RG_BLAS_PREFIX "openblas_set_num_threads");
        }
        was_sought = true;
    }
    *blas = (rg_blas){sgemm, dgemm};
    return blas->sgemm && blas->dgemm;
}

/* Returns the setting that the first holder found. */
static int add_holders(int count)
{
    int (*get_threads)(void) = atomic_load(&get_num_threads);
    void (*set_threads)(int) = atomic_load(&set_num_threads);
    if (!get_threads || !set_threads)
        return 1;
    while (atomic_flag_test_and_set(&held.lock))
        rg_sleep(0);
    if (held.holders == 0)
        held.setting = get_threads();
    held.holders += count;
    int setting = held.setting;
    if (held.holders > 0 && setting > 1)
        set_threads(1);
    else if (setting > 1 && get_threads() == 1) /* unless the program has changed it */
        set_threads(setting);
    atomic_flag_clear(&held.lock);
    return setting;
}

int rg_blas_hold(void)
{
    /* OpenBLAS's idle threads may not have taken their buffers yet. */
    int threads = add_holders(1);
    return threads > 1 && has_room_for(2 * threads) ? threads : 1;
}

void rg_blas_release(void)
{
    add_holders(-1);
}
