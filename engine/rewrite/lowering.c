#include "engine/rewrite/lowering.h"

#include "engine/rewrite/draft.h"
#include "engine/rewrite/match.h"

static bool accept(rg_attempt *attempt, const rg_scope *scope, void *context)
{
    (void)attempt, (void)scope, (void)context;
    return true;
}

static const rg_rule *rule_that_lowers(const rg_attempt *outer, const rg_clauses *lowerings,
                                       rg_node *node)
{
    for (size_t i = 0; i < lowerings->count; i++) {
        rg_attempt attempt = {outer->arena,   outer->dims,         outer->target, NULL,
                              outer->ignored, lowerings->items[i], node};
        if (rg_match_clause(&attempt, &(rg_values){0}, (rg_continuation){accept}))
            return attempt.clause->rule;
    }
    return NULL;
}

static bool was_to_be_lowered(const rg_attempt *attempt, const rg_clauses *lowerings,
                              const rg_node *node)
{
    for (size_t i = 0; i < attempt->matched.count; i++)
        if (attempt->matched.items[i]->schema == node->schema &&
            rule_that_lowers(attempt, lowerings, attempt->matched.items[i]))
            return true;
    return false;
}

const rg_rule *rg_undone_lowering(const rg_attempt *attempt, const rg_clauses *lowerings)
{
    for (size_t i = 0; i < attempt->draft->nodes.count; i++) {
        rg_node *node = attempt->draft->nodes.items[i];
        const rg_rule *rule =
            node->marks & RG_MARK_COMPUTED ? NULL : rule_that_lowers(attempt, lowerings, node);
        if (rule && !was_to_be_lowered(attempt, lowerings, node))
            return rule;
    }
    return NULL;
}
