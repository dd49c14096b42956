/* Builds nodes in the attempt's draft, in the spelling of the model's opset. Each function gives
 * the new value, or reports why not and gives unknown. */
#ifndef RG_ENGINE_MATCH_EMIT_H
#define RG_ENGINE_MATCH_EMIT_H

#include "engine/match/attempt.h"

/* With `outputs`, the list of names that a line gives them, the result is a list too. */
rg_object rg_emit_operator(rg_attempt *attempt, const rg_scope *scope, const rg_expr *call,
                           const rg_expr *outputs);

rg_object rg_emit_arithmetic(rg_attempt *attempt, const rg_expr *expr, rg_object operands);

/* The first form whose guards hold and that can be built. */
rg_object rg_emit_form(rg_attempt *attempt, const rg_define *define, rg_object arguments);

#endif
