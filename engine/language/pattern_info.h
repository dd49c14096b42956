/* Answers questions about a resolved pattern that need no model. */
#ifndef RG_ENGINE_LANGUAGE_PATTERN_INFO_H
#define RG_ENGINE_LANGUAGE_PATTERN_INFO_H

#include "engine/language/rule.h"

/* A clause, and the call that its parameters stand for. */
typedef struct rg_caller {
    const rg_clause *clause;
    const rg_expr *call;
    const struct rg_caller *outer;
} rg_caller;

/* The most operators that the clause's pattern can match. */
int rg_pattern_size(const rg_clause *clause);

/* Whether the parameters and guards of a form determine everything in its pattern. */
bool rg_form_is_emittable(const rg_clause *form, int parameter_count);

/* False only if the pattern's first root cannot be a node of this operator. */
bool rg_pattern_may_start_at(const rg_clause *clause, const char *domain, const char *op_type);

/* The clauses and those of all definitions that they lead to, keyed by their addresses. */
rg_map rg_clauses_reached(rg_arena *arena, const rg_clauses *clauses);

/* The calls of declared operators that these cases may emit, through definitions too. */
rg_exprs rg_declared_calls(rg_arena *arena, const rg_ruleset *set, const rg_clauses *cases);

#endif
