/* How far an output of a converted model is from the f32 model's. */
#ifndef RG_VERIFY_NARROW_DEVIATION_H
#define RG_VERIFY_NARROW_DEVIATION_H

#include "ops/eval.h"

/* Both are infinite for another shape, and for a number that is no longer finite. */
typedef struct rg_deviation {
    double absolute; /* the largest difference between two floats */

    /* The same over the larger of the element and a typical one. For anything but floats, the share
     * of the elements that differ. */
    double relative;
    bool was_nan, was_number; /* of some element, to begin with */
    bool is_spoiled;          /* an element has become NaN or infinite */
} rg_deviation;

/* Raises `worst` to cover this pair. */
void rg_deviation_add(rg_arena *scratch, rg_deviation *worst, rg_datum before, rg_datum after);

#endif
