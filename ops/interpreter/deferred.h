/* Large weights that are rearranged, joined, scaled or added are not computed at once. The result
 * is a deferred tensor (ir/tensor.h): it remembers how, and any part of it is computed when it is
 * read. So rewriting costs no memory, and the writer streams the result out a piece at a time. */
#ifndef RG_OPS_INTERPRETER_DEFERRED_H
#define RG_OPS_INTERPRETER_DEFERRED_H

#include "ir/graph.h"

/* The node's outputs on these inputs, each as a deferred tensor that lasts as long as the model.
 * NULL when it is not worth it or cannot be done, and then the node is to be evaluated as usual.
 * With `widen`, arithmetic gives f64, as in rg_eval_options. */
const rg_tensor **rg_defer_node(const rg_node *node, const rg_tensor *const *inputs, bool widen,
                                rg_arena *scratch);

/* A deferred tensor of floats, rounded to a float type. */
const rg_tensor *rg_deferred_round(rg_arena *arena, const rg_tensor *tensor, rg_dtype dtype);

/* The tensor that this one only rearranges or cuts, which is quicker to read; or else itself. */
const rg_tensor *rg_deferred_source(const rg_tensor *tensor);

#endif
