/* Equal initializers are merged when a node reads them, so that the node can then merge too. Only a
 * sample of each is hashed, and the rest is read just where two samples agree. */
#include "engine/passes/pass.h"

/* Comparing with more lookalikes than this would make the pass quadratic. */
enum { MOST_LOOKALIKES = 256 };

static rg_value *find_twin(const rg_values *lookalikes, const rg_value *weight)
{
    for (size_t i = 0; i < lookalikes->count; i++) {
        rg_value *other = lookalikes->items[i];
        if (!other->is_removed && rg_graph_contains(other->graph, weight->graph) &&
            rg_tensor_equal(other->initializer, weight->initializer))
            return other;
    }
    return NULL;
}

static void enlist(rg_editor *editor, rg_values *lookalikes, rg_value *weight)
{
    while (lookalikes->count && rg_vec_last(lookalikes)->is_removed)
        lookalikes->count--;
    if (lookalikes->count < MOST_LOOKALIKES)
        rg_vec_push(editor->arena, lookalikes, weight);
    rg_map_put(&editor->distinct_weights, RG_KEY(weight), weight);
}

static bool merge(rg_editor *editor, rg_value *weight)
{
    if (!weight || !rg_value_fixed_initializer(weight) || rg_value_is_output(weight) ||
        rg_map_get(&editor->distinct_weights, RG_KEY(weight)))
        return false;
    uint64_t hash = rg_tensor_hash(weight->initializer);
    void **slot = rg_map_slot(&editor->weights, RG_KEY(hash));
    rg_values *lookalikes = *slot = *slot ? *slot : RG_NEW(editor->arena, rg_values);

    rg_value *twin = find_twin(lookalikes, weight);
    rg_model_release(editor->model, weight->initializer);
    if (!twin) {
        enlist(editor, lookalikes, weight);
        return false;
    }
    rg_model_release(editor->model, twin->initializer);
    rg_editor_replace(editor, weight, twin);
    rg_editor_collect_initializer(editor, weight);
    return true;
}

static size_t visit(rg_editor *editor, rg_node *node)
{
    size_t merged = 0;
    for (int i = 0; i < node->input_count; i++)
        merged += merge(editor, node->inputs[i].value);
    return merged;
}

const rg_pass rg_duplicate_weights_pass = {
    .name = "duplicate-weights",
    .doc = "Keeps one of several initializers that are equal bit for bit.",
    .visit = visit,
};
