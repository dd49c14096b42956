/* Passes the progress of a run or a check on to the caller's callbacks. */
#ifndef RG_API_WATCH_H
#define RG_API_WATCH_H

#include "api/regraft.h"
#include "base/system/process.h"

typedef struct rg_watch {
    const char *phase;
    rg_monitor monitor;
    double next_call;
} rg_watch;

static inline bool rg_watch_is_cancelled(const rg_watch *watch)
{
    return watch->monitor.is_cancelled && watch->monitor.is_cancelled(watch->monitor.context);
}

/* A `progress` callback whose context is an rg_watch. It passes on the first call, and then at most
 * a hundred a second: the caller's callbacks may have to wait for a lock, as Python's do. */
static inline bool rg_watch_relay(void *context, size_t done, size_t total)
{
    rg_watch *watch = context;
    if (rg_now() < watch->next_call)
        return true;
    if (watch->monitor.on_progress)
        watch->monitor.on_progress(watch->monitor.context,
                                   &(rg_progress){watch->phase, done, total});
    if (rg_watch_is_cancelled(watch))
        return false;
    watch->next_call = rg_now() + 0.01;
    return true;
}

#endif
