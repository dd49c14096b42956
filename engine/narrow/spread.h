/* How large and how small a value's numbers get, and what a 16-bit float makes of that. */
#ifndef RG_ENGINE_NARROW_SPREAD_H
#define RG_ENGINE_NARROW_SPREAD_H

#include "ir/tensor.h"

/* Of the finite elements of some tensors. Zeroed, it has seen none. */
typedef struct rg_spread {
    bool is_seen;
    double lowest;   /* at most 0 */
    double largest;  /* magnitude, leaving out what is negative enough to be a mask */
    double faintest; /* the least of the tensors' largest magnitudes that is not 0; or 0 */
} rg_spread;

void rg_spread_add(rg_spread *spread, const rg_tensor *tensor);

/* Below this magnitude a type loses digits. */
double rg_least_normal(rg_dtype dtype);

/* What stands in for a mask that is too negative for a type. It swamps a score that is added to it,
 * as the mask did, and the sum stays finite. */
double rg_mask_floor(rg_dtype dtype);

#endif
