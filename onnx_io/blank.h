/* A file that is made ready for a model while the model is still being rewritten.
 *
 * Nearly half the time of writing a new file goes to finding pages of memory for it, and that needs
 * no contents. So an idle core fills a file with zeros, and the model is later written over them.
 * The file has no name until then, so nothing is left of it however the process ends. */
#ifndef RG_ONNX_IO_BLANK_H
#define RG_ONNX_IO_BLANK_H

#include "base/arena.h"
#include "base/system/files.h"

typedef struct rg_blank rg_blank;

/* For a file of about `size` bytes at `path`. NULL where a blank cannot be had, or would not pay.
 * Freeing the arena stops the work, and drops a blank that was not taken. */
rg_blank *rg_blank_start(rg_arena *arena, const char *path, uint64_t size);

/* Stops the work, and hands over the file, for rg_fs_adopt. RG_NO_HANDLE if `blank` is NULL, has
 * been taken, or lies in a folder other than this resolved one. */
rg_handle rg_blank_take(rg_blank *blank, const char *folder);

/* Stops the work, and gives the room back. It takes NULL too. */
void rg_blank_drop(rg_blank *blank);

#endif
