/* How an operator treats the axes of its operands, so that a node can be put to work on tensors
 * whose axes stand in another order. Each record says it once, in its `axes` function. */
#ifndef RG_OPS_AXES_H
#define RG_OPS_AXES_H

#include "ops/infer.h"

/* The results have the axes of the operands, which broadcast against each other. A result of lower
 * rank has lost the named ones. */
struct rg_axes {
    int operands;        /* that many of the first inputs; the others hold nothing about axes */
    int fixed;           /* that many of the last axes must keep their places */
    const char *naming;  /* the parameter that names axes, or NULL */
    const char *listing; /* the one with an entry for each axis, or several such runs; or NULL */
};

/* False if the node's record does not say. An elementwise operator need not. */
bool rg_infer_axes_use(rg_infer *in, rg_axes *axes);

/* ---- For records ---- */

/* It works on its first input, along `axis`. */
bool rg_axes_along(rg_infer *in, rg_axes *axes);

/* It works on all its inputs alike, along `axis`. */
bool rg_axes_all_along(rg_infer *in, rg_axes *axes);

/* It works on its first input, over `axes`. */
bool rg_axes_over(rg_infer *in, rg_axes *axes);

/* It works on all its inputs, and takes the axes from `axis` on as one row. */
bool rg_axes_from(rg_infer *in, rg_axes *axes);

#endif
