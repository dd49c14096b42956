/* The operator record: all that regraft knows about an operator beyond its signature.
 *
 * One record serves every version; `in->schema->since` tells them apart. Records live in
 * ops/families/: NAME.c ends in the table `rg_NAME_ops`, and the build collects the tables. */
#ifndef RG_OPS_OP_H
#define RG_OPS_OP_H

#include "ir/graph.h"
#include "ops/schema.h"

typedef struct rg_infer rg_infer;
typedef struct rg_eval rg_eval;
typedef struct rg_axes rg_axes;

typedef enum rg_trait {
    RG_PURE = 1 << 0,           /* equal inputs give equal outputs, if its subgraphs are pure */
    RG_MOVES_DATA = 1 << 1,     /* only copies elements; `eval` accepts unaligned inputs */
    RG_ELEMENTWISE = 1 << 2,    /* each output element depends on the broadcast inputs' alone */
    RG_COMMUTATIVE = 1 << 3,    /* the order of its inputs does not matter */
    RG_HEAVY = 1 << 4,          /* products and convolutions: the first part of a rewrite's cost */
    RG_AXES_OF_OUTPUT = 1 << 5, /* `axis` or `axes` counts in the output's rank, not the input's */
    RG_QUANTIZATION = 1 << 6,   /* a quantizer has placed it, so it is not folded or merged */

    /* What it does to floats. */
    RG_SELECTS = 1 << 7,    /* each element is one of its inputs' or its own, but for the sign */
    RG_EXACT = 1 << 8,      /* IEEE 754 fixes its result, so every runtime gives the same bits */
    RG_LEVELS_OFF = 1 << 9, /* many inputs give one round number, such as 0 or 1 */
    RG_STEPS = 1 << 10,     /* its result jumps where an input crosses a round number */
    RG_SAMPLES = 1 << 11,   /* the same for all inputs but the first, in which they name places */
    RG_RANKS = 1 << 12,     /* its result jumps at a tie, or between the levels of a quantizer */
    RG_POLE = 1 << 13,      /* it divides by an input, or takes its root or its logarithm */
} rg_trait;

typedef struct rg_op {
    const char *name;
    const char *domain; /* NULL for the standard one */
    unsigned traits;
    int since; /* older opsets mean something that this record does not describe; 0 for none */

    /* Validates the node and states its outputs' shapes (ops/infer.h). It also runs before every
     * `eval`, on the actual inputs, so `eval` may rely on all that it checked. */
    bool (*infer)(rg_infer *in);

    /* Fills in the outputs (ops/eval.h). NULL when the operator cannot be evaluated. */
    bool (*eval)(rg_eval *ev);

    /* Optional: a default that depends on the inputs, such as Transpose's `perm`. Returns false
     * when there is none for that name, or too little is known. */
    bool (*default_ints)(rg_infer *in, const char *name, rg_ints *ints);

    /* Optional: whether this node means what the newest version would with the same parameters.
     * Rules match and emit it only then. */
    bool (*means_newest)(rg_infer *in);

    /* Optional: whether the specification and onnxruntime give this node different results.
     * Nothing is then inferred from it, and it is not folded or rewritten. */
    bool (*is_disputed)(rg_infer *in);

    /* Optional: purity that depends on the node, as Dropout's does. Replaces RG_PURE. */
    bool (*is_pure)(const rg_node *node);

    /* Optional: whether dropping an optional output that nothing reads would change the others. */
    bool (*needs_all_outputs)(const rg_node *node);

    /* Optional: how the node treats axes (ops/axes.h), which lets Transposes pass it. */
    bool (*axes)(rg_infer *in, rg_axes *axes);

    const void *detail; /* for functions that several records share */
} rg_op;

/* Every table of records, then NULL. Each table ends in a record without a name. */
extern const rg_op *const rg_op_families[];

const rg_op *rg_op_find(const char *domain, const char *name);

/* No record describes such a version of an operator. */
bool rg_schema_has_legacy_broadcast(const rg_schema *schema);

/* Sets the node's `callee`, or its `schema` and `op`, from its name and the opset in force. */
void rg_node_bind(rg_node *node);

/* Binds every node of a graph and its subgraphs, or of a model and its functions. */
void rg_graph_bind(rg_graph *graph);
void rg_model_bind(rg_model *model);

static inline bool rg_node_has(const rg_node *node, rg_trait trait)
{
    return node->op && node->op->traits & trait;
}

/* Whether the node does no arithmetic: it has RG_MOVES_DATA or RG_SELECTS, and no reduction. */
bool rg_node_only_selects(const rg_node *node);

/* Whether the node is that standard operator. */
static inline bool rg_node_is(const rg_node *node, const char *op_type)
{
    return rg_streq(node->op_type, op_type) && node->op && !*node->domain;
}

/* The same operator with the same attributes, where a default counts as given. Inputs aside. */
bool rg_node_does_same(const rg_node *a, const rg_node *b);

/* False for random and unknown operators, for function calls, and for nodes that contain one. */
bool rg_node_is_pure(const rg_node *node);

#endif
