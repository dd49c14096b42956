#include "engine/rewrite/keep_lowered.h"

#include "engine/match/draft.h"
#include "engine/match/match.h"

static bool accept(rg_attempt *attempt, const rg_scope *scope, void *context)
{
    (void)attempt, (void)scope, (void)context;
    return true;
}

static bool matches(const rg_attempt *outer, const rg_clause *clause, rg_node *node)
{
    rg_attempt attempt = {outer->arena,   outer->dims, outer->target, NULL,
                          outer->ignored, clause,      node};
    return rg_match_clause(&attempt, &(rg_values){0}, (rg_continuation){accept});
}

static bool was_awaiting(const rg_attempt *attempt, const rg_rule *lowering, const rg_node *node)
{
    for (size_t i = 0; i < attempt->matched.count; i++) {
        rg_node *old = attempt->matched.items[i];
        for (size_t j = 0; old->schema == node->schema && j < lowering->cases.count; j++)
            if (matches(attempt, lowering->cases.items[j], old))
                return true;
    }
    return false;
}

const rg_rule *rg_undone_lowering(const rg_attempt *attempt, const rg_clauses *lowerings)
{
    for (size_t i = 0; i < attempt->draft->nodes.count; i++) {
        rg_node *node = attempt->draft->nodes.items[i];
        for (size_t j = 0; !(node->marks & RG_MARK_COMPUTED) && j < lowerings->count; j++) {
            const rg_clause *clause = lowerings->items[j];
            if (matches(attempt, clause, node) && !was_awaiting(attempt, clause->rule, node))
                return clause->rule;
        }
    }
    return NULL;
}
