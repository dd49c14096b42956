/* Files that are written. A draft grows under a temporary name beside its path, takes that path in
 * one step, and is deleted with its arena if it has not. Errors name the path. */
#ifndef RG_ONNX_IO_DRAFT_H
#define RG_ONNX_IO_DRAFT_H

#include "ir/graph.h"
#include "onnx_io/input.h"

typedef struct rg_draft_options {
    const rg_inputs *inputs; /* bytes that come from these leave memory once written; or NULL */
    bool (*is_cancelled)(void *context);
    void *context;
    bool is_durable;        /* reaches the disk before it replaces anything */
    const rg_map *deferred; /* the tensors whose addresses stand for their bytes; or NULL */
    const rg_model *model;  /* that those belong to */
} rg_draft_options;

typedef struct rg_draft {
    rg_arena *arena;
    rg_draft_options options;
    const char *path;
    const char *temporary; /* NULL once published, and for a stream */
    int descriptor;
    uint64_t size, written; /* the bytes added, and those of them that have left the buffer */
    char *buffer, *piece;   /* the second is for computing deferred tensors */
    size_t buffered;
    bool has_failed;
    rg_error *error;
} rg_draft;

/* Its name is that of a draft, of this run or of another. */
bool rg_path_is_temporary(const char *path);

/* Takes the permissions of the file at `path`, if there is one. `size` is what will be written. */
rg_draft *rg_draft_open(rg_arena *arena, const char *path, uint64_t size, rg_draft_options options,
                        rg_error *error);

/* After a failure this does nothing, and rg_draft_close reports it. */
void rg_draft_add(rg_draft *draft, rg_str bytes);
bool rg_draft_close(rg_draft *draft);

/* Gives a closed draft another path in its folder, and the permissions of the file there, if any.
 */
void rg_draft_redirect(rg_draft *draft, const char *path);

/* Moves a closed draft to its path. */
bool rg_draft_publish(rg_draft *draft);

/* A closed draft under a second temporary name, or NULL if the file system has no links. */
rg_draft *rg_draft_link(const rg_draft *draft);

/* All the steps, for a file that is in memory. */
bool rg_draft_write_whole(rg_arena *arena, const char *path, rg_str bytes, rg_error *error);

#endif
