/* Evaluation of one node: what a record's `eval` sees and may do.
 *
 * The record's `infer` has just succeeded on the actual inputs, and every tensor output whose shape
 * it determined is allocated, with its elements not initialized. Inputs are unpacked and, unless
 * the record has RG_MOVES_DATA, aligned. Outputs never point into inputs.
 *
 * Kernels take element types from the tensors, never from attributes, so that a float64 run can
 * widen them. They must stay in bounds on any input: indices in the data are theirs to check. */
#ifndef RG_OPS_EVAL_H
#define RG_OPS_EVAL_H

#include "base/random.h"
#include "ir/elements.h"
#include "ops/infer.h"

/* A value at run time. An optional is what it holds, or nothing. Zeroed, it is an absent input. */
typedef struct rg_datum {
    enum { RG_DATUM_ABSENT, RG_DATUM_TENSOR, RG_DATUM_SEQUENCE, RG_DATUM_NOTHING } kind;
    const rg_tensor *tensor;
    const rg_tensor *const *items; /* of a sequence */
    size_t count;
    rg_dtype dtype; /* of a sequence's tensors, even when it has none */
} rg_datum;

struct rg_eval {
    rg_infer *in; /* for parameters and errors; `in->arena` is scratch that lasts for this node */
    const rg_datum *inputs;
    rg_datum *outputs;
    rg_arena *results;      /* owns the outputs */
    rg_random random;       /* seeded for this node */
    struct rg_frame *frame; /* runs subgraphs (ops/interpreter/interpreter.h); NULL outside a run */
    double *steps_left;     /* see rg_eval_spend; NULL for no limit */
};

static inline rg_datum rg_datum_of(const rg_tensor *tensor)
{
    return (rg_datum){.kind = RG_DATUM_TENSOR, .tensor = tensor};
}

rg_datum rg_datum_copy(rg_arena *arena, rg_datum datum);

/* ---- For kernels ---- */

/* NULL for an input or output that the node does not have. */
const rg_tensor *rg_eval_input(const rg_eval *ev, int index);
rg_tensor *rg_eval_output(const rg_eval *ev, int index);

/* Allocates an output whose shape depends on the data. It is scratch if the node lacks it. */
rg_tensor *rg_eval_new_output(rg_eval *ev, int index, rg_ints dims);

/* For a kernel whose time or scratch memory can outgrow its inputs and outputs, before it starts. A
 * step is a few nanoseconds or bytes. Too many make the node unsupported, unless a user asked for
 * the run. */
bool rg_eval_spend(rg_eval *ev, double steps);

/* The data is invalid; and the node is valid but cannot be evaluated. */
bool rg_eval_fail(rg_eval *ev, const char *format, ...) RG_PRINTF(2, 3);
bool rg_eval_unsupported(rg_eval *ev, const char *format, ...) RG_PRINTF(2, 3);

/* ---- For those who run nodes ---- */

/* What inference is told of an input: NULL for an absent one, and only the type of a tensor whose
 * elements have not been fetched. */
const rg_fact *rg_datum_fact(rg_arena *arena, rg_datum datum);

typedef struct rg_eval_options {
    bool widen;       /* see rg_infer */
    bool only_agreed; /* a node that is disputed (ops/op.h) is unsupported */
    uint64_t seed;
    struct rg_frame *frame;
    bool at_any_cost;      /* see rg_eval_spend */
    int64_t most_elements; /* a larger output is RG_FAULT_INVALID; 0 for no limit */
} rg_eval_options;

/* Evaluates a bound node. `inputs` and `outputs` have one entry for each of the node's, and the
 * outputs are allocated in `results`. The model is not modified. Errors name the node. */
bool rg_eval_node(const rg_node *node, const rg_datum *inputs, rg_datum *outputs,
                  rg_eval_options options, rg_arena *results, rg_error *error);

#endif
