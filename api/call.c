#include "api/call.h"

#include <stdlib.h>

#include "base/system/process.h"

typedef struct call_frame {
    rg_call call; /* first, so that a call can be cast to its frame */
    rg_arena *root, *subject;
    bool has_result;
    bool (*work)(rg_call *, void *);
    void *arguments;
} call_frame;

typedef struct owned_buffer {
    rg_buffer buffer; /* first, likewise */
    rg_arena *arena;
} owned_buffer;

/* The one error that is not allocated. */
static const rg_error no_memory = {RG_FAULT_MEMORY, "out of memory"};

static bool start_work(void *context)
{
    call_frame *self = context;
    self->call.scratch = rg_arena_child(self->root);
    return self->work(&self->call, self->arguments);
}

static bool guard_root(void *context)
{
    call_frame *self = context;
    return rg_arena_guard(self->root, start_work, self, self->call.error);
}

/* The subject's guard is the outer one: an escape to it passes only the root's, and the root is
 * then freed. */
static bool guard_subject(void *context)
{
    call_frame *self = context;
    return self->subject ? rg_arena_guard(self->subject, guard_root, self, self->call.error)
                         : guard_root(self);
}

rg_error *rg_call_run(rg_arena *subject, bool (*work)(rg_call *, void *), void *arguments)
{
    rg_error error = no_memory;
    call_frame self = {{.error = &error},
                       .root = rg_arena_new(),
                       .subject = subject,
                       .work = work,
                       .arguments = arguments};
    bool done = self.root && rg_in_c_locale(guard_subject, &self);
    rg_arena_free(done && self.has_result ? self.call.scratch : self.root);
    if (done)
        return NULL;

    rg_error *copy = malloc(sizeof *copy);
    if (!copy)
        return (rg_error *)&no_memory;
    *copy = error;
    return copy;
}

rg_arena *rg_call_result_arena(rg_call *call)
{
    call_frame *self = (call_frame *)call;
    self->has_result = true;
    return self->root;
}

rg_buffer *rg_call_result_buffer(rg_call *call, rg_str bytes)
{
    rg_arena *arena = rg_call_result_arena(call);
    owned_buffer *owned = RG_NEW(arena, owned_buffer);
    *owned = (owned_buffer){{bytes.data, bytes.length}, arena};
    return &owned->buffer;
}

bool rg_call_read_options(rg_call *call, const void *given, void *options, size_t size)
{
    memset(options, 0, size);
    if (!given)
        return true;

    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size)
        return rg_fail(call->error, "the options' `size` is not set");
    for (size_t at = size; at < given_size; at++)
        if (((const char *)given)[at])
            return rg_fail(call->error, "the options need a library newer than %s", rg_version());
    memcpy(options, given, given_size < size ? given_size : size);
    return true;
}

const char *rg_version(void)
{
    return RG_VERSION;
}

rg_status rg_error_status(const rg_error *error)
{
    static const rg_status statuses[] = {
        [RG_FAULT_NONE] = RG_STATUS_OK,
        [RG_FAULT_INVALID] = RG_STATUS_INVALID,
        [RG_FAULT_UNSUPPORTED] = RG_STATUS_UNSUPPORTED,
        [RG_FAULT_MEMORY] = RG_STATUS_MEMORY,
        [RG_FAULT_CANCELLED] = RG_STATUS_CANCELLED,
        [RG_FAULT_REFUTED] = RG_STATUS_REFUTED,
    };
    return error ? statuses[error->fault] : RG_STATUS_OK;
}

const char *rg_error_message(const rg_error *error)
{
    return error ? error->message : "";
}

void rg_error_free(rg_error *error)
{
    if (error != &no_memory)
        free(error);
}

void rg_buffer_free(rg_buffer *buffer)
{
    if (buffer)
        rg_arena_free(((owned_buffer *)buffer)->arena);
}
