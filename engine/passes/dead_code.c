/* Removes what the model had no use for to begin with. A rewrite clears up after itself. */
#include "engine/passes/pass.h"
#include "ops/op.h"

static size_t remove_unused(rg_rewriter *rw, rg_graph *graph)
{
    size_t removed = 0;
    for (size_t i = 0; i < graph->initializers.count; i++)
        removed += rg_rewriter_collect_initializer(rw, graph->initializers.items[i]);
    return removed;
}

static bool has_input(const rg_node *node, const char *name)
{
    return rg_node_input(node, rg_schema_input_index(node->schema, name)) != NULL;
}

/* Where an operator's outputs are optional, their number can still decide what it computes.
 * onnxruntime's attention reads a past only through the present that it writes. */
static bool may_drop_outputs(const rg_node *node)
{
    return node->op && !node->is_invalid && !rg_node_is(node, "BatchNormalization") &&
           !has_input(node, "past_key") && !has_input(node, "past");
}

static size_t drop_unused_outputs(rg_rewriter *rw, rg_node *node)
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
    rw->changes += dropped;
    return dropped;
}

static size_t visit(rg_rewriter *rw, rg_node *node)
{
    size_t removed = rg_rewriter_collect(rw, node);
    return removed ? removed : drop_unused_outputs(rw, node);
}

const rg_pass rg_dead_code_pass = {
    .name = "dead-code",
    .doc = "Removes the nodes, optional outputs and initializers that no output depends on.",
    .before_sweep = remove_unused,
    .visit = visit,
};
