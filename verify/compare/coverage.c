#include "verify/compare/coverage.h"

#include "ir/print.h"
#include "ops/op.h"
#include "verify/compare/digest.h"
#include "verify/compare/shortlist.h"

typedef struct part {
    const rg_graph *graph;
    const char *attr;
    int side;
    bool is_pending;   /* it has run on this feed */
    bool is_compared;  /* on one whose outputs were */
    bool leads_astray; /* it has run on one that the model went on to reject */
    bool has_twin;
    uint64_t digest;
} part;

struct rg_coverage {
    rg_arena *arena;
    const rg_model *models[2];
    RG_VEC(part *) parts; /* each after the parts that it lies in */
    rg_map by_key, called;
};

/* A function runs as a copy of itself, which has the same origin. */
static part **slot_of(rg_coverage *c, const rg_model *model, const rg_graph *graph)
{
    bool is_own = graph->model == model && !graph->function;
    const void *key[] = {model, is_own ? graph : graph->origin};
    return (part **)rg_map_slot(&c->by_key, RG_KEY(key));
}

static void add_parts(rg_coverage *c, int side, const rg_graph *graph)
{
    RG_EACH_NODE (node, graph) {
        if (node->callee && !rg_map_get(&c->called, RG_KEY(node->callee))) {
            rg_map_put(&c->called, RG_KEY(node->callee), node);
            add_parts(c, side, node->callee->body);
        }
        for (size_t i = 0; i < node->attrs.count; i++) {
            const rg_attr *attr = &node->attrs.items[i];
            if (attr->kind != RG_ATTR_GRAPH || attr->reference)
                continue;
            part *p = RG_COPY_ARRAY(c->arena, part, &((part){attr->graph, attr->name, side}), 1);
            *slot_of(c, c->models[side], attr->graph) = p;
            rg_vec_push(c->arena, &c->parts, p);
            add_parts(c, side, attr->graph);
        }
    }
}

rg_coverage *rg_coverage_new(rg_arena *arena, const rg_model *before, const rg_model *after)
{
    rg_coverage *c = RG_NEW(arena, rg_coverage);
    *c = (rg_coverage){
        .arena = arena, .models = {before, after}, .by_key = {arena}, .called = {arena}};
    for (int side = 0; side < 2; side++)
        add_parts(c, side, c->models[side]->graph);
    return c;
}

void rg_coverage_finish(void *coverage, const rg_model *model, const rg_graph *graph)
{
    part *p = *slot_of(coverage, model, graph);
    if (p)
        p->is_pending = true;
}

bool rg_coverage_is_astray(const rg_coverage *c)
{
    for (size_t i = 0; i < c->parts.count; i++) {
        const part *p = c->parts.items[i];
        if (p->is_pending && !p->is_compared && !p->leads_astray)
            return true;
    }
    return false;
}

void rg_coverage_settle(rg_coverage *c, bool is_compared)
{
    for (size_t i = 0; i < c->parts.count; i++) {
        part *p = c->parts.items[i];
        *(is_compared ? &p->is_compared : &p->leads_astray) |= p->is_pending;
        p->is_pending = false;
    }
}

/* ---- Gaps ---- */

static bool has_run(rg_coverage *c, int side, const rg_graph *graph)
{
    const part *p = graph->owner ? *slot_of(c, c->models[side], graph) : NULL;
    return !p || p->is_compared;
}

/* The values that reach an output through parts that have run have been compared. */
static void mark_compared(rg_coverage *c, int side, const rg_graph *graph, rg_map *marks)
{
    for (size_t i = 0; i < graph->outputs.count; i++)
        rg_map_put(marks, RG_KEY(graph->outputs.items[i]->use.value), graph);
    for (const rg_node *node = graph->last; node; node = node->previous) {
        bool is_marked = false;
        for (int i = 0; i < node->output_count; i++)
            is_marked |= node->outputs[i] && rg_map_get(marks, RG_KEY(node->outputs[i]));
        for (int i = 0; is_marked && i < node->input_count; i++)
            rg_map_put(marks, RG_KEY(node->inputs[i].value), graph);
        for (size_t i = 0; is_marked && i < node->subgraphs.count; i++)
            if (has_run(c, side, node->subgraphs.items[i]))
                mark_compared(c, side, node->subgraphs.items[i], marks);
    }
}

static bool is_ruled_out(const part *p)
{
    const rg_value *condition = rg_node_input(p->graph->owner, 0);
    const rg_dim *truth = condition ? condition->fact.contents : NULL;
    return rg_node_is(p->graph->owner, "If") && truth && rg_dim_is_number(*truth) &&
           rg_shape_static_count(condition->fact.type.shape) == 1 &&
           (truth->number != 0) != rg_streq(p->attr, "then_branch");
}

static const rg_value *condition_of(const part *p)
{
    const rg_value *value =
        rg_node_is(p->graph->owner, "If") ? rg_node_input(p->graph->owner, 0) : NULL;
    while (value && value->producer &&
           (rg_node_is(value->producer, "Cast") || rg_node_is(value->producer, "Identity")) &&
           rg_node_input(value->producer, 0) &&
           rg_node_input(value->producer, 0)->fact.type.dtype == RG_BOOL)
        value = rg_node_input(value->producer, 0);
    return value;
}

static bool only_moves_data(const rg_graph *graph)
{
    RG_EACH_NODE (node, graph)
        if (!rg_node_has(node, RG_MOVES_DATA) && !rg_node_is(node, "Constant"))
            return false;
    return true;
}

/* Exporters guard a Squeeze or an Unsqueeze with an If, one side of which only ends in failure. The
 * same side of any other If on that condition is then out of reach too. */
static bool is_dead_end(const rg_coverage *c, const part *p)
{
    for (size_t i = 0; condition_of(p) && i < c->parts.count; i++) {
        const part *other = c->parts.items[i];
        if (other->leads_astray && !other->is_compared && condition_of(other) == condition_of(p) &&
            rg_streq(other->attr, p->attr) && only_moves_data(other->graph))
            return true;
    }
    return false;
}

/* Only the outermost counts. */
static bool is_gap(rg_coverage *c, const part *p)
{
    if (p->is_compared || is_ruled_out(p))
        return false;
    for (const rg_graph *outer = rg_graph_outer(p->graph); outer; outer = rg_graph_outer(outer))
        if (!has_run(c, p->side, outer))
            return false;
    return true;
}

typedef RG_VEC(part *) parts;

static parts digest_gaps(rg_coverage *c, int side)
{
    parts gaps = {0};
    for (size_t i = 0; i < c->parts.count; i++)
        if (c->parts.items[i]->side == side && is_gap(c, c->parts.items[i]))
            rg_vec_push(c->arena, &gaps, c->parts.items[i]);
    if (!gaps.count)
        return gaps;

    const rg_model *model = c->models[side];
    rg_digester digester = {{c->arena}, {c->arena}};
    mark_compared(c, side, model->graph, &digester.opaque);
    rg_graph_digest(&digester, model->graph);
    for (size_t i = 0; i < model->functions.count; i++)
        rg_graph_digest(&digester, model->functions.items[i]->body);
    for (size_t i = 0; i < gaps.count; i++)
        gaps.items[i]->digest = rg_graph_digest(&digester, gaps.items[i]->graph);
    return gaps;
}

static void pair_twins(parts ours, parts theirs)
{
    for (size_t i = 0; i < ours.count; i++)
        for (size_t j = 0; j < theirs.count && !ours.items[i]->has_twin; j++)
            if (!theirs.items[j]->has_twin && ours.items[i]->digest == theirs.items[j]->digest)
                ours.items[i]->has_twin = theirs.items[j]->has_twin = true;
}

static const char *describe_part(rg_arena *arena, const part *p)
{
    const char *model = p->side ? " in the second model" : " in the first model";
    return rg_sprintf(arena, "the %s of node '%s'%s", rg_escape(arena, p->attr),
                      rg_escape(arena, rg_node_label(p->graph->owner)), p->has_twin ? "" : model);
}

rg_gaps rg_coverage_gaps(rg_coverage *c)
{
    const parts gaps[] = {digest_gaps(c, 0), digest_gaps(c, 1)};
    pair_twins(gaps[0], gaps[1]);
    rg_shortlist shared = {{.arena = c->arena}}, different = {{.arena = c->arena}};
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < gaps[side].count; i++) {
            const part *p = gaps[side].items[i];
            if (!is_dead_end(c, p) && !(p->has_twin && side))
                rg_shortlist_add(p->has_twin ? &shared : &different, describe_part(c->arena, p));
        }
    }
    return (rg_gaps){rg_shortlist_finish(&shared), rg_shortlist_finish(&different)};
}
