#include "verify/rewrites/region_model.h"

#include <stdlib.h>

#include "engine/rewrite/apply.h"
#include "ir/elements.h"
#include "ir/names.h"
#include "ir/sort.h"
#include "ops/propagate.h"
#include "verify/inputs/roles.h"
#include "verify/rewrites/stand_in.h"

enum { HIGHEST_POWER = 4 };

typedef struct builder {
    rg_region_model *region_model;
    rg_model *model;
    rg_dims *real_dims;
    rg_scale scale;
    rg_stand_ins stand_ins;
    rg_map symbols, names;
} builder;

/* ---- Numbers ---- */

rg_dim rg_dim_shrink(rg_dims *dims, rg_dim dim, rg_shrinkage step)
{
    if (rg_dim_is_number(dim) && (dim.number >= INT32_MAX || dim.number <= -INT32_MAX))
        return dim; /* it means "to the end" */
    if (step.how == RG_SHRINK_TAIL || step.how == RG_SHRINK_ONLY) {
        int64_t size = rg_dim_is_number(dim) ? llabs(dim.number) : 0;
        bool changes = step.how == RG_SHRINK_TAIL ? size >= step.from : size == step.from;
        int64_t loss = changes ? step.from - step.to : 0;
        return loss ? rg_dim_of(dim.number < 0 ? dim.number + loss : dim.number - loss) : dim;
    }
    if (rg_dim_is_number(dim) ? dim.number % step.from != 0 : rg_dim_name(dim) != NULL)
        return dim;
    int times = step.how == RG_SHRINK_POWER ? HIGHEST_POWER : 1;
    rg_dim from = rg_dim_of(step.from), factor = rg_dim_of(1);
    for (int i = 0; i < times && rg_dim_is(rg_dim_mod(dims, dim, from), 0); i++) {
        dim = rg_dim_floor_div(dims, dim, from);
        factor = rg_dim_mul(dims, factor, rg_dim_of(step.to));
    }
    return rg_dim_mul(dims, dim, factor);
}

static rg_dim own_symbol(void *context, rg_dim symbol)
{
    builder *b = context;
    void **slot = rg_map_slot(&b->symbols, RG_KEY(symbol.polynomial));
    if (!*slot) {
        const char *name = rg_dim_name(symbol);
        rg_dim own = name ? rg_dim_symbol(b->model->dims, name) : rg_dim_fresh(b->model->dims);
        *slot = RG_COPY_ARRAY(b->model->arena, rg_dim, &own, 1);
    }
    return *(rg_dim *)*slot;
}

static rg_dim scaled_dim(builder *b, rg_dim dim)
{
    dim = rg_dim_substitute(b->model->dims, dim, own_symbol, b);
    for (size_t i = 0; i < b->scale.count; i++)
        dim = rg_dim_shrink(b->model->dims, dim, b->scale.items[i]);
    return dim;
}

static rg_dim own_dim(builder *b, rg_dim dim)
{
    return scaled_dim(b, rg_dim_resolve(b->real_dims, dim));
}

static rg_shape own_list(builder *b, rg_shape list)
{
    list = rg_shape_copy(b->model->arena, list);
    for (int i = 0; i < list.rank; i++)
        list.dims[i] = own_dim(b, list.dims[i]);
    return list;
}

static rg_ints own_ints(builder *b, rg_ints ints)
{
    rg_shape_to_ints(b->model->arena, own_list(b, rg_shape_from_ints(b->model->arena, ints)),
                     &ints);
    return ints;
}

static rg_fact own_fact(builder *b, rg_fact real)
{
    rg_fact fact = {real.type, .least_rank = real.least_rank};
    fact.type.shape = own_list(b, real.type.shape);
    int64_t count = rg_shape_static_count(fact.type.shape);
    if (real.contents && count == rg_shape_static_count(real.type.shape))
        fact.contents = own_list(b, (rg_shape){(int)count, (rg_dim *)real.contents}).dims;
    return fact;
}

/* ---- The boundary ---- */

/* Models are paired by name, and the real names need not exist or differ yet. */
static const char *own_name(builder *b, const rg_value *value)
{
    const char *name = value->name ? value->name : "value";
    while (rg_map_get(&b->names, rg_str_of(name)))
        name = rg_sprintf(b->model->arena, "%s_%zu", name, b->names.count);
    rg_map_put(&b->names, rg_str_of(name), value);
    return name;
}

static const rg_tensor *own_parameter(builder *b, const rg_tensor *real)
{
    if (!b->scale.count || (real->dtype != RG_I64 && real->dtype != RG_I32))
        return real;
    rg_arena *arena = b->model->arena;
    rg_ints items = own_ints(b, (rg_ints){rg_tensor_ints(arena, real), (int)real->count});
    return rg_tensor_view(arena, rg_tensor_from_ints(arena, real->dtype, items),
                          rg_tensor_dims(real));
}

/* NULL for a value that is to be an input. */
static const rg_tensor *own_constant(builder *b, const rg_value *value)
{
    const rg_tensor *real = value->fact.constant;
    if (!real)
        return NULL;
    rg_ints dims = own_ints(b, rg_tensor_dims(real));
    if (!rg_is_weight(value) && rg_ints_equal(dims, rg_tensor_dims(real)))
        return own_parameter(b, real);
    if (b->stand_ins == RG_NO_STAND_INS)
        return NULL;
    if (rg_dtype_is_number(real->dtype) &&
        (b->stand_ins == RG_RANDOM_STAND_INS ||
         (b->stand_ins == RG_FILLS_AND_RANDOM && !rg_weight_is_fill(real))))
        return rg_random_stand_in(b->model->arena, real, dims, b->model->value_count);
    if (b->stand_ins == RG_MARKED_STAND_INS)
        return rg_marked_stand_in(b->model->arena, real, dims);
    return rg_cropped_stand_in(b->model->arena, real, dims);
}

static void add_boundary_value(builder *b, const rg_value *real)
{
    const rg_tensor *constant = own_constant(b, real);
    rg_graph *graph = b->model->graph;
    rg_value *value = constant ? rg_graph_add_initializer(graph, own_name(b, real), constant)
                               : rg_graph_add_input(graph, own_name(b, real), (rg_type){0});
    value->fact = constant ? rg_fact_of_tensor(b->model->arena, constant) : own_fact(b, real->fact);
    rg_cloner_map(&b->region_model->cloner, real, value);
}

typedef struct symbol_search {
    const builder *builder;
    bool has_stranger;
} symbol_search;

static rg_dim note_stranger(void *context, rg_dim symbol)
{
    symbol_search *s = context;
    s->has_stranger |= !rg_map_get(&s->builder->symbols, RG_KEY(symbol.polynomial));
    return rg_dim_of(1);
}

static bool is_of_boundary(const builder *b, rg_dim dim)
{
    symbol_search s = {b};
    rg_dim_substitute(b->real_dims, dim, note_stranger, &s);
    return !s.has_stranger;
}

/* The rule may rest on what nodes outside the region require, as that a mask fits the batch. */
static void add_lessons(builder *b)
{
    for (size_t i = 0; i < rg_dims_learned_count(b->real_dims); i++) {
        rg_lesson lesson = rg_dims_lesson(b->real_dims, i);
        rg_dim subject = lesson.subject;
        rg_dim value = rg_dim_resolve(b->real_dims, lesson.value);
        if (!is_of_boundary(b, subject) || !is_of_boundary(b, value))
            continue;
        if (lesson.kind == RG_LESSON_EQUALS)
            rg_dims_learn_equal(b->model->dims, scaled_dim(b, subject), scaled_dim(b, value));
        else
            rg_dims_learn_least(b->model->dims, scaled_dim(b, subject),
                                b->scale.count ? 1 : value.number);
    }
}

/* ---- Nodes ---- */

static rg_node *append_copy(rg_region_model *region_model, const rg_node *real)
{
    rg_node *node = rg_clone_node(&region_model->cloner, real, region_model->model->graph);
    node->schema = real->schema;
    node->op = real->op;
    node->callee = real->callee;
    rg_graph_insert(node, NULL);
    return node;
}

static void shrink_attrs(builder *b, rg_node *node)
{
    for (size_t i = 0; b->scale.count && i < node->attrs.count; i++) {
        rg_attr attr = node->attrs.items[i];
        if (!rg_attr_may_hold_sizes(attr.name))
            continue;
        if (attr.kind == RG_ATTR_INT)
            attr.i = own_dim(b, rg_dim_of(attr.i)).number;
        else if (attr.kind == RG_ATTR_INTS)
            attr.ints = own_ints(b, attr.ints);
        rg_node_set_attr(node, attr);
    }
}

/* What the real graph knows of a result may come from outside the region. Its numbers need not fit
 * a smaller scale, so inference speaks first. */
static void add_matched_node(builder *b, const rg_node *real)
{
    rg_node *node = append_copy(b->region_model, real);
    shrink_attrs(b, node);
    for (int i = 0; i < node->output_count; i++) {
        rg_value *output = node->outputs[i];
        if (output)
            *output = (rg_value){own_name(b, real->outputs[i]), output->id, node->graph, node};
    }
    rg_node_infer_deeply(node, b->model->arena);
    for (int i = 0; i < node->output_count; i++) {
        rg_value *output = node->outputs[i];
        if (!output)
            continue;
        rg_fact known = own_fact(b, real->outputs[i]->fact);
        rg_shape found = output->fact.type.shape;
        for (int j = 0; found.rank == known.type.shape.rank && j < found.rank; j++)
            if (found.dims[j].kind == RG_DIM_SYMBOLIC)
                rg_dims_learn_equal(b->model->dims, found.dims[j], known.type.shape.dims[j]);
        rg_value_refine(output, known);
    }
}

static rg_model *empty_model_like(rg_arena *arena, const rg_model *real)
{
    rg_model *model = rg_model_create(arena, rg_max(real->ir_version, 4));
    model->declared = real->declared;
    model->functions = real->functions;
    model->functions_by_key = real->functions_by_key;
    for (size_t i = real->opsets.count; i-- > 0;)
        rg_model_import(model, real->opsets.items[i].domain, real->opsets.items[i].version);
    return model;
}

rg_region_model rg_region_model_new(rg_arena *arena, const rg_region *region, rg_scale scale,
                                    rg_stand_ins stand_ins)
{
    const rg_rewrite *rewrite = region->rewrite;
    const rg_model *real = rewrite->root->graph->model;
    rg_region_model region_model = {region, empty_model_like(arena, real), {.values = {arena}}};
    builder b = {&region_model, region_model.model, real->dims, scale, stand_ins, {arena}, {arena}};
    for (size_t i = 0; i < region->boundary.count; i++)
        add_boundary_value(&b, region->boundary.items[i]);
    add_lessons(&b);
    for (size_t i = 0; i < region->nodes.count; i++)
        add_matched_node(&b, region->nodes.items[i]);
    for (size_t i = 0; i < rewrite->from.count; i++)
        rg_graph_add_output(b.model->graph,
                            rg_cloner_lookup(&region_model.cloner, rewrite->from.items[i]));
    if (rg_dims_learned_count(b.model->dims))
        rg_model_infer(b.model);
    return region_model;
}

/* ---- The replacement ---- */

static void adopt_new_constant(rg_region_model *region_model, const rg_value *real)
{
    if (!real || rg_cloner_lookup(&region_model->cloner, real) != real)
        return;
    rg_value *own = rg_graph_add_initializer(region_model->model->graph, NULL, real->fact.constant);
    rg_value_infer(own);
    rg_cloner_map(&region_model->cloner, real, own);
}

void rg_region_model_graft(rg_region_model *region_model)
{
    const rg_rewrite *rewrite = region_model->region->rewrite;
    rg_graph *graph = region_model->model->graph;
    for (size_t i = 0; i < rewrite->added.count; i++) {
        const rg_node *real = rewrite->added.items[i];
        for (int j = 0; j < real->input_count; j++)
            adopt_new_constant(region_model, real->inputs[j].value);
        rg_node_infer_deeply(append_copy(region_model, real), region_model->model->arena);
    }
    for (size_t i = 0; i < rewrite->to.count; i++) {
        adopt_new_constant(region_model, rewrite->to.items[i]);
        rg_use_set(&graph->outputs.items[i]->use,
                   rg_cloner_lookup(&region_model->cloner, rewrite->to.items[i]));
    }
    for (rg_node *node = graph->last, *previous; node; node = previous) {
        previous = node->previous;
        if (rg_node_is_unused(node))
            rg_node_remove(node);
    }
}

bool rg_region_model_settle(rg_region_model *region_model)
{
    rg_model *model = region_model->model;
    if (!rg_graph_sort(model->graph, &(rg_error){0}))
        return false;
    rg_graph_compact(model->graph);
    rg_model_assign_names(model);
    return true;
}

typedef struct rule_replay {
    rg_region_model *region_model;
    rg_dims *table;
} rule_replay;

static bool is_same_rewrite(void *context, const rg_rewrite *replayed)
{
    const rule_replay *r = context;
    rg_arena *arena = r->region_model->model->arena;
    rg_region region = rg_region_of(arena, replayed);
    if (r->table)
        r->region_model->digest =
            rg_region_hash_weights(&region, rg_region_fingerprint(&region, r->table, arena));
    return rg_region_outline(&region) == rg_region_outline(r->region_model->region);
}

bool rg_region_model_replay(rg_region_model *region_model, rg_dims *table)
{
    const rg_region *region = region_model->region;
    rg_node *root = region_model->model->graph->first;
    for (size_t i = 0; region->nodes.items[i] != region->rewrite->root; i++)
        root = root->next;
    rule_replay replay = {region_model, table};
    return rg_rewrite_repeat(region->rewrite, root, INT64_MAX,
                             (rg_judge){is_same_rewrite, &replay}) &&
           rg_region_model_settle(region_model);
}
