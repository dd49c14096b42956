/* The filters that resampling operators weigh an element with, given its distance in elements. */
#ifndef RG_OPS_KERNELS_INTERPOLATION_H
#define RG_OPS_KERNELS_INTERPOLATION_H

#include <math.h>

/* In the order in which operators list their modes. Linear reaches 1 element, and cubic 2. */
enum { RG_NEAREST, RG_LINEAR, RG_CUBIC };

/* `a` is the slope of the cubic at a distance of 1. */
static inline double rg_interpolation_weight(int mode, double distance, double a)
{
    double x = fabs(distance);
    if (mode == RG_LINEAR)
        return x < 1 ? 1 - x : 0;
    if (x <= 1)
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0;
}

#endif
