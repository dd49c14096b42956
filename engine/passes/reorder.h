/* Puts one node to work on tensors whose axes stand in another order: `Op(x)` becomes
 * `Transpose(Op'(Transpose(x, inverse(p))), p)`, and those Transposes merge with their neighbours.
 * What that takes of each operator is in its record (ops/axes.h). */
#ifndef RG_ENGINE_PASSES_REORDER_H
#define RG_ENGINE_PASSES_REORDER_H

#include "engine/edit/editor.h"

typedef struct rg_reordering {
    const char *pass; /* the name under which the rewrite is checked */
    rg_node *node;
    rg_ints perm;          /* p */
    rg_ints residual;      /* what is left of p for the results, which may have lost axes */
    bool *is_moved;        /* for each input: its axes change places */
    rg_attr parameters[2]; /* those that change, as lists */
    int parameter_count;
} rg_reordering;

/* The permutation of a valid Transpose; empty for any other node, and for NULL. */
rg_ints rg_transpose_perm(rg_arena *arena, const rg_node *node);

rg_ints rg_perm_inverse(rg_arena *arena, rg_ints perm);
bool rg_perm_is_identity(rg_ints perm);

/* NULL if the node cannot work in that order. It lasts as long as the editor's scratch. */
rg_reordering *rg_plan_reordering(rg_editor *editor, rg_node *node, rg_ints perm);

/* False if the judge refuses, and then nothing has changed. */
bool rg_reorder(rg_editor *editor, const rg_reordering *plan);

#endif
