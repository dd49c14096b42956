/* Files connect values by name, so after edits the names must be made to tell the truth again. */
#ifndef RG_IR_NAMES_H
#define RG_IR_NAMES_H

#include "ir/graph.h"

/* Names the new values and nodes of the main graph and its subgraphs, and renames values that clash
 * within a graph or with an enclosing one. Inputs and outputs of the main graph, pinned values and
 * nodes that were read from a file keep their names. Deterministic, and a second call does nothing.
 */
void rg_model_assign_names(rg_model *model);

#endif
