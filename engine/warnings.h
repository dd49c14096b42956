/* Applies the rules that have `warn` in place of `emit` to a model that is otherwise finished. */
#ifndef RG_ENGINE_WARNINGS_H
#define RG_ENGINE_WARNINGS_H

#include "engine/plan.h"
#include "engine/rewriter.h"

/* Each node that a rule matches counts as a firing. `tallies` are by entry of the rule set, and
 * their warnings are allocated in the rewriter's arena. */
void rg_find_warnings(rg_rewriter *rw, rg_plan *plan, rg_tally *tallies);

#endif
