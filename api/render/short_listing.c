#include <ctype.h>

#include "api/render/overview.h"
#include "ir/print.h"
#include "ir/short_names.h"
#include "ops/op.h"

enum { LONGEST_LITERAL = 8 };

/* A constant goes by what it is, as in a rule's examples: 0.5, [1,2] or const(f32[64,3]). */
static void name_by_value(rg_value *value, const rg_tensor *tensor)
{
    rg_text text = {.arena = value->graph->model->arena};
    if (!value->is_input && tensor->rank <= 1 && tensor->count <= LONGEST_LITERAL &&
        rg_dtype_is_number(tensor->dtype))
        rg_print_tensor(&text, tensor);
    else
        rg_text_printf(&text, "%s(%s)", rg_value_has_default(value) ? "default" : "const",
                       rg_type_string(text.arena, rg_type_of_tensor(text.arena, tensor)));
    value->name = rg_text_string(&text);
}

static void abridge(rg_graph *graph, const char *const *short_names)
{
    for (size_t i = 0; i < graph->initializers.count; i++) {
        rg_value *weight = graph->initializers.items[i];
        weight->is_removed = weight->initializer != NULL;
        if (weight->initializer)
            name_by_value(weight, weight->initializer);
    }
    for (rg_node *node = graph->first, *next; node; node = next) {
        next = node->next;
        for (size_t i = 0; i < node->subgraphs.count; i++)
            abridge(node->subgraphs.items[i], short_names);
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i] && short_names[node->outputs[i]->id])
                node->outputs[i]->name = short_names[node->outputs[i]->id];
        rg_value *output = rg_node_output(node, 0);
        if (rg_node_is(node, "Constant") && output && output->fact.constant &&
            !rg_value_is_output(output)) {
            name_by_value(output, output->fact.constant);
            rg_node_remove(node);
        }
    }
}

/* Exporters name a node by the path of its module. Its layer is that path up to the first part that
 * ends in a number, or else the first part. Empty if the name is no path. */
static rg_str layer_of(const rg_node *node)
{
    const char *name = node->name ? node->name : "";
    size_t length = 0;
    for (size_t i = 1; *name && name[i]; i++) {
        if (name[i] != '/')
            continue;
        if (isdigit((unsigned char)name[i - 1]))
            return (rg_str){name, i};
        length = length ? length : i;
    }
    return (rg_str){name, length};
}

void rg_render_short_listing(rg_text *text, rg_model *model)
{
    const char *const *short_names = rg_short_names(model->arena, model);
    abridge(model->graph, short_names);
    for (size_t i = 0; i < model->functions.count; i++)
        abridge(model->functions.items[i]->body, short_names);
    rg_graph_compact(model->graph);

    rg_str layer = {0};
    RG_EACH_NODE (node, model->graph) {
        if (layer_of(node).length && !rg_str_equal(layer_of(node), layer)) {
            layer = layer_of(node);
            rg_text_add(text, node->previous ? "\n# " : "# ");
            rg_text_add_escaped(text, layer);
            rg_text_add(text, "\n");
        }
        rg_print_typed_node(text, node);
        rg_text_add(text, "\n");
    }
    rg_print_functions(text, model);
}
