#include "engine/rewrite/cost.h"

#include "ops/op.h"

int64_t rg_value_bytes(const rg_value *value)
{
    rg_type type = value->fact.type;
    int64_t count = rg_shape_static_count(type.shape), bits;
    int width = type.dtype == RG_STRING ? 64 : rg_dtype_bits(type.dtype);
    if (type.kind != RG_KIND_TENSOR || count < 0 || width == 0 ||
        !rg_checked_mul(count, width, &bits))
        return -1;
    return bits / 8 + (bits % 8 != 0);
}

/* Plays the rewrite through on use counts alone. */
typedef struct dry_run {
    rg_arena *arena;
    rg_map gained; /* from values to the change in their use counts */
    rg_nodes dying;
    rg_cost cost;
} dry_run;

static int *gained_uses(dry_run *s, const rg_value *value)
{
    void **slot = rg_map_slot(&s->gained, RG_KEY(value));
    if (!*slot)
        *slot = RG_NEW(s->arena, int);
    return *slot;
}

static bool stays_used(dry_run *s, const rg_value *value)
{
    return value && (value->is_pinned || value->use_count + *gained_uses(s, value) > 0);
}

static void count_node(dry_run *s, rg_node *node, int change)
{
    if (node->marks & RG_MARK_COMPUTED || rg_node_is(node, "Constant"))
        return;
    s->cost.nodes += change;
    s->cost.heavy += rg_node_has(node, RG_HEAVY) ? change : 0;
    rg_vec_push(s->arena, change > 0 ? &s->cost.coming : &s->cost.going, node);
}

static void condemn(dry_run *s, rg_node *node)
{
    if (rg_map_get(&s->cost.removed, RG_KEY(node)))
        return;
    rg_map_put(&s->cost.removed, RG_KEY(node), node);
    rg_vec_push(s->arena, &s->dying, node);
    if (!(node->marks & RG_MARK_DRAFTED))
        count_node(s, node, -1);
}

static void condemn_if_unused(dry_run *s, rg_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (stays_used(s, node->outputs[i]))
            return;
    condemn(s, node);
}

static void lose_uses(dry_run *s, const rg_value *value, int count)
{
    *gained_uses(s, value) -= count;
    if (stays_used(s, value))
        return;
    if (value->fact.constant)
        s->cost.bytes -= rg_max(rg_value_bytes(value), 0);
    if (value->producer)
        condemn_if_unused(s, value->producer);
}

static void follow_deaths(dry_run *s)
{
    while (s->dying.count) {
        rg_values reads = {0};
        rg_node_collect_reads(s->arena, rg_vec_pop(&s->dying), &reads);
        for (size_t i = 0; i < reads.count; i++)
            lose_uses(s, reads.items[i], 1);
    }
}

static void count_new_constant(dry_run *s, const rg_value *value)
{
    if (stays_used(s, value))
        s->cost.bytes +=
            rg_value_bytes(value) < 0 ? INT32_MAX : rg_min(rg_value_bytes(value), 1LL << 48);
}

static bool is_drafted(const rg_value *value)
{
    return value && value->producer && value->producer->marks & RG_MARK_DRAFTED;
}

static bool is_same(const rg_value *newer, const rg_value *older, int depth)
{
    enum { DEEPEST = 12 };
    if (newer == older || !newer || !older)
        return newer == older;
    if (newer->fact.constant && older->fact.constant)
        return rg_tensor_equal(newer->fact.constant, older->fact.constant);
    const rg_node *a = newer->producer, *b = older->producer;
    if (!is_drafted(newer) || !b || !rg_node_does_same(a, b) || depth > DEEPEST)
        return false;
    for (int i = 0; i < a->output_count; i++)
        if ((a->outputs[i] == newer) != (rg_node_output(b, i) == older))
            return false;
    for (int i = 0; i < a->input_count || i < b->input_count; i++)
        if (!is_same(rg_node_input(a, i), rg_node_input(b, i), depth + 1))
            return false;
    return true;
}

static bool is_rebuild(const rg_value *from, const rg_value *to)
{
    const rg_node *node = from->producer;
    return is_same(to, from, 0) || (!rg_value_can_replace(from, to) &&
                                    rg_node_is(node, "Identity") && rg_node_input(node, 0) == to);
}

rg_cost rg_cost_of(const rg_draft *draft, const rg_values *from, const rg_values *to)
{
    dry_run s = {
        draft->arena, {draft->arena}, .cost = {.is_rebuild = true, .removed = {draft->arena}}};
    for (size_t i = 0; i < from->count; i++) {
        s.cost.is_rebuild &= is_rebuild(from->items[i], to->items[i]);
        s.cost.nodes += !rg_value_can_replace(from->items[i], to->items[i]); /* for an Identity */
        *gained_uses(&s, to->items[i]) += from->items[i]->use_count;
    }
    for (size_t i = 0; i < draft->constants.count; i++)
        count_new_constant(&s, draft->constants.items[i]);
    for (size_t i = 0; i < from->count; i++)
        lose_uses(&s, from->items[i], from->items[i]->use_count);
    for (size_t i = 0; i < draft->nodes.count; i++) {
        rg_node *node = draft->nodes.items[i];
        (node->marks & RG_MARK_COMPUTED ? condemn : condemn_if_unused)(&s, node);
    }
    follow_deaths(&s);

    for (size_t i = 0; i < draft->nodes.count; i++) {
        rg_node *node = draft->nodes.items[i];
        if (!rg_map_get(&s.cost.removed, RG_KEY(node)))
            count_node(&s, node, 1);
        for (int j = 0; node->marks & RG_MARK_COMPUTED && j < node->output_count; j++)
            count_new_constant(&s, node->outputs[j]);
    }
    return s.cost;
}

/* The values that `root` reads by way of matched nodes. */
static rg_map read_through(rg_arena *arena, const rg_nodes *matched, rg_value *root)
{
    rg_map read = {arena};
    rg_values pending = {0};
    rg_vec_push(arena, &pending, root);
    while (pending.count) {
        const rg_value *value = rg_vec_pop(&pending);
        if (rg_map_get(&read, RG_KEY(value)))
            continue;
        rg_map_put(&read, RG_KEY(value), value);
        for (size_t i = 0; i < matched->count; i++)
            if (matched->items[i] == value->producer) {
                rg_node_collect_reads(arena, value->producer, &pending);
                break;
            }
    }
    return read;
}

static bool is_in_all(const rg_map *sets, size_t count, const rg_value *value)
{
    for (size_t i = 0; i < count; i++)
        if (!rg_map_get(&sets[i], RG_KEY(value)))
            return false;
    return true;
}

/* What lies before every root reads none of them, so the search ends there. That is true of all
 * that a single root's pattern binds. */
bool rg_would_form_cycle(const rg_draft *draft, const rg_nodes *matched, const rg_values *from,
                         const rg_values *to)
{
    rg_map *before = from->count > 1 ? RG_NEW_ARRAY(draft->arena, rg_map, from->count) : NULL;
    for (size_t i = 0; before && i < from->count; i++)
        before[i] = read_through(draft->arena, matched, from->items[i]);

    rg_map seen = {draft->arena}, replaced = {draft->arena};
    rg_values pending = {0};
    for (size_t i = 0; i < from->count; i++) {
        rg_map_put(&replaced, RG_KEY(from->items[i]), from);
        rg_vec_push(draft->arena, &pending, to->items[i]);
    }
    while (pending.count) {
        const rg_value *value = rg_vec_pop(&pending);
        const rg_node *node = value->producer;
        if (rg_map_get(&replaced, RG_KEY(value)))
            return true;
        if (!node || node->graph != draft->graph || rg_map_get(&seen, RG_KEY(node)) ||
            (before ? is_in_all(before, from->count, value) : !is_drafted(value)))
            continue;
        rg_map_put(&seen, RG_KEY(node), node);
        rg_node_collect_reads(draft->arena, node, &pending);
    }
    return false;
}
