/* A model made ready for the interpreter: every operator is known to be evaluable, every function
 * call has a body of its own, and every result has a place where it dies.
 *
 * Functions cannot recurse, so a graph never runs twice at once and one slot per value suffices. */
#ifndef RG_OPS_INTERPRETER_SCHEDULE_H
#define RG_OPS_INTERPRETER_SCHEDULE_H

#include "ops/eval.h"

typedef struct rg_step {
    struct rg_schedule *callee;
    RG_VEC(struct rg_step *) expiring; /* the steps whose results nothing reads after this one */
    bool is_scheduled;
    rg_arena *results; /* while they are alive */
} rg_step;

typedef struct rg_schedule {
    const rg_model *model;
    rg_step *steps;   /* by node id */
    rg_datum *values; /* by value id */
} rg_schedule;

/* NULL on failure. The model is not modified. See rg_interpret_options for `has_unknowns`. */
rg_schedule *rg_schedule_new(rg_arena *arena, const rg_model *model, bool has_unknowns,
                             rg_error *error);

#endif
