#include "onnx_io/path.h"

#include "base/text.h"

enum { MOST_LINKS = 40 }; /* that Linux follows */

const char *rg_path_resolve(rg_arena *arena, const char *path)
{
    rg_path_buffer resolved;
    return rg_fs_resolve(path, &resolved) ? rg_strdup(arena, rg_str_of(resolved.text)) : NULL;
}

const char *rg_path_folder(rg_arena *arena, const char *path)
{
    size_t length = (size_t)(rg_path_name(path) - path), root = rg_path_root_length(path);
    if (!length || path[length - 1] == ':') /* the current folder, or that of a drive */
        return rg_sprintf(arena, "%.*s.", (int)length, path);
    return rg_strdup(arena, (rg_str){path, length > root ? length - 1 : root});
}

const char *rg_path_beside(rg_arena *arena, const char *path, const char *location)
{
    int folder_length = rg_path_root_length(location) ? 0 : (int)(rg_path_name(path) - path);
    return rg_sprintf(arena, "%.*s%s", folder_length, path, location);
}

bool rg_path_leads_down(const char *path)
{
    for (const char *at = path; (at = strstr(at, "..")); at++)
        if ((at == path || rg_is_separator(at[-1])) && (!at[2] || rg_is_separator(at[2])))
            return false;
    return !rg_path_root_length(path);
}

const char *rg_path_under(const char *path, const char *folder)
{
    size_t length = strlen(folder) - (folder[strlen(folder) - 1] == '/');
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

bool rg_path_exists(const char *path)
{
    return rg_fs_lstat(path, &(rg_entry_status){0});
}

/* One step along a symbolic link; NULL for anything else. */
static const char *follow(rg_arena *arena, const char *path)
{
    rg_path_buffer target;
    return rg_fs_read_link(path, &target) ? rg_path_beside(arena, path, target.text) : NULL;
}

/* Inodes come first, because some file systems take several spellings for one name. */
static bool is_same_entry(rg_arena *arena, const char *a, const char *b)
{
    rg_entry_status first, second;
    if (!rg_fs_lstat(a, &first) || !rg_fs_lstat(b, &second) || !rg_is_same_inode(&first, &second))
        return false;
    return first.links == 1 ||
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
        int descriptor = rg_fs_descriptor_named(path);
        if (descriptor >= 0)
            return descriptor;
    }
    return -1;
}

bool rg_path_is_stream(rg_arena *arena, const char *path)
{
    rg_entry_status status;
    return (rg_fs_stat(path, &status) && status.kind != RG_ENTRY_FILE) ||
           rg_path_descriptor(arena, path) >= 0;
}
