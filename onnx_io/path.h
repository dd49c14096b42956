/* Paths, and the several ways in which two of them can mean one file. */
#ifndef RG_ONNX_IO_PATH_H
#define RG_ONNX_IO_PATH_H

#include <sys/stat.h>

#include "base/arena.h"
#include "base/span.h"

/* Absolute and free of links; NULL, with errno set, if there is no such file. */
const char *rg_path_resolve(rg_arena *arena, const char *path);
const char *rg_path_folder(rg_arena *arena, const char *path);
const char *rg_path_name(const char *path);

/* The rest of a resolved path that lies under a resolved folder, otherwise NULL. */
const char *rg_path_under(const char *path, const char *folder);

/* A link that leads nowhere exists too. */
bool rg_path_exists(const char *path);

/* Both lead to one file, by whatever links. */
bool rg_path_is_same_file(const char *a, const char *b);

/* Replacing the name `entry` would change where `path` leads: `path` is that name, or a symbolic
 * link that passes through it. A hard link is a name of its own. */
bool rg_path_depends_on(rg_arena *arena, const char *path, const char *entry);

/* The open descriptor that a path such as /dev/stdout or /dev/fd/3 stands for, or -1. */
int rg_path_descriptor(rg_arena *arena, const char *path);

/* A pipe, a device or a descriptor, which is written directly because it cannot be replaced. */
bool rg_path_is_stream(rg_arena *arena, const char *path);

static inline int64_t rg_nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static inline bool rg_is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

#endif
