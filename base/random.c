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

/* Marsaglia's polar method, which gives two numbers for one logarithm. */
void rg_random_normals(rg_random *random, double deviation, int64_t count, double *numbers)
{
    for (int64_t i = 0; i < count;) {
        double x = rg_random_uniform(random, -1, 1), y = rg_random_uniform(random, -1, 1);
        double square = x * x + y * y;
        if (square >= 1 || square == 0)
            continue;
        double scale = deviation * sqrt(-2 * log(square) / square);
        numbers[i++] = x * scale;
        if (i < count)
            numbers[i++] = y * scale;
    }
}

double rg_random_normal(rg_random *random)
{
    double number;
    rg_random_normals(random, 1, 1, &number);
    return number;
}
