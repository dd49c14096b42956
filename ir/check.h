/* Tests the invariants that ir/graph.h states, for a model that is about to be written. */
#ifndef RG_IR_CHECK_H
#define RG_IR_CHECK_H

#include "ir/graph.h"

/* Use lists agree with the reads, every value that is read is defined earlier and in scope, and
 * every name leads to the value that is meant. */
bool rg_model_check(const rg_model *model, rg_error *error);

#endif
