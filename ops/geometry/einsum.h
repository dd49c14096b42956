/* Einsum's equation, parsed. */
#ifndef RG_OPS_GEOMETRY_EINSUM_H
#define RG_OPS_GEOMETRY_EINSUM_H

#include "ops/infer.h"

/* A label for each axis of each input, and then of the output, with ellipses and an implicit output
 * spelled out. NULL if a rank is unknown or the equation is invalid. */
const rg_ints *rg_einsum_subscripts(rg_infer *in);

#endif
