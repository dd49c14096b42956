#include "ir/short_names.h"

#include <ctype.h>

enum { LONGEST_NAME = 12 };

typedef struct shortener {
    rg_arena *arena;
    rg_values results; /* of all nodes */
    rg_map taken, counts;
} shortener;

static void take(shortener *s, const rg_value *value)
{
    if (value->name)
        rg_map_put(&s->taken, rg_str_of(value->name), value);
}

static void take_sources(shortener *s, const rg_graph *graph)
{
    for (size_t i = 0; i < graph->inputs.count; i++)
        take(s, graph->inputs.items[i]);
    for (size_t i = 0; i < graph->initializers.count; i++)
        take(s, graph->initializers.items[i]);
}

static void note_node(void *context, rg_node *node)
{
    shortener *s = context;
    for (size_t i = 0; i < node->subgraphs.count; i++)
        take_sources(s, node->subgraphs.items[i]);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]) {
            take(s, node->outputs[i]);
            rg_vec_push(s->arena, &s->results, node->outputs[i]);
        }
}

static bool needs_short_name(const rg_value *value)
{
    if (rg_value_is_output(value) && value->graph == value->graph->model->graph)
        return false;
    return !value->name || strlen(value->name) > LONGEST_NAME ||
           !isalpha((unsigned char)*value->name);
}

static const char *next_name(shortener *s, const char *op_type)
{
    char *stem = rg_strdup(s->arena, rg_str_of(op_type));
    for (char *letter = stem; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    void **slot = rg_map_slot(&s->counts, rg_str_of(stem));
    size_t *count = *slot ? *slot : (*slot = RG_NEW(s->arena, size_t));
    const char *name;
    do
        name = rg_sprintf(s->arena, "%s%zu", stem, ++*count);
    while (rg_map_get(&s->taken, rg_str_of(name)));
    rg_map_put(&s->taken, rg_str_of(name), name);
    return name;
}

const char **rg_short_names(rg_arena *arena, const rg_model *model)
{
    shortener s = {.arena = arena, .taken.arena = arena, .counts.arena = arena};
    for (size_t i = 0; i <= model->functions.count; i++) {
        const rg_graph *graph = i ? model->functions.items[i - 1]->body : model->graph;
        take_sources(&s, graph);
        rg_graph_walk(graph, note_node, &s);
    }
    const char **names = RG_NEW_ARRAY(arena, const char *, model->value_count);
    for (size_t i = 0; i < s.results.count; i++)
        if (needs_short_name(s.results.items[i]))
            names[s.results.items[i]->id] = next_name(&s, s.results.items[i]->producer->op_type);
    return names;
}
