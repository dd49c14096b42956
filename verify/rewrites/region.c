#include "verify/rewrites/region.h"

#include "ops/op.h"
#include "verify/compare/digest.h"
#include "verify/inputs/roles.h"
#include "verify/rewrites/stand_in.h"

enum { MOST_LIGHT_ELEMENTS = 2048 };

bool rg_is_weight(const rg_value *value)
{
    return value->fact.constant && value->fact.constant->count > RG_MAX_CONTENTS;
}

/* ---- Finding it ---- */

/* From 1; 0 for a value that is absent or a new constant. */
static size_t place_of(const rg_region *region, const rg_value *value)
{
    const size_t *place = rg_map_get(&region->places, RG_KEY(value));
    return place ? *place : 0;
}

static void place(rg_region *region, const rg_value *value)
{
    size_t next = region->places.count + 1;
    rg_map_put(&region->places, RG_KEY(value),
               RG_COPY_ARRAY(region->places.arena, size_t, &next, 1));
}

static void place_outputs(rg_region *region, const rg_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            place(region, node->outputs[i]);
}

static void note_read(rg_region *region, rg_value *value)
{
    if (!value || place_of(region, value))
        return;
    place(region, value);
    rg_vec_push(region->places.arena, &region->boundary, value);
}

/* Recurses no deeper than the pattern and its functions do. */
static void add_matched(rg_region *region, rg_map *pending, rg_node *node)
{
    if (!rg_map_get(pending, RG_KEY(node)))
        return;
    rg_map_put(pending, RG_KEY(node), NULL);
    for (int i = 0; i < node->input_count; i++) {
        rg_value *input = node->inputs[i].value;
        if (input)
            add_matched(region, pending, input->producer);
        note_read(region, input);
    }
    place_outputs(region, node);
    rg_vec_push(region->places.arena, &region->nodes, node);
}

static void note_new_read(rg_region *region, rg_value *value)
{
    if (value && !value->fact.constant)
        note_read(region, value);
}

rg_region rg_region_of(rg_arena *arena, const rg_rewrite *rewrite)
{
    rg_region region = {rewrite, .places = {arena}};
    rg_map pending = {arena};
    for (size_t i = 0; i < rewrite->matched.count; i++)
        rg_map_put(&pending, RG_KEY(rewrite->matched.items[i]), rewrite);
    for (size_t i = 0; i < rewrite->consulted.count; i++) {
        const rg_node *node = rewrite->consulted.items[i];
        if (node->op && node->op->eval && !node->subgraphs.count && !node->is_invalid)
            rg_map_put(&pending, RG_KEY(node), rewrite);
    }
    for (size_t i = 0; i < rewrite->matched.count; i++)
        add_matched(&region, &pending, rewrite->matched.items[i]);

    for (size_t i = 0; i < rewrite->added.count; i++) {
        const rg_node *node = rewrite->added.items[i];
        for (int j = 0; j < node->input_count; j++)
            note_new_read(&region, node->inputs[j].value);
        place_outputs(&region, node);
    }
    for (size_t i = 0; i < rewrite->to.count; i++)
        note_new_read(&region, rewrite->to.items[i]);

    int64_t elements = 0;
    for (size_t i = 0; i < region.boundary.count; i++)
        if (region.boundary.items[i]->fact.constant)
            elements += region.boundary.items[i]->fact.constant->count;
    region.is_light = elements <= MOST_LIGHT_ELEMENTS;
    return region;
}

/* ---- Hashing it ---- */

typedef struct hasher {
    const rg_region *region;
    uint64_t hash;
    rg_dims *table; /* NULL for an outline */
    rg_map symbols; /* from the model's to the table's */
} hasher;

static void mix(hasher *h, uint64_t number)
{
    h->hash = rg_hash(&number, sizeof number, h->hash);
}

static void mix_text(hasher *h, const char *text)
{
    h->hash = rg_hash(text, strlen(text), h->hash);
}

static rg_dim numbered_symbol(void *context, rg_dim symbol)
{
    hasher *h = context;
    void **slot = rg_map_slot(&h->symbols, RG_KEY(symbol.polynomial));
    if (!*slot) {
        rg_dim dim = rg_dim_symbol(h->table, rg_sprintf(h->symbols.arena, "%zu", h->symbols.count));
        *slot = RG_COPY_ARRAY(h->symbols.arena, rg_dim, &dim, 1);
    }
    return *(rg_dim *)*slot;
}

static void mix_dims(hasher *h, const rg_dim *dims, int64_t count)
{
    rg_dims *own = h->region->rewrite->root->graph->model->dims;
    mix(h, dims ? (uint64_t)count : UINT64_MAX);
    for (int64_t i = 0; dims && i < count; i++) {
        rg_dim dim = rg_dim_substitute(h->table, rg_dim_resolve(own, dims[i]), numbered_symbol, h);
        mix(h, dim.kind);
        mix(h, dim.kind == RG_DIM_SYMBOLIC ? (uintptr_t)dim.polynomial : (uint64_t)dim.number);
    }
}

static void mix_constant(hasher *h, const rg_value *value)
{
    const rg_tensor *tensor = value->fact.constant;
    if (rg_is_weight(value) && !(h->region->is_light && tensor->count <= MOST_LIGHT_ELEMENTS))
        mix(h, place_of(h->region, value) ? rg_weight_oddities(tensor) : 0);
    else if (tensor->dtype == RG_STRING)
        mix(h, rg_tensor_hash(tensor));
    else
        h->hash = rg_hash(tensor->data, rg_tensor_bytes(tensor), h->hash);
}

static void mix_value(hasher *h, const rg_value *value)
{
    mix(h, value ? place_of(h->region, value) : SIZE_MAX);
    if (!value || !h->table)
        return;
    rg_fact fact = value->fact;
    mix(h, fact.type.kind);
    mix(h, fact.type.dtype);
    mix(h, rg_is_called_mask(value));
    mix(h, rg_shape_has_rank(fact.type.shape) ? 0 : (uint64_t)fact.least_rank);
    mix_dims(h, fact.type.shape.dims, fact.type.shape.rank);
    if (fact.constant)
        mix_constant(h, value);
    else
        mix_dims(h, fact.contents, rg_shape_static_count(fact.type.shape));
}

static void mix_nodes(hasher *h, rg_nodes nodes)
{
    mix(h, nodes.count);
    for (size_t i = 0; i < nodes.count; i++) {
        const rg_node *node = nodes.items[i];
        mix(h, (uintptr_t)node->schema);
        for (int j = 0; j < node->input_count; j++)
            mix_value(h, node->inputs[j].value);
        for (int j = 0; j < node->output_count; j++)
            mix_value(h, node->outputs[j]);
        for (size_t j = 0; h->table && j < node->attrs.count; j++) {
            mix_text(h, node->attrs.items[j].name);
            mix(h, rg_attr_hash(&node->attrs.items[j]));
        }
    }
}

static uint64_t hash_region(hasher *h)
{
    const rg_rewrite *rewrite = h->region->rewrite;
    mix_nodes(h, h->region->nodes);
    mix_nodes(h, rewrite->added);
    for (size_t i = 0; i < rewrite->from.count; i++) {
        mix(h, place_of(h->region, rewrite->from.items[i]));
        mix_value(h, rewrite->to.items[i]);
    }
    return h->hash;
}

uint64_t rg_region_outline(const rg_region *region)
{
    return hash_region(&(hasher){region});
}

uint64_t rg_region_fingerprint(const rg_region *region, rg_dims *table, rg_arena *scratch)
{
    hasher h = {region, (uintptr_t)region->rewrite->clause, table, {scratch}};
    return hash_region(&h);
}

uint64_t rg_region_hash_weights(const rg_region *region, uint64_t seed)
{
    for (size_t i = 0; i < region->boundary.count; i++)
        if (region->boundary.items[i]->fact.constant)
            seed = rg_tensor_digest(region->boundary.items[i]->fact.constant, seed);
    return seed;
}
