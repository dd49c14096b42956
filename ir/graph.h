/* The SSA graph: models, graphs, nodes, values and their uses.
 *
 * Invariants, which ir/invariants.h asserts:
 *  - A value has one definition: a node's output, a graph input, an initializer, or the last two.
 *  - Every read of a value is on its use list, also a read from a subgraph (a capture) and a graph
 *    output. Names play no part in that; they matter only in files (ir/names.h).
 *  - A graph is acyclic. Its node list is in dependency order after reading and after
 *    rg_graph_sort; edits in between need not keep it so.
 *
 * Fields may be read freely. Links (uses, node lists, attributes) change through the functions
 * here. Everything lives in the model's arena, and strings are borrowed, not copied.
 *
 * `origin` belongs to onnx_io: it is the message that the object was read from, or NULL. Through it
 * the writer restores all that the IR does not model, such as doc strings and unknown fields. */
#ifndef RG_IR_GRAPH_H
#define RG_IR_GRAPH_H

#include "base/map.h"
#include "base/vec.h"
#include "ir/attr.h"
#include "ir/type.h"

/* Subgraphs nest no deeper than this, so code may recurse over nesting (never over a chain). */
enum { RG_MAX_NESTING = 32 };

typedef struct rg_model rg_model;
typedef struct rg_function rg_function;
typedef struct rg_graph rg_graph;
typedef struct rg_node rg_node;
typedef struct rg_value rg_value;

typedef RG_VEC(rg_value *) rg_values;
typedef RG_VEC(rg_node *) rg_nodes;

typedef struct rg_use {
    rg_value *value; /* NULL for an absent optional input */
    rg_node *user;   /* NULL for a graph output */
    struct rg_use *previous, *next;
} rg_use;

struct rg_value {
    const char *name; /* NULL for a new value, until ir/names.h gives it one */
    size_t id;        /* unique in the model, and below its `value_count` */
    rg_graph *graph;
    rg_node *producer; /* NULL for inputs and initializers */
    rg_use *uses;
    int use_count, output_count; /* of all uses, and of those that are graph outputs */

    const rg_tensor *initializer;
    rg_arena *storage; /* holds a computed initializer, and is freed with the value; or NULL */
    bool is_input;
    bool is_sparse; /* an initializer that only onnx_io can read; `initializer` is NULL */
    bool is_pinned; /* named where the IR does not look: keeps its name, and is never constant */
    bool is_removed;
    bool varies_in_rank; /* an input of a loop's body that may not keep its first rank */

    rg_type declared; /* what the file says, and what will be written */
    rg_fact fact;     /* what inference has established */
    const void *origin, *initializer_origin;
};

struct rg_node {
    const char *name;                        /* NULL or "" when it has none */
    const char *domain, *op_type, *overload; /* "" is the standard domain, and no overload */
    size_t id;                               /* unique in the model, and below its `node_count` */
    rg_graph *graph;
    rg_node *previous, *next;
    bool is_linked; /* in its graph's node list */
    unsigned marks; /* for the engine, while it runs */

    rg_use *inputs;
    rg_value **outputs; /* NULL for an absent optional output */
    int input_count, output_count;
    RG_VEC(rg_attr) attrs;
    RG_VEC(rg_graph *) subgraphs; /* those of all attributes */

    /* Set by rg_node_bind (ops/op.h); all NULL for an operator that is not known. */
    const struct rg_schema *schema;
    const struct rg_op *op;
    const rg_function *callee;
    bool is_invalid;  /* inference has found fault with it */
    bool is_disputed; /* runtimes differ on what it gives: see ops/op.h */
    const void *origin;
};

typedef struct rg_output {
    rg_use use; /* first, so that a use without a user can be cast to its rg_output */
    rg_graph *graph;
    rg_type declared;
    const void *origin;
} rg_output;

typedef struct rg_opset {
    const char *domain;
    int64_t version;
    const void *origin;
} rg_opset;

typedef RG_VEC(rg_opset) rg_opsets;

struct rg_graph {
    const char *name;
    rg_model *model;
    rg_node *owner;        /* the node that has it as an attribute, or NULL */
    rg_function *function; /* the function that it is the body of or lies in, or NULL */
    rg_values inputs;
    rg_values initializers; /* removed ones stay listed until rg_graph_compact */
    RG_VEC(rg_output *) outputs;
    rg_node *first, *last;
    const void *origin;
};

struct rg_function {
    const char *domain, *name, *overload;
    rg_opsets opsets;
    RG_VEC(rg_attr) defaults; /* of the attributes that have one */
    rg_graph *body;
    const void *origin;
};

struct rg_model {
    rg_arena *arena;
    rg_dims *dims;
    int64_t ir_version;
    rg_opsets opsets;
    rg_graph *graph;
    RG_VEC(rg_function *) functions;
    rg_map functions_by_key;
    const struct rg_declared *declared; /* see ops/declared.h */
    size_t node_count, value_count;     /* ever created: the sizes of side tables indexed by id */
    bool is_rewritten;                  /* so its declarations must agree with its facts */
    bool has_one_size_per_name;         /* as in a rule's example, and unlike in any file */
    const void *origin;
    void (*release)(const void *origin, rg_str bytes); /* see rg_model_release; may be NULL */
};

#define RG_EACH_NODE(node, graph) for (rg_node *node = (graph)->first; node; node = node->next)
#define RG_EACH_USE(use, of) for (rg_use *use = (of)->uses; use; use = use->next)

/* ---- Models ---- */

/* A model with an empty main graph, alive as long as `arena`. */
rg_model *rg_model_create(rg_arena *arena, int64_t ir_version);

/* A function with an empty body, or NULL if the model has one with that key. */
rg_function *rg_model_add_function(rg_model *model, const char *domain, const char *name,
                                   const char *overload);
rg_function *rg_model_find_function(const rg_model *model, const char *domain, const char *name,
                                    const char *overload);

/* Removes the functions for which `keeps` is false. */
void rg_model_keep_functions(rg_model *model, bool (*keeps)(void *, const rg_function *),
                             void *context);

/* The inputs, initializers and results of a model's main graph. */
rg_values rg_model_values(rg_arena *arena, const rg_model *model);

/* A tensor of fewer bytes is copied out of a model's file, instead of being left there. */
enum { RG_LEAST_MAPPED = 1 << 12 };

/* Hints that the pages of a file that were read for this tensor need not stay in memory. */
void rg_model_release(const rg_model *model, const rg_tensor *tensor);

/* The imported version of a domain, or 0. */
int64_t rg_opsets_version(const rg_opsets *opsets, const char *domain);

/* Imports the domain at `version`, unless it is imported already. */
void rg_model_import(rg_model *model, const char *domain, int64_t version);

/* ---- Graphs ---- */

/* An empty graph for use inside `outer`. It gets its owner when it is set as an attribute. */
rg_graph *rg_graph_new(const rg_graph *outer);

/* The graph around this one, or NULL. */
rg_graph *rg_graph_outer(const rg_graph *graph);

/* Whether `inner` is `graph` or lies inside it. */
bool rg_graph_contains(const rg_graph *graph, const rg_graph *inner);

/* The version of a domain in force here, or 0. */
int64_t rg_graph_opset(const rg_graph *graph, const char *domain);

rg_value *rg_graph_add_input(rg_graph *graph, const char *name, rg_type declared);
rg_value *rg_graph_add_initializer(rg_graph *graph, const char *name, const rg_tensor *tensor);
rg_output *rg_graph_add_output(rg_graph *graph, rg_value *value);

/* Links a node into its graph, before `next` or, for NULL, at the end. */
void rg_graph_insert(rg_node *node, rg_node *next);

/* Drops from the lists of inputs and initializers the values that are no longer such, in subgraphs
 * too. */
void rg_graph_compact(rg_graph *graph);

/* Calls `visit` on every node, a node's subgraphs first. `visit` may remove the node it is given.
 */
void rg_graph_walk(const rg_graph *graph, void (*visit)(void *, rg_node *), void *context);

/* ---- Nodes ---- */

/* An unlinked node whose inputs and outputs are all absent. */
rg_node *rg_node_new(rg_graph *graph, const char *domain, const char *op_type, int input_count,
                     int output_count);
void rg_node_set_input(rg_node *node, int index, rg_value *value);
rg_value *rg_node_add_output(rg_node *node, int index, const char *name);

/* Adds the attribute, or replaces the one with its name. The node becomes its graphs' owner. */
void rg_node_set_attr(rg_node *node, rg_attr attr);

/* Unlinks the node and drops all its reads, those in its subgraphs too. Its memory stays valid. */
void rg_node_remove(rg_node *node);

/* Each is NULL when absent or past the end. */
static inline rg_value *rg_node_input(const rg_node *node, int index)
{
    return index >= 0 && index < node->input_count ? node->inputs[index].value : NULL;
}

static inline rg_value *rg_node_output(const rg_node *node, int index)
{
    return index >= 0 && index < node->output_count ? node->outputs[index] : NULL;
}

const rg_attr *rg_node_attr(const rg_node *node, const char *name);

/* Appends every outside value that the node reads: its inputs, then its subgraphs' captures.
 * A value that is read twice is appended twice. */
void rg_node_collect_reads(rg_arena *arena, const rg_node *node, rg_values *reads);

/* No output is read or pinned. */
bool rg_node_is_unused(const rg_node *node);

/* The node's name or, failing that, its first output's. */
const char *rg_node_label(const rg_node *node);

/* ---- Values ---- */

/* A value with no definition yet. */
rg_value *rg_value_new(rg_graph *graph, const char *name);

/* Points a use at `value`, which may be NULL. */
void rg_use_set(rg_use *use, rg_value *value);

/* Points every reader of `from` at `to`. A graph output keeps its name: `to` takes it, for which
 * rg_value_can_replace must hold. */
void rg_value_replace_uses(rg_value *from, rg_value *to);

/* False when `from` is an output and `to` has a name that it must keep or lives in another graph.
 * An Identity in between solves that. */
bool rg_value_can_replace(const rg_value *from, const rg_value *to);

bool rg_value_is_output(const rg_value *value);

/* It is read or pinned. */
bool rg_value_is_needed(const rg_value *value);

/* The initializer, unless the caller may override it or it is pinned. */
const rg_tensor *rg_value_fixed_initializer(const rg_value *value);

/* It is an input whose initializer would be constant, but for callers who may override it. */
bool rg_value_has_default(const rg_value *value);

/* Makes a value an input of its graph. Its node gets an unused output in its place. */
void rg_value_make_input(rg_value *value, rg_type declared);

/* Makes an input an initializer alone. */
void rg_value_make_constant(rg_value *input, const rg_tensor *tensor);

/* Removes an unused initializer or input. */
void rg_value_remove(rg_value *value);

#endif
