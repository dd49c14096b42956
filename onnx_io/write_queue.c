#include "onnx_io/write_queue.h"

#include <errno.h>

#include "base/system/process.h"
#include "ir/graph.h"
#include "onnx_io/sink.h"

enum { LONGEST_COPIED = 1 << 17, MOST_PIECES = 128, ITEM_ALIGNMENT = 16 };

typedef struct batch {
    rg_str pieces[MOST_PIECES]; /* one with no data is skipped */
    int count;
    size_t size;
    char *own; /* for the pieces that are copied or computed; allocated when first needed */
    size_t own_size;
} batch;

/* The thread alone touches this while it runs. */
typedef struct writing {
    rg_sink sink;
    batch *batch;
} writing;

struct rg_write_queue {
    rg_arena *arena;
    rg_write_queue_options options;
    batch batches[2], *filling;
    writing writing;
    rg_thread thread;
    bool has_thread;
    int failure;
};

/* ---- Writing ---- */

static bool is_cancelled(const rg_write_queue_options *options)
{
    return options && options->is_cancelled && options->is_cancelled(options->context);
}

/* Only the caller's thread may ask whether to cancel, so the other passes no options. */
static void write_batch(writing *w, const rg_write_queue_options *options)
{
    for (int i = 0; i < w->batch->count && !w->sink.failure; i++) {
        rg_str rest = w->batch->pieces[i];
        if (!rest.data)
            rg_sink_skip(&w->sink, rest.length);
        while (rest.data && rest.length && !w->sink.failure)
            if (is_cancelled(options))
                w->sink.failure = ECANCELED;
            else
                rg_sink_write(&w->sink, &rest);
    }
}

static void write_aside(void *w)
{
    write_batch(w, NULL);
}

static void join(void *queue)
{
    rg_write_queue *q = queue;
    if (q->has_thread)
        rg_thread_join(&q->thread);
    q->has_thread = false;
}

static const rg_input_file *source_of(const rg_write_queue *q, rg_str piece)
{
    const rg_input_files *inputs = piece.length >= RG_LEAST_MAPPED ? q->options.inputs : NULL;
    return inputs ? rg_input_files_find(inputs, piece.data) : NULL;
}

static void release(const rg_write_queue *q, rg_str piece)
{
    const rg_input_file *input = source_of(q, piece);
    if (input)
        rg_input_file_release(input, piece);
}

static void empty(const rg_write_queue *q, batch *b)
{
    for (int i = 0; i < b->count; i++)
        release(q, b->pieces[i]);
    b->count = 0;
    b->size = b->own_size = 0;
}

/* Starts on the batch that has been filled, once the one before it is written. */
static void send(rg_write_queue *q, bool is_last)
{
    join(q);
    if (!q->writing.sink.failure && is_cancelled(&q->options))
        q->writing.sink.failure = ECANCELED;
    q->failure = q->writing.sink.failure;
    q->writing.batch = q->filling;
    q->has_thread =
        !is_last && !q->options.may_block && rg_core_count() > 1 && rg_thread_start(&q->thread);
    if (!q->has_thread) {
        write_batch(&q->writing, &q->options);
        q->failure = q->writing.sink.failure;
        empty(q, q->filling);
    }
    q->filling = &q->batches[q->filling == q->batches];
    empty(q, q->filling);
}

/* ---- Filling ---- */

static batch *batch_with_room(rg_write_queue *q, size_t size)
{
    if (q->filling->count == MOST_PIECES || q->filling->size + size > RG_BATCH)
        send(q, false);
    return q->filling;
}

static void append(batch *b, rg_str piece)
{
    rg_str *last = b->count ? &b->pieces[b->count - 1] : NULL;
    if (last && last->data && last->data + last->length == piece.data)
        last->length += piece.length;
    else
        b->pieces[b->count++] = piece;
    b->size += piece.length;
}

static char *append_own(rg_write_queue *q, size_t size, size_t alignment)
{
    batch *b = batch_with_room(q, size);
    if (!b->own)
        b->own = rg_alloc_raw(q->arena, RG_BATCH + MOST_PIECES * ITEM_ALIGNMENT, 1);
    char *piece = b->own + (b->own_size + alignment - 1) / alignment * alignment;
    b->own_size = (size_t)(piece - b->own) + size;
    append(b, (rg_str){piece, size});
    return piece;
}

static void append_borrowed(rg_write_queue *q, rg_str piece)
{
    batch *b = batch_with_room(q, piece.length);
    const rg_input_file *input = source_of(q, piece);
    if (input)
        rg_input_file_prefetch(input, piece);
    append(b, piece);
}

void rg_write_queue_add(rg_write_queue *q, rg_str bytes)
{
    if (bytes.length && bytes.length <= LONGEST_COPIED) {
        memcpy(append_own(q, bytes.length, 1), bytes.data, bytes.length);
        release(q, bytes);
        return;
    }
    for (size_t at = 0; at < bytes.length && !q->failure; at += RG_BATCH)
        append_borrowed(
            q, (rg_str){bytes.data + at, (size_t)rg_min(RG_BATCH, (int64_t)(bytes.length - at))});
}

void rg_write_queue_skip(rg_write_queue *q, size_t length)
{
    batch *b = batch_with_room(q, 0);
    b->pieces[b->count++] = (rg_str){NULL, length};
}

void *rg_write_queue_reserve(rg_write_queue *q, size_t item_size, int64_t *count)
{
    *count = rg_min(*count, (int64_t)(RG_BATCH / item_size));
    return append_own(q, (size_t)*count * item_size, ITEM_ALIGNMENT);
}

rg_write_queue *rg_write_queue_new(rg_arena *arena, rg_handle file, rg_write_queue_options options)
{
    rg_write_queue *q = RG_NEW(arena, rg_write_queue);
    q->arena = arena;
    q->options = options;
    q->filling = q->batches;
    q->writing.sink.file = file;
    q->thread = (rg_thread){write_aside, &q->writing};
    rg_arena_defer(arena, join, q);
    return q;
}

int rg_write_queue_failure(const rg_write_queue *q)
{
    return q->failure;
}

int rg_write_queue_flush(rg_write_queue *q)
{
    send(q, true);
    return q->failure;
}
