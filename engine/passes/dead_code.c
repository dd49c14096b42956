/* Removes what the model had no use for to begin with. A rewrite clears up after itself. */
#include "engine/passes/pass.h"
#include "ops/op.h"

static size_t remove_unused(rg_editor *editor, rg_graph *graph)
{
    size_t removed = 0;
    for (size_t i = 0; i < graph->initializers.count; i++)
        removed += rg_editor_collect_initializer(editor, graph->initializers.items[i]);
    return removed;
}

static bool may_drop_outputs(const rg_node *node)
{
    return node->op && !node->is_invalid &&
           !(node->op->needs_all_outputs && node->op->needs_all_outputs(node));
}

static size_t drop_unused_outputs(rg_editor *editor, rg_node *node)
{
    size_t dropped = 0;
    while (may_drop_outputs(node) && node->output_count > 1) {
        rg_value *last = node->outputs[node->output_count - 1];
        if (rg_schema_output(node->schema, node->output_count - 1)->arity != RG_OPTIONAL ||
            (last && rg_value_is_needed(last)))
            break;
        if (last)
            last->is_removed = true;
        node->output_count--;
        dropped = 1;
    }
    editor->changes += dropped;
    return dropped;
}

static size_t visit(rg_editor *editor, rg_node *node)
{
    size_t removed = rg_editor_collect(editor, node);
    return removed ? removed : drop_unused_outputs(editor, node);
}

const rg_pass rg_dead_code_pass = {
    .name = "dead-code",
    .doc = "Removes the nodes, optional outputs and initializers that no output depends on.",
    .before_sweep = remove_unused,
    .visit = visit,
};
