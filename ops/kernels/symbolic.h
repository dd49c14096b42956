/* The integer functions of ops/kernels/scalar.h on symbolic contents. What may wrap is unknown,
 * given that sizes, and the modest multiples of them that shape arithmetic forms, fit 32 bits. */
#ifndef RG_OPS_KERNELS_SYMBOLIC_H
#define RG_OPS_KERNELS_SYMBOLIC_H

#include "ops/infer.h"
#include "ops/kernels/scalar.h"

/* The number of elements of the first output if it can carry contents, otherwise 0. */
int rg_symbolic_count(const rg_infer *in);

/* A new list of an input's elements, broadcast to the first output, which can carry contents. */
rg_shape rg_symbolic_operand(rg_infer *in, int index);

/* f(x, y) for operands of type `dtype`. A unary function takes any number for `y`. */
rg_dim rg_symbolic_apply(rg_dims *dims, rg_fn fn, rg_dtype dtype, rg_dim x, rg_dim y);

/* What Cast makes of `x`, between integer types and bool. */
rg_dim rg_symbolic_cast(rg_dims *dims, rg_dim x, rg_dtype from, rg_dtype to);

#endif
