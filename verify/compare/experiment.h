/* Compares two models on one input set after another, until they differ or the sets run out.
 *
 * A feed that the old model rejects is drawn again with tamer numbers, and then with other sizes.
 */
#ifndef RG_VERIFY_COMPARE_EXPERIMENT_H
#define RG_VERIFY_COMPARE_EXPERIMENT_H

#include "verify/compare/coverage.h"
#include "verify/compare/trial.h"
#include "verify/inputs/generator.h"

/* Of one output, over all the feeds. */
typedef struct rg_output_record {
    double absolute, relative; /* the largest; see rg_difference */
    bool differs;
    bool has_numbers; /* some feed gave it elements that were not all NaN, or it never had any */
    bool is_clear;    /* and on such a feed, rounding could not have hidden a large error */
} rg_output_record;

/* For an experiment that only wants feeds which the old model accepts, and compares nothing. */
typedef struct rg_sampler {
    const rg_input_set *const *sets; /* in place of rg_input_sets */
    size_t set_count;

    /* Takes the place of rg_trial_run. The feed is freed with `arena`. */
    bool (*run)(const rg_pairing *pairing, const rg_datum *feed, rg_arena *arena, rg_trial *trial,
                rg_error *error);
} rg_sampler;

typedef struct rg_experiment {
    const rg_pairing *pairing;
    rg_arena *arena;
    rg_coverage *coverage;     /* optional; the pairing's runs must report to it */
    const rg_sampler *sampler; /* optional */

    /* It may cost this many usual runs, and this much more work (verify/inputs/sizes.h). */
    double usual_runs, spare_work;

    size_t step, step_count; /* how far it has come */

    size_t trials;             /* the feeds that the old model accepted */
    rg_output_record *outputs; /* one for each of the old model's */
    const char *rejection;     /* of the first feed that it did not */
    const char *left_out;      /* the largest sizes that were worth trying, but too costly */
    size_t sets_left_out;      /* the other sets that were too costly */
    rg_trial difference;       /* has a reason if the models differ */
    rg_inputs witness;         /* the feed on which they do */

    double magnitude; /* of the largest output element that has been noticed, up to 1 */
} rg_experiment;

/* Each fills in the results of an experiment whose first fields are set and the rest zeroed. They
 * return false when a model cannot be evaluated or the run is cancelled. */
bool rg_experiment_run(rg_experiment *experiment, const rg_generator *generator, rg_error *error);
bool rg_experiment_run_on(rg_experiment *experiment, const rg_datum *feed, rg_error *error);

#endif
