/* Strides make some axes useless when they are short: a speech model needs hundreds of samples for
 * one frame. Sizes for such an axis are chosen as multiples of its least one. */
#ifndef RG_VERIFY_INPUTS_LEAST_SIZE_H
#define RG_VERIFY_INPUTS_LEAST_SIZE_H

#include "ir/graph.h"

/* The first power of two at which `symbol` leaves none of the values empty. It is 1 if a small size
 * will do, or none. */
int64_t rg_least_size(const rg_model *model, rg_values values, rg_dim symbol);

#endif
