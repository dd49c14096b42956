#include "ir/clone.h"

void rg_cloner_map(rg_cloner *cloner, const rg_value *source, rg_value *copy)
{
    /* A map cannot hold NULL, which an absent argument is, so the cloner itself stands for that. */
    rg_map_put(&cloner->values, RG_KEY(source), copy ? (void *)copy : (void *)cloner);
}

rg_value *rg_cloner_lookup(const rg_cloner *cloner, const rg_value *source)
{
    void *copy = rg_map_get(&cloner->values, RG_KEY(source));
    return copy == cloner ? NULL : copy ? copy : (rg_value *)source;
}

static rg_dim same_symbol(void *dims, rg_dim symbol)
{
    return rg_dim_name(symbol) ? rg_dim_symbol(dims, rg_dim_name(symbol)) : RG_UNKNOWN_DIM;
}

/* Dimensions are interned in their model's table. */
static rg_type clone_type(rg_type type, const rg_graph *source, const rg_graph *into)
{
    rg_model *model = into->model;
    if (source->model == model)
        return type;
    type.shape = rg_shape_copy(model->arena, type.shape);
    for (int i = 0; i < type.shape.rank; i++)
        type.shape.dims[i] =
            rg_dim_substitute(model->dims, type.shape.dims[i], same_symbol, model->dims);
    return type;
}

static void describe_like(rg_cloner *cloner, const rg_value *source, rg_value *copy)
{
    copy->declared = clone_type(source->declared, source->graph, copy->graph);
    copy->is_sparse = source->is_sparse;
    copy->is_pinned = source->is_pinned;
    copy->origin = source->origin;
    copy->initializer_origin = source->initializer_origin;
    rg_cloner_map(cloner, source, copy);
}

static const rg_attr *referenced_attr(const rg_node *call, const char *name)
{
    const rg_attr *given = rg_node_attr(call, name);
    for (size_t i = 0; !given && call->callee && i < call->callee->defaults.count; i++)
        if (rg_streq(call->callee->defaults.items[i].name, name))
            given = &call->callee->defaults.items[i];
    return given;
}

static rg_graph *clone_subgraph(rg_cloner *cloner, const rg_graph *source, const rg_graph *outer)
{
    rg_graph *copy = rg_graph_new(outer);
    rg_clone_graph(cloner, source, copy);
    return copy;
}

static void clone_attr(rg_cloner *cloner, rg_attr attr, rg_node *node)
{
    if (attr.reference && cloner->call) {
        const rg_attr *given = referenced_attr(cloner->call, attr.reference);
        if (!given)
            return;
        const char *name = attr.name;
        attr = *given;
        attr.name = name;
    }
    if (attr.kind == RG_ATTR_GRAPH && !attr.reference) {
        attr.graph = clone_subgraph(cloner, attr.graph, node->graph);
    } else if (attr.kind == RG_ATTR_GRAPHS && !attr.reference) {
        rg_graph **copies = RG_NEW_ARRAY(node->graph->model->arena, rg_graph *, attr.graphs.count);
        for (int i = 0; i < attr.graphs.count; i++)
            copies[i] = clone_subgraph(cloner, attr.graphs.items[i], node->graph);
        attr.graphs.items = copies;
    }
    rg_node_set_attr(node, attr);
}

rg_node *rg_clone_node(rg_cloner *cloner, const rg_node *source, rg_graph *into)
{
    rg_node *node = rg_node_new(into, source->domain, source->op_type, source->input_count,
                                source->output_count);
    node->name = source->name;
    node->overload = source->overload;
    node->origin = source->origin;
    for (int i = 0; i < source->input_count; i++)
        rg_node_set_input(node, i, rg_cloner_lookup(cloner, source->inputs[i].value));
    for (size_t i = 0; i < source->attrs.count; i++)
        clone_attr(cloner, source->attrs.items[i], node);
    for (int i = 0; i < source->output_count; i++) {
        const rg_value *output = source->outputs[i];
        if (output)
            describe_like(cloner, output, rg_node_add_output(node, i, output->name));
    }
    return node;
}

static void clone_initializer(rg_cloner *cloner, const rg_value *source, rg_graph *into)
{
    /* A computed initializer is freed with its value, so the copy needs data of its own. */
    rg_arena *storage = source->storage ? rg_arena_child(into->model->arena) : NULL;
    const rg_tensor *tensor =
        storage ? rg_tensor_copy(storage, source->initializer) : source->initializer;

    rg_value *copy = source->is_input ? rg_cloner_lookup(cloner, source) : NULL;
    if (copy && copy->is_input && copy->graph == into)
        rg_vec_push(into->model->arena, &into->initializers, copy);
    else
        copy = rg_graph_add_initializer(into, source->name, NULL);
    copy->initializer = tensor;
    copy->storage = storage;
    describe_like(cloner, source, copy);
}

void rg_clone_body(rg_cloner *cloner, const rg_graph *source, rg_graph *into, rg_node *next,
                   rg_nodes *added)
{
    for (size_t i = 0; i < source->initializers.count; i++)
        if (!source->initializers.items[i]->is_removed)
            clone_initializer(cloner, source->initializers.items[i], into);
    RG_EACH_NODE (node, source) {
        rg_node *copy = rg_clone_node(cloner, node, into);
        rg_graph_insert(copy, next);
        if (added)
            rg_vec_push(cloner->values.arena, added, copy);
    }
}

void rg_clone_graph(rg_cloner *cloner, const rg_graph *source, rg_graph *into)
{
    into->name = source->name;
    into->origin = source->origin;
    for (size_t i = 0; i < source->inputs.count; i++) {
        const rg_value *input = source->inputs.items[i];
        if (!input->is_removed)
            describe_like(cloner, input, rg_graph_add_input(into, input->name, (rg_type){0}));
    }
    rg_clone_body(cloner, source, into, NULL, NULL);
    for (size_t i = 0; i < source->outputs.count; i++) {
        const rg_output *output = source->outputs.items[i];
        rg_output *copy = rg_graph_add_output(into, rg_cloner_lookup(cloner, output->use.value));
        copy->declared = clone_type(output->declared, source, into);
        copy->origin = output->origin;
    }
}

static rg_opsets clone_opsets(rg_arena *arena, rg_opsets opsets)
{
    rg_opset *items = RG_COPY_ARRAY(arena, rg_opset, opsets.items, opsets.count);
    return (rg_opsets){items, opsets.count, opsets.count};
}

rg_model *rg_clone_model_by(rg_cloner *cloner, rg_arena *arena, const rg_model *source)
{
    rg_model *model = rg_model_create(arena, source->ir_version);
    model->origin = source->origin;
    model->release = source->release;
    model->declared = source->declared;
    model->has_one_size_per_name = source->has_one_size_per_name;
    model->opsets = clone_opsets(arena, source->opsets);

    rg_clone_graph(cloner, source->graph, model->graph);
    for (size_t i = 0; i < source->functions.count; i++) {
        const rg_function *function = source->functions.items[i];
        rg_function *copy =
            rg_model_add_function(model, function->domain, function->name, function->overload);
        copy->opsets = clone_opsets(arena, function->opsets);
        copy->defaults = function->defaults;
        copy->origin = function->origin;
        rg_clone_graph(cloner, function->body, copy->body);
    }
    return model;
}

rg_model *rg_clone_model(rg_arena *arena, const rg_model *source)
{
    rg_cloner cloner = {.values = {.arena = rg_arena_child(arena)}};
    rg_model *model = rg_clone_model_by(&cloner, arena, source);
    rg_arena_free(cloner.values.arena);
    return model;
}
