/* Models, their functions and opsets, and the graphs in them. */
#include "ir/graph.h"

static rg_graph *new_graph(rg_model *model, rg_function *function)
{
    rg_graph *graph = RG_NEW(model->arena, rg_graph);
    graph->model = model;
    graph->function = function;
    return graph;
}

rg_model *rg_model_create(rg_arena *arena, int64_t ir_version)
{
    rg_model *model = RG_NEW(arena, rg_model);
    model->arena = model->functions_by_key.arena = arena;
    model->dims = rg_dims_new(arena);
    model->ir_version = ir_version;
    model->graph = new_graph(model, NULL);
    return model;
}

/* Hashes of the three parts stand for them, so that a lookup allocates nothing. */
typedef struct function_key {
    uint64_t domain, name, overload;
} function_key;

static function_key key_of(const char *domain, const char *name, const char *overload)
{
    return (function_key){rg_hash(domain, strlen(domain), 0), rg_hash(name, strlen(name), 0),
                          rg_hash(overload, strlen(overload), 0)};
}

rg_function *rg_model_add_function(rg_model *model, const char *domain, const char *name,
                                   const char *overload)
{
    function_key key = key_of(domain, name, overload);
    if (rg_map_get(&model->functions_by_key, RG_KEY(key)))
        return NULL;
    rg_function *function = RG_NEW(model->arena, rg_function);
    *function = (rg_function){domain, name, overload, .body = new_graph(model, function)};
    rg_map_put(&model->functions_by_key, RG_KEY(key), function);
    rg_vec_push(model->arena, &model->functions, function);
    return function;
}

rg_function *rg_model_find_function(const rg_model *model, const char *domain, const char *name,
                                    const char *overload)
{
    if (model->functions.count == 0)
        return NULL;
    function_key key = key_of(domain, name, overload);
    rg_function *found = rg_map_get(&model->functions_by_key, RG_KEY(key));
    bool same = found && rg_streq(found->domain, domain) && rg_streq(found->name, name) &&
                rg_streq(found->overload, overload);
    return same ? found : NULL;
}

void rg_model_keep_functions(rg_model *model, bool (*keeps)(void *, const rg_function *),
                             void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < model->functions.count; i++) {
        rg_function *function = model->functions.items[i];
        function_key key = key_of(function->domain, function->name, function->overload);
        if (keeps(context, function))
            model->functions.items[kept++] = function;
        else
            rg_map_put(&model->functions_by_key, RG_KEY(key), NULL);
    }
    model->functions.count = kept;
}

void rg_model_release(const rg_model *model, const rg_tensor *tensor)
{
    for (int i = 0; tensor->recipe && i < tensor->recipe->source_count; i++)
        rg_model_release(model, tensor->recipe->sources[i]);
    if (model->release && tensor->origin && rg_tensor_bytes(tensor) >= RG_LEAST_MAPPED)
        model->release(model->origin, (rg_str){tensor->data, rg_tensor_bytes(tensor)});
}

int64_t rg_opsets_version(const rg_opsets *opsets, const char *domain)
{
    /* Of two imports of one domain, onnx and onnxruntime both go by the last. */
    for (size_t i = opsets->count; i-- > 0;)
        if (rg_streq(opsets->items[i].domain, domain))
            return opsets->items[i].version;
    return 0;
}

void rg_model_import(rg_model *model, const char *domain, int64_t version)
{
    if (rg_opsets_version(&model->opsets, domain))
        return;
    domain = rg_strdup(model->arena, rg_str_of(domain));
    rg_vec_push(model->arena, &model->opsets, (rg_opset){domain, version});
}

rg_graph *rg_graph_new(const rg_graph *outer)
{
    return new_graph(outer->model, outer->function);
}

rg_graph *rg_graph_outer(const rg_graph *graph)
{
    return graph->owner ? graph->owner->graph : NULL;
}

bool rg_graph_contains(const rg_graph *graph, const rg_graph *inner)
{
    while (inner && inner != graph)
        inner = rg_graph_outer(inner);
    return inner != NULL;
}

int64_t rg_graph_opset(const rg_graph *graph, const char *domain)
{
    int64_t own = graph->function ? rg_opsets_version(&graph->function->opsets, domain) : 0;
    return own ? own : rg_opsets_version(&graph->model->opsets, domain);
}

rg_value *rg_graph_add_input(rg_graph *graph, const char *name, rg_type declared)
{
    rg_value *value = rg_value_new(graph, name);
    value->is_input = true;
    value->declared = declared;
    rg_vec_push(graph->model->arena, &graph->inputs, value);
    return value;
}

rg_value *rg_graph_add_initializer(rg_graph *graph, const char *name, const rg_tensor *tensor)
{
    rg_value *value = rg_value_new(graph, name);
    value->initializer = tensor;
    rg_vec_push(graph->model->arena, &graph->initializers, value);
    return value;
}

rg_output *rg_graph_add_output(rg_graph *graph, rg_value *value)
{
    rg_output *output = RG_NEW(graph->model->arena, rg_output);
    output->graph = graph;
    rg_use_set(&output->use, value);
    rg_vec_push(graph->model->arena, &graph->outputs, output);
    return output;
}

void rg_graph_insert(rg_node *node, rg_node *next)
{
    rg_graph *graph = node->graph;
    node->next = next;
    node->previous = next ? next->previous : graph->last;
    *(node->previous ? &node->previous->next : &graph->first) = node;
    *(next ? &next->previous : &graph->last) = node;
    node->is_linked = true;
}

static bool is_input(const rg_value *value)
{
    return value->is_input;
}

static bool is_initializer(const rg_value *value)
{
    return value->initializer || value->is_sparse;
}

static void keep_only(rg_values *values, bool (*belongs)(const rg_value *))
{
    size_t kept = 0;
    for (size_t i = 0; i < values->count; i++)
        if (!values->items[i]->is_removed && belongs(values->items[i]))
            values->items[kept++] = values->items[i];
    values->count = kept;
}

void rg_graph_compact(rg_graph *graph)
{
    keep_only(&graph->inputs, is_input);
    keep_only(&graph->initializers, is_initializer);
    RG_EACH_NODE (node, graph)
        for (size_t i = 0; i < node->subgraphs.count; i++)
            rg_graph_compact(node->subgraphs.items[i]);
}

void rg_graph_walk(const rg_graph *graph, void (*visit)(void *, rg_node *), void *context)
{
    for (rg_node *node = graph->first, *next; node; node = next) {
        for (size_t i = 0; i < node->subgraphs.count; i++)
            rg_graph_walk(node->subgraphs.items[i], visit, context);
        next = node->next;
        visit(context, node);
    }
}

rg_values rg_model_values(rg_arena *arena, const rg_model *model)
{
    const rg_graph *graph = model->graph;
    rg_values values = {0};
    for (size_t i = 0; i < graph->inputs.count; i++)
        rg_vec_push(arena, &values, graph->inputs.items[i]);
    for (size_t i = 0; i < graph->initializers.count; i++)
        rg_vec_push(arena, &values, graph->initializers.items[i]);
    RG_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                rg_vec_push(arena, &values, node->outputs[i]);
    return values;
}
