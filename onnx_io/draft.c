#include "onnx_io/draft.h"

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

static bool fail(rg_draft *draft)
{
    draft->has_failed = true;
    rg_fail_with_errno(draft->error);
    return rg_fail_within(draft->error, "%s: cannot write", rg_escape(draft->arena, draft->path));
}

static void discard(void *resource)
{
    const rg_draft *draft = resource;
    if (draft->descriptor >= 0)
        close(draft->descriptor);
    if (draft->temporary)
        unlink(draft->temporary);
}

bool rg_path_is_temporary(const char *path)
{
    return fnmatch("regraft-[0-9]*-[0-9]*.tmp", rg_path_name(path), 0) == 0;
}

static const char *temporary_path(const rg_draft *draft, int attempt)
{
    return rg_sprintf(draft->arena, "%s/regraft-%d-%d.tmp",
                      rg_path_folder(draft->arena, draft->path), getpid(), attempt);
}

/* mkstemp would ignore the umask, which a library cannot read without changing it. */
static bool create_temporary(rg_draft *draft, mode_t mode)
{
    for (int attempt = 0;; attempt++) {
        const char *name = temporary_path(draft, attempt);
        draft->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (draft->descriptor >= 0)
            draft->temporary = name;
        if (draft->descriptor >= 0 || errno != EEXIST)
            return draft->descriptor >= 0;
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
static bool open_stream(rg_draft *draft)
{
    int given = rg_path_descriptor(draft->arena, draft->path);
    draft->descriptor =
        given >= 0 ? fcntl(given, F_DUPFD_CLOEXEC, 0) : open(draft->path, O_WRONLY | O_CLOEXEC);
    return draft->descriptor >= 0;
}

static bool create(rg_draft *draft, uint64_t size)
{
    if (rg_path_is_stream(draft->arena, draft->path))
        return open_stream(draft);
    struct stat old;
    bool inherits = stat(draft->path, &old) == 0;
    if (!create_temporary(draft, inherits ? 0600 : 0666))
        return false;
    if (inherits)
        inherit(draft->descriptor, &old);

    /* Only for speed: a full disk is reported by the write that meets it. */
    if (size > PIECE)
        fallocate(draft->descriptor, FALLOC_FL_KEEP_SIZE, 0, (off_t)size);
    return true;
}

rg_draft *rg_draft_open(rg_arena *arena, const char *path, uint64_t size, rg_draft_options options,
                        rg_error *error)
{
    rg_draft *draft = RG_NEW(arena, rg_draft);
    *draft = (rg_draft){arena, options, path, .descriptor = -1, .error = error};
    draft->buffer = rg_alloc_raw(arena, BUFFER, 1);
    rg_arena_defer(arena, discard, draft);
    return create(draft, size) || fail(draft) ? draft : NULL;
}

/* Stops at the first write that falls short, since a signal may be the reason. */
static void write_stripes(rg_draft *draft, rg_str *bytes)
{
    while (bytes->length) {
        int64_t room = STRIPE - (int64_t)(draft->written % STRIPE);
        int64_t length = rg_min((int64_t)bytes->length, room);
        ssize_t written = write(draft->descriptor, bytes->data, (size_t)length);
        if (written >= 0) {
            *bytes = (rg_str){bytes->data + written, bytes->length - (size_t)written};
            draft->written += (uint64_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){draft->descriptor, POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            fail(draft);
        }
        if (written != length)
            return;
    }
}

static void write_all(rg_draft *draft, rg_str bytes)
{
    const rg_draft_options *options = &draft->options;
    while (bytes.length && !draft->has_failed) {
        if (options->is_cancelled && options->is_cancelled(options->context)) {
            draft->has_failed = true;
            rg_fail_as(draft->error, RG_FAULT_CANCELLED, "cancelled");
            return;
        }
        write_stripes(draft, &bytes);
    }
}

static void flush(rg_draft *draft)
{
    write_all(draft, (rg_str){draft->buffer, draft->buffered});
    draft->buffered = 0;
}

static void add_piece(rg_draft *draft, rg_str piece)
{
    const rg_inputs *inputs = piece.length >= RG_LEAST_MAPPED ? draft->options.inputs : NULL;
    const rg_input *input = inputs ? rg_inputs_find(inputs, piece.data) : NULL;
    if (piece.length > BUFFER - draft->buffered)
        flush(draft);
    if (piece.length <= BUFFER) {
        memcpy(draft->buffer + draft->buffered, piece.data, piece.length);
        draft->buffered += piece.length;
    } else {
        if (input)
            rg_input_prefetch(input, piece);
        write_all(draft, piece);
    }
    if (input)
        rg_input_release(input, piece);
}

static void add_deferred(rg_draft *draft, const rg_tensor *tensor)
{
    int64_t size = (int64_t)rg_dtype_size(tensor->dtype);
    draft->piece = draft->piece ? draft->piece : rg_alloc_raw(draft->arena, PIECE, 1);
    flush(draft);
    for (int64_t at = 0; at < tensor->count && !draft->has_failed; at += PIECE / size) {
        int64_t count = rg_min(PIECE / size, tensor->count - at);
        rg_tensor_read_parallel(tensor, at, count, draft->piece);
        write_all(draft, (rg_str){draft->piece, (size_t)(count * size)});
    }
    rg_model_release(draft->options.model, tensor);
    draft->size += rg_tensor_bytes(tensor);
}

void rg_draft_add(rg_draft *draft, rg_str bytes)
{
    const rg_map *deferred = bytes.length >= RG_LEAST_DEFERRED ? draft->options.deferred : NULL;
    const rg_tensor *tensor = deferred ? rg_map_get(deferred, RG_KEY(bytes.data)) : NULL;
    if (tensor) {
        add_deferred(draft, tensor);
        return;
    }
    for (size_t at = 0; at < bytes.length && !draft->has_failed; at += PIECE)
        add_piece(draft,
                  (rg_str){bytes.data + at, (size_t)rg_min(PIECE, (int64_t)(bytes.length - at))});
    draft->size += bytes.length;
}

bool rg_draft_close(rg_draft *draft)
{
    flush(draft);
    if (draft->has_failed)
        return false;
    if (draft->options.is_durable && fdatasync(draft->descriptor) != 0)
        return fail(draft);
    int closed = close(draft->descriptor);
    draft->descriptor = -1;
    return closed == 0 || fail(draft);
}

void rg_draft_redirect(rg_draft *draft, const char *path)
{
    draft->path = path;
    struct stat old;
    int descriptor =
        stat(path, &old) == 0 ? open(draft->temporary, O_RDONLY | O_CLOEXEC | O_NOFOLLOW) : -1;
    if (descriptor >= 0) {
        inherit(descriptor, &old);
        close(descriptor);
    }
}

bool rg_draft_publish(rg_draft *draft)
{
    if (draft->temporary && rename(draft->temporary, draft->path) != 0)
        return fail(draft);
    draft->temporary = NULL;
    return true;
}

rg_draft *rg_draft_link(const rg_draft *draft)
{
    rg_draft *twin = RG_COPY_ARRAY(draft->arena, rg_draft, draft, 1);
    twin->temporary = NULL;
    rg_arena_defer(draft->arena, discard, twin);
    for (int attempt = 0; !twin->temporary; attempt++) {
        const char *name = temporary_path(draft, attempt);
        if (link(draft->temporary, name) == 0)
            twin->temporary = name;
        else if (errno != EEXIST)
            return NULL;
    }
    return twin;
}

bool rg_draft_write_whole(rg_arena *arena, const char *path, rg_str bytes, rg_error *error)
{
    rg_draft *draft = rg_draft_open(arena, path, bytes.length, (rg_draft_options){0}, error);
    if (draft)
        rg_draft_add(draft, bytes);
    return draft && rg_draft_close(draft) && rg_draft_publish(draft);
}
