#include "onnx_io/path.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

enum { MOST_LINKS = 40 }; /* that Linux follows */

const char *rg_path_resolve(rg_arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    return realpath(path, resolved) ? rg_strdup(arena, rg_str_of(resolved)) : NULL;
}

const char *rg_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *rg_path_folder(rg_arena *arena, const char *path)
{
    size_t length = (size_t)(rg_path_name(path) - path);
    return length ? rg_strdup(arena, (rg_str){path, length > 1 ? length - 1 : 1}) : ".";
}

const char *rg_path_under(const char *path, const char *folder)
{
    size_t length = rg_streq(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

bool rg_path_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

bool rg_path_is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && rg_is_same_inode(&first, &second);
}

/* One step along a symbolic link; NULL for anything else. */
static const char *follow(rg_arena *arena, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    if (length <= 0)
        return NULL;
    int folder_length = target[0] == '/' ? 0 : (int)(rg_path_name(path) - path);
    return rg_sprintf(arena, "%.*s%.*s", folder_length, path, (int)length, target);
}

/* Inodes come first, because some file systems take several spellings for one name. */
static bool is_same_entry(rg_arena *arena, const char *a, const char *b)
{
    struct stat first, second;
    if (lstat(a, &first) != 0 || lstat(b, &second) != 0 || !rg_is_same_inode(&first, &second))
        return false;
    return first.st_nlink == 1 ||
           (rg_streq(rg_path_name(a), rg_path_name(b)) &&
            rg_path_is_same_file(rg_path_folder(arena, a), rg_path_folder(arena, b)));
}

bool rg_path_depends_on(rg_arena *arena, const char *path, const char *entry)
{
    for (int links = 0; path && links <= MOST_LINKS; links++, path = follow(arena, path))
        if (is_same_entry(arena, path, entry))
            return true;
    return false;
}

int rg_path_descriptor(rg_arena *arena, const char *path)
{
    for (int links = 0; path && links <= MOST_LINKS; links++, path = follow(arena, path)) {
        char *end;
        long number = strtol(rg_path_name(path), &end, 10);
        if (end != rg_path_name(path) && !*end && number >= 0 && number <= INT_MAX &&
            rg_path_is_same_file(rg_path_folder(arena, path), "/proc/self/fd"))
            return (int)number;
    }
    return -1;
}

bool rg_path_is_stream(rg_arena *arena, const char *path)
{
    struct stat status;
    return (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) ||
           rg_path_descriptor(arena, path) >= 0;
}
