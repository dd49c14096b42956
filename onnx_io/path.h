/* Paths, and the several ways in which two of them can mean one file. */
#ifndef RG_ONNX_IO_PATH_H
#define RG_ONNX_IO_PATH_H

#include "base/arena.h"
#include "base/span.h"
#include "base/system/paths.h"

/* Absolute and free of links; NULL, with errno set, if there is no such file. */
const char *rg_path_resolve(rg_arena *arena, const char *path);
const char *rg_path_folder(rg_arena *arena, const char *path);

/* Where `location` leads from the folder of `path`. */
const char *rg_path_beside(rg_arena *arena, const char *path, const char *location);

/* It is relative, and has no "..". */
bool rg_path_leads_down(const char *path);

/* The rest of a resolved path that lies under a resolved folder, otherwise NULL. */
const char *rg_path_under(const char *path, const char *folder);

/* A link that leads nowhere exists too. */
bool rg_path_exists(const char *path);

/* Replacing the name `entry` would change where `path` leads: `path` is that name, or a symbolic
 * link that passes through it. A hard link is a name of its own. */
bool rg_path_depends_on(rg_arena *arena, const char *path, const char *entry);

/* The open descriptor that a path such as /dev/stdout or /dev/fd/3 stands for, or -1. */
int rg_path_descriptor(rg_arena *arena, const char *path);

/* A pipe, a device or a descriptor, which is written directly because it cannot be replaced. */
bool rg_path_is_stream(rg_arena *arena, const char *path);

#endif
