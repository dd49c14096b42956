/* A replacement under construction. Its nodes read the graph's values but are not linked into the
 * graph, so discarding it leaves no trace.
 *
 * A node whose inputs are all constant never joins the graph. It is *computed*: evaluated in double
 * once the rewrite is known to pay, and rounded once into a new initializer. */
#ifndef RG_ENGINE_MATCH_DRAFT_H
#define RG_ENGINE_MATCH_DRAFT_H

#include "engine/edit/marks.h"
#include "engine/match/attempt.h"

typedef struct rg_draft {
    rg_arena *arena; /* the attempt's */
    rg_graph *graph;
    rg_nodes nodes;       /* in dependency order */
    rg_values constants;  /* of the main graph, but not yet listed among its initializers */
    rg_map exact;         /* from literals and computed values to their unrounded tensors */
    bool lacked_operator; /* the target or the opset lacked one that was asked for */
    bool flushes_channel; /* found while computing: a factor makes a weight's channel underflow */

    /* No node is computed. A lowering must happen even where that would copy a large weight, so it
     * leaves its constant nodes to folding. */
    bool keeps_nodes;

    /* Set when building an example: makes its inputs, and then no node is computed. */
    rg_object (*sample)(rg_attempt *attempt, const rg_expr *expr);
    void *context;
} rg_draft;

rg_draft rg_draft_begin(rg_arena *arena, rg_graph *graph);

/* A new constant. The tensor is copied. */
rg_value *rg_draft_constant(rg_draft *draft, const rg_tensor *tensor);

/* A tensor of the graph as it is; a number or a list as a constant of `dtype`. NULL if it has no
 * such value: a fraction or too large a number for that type, or a symbolic integer. */
rg_value *rg_draft_value(rg_draft *draft, rg_object object, rg_dtype dtype);

/* Whether the value is a constant, or will be computed. */
bool rg_draft_is_constant(const rg_value *value);

/* Computes a drafted value at once, and gives the constant; or the value itself if it cannot. */
rg_value *rg_draft_settle(rg_draft *draft, rg_value *value, rg_error *error);

/* Drops the nodes after the first `count`. */
void rg_draft_roll_back(rg_draft *draft, size_t count);
void rg_draft_discard(rg_draft *draft);

/* Turns computed values into constants, also in `results`, and drops the nodes that nothing reads.
 * Fails if one cannot be evaluated, is not finite or underflows. */
bool rg_draft_compute(rg_draft *draft, rg_values *results, rg_error *error);

/* Lists the constants that are read, or are among `results`, as initializers. */
void rg_draft_keep_constants(rg_draft *draft, const rg_values *results);

#endif
