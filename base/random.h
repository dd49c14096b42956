/* Seeded random numbers (SplitMix64): the same seed gives the same numbers everywhere. */
#ifndef RG_BASE_RANDOM_H
#define RG_BASE_RANDOM_H

#include <stdint.h>

typedef struct rg_random {
    uint64_t state;
} rg_random;

uint64_t rg_random_bits(rg_random *random);

/* In [0, bound), for a positive bound. */
int64_t rg_random_below(rg_random *random, int64_t bound);

/* In [low, high). */
double rg_random_uniform(rg_random *random, double low, double high);

/* Mean 0, variance 1. */
double rg_random_normal(rg_random *random);

/* Mean 0. */
void rg_random_normals(rg_random *random, double deviation, int64_t count, double *numbers);

#endif
