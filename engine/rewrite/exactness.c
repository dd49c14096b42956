#include "engine/rewrite/exactness.h"

#include "engine/analysis/sensitivity.h"
#include "engine/match/draft.h"
#include "ops/op.h"

static bool reads_only_shape(const rg_node *node)
{
    return rg_node_is(node, "Shape") || rg_node_is(node, "Size");
}

static bool may_round(const rg_node *node)
{
    bool has_floats = false;
    for (int i = 0; i < node->input_count; i++)
        has_floats |= rg_may_hold_floats(node->inputs[i].value);
    for (int i = 0; i < node->output_count; i++)
        has_floats |= rg_may_hold_floats(node->outputs[i]);
    bool may_lose_sign = rg_node_is(node, "Where"); /* onnxruntime's gives 0 for -0 from one side */
    return has_floats && (may_lose_sign || !rg_node_only_selects(node)) && !reads_only_shape(node);
}

/* A processor without float16 arithmetic rounds to it only where a run of arithmetic ends, so even
 * to move such a value can move a rounding. */
static bool gives_half(const rg_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->fact.type.dtype == RG_F16)
            return true;
    return false;
}

/* A runtime packs a product's constant operand beforehand, and then sums in another order. */
static bool is_operand_of_product(const rg_value *value)
{
    RG_EACH_USE (use, value)
        if (use->user && rg_node_has(use->user, RG_HEAVY) && !rg_node_is(use->user, "Conv") &&
            rg_may_hold_floats(value))
            return true;
    return false;
}

bool rg_fold_is_exact(const rg_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && is_operand_of_product(node->outputs[i]))
            return false;
    return !may_round(node) || (rg_node_has(node, RG_EXACT) && !gives_half(node));
}

/* ---- Rewrites ---- */

/* What one side of a rewrite computes its results with. */
typedef struct side {
    rg_nodes rounding;
    bool has_half;
} side;

static bool is_listed(const rg_nodes *nodes, const rg_node *node)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->items[i] == node)
            return true;
    return false;
}

/* Goes back from the results through `nodes`, as far as the values in `seen`, to which it adds. */
static side trace(rg_arena *arena, const rg_values *results, const rg_nodes *nodes, rg_map *seen)
{
    side found = {0};
    rg_values pending = {0};
    for (size_t i = 0; i < results->count; i++)
        rg_vec_push(arena, &pending, results->items[i]);
    while (pending.count) {
        rg_value *value = rg_vec_pop(&pending);
        rg_node *node = value->producer;
        if (rg_map_get(seen, RG_KEY(value)))
            continue;
        rg_map_put(seen, RG_KEY(value), value);
        if (!is_listed(nodes, node) || reads_only_shape(node))
            continue;
        if (may_round(node) && !is_listed(&found.rounding, node))
            rg_vec_push(arena, &found.rounding, node);
        found.has_half |= gives_half(node);
        rg_node_collect_reads(arena, node, &pending);
    }
    return found;
}

static bool round_alike(const rg_nodes *before, const rg_nodes *after)
{
    if (before->count != after->count || before->count > 1)
        return false;
    return before->count == 0 || (rg_node_has(before->items[0], RG_EXACT) &&
                                  rg_node_does_same(before->items[0], after->items[0]));
}

bool rg_rewrite_is_exact(const rg_attempt *attempt, const rg_values *from, const rg_values *to)
{
    const rg_rule *rule = attempt->clause->rule;
    for (size_t i = 0; i < from->count; i++)
        if (rg_draft_is_constant(to->items[i]) && is_operand_of_product(from->items[i]))
            return false;

    rg_nodes old = {0};
    for (size_t i = 0; i < attempt->matched.count; i++)
        rg_vec_push(attempt->arena, &old, attempt->matched.items[i]);
    for (size_t i = 0; i < attempt->consulted.count; i++)
        rg_vec_push(attempt->arena, &old, attempt->consulted.items[i]);

    /* The replacement goes first, so that what it still reads counts for neither side. */
    rg_map seen = {attempt->arena};
    side after = trace(attempt->arena, to, &attempt->draft->nodes, &seen);
    side before = trace(attempt->arena, from, &old, &seen);
    if (before.has_half || after.has_half || attempt->roughness > 0 || rule->tolerance > 0)
        return false;
    return rule->is_exact || round_alike(&before.rounding, &after.rounding);
}
