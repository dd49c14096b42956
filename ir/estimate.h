/* What a symbolic size comes to, roughly, when each symbol is given a value.
 *
 * It never fails: values that contradict each other, or that overflow an integer, still give a
 * number. So it serves estimates, and proves nothing. */
#ifndef RG_IR_ESTIMATE_H
#define RG_IR_ESTIMATE_H

#include "ir/dim.h"

/* `size_of` is also asked about an unknown size. */
typedef struct rg_symbol_sizes {
    double (*size_of)(void *context, rg_dim symbol);
    void *context;
} rg_symbol_sizes;

double rg_dim_estimate(rg_dim dim, const rg_symbol_sizes *sizing);

#endif
