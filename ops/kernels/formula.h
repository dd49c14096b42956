/* The functions of ops/kernels/scalar.h applied to runs and to whole tensors, and the formula that
 * an elementwise node stands for. */
#ifndef RG_OPS_KERNELS_FORMULA_H
#define RG_OPS_KERNELS_FORMULA_H

#include "ops/infer.h"
#include "ops/kernels/scalar.h"

/* The formula of a node of ops/families/elementwise.c, which is folded over its inputs from the
 * left. Mean gives that of Sum. Clip has one only on floats, with known bounds, and it reads the
 * first input alone. False for any other node. */
bool rg_formula_of(const rg_infer *in, rg_formula *formula);

/* xs[i] = f(xs[i], ys[i]). A unary function does not read `ys`. The second returns false on a
 * division by zero. */
void rg_apply_reals(rg_formula formula, double *restrict xs, const double *restrict ys,
                    int64_t count);
bool rg_apply_ints(rg_fn fn, bool is_u64, int64_t *restrict xs, const int64_t *restrict ys,
                   int64_t count);

/* to = f(x, y), with both broadcast to `to`, which may be `x`. The three may have different number
 * types, and `y` is NULL for a unary function. False on an integer division by zero. */
bool rg_apply(rg_formula formula, const rg_tensor *x, const rg_tensor *y, rg_tensor *to);

/* The range of an integer type or of bool, with a u64 as its bits. */
int64_t rg_int_lowest(rg_dtype dtype);
int64_t rg_int_highest(rg_dtype dtype);

#endif
