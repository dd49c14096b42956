#include "engine/warnings.h"

#include "engine/rewrite/match.h"
#include "ir/print.h"

typedef struct inspection {
    rg_rewriter *rw;
    rg_plan *plan;
    rg_tally *tallies;
} inspection;

static bool tell_watcher(rg_attempt *attempt, const rg_scope *scope, void *context)
{
    (void)scope, (void)context;
    if (attempt->watcher && attempt->watcher->fired)
        attempt->watcher->fired(attempt->watcher->context, attempt);
    return true;
}

/* "why; first at MatMul 'name' of i32[3,4], i32[4,5]" */
static const char *describe(rg_arena *arena, const rg_rule *rule, const rg_node *node)
{
    rg_text text = {.arena = arena};
    rg_text_printf(&text, "%s; first at %s", rule->warning,
                   rg_op_spelling(arena, node->domain, node->op_type));
    if (node->name && *node->name)
        rg_text_printf(&text, " '%s'", rg_escape(arena, node->name));
    const char *separator = " of ";
    for (int i = 0; i < node->input_count; i++) {
        if (!node->inputs[i].value)
            continue;
        rg_text_add(&text, separator);
        rg_type_print(&text, node->inputs[i].value->fact.type);
        separator = ", ";
    }
    return rg_text_string(&text);
}

static void inspect(void *context, rg_node *node)
{
    const inspection *self = context;
    rg_rewriter *rw = self->rw;
    const rg_candidates *candidates = rg_plan_candidates(self->plan, node);
    for (size_t i = 0; i < candidates->count; i++) {
        const rg_clause *clause = candidates->items[i].clause;
        rg_tally *tally = &self->tallies[candidates->items[i].entry];
        rg_error ignored;
        rg_attempt attempt = {rw->scratch,
                              rw->model->dims,
                              self->plan->target,
                              rw->options->watcher,
                              &ignored,
                              clause,
                              node};
        if (clause->rule->warning &&
            rg_match_clause(&attempt, &(rg_values){0}, (rg_continuation){tell_watcher}) &&
            tally->fired++ == 0)
            tally->warning = describe(rw->arena, clause->rule, node);
    }
    rg_arena_clear(rw->scratch);
}

void rg_find_warnings(rg_rewriter *rw, rg_plan *plan, rg_tally *tallies)
{
    rg_graph_walk(rw->model->graph, inspect, &(inspection){rw, plan, tallies});
}
