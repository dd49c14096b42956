/* The activation that FusedConv and FusedGemm name in their attributes. */
#ifndef RG_OPS_KERNELS_ACTIVATION_H
#define RG_OPS_KERNELS_ACTIVATION_H

#include "ops/eval.h"
#include "ops/kernels/scalar.h"

/* COPY for a node that has none. */
bool rg_activation_of(rg_eval *ev, rg_formula *formula);

/* Stores the accumulator `sums` in `output`, through the node's activation if it has one. */
bool rg_activate(rg_eval *ev, const rg_tensor *sums, rg_tensor *output);

#endif
