/* Small tensors that take the place of weights. Making one reads little of the weight. */
#ifndef RG_VERIFY_REWRITES_STAND_IN_H
#define RG_VERIFY_REWRITES_STAND_IN_H

#include "ir/tensor.h"

enum { RG_LEAST_SHRUNK_SIZE = 4 };

/* For a weight of numbers. Floats keep a product's results near the size of its inputs, and are
 * positive if the weight seems to be, as a variance must. Wide integers can index a shrunk axis. */
const rg_tensor *rg_random_stand_in(rg_arena *arena, const rg_tensor *weight, rg_ints dims,
                                    uint64_t seed);

/* The leading corner, which of a uniform, triangular or counting weight is one too. No dimension
 * may be larger than the weight's. */
const rg_tensor *rg_cropped_stand_in(rg_arena *arena, const rg_tensor *weight, rg_ints dims);

#endif
