#include "verify/inputs/words.h"

enum { MOST_WORDS = 64 };

typedef struct glossary {
    rg_map has;
    rg_words words;
} glossary;

static void add_words(glossary *g, const rg_str *words, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        void **slot = rg_map_slot(&g->has, words[i]);
        if (!*slot)
            rg_vec_push(g->has.arena, &g->words, words[i]);
        *slot = g;
    }
}

static void read_node(void *g, rg_node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        const rg_value *input = node->inputs[i].value;
        const rg_tensor *constant = input ? input->fact.constant : NULL;
        if (constant && constant->dtype == RG_STRING)
            add_words(g, constant->data, constant->count);
    }
    for (size_t i = 0; i < node->attrs.count; i++) {
        const rg_attr *attr = &node->attrs.items[i];
        if (attr->kind == RG_ATTR_STRINGS && !attr->reference)
            add_words(g, attr->strings.items, attr->strings.count);
    }
}

rg_words rg_words_find(rg_arena *arena, const rg_model *model, const rg_model *other)
{
    glossary own[] = {{{arena}}, {{arena}}}, chosen = {{arena}};
    rg_graph_walk(model->graph, read_node, &own[0]);
    if (other)
        rg_graph_walk(other->graph, read_node, &own[1]);
    for (int is_shared = false; is_shared <= true; is_shared++)
        for (int side = 0; side < 2; side++)
            for (size_t i = 0; i < own[side].words.count && chosen.words.count < MOST_WORDS; i++)
                if (is_shared || !rg_map_get(&own[!side].has, own[side].words.items[i]))
                    add_words(&chosen, &own[side].words.items[i], 1);
    return chosen.words;
}
