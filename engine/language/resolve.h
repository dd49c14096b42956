/* Decides what every name and call in a parsed rule means, and reports the mistakes that need no
 * model to be seen: unknown operators, attributes and functions, wrong arity, unbound names. */
#ifndef RG_ENGINE_LANGUAGE_RESOLVE_H
#define RG_ENGINE_LANGUAGE_RESOLVE_H

#include "engine/language/rule.h"

/* Resolves all that has been read since the last call. */
bool rg_ruleset_resolve(rg_ruleset *set, rg_error *error);

/* For a rule's examples: a clause with a `pattern` alone, or with a `result` alone, which may hold
 * samples. The set is not modified. */
bool rg_resolve_example(const rg_ruleset *set, rg_arena *arena, rg_clause *clause, rg_error *error);

/* Fails, with a suggestion, unless an operator is spelled so. */
bool rg_require_operator(const rg_ruleset *set, rg_arena *arena, rg_span span, const char *spelling,
                         rg_error *error);

/* Fails unless some version of the operator has the inputs and parameters that the call names. */
bool rg_check_operator_call(const rg_ruleset *set, rg_arena *arena, const rg_expr *call,
                            rg_error *error);

#endif
