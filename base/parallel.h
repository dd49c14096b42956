/* Spreads a loop over the processor's cores. No thread outlives the call. */
#ifndef RG_BASE_PARALLEL_H
#define RG_BASE_PARALLEL_H

#include <stdint.h>

/* Calls `work` on ranges that together cover [0, count), none much shorter than `grain`. It must
 * not allocate from an arena. What no thread can be started for is done by the caller. */
void rg_parallel_for(int64_t count, int64_t grain,
                     void (*work)(void *context, int64_t start, int64_t count), void *context);

#endif
