/* Keeps other rules from undoing the lowering ones.
 *
 * A lowering rule's pattern and guards describe what a backend cannot run, so no other rule may
 * make such a node. All rules can then run together, and a second run finds nothing to do. */
#ifndef RG_ENGINE_REWRITE_KEEP_LOWERED_H
#define RG_ENGINE_REWRITE_KEEP_LOWERED_H

#include "engine/match/attempt.h"

/* The rule among `lowerings` that the attempt's draft would undo, or NULL. To rebuild an operator
 * that the same rule has yet to lower undoes nothing. */
const rg_rule *rg_undone_lowering(const rg_attempt *attempt, const rg_clauses *lowerings);

#endif
