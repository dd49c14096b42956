#include "onnx_io/from_proto.h"

#include "ir/sort.h"
#include "onnx_io/tensor_proto.h"
#include "onnx_io/type_proto.h"

/* A graph that is being read, and the names that it defines. */
typedef struct scope {
    rg_arena *arena; /* the model's */
    rg_graph *graph;
    const struct scope *outer;
    int depth;
    rg_map values;
    rg_error *error;
} scope;

static bool read_graph(scope *s, const Onnx__GraphProto *proto);

static const char *shown(const scope *s, const char *name)
{
    return rg_escape(s->values.arena, rg_or_empty(name));
}

/* The whole way down to a deep subgraph would crowd the cause out of the message. */
static bool fail_within(const scope *s, const char *what, const char *name)
{
    enum { LONG_MESSAGE = 200 };
    if (s->outer && strlen(s->error->message) > LONG_MESSAGE)
        return false;
    return rg_fail_within(s->error, "%s '%s'", what, shown(s, name));
}

static scope open_scope(rg_graph *graph, const scope *outer, rg_error *error)
{
    rg_arena *arena = graph->model->arena;
    int depth = outer ? outer->depth + 1 : 0;
    return (scope){arena, graph, outer, depth, {.arena = rg_arena_child(arena)}, error};
}

/* ---- Names ---- */

static rg_value *find_here(const scope *s, const char *name)
{
    return rg_map_get(&s->values, rg_str_of(rg_or_empty(name)));
}

static rg_value *find(const scope *s, const char *name)
{
    rg_value *value = NULL;
    for (; s && !value; s = s->outer)
        value = find_here(s, name);
    return value;
}

static bool define(scope *s, rg_value *value)
{
    if (!value->name || !*value->name)
        return rg_fail(s->error, "an input or initializer has no name");
    void **slot = rg_map_slot(&s->values, rg_str_of(value->name));
    if (*slot)
        return rg_fail(s->error, "value '%s' is defined twice", shown(s, value->name));
    *slot = value;
    return true;
}

/* Nodes are linked as they are read, so this is true of what the file has defined so far. */
static bool comes_earlier(const rg_value *value)
{
    return value && (!value->producer || value->producer->is_linked);
}

static rg_value *resolve(const scope *s, const char *name)
{
    rg_value *value = find(s, name);
    if (!value)
        rg_fail(s->error, "value '%s' is not defined", shown(s, name));
    if (!value || comes_earlier(value))
        return value;

    /* Whether the graph is unsorted or the name means the outer value, nobody can tell. */
    for (const scope *outer = s->outer; outer; outer = outer->outer)
        if (comes_earlier(find_here(outer, name))) {
            rg_fail(s->error, "value '%s' is defined twice: in a subgraph and around it",
                    shown(s, name));
            return NULL;
        }
    return value;
}

static void pin(const scope *s, const char *name)
{
    rg_value *value = find(s, name);
    if (value)
        value->is_pinned = true;
}

/* Pins what is named by the parts of a model that the IR does not hold. */
static bool pin_named(void *context, ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *kind = message->descriptor;
    if (kind == &onnx__node_proto__descriptor) {
        const Onnx__NodeProto *node = (void *)message;
        for (size_t i = 0; i < node->n_input; i++)
            pin(context, node->input[i]);
    } else if (kind == &onnx__string_string_entry_proto__descriptor) {
        pin(context, ((Onnx__StringStringEntryProto *)message)->key);
        pin(context, ((Onnx__StringStringEntryProto *)message)->value);
    } else if (kind == &onnx__value_info_proto__descriptor) {
        pin(context, ((Onnx__ValueInfoProto *)message)->name);
    } else if (kind == &onnx__tensor_annotation__descriptor) {
        pin(context, ((Onnx__TensorAnnotation *)message)->tensor_name);
    } else if (kind == &onnx__sharding_spec_proto__descriptor) {
        pin(context, ((Onnx__ShardingSpecProto *)message)->tensor_name);
    }
    return true;
}

/* ---- Attributes ---- */

static bool read_subgraph(const scope *outer, const Onnx__GraphProto *proto, rg_graph **graph)
{
    if (outer->depth == RG_MAX_NESTING)
        return rg_fail(outer->error, "nesting is deeper than the limit of %d subgraphs",
                       RG_MAX_NESTING);
    *graph = rg_graph_new(outer->graph);
    scope inner = open_scope(*graph, outer, outer->error);
    bool done = read_graph(&inner, proto);
    rg_arena_free(inner.values.arena);
    return done;
}

static rg_strs read_strings(rg_arena *arena, const Onnx__AttributeProto *proto)
{
    rg_str *strings = RG_NEW_ARRAY(arena, rg_str, proto->n_strings);
    for (size_t i = 0; i < proto->n_strings; i++)
        strings[i] = rg_str_of_binary(proto->strings[i]);
    return (rg_strs){strings, (int)proto->n_strings};
}

static bool read_subgraphs(const scope *s, const Onnx__AttributeProto *proto, rg_graphs *graphs)
{
    *graphs =
        (rg_graphs){RG_NEW_ARRAY(s->arena, rg_graph *, proto->n_graphs), (int)proto->n_graphs};
    for (int i = 0; i < graphs->count; i++)
        if (!read_subgraph(s, proto->graphs[i], &graphs->items[i]))
            return false;
    return true;
}

static bool read_attr_value(const scope *s, const Onnx__AttributeProto *proto, rg_attr *attr)
{
    switch (attr->kind) {
    case RG_ATTR_FLOAT:
        attr->f = proto->f;
        break;
    case RG_ATTR_INT:
        attr->i = proto->i;
        break;
    case RG_ATTR_STRING:
        attr->s = rg_str_of_binary(proto->s);
        break;
    case RG_ATTR_FLOATS:
        attr->floats = (rg_floats){proto->floats, (int)proto->n_floats};
        break;
    case RG_ATTR_INTS:
        attr->ints = (rg_ints){proto->ints, (int)proto->n_ints};
        break;
    case RG_ATTR_STRINGS:
        attr->strings = read_strings(s->arena, proto);
        break;
    case RG_ATTR_TENSOR:
        if (!proto->t)
            return rg_fail(s->error, "has no tensor");
        attr->tensor = rg_tensor_from_proto(s->arena, proto->t, s->error);
        return attr->tensor != NULL;
    case RG_ATTR_GRAPH:
        return proto->g ? read_subgraph(s, proto->g, &attr->graph)
                        : rg_fail(s->error, "has no graph");
    case RG_ATTR_GRAPHS:
        return read_subgraphs(s, proto, &attr->graphs);
    case RG_ATTR_OPAQUE:
        break;
    }
    return true;
}

static bool read_attr(const scope *s, const Onnx__AttributeProto *proto, rg_attr_kind kind,
                      rg_attr *attr)
{
    memset(attr, 0, sizeof *attr);
    attr->name = rg_or_empty(proto->name);
    attr->kind = kind;
    attr->reference = *rg_or_empty(proto->ref_attr_name) ? proto->ref_attr_name : NULL;
    attr->origin = proto;
    if (attr->reference && !s->graph->function)
        rg_fail(s->error, "refers to '%s' outside a function", shown(s, attr->reference));
    else if (attr->reference || read_attr_value(s, proto, attr))
        return true;
    return fail_within(s, "attribute", attr->name);
}

/* ---- Nodes ---- */

static bool define_node(scope *s, const Onnx__NodeProto *proto, rg_node **made)
{
    rg_node *node = *made =
        rg_node_new(s->graph, rg_domain_from_proto(proto->domain), rg_or_empty(proto->op_type),
                    (int)proto->n_input, (int)proto->n_output);
    node->name = proto->name;
    node->overload = rg_or_empty(proto->overload);
    node->origin = proto;
    for (int i = 0; i < node->output_count; i++)
        if (*proto->output[i] && !define(s, rg_node_add_output(node, i, proto->output[i])))
            return false;
    return true;
}

static bool connect_node(scope *s, rg_node *node)
{
    const Onnx__NodeProto *proto = node->origin;
    if (!*node->op_type)
        return rg_fail(s->error, "has no operator type");
    for (int i = 0; i < node->input_count; i++) {
        rg_value *input = *proto->input[i] ? resolve(s, proto->input[i]) : NULL;
        if (*proto->input[i] && !input)
            return false;
        rg_node_set_input(node, i, input);
    }
    for (size_t i = 0; i < proto->n_attribute; i++) {
        rg_attr attr;
        if (!read_attr(s, proto->attribute[i], rg_attr_kind_from_proto(proto->attribute[i]), &attr))
            return false;
        if (rg_node_attr(node, attr.name))
            return rg_fail(s->error, "has attribute '%s' twice", shown(s, attr.name));
        rg_node_set_attr(node, attr);
    }
    for (size_t i = 0; i < proto->n_device_configurations; i++)
        rg_wire_walk(&proto->device_configurations[i]->base, pin_named, s);
    rg_graph_insert(node, NULL);
    return true;
}

/* Every output is defined before any input is looked up, so the nodes may come in any order. */
static bool read_nodes(scope *s, Onnx__NodeProto *const *protos, size_t count)
{
    rg_node **nodes = RG_NEW_ARRAY(s->values.arena, rg_node *, count);
    for (size_t i = 0; i < count; i++)
        if (!define_node(s, protos[i], &nodes[i]))
            return false;
    for (size_t i = 0; i < count; i++)
        if (!connect_node(s, nodes[i]))
            return fail_within(s, "node", rg_node_label(nodes[i]));
    return true;
}

/* ---- Graphs ---- */

static rg_type read_type(const scope *s, const Onnx__ValueInfoProto *info)
{
    return rg_type_from_proto(s->arena, s->graph->model->dims, info->type);
}

static void read_value_info(scope *s, rg_graph_origin origin)
{
    origin.is_loose = RG_NEW_ARRAY(s->arena, bool, origin.value_info_count);
    for (size_t i = 0; i < origin.value_info_count; i++) {
        rg_value *value = find_here(s, origin.value_info[i]->name);
        origin.is_loose[i] = !value || value->origin;
        if (!origin.is_loose[i]) {
            value->origin = origin.value_info[i];
            value->declared = read_type(s, origin.value_info[i]);
        }
    }
    s->graph->origin = RG_COPY_ARRAY(s->arena, rg_graph_origin, &origin, 1);
}

/* A sparse one has no `tensor`. */
static bool add_initializer(scope *s, const char *name, const rg_tensor *tensor, const void *origin)
{
    rg_value *value = find_here(s, name);
    if (!value || value->initializer_origin) {
        value = rg_value_new(s->graph, name);
        if (!define(s, value))
            return false;
    }
    value->initializer = tensor;
    value->is_sparse = !tensor;
    value->initializer_origin = origin;
    rg_vec_push(s->arena, &s->graph->initializers, value);
    return true;
}

static bool read_initializers(scope *s, const Onnx__GraphProto *proto)
{
    for (size_t i = 0; i < proto->n_initializer; i++) {
        const Onnx__TensorProto *dense = proto->initializer[i];
        const rg_tensor *tensor = rg_tensor_from_proto(s->arena, dense, s->error);
        if (!tensor)
            return fail_within(s, "initializer", dense->name);
        if (!add_initializer(s, dense->name, tensor, dense))
            return false;
    }
    for (size_t i = 0; i < proto->n_sparse_initializer; i++) {
        const Onnx__SparseTensorProto *sparse = proto->sparse_initializer[i];
        if (!add_initializer(s, sparse->values ? sparse->values->name : NULL, NULL, sparse))
            return false;
    }
    return true;
}

/* A function's outputs have no `info`. */
static bool add_output(scope *s, const char *name, const Onnx__ValueInfoProto *info)
{
    rg_value *value = resolve(s, name);
    if (!value)
        return fail_within(s, "output", name);
    rg_output *output = rg_graph_add_output(s->graph, value);
    output->declared = info ? read_type(s, info) : (rg_type){0};
    output->origin = info;
    return true;
}

static bool read_graph(scope *s, const Onnx__GraphProto *proto)
{
    s->graph->name = rg_or_empty(proto->name);
    for (size_t i = 0; i < proto->n_input; i++) {
        const Onnx__ValueInfoProto *info = proto->input[i];
        rg_value *input = rg_graph_add_input(s->graph, info->name, read_type(s, info));
        input->origin = info;
        if (!define(s, input))
            return false;
    }
    if (!read_initializers(s, proto) || !read_nodes(s, proto->node, proto->n_node))
        return false;
    for (size_t i = 0; i < proto->n_output; i++)
        if (!add_output(s, proto->output[i]->name, proto->output[i]))
            return false;
    for (size_t i = 0; i < proto->n_quantization_annotation; i++)
        rg_wire_walk(&proto->quantization_annotation[i]->base, pin_named, s);
    read_value_info(s, (rg_graph_origin){proto, proto->value_info, proto->n_value_info});
    return true;
}

/* ---- Functions and the model ---- */

static rg_opsets read_opsets(rg_arena *arena, Onnx__OperatorSetIdProto *const *protos, size_t count)
{
    rg_opsets opsets = {0};
    for (size_t i = 0; i < count; i++)
        rg_vec_push(
            arena, &opsets,
            (rg_opset){rg_domain_from_proto(protos[i]->domain), protos[i]->version, protos[i]});
    return opsets;
}

static bool read_defaults(scope *s, const Onnx__FunctionProto *proto)
{
    for (size_t i = 0; i < proto->n_attribute_proto; i++) {
        /* A graph here has no node to own it, so it is carried and not read. */
        rg_attr_kind kind = rg_attr_kind_from_proto(proto->attribute_proto[i]);
        if (kind == RG_ATTR_GRAPH || kind == RG_ATTR_GRAPHS)
            kind = RG_ATTR_OPAQUE;
        rg_attr attr;
        if (!read_attr(s, proto->attribute_proto[i], kind, &attr))
            return false;
        rg_vec_push(s->arena, &s->graph->function->defaults, attr);
    }
    return true;
}

static bool read_body(scope *s, const Onnx__FunctionProto *proto)
{
    for (size_t i = 0; i < proto->n_input; i++)
        if (!define(s, rg_graph_add_input(s->graph, proto->input[i], (rg_type){0})))
            return false;
    if (!read_defaults(s, proto) || !read_nodes(s, proto->node, proto->n_node))
        return false;
    for (size_t i = 0; i < proto->n_output; i++)
        if (!add_output(s, proto->output[i], NULL))
            return false;
    read_value_info(s, (rg_graph_origin){NULL, proto->value_info, proto->n_value_info});
    return rg_graph_sort(s->graph, s->error);
}

static bool read_function(rg_model *model, const Onnx__FunctionProto *proto, rg_error *error)
{
    rg_function *function =
        rg_model_add_function(model, rg_domain_from_proto(proto->domain), rg_or_empty(proto->name),
                              rg_or_empty(proto->overload));
    if (!function)
        return rg_fail(error, "is defined twice");
    function->origin = proto;
    function->opsets = read_opsets(model->arena, proto->opset_import, proto->n_opset_import);
    scope s = open_scope(function->body, NULL, error);
    bool done = read_body(&s, proto);
    rg_arena_free(s.values.arena);
    return done;
}

static bool read_model(rg_model *model, const Onnx__ModelProto *proto, rg_error *error)
{
    model->opsets = read_opsets(model->arena, proto->opset_import, proto->n_opset_import);
    scope s = open_scope(model->graph, NULL, error);
    bool done = read_graph(&s, proto->graph) && rg_graph_sort(model->graph, error);
    for (size_t i = 0; i < proto->n_training_info; i++)
        rg_wire_walk(&proto->training_info[i]->base, pin_named, &s);
    rg_arena_free(s.values.arena);

    for (size_t i = 0; done && i < proto->n_functions; i++)
        if (!read_function(model, proto->functions[i], error))
            return rg_fail_within(error, "function '%s'",
                                  rg_escape(model->arena, rg_or_empty(proto->functions[i]->name)));
    return done;
}

rg_model *rg_model_from_proto(rg_arena *arena, const rg_model_origin *origin, rg_error *error)
{
    rg_model *model = rg_model_create(arena, origin->proto->ir_version);
    model->origin = origin;
    return read_model(model, origin->proto, error) ? model : NULL;
}
