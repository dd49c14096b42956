/* Files connect values by name, so after edits the names must be made to tell the truth again. */
#ifndef RG_IR_NAMES_H
#define RG_IR_NAMES_H

#include "ir/graph.h"

/* Names the new values of all graphs and function bodies, and renames the values and nodes whose
 * names clash. Pinned values keep theirs, and so do the inputs and outputs of every graph but those
 * of ONNX's control flow. Where one such name would hide another that is needed, an Identity is
 * added, which is not bound. A node that was read from a file wins over a new one.
 * Deterministic; a second call does nothing. */
void rg_model_assign_names(rg_model *model);

#endif
