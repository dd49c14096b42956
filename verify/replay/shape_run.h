/* A run of a model at given sizes that computes no large tensor.
 *
 * The inputs have shapes and no elements. A node with small, known operands and small results is
 * evaluated by its kernel. Any other gets the shapes that its inference gives for actual numbers.
 * The model's own facts play no part, so that they can be held against the run.
 *
 * What depends on the elements of an input stays unknown, and so does all that follows from it. An
 * If whose condition is unknown runs both branches, and a Loop's body runs its first trip. */
#ifndef RG_VERIFY_REPLAY_SHAPE_RUN_H
#define RG_VERIFY_REPLAY_SHAPE_RUN_H

#include "ir/graph.h"

/* What a run knows of one value. */
typedef struct rg_outline {
    rg_fact fact;         /* no kind if it is unknown; a `constant` if it has been computed */
    bool rests_on_floats; /* its elements may change with the rounding of an earlier node */
    const char *failure;  /* why this node or an earlier one rejects its operands; or NULL */
} rg_outline;

typedef struct rg_shape_run {
    const char *failure; /* of the first node of the main graph that fails; the run ends there */
    bool is_complete;    /* every value of the main graph is known, so all its shapes fit */
    bool trusts_indices; /* a node that was not evaluated may have had one out of range */
    size_t steps;        /* nodes that have run */

    rg_arena *arena, *scratch;
    rg_dims *dims;
    RG_VEC(const rg_outline *) outlines; /* by value id */
    const struct rg_shape_run *like;
} rg_shape_run;

/* `inputs` has a shape for each input of the sorted model. `like`, unless NULL, is a run of the
 * model as it is now at other sizes, whose results serve where the sizes make no difference. */
rg_shape_run *rg_shape_run_new(rg_arena *arena, const rg_model *model, const rg_shape *inputs,
                               const rg_shape_run *like);

/* Never NULL. The first is unknown for a value that has not run. The second runs whatever nodes
 * have been added to the graph for that value. */
const rg_outline *rg_shape_run_find(const rg_shape_run *run, const rg_value *value);
const rg_outline *rg_shape_run_reach(rg_shape_run *run, const rg_value *value);

/* Runs a node again, as it is now. */
void rg_shape_run_repeat(rg_shape_run *run, const rg_node *node);

static inline bool rg_outline_is_known(const rg_outline *outline)
{
    return outline->fact.type.kind != RG_KIND_UNKNOWN;
}

#endif
