/* Runs the two sides of a rewrite on the input sets, and draws a conclusion. */
#ifndef RG_VERIFY_REWRITES_EXPERIMENT_H
#define RG_VERIFY_REWRITES_EXPERIMENT_H

#include "verify/compare/trial.h"

typedef enum rg_check_verdict { RG_UNCHECKED, RG_VERIFIED, RG_REFUTED } rg_check_verdict;

typedef struct rg_check_result {
    rg_check_verdict verdict;
    const char *reason; /* unless it is verified: a few words that many judgments share */
    const char *detail; /* lines with the counter-example or the obstacle, or NULL */
} rg_check_result;

/* `pairing` has two region models. The judgment lives in `arena`. */
rg_check_result rg_experiment(const rg_pairing *pairing, bool only_finite, rg_arena *arena);

#endif
