/* Stands in for an operator that cannot be evaluated, so that the graphs around it can be compared.
 *
 * It is an arbitrary function, fixed by the operator's name and attributes. It depends on every
 * element of its inputs, and smoothly on floats, so that rounding stays rounding. */
#ifndef RG_OPS_INTERPRETER_UNKNOWN_H
#define RG_OPS_INTERPRETER_UNKNOWN_H

#include "ops/eval.h"

/* Whether the node is neither a function call nor an operator with a kernel. */
bool rg_node_is_unknown(const rg_node *node);

/* Equal for nodes that stand for the same function. */
uint64_t rg_unknown_identity(const rg_node *node);

/* As rg_eval_node, for a node without subgraphs. Shapes that neither inference nor the file gives
 * are guessed from the inputs. */
void rg_eval_unknown(const rg_node *node, const rg_datum *inputs, rg_datum *outputs, bool widen,
                     rg_arena *results);

#endif
