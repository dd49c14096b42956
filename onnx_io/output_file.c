#include "onnx_io/output_file.h"

#include <errno.h>
#include <stdio.h>

#include "base/system/process.h"
#include "base/text.h"

enum { LEAST_RESERVED = 1 << 22 };

static bool fail(rg_output_file *output)
{
    rg_fail_with_errno(output->error);
    return rg_fail_within(output->error, "%s: cannot write",
                          rg_escape(output->arena, output->path));
}

static void discard(void *resource)
{
    const rg_output_file *output = resource;
    if (output->file != RG_NO_HANDLE)
        rg_fs_close(output->file);
    if (output->temporary)
        rg_fs_remove(output->temporary);
}

bool rg_path_is_temporary(const char *path)
{
    int end = 0;
    const char *name = rg_path_name(path);
    sscanf(name, "regraft-%*[0-9]-%*[0-9]%n", &end);
    return end && (rg_streq(name + end, ".tmp") || rg_streq(name + end, "-old.tmp"));
}

static const char *temporary_path(const rg_output_file *output, int attempt)
{
    const char *name = rg_sprintf(output->arena, "regraft-%d-%d.tmp", rg_process_id(), attempt);
    return rg_path_beside(output->arena, output->path, name);
}

static bool adopt_head_start(rg_output_file *output, rg_head_start *start, uint64_t size)
{
    const char *folder = rg_path_folder(output->arena, output->path);
    const char *name = temporary_path(output, 0);
    rg_handle file = rg_head_start_take(start, rg_path_resolve(output->arena, folder));
    if (file == RG_NO_HANDLE)
        return false;
    if (!rg_fs_adopt(file, name, output->path, size)) {
        rg_fs_close(file);
        return false;
    }
    output->file = file;
    output->temporary = name;
    output->head_start = start;
    return true;
}

static bool create_temporary(rg_output_file *output)
{
    for (int attempt = 0; !output->temporary; attempt++) {
        const char *name = temporary_path(output, attempt);
        output->file = rg_fs_create(name, output->path);
        if (output->file != RG_NO_HANDLE)
            output->temporary = name;
        else if (errno != EEXIST)
            return false;
    }
    return true;
}

/* Opening /dev/stdout anew would write over the start of a file that it is redirected to. */
static bool open_stream(rg_output_file *output)
{
    int given = rg_path_descriptor(output->arena, output->path);
    output->file = given >= 0 ? rg_fs_duplicate(given) : rg_fs_open_stream(output->path);
    return output->file != RG_NO_HANDLE;
}

static bool create(rg_output_file *output, uint64_t size)
{
    if (rg_path_is_stream(output->arena, output->path))
        return open_stream(output);
    if (!adopt_head_start(output, output->options.head_start, size) && !create_temporary(output))
        return false;

    /* Only for speed: a full disk is reported by the write that meets it. */
    if (size > LEAST_RESERVED)
        rg_fs_reserve(output->file, size);
    return true;
}

rg_output_file *rg_output_file_open(rg_arena *arena, const char *path, uint64_t size,
                                    rg_output_file_options options, rg_error *error)
{
    rg_output_file *output = RG_NEW(arena, rg_output_file);
    *output = (rg_output_file){arena, options, path, .file = RG_NO_HANDLE, .error = error};
    rg_arena_defer(arena, discard, output);
    if (!create(output, size)) {
        fail(output);
        return NULL;
    }
    rg_write_queue_options queueing = {.inputs = options.inputs,
                                       .is_cancelled = options.is_cancelled,
                                       .context = options.context,
                                       .may_block = !output->temporary};
    output->queue = rg_write_queue_new(arena, output->file, queueing);
    return output;
}

static void add_deferred(rg_output_file *output, const rg_tensor *tensor, int64_t first)
{
    for (int64_t at = first, count; at < tensor->count && !rg_write_queue_failure(output->queue);
         at += count) {
        count = tensor->count - at;
        void *piece = rg_write_queue_reserve(output->queue, rg_dtype_size(tensor->dtype), &count);
        rg_tensor_read_parallel(tensor, at, count, piece);
    }
    rg_model_release(output->options.model, tensor);
}

void rg_output_file_add(rg_output_file *output, rg_str bytes)
{
    const rg_map *deferred = bytes.length >= RG_LEAST_DEFERRED ? output->options.deferred : NULL;
    const rg_tensor *tensor = deferred ? rg_map_get(deferred, RG_KEY(bytes.data)) : NULL;
    rg_placed place = {bytes, output->size};
    size_t written = output->head_start ? rg_head_start_written(output->head_start, place) : 0;
    if (written)
        rg_write_queue_skip(output->queue, written);
    if (tensor)
        add_deferred(output, tensor, (int64_t)(written / rg_dtype_size(tensor->dtype)));
    else if (written < bytes.length)
        rg_write_queue_add(output->queue, (rg_str){bytes.data + written, bytes.length - written});
    output->size += bytes.length;
}

bool rg_output_file_close(rg_output_file *output)
{
    int failure = errno = rg_write_queue_flush(output->queue);
    if (failure == ECANCELED)
        return rg_fail_as(output->error, RG_FAULT_CANCELLED, "cancelled");
    if (failure || (output->options.is_durable && !rg_fs_sync(output->file)))
        return fail(output);
    bool closed = rg_fs_close(output->file);
    output->file = RG_NO_HANDLE;
    return closed || fail(output);
}

void rg_output_file_redirect(rg_output_file *output, const char *path)
{
    output->path = path;
    rg_fs_inherit(output->temporary, path);
}

bool rg_output_file_publish(rg_output_file *output)
{
    if (output->temporary && !rg_fs_rename(output->temporary, output->path))
        return fail(output);
    output->temporary = NULL;
    return true;
}

rg_output_file *rg_output_file_link(const rg_output_file *output)
{
    rg_output_file *twin = RG_COPY_ARRAY(output->arena, rg_output_file, output, 1);
    twin->temporary = NULL;
    rg_arena_defer(output->arena, discard, twin);
    for (int attempt = 0; !twin->temporary; attempt++) {
        const char *name = temporary_path(output, attempt);
        if (rg_fs_link(output->temporary, name))
            twin->temporary = name;
        else if (errno != EEXIST)
            return NULL;
    }
    return twin;
}

bool rg_output_file_write_whole(rg_arena *arena, const char *path, rg_str bytes, rg_error *error)
{
    rg_output_file *output =
        rg_output_file_open(arena, path, bytes.length, (rg_output_file_options){0}, error);
    if (output)
        rg_output_file_add(output, bytes);
    return output && rg_output_file_close(output) && rg_output_file_publish(output);
}
