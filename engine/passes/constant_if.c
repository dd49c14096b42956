/* An If is replaced by the branch that it takes, if its condition is known or if the model would
 * fail after the other. */
#include "engine/analysis/branches.h"
#include "engine/passes/pass.h"
#include "engine/passes/splice.h"
#include "ops/op.h"

static const rg_graph *taken_branch(rg_editor *editor, rg_node *node)
{
    const rg_graph *decided = rg_decided_branch(node);
    return decided ? decided : rg_viable_branch(node, editor->scratch);
}

/* A runtime that computes float16 in float32 rounds where a value enters or leaves a branch. */
static bool rounds_where_it_matters(rg_editor *editor, const rg_node *node)
{
    rg_values crossing = {0};
    rg_node_collect_reads(editor->scratch, node, &crossing);
    for (int i = 0; i < node->output_count; i++)
        rg_vec_push(editor->scratch, &crossing, node->outputs[i]);
    for (size_t i = 0; i < crossing.count; i++) {
        const rg_value *value = crossing.items[i];
        if (value && value->fact.type.dtype == RG_F16 &&
            (editor->sensitivity.exactness == RG_EXACT_EVERYWHERE ||
             rg_is_ahead_of_jump(&editor->sensitivity, value)))
            return true;
    }
    return false;
}

static size_t visit(rg_editor *editor, rg_node *node)
{
    const rg_graph *branch =
        rg_node_is(node, "If") && !node->is_invalid ? taken_branch(editor, node) : NULL;
    if (!branch || rg_node_is_unused(node) || rounds_where_it_matters(editor, node))
        return 0;
    rg_cloner cloner = {.values.arena = editor->scratch};
    rg_nodes added = rg_splice_body(editor, &cloner, branch, node);
    rg_splice_infer(editor, &cloner, branch, &added);
    rg_splice_outputs(editor, &cloner, branch, node);
    return 1;
}

const rg_pass rg_constant_if_pass = {
    .name = "constant-if",
    .doc = "Replaces an If by the branch that it takes whenever the model runs.",
    .visit = visit,
};
