/* Files connect values by name, so after edits the names must be made to tell the truth again. */
#ifndef RG_IR_NAMES_H
#define RG_IR_NAMES_H

#include "ir/graph.h"

/* Names the new values of all graphs and function bodies, and renames the values and nodes whose
 * names clash. Inputs and outputs of the main graph and pinned values keep theirs, and a node that
 * was read from a file wins over a new one. Deterministic; a second call does nothing. */
void rg_model_assign_names(rg_model *model);

#endif
