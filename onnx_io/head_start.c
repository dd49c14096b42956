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

typedef struct task {
    rg_placed place;
    const rg_tensor *deferred; /* or the bytes are those of `input` */
    const rg_input_file *input;
} task;

typedef RG_VEC(task) plan;

struct rg_head_start {
    const rg_model *model;
    const rg_input_files *inputs;
    const char *folder;
    rg_handle file;
    int process; /* a fork's child shares the file, and has no thread */
    uint64_t size;
    char *buffer; /* for what is computed */

    /* These stay as they are while the thread runs, except that it advances the last two. */
    plan tasks;
    size_t tasks_done, bytes_done; /* the bytes are those of the next task */

    rg_thread thread;
    bool has_thread;
    atomic_bool must_stop;
};

/* ---- The thread ---- */

static bool write_piece(rg_head_start *start, const task *t, size_t at, size_t length)
{
    rg_str piece = {t->deferred ? start->buffer : t->place.bytes.data + at, length};
    if (t->deferred) {
        size_t size = rg_dtype_size(t->deferred->dtype);
        rg_tensor_read(t->deferred, (int64_t)(at / size), (int64_t)(length / size), start->buffer);
    } else {
        rg_input_file_prefetch(t->input, piece);
    }
    rg_sink sink = {start->file};
    rg_sink_skip(&sink, t->place.offset + at);
    for (rg_str rest = piece; rest.length && !sink.failure;)
        rg_sink_write(&sink, &rest);
    if (!t->deferred)
        rg_input_file_release(t->input, piece);
    return !sink.failure;
}

/* A failure is left for the writer, who will meet it in the same place. */
static void work(void *context)
{
    rg_head_start *start = context;
    if (start->tasks_done == 0 && start->bytes_done == 0)
        rg_fs_reserve(start->file, start->size);
    while (start->tasks_done < start->tasks.count && !start->must_stop) {
        const task *t = &start->tasks.items[start->tasks_done];
        size_t length =
            (size_t)rg_min(RG_BATCH, (int64_t)(t->place.bytes.length - start->bytes_done));
        if (!write_piece(start, t, start->bytes_done, length))
            return;
        start->bytes_done += length;
        if (start->bytes_done < t->place.bytes.length)
            continue;
        if (t->deferred)
            rg_model_release(start->model, t->deferred);
        start->tasks_done++;
        start->bytes_done = 0;
    }
}

static bool is_inherited(const rg_head_start *start)
{
    return start->process != rg_process_id();
}

static void stop(rg_head_start *start)
{
    start->must_stop = true;
    if (start->has_thread && !is_inherited(start))
        rg_thread_join(&start->thread);
    start->must_stop = start->has_thread = false;
}

/* ---- Plans ---- */

static bool is_same_place(rg_placed a, rg_placed b)
{
    return a.offset == b.offset && a.bytes.data == b.bytes.data && a.bytes.length == b.bytes.length;
}

static plan tasks_of(const rg_head_start *start, rg_arena *arena, rg_places places,
                     const rg_map *deferred)
{
    plan tasks = {0};
    for (size_t i = 0; i < places.count; i++) {
        rg_placed place = places.items[i];
        task t = {place, rg_map_get(deferred, RG_KEY(place.bytes.data)),
                  rg_input_files_find(start->inputs, place.bytes.data)};
        if ((t.deferred || t.input) && place.offset + place.bytes.length <= start->size)
            rg_vec_push(arena, &tasks, t);
    }
    return tasks;
}

void rg_head_start_plan(rg_head_start *start, rg_arena *scratch, rg_places places,
                        const rg_map *deferred)
{
    plan tasks = tasks_of(start, scratch, places, deferred);
    size_t shared = 0;
    while (shared < tasks.count && shared < start->tasks.count &&
           is_same_place(tasks.items[shared].place, start->tasks.items[shared].place))
        shared++;
    if (shared == tasks.count && shared == start->tasks.count)
        return;

    stop(start);
    if (shared <= start->tasks_done) {
        start->tasks_done = shared;
        start->bytes_done = 0;
    }
    start->tasks =
        (plan){RG_COPY_ARRAY(start->model->arena, task, tasks.items, tasks.count), tasks.count};
    start->has_thread = rg_thread_start(&start->thread);
}

static int compare_offset(const void *offset, const void *item)
{
    uint64_t a = *(const uint64_t *)offset, b = ((const task *)item)->place.offset;
    return (a > b) - (a < b);
}

size_t rg_head_start_written(const rg_head_start *start, rg_placed wanted)
{
    if (wanted.bytes.length < RG_LEAST_LEADING || !start->tasks.count)
        return 0;
    const task *t =
        bsearch(&wanted.offset, start->tasks.items, start->tasks.count, sizeof *t, compare_offset);
    if (!t || !is_same_place(t->place, wanted))
        return 0;
    size_t index = (size_t)(t - start->tasks.items);
    if (index == start->tasks_done)
        return start->bytes_done;
    return index < start->tasks_done ? wanted.bytes.length : 0;
}

/* ---- The file ---- */

static rg_handle give_up_file(rg_head_start *start)
{
    stop(start);
    rg_handle file = start->file;
    start->file = RG_NO_HANDLE;
    return file;
}

void rg_head_start_end(rg_head_start *start)
{
    if (start && start->file != RG_NO_HANDLE)
        rg_fs_close(give_up_file(start));
}

bool rg_head_start_serves(const rg_head_start *start, const rg_model *model)
{
    return start && start->file != RG_NO_HANDLE && start->model == model && !is_inherited(start);
}

rg_handle rg_head_start_take(rg_head_start *start, const char *folder)
{
    if (start && (is_inherited(start) || !folder || !rg_streq(start->folder, folder)))
        rg_head_start_end(start);
    return start ? give_up_file(start) : RG_NO_HANDLE;
}

static void end(void *start)
{
    rg_head_start_end(start);
}

rg_head_start *rg_head_start_new(const rg_model *model, const rg_input_files *inputs,
                                 const char *path, uint64_t size)
{
    /* Not a child of this arena, since the thread reads what lies in this one. */
    rg_arena *arena = model->arena;
    if (size < RG_LEAST_LEAD || rg_core_count() < 2 || rg_path_is_stream(arena, path))
        return NULL;
    rg_head_start *start = RG_NEW(arena, rg_head_start);
    *start = (rg_head_start){.model = model,
                             .inputs = inputs,
                             .folder = rg_path_resolve(arena, rg_path_folder(arena, path)),
                             .process = rg_process_id(),
                             .size = size < LONGEST_HEAD_START ? size : LONGEST_HEAD_START,
                             .buffer = rg_alloc_raw(arena, RG_BATCH, 1),
                             .thread = {work, start}};
    start->file = start->folder ? rg_fs_create_unnamed(start->folder, start->size) : RG_NO_HANDLE;
    rg_arena_defer(arena, end, start);
    return start->file == RG_NO_HANDLE ? NULL : start;
}
