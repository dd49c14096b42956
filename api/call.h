/* The way into the library. Every public function that can fail is a `work` function run by
 * rg_call_run, which gives it the C locale, guards its allocations and turns its failure into an
 * error that the caller owns. */
#ifndef RG_API_CALL_H
#define RG_API_CALL_H

#include "api/regraft.h"
#include "base/arena.h"
#include "base/span.h"

typedef struct rg_call {
    rg_arena *scratch; /* freed when the call returns */
    rg_error *error;
} rg_call;

/* `subject` is the arena of the handle that the call works on, or NULL. */
rg_error *rg_call_run(rg_arena *subject, bool (*work)(rg_call *call, void *arguments),
                      void *arguments);

/* The root arena for the one handle that a call hands out. It outlives the call only on success. */
rg_arena *rg_call_result_arena(rg_call *call);

/* Makes `bytes`, which live in the result arena, the call's result. */
rg_buffer *rg_call_result_buffer(rg_call *call, rg_str bytes);

/* Copies a caller's options struct, which may be older than ours or NULL, and zeroes the rest.
 * Fails when its size is not set, or when it is newer and uses a field that we lack.
 * A field added after a release must start beyond that release's `sizeof`, not in its padding. */
bool rg_call_read_options(rg_call *call, const void *given, void *options, size_t size);

#endif
