/* What rounding a tensor of doubles to a narrower float type would do to it. */
#ifndef RG_IR_ROUNDING_H
#define RG_IR_ROUNDING_H

#include "ir/tensor.h"

typedef struct rg_rounding {
    bool stays_finite;
    bool is_close_to_each;    /* no element loses more than an epsilon of itself */
    bool is_close_to_largest; /* none loses more than an epsilon of the largest */
} rg_rounding;

/* `dtype` is an arithmetic float type. The memory needed does not grow with the tensor. */
rg_rounding rg_survey_rounding(rg_arena *scratch, const rg_tensor *exact, rg_dtype dtype);

/* Whether some channel has elements other than 0, but none that is a normal number of `dtype`. A
 * channel is all the elements that one element of a tensor of shape `factors` is broadcast to. */
bool rg_channel_underflows(rg_arena *scratch, const rg_tensor *exact, rg_ints factors,
                           rg_dtype dtype);

#endif
