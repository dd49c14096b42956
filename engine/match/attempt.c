#include "engine/match/attempt.h"

#include "ops/infer.h"

enum { MOST_STEPS = 200000, DEEPEST = 1000 };

rg_scope rg_scope_new(rg_attempt *attempt, const rg_clause *clause)
{
    return (rg_scope){clause, RG_NEW_ARRAY(attempt->arena, rg_object, clause->names.count)};
}

bool rg_attempt_step(rg_attempt *attempt)
{
    return ++attempt->steps <= MOST_STEPS && attempt->depth <= DEEPEST;
}

bool rg_attempt_spend(rg_attempt *attempt, int64_t items)
{
    enum { ITEMS_PER_STEP = 8 };
    attempt->steps += items / ITEMS_PER_STEP;
    return attempt->steps <= MOST_STEPS;
}

const rg_node *rg_attempt_producer(rg_attempt *attempt, const rg_value *value)
{
    if (value->producer && value->producer->is_linked)
        rg_vec_push(attempt->arena, &attempt->consulted, value->producer);
    return value->producer;
}

bool rg_node_means_newest(const rg_attempt *attempt, const rg_node *node)
{
    if (!node->op || !node->op->means_newest)
        return true;
    rg_infer in = rg_infer_begin(node, attempt->arena, attempt->ignored);
    return node->op->means_newest(&in);
}

bool rg_attempt_miss(const rg_attempt *attempt, rg_miss miss)
{
    miss.attempt = attempt;
    if (attempt->watcher && attempt->watcher->missed)
        attempt->watcher->missed(attempt->watcher->context, &miss);
    return false;
}

bool rg_attempt_decline(const rg_attempt *attempt, rg_miss_kind kind, const rg_expr *expr,
                        const char *format, ...)
{
    if (!attempt->watcher)
        return false;
    rg_text detail = {.arena = attempt->arena};
    va_list arguments;
    va_start(arguments, format);
    rg_text_vprintf(&detail, format, arguments);
    va_end(arguments);
    return rg_attempt_miss(
        attempt, (rg_miss){.kind = kind, .expr = expr, .detail = rg_text_string(&detail)});
}
