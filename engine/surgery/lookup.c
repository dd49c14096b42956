/* Finds the value that a caller means by a name, or says what was probably meant. */
#include "engine/language/suggestion.h"
#include "engine/surgery/surgeon.h"
#include "ir/short_names.h"

enum { MOST_LISTED = 8 };

static void answer_to(rg_surgeon *s, const char *name, rg_value *value)
{
    if (name && *name && value && !rg_map_get(&s->values, rg_str_of(name)))
        rg_map_put(&s->values, rg_str_of(name), value);
}

void rg_surgeon_index(rg_surgeon *s)
{
    s->values = (rg_map){.arena = s->arena};
    rg_values values = rg_model_values(s->arena, s->model);
    const char **short_names = rg_short_names(s->arena, s->model);
    for (size_t i = 0; i < values.count; i++)
        answer_to(s, values.items[i]->name, values.items[i]);
    for (size_t i = 0; i < values.count; i++)
        answer_to(s, short_names[values.items[i]->id], values.items[i]);
    RG_EACH_NODE (node, s->model->graph)
        if (node->output_count == 1)
            answer_to(s, node->name, node->outputs[0]);
    for (size_t i = 0; i < s->surgery->renamings.count; i++) {
        rg_renaming renaming = s->surgery->renamings.items[i];
        answer_to(s, renaming.new_name, rg_map_get(&s->values, rg_str_of(renaming.name)));
    }
}

static bool is_sought(const rg_value *value, rg_sought sought)
{
    return sought == RG_ANY_VALUE ||
           (!value->is_removed &&
            (value->is_input || (sought == RG_INPUT_OR_OUTPUT && rg_value_is_output(value))));
}

static const char *suggest(const rg_surgeon *s, const char *name, rg_sought sought)
{
    rg_values values = rg_model_values(s->arena, s->model);
    rg_suggestion suggestion = {.word = name, .known.arena = s->arena};
    for (size_t i = 0, count = 0; i < values.count; i++) {
        const rg_value *value = values.items[i];
        if (!value->name || !is_sought(value, sought) ||
            (i >= s->model->graph->inputs.count && value->is_input))
            continue;
        if (++count > MOST_LISTED)
            suggestion.known = (rg_text){0};
        rg_suggestion_consider(&suggestion, value->name);
    }
    return rg_escape(s->arena, rg_suggestion_text(s->arena, &suggestion));
}

typedef struct name_search {
    const char *name;
    const rg_node *found;
} name_search;

static void look_at(void *context, rg_node *node)
{
    name_search *search = context;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->name &&
            rg_streq(node->outputs[i]->name, search->name))
            search->found = node;
    if (node->name && *node->name && rg_streq(node->name, search->name))
        search->found = node;
}

/* False if the name is not that of a node, or of a value in a subgraph. */
static bool refuse_near_miss(const rg_surgeon *s, const char *name)
{
    name_search search = {name};
    rg_graph_walk(s->model->graph, look_at, &search);
    if (!search.found)
        return false;
    const rg_node *owner = search.found->graph->owner;
    if (owner)
        rg_fail(s->error, "'%s' lies inside %s '%s', and only the main graph can be cut",
                rg_escape(s->arena, name), rg_escape(s->arena, owner->op_type),
                rg_escape(s->arena, rg_node_label(owner)));
    else
        rg_fail(s->error, "node '%s' has %d outputs; name the ones to cut at",
                rg_escape(s->arena, name), search.found->output_count);
    return true;
}

rg_value *rg_surgeon_find(const rg_surgeon *s, const char *name, rg_sought sought)
{
    static const char *const nouns[] = {[RG_ANY_VALUE] = "value",
                                        [RG_AN_INPUT] = "input",
                                        [RG_INPUT_OR_OUTPUT] = "input or output"};
    rg_value *value = rg_map_get(&s->values, rg_str_of(name));
    if (value && is_sought(value, sought))
        return value;
    if (value)
        rg_fail(s->error, "'%s' is no %s of the result", rg_escape(s->arena, name), nouns[sought]);
    else if (sought != RG_ANY_VALUE || !refuse_near_miss(s, name))
        rg_fail(s->error, "no %s is named '%s'%s", nouns[sought], rg_escape(s->arena, name),
                suggest(s, name, sought));
    return NULL;
}

const char *rg_surgeon_name(const rg_surgeon *s, const rg_value *value)
{
    return rg_escape(s->arena, value->name);
}

bool rg_surgeon_require_free(const rg_surgeon *s, const rg_value *value, const char *changed)
{
    return !value->is_pinned ||
           rg_fail(s->error,
                   "'%s' cannot be %s, because the model's annotations or training data name it",
                   rg_surgeon_name(s, value), changed);
}
