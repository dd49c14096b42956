/* Files that are written. A draft grows under a temporary name beside its path, takes that path in
 * one step, and is deleted with its arena if it has not. Errors name the path. */
#ifndef RG_ONNX_IO_OUTPUT_FILE_H
#define RG_ONNX_IO_OUTPUT_FILE_H

#include "ir/graph.h"
#include "onnx_io/head_start.h"
#include "onnx_io/write_queue.h"

typedef struct rg_output_file_options {
    const rg_input_files
        *inputs; /* bytes that come from these leave memory once written; or NULL */
    bool (*is_cancelled)(void *context);
    void *context;
    bool is_durable;           /* reaches the disk before it replaces anything */
    const rg_map *deferred;    /* the tensors whose addresses stand for their bytes; or NULL */
    const rg_model *model;     /* that those belong to */
    rg_head_start *head_start; /* becomes the draft if it can; or NULL */
} rg_output_file_options;

typedef struct rg_output_file {
    rg_arena *arena;
    rg_output_file_options options;
    const char *path;
    const char *temporary; /* NULL once published, and for a stream */
    rg_handle file;
    const rg_head_start *head_start; /* if the file is that one's */
    rg_write_queue *queue;
    uint64_t size; /* of what has been added */
    rg_error *error;
} rg_output_file;

/* Its name is that of a draft, of this run or of another. */
bool rg_path_is_temporary(const char *path);

/* Takes the permissions of the file at `path`, if there is one. `size` is what will be written. */
rg_output_file *rg_output_file_open(rg_arena *arena, const char *path, uint64_t size,
                                    rg_output_file_options options, rg_error *error);

/* Long pieces must last until the file is closed, which is also when a failure is reported. */
void rg_output_file_add(rg_output_file *output, rg_str bytes);
bool rg_output_file_close(rg_output_file *output);

/* Gives a closed draft another path in its folder, and the permissions of the file there, if any.
 */
void rg_output_file_redirect(rg_output_file *output, const char *path);

/* Moves a closed draft to its path. */
bool rg_output_file_publish(rg_output_file *output);

/* A closed draft under a second temporary name, or NULL if the file system has no links. */
rg_output_file *rg_output_file_link(const rg_output_file *output);

/* All the steps, for a file that is in memory. */
bool rg_output_file_write_whole(rg_arena *arena, const char *path, rg_str bytes, rg_error *error);

#endif
