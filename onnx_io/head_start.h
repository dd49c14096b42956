/* Weights that a thread writes while their model is still being rewritten.
 *
 * It follows a plan, which is a guess at where they will lie in the output. The writer later leaves
 * out just those bytes that it would have put in the same place, so a wrong guess costs only time.
 * The file has no name until then, so nothing is left of it however the process ends. */
#ifndef RG_ONNX_IO_HEAD_START_H
#define RG_ONNX_IO_HEAD_START_H

#include "ir/graph.h"
#include "onnx_io/input_file.h"

typedef struct rg_head_start rg_head_start;

/* Bytes, and their place in a file. */
typedef struct rg_placed {
    rg_str bytes;
    uint64_t offset;
} rg_placed;

typedef RG_VEC(rg_placed) rg_places;

/* For a file of about `size` bytes at `path`. NULL where that cannot be had, or would not pay. It
 * ends with the model at the latest. */
rg_head_start *rg_head_start_new(const rg_model *model, const rg_input_files *inputs,
                                 const char *path, uint64_t size);

/* Takes the place of the last plan. The offsets ascend. Only the bytes of input files and the
 * tensors in `deferred` (see rg_output_file_options) are written, since others may not last. */
void rg_head_start_plan(rg_head_start *start, rg_arena *scratch, rg_places places,
                        const rg_map *deferred);

/* Stops the work, and hands over the file, for rg_fs_adopt. RG_NO_HANDLE if the head start has
 * ended, or was for another process, or for a folder other than this resolved one. */
rg_handle rg_head_start_take(rg_head_start *start, const char *folder);

/* How many of these bytes, from the first on, the file that was taken has in that place. */
size_t rg_head_start_written(const rg_head_start *start, rg_placed wanted);

/* Stops the work, and gives the room back. */
void rg_head_start_end(rg_head_start *start);

/* False for NULL, once it has ended, and for a copy of its model, whose weights may not last. */
bool rg_head_start_serves(const rg_head_start *start, const rg_model *model);

#endif
