/* Shape arithmetic that arrives at the same symbolic contents by different routes, as when every
 * layer asks its own input for the batch size. A later value is replaced by the first, which keeps
 * the graph in order and so cannot form a cycle. */
#include "engine/passes/pass.h"
#include "ops/op.h"

static void add_dim(rg_text *key, rg_dim dim)
{
    int64_t words[] = {dim.kind, rg_dim_is_number(dim) ? dim.number : (intptr_t)dim.polynomial};
    rg_text_add_bytes(key, words, sizeof words);
}

/* False unless every element is known. */
static bool spell_contents(rg_text *key, const rg_fact *fact)
{
    if (!fact->contents || fact->constant)
        return false;
    key->length = 0;
    add_dim(key, rg_dim_of(fact->type.dtype));
    add_dim(key, rg_dim_of(fact->type.shape.rank));
    for (int i = 0; i < fact->type.shape.rank; i++)
        add_dim(key, fact->type.shape.dims[i]);
    for (int64_t i = 0; i < rg_shape_static_count(fact->type.shape); i++) {
        if (!rg_dim_is_known(fact->contents[i]))
            return false;
        add_dim(key, fact->contents[i]);
    }
    return true;
}

static size_t merge_sizes(rg_editor *editor, rg_graph *graph)
{
    rg_map firsts = {.arena = editor->scratch};
    rg_text key = {.arena = editor->scratch};
    size_t merged = 0;
    for (rg_node *node = graph->first, *next; node; node = next) {
        next = node->next;
        rg_value *value = node->output_count == 1 ? node->outputs[0] : NULL;
        if (!value || !value->uses || rg_node_only_names(node) || rg_editor_keeper(editor, node) ||
            !spell_contents(&key, &value->fact))
            continue;
        rg_value **first = (rg_value **)rg_map_slot(&firsts, rg_text_str(&key));
        if (*first && !(*first)->is_removed) {
            rg_editor_replace_node(editor, node, first);
            merged++;
        } else {
            *first = value;
        }
    }
    rg_arena_clear(editor->scratch);
    return merged;
}

const rg_pass rg_common_sizes_pass = {
    .name = "common-sizes",
    .doc = "Keeps the first of several values that are known to hold the same symbolic sizes.",
    .before_sweep = merge_sizes,
};
