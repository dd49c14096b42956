/* The check of each rewrite on its own: a judge for the engine. It is a numeric test, not a proof.
 *
 * Only the matched region and its replacement run. A region that is costly runs on a smaller scale,
 * with stand-ins for its weights, and is rewritten anew by the same rule. Regions that are alike
 * share one check. docs/verification.md has the details. */
#ifndef RG_VERIFY_REWRITES_CHECKER_H
#define RG_VERIFY_REWRITES_CHECKER_H

#include "engine/edit/judge.h"
#include "ops/interpreter/interpreter.h"

typedef enum rg_check_verdict { RG_UNCHECKED, RG_VERIFIED, RG_REFUTED } rg_check_verdict;

typedef struct rg_check_result {
    rg_check_verdict verdict;
    const char *reason; /* unless it is verified: a few words that many judgments share */
    const char *detail; /* lines with the counter-example or the obstacle, or NULL */
} rg_check_result;

/* A rewrite that was made, or that was refuted and dropped. */
typedef struct rg_checked {
    const char *rule, *node;
    rg_check_result result;
} rg_checked;

typedef struct rg_checker {
    rg_interpret_options running; /* may be set before the first check */
    bool is_off;                  /* every rewrite is listed, as unchecked */
    RG_VEC(rg_checked) log; /* a refuted rewrite is listed once, however often it is offered */

    rg_arena *log_arena, *arena;
    rg_dims *dims;
    rg_map results, refuted, verified_stand_ins;
    rg_map readers;      /* the fingerprints whose verdict depends on the weights' elements */
    rg_map joint_checks; /* how many each case has had at each wide node */
} rg_checker;

/* The log and its strings are allocated in `log_arena`, and all else in `scratch`. */
rg_checker rg_checker_new(rg_arena *log_arena, rg_arena *scratch);

rg_judge rg_checker_judge(rg_checker *checker);

#endif
