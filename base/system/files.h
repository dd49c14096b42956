/* Open files: reading, writing, mapping and locking. No child process inherits one. A function that
 * fails sets errno. */
#ifndef RG_BASE_SYSTEM_FILES_H
#define RG_BASE_SYSTEM_FILES_H

#include <stdio.h>

#include "base/system/paths.h"

typedef intptr_t rg_handle;
#define RG_NO_HANDLE ((rg_handle)-1)

/* For reading. It does not wait for a pipe's writer. */
rg_handle rg_fs_open(const char *path);

/* For writing to a pipe or a device. */
rg_handle rg_fs_open_stream(const char *path);

/* For writing a file that must be new, with the permissions of `like` if that exists. */
rg_handle rg_fs_create(const char *path, const char *like);

rg_handle rg_fs_duplicate(int descriptor);
bool rg_fs_close(rg_handle file);
bool rg_fs_fstat(rg_handle file, rg_entry_status *status);

/* Each gives the number of bytes, or -1. Reading gives 0 at the end. Writing may fall short, even
 * to 0, when a signal comes. */
int64_t rg_fs_read(rg_handle file, void *bytes, size_t size);
int64_t rg_fs_read_at(rg_handle file, void *bytes, size_t size, uint64_t offset);
int64_t rg_fs_write(rg_handle file, const void *bytes, size_t size);

/* From the start of the file. */
bool rg_fs_seek(rg_handle file, uint64_t offset);

/* Hints how much will be written. */
void rg_fs_reserve(rg_handle file, uint64_t size);

/* Waits until what was written is on the disk. */
bool rg_fs_sync(rg_handle file);

/* For reading, as binary. */
FILE *rg_fs_fopen(const char *path);

/* For reading and writing, as binary. It is gone once it is closed. */
FILE *rg_fs_scratch_file(void);

/* ---- Files with no name, which only Linux has ---- */

/* For writing, and `size` bytes long. It is gone once it is closed. It fails unless the folder's
 * disk has as much again to spare, and no limit on this process forbids the size. */
rg_handle rg_fs_create_unnamed(const char *folder, uint64_t size);

/* Turns it into what rg_fs_create would have made, except that it is `size` bytes long. */
bool rg_fs_adopt(rg_handle file, const char *path, const char *like, uint64_t size);

/* ---- Mapping ---- */

typedef struct rg_mapping {
    const char *data;
    size_t size;
    rg_handle file; /* kept only on Windows, where it is what keeps a removed file alive */
} rg_mapping;

/* Read-only. `size` is not 0, and `file` may be closed afterwards. */
bool rg_fs_map(rg_handle file, size_t size, rg_mapping *mapping);
void rg_fs_unmap(const rg_mapping *mapping);

/* Hints that mapped pages are about to be read, and that they need not stay in memory. */
void rg_fs_prefetch(const char *page, size_t size);
void rg_fs_release(const char *page, size_t size);

/* ---- Locking ---- */

typedef enum rg_lock_outcome {
    RG_LOCK_TAKEN,
    RG_LOCK_BUSY,
    RG_LOCK_IN_DOUBT, /* the file is there, and the file system cannot tell whether it is held */
    RG_LOCK_FAILED,
} rg_lock_outcome;

/* A lock between threads and processes, on a file that is made for it. It sets `*lock` if taken. */
rg_lock_outcome rg_fs_try_lock(const char *path, rg_handle *lock);

/* Removes the file, unless somebody has put something in it. */
void rg_fs_unlock(const char *path, rg_handle lock);

#endif
