/* Why a rule did not fire. Backtracking meets many misses; the reasons are those that got furthest.
 * Their words come from the rule's own text and the values at hand, so no rule needs a message. */
#ifndef RG_ENGINE_MATCH_REASONS_H
#define RG_ENGINE_MATCH_REASONS_H

#include "engine/match/attempt.h"

/* A miss that outlives its attempt. */
typedef struct rg_reason {
    rg_miss_kind kind;
    const rg_clause *tried; /* the case */
    const rg_clause *owner; /* the case or form that `expr` is part of */
    const rg_expr *expr;
    int matched; /* operators */
    int stage;   /* 0 in the pattern, then one for each of the case's guards, then emitting */
    int depth;   /* of the search; it only breaks ties */
    const rg_value *subject; /* that a sub-pattern does not match; only ever compared */
    bool is_summary;         /* it says no more than that the replacement cannot be built */
    const char *node, *words;
} rg_reason;

/* `(rg_reasons){.arena = arena}` is empty. */
typedef struct rg_reasons {
    rg_arena *arena;
    RG_VEC(rg_reason)
    furthest; /* none of them outdoes another of its case in `matched` and `stage` */
} rg_reasons;

/* Without its `node` and `words`. */
rg_reason rg_reason_of(const rg_miss *miss);

/* A watcher's `missed`, whose context is an rg_reasons. */
void rg_reasons_note(void *context, const rg_miss *miss);

/* The one to tell, of a case or, for NULL, of all. NULL if there is none. */
const rg_reason *rg_reasons_best(const rg_reasons *reasons, const rg_clause *tried);

bool rg_reason_is_further(const rg_reason *a, const rg_reason *b);

/* Whether `stated` is the guard of one of them, a sub-pattern around it, or its kind: target, cost
 * or emit. */
bool rg_reasons_include(const rg_reasons *reasons, rg_str stated);

/* What a `skips` example would state for it. */
const char *rg_reason_name(rg_arena *arena, const rg_reason *reason);

/* What follows the text of the miss's expression: "is false: c is f32[1,1,1], x is f32[3,4]". */
const char *rg_miss_describe(rg_arena *arena, const rg_miss *miss);

#endif
