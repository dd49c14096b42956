#include "base/random.h"

#include <math.h>

uint64_t rg_random_bits(rg_random *random)
{
    uint64_t bits = random->state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBu;
    return bits ^ (bits >> 31);
}

int64_t rg_random_below(rg_random *random, int64_t bound)
{
    return (int64_t)(rg_random_bits(random) % (uint64_t)bound);
}

double rg_random_uniform(rg_random *random, double low, double high)
{
    return low + (high - low) * ((double)(rg_random_bits(random) >> 11) * 0x1p-53);
}

double rg_random_normal(rg_random *random)
{
    double radius = sqrt(-2 * log(1 - rg_random_uniform(random, 0, 1)));
    return radius * cos(rg_random_uniform(random, 0, 2 * M_PI));
}
