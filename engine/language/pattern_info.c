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

/* ---- Roots ---- */

typedef struct root_query {
    const char *domain, *op_type;
    int steps_left;
} root_query;

static bool may_be(root_query *query, const rg_caller *in, const rg_expr *expr);

static bool name_may_be(root_query *query, const rg_caller *in, int slot)
{
    if (in->clause->bindings[slot])
        return may_be(query, in, in->clause->bindings[slot]->items[1]);
    return !in->call || slot >= in->call->count || may_be(query, in->outer, in->call->items[slot]);
}

static bool form_may_be(root_query *query, const rg_caller *in, const rg_expr *call)
{
    for (size_t i = 0; i < call->define->clauses.count; i++) {
        const rg_clause *form = call->define->clauses.items[i];
        if (may_be(query, &(rg_caller){form, call, in}, rg_expr_last(form->pattern)))
            return true;
    }
    return false;
}

static bool may_be(root_query *query, const rg_caller *in, const rg_expr *expr)
{
    if (--query->steps_left < 0)
        return true;
    if (!expr->is_pattern)
        return false;
    if (rg_expr_operator(expr))
        return !*query->domain && rg_streq(rg_expr_operator(expr), query->op_type);
    switch (expr->kind) {
    case RG_EXPR_OPERATOR:
        return rg_streq(expr->name, query->op_type) && rg_streq(expr->domain, query->domain);
    case RG_EXPR_CHOICE:
        return may_be(query, in, expr->items[0]) || may_be(query, in, expr->items[1]);
    case RG_EXPR_LIST:
    case RG_EXPR_STAR:
        return may_be(query, in, expr->items[0]);
    case RG_EXPR_NAME:
        return name_may_be(query, in, expr->slot);
    case RG_EXPR_FORM:
        return form_may_be(query, in, expr);
    default:
        return true;
    }
}

bool rg_pattern_may_start_at(const rg_clause *clause, const char *domain, const char *op_type)
{
    root_query query = {domain, op_type, .steps_left = 1000};
    return may_be(&query, &(rg_caller){clause}, rg_expr_last(clause->pattern));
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
