#include "engine/language/pattern_info.h"

#include "ops/declared.h"

static int size_of(const rg_expr *expr)
{
    enum { LARGEST = 1 << 20 };
    if (!expr || (!expr->is_pattern && expr->kind != RG_EXPR_ASSIGN && expr->kind != RG_EXPR_BLOCK))
        return 0;
    if (expr->kind == RG_EXPR_CHOICE)
        return (int)rg_max(size_of(expr->items[0]), size_of(expr->items[1]));

    int64_t size = expr->kind == RG_EXPR_OPERATOR || expr->kind == RG_EXPR_ANY_OPERATOR ||
                   rg_expr_operator(expr);
    for (size_t i = 0; expr->kind == RG_EXPR_FORM && i < expr->define->clauses.count; i++)
        size = rg_max(size, expr->define->clauses.items[i]->size);
    for (int i = 0; i < expr->count; i++)
        size += size_of(expr->items[i]);
    return (int)rg_min(size, LARGEST);
}

int rg_pattern_size(const rg_clause *clause)
{
    return size_of(clause->pattern);
}

/* ---- Emitting a form ---- */

static void mark_names(const rg_expr *expr, bool *bound)
{
    if (expr && expr->kind == RG_EXPR_NAME)
        bound[expr->slot] = true;
    for (int i = 0; expr && i < expr->count; i++)
        mark_names(expr->items[i], bound);
}

/* Also marks the names that the expression binds on its way. */
static bool has_value(const rg_expr *expr, bool *bound)
{
    if (!expr)
        return true;
    if (expr->kind == RG_EXPR_NAME || expr->kind == RG_EXPR_WILDCARD)
        return expr->kind == RG_EXPR_NAME && bound[expr->slot];
    if (expr->kind == RG_EXPR_KEYWORD && expr->items[0]->kind == RG_EXPR_WILDCARD)
        return true; /* left at its default */
    if (expr->kind == RG_EXPR_ASSIGN || (expr->kind == RG_EXPR_IN && expr->is_pattern)) {
        bool known = has_value(expr->items[1], bound);
        mark_names(expr->items[0], bound);
        return known;
    }
    if (expr->kind == RG_EXPR_COMPREHENSION)
        mark_names(expr->items[1], bound);
    for (int i = 0; i < expr->count; i++)
        if (!has_value(expr->items[i], bound))
            return false;
    return true;
}

static bool have_values(const rg_exprs *guards, bool *bound)
{
    for (size_t i = 0; i < guards->count; i++)
        if (!has_value(guards->items[i], bound))
            return false;
    return true;
}

bool rg_form_is_emittable(const rg_clause *form, int parameter_count)
{
    bool bound[RG_MAX_NAMES] = {0};
    memset(bound, true, (size_t)parameter_count);
    return have_values(&form->guards, bound) && have_values(&form->emit_guards, bound) &&
           has_value(form->pattern, bound);
}

/* ---- Emitting with some operators ---- */

static bool can_emit_definition(rg_operator_test *test, const rg_define *define)
{
    static const bool answers[] = {false, true};
    const bool *known = rg_map_get(&test->known, RG_KEY(define));
    if (known)
        return *known;
    bool can = false;
    for (size_t i = 0; !can && i < define->clauses.count; i++) {
        const rg_clause *clause = define->clauses.items[i];
        can = define->is_function ? rg_can_emit_with(test, clause->result)
                                  : clause->is_emittable && rg_can_emit_with(test, clause->pattern);
    }
    rg_map_put(&test->known, RG_KEY(define), &answers[can]);
    return can;
}

bool rg_can_emit_with(rg_operator_test *test, const rg_expr *expr)
{
    switch (expr ? expr->kind : RG_EXPR_NONE) {
    case RG_EXPR_CHOICE:
    case RG_EXPR_IF:
        return rg_can_emit_with(test, expr->items[0]) || rg_can_emit_with(test, rg_expr_last(expr));
    case RG_EXPR_ASSIGN:
    case RG_EXPR_BLOCK:
        break;
    case RG_EXPR_OPERATOR:
        if (!test->admits(test->context, expr->domain, expr->name))
            return false;
        break;
    case RG_EXPR_FORM:
    case RG_EXPR_FUNCTION:
        if ((expr->kind == RG_EXPR_FORM || expr->define->builds) &&
            !can_emit_definition(test, expr->define))
            return false;
        break;
    default:
        return true;
    }
    for (int i = 0; i < expr->count; i++)
        if (!rg_can_emit_with(test, expr->items[i]))
            return false;
    return true;
}

/* ---- Uses ---- */

typedef struct uses {
    rg_map reached;
    RG_VEC(const rg_clause *) pending;
} uses;

static void reach(uses *u, const rg_clauses *clauses)
{
    for (size_t i = 0; i < clauses->count; i++) {
        const rg_clause *clause = clauses->items[i];
        if (rg_map_get(&u->reached, RG_KEY(clause)))
            return;
        rg_map_put(&u->reached, RG_KEY(clause), clause);
        rg_vec_push(u->reached.arena, &u->pending, clause);
    }
}

static void reach_from(uses *u, const rg_expr *expr)
{
    for (int i = 0; expr && i < expr->count; i++)
        reach_from(u, expr->items[i]);
    if (expr && (expr->kind == RG_EXPR_FORM || expr->kind == RG_EXPR_FUNCTION))
        reach(u, &expr->define->clauses);
}

rg_map rg_clauses_reached(rg_arena *arena, const rg_clauses *clauses)
{
    uses u = {.reached.arena = arena};
    reach(&u, clauses);
    while (u.pending.count) {
        const rg_clause *clause = rg_vec_pop(&u.pending);
        reach_from(&u, clause->pattern);
        reach_from(&u, clause->result);
        for (size_t i = 0; i < clause->guards.count; i++)
            reach_from(&u, clause->guards.items[i]);
        for (size_t i = 0; i < clause->emit_guards.count; i++)
            reach_from(&u, clause->emit_guards.items[i]);
    }
    return u.reached;
}

typedef struct call_search {
    rg_arena *arena;
    const rg_ruleset *set;
    rg_map seen; /* definitions */
    rg_exprs calls;
} call_search;

static void find_declared_calls(call_search *s, rg_expr *expr)
{
    if (!expr)
        return;
    if (expr->kind == RG_EXPR_OPERATOR &&
        rg_declared_find(s->set->declared, expr->domain, expr->name))
        rg_vec_push(s->arena, &s->calls, expr);
    for (int i = 0; i < expr->count; i++)
        find_declared_calls(s, expr->items[i]);

    bool is_defined = expr->kind == RG_EXPR_FORM || expr->kind == RG_EXPR_FUNCTION;
    if (!is_defined || rg_map_get(&s->seen, RG_KEY(expr->define)))
        return;
    rg_map_put(&s->seen, RG_KEY(expr->define), expr);
    for (size_t i = 0; i < expr->define->clauses.count; i++) {
        const rg_clause *clause = expr->define->clauses.items[i];
        find_declared_calls(s, clause->result ? clause->result : clause->pattern);
    }
}

rg_exprs rg_declared_calls(rg_arena *arena, const rg_ruleset *set, const rg_clauses *cases)
{
    call_search s = {arena, set, {arena}};
    for (size_t i = 0; set->declared && i < cases->count; i++)
        find_declared_calls(&s, cases->items[i]->result);
    return s.calls;
}
