#include "verify/rules/vocabulary.h"

#include "engine/language/pattern_info.h"

/* A string counts too, since guards name operators so. */
static void collect(rg_arena *arena, const rg_expr *expr, rg_vocabulary *words)
{
    if (!expr)
        return;
    bool has_name = expr->kind == RG_EXPR_OPERATOR || expr->kind == RG_EXPR_STRING;
    const char *name = has_name ? expr->name : rg_expr_operator(expr);
    const rg_op *op = name ? rg_op_find("", name) : NULL;
    if (op)
        rg_vec_push(arena, &words->operators, op);
    if (expr->kind == RG_EXPR_INTEGER || expr->kind == RG_EXPR_REAL)
        rg_vec_push(arena, &words->numbers,
                    expr->kind == RG_EXPR_REAL ? expr->real : (double)expr->integer);
    for (int i = 0; i < expr->count; i++)
        collect(arena, expr->items[i], words);
}

static void collect_reached(rg_arena *arena, const rg_clauses *clauses, const rg_map *reached,
                            rg_vocabulary *words)
{
    for (size_t i = 0; i < clauses->count; i++) {
        const rg_clause *clause = clauses->items[i];
        if (reached && !rg_map_get(reached, RG_KEY(clause)))
            continue;
        collect(arena, clause->pattern, words);
        collect(arena, clause->result, words);
        for (size_t j = 0; j < clause->guards.count; j++)
            collect(arena, clause->guards.items[j], words);
    }
}

rg_vocabulary rg_vocabulary_of(rg_arena *arena, const rg_ruleset *set, const rg_rule *rule)
{
    rg_vocabulary words = {0};
    rg_map reached = rg_clauses_reached(arena, &rule->cases);
    collect_reached(arena, &rule->cases, NULL, &words);
    for (size_t i = 0; i < set->defines.count; i++)
        collect_reached(arena, &set->defines.items[i]->clauses, &reached, &words);
    return words;
}
