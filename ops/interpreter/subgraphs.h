/* What operators with subgraphs share: the types that leave a body, and the trips of a loop.
 *
 * A body has been inferred before its node. A symbol that arose inside may stand for another size
 * on each trip, so it never leaves. */
#ifndef RG_OPS_INTERPRETER_SUBGRAPHS_H
#define RG_OPS_INTERPRETER_SUBGRAPHS_H

#include "ops/geometry/sequence.h"

typedef struct rg_body {
    rg_infer *in;
    const rg_graph *graph;
    rg_map outer_symbols;
    bool met_inner_symbol;
} rg_body;

/* Opens the graph in an attribute. Fails unless it has these numbers of inputs and outputs, and
 * the node has all of its own inputs from `first_required` on. */
bool rg_body_open(rg_body *body, rg_infer *in, const char *name, int first_required,
                  int input_count, int output_count);

/* The type of an output, as seen from outside. */
rg_type rg_body_output_type(rg_body *body, int index);

/* What holds for a value that has either of two types. */
rg_type rg_type_common(rg_arena *arena, rg_type a, rg_type b);

/* States the type of the node's output `to`: the body's output `from`, stacked over `trips`. */
bool rg_body_infer_stacked(rg_body *body, int from, int to, int64_t axis, rg_dim trips);

/* A running loop. The body's inputs are `leading_inputs` values, the state, and slices; its outputs
 * are `leading_outputs` values, the next state, and values to collect. */
typedef struct rg_trips {
    rg_eval *ev;
    const rg_graph *graph;
    int leading_inputs, leading_outputs, state_count;
    rg_datum *inputs, *outputs; /* of the body; the caller fills in all inputs but the state */
    rg_arena *arena;            /* for the next trip's inputs; holds the last trip's outputs */
    rg_tensors *collected;
    int collected_count;
} rg_trips;

rg_trips rg_trips_start(rg_eval *ev, int leading_inputs, int leading_outputs, const rg_datum *state,
                        int state_count);
bool rg_trips_run(rg_trips *trips);

/* Copies the state, which is final after the last trip. */
void rg_trips_copy_state(const rg_trips *trips, rg_arena *arena, rg_datum *to);

/* The values collected from one output, stacked along a new axis; NULL on failure. */
const rg_tensor *rg_trips_stack(const rg_trips *trips, rg_arena *arena, int index, int64_t axis);

#endif
