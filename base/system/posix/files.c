#include "base/system/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/system/posix/status.h"

/* Linux's number, which headers from before 5.14 lack. An older kernel refuses the hint. */
#if defined(__linux__) && !defined(MADV_POPULATE_READ)
#define MADV_POPULATE_READ 22
#elif !defined(MADV_POPULATE_READ)
#define MADV_POPULATE_READ MADV_WILLNEED
#endif

rg_handle rg_fs_open(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

rg_handle rg_fs_open_stream(const char *path)
{
    return open(path, O_WRONLY | O_CLOEXEC);
}

/* mkstemp would ignore the umask, which a library cannot read without changing it. */
rg_handle rg_fs_create(const char *path, const char *like)
{
    struct stat old;
    bool inherits = stat(like, &old) == 0;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, inherits ? 0600 : 0666);
    if (descriptor >= 0 && inherits)
        rg_posix_inherit(descriptor, &old);
    return descriptor;
}

rg_handle rg_fs_duplicate(int descriptor)
{
    return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
}

bool rg_fs_close(rg_handle file)
{
    return close((int)file) == 0;
}

bool rg_fs_fstat(rg_handle file, rg_entry_status *status)
{
    struct stat found;
    return rg_posix_status(fstat((int)file, &found), &found, status);
}

/* After a failure: whether trying again may succeed, once this has waited for `event`. */
static bool can_retry(rg_handle file, short event)
{
    if (errno != EAGAIN)
        return errno == EINTR;
    poll(&(struct pollfd){(int)file, event}, 1, -1);
    return true;
}

int64_t rg_fs_read(rg_handle file, void *bytes, size_t size)
{
    ssize_t length;
    while ((length = read((int)file, bytes, size)) < 0 && can_retry(file, POLLIN))
        continue;
    return length;
}

int64_t rg_fs_read_at(rg_handle file, void *bytes, size_t size, uint64_t offset)
{
    return pread((int)file, bytes, size, (off_t)offset);
}

int64_t rg_fs_write(rg_handle file, const void *bytes, size_t size)
{
    ssize_t length = write((int)file, bytes, size);
    return length < 0 && can_retry(file, POLLOUT) ? 0 : length;
}

bool rg_fs_seek(rg_handle file, uint64_t offset)
{
    return lseek((int)file, (off_t)offset, SEEK_SET) >= 0;
}

FILE *rg_fs_fopen(const char *path)
{
    return fopen(path, "rbe");
}

#ifdef __linux__

void rg_fs_reserve(rg_handle file, uint64_t size)
{
    fallocate((int)file, FALLOC_FL_KEEP_SIZE, 0, (off_t)size);
}

bool rg_fs_sync(rg_handle file)
{
    return fdatasync((int)file) == 0;
}

/* In memory, since a container may have no folder that can be written. */
FILE *rg_fs_scratch_file(void)
{
    int descriptor = memfd_create("regraft", MFD_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w+");
    if (!file && descriptor >= 0)
        close(descriptor);
    return file;
}

static bool has_room(const char *folder, uint64_t size)
{
    struct statvfs disk;
    struct rlimit limit;
    return statvfs(folder, &disk) == 0 && (uint64_t)disk.f_bavail * disk.f_frsize >= 2 * size &&
           getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= size;
}

rg_handle rg_fs_create_unnamed(const char *folder, uint64_t size)
{
    int descriptor =
        has_room(folder, size) ? open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666) : -1;
    if (descriptor < 0 || ftruncate(descriptor, (off_t)size) == 0)
        return descriptor;
    close(descriptor);
    return RG_NO_HANDLE;
}

/* The permissions come first, so that nobody opens the file who may not read the old one. */
bool rg_fs_adopt(rg_handle file, const char *path, const char *like, uint64_t size)
{
    struct stat old;
    if (stat(like, &old) == 0)
        rg_posix_inherit((int)file, &old);
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", (int)file);
    return ftruncate((int)file, (off_t)size) == 0 && rg_fs_seek(file, 0) &&
           linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

#else

rg_handle rg_fs_create_unnamed(const char *folder, uint64_t size)
{
    (void)folder, (void)size;
    errno = ENOTSUP;
    return RG_NO_HANDLE;
}

bool rg_fs_adopt(rg_handle file, const char *path, const char *like, uint64_t size)
{
    (void)file, (void)path, (void)like, (void)size;
    errno = ENOTSUP;
    return false;
}

void rg_fs_reserve(rg_handle file, uint64_t size)
{
    (void)file, (void)size;
}

bool rg_fs_sync(rg_handle file)
{
#ifdef F_FULLFSYNC /* on macOS, fsync stops at the drive's cache */
    if (fcntl((int)file, F_FULLFSYNC) == 0)
        return true;
#endif
    return fsync((int)file) == 0;
}

FILE *rg_fs_scratch_file(void)
{
    FILE *file = tmpfile();
    if (file)
        fcntl(fileno(file), F_SETFD, FD_CLOEXEC);
    return file;
}

#endif

/* ---- Mapping ---- */

bool rg_fs_map(rg_handle file, size_t size, rg_mapping *mapping)
{
    const char *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, (int)file, 0);
    if (data != MAP_FAILED)
        *mapping = (rg_mapping){data, size, RG_NO_HANDLE};
    return data != MAP_FAILED;
}

void rg_fs_unmap(const rg_mapping *mapping)
{
    munmap((void *)mapping->data, mapping->size);
}

void rg_fs_prefetch(const char *page, size_t size)
{
    madvise((void *)page, size, MADV_POPULATE_READ);
}

void rg_fs_release(const char *page, size_t size)
{
    madvise((void *)page, size, MADV_DONTNEED);
}

/* ---- Locking ---- */

static bool is_still_at(int descriptor, const char *path)
{
    rg_entry_status held, named;
    return rg_fs_fstat(descriptor, &held) && rg_fs_lstat(path, &named) &&
           rg_is_same_inode(&held, &named);
}

/* Where the file system has no locks, having made the file is the lock. */
static rg_lock_outcome lock_file(int descriptor, const char *path, bool is_ours)
{
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        return is_still_at(descriptor, path) ? RG_LOCK_TAKEN : RG_LOCK_BUSY;
    if (errno == EWOULDBLOCK)
        return RG_LOCK_BUSY;
    return is_ours ? RG_LOCK_TAKEN : RG_LOCK_IN_DOUBT;
}

rg_lock_outcome rg_fs_try_lock(const char *path, rg_handle *lock)
{
    int descriptor = open(path, O_RDWR | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
    bool is_ours = descriptor >= 0, is_there = is_ours || errno == EEXIST;
    if (is_ours)
        fchmod(descriptor, 0666); /* for the folder's other users, whatever the umask */
    else if (is_there)
        descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0)
        return is_there && errno == ENOENT ? RG_LOCK_BUSY : RG_LOCK_FAILED;
    rg_lock_outcome outcome = lock_file(descriptor, path, is_ours);
    if (outcome == RG_LOCK_TAKEN)
        *lock = descriptor;
    else
        close(descriptor);
    return outcome;
}

void rg_fs_unlock(const char *path, rg_handle lock)
{
    if (lseek((int)lock, 0, SEEK_END) == 0)
        unlink(path);
    close((int)lock);
}
