/* Files that are read: mapped whole, read-only, for as long as an arena lives.
 * Errors give the cause alone, and the caller adds the file's name. */
#ifndef RG_ONNX_IO_INPUT_FILE_H
#define RG_ONNX_IO_INPUT_FILE_H

#include "base/system/files.h"
#include "base/vec.h"
#include "onnx_io/path.h"

typedef struct rg_input_file {
    const char *real_path;
    rg_str bytes;
    rg_mapping mapping;     /* zeroed for an empty file and for a pipe */
    rg_entry_status status; /* when it was opened */
    bool is_descriptor;     /* it came as /dev/stdin or the like, and so has no folder */
} rg_input_file;

typedef RG_VEC(const rg_input_file *) rg_input_files;

/* Holds no file descriptor, so a model may have thousands of data files. A pipe is refused unless
 * it is open already, as /dev/stdin is, and is then read into memory. */
const rg_input_file *rg_input_file_map(rg_arena *arena, const char *path, rg_error *error);

/* The one of `inputs` that `address` points into, or NULL. They must have been sorted. */
const rg_input_file *rg_input_files_find(const rg_input_files *inputs, const void *address);
void rg_input_files_sort(rg_input_files *inputs);

/* Whether `path` leads to this file now. */
bool rg_input_file_is_at(const rg_input_file *input, const char *path);

/* The one of `inputs` that `path` leads to, or NULL. */
const rg_input_file *rg_input_files_at(const rg_input_files *inputs, const char *path);

/* Somebody has written into the file since it was mapped. Replacing it does not count. */
bool rg_input_file_is_modified(const rg_input_file *input);

/* Hints that a part is about to be read, and that it need not stay in memory. */
void rg_input_file_prefetch(const rg_input_file *input, rg_str part);
void rg_input_file_release(const rg_input_file *input, rg_str part);

/* What a clone without Git LFS has in place of each large file. */
bool rg_is_lfs_pointer(rg_str bytes);
#define RG_LFS_POINTER_MESSAGE "is a Git LFS pointer: fetch the real file with `git lfs pull`"

/* Fails with the system's words for errno. */
bool rg_fail_with_errno(rg_error *error);

#endif
