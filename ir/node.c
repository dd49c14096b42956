/* Nodes, values and the uses that join them. */
#include "ir/graph.h"

rg_node *rg_node_new(rg_graph *graph, const char *domain, const char *op_type, int input_count,
                     int output_count)
{
    rg_arena *arena = graph->model->arena;
    rg_node *node = RG_NEW(arena, rg_node);
    *node = (rg_node){
        .domain = domain,
        .op_type = op_type,
        .overload = "",
        .id = graph->model->node_count++,
        .graph = graph,
        .inputs = RG_NEW_ARRAY(arena, rg_use, input_count),
        .outputs = RG_NEW_ARRAY(arena, rg_value *, output_count),
        .input_count = input_count,
        .output_count = output_count,
    };
    for (int i = 0; i < input_count; i++)
        node->inputs[i].user = node;
    return node;
}

void rg_node_set_input(rg_node *node, int index, rg_value *value)
{
    rg_use_set(&node->inputs[index], value);
}

rg_value *rg_node_add_output(rg_node *node, int index, const char *name)
{
    rg_value *value = rg_value_new(node->graph, name);
    value->producer = node;
    return node->outputs[index] = value;
}

static void adopt_subgraphs(rg_node *node, rg_attr *attr)
{
    rg_graphs graphs = {0};
    if (attr->kind == RG_ATTR_GRAPH && !attr->reference)
        graphs = (rg_graphs){&attr->graph, 1};
    else if (attr->kind == RG_ATTR_GRAPHS && !attr->reference)
        graphs = attr->graphs;
    for (int i = 0; i < graphs.count; i++) {
        graphs.items[i]->owner = node;
        rg_vec_push(node->graph->model->arena, &node->subgraphs, graphs.items[i]);
    }
}

void rg_node_set_attr(rg_node *node, rg_attr attr)
{
    rg_attr *old = (rg_attr *)rg_node_attr(node, attr.name);
    if (!old) {
        rg_vec_push(node->graph->model->arena, &node->attrs, attr);
        adopt_subgraphs(node, &attr);
        return;
    }
    *old = attr;
    node->subgraphs.count = 0;
    for (size_t i = 0; i < node->attrs.count; i++)
        adopt_subgraphs(node, &node->attrs.items[i]);
}

static void empty_graph(rg_graph *graph)
{
    for (size_t i = 0; i < graph->outputs.count; i++)
        rg_use_set(&graph->outputs.items[i]->use, NULL);
    while (graph->last)
        rg_node_remove(graph->last);
    for (size_t i = 0; i < graph->initializers.count; i++)
        graph->initializers.items[i]->is_removed = true;
}

void rg_node_remove(rg_node *node)
{
    for (size_t i = 0; i < node->subgraphs.count; i++)
        empty_graph(node->subgraphs.items[i]);
    for (int i = 0; i < node->input_count; i++)
        rg_use_set(&node->inputs[i], NULL);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            node->outputs[i]->is_removed = true;
    if (!node->is_linked)
        return;
    *(node->previous ? &node->previous->next : &node->graph->first) = node->next;
    *(node->next ? &node->next->previous : &node->graph->last) = node->previous;
    node->is_linked = false;
}

const rg_attr *rg_node_attr(const rg_node *node, const char *name)
{
    for (size_t i = 0; i < node->attrs.count; i++)
        if (rg_streq(node->attrs.items[i].name, name))
            return &node->attrs.items[i];
    return NULL;
}

typedef struct collection {
    rg_arena *arena;
    const rg_graph *outside; /* values of this graph and those around it are collected */
    rg_values *reads;
} collection;

static void collect_use(const collection *into, const rg_use *use)
{
    if (use->value && rg_graph_contains(use->value->graph, into->outside))
        rg_vec_push(into->arena, into->reads, use->value);
}

static void collect_node(const collection *into, const rg_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        collect_use(into, &node->inputs[i]);
    for (size_t i = 0; i < node->subgraphs.count; i++) {
        const rg_graph *subgraph = node->subgraphs.items[i];
        RG_EACH_NODE (inner, subgraph)
            collect_node(into, inner);
        for (size_t j = 0; j < subgraph->outputs.count; j++)
            collect_use(into, &subgraph->outputs.items[j]->use);
    }
}

void rg_node_collect_reads(rg_arena *arena, const rg_node *node, rg_values *reads)
{
    collect_node(&(collection){arena, node->graph, reads}, node);
}

bool rg_node_is_unused(const rg_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && rg_value_is_needed(node->outputs[i]))
            return false;
    return true;
}

const char *rg_node_label(const rg_node *node)
{
    if (node->name && *node->name)
        return node->name;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->name)
            return node->outputs[i]->name;
    return node->op_type;
}

rg_value *rg_value_new(rg_graph *graph, const char *name)
{
    rg_value *value = RG_NEW(graph->model->arena, rg_value);
    *value = (rg_value){.name = name, .id = graph->model->value_count++, .graph = graph};
    return value;
}

void rg_use_set(rg_use *use, rg_value *value)
{
    if (use->value) {
        *(use->previous ? &use->previous->next : &use->value->uses) = use->next;
        if (use->next)
            use->next->previous = use->previous;
        use->value->use_count--;
        use->value->output_count -= !use->user;
    }
    use->value = value;
    use->previous = NULL;
    use->next = value ? value->uses : NULL;
    if (use->next)
        use->next->previous = use;
    if (value) {
        value->uses = use;
        value->use_count++;
        value->output_count += !use->user;
    }
}

bool rg_value_is_output(const rg_value *value)
{
    return value->output_count > 0;
}

bool rg_value_is_needed(const rg_value *value)
{
    return value->uses || value->is_pinned;
}

/* Runtimes mishandle an output that is an initializer: in a subgraph, where initializers are inputs
 * too, and if it is empty. */
static bool can_be_output(const rg_value *value)
{
    bool is_empty = value->initializer && value->initializer->count == 0;
    return value->producer ||
           (!value->graph->owner && value->graph->model->ir_version >= 4 && !is_empty);
}

bool rg_value_can_replace(const rg_value *from, const rg_value *to)
{
    if (!rg_value_is_output(from) && !from->is_pinned)
        return true;
    bool is_free = !to->is_input && !to->is_pinned && !rg_value_is_output(to) && can_be_output(to);
    return is_free && to->graph == from->graph && !from->is_pinned && !from->is_input;
}

void rg_value_replace_uses(rg_value *from, rg_value *to)
{
    if (rg_value_is_output(from)) {
        to->name = from->name;
        from->name = NULL;
    }
    while (from->uses)
        rg_use_set(from->uses, to);
}

const rg_tensor *rg_value_fixed_initializer(const rg_value *value)
{
    bool inputs_are_fixed = value->graph->model->ir_version < 4 && !value->graph->owner;
    return value->is_pinned || (value->is_input && !inputs_are_fixed) ? NULL : value->initializer;
}

bool rg_value_has_default(const rg_value *value)
{
    return value->initializer && !value->is_pinned && !rg_value_fixed_initializer(value);
}

void rg_value_make_input(rg_value *value, rg_type declared)
{
    rg_node *node = value->producer;
    for (int i = 0; node && i < node->output_count; i++)
        if (node->outputs[i] == value)
            rg_node_add_output(node, i, NULL);
    if (!value->is_input)
        rg_vec_push(value->graph->model->arena, &value->graph->inputs, value);
    value->producer = NULL;
    value->initializer = NULL;
    value->initializer_origin = NULL;
    value->is_sparse = false;
    value->is_input = true;
    value->declared = declared;
    value->fact = (rg_fact){0};
}

void rg_value_make_constant(rg_value *input, const rg_tensor *tensor)
{
    if (!input->initializer && !input->is_sparse)
        rg_vec_push(input->graph->model->arena, &input->graph->initializers, input);
    input->initializer = tensor;
    input->is_sparse = input->is_input = false;
    input->declared = (rg_type){0};
    input->origin = NULL;
    input->fact = (rg_fact){0};
}

void rg_value_remove(rg_value *value)
{
    value->is_removed = true;
    value->initializer = value->fact.constant = NULL;
    rg_arena_free(value->storage);
    value->storage = NULL;
}
