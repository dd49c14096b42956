#include "ir/check.h"

#include "ir/invariants.h"

typedef struct name_checker {
    rg_arena *arena;
    rg_map visible; /* from names to the values that they mean here */
    rg_error *error;
} name_checker;

/* A name that a graph defines, and what it meant outside. */
typedef struct shadowed {
    const char *name;
    const rg_value *outer;
} shadowed;

typedef RG_VEC(shadowed) shadowed_names;

static bool define(name_checker *c, shadowed_names *names, const rg_graph *graph,
                   const rg_value *value)
{
    if (!value->name)
        return rg_fail(c->error, "a value has no name");
    if (value->graph != graph || value->is_removed)
        return rg_fail(c->error, "'%s' does not belong to the graph that defines it", value->name);

    const rg_value *outer = rg_map_get(&c->visible, rg_str_of(value->name));
    if (outer && outer != value && outer->graph == graph)
        return rg_fail(c->error, "'%s' is defined twice", value->name);
    rg_vec_push(c->arena, names, (shadowed){value->name, outer});
    rg_map_put(&c->visible, rg_str_of(value->name), value);
    return true;
}

static bool check_read(name_checker *c, const rg_use *use)
{
    const rg_value *value = use->value;
    if (!value)
        return true;
    if (!value->name || rg_map_get(&c->visible, rg_str_of(value->name)) != value)
        return rg_fail(c->error, "'%s' is read where it is not defined",
                       value->name ? value->name : "?");
    return true;
}

static bool check_graph(name_checker *c, const rg_graph *graph);

static bool check_node(name_checker *c, shadowed_names *names, const rg_graph *graph,
                       const rg_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (!check_read(c, &node->inputs[i]))
            return false;
    for (size_t i = 0; i < node->subgraphs.count; i++)
        if (!check_graph(c, node->subgraphs.items[i]))
            return false;
    for (int i = 0; i < node->output_count; i++) {
        const rg_value *output = node->outputs[i];
        if (output && !define(c, names, graph, output))
            return false;
    }
    return true;
}

static bool define_all(name_checker *c, shadowed_names *names, const rg_graph *graph,
                       const rg_values *values)
{
    for (size_t i = 0; i < values->count; i++)
        if (!values->items[i]->is_removed && !define(c, names, graph, values->items[i]))
            return false;
    return true;
}

static bool check_graph(name_checker *c, const rg_graph *graph)
{
    shadowed_names names = {0};
    if (!define_all(c, &names, graph, &graph->inputs) ||
        !define_all(c, &names, graph, &graph->initializers))
        return false;
    RG_EACH_NODE (node, graph)
        if (!check_node(c, &names, graph, node))
            return rg_fail_within(c->error, "node '%s'", rg_node_label(node));
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (!check_read(c, &graph->outputs.items[i]->use))
            return rg_fail_within(c->error, "output %zu", i);

    while (names.count) {
        shadowed entry = rg_vec_pop(&names);
        rg_map_put(&c->visible, rg_str_of(entry.name), entry.outer);
    }
    return true;
}

static bool check_root(name_checker *c, const rg_graph *graph)
{
    if (!check_graph(c, graph))
        return false;
    const char *violation = rg_graph_violation(graph);
    return !violation || rg_fail(c->error, "an invariant is broken: %s", violation);
}

bool rg_model_check(const rg_model *model, rg_error *error)
{
    rg_arena *arena = rg_arena_child(model->arena);
    name_checker c = {arena, {.arena = arena}, error};
    bool sound = check_root(&c, model->graph);
    for (size_t i = 0; sound && i < model->functions.count; i++) {
        const rg_function *function = model->functions.items[i];
        sound = check_root(&c, function->body) ||
                rg_fail_within(error, "function '%s'", function->name);
    }
    rg_arena_free(arena);
    return sound;
}
