/* Works out whether a rewrite or a fold keeps every bit, on any runtime that follows IEEE 754. */
#ifndef RG_ENGINE_REWRITE_EXACTNESS_H
#define RG_ENGINE_REWRITE_EXACTNESS_H

#include "engine/match/attempt.h"

/* The attempt's draft gives `to` in place of `from`. A rule is true of real numbers, so it is exact
 * if neither side rounds, if both round once in the same operator, or if it says that it is. */
bool rg_rewrite_is_exact(const rg_attempt *attempt, const rg_values *from, const rg_values *to);

/* Whether a runtime would compute just what folding the node does, and use it in the same way. */
bool rg_fold_is_exact(const rg_node *node);

#endif
