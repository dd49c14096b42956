/* Answers questions about a resolved pattern that need no model. */
#ifndef RG_ENGINE_LANGUAGE_PATTERN_INFO_H
#define RG_ENGINE_LANGUAGE_PATTERN_INFO_H

#include "engine/language/rule.h"

/* The most operators that the clause's pattern can match. */
int rg_pattern_size(const rg_clause *clause);

/* Whether the parameters and guards of a form determine everything in its pattern. */
bool rg_form_is_emittable(const rg_clause *form, int parameter_count);

typedef struct rg_operator_test {
    bool (*admits)(void *context, const char *domain, const char *op_type);
    void *context;
    rg_map known; /* the answers for definitions */
} rg_operator_test;

/* False only if every way to build the replacement calls an operator that is not admitted. */
bool rg_can_emit_with(rg_operator_test *test, const rg_expr *replacement);

/* The clauses and those of all definitions that they lead to, keyed by their addresses. */
rg_map rg_clauses_reached(rg_arena *arena, const rg_clauses *clauses);

/* The calls of declared operators that these cases may emit, through definitions too. */
rg_exprs rg_declared_calls(rg_arena *arena, const rg_ruleset *set, const rg_clauses *cases);

#endif
