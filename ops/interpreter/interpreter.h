/* Runs a model, one node after another.
 *
 * The model must be sorted and bound (ops/op.h), and is not modified. A node's results are freed
 * after their last use, and weights are read where they lie. An operator that cannot be evaluated
 * is reported as RG_FAULT_UNSUPPORTED before anything runs; data that a node rejects is
 * RG_FAULT_INVALID. */
#ifndef RG_OPS_INTERPRETER_INTERPRETER_H
#define RG_OPS_INTERPRETER_INTERPRETER_H

#include "base/random.h"
#include "ops/eval.h"

/* What computes nodes, when it is not the CPU alone. */
typedef struct rg_executor {
    /* Stands in for rg_eval_node, and may fall back on it once it has fetched the inputs. `results`
     * is freed after the outputs' last use, so other memory is tied to it by rg_arena_defer. An
     * output needs its type and dimensions at once, but its elements only when it is fetched. */
    bool (*eval)(void *context, const rg_node *node, const rg_datum *inputs, rg_datum *outputs,
                 rg_eval_options options, rg_arena *results, rg_error *error);

    /* Makes the elements of any datum readable through its `data`. */
    bool (*fetch)(void *context, rg_datum datum, rg_error *error);
    void *context;
} rg_executor;

enum { RG_DEFAULT_MAX_TRIPS = 1000000 };

/* Zeroed, these ask for a plain run on the CPU. */
typedef struct rg_interpret_options {
    bool widen; /* the float64 run: inputs, weights and results in f16, bf16 or f32 are all f64 */

    /* With `widen`: each result that its own type would round moves by up to half a last place. */
    rg_random *shaker;

    /* A random node's numbers depend on the seed and its output's name, so two models draw alike.
     * With `draw_in_order`, the count of earlier draws takes the place of the name. */
    uint64_t seed;
    bool draw_in_order;

    int64_t max_trips; /* of all loops together; more is unsupported. 0 for the default */
    bool is_frugal;    /* a costly node is unsupported: see rg_eval_spend */
    const rg_executor *executor;

    /* The most elements of a result whose size does not follow from named axes; 0 for no limit. */
    int64_t most_unforeseen;

    /* Sees each result of the model's own graphs, alive during the call. False stops the run, with
     * `error` as the observer left it. */
    bool (*observe)(void *context, const rg_value *value, rg_datum datum, rg_error *error);

    /* Called before each node, with a count of the main graph's nodes. False cancels the run. */
    bool (*progress)(void *context, size_t done, size_t total);
    void *context;

    bool check_facts;  /* a value that contradicts its `fact` fails the run; not with `widen` */
    bool has_unknowns; /* operators without a kernel run too: see ops/interpreter/unknown.h */

    double
        *work; /* if set, the work of each node that runs is added to it: see rg_work_of_counts */

    /* May replace the inputs of a node that is about to run, with others that live in `scratch`.
     * True has the node run in its own types, even with `widen`. */
    bool (*amend)(void *context, const rg_node *node, rg_datum *inputs, rg_arena *scratch);
    void *amend_context;

    /* Is told of each subgraph that has run to its end. One in a function is a copy. */
    void (*finish)(void *context, const rg_model *model, const rg_graph *graph);
    void *finish_context;
} rg_interpret_options;

/* `inputs` and `outputs` have one entry for each of the main graph's. An absent input takes its
 * initializer. Inputs must fit their declared types, and outputs are allocated in `results`. */
bool rg_interpret(const rg_model *model, const rg_datum *inputs, rg_datum *outputs,
                  const rg_interpret_options *options, rg_arena *results, rg_error *error);

/* A bound and inferred copy that shares the model's weights, or NULL if it cannot be evaluated. */
rg_model *rg_runnable_copy(rg_arena *arena, const rg_model *model, rg_error *error);

/* A rough cost, in elements, from the numbers of elements in the first two inputs and the first
 * output. A product's own work is exact for two matrices. */
double rg_work_of_counts(const rg_node *node, double first, double second, double result);

/* Whether the operator draws random numbers, as this node uses it. */
bool rg_node_is_random(const rg_node *node);

/* ---- For operators with subgraphs ---- */

/* Runs a subgraph of the node once. The caller has checked the numbers of inputs and outputs. */
bool rg_eval_subgraph(rg_eval *ev, const rg_graph *graph, const rg_datum *inputs, rg_datum *outputs,
                      rg_arena *results);

/* Counts one trip of a loop against the limit. */
bool rg_eval_trip(rg_eval *ev);

#endif
