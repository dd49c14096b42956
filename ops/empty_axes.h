/* Finds the axes of a model's inputs that cannot be empty, where no single node shows it.
 *
 * A computed entry of a Reshape's target is a size only if it is not 0. So each axis that such an
 * entry depends on is supposed to be empty, and if some node then fails, it is not. */
#ifndef RG_OPS_EMPTY_AXES_H
#define RG_OPS_EMPTY_AXES_H

#include "ir/graph.h"

/* For a model that has just been inferred from scratch, and is so again afterwards. */
void rg_model_rule_out_empty_axes(rg_model *model);

#endif
