/* Runs the two sides of a rewrite on the probes, and draws a conclusion. */
#ifndef RG_VERIFY_REWRITES_EXPERIMENT_H
#define RG_VERIFY_REWRITES_EXPERIMENT_H

#include "verify/trial.h"

typedef enum rg_ruling { RG_UNCHECKED, RG_VERIFIED, RG_REFUTED } rg_ruling;

typedef struct rg_judgment {
    rg_ruling ruling;
    const char *reason; /* unless it is verified: a few words that many judgments share */
    const char *detail; /* lines with the counter-example or the obstacle, or NULL */
} rg_judgment;

/* `pairing` has two specimens. The judgment lives in `arena`. */
rg_judgment rg_experiment(const rg_pairing *pairing, bool only_finite, rg_arena *arena);

#endif
