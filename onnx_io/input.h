/* Files that are read: mapped whole, read-only, for as long as an arena lives.
 * Errors give the cause alone, and the caller adds the file's name. */
#ifndef RG_ONNX_IO_INPUT_H
#define RG_ONNX_IO_INPUT_H

#include "base/vec.h"
#include "onnx_io/path.h"

typedef struct rg_input {
    const char *real_path;
    rg_str bytes;
    struct stat status; /* when it was mapped */
} rg_input;

typedef RG_VEC(const rg_input *) rg_inputs;

/* Holds no file descriptor, so a model may have thousands of data files. */
const rg_input *rg_input_map(rg_arena *arena, const char *path, rg_error *error);

/* The one of `inputs` that `address` points into, or NULL. They must have been sorted. */
const rg_input *rg_inputs_find(const rg_inputs *inputs, const void *address);
void rg_inputs_sort(rg_inputs *inputs);

/* Whether `path` leads to this file now. */
bool rg_input_is_at(const rg_input *input, const char *path);

/* The one of `inputs` that `path` leads to, or NULL. */
const rg_input *rg_inputs_at(const rg_inputs *inputs, const char *path);

/* Somebody has written into the file since it was mapped. Replacing it does not count. */
bool rg_input_is_modified(const rg_input *input);

/* Hints that a part is about to be read, and that it need not stay in memory. */
void rg_input_prefetch(const rg_input *input, rg_str part);
void rg_input_release(const rg_input *input, rg_str part);

/* What a clone without Git LFS has in place of each large file. */
bool rg_is_lfs_pointer(rg_str bytes);
#define RG_LFS_POINTER_MESSAGE "is a Git LFS pointer: fetch the real file with `git lfs pull`"

/* Fails with the system's words for errno. */
bool rg_fail_with_errno(rg_error *error);

#endif
