/* Constant nodes become initializers of the main graph, where every subgraph can read them. */
#include "engine/passes/pass.h"
#include "ops/op.h"

static size_t visit(rg_editor *editor, rg_node *node)
{
    const rg_value *output = rg_node_output(node, 0);
    if (!rg_node_is(node, "Constant") || !output || !output->uses || !output->fact.constant ||
        rg_node_only_names(node))
        return 0;
    rg_value *initializer = rg_editor_constant(editor, output->fact.constant, NULL);
    rg_editor_replace_node(editor, node, &initializer);
    return 1;
}

const rg_pass rg_constant_nodes_pass = {
    .name = "constant-nodes",
    .doc = "Turns Constant nodes into initializers.",
    .visit = visit,
};
