/* Short names, such as `matmul3`, for values whose own names would drown a listing. */
#ifndef RG_IR_SHORT_NAMES_H
#define RG_IR_SHORT_NAMES_H

#include "ir/graph.h"

/* By value id, and NULL where the value's own name serves. None is the name of another value, and
 * one file always gives the same ones. */
const char **rg_short_names(rg_arena *arena, const rg_model *model);

#endif
