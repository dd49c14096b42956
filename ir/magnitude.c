#include "ir/magnitude.h"

#include <math.h>

#include "base/simd.h"
#include "ir/elements.h"

RG_WIDE_LOOPS
static double largest_magnitude(const rg_tensor *tensor)
{
    double run[RG_RUN], largest = 0;
    for (int64_t start = 0; start < tensor->count && largest < INFINITY; start += RG_RUN) {
        int64_t count = rg_min(RG_RUN, tensor->count - start);
        rg_load_reals(tensor, start, 1, count, run);
#pragma omp simd reduction(max : largest)
        for (int64_t i = 0; i < count; i++) {
            double size = isnan(run[i]) ? INFINITY : fabs(run[i]);
            largest = size > largest ? size : largest;
        }
    }
    return largest;
}

/* A function with clones would be exported, whatever its visibility. */
double rg_largest_magnitude(const rg_tensor *tensor)
{
    return largest_magnitude(tensor);
}

bool rg_survives_double(rg_dtype dtype, double magnitude)
{
    return magnitude < ldexp(1, (int)rg_min(rg_dtype_bits(dtype) - rg_dtype_is_signed(dtype), 53));
}
