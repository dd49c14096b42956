/* The check of a rule that changes values on purpose: an assessor for the engine.
 *
 * The whole model runs before and after the rule, and the change of each output is measured. No
 * output may become NaN or infinite, nor move by more than the rule's tolerance. */
#ifndef RG_VERIFY_CHANGES_H
#define RG_VERIFY_CHANGES_H

#include "engine/edit/assessor.h"
#include "verify/rewrites/checker.h"

typedef struct rg_measured_change {
    const char *rule, *output;
    double absolute, relative; /* see rg_deviation */
} rg_measured_change;

typedef RG_VEC(rg_measured_change) rg_measured_changes;

typedef struct rg_change_check {
    /* It has logged the rule's rewrites as unchecked. They are verified by a tolerance that holds.
     */
    rg_checker *checker;
    const rg_graph *fed;  /* optional: a graph, and... */
    const rg_datum *feed; /* ...values for its inputs, in place of generated ones */
    bool ignores_tolerance;
    bool (*progress)(void *context, size_t done, size_t total); /* optional */
    void *context;

    rg_measured_changes measured; /* in the checker's log arena */
    const rg_model *changed;      /* a copy of the model after the last change; or NULL */
    const char *obstacle;         /* why a change could not be measured; or NULL */
} rg_change_check;

/* Fails as refuted when an output has changed too much. */
bool rg_check_change(rg_change_check *check, const struct rg_rule *rule, const rg_model *before,
                     const rg_model *after, rg_error *error);

rg_assessor rg_change_assessor(rg_change_check *check);

#endif
