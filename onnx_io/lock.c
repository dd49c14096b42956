/* The lock is on a file that exists only while it is held. A lock on the folder itself would not
 * reach other machines, and would wait forever for a caller who holds it with flock(1). */
#include "onnx_io/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/text.h"

enum { PAUSE_MILLISECONDS = 2 };

typedef struct folder_lock {
    const char *path;
    int descriptor; /* -1 unless it is held */
} folder_lock;

typedef enum outcome { TAKEN, BUSY, FAILED } outcome;

static void release(void *resource)
{
    const folder_lock *lock = resource;
    if (lock->descriptor < 0)
        return;
    if (lseek(lock->descriptor, 0, SEEK_END) == 0) /* or it is somebody's file */
        unlink(lock->path);
    close(lock->descriptor);
}

static bool is_still_at(int descriptor, const char *path)
{
    struct stat held, named;
    return fstat(descriptor, &held) == 0 && lstat(path, &named) == 0 &&
           rg_is_same_inode(&held, &named);
}

/* Where the file system has no locks, having made the file is the lock. */
static outcome lock_file(int descriptor, const char *path, bool is_ours, rg_error *error)
{
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        return is_still_at(descriptor, path) ? TAKEN : BUSY;
    if (errno == EWOULDBLOCK)
        return BUSY;
    if (is_ours)
        return TAKEN;
    rg_fail(error, "another run is writing to its folder; if none is, delete %s",
            rg_path_name(path));
    return FAILED;
}

static outcome try_lock(folder_lock *lock, rg_error *error)
{
    int descriptor = open(lock->path, O_RDWR | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
    bool is_ours = descriptor >= 0, is_there = is_ours || errno == EEXIST;
    if (is_ours)
        fchmod(descriptor, 0666); /* for the folder's other users, whatever the umask */
    else if (is_there)
        descriptor = open(lock->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0 && is_there && errno == ENOENT)
        return BUSY;
    if (descriptor < 0) {
        rg_fail_with_errno(error);
        rg_fail_within(error, "%s", rg_path_name(lock->path));
        return FAILED;
    }
    outcome result = lock_file(descriptor, lock->path, is_ours, error);
    if (result == TAKEN)
        lock->descriptor = descriptor;
    else
        close(descriptor);
    return result;
}

bool rg_lock_folder(rg_arena *arena, const char *folder, const rg_output_file_options *options,
                    rg_error *error)
{
    folder_lock *lock = RG_NEW(arena, folder_lock);
    *lock = (folder_lock){rg_sprintf(arena, "%s/regraft-lock.tmp", folder), -1};
    rg_arena_defer(arena, release, lock);
    outcome result;
    while ((result = try_lock(lock, error)) == BUSY) {
        if (options->is_cancelled && options->is_cancelled(options->context))
            return rg_fail_as(error, RG_FAULT_CANCELLED, "cancelled");
        poll(NULL, 0, PAUSE_MILLISECONDS);
    }
    return result == TAKEN;
}
