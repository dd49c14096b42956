#include "engine/passes/correct_declarations.h"

/* A number is wrong for an axis that follows an input's, as when a batch was made dynamic later. */
static rg_dim corrected_size(rg_dim declared, rg_dim inferred)
{
    if (!rg_dim_is_number(declared) || !rg_dim_is_known(inferred) || rg_dim_has_fresh(inferred))
        return declared;
    return rg_dim_is_number(inferred) ? inferred : RG_UNKNOWN_DIM;
}

static void correct(rg_type *declared, const rg_value *value)
{
    rg_shape inferred = value->fact.type.shape, old = declared->shape;
    if (!rg_shape_has_rank(old) || !rg_shape_has_rank(inferred))
        return;
    declared->shape = rg_shape_new(value->graph->model->arena, inferred.rank);
    for (int i = 0; i < inferred.rank; i++) {
        rg_dim number = rg_dim_is_number(inferred.dims[i]) ? inferred.dims[i] : RG_UNKNOWN_DIM;
        declared->shape.dims[i] =
            old.rank == inferred.rank ? corrected_size(old.dims[i], inferred.dims[i]) : number;
    }
}

static void correct_graph(rg_graph *graph)
{
    for (size_t i = 0; graph->owner && i < graph->inputs.count; i++)
        correct(&graph->inputs.items[i]->declared, graph->inputs.items[i]);
    for (size_t i = 0; i < graph->initializers.count; i++) {
        rg_value *weight = graph->initializers.items[i];
        if (!weight->is_input && !weight->is_removed)
            correct(&weight->declared, weight);
    }
    RG_EACH_NODE (node, graph) {
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                correct(&node->outputs[i]->declared, node->outputs[i]);
        for (size_t i = 0; i < node->subgraphs.count; i++)
            correct_graph(node->subgraphs.items[i]);
    }
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i]->use.value)
            correct(&graph->outputs.items[i]->declared, graph->outputs.items[i]->use.value);
}

void rg_correct_declarations(rg_model *model)
{
    correct_graph(model->graph);
    model->is_rewritten = true;
}
