/* Checks a model that is about to be written. */
#ifndef RG_IR_CHECK_H
#define RG_IR_CHECK_H

#include "ir/graph.h"

/* The invariants of ir/invariants.h hold, every value that is read is defined earlier, and
 * every name leads to the value that is meant. */
bool rg_model_check(const rg_model *model, rg_error *error);

#endif
