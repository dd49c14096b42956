/* The file system, by name. Paths are UTF-8 on every system, and '/' always separates their parts.
 * A function that fails sets errno. */
#ifndef RG_BASE_SYSTEM_PATHS_H
#define RG_BASE_SYSTEM_PATHS_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef ESTALE
#define ESTALE ENOENT
#endif

/* These two name the standard streams on Windows too. */
#define RG_STDIN "/dev/stdin"
#define RG_STDOUT "/dev/stdout"

typedef struct rg_path_buffer {
    char text[4096];
} rg_path_buffer;

/* ---- Spelling ---- */

bool rg_is_separator(char c);

/* The length of a leading "/" or, on Windows, "C:", "C:/" or "//server/share/"; otherwise 0. */
size_t rg_path_root_length(const char *path);

static inline const char *rg_path_name(const char *path)
{
    const char *name = path + rg_path_root_length(path);
    for (const char *at = name; *at; at++)
        if (rg_is_separator(*at))
            name = at + 1;
    return name;
}

/* It names a server, which even a look at the file would contact. */
static inline bool rg_path_is_remote(const char *path)
{
    return rg_path_root_length(path) > 1 && rg_is_separator(path[1]);
}

/* ---- Looking ---- */

typedef enum rg_entry_kind {
    RG_ENTRY_FILE,
    RG_ENTRY_FOLDER,
    RG_ENTRY_PIPE, /* or a socket */
    RG_ENTRY_OTHER,
} rg_entry_kind;

typedef struct rg_entry_status {
    rg_entry_kind kind;
    uint64_t device, inode[2];
    uint64_t size, links;
    int64_t modified, changed; /* the contents, and anything at all; in nanoseconds since 1970 */
} rg_entry_status;

static inline bool rg_is_same_inode(const rg_entry_status *a, const rg_entry_status *b)
{
    return a->device == b->device && a->inode[0] == b->inode[0] && a->inode[1] == b->inode[1];
}

/* The first follows a symbolic link, and the second tells of the link itself. */
bool rg_fs_stat(const char *path, rg_entry_status *status);
bool rg_fs_lstat(const char *path, rg_entry_status *status);

/* Both lead to one file, by whatever links. */
static inline bool rg_path_is_same_file(const char *a, const char *b)
{
    rg_entry_status first, second;
    return rg_fs_stat(a, &first) && rg_fs_stat(b, &second) && rg_is_same_inode(&first, &second);
}

/* Absolute and free of links. */
bool rg_fs_resolve(const char *path, rg_path_buffer *resolved);
bool rg_fs_read_link(const char *path, rg_path_buffer *target);

/* The open descriptor that this very name stands for, as /dev/fd/3 does; or -1. */
int rg_fs_descriptor_named(const char *path);

typedef struct rg_listing rg_listing;

/* A name lasts until the next, and NULL follows the last. `*is_folder` may be false in doubt. */
rg_listing *rg_listing_open(const char *folder);
const char *rg_listing_next(rg_listing *listing, bool *is_folder);
void rg_listing_close(rg_listing *listing);

/* ---- Changing. Whoever has a file mapped goes on seeing it, whatever becomes of its name. ---- */

/* Replaces what is at `to`, in one step wherever the file system can. */
bool rg_fs_rename(const char *from, const char *to);
bool rg_fs_remove(const char *path);
bool rg_fs_link(const char *from, const char *to);
bool rg_fs_make_folder(const char *path);

/* Gives `path` the permissions of `like`, if that exists, as far as they can be given. */
void rg_fs_inherit(const char *path, const char *like);

#endif
