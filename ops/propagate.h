/* Inference over graphs: keeps each value's `fact` up to date.
 *
 * Only the main graph's inputs are taken at their word. Other declared shapes are often
 * stale, and play no part. A dimension that stays unknown
 * gets a fresh symbol, so that it still equals itself further on. A node that inference finds
 * invalid says nothing about its outputs: it may lie in a branch that never runs. */
#ifndef RG_OPS_PROPAGATE_H
#define RG_OPS_PROPAGATE_H

#include "ops/infer.h"

/* Infers a bound and sorted model, and again while equalities are being learned. */
void rg_model_infer(rg_model *model);

/* The same without ops/empty_axes.h, which is built on it. */
void rg_model_infer_rounds(rg_model *model);

/* Drops every fact and learned equality, leaving what a reader of the model's file would know. */
void rg_model_forget(rg_model *model);

/* Sets the fact of an input or an initializer. */
void rg_value_infer(rg_value *value);

typedef enum rg_inferred {
    RG_INFERRED_SAME,
    RG_INFERRED_MORE,    /* an output's fact has changed */
    RG_INFERRED_INVALID, /* `error` says why */
} rg_inferred;

/* Refines the facts of a node's outputs from those of its inputs and subgraphs. A node teaches
 * equalities only once it is linked into the main graph. */
rg_inferred rg_node_infer(rg_node *node, rg_arena *scratch, rg_error *error);

/* Infers a node's subgraphs, then the node. */
void rg_node_infer_deeply(rg_node *node, rg_arena *scratch);

/* Adds to a value's fact what is known about an equal value. Returns whether that was news. */
bool rg_value_refine(rg_value *value, rg_fact known);

#endif
