#include "ir/names.h"

typedef struct namer {
    rg_model *model;
    rg_arena *scratch;
    rg_map value_names, node_names; /* all that are taken, each with its next suffix */
    rg_map owners;                  /* from the names in scope to their values */
} namer;

static void take(rg_map *taken, const char *name)
{
    void **slot = name ? rg_map_slot(taken, rg_str_of(name)) : NULL;
    if (slot && !*slot)
        *slot = RG_NEW(taken->arena, size_t);
}

static const char *unused_name(const namer *n, rg_map *taken, const char *stem)
{
    size_t *suffix = rg_map_get(taken, rg_str_of(stem));
    const char *name = stem;
    while (suffix && rg_map_get(taken, rg_str_of(name)))
        name = rg_sprintf(n->scratch, "%s_%zu", stem, ++*suffix);
    take(taken, name);
    return rg_strdup(n->model->arena, rg_str_of(name));
}

/* Every value that the graph defines itself. */
static rg_values definitions(rg_arena *arena, const rg_graph *graph)
{
    rg_values values = {0};
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.items[i]->is_removed)
            rg_vec_push(arena, &values, graph->inputs.items[i]);
    for (size_t i = 0; i < graph->initializers.count; i++)
        if (!graph->initializers.items[i]->is_removed && !graph->initializers.items[i]->is_input)
            rg_vec_push(arena, &values, graph->initializers.items[i]);
    RG_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                rg_vec_push(arena, &values, node->outputs[i]);
    return values;
}

static void take_existing(namer *n, const rg_graph *graph)
{
    rg_values values = definitions(n->scratch, graph);
    for (size_t i = 0; i < values.count; i++)
        take(&n->value_names, values.items[i]->name);
    RG_EACH_NODE (node, graph) {
        take(&n->node_names, node->name);
        for (size_t i = 0; i < node->subgraphs.count; i++)
            take_existing(n, node->subgraphs.items[i]);
    }
}

static bool has_fixed_name(const rg_value *value)
{
    return value->is_pinned ||
           (!value->graph->owner && (value->is_input || rg_value_is_output(value)));
}

static void claim(namer *n, rg_value *value)
{
    const char *stem = value->producer ? value->producer->op_type : "constant";
    if (!value->name)
        value->name = unused_name(n, &n->value_names, stem);
    else if (rg_map_get(&n->owners, rg_str_of(value->name)) && !has_fixed_name(value))
        value->name = unused_name(n, &n->value_names, value->name);
    rg_map_put(&n->owners, rg_str_of(value->name), value);
}

/* onnxruntime refuses a graph in which two nodes have one name. */
static void name_nodes(namer *n, const rg_graph *graph)
{
    rg_map seen = {.arena = n->scratch};
    for (int pass = 0; pass < 2; pass++) {
        RG_EACH_NODE (node, graph) {
            if ((node->origin != NULL) != (pass == 0) || !node->name || !*node->name)
                continue;
            if (rg_map_get(&seen, rg_str_of(node->name)))
                node->name = unused_name(n, &n->node_names, node->name);
            rg_map_put(&seen, rg_str_of(node->name), node);
        }
    }
}

static void name_graph(namer *n, const rg_graph *graph)
{
    rg_values values = definitions(n->scratch, graph);
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < values.count; i++)
            if (has_fixed_name(values.items[i]) == (pass == 0))
                claim(n, values.items[i]);

    name_nodes(n, graph);
    RG_EACH_NODE (node, graph)
        for (size_t i = 0; i < node->subgraphs.count; i++)
            name_graph(n, node->subgraphs.items[i]);
    for (size_t i = 0; i < values.count; i++)
        rg_map_put(&n->owners, rg_str_of(values.items[i]->name), NULL);
}

static void name_scope(rg_model *model, rg_graph *graph)
{
    rg_arena *scratch = rg_arena_child(model->arena);
    namer n = {model, scratch, {.arena = scratch}, {.arena = scratch}, {.arena = scratch}};
    take_existing(&n, graph);
    name_graph(&n, graph);
    rg_arena_free(scratch);
}

void rg_model_assign_names(rg_model *model)
{
    name_scope(model, model->graph);
    for (size_t i = 0; i < model->functions.count; i++)
        name_scope(model, model->functions.items[i]->body);
}
