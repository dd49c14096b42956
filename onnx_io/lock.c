/* The lock is on a file that exists only while it is held. A lock on the folder itself would not
 * reach other machines, and would wait forever for a caller who holds it with flock(1). */
#include "onnx_io/lock.h"

#include "base/system/process.h"
#include "base/text.h"

enum { PAUSE_MILLISECONDS = 2 };

typedef struct folder_lock {
    const char *path;
    rg_handle file; /* RG_NO_HANDLE unless it is held */
} folder_lock;

static void release(void *resource)
{
    const folder_lock *lock = resource;
    if (lock->file != RG_NO_HANDLE)
        rg_fs_unlock(lock->path, lock->file);
}

bool rg_lock_folder(rg_arena *arena, const char *folder, const rg_output_file_options *options,
                    rg_error *error)
{
    folder_lock *lock = RG_NEW(arena, folder_lock);
    *lock = (folder_lock){rg_sprintf(arena, "%s/regraft-lock.tmp", folder), RG_NO_HANDLE};
    rg_arena_defer(arena, release, lock);
    rg_lock_outcome outcome;
    while ((outcome = rg_fs_try_lock(lock->path, &lock->file)) == RG_LOCK_BUSY) {
        if (options->is_cancelled && options->is_cancelled(options->context))
            return rg_fail_as(error, RG_FAULT_CANCELLED, "cancelled");
        rg_sleep(PAUSE_MILLISECONDS);
    }
    if (outcome == RG_LOCK_TAKEN)
        return true;
    if (outcome == RG_LOCK_IN_DOUBT)
        return rg_fail(error, "another run is writing to its folder; if none is, delete %s",
                       rg_path_name(lock->path));
    rg_fail_with_errno(error);
    return rg_fail_within(error, "%s", rg_path_name(lock->path));
}
