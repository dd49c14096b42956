/* Puts a copy of a graph, a function's body or a branch, in the place of the node that runs it. */
#ifndef RG_ENGINE_PASSES_SPLICE_H
#define RG_ENGINE_PASSES_SPLICE_H

#include "engine/edit/editor.h"
#include "ir/clone.h"

/* Copies the body, whose inputs the cloner has mapped, to just before `node`. Returns the copies,
 * which are bound. */
rg_nodes rg_splice_body(rg_editor *editor, rg_cloner *cloner, const rg_graph *body, rg_node *node);

/* Infers the copies, and queues them with their subgraphs. */
void rg_splice_infer(rg_editor *editor, const rg_cloner *cloner, const rg_graph *body,
                     const rg_nodes *added);

/* Replaces the node's outputs by the copies of the body's, and removes the node. */
void rg_splice_outputs(rg_editor *editor, const rg_cloner *cloner, const rg_graph *body,
                       rg_node *node);

#endif
