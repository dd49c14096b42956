#include "base/system/paths.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/system/posix/status.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#define DESCRIPTORS "/dev/fd"
#else
#define DESCRIPTORS "/proc/self/fd"
#endif

_Static_assert(sizeof(rg_path_buffer) >= PATH_MAX, "realpath may fill that much");

bool rg_is_separator(char c)
{
    return c == '/';
}

size_t rg_path_root_length(const char *path)
{
    return path[0] == '/';
}

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static rg_entry_kind kind_of(mode_t mode)
{
    return S_ISREG(mode)                      ? RG_ENTRY_FILE
           : S_ISDIR(mode)                    ? RG_ENTRY_FOLDER
           : S_ISFIFO(mode) || S_ISSOCK(mode) ? RG_ENTRY_PIPE
                                              : RG_ENTRY_OTHER;
}

bool rg_posix_status(int result, const struct stat *from, rg_entry_status *status)
{
    if (result != 0)
        return false;
    *status = (rg_entry_status){.kind = kind_of(from->st_mode),
                                .device = (uint64_t)from->st_dev,
                                .inode = {from->st_ino},
                                .size = (uint64_t)from->st_size,
                                .links = from->st_nlink,
                                .modified = nanoseconds(from->st_mtim),
                                .changed = nanoseconds(from->st_ctim)};
    return true;
}

bool rg_fs_stat(const char *path, rg_entry_status *status)
{
    struct stat found;
    return rg_posix_status(stat(path, &found), &found, status);
}

bool rg_fs_lstat(const char *path, rg_entry_status *status)
{
    struct stat found;
    return rg_posix_status(lstat(path, &found), &found, status);
}

bool rg_fs_resolve(const char *path, rg_path_buffer *resolved)
{
    return realpath(path, resolved->text) != NULL;
}

bool rg_fs_read_link(const char *path, rg_path_buffer *target)
{
    ssize_t length = readlink(path, target->text, sizeof target->text - 1);
    target->text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

int rg_fs_descriptor_named(const char *path)
{
    const char *name = rg_path_name(path);
    char *end;
    long number = strtol(name, &end, 10);
    if (end == name || *end || number < 0 || number > INT_MAX)
        return -1;
    rg_path_buffer folder;
    snprintf(folder.text, sizeof folder.text, "%.*s.", (int)(name - path), path);
    return rg_path_is_same_file(folder.text, DESCRIPTORS) ? (int)number : -1;
}

rg_listing *rg_listing_open(const char *folder)
{
    return (rg_listing *)opendir(folder);
}

const char *rg_listing_next(rg_listing *listing, bool *is_folder)
{
    const struct dirent *entry = readdir((DIR *)listing);
    *is_folder = entry && entry->d_type == DT_DIR;
    return entry ? entry->d_name : NULL;
}

void rg_listing_close(rg_listing *listing)
{
    closedir((DIR *)listing);
}

bool rg_fs_rename(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

bool rg_fs_remove(const char *path)
{
    return unlink(path) == 0;
}

bool rg_fs_link(const char *from, const char *to)
{
    return link(from, to) == 0;
}

bool rg_fs_make_folder(const char *path)
{
    return mkdir(path, 0777) == 0;
}

/* Not everybody may give a file away, and not every file system has owners and modes. */
void rg_posix_inherit(int descriptor, const struct stat *like)
{
    if (fchown(descriptor, like->st_uid, like->st_gid) != 0)
        (void)!fchown(descriptor, (uid_t)-1, like->st_gid);
    fchmod(descriptor, like->st_mode & 0777);
}

void rg_fs_inherit(const char *path, const char *like)
{
    struct stat old;
    int descriptor = stat(like, &old) == 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW) : -1;
    if (descriptor >= 0) {
        rg_posix_inherit(descriptor, &old);
        close(descriptor);
    }
}
