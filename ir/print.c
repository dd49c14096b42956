#include "ir/print.h"

#include <inttypes.h>

#include "ir/elements.h"

enum { LARGEST_PRINTED_TENSOR = 8 };

static void print_graph_body(rg_text *text, const rg_graph *graph, int depth);

static void print_name(rg_text *text, const char *name)
{
    rg_text_add_escaped(text, rg_str_of(name));
}

static void print_quoted(rg_text *text, rg_str string)
{
    rg_text_add(text, "\"");
    rg_text_add_escaped(text, string);
    rg_text_add(text, "\"");
}

static void print_value(rg_text *text, const rg_value *value)
{
    if (value && !value->name)
        rg_text_printf(text, "%%%zu", value->id);
    else
        print_name(text, value ? value->name : "none");
}

static void print_element(rg_text *text, const rg_tensor *tensor, int64_t at)
{
    if (tensor->dtype == RG_STRING)
        print_quoted(text, ((const rg_str *)tensor->data)[at]);
    else if (rg_dtype_is_float(tensor->dtype))
        rg_text_add_real(text, rg_tensor_real(tensor, at), tensor->dtype != RG_F64);
    else if (tensor->dtype == RG_U64)
        rg_text_printf(text, "%" PRIu64, (uint64_t)rg_tensor_int(tensor, at));
    else
        rg_text_printf(text, "%" PRId64, rg_tensor_int(tensor, at));
}

static void print_elements(rg_text *text, const rg_tensor *tensor)
{
    rg_text_add(text, tensor->rank ? "[" : "");
    for (int64_t i = 0; i < tensor->count; i++) {
        rg_text_add(text, i ? "," : "");
        print_element(text, tensor, i);
    }
    rg_text_add(text, tensor->rank ? "]" : "");
}

void rg_print_tensor(rg_text *text, const rg_tensor *tensor)
{
    bool readable = rg_dtype_is_number(tensor->dtype) || tensor->dtype == RG_STRING;
    if (readable && tensor->count <= LARGEST_PRINTED_TENSOR)
        print_elements(text, tensor);
    else
        rg_text_add(text, "...");
}

static void print_list(rg_text *text, rg_dtype dtype, const void *items, int count)
{
    print_elements(text, &(rg_tensor){dtype, 1, .count = count, .data = (void *)items});
}

static void print_attr_value(rg_text *text, const rg_attr *attr, int depth)
{
    switch (attr->kind) {
    case RG_ATTR_FLOAT:
        rg_text_add_real(text, attr->f, true);
        break;
    case RG_ATTR_INT:
        rg_text_printf(text, "%" PRId64, attr->i);
        break;
    case RG_ATTR_STRING:
        print_quoted(text, attr->s);
        break;
    case RG_ATTR_TENSOR:
        rg_print_tensor(text, attr->tensor);
        break;
    case RG_ATTR_FLOATS:
        print_list(text, RG_F32, attr->floats.items, attr->floats.count);
        break;
    case RG_ATTR_INTS:
        print_list(text, RG_I64, attr->ints.items, attr->ints.count);
        break;
    case RG_ATTR_STRINGS:
        print_list(text, RG_STRING, attr->strings.items, attr->strings.count);
        break;
    case RG_ATTR_GRAPH:
        print_graph_body(text, attr->graph, depth);
        break;
    case RG_ATTR_GRAPHS:
        for (int i = 0; i < attr->graphs.count; i++)
            print_graph_body(text, attr->graphs.items[i], depth);
        break;
    default:
        rg_text_add(text, "...");
    }
}

static void print_op(rg_text *text, const char *domain, const char *op_type)
{
    print_name(text, rg_streq(domain, RG_MICROSOFT_DOMAIN) ? "ms" : domain);
    rg_text_add(text, *domain ? "." : "");
    print_name(text, op_type);
}

const char *rg_op_spelling(rg_arena *arena, const char *domain, const char *op_type)
{
    rg_text text = {.arena = arena};
    print_op(&text, domain, op_type);
    return rg_text_string(&text);
}

static void print_attr(rg_text *text, const rg_attr *attr, int depth)
{
    print_name(text, attr->name);
    rg_text_add(text, attr->reference ? "=@" : "=");
    if (attr->reference)
        print_name(text, attr->reference);
    else
        print_attr_value(text, attr, depth);
}

void rg_print_attr(rg_text *text, const rg_attr *attr)
{
    print_attr(text, attr, 0);
}

static void print_node(rg_text *text, const rg_node *node, int depth)
{
    for (int i = 0; i < node->output_count; i++) {
        print_value(text, node->outputs[i]);
        rg_text_add(text, i + 1 < node->output_count ? ", " : " = ");
    }
    print_op(text, node->domain, node->op_type);
    rg_text_add(text, "(");
    for (int i = 0; i < node->input_count; i++) {
        rg_text_add(text, i ? ", " : "");
        print_value(text, node->inputs[i].value);
    }
    for (size_t i = 0; i < node->attrs.count; i++) {
        rg_text_add(text, i || node->input_count ? ", " : "");
        print_attr(text, &node->attrs.items[i], depth);
    }
    rg_text_add(text, ")");
}

void rg_print_node(rg_text *text, const rg_node *node)
{
    print_node(text, node, 0);
}

static rg_type best_type(const rg_value *value)
{
    return value->fact.type.kind != RG_KIND_UNKNOWN ? value->fact.type : value->declared;
}

static void print_output_types(rg_text *text, const rg_node *node)
{
    const char *separator = "  # ";
    for (int i = 0; i < node->output_count; i++) {
        const rg_value *output = node->outputs[i];
        if (!output || best_type(output).kind == RG_KIND_UNKNOWN)
            continue;
        rg_text_add(text, separator);
        rg_type_print(text, best_type(output));
        if (output->fact.contents && node->input_count > 0) {
            int count = (int)rg_shape_static_count(output->fact.type.shape);
            rg_text_add(text, " = ");
            rg_shape_print(text, (rg_shape){count, (rg_dim *)output->fact.contents});
        }
        separator = ", ";
    }
}

void rg_print_typed_node(rg_text *text, const rg_node *node)
{
    print_node(text, node, 0);
    print_output_types(text, node);
}

static void start_line(rg_text *text, int depth)
{
    rg_text_printf(text, "\n%*s", 2 * depth, "");
}

static void print_initializer(rg_text *text, const rg_value *value)
{
    print_value(text, value);
    rg_text_add(text, value->is_sparse  ? " = sparse("
                      : value->is_input ? " = default("
                                        : " = const(");
    if (value->initializer) {
        rg_type_print(text, rg_type_of_tensor(text->arena, value->initializer));
        rg_text_add(text, ", ");
        rg_print_tensor(text, value->initializer);
    }
    rg_text_add(text, ")");
}

static void print_graph_body(rg_text *text, const rg_graph *graph, int depth)
{
    rg_text_add(text, "{");
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const rg_value *input = graph->inputs.items[i];
        start_line(text, depth + 1);
        print_value(text, input);
        rg_text_add(text, " = ");
        rg_type_print(text, input->declared.kind ? input->declared : input->fact.type);
    }
    for (size_t i = 0; i < graph->initializers.count; i++) {
        if (graph->initializers.items[i]->is_removed)
            continue;
        start_line(text, depth + 1);
        print_initializer(text, graph->initializers.items[i]);
    }
    RG_EACH_NODE (node, graph) {
        start_line(text, depth + 1);
        print_node(text, node, depth + 1);
        print_output_types(text, node);
    }
    start_line(text, depth + 1);
    rg_text_add(text, "return");
    for (size_t i = 0; i < graph->outputs.count; i++) {
        rg_text_add(text, i ? ", " : " ");
        print_value(text, graph->outputs.items[i]->use.value);
    }
    start_line(text, depth);
    rg_text_add(text, "}");
}

void rg_print_graph(rg_text *text, const rg_graph *graph)
{
    print_graph_body(text, graph, 0);
    rg_text_add(text, "\n");
}

void rg_print_functions(rg_text *text, const rg_model *model)
{
    for (size_t i = 0; i < model->functions.count; i++) {
        const rg_function *function = model->functions.items[i];
        rg_text_add(text, "function ");
        print_op(text, function->domain, function->name);
        rg_text_add(text, *function->overload ? ":" : "");
        print_name(text, function->overload);
        rg_text_add(text, " ");
        rg_print_graph(text, function->body);
    }
}

void rg_print_model(rg_text *text, const rg_model *model)
{
    rg_text_printf(text, "# IR version %" PRId64, model->ir_version);
    for (size_t i = 0; i < model->opsets.count; i++) {
        const rg_opset *opset = &model->opsets.items[i];
        rg_text_add(text, ", ");
        print_name(text, *opset->domain ? opset->domain : "opset");
        rg_text_printf(text, " %" PRId64, opset->version);
    }
    rg_text_add(text, "\ngraph ");
    print_name(text, model->graph->name ? model->graph->name : "");
    rg_text_add(text, " ");
    rg_print_graph(text, model->graph);
    rg_print_functions(text, model);
}
