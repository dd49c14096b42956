/* Finds the branch that an If takes whenever the model runs.
 *
 * PyTorch exports `squeeze(axis)` of a dynamic axis as an If whose branches give different ranks.
 * A later node often takes only one of them, and then the other branch can only lead to a failure.
 */
#ifndef RG_ENGINE_ANALYSIS_BRANCHES_H
#define RG_ENGINE_ANALYSIS_BRANCHES_H

#include "ir/graph.h"

/* The branch that a valid If takes if the facts of its condition decide that, or NULL. */
const rg_graph *rg_decided_branch(const rg_node *node);

/* The one branch after which the rest of the If's graph can run, or NULL. No fact is changed. */
const rg_graph *rg_viable_branch(rg_node *node, rg_arena *scratch);

#endif
