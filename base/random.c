#include "base/random.h"

#include <math.h>

#include "base/span.h"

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

/* Marsaglia's polar method, which gives two numbers for one logarithm. The points are drawn first,
 * without a branch on their rejection, so that the logarithms can follow each other closely. */
void rg_random_normals(rg_random *random, double deviation, int64_t count, double *numbers)
{
    enum { BATCH = 64 };
    double x[BATCH], y[BATCH], square[BATCH];
    for (int64_t at = 0; at < count;) {
        int64_t pairs = rg_min(BATCH, (count - at + 1) / 2);
        for (int64_t i = 0; i < pairs; i += (square[i] < 1) & (square[i] > 0)) {
            x[i] = rg_random_uniform(random, -1, 1);
            y[i] = rg_random_uniform(random, -1, 1);
            square[i] = x[i] * x[i] + y[i] * y[i];
        }
        for (int64_t i = 0; i < pairs; i++) {
            double scale = deviation * sqrt(-2 * log(square[i]) / square[i]);
            numbers[at++] = x[i] * scale;
            if (at < count)
                numbers[at++] = y[i] * scale;
        }
    }
}

double rg_random_normal(rg_random *random)
{
    double number;
    rg_random_normals(random, 1, 1, &number);
    return number;
}
