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

static void enlist(rg_rewriter *rw, rg_values *lookalikes, rg_value *weight)
{
    while (lookalikes->count && rg_vec_last(lookalikes)->is_removed)
        lookalikes->count--;
    if (lookalikes->count < MOST_LOOKALIKES)
        rg_vec_push(rw->arena, lookalikes, weight);
    rg_map_put(&rw->distinct_weights, RG_KEY(weight), weight);
}

static bool merge(rg_rewriter *rw, rg_value *weight)
{
    if (!weight || !rg_value_fixed_initializer(weight) || rg_value_is_output(weight) ||
        rg_map_get(&rw->distinct_weights, RG_KEY(weight)))
        return false;
    uint64_t hash = rg_tensor_hash(weight->initializer);
    void **slot = rg_map_slot(&rw->weights, RG_KEY(hash));
    rg_values *lookalikes = *slot = *slot ? *slot : RG_NEW(rw->arena, rg_values);

    rg_value *twin = find_twin(lookalikes, weight);
    rg_model_release(rw->model, weight->initializer);
    if (!twin) {
        enlist(rw, lookalikes, weight);
        return false;
    }
    rg_model_release(rw->model, twin->initializer);
    rg_rewriter_replace(rw, weight, twin);
    rg_rewriter_collect_initializer(rw, weight);
    return true;
}

static size_t visit(rg_rewriter *rw, rg_node *node)
{
    size_t merged = 0;
    for (int i = 0; i < node->input_count; i++)
        merged += merge(rw, node->inputs[i].value);
    return merged;
}

const rg_pass rg_duplicate_weights_pass = {
    .name = "duplicate-weights",
    .doc = "Keeps one of several initializers that are equal bit for bit.",
    .visit = visit,
};
