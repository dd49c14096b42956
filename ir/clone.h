/* Copies nodes, graphs and function bodies, within a model or into another. Tensors, strings and
 * origins are shared, so the source must outlive the copy. Facts and bindings are not copied. */
#ifndef RG_IR_CLONE_H
#define RG_IR_CLONE_H

#include "ir/graph.h"

/* `(rg_cloner){.values = {.arena = scratch}}` starts a copy. */
typedef struct rg_cloner {
    rg_map values;       /* from source values to their copies; an unmapped one is read as it is */
    const rg_node *call; /* if set, attribute references are resolved against this call */
} rg_cloner;

void rg_cloner_map(rg_cloner *cloner, const rg_value *source, rg_value *copy);
rg_value *rg_cloner_lookup(const rg_cloner *cloner, const rg_value *source);

/* An unlinked copy in `into`, with copies of its subgraphs. Its outputs are mapped. */
rg_node *rg_clone_node(rg_cloner *cloner, const rg_node *source, rg_graph *into);

/* Copies the inputs, initializers, nodes and outputs of a sorted graph into an empty one. */
void rg_clone_graph(rg_cloner *cloner, const rg_graph *source, rg_graph *into);

/* Copies the initializers and nodes of a sorted graph whose inputs are mapped already, placing the
 * nodes before `next`. The copies are appended to `added`, in the cloner's arena, unless NULL. */
void rg_clone_body(rg_cloner *cloner, const rg_graph *source, rg_graph *into, rg_node *next,
                   rg_nodes *added);

/* A whole model, alive as long as `arena`. The second leaves the map of its values in `cloner`. */
rg_model *rg_clone_model(rg_arena *arena, const rg_model *source);
rg_model *rg_clone_model_by(rg_cloner *cloner, rg_arena *arena, const rg_model *source);

#endif
