/* One rewrite as a transaction: match, build beside the graph, compare types, cost, judge, and then
 * commit or discard. */
#ifndef RG_ENGINE_REWRITE_APPLY_H
#define RG_ENGINE_REWRITE_APPLY_H

#include "engine/edit/editor.h"
#include "engine/match/attempt.h"

typedef enum rg_apply_mode {
    RG_APPLY_COMMIT,
    RG_APPLY_DRY_RUN, /* what would go to the judge counts as fired, and is dropped */
    RG_APPLY_REPLAY,  /* for a check, whatever time or nodes it costs */
} rg_apply_mode;

typedef struct rg_budget {
    const rg_clauses *lowerings; /* optional: the cases that no rewrite may undo */
    size_t fuel;                 /* the caller refills it when it reaches 0 */
    bool lacked_operator; /* set when a case matched, and the target or the opset held it back */
} rg_budget;

/* Returns whether the case fired at the node. */
bool rg_try_case(rg_editor *editor, const rg_clause *clause, rg_node *node, rg_apply_mode mode,
                 rg_budget *budget);

/* Applies the same case of the same rule at another node, perhaps of another model that is bound
 * and inferred, in the first way that `judge` accepts. It may cost any time, and add `growth_limit`
 * bytes of weights. False if it does not fire there. */
bool rg_rewrite_repeat(const rg_rewrite *rewrite, rg_node *root, int64_t growth_limit,
                       rg_judge judge);

#endif
