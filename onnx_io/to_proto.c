#include "onnx_io/to_proto.h"

#include "onnx_io/leading.h"
#include "onnx_io/tensor_proto.h"
#include "onnx_io/value_info.h"

typedef struct writer {
    rg_arena *arena;
    rg_weight_list *weights;
} writer;

typedef RG_VEC(Onnx__NodeProto *) node_protos;

/* Sets a repeated field from a vector. */
#define SET_LIST(proto, field, vec) ((proto)->field = (vec).items, (proto)->n_##field = (vec).count)

/* Gives a repeated field of pointers `count` new entries. */
#define NEW_LIST(w, proto, field, count)   \
    ((proto)->n_##field = (size_t)(count), \
     (proto)->field = rg_alloc((w)->arena, (size_t)(count), sizeof(void *)))

static Onnx__GraphProto *write_graph(writer *w, const rg_graph *graph);

/* An empty string is written only where the file had one. */
static void set_string(char **field, const char *string)
{
    if (!rg_streq(rg_or_empty(*field), rg_or_empty(string)))
        *field = *rg_or_empty(string) ? (char *)string : NULL;
}

static void set_domain(char **field, const char *domain)
{
    if (!rg_streq(rg_domain_from_proto(*field), domain))
        set_string(field, domain);
}

static char *name_of(const rg_value *value)
{
    return (char *)(value ? value->name : "");
}

static Onnx__TensorProto *write_weight(writer *w, const rg_tensor *tensor)
{
    rg_tensor token = *tensor;
    token.data = (void *)tensor;
    token.recipe = NULL;
    Onnx__TensorProto *proto = rg_tensor_to_proto(w->arena, tensor->recipe ? &token : tensor);
    rg_vec_push(w->arena, w->weights, (rg_weight){tensor, proto});
    return proto;
}

/* ---- Attributes ---- */

/* A zero that the file left out stays out, so `is_new` says whether to write one. */
static void write_attr_value(writer *w, const rg_attr *attr, bool is_new,
                             Onnx__AttributeProto *proto)
{
    switch (attr->kind) {
    case RG_ATTR_FLOAT:
        proto->has_f |= is_new || attr->f != 0 || signbit(attr->f);
        proto->f = attr->f;
        break;
    case RG_ATTR_INT:
        proto->has_i |= is_new || attr->i != 0;
        proto->i = attr->i;
        break;
    case RG_ATTR_STRING:
        proto->has_s |= is_new || attr->s.length != 0;
        proto->s = rg_binary_of_str(attr->s);
        break;
    case RG_ATTR_FLOATS:
        proto->floats = (float *)attr->floats.items;
        proto->n_floats = (size_t)attr->floats.count;
        break;
    case RG_ATTR_INTS:
        proto->ints = (int64_t *)attr->ints.items;
        proto->n_ints = (size_t)attr->ints.count;
        break;
    case RG_ATTR_STRINGS:
        proto->n_strings = (size_t)attr->strings.count;
        proto->strings = RG_NEW_ARRAY(w->arena, ProtobufCBinaryData, proto->n_strings);
        for (size_t i = 0; i < proto->n_strings; i++)
            proto->strings[i] = rg_binary_of_str(attr->strings.items[i]);
        break;
    case RG_ATTR_TENSOR:
        proto->t = rg_tensor_to_proto(w->arena, attr->tensor);
        break;
    case RG_ATTR_GRAPH:
        proto->g = write_graph(w, attr->graph);
        break;
    case RG_ATTR_GRAPHS:
        NEW_LIST(w, proto, graphs, attr->graphs.count);
        for (size_t i = 0; i < proto->n_graphs; i++)
            proto->graphs[i] = write_graph(w, attr->graphs.items[i]);
        break;
    case RG_ATTR_OPAQUE:
        break;
    }
}

static bool origin_fits(const rg_attr *attr)
{
    const Onnx__AttributeProto *origin = attr->origin;
    if (!origin || attr->kind == RG_ATTR_OPAQUE)
        return origin != NULL;
    bool was_reference = *rg_or_empty(origin->ref_attr_name) != '\0';
    return rg_attr_kind_from_proto(origin) == attr->kind &&
           was_reference == (attr->reference != NULL);
}

static Onnx__AttributeProto *write_attr(writer *w, const rg_attr *attr)
{
    bool is_new = !origin_fits(attr);
    Onnx__AttributeProto *proto =
        rg_wire_copy(w->arena, &onnx__attribute_proto__descriptor, is_new ? NULL : attr->origin);
    set_string(&proto->name, attr->name);
    set_string(&proto->ref_attr_name, attr->reference);
    if (is_new) {
        proto->has_type = true;
        proto->type = (Onnx__AttributeProto__AttributeType)attr->kind;
    }
    if (!attr->reference)
        write_attr_value(w, attr, is_new, proto);
    return proto;
}

/* ---- Nodes ---- */

static Onnx__NodeProto *write_node(writer *w, const rg_node *node)
{
    Onnx__NodeProto *proto = rg_wire_copy(w->arena, &onnx__node_proto__descriptor, node->origin);
    set_string(&proto->name, node->name);
    set_string(&proto->op_type, node->op_type);
    set_string(&proto->overload, node->overload);
    set_domain(&proto->domain, node->domain);

    NEW_LIST(w, proto, input, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        proto->input[i] = name_of(node->inputs[i].value);
    NEW_LIST(w, proto, output, node->output_count);
    for (int i = 0; i < node->output_count; i++)
        proto->output[i] = name_of(node->outputs[i]);

    bool is_constant = !*node->domain && rg_streq(node->op_type, "Constant");
    NEW_LIST(w, proto, attribute, node->attrs.count);
    for (size_t i = 0; i < node->attrs.count; i++) {
        const rg_attr *attr = &node->attrs.items[i];
        proto->attribute[i] = write_attr(w, attr);
        if (is_constant && attr->kind == RG_ATTR_TENSOR && !attr->reference)
            rg_vec_push(w->arena, w->weights, (rg_weight){attr->tensor, proto->attribute[i]->t});
    }
    return proto;
}

/* Functions have no initializers, and old subgraphs have none but their inputs. */
static bool needs_constant_node(const rg_value *value)
{
    const rg_graph *graph = value->graph;
    if (value->is_removed || !value->initializer || value->is_input)
        return false;
    return (graph->function && graph->function->body == graph) ||
           (graph->owner && rg_initializers_must_be_inputs(graph->model) &&
            !value->initializer_origin);
}

static Onnx__NodeProto *write_constant_node(writer *w, rg_value *value)
{
    rg_attr attr = {.name = "value", .kind = RG_ATTR_TENSOR, .tensor = value->initializer};
    rg_node node = {.domain = "",
                    .op_type = "Constant",
                    .outputs = &value,
                    .output_count = 1,
                    .attrs = {&attr, 1}};
    return write_node(w, &node);
}

static node_protos write_nodes(writer *w, const rg_graph *graph)
{
    node_protos nodes = {0};
    for (size_t i = 0; i < graph->initializers.count; i++)
        if (needs_constant_node(graph->initializers.items[i]))
            rg_vec_push(w->arena, &nodes, write_constant_node(w, graph->initializers.items[i]));
    RG_EACH_NODE (node, graph)
        rg_vec_push(w->arena, &nodes, write_node(w, node));
    return nodes;
}

/* ---- Graphs ---- */

static Onnx__SparseTensorProto *write_sparse(writer *w, const rg_value *value)
{
    Onnx__SparseTensorProto *proto =
        rg_wire_copy(w->arena, &onnx__sparse_tensor_proto__descriptor, value->initializer_origin);
    proto->values = rg_wire_copy(w->arena, &onnx__tensor_proto__descriptor, proto->values);
    proto->values->name = name_of(value);
    return proto;
}

static void write_initializers(writer *w, rg_values initializers, Onnx__GraphProto *proto)
{
    RG_VEC(Onnx__TensorProto *) dense = {0};
    RG_VEC(Onnx__SparseTensorProto *) sparse = {0};
    for (size_t i = 0; i < initializers.count; i++) {
        const rg_value *value = initializers.items[i];
        if (value->is_removed || needs_constant_node(value))
            continue;
        if (value->is_sparse) {
            rg_vec_push(w->arena, &sparse, write_sparse(w, value));
        } else {
            rg_vec_push(w->arena, &dense, write_weight(w, value->initializer));
            rg_vec_last(&dense)->name = name_of(value);
        }
    }
    SET_LIST(proto, initializer, dense);
    SET_LIST(proto, sparse_initializer, sparse);
}

/* A model that is not rewritten keeps the order of its file. */
static rg_weight_order order_of(const writer *w, const rg_graph *graph)
{
    const rg_model *model = graph->model;
    const rg_model_origin *origin = model->origin;
    if (graph == model->graph && model->is_rewritten)
        return rg_order_weights(w->arena, graph);
    return (rg_weight_order){graph->initializers, .comes_first = graph == model->graph && origin &&
                                                                 origin->has_initializers_first};
}

static Onnx__GraphProto *write_graph(writer *w, const rg_graph *graph)
{
    const rg_graph_origin *origin = graph->origin;
    Onnx__GraphProto *proto =
        rg_wire_copy(w->arena, &onnx__graph_proto__descriptor, origin ? origin->proto : NULL);
    set_string(&proto->name, origin || *rg_or_empty(graph->name) ? graph->name : "graph");
    rg_weight_order order = order_of(w, graph);
    write_initializers(w, order.initializers, proto);
    if (order.comes_first)
        rg_pack_initializers_first(w->arena, proto);

    node_protos nodes = write_nodes(w, graph);
    rg_value_infos inputs = rg_describe_inputs(w->arena, graph);
    rg_value_infos outputs = rg_describe_outputs(w->arena, graph);
    rg_value_infos values = rg_describe_values(w->arena, graph);
    SET_LIST(proto, node, nodes);
    SET_LIST(proto, input, inputs);
    SET_LIST(proto, output, outputs);
    SET_LIST(proto, value_info, values);
    return proto;
}

/* ---- Functions and the model ---- */

static Onnx__OperatorSetIdProto **write_opsets(writer *w, const rg_opsets *opsets, size_t *count)
{
    *count = opsets->count;
    Onnx__OperatorSetIdProto **protos = RG_NEW_ARRAY(w->arena, Onnx__OperatorSetIdProto *, *count);
    for (size_t i = 0; i < opsets->count; i++) {
        const rg_opset *opset = &opsets->items[i];
        protos[i] = rg_wire_copy(w->arena, &onnx__operator_set_id_proto__descriptor, opset->origin);
        set_domain(&protos[i]->domain, opset->domain);
        protos[i]->has_version |= opset->version != 0;
        protos[i]->version = opset->version;
    }
    return protos;
}

static Onnx__FunctionProto *write_function(writer *w, const rg_function *function)
{
    const rg_graph *body = function->body;
    Onnx__FunctionProto *proto =
        rg_wire_copy(w->arena, &onnx__function_proto__descriptor, function->origin);
    set_string(&proto->name, function->name);
    set_string(&proto->overload, function->overload);
    set_domain(&proto->domain, function->domain);
    proto->opset_import = write_opsets(w, &function->opsets, &proto->n_opset_import);

    NEW_LIST(w, proto, input, body->inputs.count);
    for (size_t i = 0; i < proto->n_input; i++)
        proto->input[i] = name_of(body->inputs.items[i]);
    NEW_LIST(w, proto, output, body->outputs.count);
    for (size_t i = 0; i < proto->n_output; i++)
        proto->output[i] = name_of(body->outputs.items[i]->use.value);
    NEW_LIST(w, proto, attribute_proto, function->defaults.count);
    for (size_t i = 0; i < proto->n_attribute_proto; i++)
        proto->attribute_proto[i] = write_attr(w, &function->defaults.items[i]);

    node_protos nodes = write_nodes(w, body);
    rg_value_infos values = rg_describe_values(w->arena, body);
    SET_LIST(proto, node, nodes);
    SET_LIST(proto, value_info, values);
    return proto;
}

static Onnx__ModelProto *write_header(const writer *w, const rg_model *model)
{
    const rg_model_origin *origin = model->origin;
    Onnx__ModelProto *proto =
        rg_wire_copy(w->arena, &onnx__model_proto__descriptor, origin ? origin->proto : NULL);
    proto->has_ir_version = true;
    proto->ir_version = model->ir_version;
    return proto;
}

Onnx__ModelProto *rg_leading_weights_to_proto(rg_arena *arena, const rg_model *model,
                                              rg_weight_list *weights)
{
    writer w = {arena, weights};
    rg_weight_order order = rg_order_weights(arena, model->graph);
    order.initializers.count = order.leading;
    Onnx__ModelProto *proto = write_header(&w, model);
    proto->n_functions = proto->n_training_info = 0;
    proto->graph = rg_wire_copy(arena, &onnx__graph_proto__descriptor, NULL);
    write_initializers(&w, order.initializers, proto->graph);
    return proto;
}

Onnx__ModelProto *rg_model_to_proto(rg_arena *arena, const rg_model *model, rg_weight_list *weights)
{
    writer w = {arena, weights};
    Onnx__ModelProto *proto = write_header(&w, model);
    proto->opset_import = write_opsets(&w, &model->opsets, &proto->n_opset_import);
    proto->graph = write_graph(&w, model->graph);
    NEW_LIST(&w, proto, functions, model->functions.count);
    for (size_t i = 0; i < proto->n_functions; i++)
        proto->functions[i] = write_function(&w, model->functions.items[i]);
    return proto;
}
