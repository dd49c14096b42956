/* Computes the value of an expression. While a draft is open, operators, forms and arithmetic on
 * tensors add nodes to it; otherwise they are unknown. */
#ifndef RG_ENGINE_MATCH_EVALUATE_H
#define RG_ENGINE_MATCH_EVALUATE_H

#include "engine/match/attempt.h"

rg_object rg_evaluate(rg_attempt *attempt, const rg_scope *scope, const rg_expr *expr);

/* The expressions as one list, with each *list spliced in. */
rg_object rg_evaluate_all(rg_attempt *attempt, const rg_scope *scope, rg_expr *const *exprs,
                          int count);

/* `sign` is one of RG_EXPR_ADD to RG_EXPR_REMAINDER. For numbers, and for adding lists. */
rg_object rg_calculate(rg_attempt *attempt, rg_expr_kind sign, rg_object a, rg_object b);

#endif
