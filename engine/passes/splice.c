#include "engine/passes/splice.h"

#include "ops/propagate.h"

rg_nodes rg_splice_body(rg_editor *editor, rg_cloner *cloner, const rg_graph *body, rg_node *node)
{
    rg_nodes added = {0};
    rg_clone_body(cloner, body, node->graph, node, &added);
    for (size_t i = 0; i < added.count; i++) {
        rg_node *copy = added.items[i];
        rg_node_bind(copy);
        rg_journal_add(editor->journal, copy);
        for (size_t j = 0; j < copy->subgraphs.count; j++)
            rg_graph_bind(copy->subgraphs.items[j]);
    }
    editor->changes++;
    return added;
}

static void queue(void *editor, rg_node *node)
{
    rg_editor_touch(editor, node, false);
}

void rg_splice_infer(rg_editor *editor, const rg_cloner *cloner, const rg_graph *body,
                     const rg_nodes *added)
{
    for (size_t i = 0; i < body->initializers.count; i++)
        if (!body->initializers.items[i]->is_removed)
            rg_value_infer(rg_cloner_lookup(cloner, body->initializers.items[i]));
    for (size_t i = 0; i < added->count; i++) {
        rg_node *copy = added->items[i];
        rg_node_infer_deeply(copy, editor->scratch);
        rg_sensitivity_add(&editor->sensitivity, copy);
        for (size_t j = 0; j < copy->subgraphs.count; j++)
            rg_graph_walk(copy->subgraphs.items[j], queue, editor);
        queue(editor, copy);
    }
}

void rg_splice_outputs(rg_editor *editor, const rg_cloner *cloner, const rg_graph *body,
                       rg_node *node)
{
    rg_value **results = RG_NEW_ARRAY(editor->scratch, rg_value *, node->output_count);
    for (int i = 0; i < node->output_count; i++) {
        results[i] = rg_cloner_lookup(cloner, body->outputs.items[i]->use.value);
        /* The outer name is the one that the rest of the model, and people, know it by. */
        if (results[i] && results[i] != body->outputs.items[i]->use.value && node->outputs[i] &&
            !body->outputs.items[i]->use.value->is_input && !results[i]->is_pinned &&
            !rg_value_is_output(results[i]))
            results[i]->name = NULL;
    }
    rg_editor_replace_node(editor, node, results);
}
