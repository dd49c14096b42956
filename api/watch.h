/* Passes the progress of a run or a check on to the caller's callbacks. */
#ifndef RG_API_WATCH_H
#define RG_API_WATCH_H

#include "api/regraft.h"

typedef struct rg_watch {
    const char *phase;
    void (*on_progress)(void *context, const rg_progress *progress);
    bool (*is_cancelled)(void *context);
    void *context;
} rg_watch;

/* A `progress` callback whose context is an rg_watch. */
static inline bool rg_watch_relay(void *context, size_t done, size_t total)
{
    const rg_watch *watch = context;
    if (watch->on_progress)
        watch->on_progress(watch->context, &(rg_progress){watch->phase, done, total});
    return !watch->is_cancelled || !watch->is_cancelled(watch->context);
}

#endif
