/* Runs two models on one feed and compares their outputs.
 *
 * Both must be sorted and bound. Inputs and outputs are paired by name or, where that fails, by
 * position. The float64 runs that measure the old model's own error are made only when the outputs
 * are not within the floor. */
#ifndef RG_VERIFY_COMPARE_TRIAL_H
#define RG_VERIFY_COMPARE_TRIAL_H

#include "ops/interpreter/interpreter.h"
#include "verify/compare/compare.h"

/* Another runtime. It fills `outputs` as rg_interpret would, and fails as that does. The float64
 * runs are still ours; where we cannot make them, half of a float's digits must agree. */
typedef struct rg_runner {
    bool (*run)(void *context, bool is_after, const rg_datum *feed, rg_datum *outputs,
                rg_arena *results, rg_error *error);
    void *context;
} rg_runner;

typedef struct rg_pairing {
    const rg_model *before, *after;
    double tolerance; /* see rg_compare */
    bool is_exact;    /* every bit must stay */

    /* The seed, executor, progress and limits of every run. With `check_facts`, a feed that
     * contradicts the old model's facts is rejected. */
    rg_interpret_options running;
    rg_runner runner;    /* optional */
    bool before_on_cpu;  /* the executor runs only the new model */
    bool has_quantizers; /* that can be kept in step: see verify/compare/quantizers.h */
    bool only_overflow;  /* all that counts is a finite float that becomes infinite or NaN */
} rg_pairing;

/* `running` for one run of one of the two models. A float64 run is always on the CPU. */
rg_interpret_options rg_pairing_options(const rg_pairing *pairing, rg_interpret_options running,
                                        const rg_model *model, bool widen);

typedef enum rg_trial_outcome {
    RG_TRIAL_AGREES,
    RG_TRIAL_DIFFERS,  /* or the new model rejects the feed */
    RG_TRIAL_ALL_NAN,  /* nothing differs, but an output is all NaN, which shows nothing */
    RG_TRIAL_REJECTED, /* by the old model, so the feed is not valid */
} rg_trial_outcome;

typedef struct rg_trial {
    rg_trial_outcome outcome;
    const char *reason;     /* in words, unless they agree */
    rg_difference *outputs; /* one for each of the old model's; NULL unless both ran */
} rg_trial;

/* `feed` is for the old model (verify/inputs/feed.h). The trial, and the outputs that it compared,
 * live in `arena`. False when a model cannot be evaluated or the run is cancelled. */
bool rg_trial_run(const rg_pairing *pairing, const rg_datum *feed, rg_arena *arena, rg_trial *trial,
                  rg_error *error);

/* The old model's feed in the order of the new model's inputs. */
rg_datum *rg_pairing_feed(const rg_pairing *pairing, const rg_datum *feed, rg_arena *arena);

#endif
