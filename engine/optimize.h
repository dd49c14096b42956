/* Runs the engine's passes and a rule set over a model, to a fixed point. It always ends, and the
 * result is sorted and named, ready to be written. */
#ifndef RG_ENGINE_OPTIMIZE_H
#define RG_ENGINE_OPTIMIZE_H

#include "engine/analysis/sensitivity.h"
#include "engine/analysis/work.h"
#include "engine/edit/assessor.h"
#include "engine/edit/auditor.h"
#include "engine/edit/judge.h"
#include "engine/language/ruleset.h"
#include "engine/surgery/surgery.h"

/* Zeroed, these are the defaults. */
typedef struct rg_engine_options {
    const char *target;  /* NULL for "onnx" */
    rg_names only, skip; /* of passes and rules; an empty `only` leaves all of them on */

    /* Optional. Called now and then with the nodes visited and still to visit; false cancels. */
    bool (*progress)(void *context, size_t done, size_t pending);
    void *progress_context;

    /* Optional. Called after each sweep that has changed the model. */
    void (*swept)(const rg_model *model);

    /* The bytes of constants that one fold or rewrite may add; -1 for none at all. The default is
     * a thousandth of the model's constants, between 4 and 64 KiB. */
    int64_t growth_limit;
    rg_exactness exactness;
    rg_surgery surgery;
    int opset;                        /* to take the model to; 0 keeps its own */
    rg_judge judge;                   /* optional */
    const struct rg_watcher *watcher; /* optional; see engine/match/attempt.h */
    struct rg_journal *journal;       /* optional */
    const rg_auditor *auditor;        /* optional */
    rg_assessor assessor;             /* optional */
} rg_engine_options;

/* What one pass or rule did. */
typedef struct rg_tally {
    const char *name;
    size_t fired;
    bool loops;          /* it was among the rules that kept undoing each other */
    const char *warning; /* of a rule that only warns: its message, and the first node it matched */
} rg_tally;

/* A rule that would have fired under another target, or else at a later opset. With neither, it
 * needs a target that the rule set lacks. */
typedef struct rg_hint {
    const char *rule, *target;
    int opset;
    size_t count;
} rg_hint;

typedef RG_VEC(rg_hint) rg_hints;

typedef struct rg_outcome {
    RG_VEC(rg_tally) tallies; /* of those that fired, in the rule set's order */
    bool ran_out_of_fuel;     /* rules kept undoing each other; the model is valid all the same */
    rg_hints hints;
    rg_hints default_hints; /* what frozen defaults would allow */
    rg_workload work_before, work_after;
} rg_outcome;

/* The model must be bound and sorted. The outcome, names included, is allocated in `arena`. Fails
 * before touching the model when an option names no known target, pass or rule, or the surgery
 * fails.
 */
bool rg_engine_optimize(rg_model *model, const rg_ruleset *rules, const rg_engine_options *options,
                        rg_arena *arena, rg_outcome *outcome, rg_error *error);

#endif
