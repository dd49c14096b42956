#include "verify/rewrites/siblings.h"

#include "engine/rewrite/apply.h"
#include "ops/op.h"
#include "verify/inputs/thresholds.h"
#include "verify/rewrites/shrink.h"
#include "verify/rewrites/stand_in.h"

enum { LEAST_WIDTH = 32, LEAST_SIBLINGS = 8 };

/* A sibling may turn out not to be rewritten at all, so no large weight is computed for it. */
enum { MOST_NEW_BYTES = 1024 };

static bool only_move_data(rg_nodes nodes)
{
    for (size_t i = 0; i < nodes.count; i++)
        if (!rg_node_has(nodes.items[i], RG_MOVES_DATA))
            return false;
    return true;
}

/* The one value that the node reads beside its parameters, or NULL. */
static const rg_value *sole_operand(const rg_node *node)
{
    for (int i = 1; i < node->input_count; i++)
        if (node->inputs[i].value && !node->inputs[i].value->fact.constant)
            return NULL;
    return node->output_count == 1 ? rg_node_input(node, 0) : NULL;
}

static bool can_join(const rg_region *region)
{
    const rg_rewrite *rewrite = region->rewrite;
    return rewrite->from.count == 1 && rewrite->from.items[0]->producer == rewrite->root &&
           !rewrite->assumes_finite && sole_operand(rewrite->root) &&
           only_move_data(region->nodes) && only_move_data(rewrite->added);
}

const rg_value *rg_region_hub(const rg_region *region)
{
    const rg_rewrite *rewrite = region->rewrite;
    const rg_value *hub = rewrite->clause && can_join(region) ? sole_operand(rewrite->root) : NULL;
    if (!hub || hub->use_count <= LEAST_SIBLINGS)
        return NULL;
    for (size_t i = 0; i < region->nodes.count; i++)
        if (region->nodes.items[i] == hub->producer)
            return hub->producer->input_count >= LEAST_WIDTH ? hub : NULL;
    return NULL;
}

/* ---- Finding them ---- */

typedef struct sibling_search {
    rg_arena *arena;
    const rg_rewrite *first;
    rg_dims *table;
    const rg_map *known;
    rg_siblings found;
} sibling_search;

static bool note_sibling(void *context, const rg_rewrite *rewrite)
{
    sibling_search *s = context;
    rg_arena *scratch = rg_arena_child(s->arena);
    rg_region region = rg_region_of(scratch, rewrite);
    uint64_t fingerprint = rg_region_fingerprint(&region, s->table, scratch);
    bool is_noted = s->found.count && rg_vec_last(&s->found).root == rewrite->root;
    if (!is_noted && can_join(&region) && rewrite->tolerance == s->first->tolerance &&
        !rg_map_get(s->known, RG_KEY(fingerprint))) {
        rg_nodes nodes = region.nodes;
        nodes.items = RG_COPY_ARRAY(s->arena, rg_node *, nodes.items, nodes.count);
        rg_vec_push(s->arena, &s->found,
                    (rg_sibling){.root = rewrite->root,
                                 .nodes = nodes,
                                 .outline = rg_region_outline(&region),
                                 .fingerprint = fingerprint});
    }
    rg_arena_free(scratch);
    return false;
}

rg_siblings rg_siblings_find(rg_arena *arena, const rg_region *region, rg_dims *table,
                             const rg_map *known)
{
    const rg_node *root = region->rewrite->root;
    const rg_value *hub = sole_operand(root);
    rg_nodes readers = {0}; /* listed first, since a trial adds uses */
    RG_EACH_USE (use, hub) {
        rg_node *reader = use->user;
        if (reader && reader != root && reader->is_linked && !reader->is_invalid &&
            reader->graph == root->graph && reader->schema == root->schema &&
            sole_operand(reader) == hub)
            rg_vec_push(arena, &readers, reader);
    }
    sibling_search s = {.arena = arena, .first = region->rewrite, .table = table, .known = known};
    for (size_t i = 0; i < readers.count; i++)
        rg_rewrite_repeat(s.first, readers.items[i], MOST_NEW_BYTES, (rg_judge){note_sibling, &s});
    return s.found;
}

/* ---- Their stand-in ---- */

rg_scale rg_hub_scale(rg_arena *arena, const rg_value *hub)
{
    rg_shape whole = hub->fact.type.shape, part = rg_node_input(hub->producer, 0)->fact.type.shape;
    rg_scale scale = {0};
    for (int i = 0; whole.rank == part.rank && i < whole.rank; i++) {
        rg_dim size = whole.dims[i];
        rg_shrinkage step = {RG_SHRINK_ONLY, size.number, RG_LEAST_SHRUNK_SIZE + i};
        if (rg_dim_is_number(size) && rg_dim_equal(size, part.dims[i]) &&
            size.number >= 2 * (RG_LEAST_SHRUNK_SIZE + whole.rank))
            rg_vec_push(arena, &scale, step);
    }
    return scale;
}

static const rg_region *joint_region(rg_arena *arena, const rg_rewrite *first, rg_siblings siblings)
{
    rg_rewrite *all = RG_NEW(arena, rg_rewrite);
    all->root = first->root;
    for (size_t i = 0; i < siblings.count; i++) {
        for (size_t j = 0; j < siblings.items[i].nodes.count; j++)
            rg_vec_push(arena, &all->matched, siblings.items[i].nodes.items[j]);
        rg_vec_push(arena, &all->from, siblings.items[i].root->outputs[0]);
    }
    rg_region region = rg_region_of(arena, all);
    return RG_COPY_ARRAY(arena, rg_region, &region, 1);
}

static bool is_same_rewrite(void *context, const rg_rewrite *rewrite)
{
    const rg_sibling *sibling = context;
    rg_arena *scratch = rg_arena_child(rewrite->root->graph->model->arena);
    rg_region region = rg_region_of(scratch, rewrite);
    bool is_same = rg_region_outline(&region) == sibling->outline;
    rg_arena_free(scratch);
    return is_same;
}

/* Keeps the siblings that are rewritten here as in the real graph. Returns whether all are. */
static bool rewrite_all(rg_region_model *model, const rg_rewrite *first, rg_siblings *siblings)
{
    size_t count = siblings->count;
    siblings->count = 0;
    for (size_t i = 0; i < count; i++) {
        rg_sibling sibling = siblings->items[i];
        rg_node *root = rg_cloner_lookup(&model->cloner, sibling.root->outputs[0])->producer;
        if (!root->is_invalid &&
            rg_rewrite_repeat(first, root, INT64_MAX, (rg_judge){is_same_rewrite, &sibling}))
            siblings->items[siblings->count++] = sibling;
    }
    if (!rg_region_model_settle(model))
        siblings->count = 0;
    return siblings->count == count;
}

static bool cuts_alike(rg_arena *arena, const rg_model *real, const rg_model *small)
{
    rg_thresholds ours = rg_thresholds_find(arena, small);
    return !ours.sizes.count && ours.sides == rg_thresholds_find(arena, real).sides;
}

bool rg_siblings_join(rg_arena *arena, const rg_rewrite *first, rg_siblings *siblings,
                      rg_scale scale, rg_joint_model *joint)
{
    const rg_region *region;
    do {
        if (siblings->count < LEAST_SIBLINGS)
            return false;
        region = joint_region(arena, first, *siblings);
        joint->after = rg_region_model_new(arena, region, scale, RG_RANDOM_STAND_INS);
    } while (!rewrite_all(&joint->after, first, siblings));
    joint->before = rg_region_model_new(arena, region, scale, RG_RANDOM_STAND_INS);

    rg_joint_model real = *joint;
    if (scale.count) {
        real.before = rg_region_model_new(arena, region, (rg_scale){0}, RG_CROPPED_STAND_INS);
        real.after = rg_region_model_new(arena, region, (rg_scale){0}, RG_CROPPED_STAND_INS);
        if (!rg_shrink_is_faithful(real.before.model, joint->before.model) ||
            !rewrite_all(&real.after, first, siblings))
            return false;
    }
    return cuts_alike(arena, real.before.model, joint->before.model) &&
           cuts_alike(arena, real.after.model, joint->after.model);
}
