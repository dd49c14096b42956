#include "engine/narrow/spread.h"

#include "ir/elements.h"

/* The mildest mask in use is -10000, and a score has been added to it. */
static const double mildest_mask = -9000;

void rg_spread_add(rg_spread *spread, const rg_tensor *tensor)
{
    double run[RG_RUN], lowest = 0, largest = 0;
    for (int64_t at = 0; at < tensor->count; at += RG_RUN) {
        int64_t length = rg_min(RG_RUN, tensor->count - at);
        rg_load_reals(tensor, at, 1, length, run);
        for (int64_t i = 0; i < length; i++) {
            if (run[i] < lowest && run[i] > -INFINITY)
                lowest = run[i];
            if (fabs(run[i]) > largest && run[i] > mildest_mask && run[i] < INFINITY)
                largest = fabs(run[i]);
        }
    }
    spread->is_seen |= tensor->count > 0;
    spread->lowest = fmin(spread->lowest, lowest);
    spread->largest = fmax(spread->largest, largest);
    largest = fmax(largest, -lowest);
    if (largest > 0 && (spread->faintest == 0 || largest < spread->faintest))
        spread->faintest = largest;
}

double rg_least_normal(rg_dtype dtype)
{
    return rg_power_of_two(1 - rg_dtype_minifloat(dtype)->bias);
}

double rg_mask_floor(rg_dtype dtype)
{
    return -1.5 * rg_power_of_two(rg_dtype_minifloat(dtype)->bias);
}
