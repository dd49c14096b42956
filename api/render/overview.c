#include "api/render/overview.h"

#include <stdlib.h>

#include "engine/analysis/work.h"
#include "ir/print.h"
#include "ops/op.h"

enum { LABEL_WIDTH = 12, PAGE_WIDTH = 100, WIDEST_NAME = 40 };

typedef struct operator_tally {
    const char *name;
    size_t count;
} operator_tally;

typedef struct overview {
    rg_text *text;
    rg_arena *arena;
    rg_map by_name;
    RG_VEC(operator_tally *) operators;
    size_t nodes, unknown_nodes;
    double elements[RG_DTYPE_COUNT], bytes; /* of the constants */
} overview;

/* ---- Counting ---- */

static void count_tensor(overview *o, const rg_tensor *tensor)
{
    if (!tensor || tensor->dtype >= RG_DTYPE_COUNT)
        return;
    o->elements[tensor->dtype] += (double)tensor->count;
    o->bytes += (double)tensor->count * rg_dtype_bits(tensor->dtype) / 8;
}

static void count_initializers(overview *o, const rg_graph *graph)
{
    for (size_t i = 0; i < graph->initializers.count; i++)
        count_tensor(o, graph->initializers.items[i]->initializer);
}

static void count_node(void *context, rg_node *node)
{
    overview *o = context;
    const char *name = rg_op_spelling(o->arena, node->domain, node->op_type);
    operator_tally **tally = (operator_tally **)rg_map_slot(&o->by_name, rg_str_of(name));
    if (!*tally) {
        *tally = RG_COPY_ARRAY(o->arena, operator_tally, &(operator_tally){name}, 1);
        rg_vec_push(o->arena, &o->operators, *tally);
    }
    (*tally)->count++;
    o->nodes++;
    o->unknown_nodes += !node->graph->function && !rg_node_work_is_known(node);
    if (rg_node_is(node, "Constant") && rg_node_output(node, 0))
        count_tensor(o, node->outputs[0]->fact.constant);
    for (size_t i = 0; i < node->subgraphs.count; i++)
        count_initializers(o, node->subgraphs.items[i]);
}

/* ---- Rows ---- */

static void start_row(const overview *o, const char *label)
{
    rg_text_printf(o->text, "%s%-*s", o->text->length ? "\n" : "", LABEL_WIDTH, label);
}

/* Such as "22.7 M", to be followed by a unit or a noun. */
static const char *amount(const overview *o, double number, const char *after_prefix)
{
    static const char prefixes[] = "kMGTPE";
    if (number < 1000)
        return rg_sprintf(o->arena, "%.0f ", number);
    const char *prefix = prefixes;
    for (number /= 1000; number >= 999.95 && prefix[1]; prefix++)
        number /= 1000;
    return rg_sprintf(o->arena, "%.1f %c%s", number, *prefix, after_prefix);
}

static void add_format(const overview *o, const rg_model *model)
{
    start_row(o, "Format");
    rg_text_printf(o->text, "IR version %lld", (long long)model->ir_version);
    for (size_t i = 0; i < model->opsets.count; i++) {
        const rg_opset *opset = &model->opsets.items[i];
        rg_text_printf(o->text, ", %s %lld",
                       *opset->domain ? rg_escape(o->arena, opset->domain) : "opset",
                       (long long)opset->version);
    }
}

static void add_port(const overview *o, const char *label, const rg_value *value, rg_type declared,
                     int width)
{
    start_row(o, label);
    rg_text_printf(o->text, "%-*s  ", width, rg_escape(o->arena, value->name));
    bool says_little = !rg_shape_has_rank(declared.shape) && value->fact.type.kind;
    rg_type_print(o->text, says_little ? value->fact.type : declared);
}

static int widen(int width, const rg_value *value)
{
    return (int)rg_max(width, (int64_t)strnlen(value->name, WIDEST_NAME));
}

static void add_interface(const overview *o, const rg_graph *graph)
{
    int width = 0;
    size_t listed = 0, defaults = 0;
    for (size_t i = 0; i < graph->inputs.count; i++)
        width = graph->inputs.items[i]->initializer ? width : widen(width, graph->inputs.items[i]);
    for (size_t i = 0; i < graph->outputs.count; i++)
        width = widen(width, graph->outputs.items[i]->use.value);

    for (size_t i = 0; i < graph->inputs.count; i++) {
        const rg_value *input = graph->inputs.items[i];
        defaults += rg_value_has_default(input);
        if (!input->initializer)
            add_port(o, listed++ ? "" : "Inputs", input, input->declared, width);
    }
    if (defaults) {
        start_row(o, "Defaults");
        rg_text_printf(o->text, "%zu weight%s that callers may override", defaults,
                       defaults == 1 ? "" : "s");
    }
    for (size_t i = 0; i < graph->outputs.count; i++)
        add_port(o, i ? "" : "Outputs", graph->outputs.items[i]->use.value,
                 graph->outputs.items[i]->declared, width);
}

/* A type with less than a hundredth of them is there for sizes and indices. */
static void add_parameters(const overview *o)
{
    double total = 0;
    for (int dtype = 0; dtype < RG_DTYPE_COUNT; dtype++)
        total += o->elements[dtype];
    start_row(o, "Parameters");
    rg_text_printf(o->text, "%sin %sB", amount(o, total, " "), amount(o, o->bytes, ""));
    const char *separator = ": ";
    for (int dtype = 0; dtype < RG_DTYPE_COUNT; dtype++)
        if (o->elements[dtype] > total / 100) {
            rg_text_printf(o->text, "%s%.0f%% %s", separator, 100 * o->elements[dtype] / total,
                           rg_dtype_name((rg_dtype)dtype));
            separator = ", ";
        }
}

static bool has_dynamic_input(const rg_graph *graph)
{
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!rg_shape_is_static(graph->inputs.items[i]->fact.type.shape))
            return true;
    return false;
}

static void add_arithmetic(const overview *o, const rg_model *model)
{
    start_row(o, "Arithmetic");
    rg_text_printf(o->text, "about %soperations",
                   amount(o, rg_model_work(model, o->arena).arithmetic, " "));
    if (has_dynamic_input(model->graph))
        rg_text_printf(o->text, ", if a dynamic first axis is 1 and any other %d", RG_TYPICAL_SIZE);
    if (o->unknown_nodes) {
        start_row(o, "");
        rg_text_printf(o->text, "uncertain for %zu node%s of unknown operator or rank",
                       o->unknown_nodes, o->unknown_nodes == 1 ? "" : "s");
    }
}

static int compare_tallies(const void *first, const void *second)
{
    const operator_tally *a = *(operator_tally *const *)first,
                         *b = *(operator_tally *const *)second;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->name, b->name);
}

static void add_operators(overview *o)
{
    start_row(o, "Nodes");
    rg_text_printf(o->text, "%zu", o->nodes);
    if (o->operators.count)
        qsort(o->operators.items, o->operators.count, sizeof(operator_tally *), compare_tallies);
    size_t column = PAGE_WIDTH;
    for (size_t i = 0; i < o->operators.count; i++) {
        const operator_tally *tally = o->operators.items[i];
        const char *cell = rg_sprintf(o->arena, "%s %zu%s", tally->name, tally->count,
                                      i + 1 < o->operators.count ? "," : "");
        bool is_full = column + 1 + strlen(cell) > PAGE_WIDTH;
        if (is_full)
            start_row(o, i ? "" : "Operators");
        rg_text_printf(o->text, "%s%s", is_full ? "" : " ", cell);
        column = (is_full ? LABEL_WIDTH : column + 1) + strlen(cell);
    }
}

void rg_render_overview(rg_text *text, rg_arena *scratch, const rg_model *model)
{
    overview o = {.text = text, .arena = scratch, .by_name.arena = scratch};
    count_initializers(&o, model->graph);
    rg_graph_walk(model->graph, count_node, &o);
    for (size_t i = 0; i < model->functions.count; i++)
        rg_graph_walk(model->functions.items[i]->body, count_node, &o);

    add_format(&o, model);
    add_interface(&o, model->graph);
    add_parameters(&o);
    add_arithmetic(&o, model);
    add_operators(&o);
    rg_text_add(text, "\n");
}
