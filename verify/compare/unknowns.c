#include "verify/compare/unknowns.h"

#include "ir/print.h"
#include "ops/interpreter/unknown.h"
#include "verify/inputs/draw.h"

typedef struct collector {
    rg_arena *arena;
    rg_nodes nodes;
} collector;

static void collect(void *context, rg_node *node)
{
    collector *c = context;
    if (rg_node_is_unknown(node))
        rg_vec_push(c->arena, &c->nodes, node);
}

static rg_nodes unknown_nodes(rg_arena *arena, const rg_model *model)
{
    collector c = {arena};
    rg_graph_walk(model->graph, collect, &c);
    for (size_t i = 0; i < model->functions.count; i++)
        rg_graph_walk(model->functions.items[i]->body, collect, &c);
    return c.nodes;
}

/* The standard opset may be raised without changing the operator. */
static int64_t version_of(const rg_node *node)
{
    return node->schema ? node->schema->since : rg_graph_opset(node->graph, node->domain);
}

static bool are_twins(const rg_node *a, const rg_node *b)
{
    if (!rg_streq(a->op_type, b->op_type) || !rg_streq(a->domain, b->domain) ||
        a->attrs.count != b->attrs.count || version_of(a) != version_of(b))
        return false;
    for (size_t i = 0; i < a->attrs.count; i++) {
        const rg_attr *theirs = rg_node_attr(b, a->attrs.items[i].name);
        if (!theirs || !rg_attr_equal(&a->attrs.items[i], theirs))
            return false;
    }
    return true;
}

/* One with the same label, if there is one. */
static const rg_node *find_twin(const rg_node *node, rg_nodes others)
{
    const rg_node *found = NULL;
    for (size_t i = 0; i < others.count; i++)
        if ((!found || rg_streq(rg_node_label(node), rg_node_label(others.items[i]))) &&
            are_twins(node, others.items[i]))
            found = others.items[i];
    return found;
}

static void adopt_output_types(const rg_node *node)
{
    for (int i = 0; i < node->output_count; i++) {
        rg_value *value = node->outputs[i];
        for (rg_use *use = value ? value->uses : NULL; use; use = use->next)
            if (!use->user && !rg_shape_has_rank(value->declared.shape))
                value->declared = ((const rg_output *)use)->declared;
    }
}

const char *rg_match_unknowns(rg_arena *arena, rg_model *before, rg_model *after)
{
    rg_nodes ours = unknown_nodes(arena, before), theirs = unknown_nodes(arena, after);
    rg_text list = {.arena = arena};
    rg_map listed = {arena};
    for (size_t i = 0; i < ours.count; i++) {
        const rg_node *node = ours.items[i];
        if (!find_twin(node, rg_node_is_unused(node) ? ours : theirs))
            return NULL;
        adopt_output_types(node);
        const char *name = rg_op_spelling(arena, node->domain, node->op_type);
        if (!rg_map_get(&listed, rg_str_of(name)))
            rg_list_add(&list, name);
        rg_map_put(&listed, rg_str_of(name), node);
    }
    for (size_t i = 0; i < theirs.count; i++) {
        const rg_node *node = theirs.items[i], *twin = find_twin(node, ours);
        if (!twin)
            return NULL;
        for (int j = 0; j < node->output_count; j++)
            if (node->outputs[j] && rg_node_output(twin, j))
                node->outputs[j]->declared = twin->outputs[j]->declared;
    }
    return list.length ? rg_text_string(&list) : NULL;
}
