#include "onnx_io/head_start.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/system/process.h"
#include "onnx_io/leading.h"
#include "onnx_io/path.h"
#include "onnx_io/sink.h"
#include "onnx_io/write_queue.h"

/* With much more, a wrong guess would reach the disk before it was written over. */
enum { LONGEST_HEAD_START = 1 << 30 };

typedef struct step {
    rg_placed place;
    const rg_tensor *deferred; /* or the bytes are those of `input` */
    const rg_input_file *input;
} step;

typedef RG_VEC(step) plan;

struct rg_head_start {
    const rg_model *model;
    const rg_input_files *inputs;
    const char *folder;
    rg_handle file;
    uint64_t size;
    char *buffer; /* for what is computed */

    /* These stay as they are while the thread runs, except that it advances the last two. */
    plan steps;
    size_t steps_done, bytes_done; /* the bytes are those of the next step */

    rg_thread thread;
    bool has_thread;
    atomic_bool must_stop;
};

/* ---- The thread ---- */

static bool write_piece(rg_head_start *h, const step *s, size_t at, size_t length)
{
    rg_str piece = {s->deferred ? h->buffer : s->place.bytes.data + at, length};
    if (s->deferred) {
        size_t size = rg_dtype_size(s->deferred->dtype);
        rg_tensor_read(s->deferred, (int64_t)(at / size), (int64_t)(length / size), h->buffer);
    } else {
        rg_input_file_prefetch(s->input, piece);
    }
    rg_sink sink = {h->file};
    rg_sink_skip(&sink, s->place.offset + at);
    for (rg_str rest = piece; rest.length && !sink.failure;)
        rg_sink_write(&sink, &rest);
    if (!s->deferred)
        rg_input_file_release(s->input, piece);
    return !sink.failure;
}

/* A failure is left for the writer, who will meet it in the same place. */
static void work(void *context)
{
    rg_head_start *h = context;
    if (h->steps_done == 0 && h->bytes_done == 0)
        rg_fs_reserve(h->file, h->size);
    while (h->steps_done < h->steps.count && !h->must_stop) {
        const step *s = &h->steps.items[h->steps_done];
        size_t length = (size_t)rg_min(RG_BATCH, (int64_t)(s->place.bytes.length - h->bytes_done));
        if (!write_piece(h, s, h->bytes_done, length))
            return;
        h->bytes_done += length;
        if (h->bytes_done < s->place.bytes.length)
            continue;
        if (s->deferred)
            rg_model_release(h->model, s->deferred);
        h->steps_done++;
        h->bytes_done = 0;
    }
}

static void stop(rg_head_start *h)
{
    h->must_stop = true;
    if (h->has_thread)
        rg_thread_join(&h->thread);
    h->must_stop = h->has_thread = false;
}

/* ---- Plans ---- */

static bool is_same_place(rg_placed a, rg_placed b)
{
    return a.offset == b.offset && a.bytes.data == b.bytes.data && a.bytes.length == b.bytes.length;
}

static plan steps_of(const rg_head_start *h, rg_arena *arena, rg_layout layout,
                     const rg_map *deferred)
{
    plan steps = {0};
    for (size_t i = 0; i < layout.count; i++) {
        rg_placed place = layout.items[i];
        step s = {place, rg_map_get(deferred, RG_KEY(place.bytes.data)),
                  rg_input_files_find(h->inputs, place.bytes.data)};
        if ((s.deferred || s.input) && place.offset + place.bytes.length <= h->size)
            rg_vec_push(arena, &steps, s);
    }
    return steps;
}

void rg_head_start_plan(rg_head_start *h, rg_arena *scratch, rg_layout layout,
                        const rg_map *deferred)
{
    plan steps = steps_of(h, scratch, layout, deferred);
    size_t shared = 0;
    while (shared < steps.count && shared < h->steps.count &&
           is_same_place(steps.items[shared].place, h->steps.items[shared].place))
        shared++;
    if (shared == steps.count && shared == h->steps.count)
        return;

    stop(h);
    if (shared <= h->steps_done) {
        h->steps_done = shared;
        h->bytes_done = 0;
    }
    h->steps = (plan){RG_COPY_ARRAY(h->model->arena, step, steps.items, steps.count), steps.count};
    h->has_thread = rg_thread_start(&h->thread);
}

static int compare_offset(const void *offset, const void *item)
{
    uint64_t a = *(const uint64_t *)offset, b = ((const step *)item)->place.offset;
    return (a > b) - (a < b);
}

size_t rg_head_start_written(const rg_head_start *h, rg_placed wanted)
{
    if (wanted.bytes.length < RG_LEAST_LEADING || !h->steps.count)
        return 0;
    const step *s =
        bsearch(&wanted.offset, h->steps.items, h->steps.count, sizeof *s, compare_offset);
    if (!s || !is_same_place(s->place, wanted))
        return 0;
    size_t index = (size_t)(s - h->steps.items);
    return index < h->steps_done ? wanted.bytes.length : index == h->steps_done ? h->bytes_done : 0;
}

/* ---- The file ---- */

static rg_handle give_up_file(rg_head_start *h)
{
    stop(h);
    rg_handle file = h->file;
    h->file = RG_NO_HANDLE;
    return file;
}

void rg_head_start_end(rg_head_start *h)
{
    if (h && h->file != RG_NO_HANDLE)
        rg_fs_close(give_up_file(h));
}

bool rg_head_start_serves(const rg_head_start *h, const rg_model *model)
{
    return h && h->file != RG_NO_HANDLE && h->model == model;
}

rg_handle rg_head_start_take(rg_head_start *h, const char *folder)
{
    if (h && !(folder && rg_streq(h->folder, folder)))
        rg_head_start_end(h);
    return h ? give_up_file(h) : RG_NO_HANDLE;
}

static void end(void *h)
{
    rg_head_start_end(h);
}

rg_head_start *rg_head_start_new(const rg_model *model, const rg_input_files *inputs,
                                 const char *path, uint64_t size)
{
    /* Not a child of this arena, since the thread reads what lies in this one. */
    rg_arena *arena = model->arena;
    if (size < RG_LEAST_LEAD || rg_core_count() < 2 || rg_path_is_stream(arena, path))
        return NULL;
    rg_head_start *h = RG_NEW(arena, rg_head_start);
    *h = (rg_head_start){.model = model,
                         .inputs = inputs,
                         .folder = rg_path_resolve(arena, rg_path_folder(arena, path)),
                         .size = size < LONGEST_HEAD_START ? size : LONGEST_HEAD_START,
                         .buffer = rg_alloc_raw(arena, RG_BATCH, 1),
                         .thread = {work, h}};
    h->file = h->folder ? rg_fs_create_unnamed(h->folder, h->size) : RG_NO_HANDLE;
    rg_arena_defer(arena, end, h);
    return h->file == RG_NO_HANDLE ? NULL : h;
}
