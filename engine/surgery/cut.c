/* Cuts the main graph at values, which become its inputs and outputs. */
#include "engine/surgery/surgeon.h"
#include "ops/propagate.h"

/* Among the new outputs, this stands for the model's own. */
static const char OWN_OUTPUTS[] = "...";

static bool is_listed(const rg_values *values, const rg_value *value)
{
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i] == value)
            return true;
    return false;
}

bool rg_surgeon_cuts_from(const rg_surgeon *s, const rg_value *value)
{
    return is_listed(&s->from, value);
}

/* ---- What is cut off ---- */

static bool is_read(const rg_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->uses)
            return true;
    return false;
}

static bool remove_unread_nodes(const rg_surgeon *s)
{
    for (rg_node *node = s->model->graph->last, *previous; node; node = previous) {
        previous = node->previous;
        if (is_read(node))
            continue;
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i] && !rg_surgeon_require_free(s, node->outputs[i], "cut off"))
                return false;
        rg_node_remove(node);
    }
    return true;
}

static void remove_unread(const rg_surgeon *s, const rg_values *values)
{
    for (size_t i = 0; i < values->count; i++)
        if (!rg_value_is_needed(values->items[i]) && !is_listed(&s->from, values->items[i]))
            rg_value_remove(values->items[i]);
}

/* ---- Types ---- */

static rg_dim declared_symbol(void *unused, rg_dim symbol)
{
    (void)unused;
    return rg_dim_as_declared(symbol);
}

/* A file has only numbers and names, so an expression becomes the name that spells it. */
static rg_dim declarable_size(const rg_surgeon *s, rg_dim size)
{
    rg_dims *dims = s->model->dims;
    size = rg_dim_substitute(dims, rg_dim_resolve(dims, size), declared_symbol, NULL);
    if (!rg_dim_is_known(size) || rg_dim_has_fresh(size))
        return RG_UNKNOWN_DIM;
    if (rg_dim_is_number(size) || rg_dim_name(size))
        return size;
    rg_text text = {.arena = s->model->arena};
    rg_dim_print(&text, size);
    return rg_dim_symbol(dims, rg_text_string(&text));
}

/* What is inferred. Where that has no rank, as after an unknown operator, the file has its say. */
static bool type_to_declare(const rg_surgeon *s, const rg_value *value, rg_type *type)
{
    *type = value->fact.type;
    if (!type->dtype || type->kind == RG_KIND_UNKNOWN || type->kind == RG_KIND_OTHER)
        return rg_fail(s->error, "the graph cannot be cut at '%s', whose type is not known",
                       rg_surgeon_name(s, value));
    type->shape = rg_shape_copy(s->model->arena, type->shape);
    for (int axis = 0; axis < type->shape.rank; axis++)
        type->shape.dims[axis] = declarable_size(s, type->shape.dims[axis]);
    if (!rg_shape_has_rank(type->shape))
        type->shape = value->declared.shape;
    return true;
}

void rg_surgeon_infer(const rg_surgeon *s)
{
    rg_model_forget(s->model);
    rg_model_infer(s->model);
}

/* ---- Outputs ---- */

static rg_output *output_of(const rg_value *value)
{
    RG_EACH_USE (use, value)
        if (!use->user && ((rg_output *)use)->graph == value->graph)
            return (rg_output *)use;
    return NULL;
}

static bool find_all(const rg_surgeon *s, rg_names names, rg_values *found)
{
    const rg_graph *graph = s->model->graph;
    for (size_t i = 0; i < names.count; i++) {
        if (names.items == s->surgery->to.items && rg_streq(names.items[i], OWN_OUTPUTS)) {
            for (size_t j = 0; j < graph->outputs.count; j++)
                if (!is_listed(found, graph->outputs.items[j]->use.value))
                    rg_vec_push(s->arena, found, graph->outputs.items[j]->use.value);
            continue;
        }
        rg_value *value = rg_surgeon_find(s, names.items[i], RG_ANY_VALUE);
        if (!value)
            return false;
        if (!is_listed(found, value))
            rg_vec_push(s->arena, found, value);
    }
    return true;
}

bool rg_cut_outputs(rg_surgeon *s)
{
    rg_graph *graph = s->model->graph;
    rg_values wanted = {0};
    if (!find_all(s, s->surgery->from, &s->from) || !find_all(s, s->surgery->to, &wanted))
        return false;
    if (wanted.count == 0)
        return true;

    size_t own_count = graph->outputs.count;
    for (size_t i = 0; i < wanted.count; i++) {
        const rg_output *own = output_of(wanted.items[i]);
        rg_output *output = rg_graph_add_output(graph, wanted.items[i]);
        output->declared = own ? own->declared : (rg_type){0};
        output->origin = own ? own->origin : NULL;
        if (!own)
            rg_vec_push(s->arena, &s->to, wanted.items[i]);
    }
    for (size_t i = 0; i < own_count; i++)
        rg_use_set(&graph->outputs.items[i]->use, NULL);
    memmove(graph->outputs.items, graph->outputs.items + own_count,
            wanted.count * sizeof(rg_output *));
    graph->outputs.count = wanted.count;
    return remove_unread_nodes(s);
}

bool rg_declare_new_outputs(const rg_surgeon *s)
{
    if (s->to.count)
        rg_surgeon_infer(s);
    for (size_t i = 0; i < s->to.count; i++)
        if (!type_to_declare(s, s->to.items[i], &output_of(s->to.items[i])->declared))
            return false;
    return true;
}

/* ---- Inputs ---- */

static bool is_open_input(const rg_value *value)
{
    return value->is_input && !rg_value_fixed_initializer(value);
}

static bool make_inputs(const rg_surgeon *s)
{
    rg_surgeon_infer(s);
    for (size_t i = 0; i < s->from.count; i++) {
        rg_value *value = s->from.items[i];
        if (is_open_input(value))
            continue;
        rg_type type;
        if (!value->uses)
            return rg_fail(s->error, "no output of the cut depends on '%s'",
                           rg_surgeon_name(s, value));
        if (!type_to_declare(s, value, &type))
            return false;
        rg_value_make_input(value, type);
    }
    return true;
}

static const char *name_reader(const rg_surgeon *s, const rg_value *input)
{
    const rg_node *node = input->uses ? input->uses->user : NULL;
    return node ? rg_sprintf(s->arena, " (for %s '%s')", rg_escape(s->arena, node->op_type),
                             rg_escape(s->arena, rg_node_label(node)))
                : "";
}

/* Those that were asked for, in that order, and then those that have a default. */
static bool list_inputs(const rg_surgeon *s)
{
    rg_graph *graph = s->model->graph;
    rg_values inputs = {0};
    rg_text lacking = {.arena = s->arena};
    size_t lacking_count = 0;
    for (size_t i = 0; i < s->from.count; i++)
        rg_vec_push(s->model->arena, &inputs, s->from.items[i]);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        rg_value *input = graph->inputs.items[i];
        if (is_listed(&s->from, input))
            continue;
        rg_vec_push(s->model->arena, &inputs, input);
        if (!input->initializer && !input->is_sparse)
            rg_text_printf(&lacking, "%s'%s'%s", lacking_count++ ? ", " : "",
                           rg_surgeon_name(s, input), name_reader(s, input));
    }
    graph->inputs = inputs;
    return lacking_count == 0 || rg_fail(s->error, "the cut also needs the input%s %s",
                                         lacking_count == 1 ? "" : "s", rg_text_string(&lacking));
}

bool rg_cut_inputs(rg_surgeon *s)
{
    rg_graph *graph = s->model->graph;
    if (!s->from.count && !s->surgery->to.count)
        return true;
    if (s->from.count && (!make_inputs(s) || !remove_unread_nodes(s)))
        return false;
    remove_unread(s, &graph->inputs);
    remove_unread(s, &graph->initializers);
    rg_graph_compact(graph);
    return !s->from.count || list_inputs(s);
}
