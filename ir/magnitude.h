/* How large a tensor's elements are. */
#ifndef RG_IR_MAGNITUDE_H
#define RG_IR_MAGNITUDE_H

#include "ir/tensor.h"

/* The largest absolute value; infinite if there is a NaN, and 0 for no elements. */
double rg_largest_magnitude(const rg_tensor *tensor);

/* Whether the integer type and float64 both hold every whole number up to that magnitude. */
bool rg_survives_double(rg_dtype dtype, double magnitude);

#endif
