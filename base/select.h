/* Order statistics in linear time, for when a sort would be most of the cost. */
#ifndef RG_BASE_SELECT_H
#define RG_BASE_SELECT_H

#include <stdint.h>

/* What would be at `rank` if the numbers were sorted. It reorders them. None may be NaN. */
double rg_select(double *numbers, int64_t count, int64_t rank);

#endif
