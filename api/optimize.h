/* What rg_optimize does, as a part of another call. */
#ifndef RG_API_OPTIMIZE_H
#define RG_API_OPTIMIZE_H

#include "api/call.h"

struct rg_watcher;

/* The report is in the call's result arena. NULL on failure. */
const rg_report *rg_optimize_watched(rg_call *call, rg_model *model, const rg_rules *rules,
                                     const rg_optimize_options *options,
                                     const struct rg_watcher *watcher);

#endif
