#include "onnx_io/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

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
    if (output->descriptor >= 0)
        close(output->descriptor);
    if (output->temporary)
        unlink(output->temporary);
}

bool rg_path_is_temporary(const char *path)
{
    return fnmatch("regraft-[0-9]*-[0-9]*.tmp", rg_path_name(path), 0) == 0;
}

static const char *temporary_path(const rg_output_file *output, int attempt)
{
    return rg_sprintf(output->arena, "%s/regraft-%d-%d.tmp",
                      rg_path_folder(output->arena, output->path), getpid(), attempt);
}

/* mkstemp would ignore the umask, which a library cannot read without changing it. */
static bool create_temporary(rg_output_file *output, mode_t mode)
{
    for (int attempt = 0;; attempt++) {
        const char *name = temporary_path(output, attempt);
        output->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (output->descriptor >= 0)
            output->temporary = name;
        if (output->descriptor >= 0 || errno != EEXIST)
            return output->descriptor >= 0;
    }
}

/* Not everybody may give a file away, and not every file system has owners and modes. */
static void inherit(int descriptor, const struct stat *old)
{
    if (fchown(descriptor, old->st_uid, old->st_gid) != 0)
        (void)!fchown(descriptor, (uid_t)-1, old->st_gid);
    fchmod(descriptor, old->st_mode & 0777);
}

/* Opening /dev/stdout anew would write over the start of a file that it is redirected to. */
static bool open_stream(rg_output_file *output)
{
    int given = rg_path_descriptor(output->arena, output->path);
    output->descriptor =
        given >= 0 ? fcntl(given, F_DUPFD_CLOEXEC, 0) : open(output->path, O_WRONLY | O_CLOEXEC);
    return output->descriptor >= 0;
}

static bool create(rg_output_file *output, uint64_t size)
{
    if (rg_path_is_stream(output->arena, output->path))
        return open_stream(output);
    struct stat old;
    bool inherits = stat(output->path, &old) == 0;
    if (!create_temporary(output, inherits ? 0600 : 0666))
        return false;
    if (inherits)
        inherit(output->descriptor, &old);

    /* Only for speed: a full disk is reported by the write that meets it. */
    if (size > PIECE)
        fallocate(output->descriptor, FALLOC_FL_KEEP_SIZE, 0, (off_t)size);
    return true;
}

rg_output_file *rg_output_file_open(rg_arena *arena, const char *path, uint64_t size,
                                    rg_output_file_options options, rg_error *error)
{
    rg_output_file *output = RG_NEW(arena, rg_output_file);
    *output = (rg_output_file){arena, options, path, .descriptor = -1, .error = error};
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
        ssize_t written = write(output->descriptor, bytes->data, (size_t)length);
        if (written >= 0) {
            *bytes = (rg_str){bytes->data + written, bytes->length - (size_t)written};
            output->written += (uint64_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){output->descriptor, POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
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
    if (output->options.is_durable && fdatasync(output->descriptor) != 0)
        return fail(output);
    int closed = close(output->descriptor);
    output->descriptor = -1;
    return closed == 0 || fail(output);
}

void rg_output_file_redirect(rg_output_file *output, const char *path)
{
    output->path = path;
    struct stat old;
    int descriptor =
        stat(path, &old) == 0 ? open(output->temporary, O_RDONLY | O_CLOEXEC | O_NOFOLLOW) : -1;
    if (descriptor >= 0) {
        inherit(descriptor, &old);
        close(descriptor);
    }
}

bool rg_output_file_publish(rg_output_file *output)
{
    if (output->temporary && rename(output->temporary, output->path) != 0)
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
        if (link(output->temporary, name) == 0)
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
