#include "ir/names.h"

typedef struct namer {
    rg_model *model;
    rg_arena *scratch;
    rg_map value_names, node_names; /* all that are taken, each with its next suffix */
    rg_map owners;                  /* from the names in scope to their values */
} namer;

static void take(rg_map *taken, const char *name)
{
    void **slot = name ? rg_map_slot(taken, rg_str_of(name)) : NULL;
    if (slot && !*slot)
        *slot = RG_NEW(taken->arena, size_t);
}

static const char *unused_name(const namer *n, rg_map *taken, const char *stem)
{
    size_t *suffix = rg_map_get(taken, rg_str_of(stem));
    const char *name = stem;
    while (suffix && rg_map_get(taken, rg_str_of(name)))
        name = rg_sprintf(n->scratch, "%s_%zu", stem, ++*suffix);
    take(taken, name);
    return rg_strdup(n->model->arena, rg_str_of(name));
}

/* Every value that the graph defines itself. */
static rg_values definitions(rg_arena *arena, const rg_graph *graph)
{
    rg_values values = {0};
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.items[i]->is_removed)
            rg_vec_push(arena, &values, graph->inputs.items[i]);
    for (size_t i = 0; i < graph->initializers.count; i++)
        if (!graph->initializers.items[i]->is_removed && !graph->initializers.items[i]->is_input)
            rg_vec_push(arena, &values, graph->initializers.items[i]);
    RG_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                rg_vec_push(arena, &values, node->outputs[i]);
    return values;
}

static void take_existing(namer *n, const rg_graph *graph)
{
    rg_values values = definitions(n->scratch, graph);
    for (size_t i = 0; i < values.count; i++)
        take(&n->value_names, values.items[i]->name);
    RG_EACH_NODE (node, graph) {
        take(&n->node_names, node->name);
        for (size_t i = 0; i < node->subgraphs.count; i++)
            take_existing(n, node->subgraphs.items[i]);
    }
}

/* ---- Names that must stay ---- */

/* ONNX's control flow goes by position. Any other operator may look its subgraph's inputs and
 * outputs up by name, as BeamSearch does. */
static bool has_named_ports(const rg_graph *graph)
{
    static const char *const positional[] = {"If", "Loop", "Scan", "SequenceMap"};
    const rg_node *owner = graph->owner;
    for (size_t i = 0; owner && !*owner->domain && i < RG_COUNT(positional); i++)
        if (rg_streq(owner->op_type, positional[i]))
            return false;
    return true;
}

static const rg_graph *reader_of(const rg_use *use)
{
    return use->user ? use->user->graph : ((const rg_output *)use)->graph;
}

static bool has_fixed_name(const rg_value *value)
{
    if (rg_value_is_output(value))
        RG_EACH_USE (use, value)
            if (!use->user && has_named_ports(reader_of(use)))
                return true;
    return value->is_pinned || (value->is_input && has_named_ports(value->graph));
}

/* The node of `outer` that `inner` lies in. */
static rg_node *holder_of(const rg_graph *inner, const rg_graph *outer)
{
    while (inner->owner->graph != outer)
        inner = inner->owner->graph;
    return inner->owner;
}

static bool is_defined_before(const rg_value *value, const rg_node *node)
{
    while (value->producer && node && node->previous != value->producer)
        node = node->previous;
    return node != NULL;
}

/* An Identity of `value`, before `next`, under a new name. */
static rg_value *add_alias(namer *n, rg_value *value, rg_node *next)
{
    rg_node *node = rg_node_new(value->graph, "", "Identity", 1, 1);
    rg_node_set_input(node, 0, value);
    rg_graph_insert(node, next);
    rg_value *alias = rg_node_add_output(node, 0, unused_name(n, &n->value_names, value->name));
    alias->fact = value->fact;
    return alias;
}

/* A subgraph's node may take the name of an outer value only if that is defined later. So an
 * output gives its name to an Identity at the end of its graph, which is returned. */
static rg_value *postpone_output(namer *n, rg_value *value)
{
    rg_value *alias = add_alias(n, value, NULL);
    const char *name = value->name;
    value->name = alias->name;
    alias->name = name;
    for (size_t i = 0; i < value->graph->outputs.count; i++)
        if (value->graph->outputs.items[i]->use.value == value)
            rg_use_set(&value->graph->outputs.items[i]->use, alias);
    return alias;
}

/* The name of `value` means something else in `inner`, whose nodes get another way to read it. */
static void reroute_captures(namer *n, rg_value *value, const rg_graph *inner)
{
    rg_value *alias = NULL;
    for (rg_use *use = value->uses, *next; use; use = next) {
        next = use->next;
        if (!rg_graph_contains(inner, reader_of(use)))
            continue;
        alias = alias ? alias : add_alias(n, value, holder_of(inner, value->graph));
        rg_use_set(use, alias);
    }
}

/* Makes way for `port`, which has the name of `outer` and must keep it. Returns the value that has
 * the name around the port's graph from now on, or NULL. */
static rg_value *make_way(namer *n, rg_value *outer, const rg_value *port)
{
    if (!has_fixed_name(outer)) {
        outer->name = unused_name(n, &n->value_names, outer->name);
        return NULL;
    }
    if (outer->graph == port->graph)
        return NULL;
    if (!port->is_input && !outer->is_input && !outer->is_pinned &&
        is_defined_before(outer, holder_of(port->graph, outer->graph)))
        return postpone_output(n, outer);
    reroute_captures(n, outer, port->graph);
    return outer;
}

/* ---- Naming ---- */

/* Returns the outer value that it hides, or NULL. */
static rg_value *claim(namer *n, rg_value *value)
{
    const char *stem = value->producer ? value->producer->op_type : "constant";
    rg_value *rival = value->name ? rg_map_get(&n->owners, rg_str_of(value->name)) : NULL;
    rg_value *hidden = NULL;
    if (rival && has_fixed_name(value))
        hidden = make_way(n, rival, value);
    else if (rival || !value->name)
        value->name = unused_name(n, &n->value_names, rival ? value->name : stem);
    rg_map_put(&n->owners, rg_str_of(value->name), value);
    return hidden;
}

/* onnxruntime refuses a graph in which two nodes have one name. */
static void name_nodes(namer *n, const rg_graph *graph)
{
    rg_map seen = {.arena = n->scratch};
    for (int pass = 0; pass < 2; pass++) {
        RG_EACH_NODE (node, graph) {
            if ((node->origin != NULL) != (pass == 0) || !node->name || !*node->name)
                continue;
            if (rg_map_get(&seen, rg_str_of(node->name)))
                node->name = unused_name(n, &n->node_names, node->name);
            rg_map_put(&seen, rg_str_of(node->name), node);
        }
    }
}

static void name_graph(namer *n, const rg_graph *graph)
{
    rg_values values = definitions(n->scratch, graph);
    rg_value **hidden = RG_NEW_ARRAY(n->scratch, rg_value *, values.count);
    const char **claimed = RG_NEW_ARRAY(n->scratch, const char *, values.count);
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < values.count; i++)
            if (has_fixed_name(values.items[i]) == (pass == 0)) {
                hidden[i] = claim(n, values.items[i]);
                claimed[i] = values.items[i]->name;
            }

    name_nodes(n, graph);
    RG_EACH_NODE (node, graph)
        for (size_t i = 0; i < node->subgraphs.count; i++)
            name_graph(n, node->subgraphs.items[i]);
    for (size_t i = 0; graph->owner && i < values.count; i++)
        rg_map_put(&n->owners, rg_str_of(claimed[i]), hidden[i]);
}

static void name_scope(rg_model *model, rg_graph *graph)
{
    rg_arena *scratch = rg_arena_child(model->arena);
    namer n = {model, scratch, {.arena = scratch}, {.arena = scratch}, {.arena = scratch}};
    take_existing(&n, graph);
    name_graph(&n, graph);
    rg_arena_free(scratch);
}

void rg_model_assign_names(rg_model *model)
{
    name_scope(model, model->graph);
    for (size_t i = 0; i < model->functions.count; i++)
        name_scope(model, model->functions.items[i]->body);
}
