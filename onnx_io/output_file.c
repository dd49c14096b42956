#include "onnx_io/output_file.h"

#include <errno.h>
#include <stdio.h>

#include "base/system/process.h"
#include "base/text.h"

/* Pieces bound both the mapped pages that are resident and the wait for a cancellation. */
enum { BUFFER = 1 << 17, PIECE = 1 << 22 };

/* No write crosses a multiple of this, so the kernel caches the file in pages of this size. Larger
 * ones are often memory that a virtual machine has to win back, which takes twice as long. */
enum { STRIPE = 1 << 17 };

static bool fail(rg_output_file *output)
{
    output->has_failed = true;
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
    if (!create_temporary(output))
        return false;

    /* Only for speed: a full disk is reported by the write that meets it. */
    if (size > PIECE)
        rg_fs_reserve(output->file, size);
    return true;
}

rg_output_file *rg_output_file_open(rg_arena *arena, const char *path, uint64_t size,
                                    rg_output_file_options options, rg_error *error)
{
    rg_output_file *output = RG_NEW(arena, rg_output_file);
    *output = (rg_output_file){arena, options, path, .file = RG_NO_HANDLE, .error = error};
    output->buffer = rg_alloc_raw(arena, BUFFER, 1);
    rg_arena_defer(arena, discard, output);
    return create(output, size) || fail(output) ? output : NULL;
}

/* Stops at the first write that falls short, since a signal may be the reason. */
static void write_stripes(rg_output_file *output, rg_str *bytes)
{
    while (bytes->length) {
        int64_t room = STRIPE - (int64_t)(output->written % STRIPE);
        int64_t length = rg_min((int64_t)bytes->length, room);
        int64_t written = rg_fs_write(output->file, bytes->data, (size_t)length);
        if (written >= 0) {
            *bytes = (rg_str){bytes->data + written, bytes->length - (size_t)written};
            output->written += (uint64_t)written;
        } else {
            fail(output);
        }
        if (written != length)
            return;
    }
}

static void write_all(rg_output_file *output, rg_str bytes)
{
    const rg_output_file_options *options = &output->options;
    while (bytes.length && !output->has_failed) {
        if (options->is_cancelled && options->is_cancelled(options->context)) {
            output->has_failed = true;
            rg_fail_as(output->error, RG_FAULT_CANCELLED, "cancelled");
            return;
        }
        write_stripes(output, &bytes);
    }
}

static void flush(rg_output_file *output)
{
    write_all(output, (rg_str){output->buffer, output->buffered});
    output->buffered = 0;
}

static void add_piece(rg_output_file *output, rg_str piece)
{
    const rg_input_files *inputs = piece.length >= RG_LEAST_MAPPED ? output->options.inputs : NULL;
    const rg_input_file *input = inputs ? rg_input_files_find(inputs, piece.data) : NULL;
    if (piece.length > BUFFER - output->buffered)
        flush(output);
    if (piece.length <= BUFFER) {
        memcpy(output->buffer + output->buffered, piece.data, piece.length);
        output->buffered += piece.length;
    } else {
        if (input)
            rg_input_file_prefetch(input, piece);
        write_all(output, piece);
    }
    if (input)
        rg_input_file_release(input, piece);
}

static void add_deferred(rg_output_file *output, const rg_tensor *tensor)
{
    int64_t size = (int64_t)rg_dtype_size(tensor->dtype);
    output->piece = output->piece ? output->piece : rg_alloc_raw(output->arena, PIECE, 1);
    flush(output);
    for (int64_t at = 0; at < tensor->count && !output->has_failed; at += PIECE / size) {
        int64_t count = rg_min(PIECE / size, tensor->count - at);
        rg_tensor_read_parallel(tensor, at, count, output->piece);
        write_all(output, (rg_str){output->piece, (size_t)(count * size)});
    }
    rg_model_release(output->options.model, tensor);
    output->size += rg_tensor_bytes(tensor);
}

void rg_output_file_add(rg_output_file *output, rg_str bytes)
{
    const rg_map *deferred = bytes.length >= RG_LEAST_DEFERRED ? output->options.deferred : NULL;
    const rg_tensor *tensor = deferred ? rg_map_get(deferred, RG_KEY(bytes.data)) : NULL;
    if (tensor) {
        add_deferred(output, tensor);
        return;
    }
    for (size_t at = 0; at < bytes.length && !output->has_failed; at += PIECE)
        add_piece(output,
                  (rg_str){bytes.data + at, (size_t)rg_min(PIECE, (int64_t)(bytes.length - at))});
    output->size += bytes.length;
}

bool rg_output_file_close(rg_output_file *output)
{
    flush(output);
    if (output->has_failed)
        return false;
    if (output->options.is_durable && !rg_fs_sync(output->file))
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
