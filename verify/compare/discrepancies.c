#include "verify/compare/discrepancies.h"

#include <math.h>

#include "ir/elements.h"
#include "ir/print.h"
#include "ops/op.h"
#include "verify/compare/digest.h"
#include "verify/compare/shortlist.h"

enum { MOST_ELEMENTS = 64, MOST_FOLLOWED = 4 };

/* Floats that are closer may be one number, rounded to two types. */
static const double least_gap = 1e-3;

typedef struct matcher {
    rg_arena *arena;
    const rg_value **twins; /* in the second model, by the id of a value of the first */
    rg_discrepancies limits, others;
} matcher;

/* ---- One pair of nodes ---- */

static double gap_between(double a, double b)
{
    return a == b || (isnan(a) && isnan(b)) ? 0 : fmin(fabs(a - b) / fmax(fabs(a), fabs(b)), 1);
}

/* Whether two small tensors differ by more than rounding, and their elements that do so most. */
static bool differ(const rg_tensor *a, const rg_tensor *b, double numbers[2])
{
    if (!a || !b || a->count > MOST_ELEMENTS || a->count != b->count || a->dtype != b->dtype)
        return false;
    numbers[0] = numbers[1] = NAN;
    if (!rg_dtype_is_number(a->dtype))
        return a->dtype == RG_STRING && !rg_tensor_equal(a, b);
    double least = rg_dtype_is_float(a->dtype) ? least_gap : 0, widest = least;
    for (int64_t i = 0; i < a->count; i++) {
        double ours = rg_tensor_real(a, i), theirs = rg_tensor_real(b, i);
        if (gap_between(ours, theirs) > widest) {
            widest = gap_between(ours, theirs);
            numbers[0] = ours;
            numbers[1] = theirs;
        }
    }
    return widest > least;
}

static const rg_tensor *operand_of(const rg_node *node, int index)
{
    const rg_value *value = node->inputs[index].value;
    const rg_tensor *behind = rg_constant_behind(value);
    return behind && behind->count == 1 ? behind : value ? value->fact.constant : NULL;
}

static const rg_tensor *numbers_of(rg_arena *arena, const rg_attr *attr)
{
    if (!attr || attr->reference || !rg_attr_may_hold_sizes(attr->name))
        return NULL;
    if (attr->kind == RG_ATTR_INTS)
        return rg_tensor_from_ints(arena, RG_I64, attr->ints);
    if (attr->kind != RG_ATTR_INT && attr->kind != RG_ATTR_FLOAT)
        return NULL;
    rg_tensor *scalar =
        rg_tensor_new(arena, attr->kind == RG_ATTR_INT ? RG_I64 : RG_F32, (rg_ints){0});
    rg_tensor_set_real(scalar, 0, attr->kind == RG_ATTR_INT ? (double)attr->i : attr->f);
    return scalar;
}

static bool has_limits(const rg_node *node)
{
    return (rg_node_has(node, RG_ELEMENTWISE) && rg_node_has(node, RG_STEPS | RG_LEVELS_OFF)) ||
           rg_node_is(node, "NonMaxSuppression");
}

static void note_if_different(matcher *m, rg_discrepancy found, const rg_tensor *a,
                              const rg_tensor *b)
{
    if (!differ(a, b, found.numbers))
        return;
    const rg_node *node = found.nodes[0];
    rg_text text = {.arena = m->arena};
    rg_text_add(&text, found.is_limit ? "the limit " : "");
    rg_print_tensor(&text, a);
    rg_text_add(&text, " against ");
    rg_print_tensor(&text, b);
    rg_text_printf(&text, " in node '%s' (%s)", rg_escape(m->arena, rg_node_label(node)),
                   rg_op_spelling(m->arena, node->domain, node->op_type));
    found.words = rg_text_string(&text);
    rg_vec_push(m->arena, found.is_limit ? &m->limits : &m->others, found);
}

/* Where data is only moved, one move has many spellings, and a wrong one shows in the shapes. */
static void compare_nodes(matcher *m, const rg_node *ours, const rg_node *theirs)
{
    const rg_value *first = rg_node_input(ours, 0);
    if (rg_node_has(ours, RG_MOVES_DATA) || (ours->input_count == 1 && rg_constant_behind(first)))
        return;
    rg_discrepancy found = {{ours, theirs}};
    for (int i = 0; i < ours->input_count; i++) {
        found.is_limit = has_limits(ours) || (i == 0 && rg_node_is(ours, "Loop"));
        note_if_different(m, found, operand_of(ours, i), operand_of(theirs, i));
    }
    for (size_t i = 0; i < ours->attrs.count; i++) {
        const rg_attr *attr = &ours->attrs.items[i];
        found.is_limit = has_limits(ours) && attr->kind == RG_ATTR_FLOAT;
        note_if_different(m, found, numbers_of(m->arena, attr),
                          numbers_of(m->arena, rg_node_attr(theirs, attr->name)));
    }
}

/* ---- Matching ---- */

static void pair(matcher *m, const rg_value *ours, const rg_value *theirs)
{
    if (ours && !m->twins[ours->id])
        m->twins[ours->id] = theirs;
}

static const rg_node *twin_of(const matcher *m, const rg_node *node)
{
    for (int i = 0; i < node->output_count; i++) {
        const rg_value *twin = node->outputs[i] ? m->twins[node->outputs[i]->id] : NULL;
        const rg_node *other = twin ? twin->producer : NULL;
        if (other && rg_streq(other->op_type, node->op_type) &&
            rg_streq(other->domain, node->domain) && other->input_count == node->input_count)
            return other;
    }
    return NULL;
}

static void match_backwards(matcher *m, const rg_graph *graph);

static void match_subgraph(matcher *m, const rg_attr *ours, const rg_attr *theirs)
{
    if (ours->kind != RG_ATTR_GRAPH || !theirs || theirs->kind != RG_ATTR_GRAPH ||
        ours->reference || theirs->reference ||
        ours->graph->outputs.count != theirs->graph->outputs.count)
        return;
    for (size_t i = 0; i < ours->graph->outputs.count; i++)
        pair(m, ours->graph->outputs.items[i]->use.value,
             theirs->graph->outputs.items[i]->use.value);
    match_backwards(m, ours->graph);
}

static void match_backwards(matcher *m, const rg_graph *graph)
{
    for (const rg_node *node = graph->last; node; node = node->previous) {
        const rg_node *twin = twin_of(m, node);
        if (!twin)
            continue;
        compare_nodes(m, node, twin);
        for (int i = 0; i < node->input_count; i++)
            pair(m, node->inputs[i].value, twin->inputs[i].value);
        for (size_t i = 0; i < node->attrs.count; i++)
            match_subgraph(m, &node->attrs.items[i], rg_node_attr(twin, node->attrs.items[i].name));
    }
}

rg_discrepancies rg_discrepancies_find(rg_arena *arena, const rg_model *before,
                                       const rg_model *after)
{
    matcher m = {arena, RG_NEW_ARRAY(arena, const rg_value *, before->value_count)};
    rg_map by_name = {arena};
    for (size_t i = 0; i < after->graph->outputs.count; i++) {
        const rg_value *output = after->graph->outputs.items[i]->use.value;
        rg_map_put(&by_name, rg_str_of(output->name), output);
    }
    for (size_t i = 0; i < before->graph->outputs.count; i++) {
        const rg_value *output = before->graph->outputs.items[i]->use.value;
        pair(&m, output, rg_map_get(&by_name, rg_str_of(output->name)));
    }
    match_backwards(&m, before->graph);
    for (size_t i = 0; i < m.others.count; i++)
        rg_vec_push(arena, &m.limits, m.others.items[i]);
    return m.limits;
}

/* ---- What follows from them ---- */

rg_leads rg_discrepancies_leads(rg_arena *arena, rg_discrepancies all)
{
    rg_leads leads = {0};
    for (size_t i = 0; i < all.count && i < MOST_FOLLOWED; i++)
        for (int side = 0; side < 2; side++)
            if (fabs(all.items[i].numbers[side]) < 0x1p62)
                rg_vec_push(arena, &leads, all.items[i].numbers[side]);
    return leads;
}

static bool has_same_operands(rg_digester digesters[2], const rg_discrepancy *d)
{
    const rg_node *ours = d->nodes[0], *theirs = d->nodes[1];
    for (int i = 0; i < ours->input_count; i++)
        if (!differ(operand_of(ours, i), operand_of(theirs, i), (double[2]){0}) &&
            rg_value_digest(&digesters[0], ours->inputs[i].value) !=
                rg_value_digest(&digesters[1], theirs->inputs[i].value))
            return false;
    return true;
}

rg_unexplained rg_discrepancies_unexplained(rg_arena *arena, rg_discrepancies all)
{
    rg_digester digesters[2] = {{{arena}, {arena}}, {{arena}, {arena}}};
    for (int side = 0; all.count && side < 2; side++)
        rg_graph_digest(&digesters[side], all.items[0].nodes[side]->graph->model->graph);
    rg_shortlist limits = {{.arena = arena}}, others = {{.arena = arena}};
    for (size_t i = 0; i < all.count; i++)
        if (has_same_operands(digesters, &all.items[i]))
            rg_shortlist_add(all.items[i].is_limit ? &limits : &others, all.items[i].words);
    return (rg_unexplained){rg_shortlist_finish(&limits), rg_shortlist_finish(&others)};
}
