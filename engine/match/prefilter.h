/* A first look at whether a pattern can match. It compares only operators and where constants are,
 * binds nothing and allocates nothing, and turns most attempts away for a fraction of their cost.
 */
#ifndef RG_ENGINE_MATCH_PREFILTER_H
#define RG_ENGINE_MATCH_PREFILTER_H

#include "engine/language/rule.h"
#include "ir/graph.h"

/* False only if the clause's first root certainly matches no output of the node. */
bool rg_pattern_may_match(const rg_clause *clause, const rg_node *node);

#endif
