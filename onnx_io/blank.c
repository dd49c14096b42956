#include "onnx_io/blank.h"

#include <stdatomic.h>

#include "base/span.h"
#include "base/system/process.h"
#include "onnx_io/path.h"
#include "onnx_io/write_queue.h"

/* With much more, the system would start to write the zeros to the disk. */
enum { LEAST_BLANK = 1 << 22, LARGEST_BLANK = 1 << 30 };

struct rg_blank {
    const char *folder, *zeros;
    rg_handle file;
    uint64_t size;
    rg_thread thread;
    atomic_bool is_stopped;
};

static void fill(void *context)
{
    rg_blank *blank = context;
    rg_fs_reserve(blank->file, blank->size);
    for (uint64_t at = 0; at < blank->size && !blank->is_stopped; at += RG_STRIPE)
        if (rg_fs_write(blank->file, blank->zeros, RG_STRIPE) != RG_STRIPE)
            return;
}

static rg_handle stop(rg_blank *blank)
{
    rg_handle file = blank->file;
    if (!atomic_exchange(&blank->is_stopped, true))
        rg_thread_join(&blank->thread);
    blank->file = RG_NO_HANDLE;
    return file;
}

void rg_blank_drop(rg_blank *blank)
{
    rg_handle file = blank ? stop(blank) : RG_NO_HANDLE;
    if (file != RG_NO_HANDLE)
        rg_fs_close(file);
}

static void drop(void *blank)
{
    rg_blank_drop(blank);
}

rg_blank *rg_blank_start(rg_arena *arena, const char *path, uint64_t size)
{
    if (size < LEAST_BLANK || rg_core_count() < 2 || rg_path_is_stream(arena, path))
        return NULL;
    rg_blank *blank = RG_NEW(arena, rg_blank);
    blank->folder = rg_path_resolve(arena, rg_path_folder(arena, path));
    blank->zeros = rg_alloc(arena, RG_STRIPE, 1);
    blank->size = (size < LARGEST_BLANK ? size : LARGEST_BLANK) / RG_STRIPE * RG_STRIPE;
    blank->thread = (rg_thread){fill, blank};
    blank->file = blank->folder ? rg_fs_create_unnamed(blank->folder, blank->size) : RG_NO_HANDLE;
    if (blank->file == RG_NO_HANDLE)
        return NULL;
    if (!rg_thread_start(&blank->thread)) {
        rg_fs_close(blank->file);
        return NULL;
    }
    rg_arena_defer(arena, drop, blank);
    return blank;
}

rg_handle rg_blank_take(rg_blank *blank, const char *folder)
{
    if (blank && !(folder && rg_streq(blank->folder, folder)))
        drop(blank);
    return blank ? stop(blank) : RG_NO_HANDLE;
}
