/* Small tensors that take the place of weights.
 * Only rg_marked_stand_in reads all of a large weight. */
#ifndef RG_VERIFY_REWRITES_STAND_IN_H
#define RG_VERIFY_REWRITES_STAND_IN_H

#include "ir/tensor.h"

enum { RG_LEAST_SHRUNK_SIZE = 4 };

/* The kinds of element that random numbers lack, and that a rule may not have thought of. */
typedef enum rg_oddity {
    RG_HAS_NEGATIVE = 1 << 0,
    RG_HAS_ZERO = 1 << 1,
    RG_HAS_INFINITY = 1 << 2,
    RG_HAS_MINUS_INFINITY = 1 << 3,
    RG_HAS_NAN = 1 << 4,
} rg_oddity;

/* Among all the elements of a small weight, or the first few of a large one. */
unsigned rg_weight_oddities(const rg_tensor *weight);

/* For a weight of numbers, whose oddities it has too. Floats keep a product's results near the size
 * of its inputs. Wide integers can index a shrunk axis. */
const rg_tensor *rg_random_stand_in(rg_arena *arena, const rg_tensor *weight, rg_ints dims,
                                    uint64_t seed);

/* The leading corner, which of a uniform, triangular or counting weight is one too. No dimension
 * may be larger than the weight's. */
const rg_tensor *rg_cropped_stand_in(rg_arena *arena, const rg_tensor *weight, rg_ints dims);

/* The corner, but ending in the weight's least and greatest elements if it lacks them. */
const rg_tensor *rg_marked_stand_in(rg_arena *arena, const rg_tensor *weight, rg_ints dims);

/* All its numbers are the same. */
bool rg_weight_is_fill(const rg_tensor *weight);

#endif
