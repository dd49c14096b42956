/* The matcher: a backtracking search for the ways in which a pattern and its guards hold.
 *
 * It calls its continuation once for each way, in a fixed order, until that returns true. The graph
 * is only read. */
#ifndef RG_ENGINE_MATCH_MATCH_H
#define RG_ENGINE_MATCH_MATCH_H

#include "engine/match/attempt.h"

typedef struct rg_continuation {
    bool (*call)(rg_attempt *attempt, const rg_scope *scope, void *context);
    void *context;
} rg_continuation;

/* Matches the attempt's clause with its first root at the attempt's root node. When `then` is
 * called, `roots` holds the values that the pattern's last line stands for. */
bool rg_match_clause(rg_attempt *attempt, rg_values *roots, rg_continuation then);

/* Whether the last line of the attempt's clause, which has no guards, matches `subject`. */
bool rg_match_subject(rg_attempt *attempt, rg_object subject);

/* Solves a form's guards for emitting, given its parameters. */
bool rg_match_guards(rg_attempt *attempt, const rg_scope *scope, rg_continuation then);

#endif
