/* The check of the engine's passes and facts: an auditor. It is a test, not a proof.
 *
 * The model runs at a few sets of sizes without large tensors (shape_run.h). Every inferred fact,
 * every replacement of a value and, at the end, the whole result must agree with those runs.
 * docs/verification.md has the details. */
#ifndef RG_VERIFY_REPLAY_REPLAY_H
#define RG_VERIFY_REPLAY_REPLAY_H

#include "engine/edit/auditor.h"

/* How many there were, and of how many the replay knew nothing at any of its sizes. */
typedef struct rg_replay_count {
    size_t all, unchecked;
} rg_replay_count;

typedef struct rg_replay_result {
    const char *contradiction; /* the first, with its node and its pass or rule; or NULL */
    size_t size_sets;
    rg_replay_count shapes;       /* of the values that the given model computes */
    rg_replay_count replacements; /* of values, by passes */
    double seconds;
} rg_replay_result;

/* An auditor for one run of the engine, which keeps `result` up to date. Both live in `arena`. */
const rg_auditor *rg_replay_auditor(rg_arena *arena, rg_replay_result *result);

#endif
