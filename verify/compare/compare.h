/* Decides whether a new value is the old one, up to rounding.
 *
 * Kinds, types, shapes, integers, booleans, strings, floats of at most 8 bits, NaNs and infinities
 * must match exactly, except that an overflow which a float64 run does not have may disappear. Any
 * other element is allowed a floor of a few roundings of its type, plus three times the old graph's
 * own error at that element. docs/verification.md has the formula. */
#ifndef RG_VERIFY_COMPARE_COMPARE_H
#define RG_VERIFY_COMPARE_COMPARE_H

#include "ops/eval.h"

/* The old graph's own rounding error in one value. Zeroed, it is taken to have none. */
typedef struct rg_noise {
    rg_datum exact;   /* the value in a float64 run on the inputs that are compared */
    double **squares; /* for each tensor and element, the sum over the samples */
    int samples;
} rg_noise;

enum { RG_JITTER = 8 };

/* Adds a sample: the old graph's value, and the same from a float64 run. The first is for the
 * inputs that are compared, and must stay alive. Later ones are for those inputs moved by up to
 * RG_JITTER epsilons, and also show how far one rounding of the inputs would move the value. */
void rg_noise_add(rg_arena *arena, rg_noise *noise, rg_datum rounded, rg_datum exact);

typedef struct rg_difference {
    double excess;        /* the difference over what is allowed; infinite for an exact mismatch */
    double absolute;      /* the largest difference between elements */
    double relative;      /* the same, over the larger of the element and a typical one */
    double magnitude;     /* of the largest among the old value's first few floats */
    bool is_all_nan;      /* there are elements, and nothing was learned from them */
    bool is_drowned;      /* the old graph's own error is so large that it would hide another */
    bool may_be_rounding; /* it does not agree, but knowing more of the noise could change that */
    const char *where;    /* unless it agrees: "at [0,2], 1.5 became 1.7" */
} rg_difference;

static inline bool rg_difference_agrees(rg_difference difference)
{
    return difference.excess <= 1;
}

/* `tolerance` is a further relative error to allow, such as an approximation's. */
rg_difference rg_compare(rg_arena *arena, rg_datum before, rg_datum after, const rg_noise *noise,
                         double tolerance);

/* Allows no difference, not even in the sign of a zero. One NaN is as good as another. */
rg_difference rg_compare_bits(rg_arena *arena, rg_datum before, rg_datum after);

#endif
