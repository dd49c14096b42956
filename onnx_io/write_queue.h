/* Writes bytes to a file in order, in batches of a few megabytes. While a thread writes one batch,
 * the caller maps or computes the next. Batches bound the mapped pages that are resident, and the
 * wait for a cancellation. */
#ifndef RG_ONNX_IO_WRITE_QUEUE_H
#define RG_ONNX_IO_WRITE_QUEUE_H

#include "onnx_io/input_file.h"

enum { RG_BATCH = 1 << 22 };

typedef struct rg_write_queue rg_write_queue;

typedef struct rg_write_queue_options {
    const rg_input_files *inputs; /* bytes from these leave memory once written; or NULL */
    bool (*is_cancelled)(void *context);
    void *context;
    bool may_block; /* as a pipe may; the caller then writes, so that a signal can wake it */
} rg_write_queue_options;

/* Freeing the arena waits for the thread, so the file may be closed by an earlier cleanup of it. */
rg_write_queue *rg_write_queue_new(rg_arena *arena, rg_handle file, rg_write_queue_options options);

/* Short pieces are copied. Those over 128 KiB must stay as they are until the queue is flushed. */
void rg_write_queue_add(rg_write_queue *queue, rg_str bytes);

/* Leaves the file's next bytes as they are. */
void rg_write_queue_skip(rg_write_queue *queue, size_t length);

/* Adds as many of `*count` items as fit in one piece, and returns it for the caller to fill. */
void *rg_write_queue_reserve(rg_write_queue *queue, size_t item_size, int64_t *count);

/* 0, or the errno of the first failure, after which nothing is written. A cancellation is
 * ECANCELED. The second function first writes all that has been added. */
int rg_write_queue_failure(const rg_write_queue *queue);
int rg_write_queue_flush(rg_write_queue *queue);

#endif
