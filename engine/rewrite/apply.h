/* One rewrite as a transaction: match, build beside the graph, compare types, cost, judge, and then
 * commit or discard. */
#ifndef RG_ENGINE_REWRITE_APPLY_H
#define RG_ENGINE_REWRITE_APPLY_H

#include "engine/rewrite/attempt.h"
#include "engine/rewriter.h"

typedef struct rg_budget {
    const rg_clauses *lowerings; /* optional: the cases that no rewrite may undo */
    size_t fuel;                 /* the caller refills it when it reaches 0 */
    bool is_waived;              /* every rewrite is accepted, for nothing */
    bool is_trial;               /* what would go to the judge counts as fired, and is dropped */
    bool lacked_operator; /* set when a case matched, and the target or the opset held it back */
} rg_budget;

/* Returns whether the case fired at the node. */
bool rg_try_case(rg_rewriter *rw, const rg_target *target, const rg_clause *clause, rg_node *node,
                 rg_budget *budget);

#endif
