/* Removes Transposes that no local rule can bring together, such as those around a residual join.
 *
 * Next to a Transpose by p lies a region of nodes that could as well work in the order from before
 * it. Each may move to that order or stay, and a value needs a Transpose if it is made in one order
 * and read in the other. The choice with the fewest Transposes is a minimum cut. */
#include "engine/analysis/min_cut.h"
#include "engine/language/target.h"
#include "engine/passes/pass.h"
#include "engine/passes/reorder.h"
#include "ir/sort.h"
#include "ops/op.h"

#include <math.h>

enum { MOVED = RG_SOURCE, STAYS = RG_SINK, LARGEST_REGION = 1024 };

/* The weight of a Transpose is this and its bytes, so that bytes decide only among equal counts. */
static const int64_t ONE = (int64_t)1 << 40, MOST_BYTES = (int64_t)1 << 28,
                     NEVER = (int64_t)1 << 50;

typedef struct member {
    rg_reordering *plan;
    int vertex;
} member;

/* The makers and readers of a value, who need a Transpose between them if they are divided. */
typedef struct crossing {
    int group;
    int64_t bytes;
    bool exists; /* the graph has that Transpose now */
} crossing;

typedef struct layout_region {
    rg_editor *editor;
    rg_arena *arena;
    const rg_node *seed;
    rg_ints perm, inverse;
    rg_map *surveyed; /* the nodes of earlier regions, with the order that they were tried in */
    rg_network network;
    RG_VEC(member *) members;
    rg_map by_node;
    rg_values values;
    rg_map has_value;
    RG_VEC(crossing) crossings;
} layout_region;

/* ---- Finding the region ---- */

static const member *member_for(const layout_region *r, const rg_node *node)
{
    return rg_map_get(&r->by_node, RG_KEY(node));
}

/* A sum is taken in another order, and float16 may be rounded in other places. */
static bool may_round_differently(const rg_sensitivity *sensitivity, const rg_node *node)
{
    const rg_value *result = rg_node_output(node, 0);
    bool is_exact = rg_node_only_selects(node) || rg_node_has(node, RG_EXACT);
    if (!result || (is_exact && result->fact.type.dtype != RG_F16))
        return false;
    return sensitivity->exactness == RG_EXACT_EVERYWHERE ||
           rg_is_ahead_of_jump(sensitivity, result) || rg_is_ahead_of_pole(sensitivity, result);
}

/* False if the node was tried in this order before. */
static bool survey(layout_region *r, const rg_node *node)
{
    rg_text key = {.arena = r->arena};
    rg_text_add_bytes(&key, &node->id, sizeof node->id);
    rg_text_add_bytes(&key, r->perm.items, (size_t)r->perm.count * sizeof *r->perm.items);
    void **slot = rg_map_slot(r->surveyed, rg_text_str(&key));
    bool is_new = !*slot;
    *slot = r->surveyed;
    return is_new;
}

static void consider(layout_region *r, rg_node *node)
{
    if (!node || node->graph != r->seed->graph || r->members.count == LARGEST_REGION ||
        !survey(r, node) || rg_editor_keeper(r->editor, node) || rg_node_is_unused(node) ||
        rg_node_only_names(node) || may_round_differently(&r->editor->sensitivity, node))
        return;
    rg_reordering *plan = rg_plan_reordering(r->editor, node, r->perm);
    if (!plan)
        return;
    plan->pass = rg_move_transposes_pass.name;
    member *added = RG_NEW(r->arena, member);
    *added = (member){plan, rg_network_add_vertex(&r->network)};
    rg_map_put(&r->by_node, RG_KEY(node), added);
    rg_vec_push(r->arena, &r->members, added);
}

/* The readers of a value from outside have nothing to gain from each other's moving. */
static void add_value(layout_region *r, rg_value *value)
{
    if (!value || value->fact.constant || rg_map_get(&r->has_value, RG_KEY(value)))
        return;
    rg_map_put(&r->has_value, RG_KEY(value), value);
    rg_vec_push(r->arena, &r->values, value);
    rg_node *maker = value->producer;
    consider(r, maker);
    if (member_for(r, maker) || (maker && rg_node_is(maker, "Transpose")))
        RG_EACH_USE (use, value)
            consider(r, use->user);
}

static bool keeps_rank(const rg_reordering *plan)
{
    return plan->residual.count == plan->perm.count;
}

static void grow(layout_region *r, rg_value *start)
{
    add_value(r, start);
    for (size_t i = 0; i < r->members.count; i++) {
        const rg_reordering *plan = r->members.items[i]->plan;
        for (int j = 0; j < plan->node->input_count; j++)
            add_value(r, plan->is_moved[j] ? plan->node->inputs[j].value : NULL);
        for (int j = 0; j < plan->node->output_count && keeps_rank(plan); j++)
            add_value(r, plan->node->outputs[j]);
    }
}

/* ---- What each choice costs ---- */

/* A product reads a matrix either way round, so such a Transpose is as good as gone. */
static bool is_product_flag(const rg_node *node, rg_ints perm)
{
    const rg_value *output = node->outputs[0];
    const rg_node *reader = output->use_count == 1 ? output->uses->user : NULL;
    return reader && rg_node_is(reader, "MatMul") && perm.count >= 2 &&
           rg_perm_is_identity((rg_ints){perm.items, perm.count - 2});
}

/* The order of a Transpose that would merge with the new ones beside it; empty for other nodes. One
 * that lies inside the region, or next to another, counts as any node that stays. */
static rg_ints merging_perm(const layout_region *r, const rg_node *node)
{
    rg_ints perm = rg_transpose_perm(r->arena, node);
    if (perm.count == 0 || node->graph != r->seed->graph || rg_editor_keeper(r->editor, node))
        return (rg_ints){0};
    const rg_value *input = node->inputs[0].value;
    bool is_inside = rg_map_get(&r->has_value, RG_KEY(input)) &&
                     rg_map_get(&r->has_value, RG_KEY(node->outputs[0]));
    bool is_chained = input->producer && rg_node_is(input->producer, "Transpose");
    return is_inside || is_chained || input->fact.constant || is_product_flag(node, perm)
               ? (rg_ints){0}
               : perm;
}

/* A symbolic size is taken to be a modest one. */
static int64_t bytes_of(const rg_value *value)
{
    enum { SOME = 16 };
    rg_shape shape = value->fact.type.shape;
    double bytes = rg_dtype_bits(value->fact.type.dtype) / 8.0;
    for (int i = 0; i < shape.rank; i++)
        bytes *= rg_dim_is_number(shape.dims[i]) ? (double)shape.dims[i].number : SOME;
    return (int64_t)fmin(bytes, (double)MOST_BYTES);
}

/* Runtimes fuse a node with the quantizers around it only while they are its neighbours. They also
 * fuse a Transpose into a product, for which they may have no kernel in float64. */
static bool may_transpose(const layout_region *r, const rg_value *value)
{
    rg_dtype dtype = value->fact.type.dtype;
    if (value->producer && rg_node_is(value->producer, "DequantizeLinear"))
        return false;
    RG_EACH_USE (use, value)
        if (use->user && (rg_node_is(use->user, "QuantizeLinear") ||
                          (dtype == RG_F64 && rg_node_has(use->user, RG_HEAVY))))
            return false;
    return dtype == r->seed->outputs[0]->fact.type.dtype || !r->editor->target ||
           rg_target_types(r->editor->target, "Transpose") & rg_dtypes_of(dtype);
}

static void add_crossing(layout_region *r, const rg_value *value, rg_ints vertices)
{
    bool has_moved = false, has_staying = false;
    for (int i = 0; i < vertices.count; i++)
        *(vertices.items[i] == MOVED ? &has_moved : &has_staying) = true;
    crossing added = {.bytes = bytes_of(value), .exists = has_moved && has_staying};
    bool is_allowed = added.exists || may_transpose(r, value);
    added.group = rg_network_add_group(&r->network, is_allowed ? ONE + added.bytes : NEVER);
    for (int i = 0; i < vertices.count; i++)
        rg_network_join(&r->network, added.group, (int)vertices.items[i]);
    rg_vec_push(r->arena, &r->crossings, added);
}

/* Writes a vertex for each read of the value, and returns how many. A Transpose to the other order
 * stands for readers that have moved, and any other costs the same in either order. */
static int find_readers(const layout_region *r, const rg_value *value, int64_t *vertices)
{
    int count = 0;
    if (value->is_pinned)
        vertices[count++] = STAYS;
    RG_EACH_USE (use, value) {
        const member *reader = member_for(r, use->user);
        rg_ints perm = merging_perm(r, use->user);
        if (reader && reader->plan->is_moved[use - use->user->inputs])
            vertices[count++] = reader->vertex;
        else if (rg_ints_equal(perm, r->inverse))
            vertices[count++] = MOVED;
        else if (perm.count == 0)
            vertices[count++] = STAYS;
    }
    return count;
}

static void add_crossings(layout_region *r, const rg_value *value)
{
    int64_t *vertices = RG_NEW_ARRAY(r->arena, int64_t, value->use_count + 2);
    rg_ints all = {vertices, 1 + find_readers(r, value, vertices + 1)};
    const member *maker = member_for(r, value->producer);
    rg_ints perm = merging_perm(r, value->producer);
    if (perm.count) { /* the readers that stay need this Transpose */
        vertices[0] = MOVED;
        add_crossing(r, value, all);
    }
    if (!rg_ints_equal(perm, r->perm)) {
        vertices[0] = maker && keeps_rank(maker->plan) ? maker->vertex : STAYS;
        add_crossing(r, value, all);
    }
}

static void add_costs(layout_region *r)
{
    for (size_t i = 0; i < r->values.count; i++)
        add_crossings(r, r->values.items[i]);
    for (size_t i = 0; i < r->members.count; i++) {
        const member *m = r->members.items[i];
        if (!keeps_rank(m->plan) && !rg_perm_is_identity(m->plan->residual))
            add_crossing(r, m->plan->node->outputs[0], RG_INTS(m->vertex, STAYS));
    }
}

/* ---- Moving ---- */

/* Fewer Transposes, which also ends the search, and no more bytes for them to copy. */
static bool pays(const layout_region *r)
{
    int64_t count = 0, bytes = 0;
    for (size_t i = 0; i < r->crossings.count; i++) {
        crossing c = r->crossings.items[i];
        int change = rg_network_divides(&r->network, c.group) - c.exists;
        count += change;
        bytes += change * c.bytes;
    }
    return count < 0 && bytes <= 0;
}

static size_t move_region(layout_region *r, rg_value *start)
{
    grow(r, start);
    if (r->members.count == 0)
        return 0;
    add_costs(r);
    rg_network_cut(&r->network);
    size_t moved = 0;
    for (size_t i = 0, count = pays(r) ? r->members.count : 0; i < count; i++) {
        const member *m = r->members.items[i];
        if (rg_network_is_with_source(&r->network, m->vertex))
            moved += rg_reorder(r->editor, m->plan);
    }
    return moved;
}

/* Tries the region after the Transpose, and then the one before it. */
static size_t move_around(rg_editor *editor, const rg_node *seed, rg_map *surveyed)
{
    rg_arena *arena = editor->scratch;
    rg_ints perm = rg_transpose_perm(arena, seed), inverse = rg_perm_inverse(arena, perm);
    size_t moved = 0;
    for (int is_before = 0; is_before < 2 && !moved && !rg_perm_is_identity(perm); is_before++) {
        layout_region r = {.editor = editor,
                           .arena = arena,
                           .seed = seed,
                           .perm = is_before ? inverse : perm,
                           .inverse = is_before ? perm : inverse,
                           .surveyed = surveyed,
                           .network = rg_network_new(arena),
                           .by_node = {arena},
                           .has_value = {arena}};
        moved = move_region(&r, is_before ? seed->inputs[0].value : seed->outputs[0]);
    }
    rg_arena_clear(arena);
    return moved;
}

static size_t move_transposes(rg_editor *editor, rg_graph *graph)
{
    rg_arena *arena = rg_arena_child(editor->arena);
    rg_map surveyed = {arena};
    rg_nodes seeds = {0};
    RG_EACH_NODE (node, graph)
        if (rg_node_is(node, "Transpose"))
            rg_vec_push(arena, &seeds, node);
    size_t moved = 0;
    for (size_t i = 0; i < seeds.count; i++)
        if (seeds.items[i]->is_linked)
            moved += move_around(editor, seeds.items[i], &surveyed);
    if (moved)
        rg_graph_sort(graph, &(rg_error){0}); /* a shared Transpose may stand after a new reader */
    rg_arena_free(arena);
    return moved;
}

const rg_pass rg_move_transposes_pass = {
    .name = "move-transposes",
    .doc = "Has nodes work on their axes in another order, where fewer Transposes are then needed.",
    .phase = RG_PHASE_SIMPLIFY,
    .before_sweep = move_transposes,
    .is_judged = true,
};
