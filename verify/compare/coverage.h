/* Which branches and loop bodies of two models have run, and whether the others differ. */
#ifndef RG_VERIFY_COMPARE_COVERAGE_H
#define RG_VERIFY_COMPARE_COVERAGE_H

#include "ir/graph.h"

typedef struct rg_coverage rg_coverage;

/* For inferred models. */
rg_coverage *rg_coverage_new(rg_arena *arena, const rg_model *before, const rg_model *after);

/* A `finish` for the interpreter, whose context is the coverage. */
void rg_coverage_finish(void *coverage, const rg_model *model, const rg_graph *graph);

/* Whether this feed has run a part that no earlier one has. */
bool rg_coverage_is_astray(const rg_coverage *coverage);

/* Ends a feed. What has run since the last one counts only if the outputs were compared. */
void rg_coverage_settle(rg_coverage *coverage, bool is_compared);

/* Each names the first few parts that could have run and never did, or is NULL. */
typedef struct rg_gaps {
    const char *shared;    /* the other model has the same part */
    const char *different; /* it does not */
} rg_gaps;

rg_gaps rg_coverage_gaps(rg_coverage *coverage);

#endif
