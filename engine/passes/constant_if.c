/* An If whose condition is known is replaced by the branch that it takes. */
#include "engine/passes/pass.h"
#include "engine/passes/splice.h"
#include "ops/op.h"

static const rg_graph *taken_branch(const rg_node *node)
{
    const rg_fact *condition = &rg_node_input(node, 0)->fact;
    if (rg_shape_static_count(condition->type.shape) != 1 || !condition->contents ||
        !rg_dim_is_number(condition->contents[0]))
        return NULL;
    return rg_node_attr(node, condition->contents[0].number ? "then_branch" : "else_branch")->graph;
}

static size_t visit(rg_editor *editor, rg_node *node)
{
    const rg_graph *branch =
        rg_node_is(node, "If") && !node->is_invalid ? taken_branch(node) : NULL;
    if (!branch || rg_node_is_unused(node))
        return 0;
    rg_cloner cloner = {.values.arena = editor->scratch};
    rg_nodes added = rg_splice_body(editor, &cloner, branch, node);
    rg_splice_infer(editor, &cloner, branch, &added);
    rg_splice_outputs(editor, &cloner, branch, node);
    return 1;
}

const rg_pass rg_constant_if_pass = {
    .name = "constant-if",
    .doc = "Replaces an If whose condition is known by the branch that it takes.",
    .visit = visit,
};
