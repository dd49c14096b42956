/* Time, for measuring how long work takes. No result may depend on it. */
#ifndef RG_BASE_CLOCK_H
#define RG_BASE_CLOCK_H

#include <time.h>

/* Seconds since some fixed moment. */
static inline double rg_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
