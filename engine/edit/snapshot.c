#include "engine/edit/snapshot.h"

#include "ir/print.h"

enum { MOST_NODES = 32, MOST_VALUES = 8 /* in one list */ };

static const char *elements_of(rg_arena *arena, const rg_value *value)
{
    const rg_tensor *constant = rg_value_fixed_initializer(value);
    if (!constant)
        return NULL;
    rg_text text = {.arena = arena};
    rg_print_tensor(&text, constant);
    return rg_text_string(&text);
}

static rg_snapshot_value *find_or_describe(rg_snapshot *snapshot, const rg_value *value)
{
    for (size_t i = 0; i < snapshot->values.count; i++)
        if (snapshot->values.items[i]->source == value)
            return snapshot->values.items[i];

    rg_arena *arena = snapshot->arena;
    rg_snapshot_value *described = RG_NEW(arena, rg_snapshot_value);
    *described = (rg_snapshot_value){
        value, .type = value->fact.type.kind ? rg_type_string(arena, value->fact.type) : "",
        .elements = elements_of(arena, value)};
    rg_vec_push(arena, &snapshot->values, described);
    return described;
}

/* False if the list is full. */
static bool add_value(rg_snapshot *snapshot, rg_snapshot_values *list, const rg_value *value)
{
    if (value && list->count == MOST_VALUES)
        return false;
    if (value)
        rg_vec_push(snapshot->arena, list, find_or_describe(snapshot, value));
    return true;
}

static const char *describe_attr(rg_arena *arena, const rg_attr *attr)
{
    rg_text text = {.arena = arena};
    if (attr->kind == RG_ATTR_GRAPH || attr->kind == RG_ATTR_GRAPHS)
        rg_text_printf(&text, "%s={...}", attr->name);
    else
        rg_print_attr(&text, attr);
    return rg_text_string(&text);
}

/* A removed node may have read one result on its way to another, and by now reads the new one. */
static const rg_value *as_it_was(const rg_snapshot *snapshot, const rg_value *value)
{
    const rg_snapshot_side *after = &snapshot->after;
    bool is_new = false;
    for (size_t i = 0; i < after->nodes.count; i++)
        for (size_t at = 0; at < after->nodes.items[i].outputs.count; at++)
            is_new |= after->nodes.items[i].outputs.items[at]->source == value;
    for (size_t i = 0; is_new && i < after->results.count; i++)
        if (after->results.items[i]->source == value)
            return snapshot->before.results.items[i]->source;
    return value;
}

void rg_snapshot_add_node(rg_snapshot *snapshot, rg_snapshot_side *side, const rg_node *node)
{
    if (side->nodes.count == MOST_NODES) {
        side->omitted_nodes++;
        return;
    }
    rg_arena *arena = snapshot->arena;
    rg_snapshot_node described = {rg_op_spelling(arena, node->domain, node->op_type)};
    for (size_t i = 0; i < node->attrs.count && i < MOST_VALUES; i++)
        rg_vec_push(arena, &described.attrs, describe_attr(arena, &node->attrs.items[i]));
    for (int i = 0; i < node->input_count; i++) {
        const rg_value *input = node->inputs[i].value;
        input = side == &snapshot->before ? as_it_was(snapshot, input) : input;
        described.omitted_inputs += !add_value(snapshot, &described.inputs, input);
    }
    for (int i = 0; i < node->output_count; i++)
        add_value(snapshot, &described.outputs, node->outputs[i]);
    rg_vec_push(arena, &side->nodes, described);
}

void rg_snapshot_add_result(rg_snapshot *snapshot, const rg_value *before, const rg_value *after)
{
    add_value(snapshot, &snapshot->before.results, before);
    add_value(snapshot, &snapshot->after.results, after);
}
