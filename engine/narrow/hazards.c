#include "engine/narrow/hazards.h"

#include "engine/analysis/sensitivity.h"
#include "engine/narrow/lineage.h"
#include "ops/op.h"

/* Other inputs than those that were tried may make a value this many times as large. */
enum { HEADROOM = 16 };

typedef struct hazard_finder {
    const rg_netlist *netlist;
    const rg_spread *spreads;
    const rg_lineage *lineages;
    rg_sensitivity sensitivity;
    rg_hazards found;
} hazard_finder;

static void keep(hazard_finder *f, const rg_node *node, rg_hazard hazard, double magnitude)
{
    if (!node || f->netlist->choices[node->id] == RG_CHOICE_NO_FLOATS)
        return;
    rg_node_hazard *own = &f->found.nodes[node->id];
    own->is_exact |= hazard >= RG_HAZARD_QUANTIZED && hazard <= RG_HAZARD_ANGLE;
    if (!own->hazard || hazard < own->hazard) {
        own->hazard = hazard;
        own->magnitude = magnitude;
    }
}

/* A port that stays f32 anyway asks nothing of its node, unless it reads a weight. */
static void keep_end(hazard_finder *f, const rg_net *net, rg_terminal end, rg_hazard hazard,
                     double magnitude)
{
    if (end.follows || rg_net_is_weight(net))
        keep(f, end.node, hazard, magnitude);
}

static void keep_net(hazard_finder *f, const rg_net *net, rg_hazard hazard, double magnitude)
{
    f->found.fits[net->value->id] = RG_FIT_NONE;
    keep_end(f, net, net->source, hazard, magnitude);
    for (size_t i = 0; i < net->readers.count; i++)
        keep_end(f, net, net->readers.items[i], hazard, magnitude);
}

/* ---- Too large and too small ---- */

static double overflow_limit(const hazard_finder *f)
{
    return rg_dtype_largest(f->netlist->dtype) / HEADROOM;
}

/* The very negative numbers of a mask may be raised, but only for readers on the way to a softmax.
 */
static void check_mask(hazard_finder *f, const rg_net *net, double limit)
{
    rg_lineage lineage = f->lineages[net->value->id];
    double lowest = f->spreads[net->value->id].lowest;
    if (!lineage.holds_mask && lowest >= -limit)
        return;
    if (lineage.holds_mask || lowest < rg_mask_floor(f->netlist->dtype))
        f->found.fits[net->value->id] = RG_FIT_CLAMPED;

    rg_hazard hazard = lineage.holds_mask ? RG_HAZARD_MASK : RG_HAZARD_OVERFLOW;
    double magnitude = lineage.holds_mask ? 0 : -lowest;
    if (!lineage.is_score || !net->source.node || !rg_passes_masks(net->source.node))
        keep_end(f, net, net->source, hazard, magnitude);
    for (size_t i = 0; i < net->readers.count; i++)
        if (!rg_leads_to_softmax(f->lineages, net->readers.items[i].use))
            keep_end(f, net, net->readers.items[i], hazard, magnitude);
}

static void check_spread(hazard_finder *f, const rg_net *net)
{
    rg_dtype dtype = f->netlist->dtype;
    rg_spread spread = f->spreads[net->value->id];
    double limit = net->constant ? rg_dtype_largest(dtype) : overflow_limit(f);
    check_mask(f, net, limit);
    if (spread.largest > limit)
        keep_net(f, net, RG_HAZARD_OVERFLOW, fmax(spread.largest, -spread.lowest));
    if (spread.faintest > 0 && spread.faintest < rg_least_normal(dtype))
        keep_net(f, net, RG_HAZARD_UNDERFLOW, spread.faintest);
}

/* A residual stream gets huge in some layer for some input, and in another layer for another. So
 * the terms of a sum that is seen to be large are all suspect, back to the start of the stream. */
static void check_terms(hazard_finder *f, bool *is_large, const rg_node *sum)
{
    const rg_value *total = rg_node_output(sum, 0);
    if (!(rg_node_is(sum, "Add") || rg_node_is(sum, "Sum")) || !total ||
        !(is_large[total->id] || f->spreads[total->id].largest > overflow_limit(f)))
        return;
    for (int i = 0; i < sum->input_count; i++) {
        const rg_net *term = rg_net_of(f->netlist, sum->inputs[i].value);
        if (!term || !term->value->producer || rg_node_only_selects(term->value->producer))
            continue;
        is_large[term->value->id] = true;
        keep_net(f, term, RG_HAZARD_OVERFLOW, 0);
    }
}

/* ---- What the graph shows ---- */

static bool touches_quantizer(const rg_net *net)
{
    bool found = net->source.node && rg_node_has(net->source.node, RG_QUANTIZATION);
    for (size_t i = 0; i < net->readers.count && !net->constant; i++) {
        const rg_node *reader = net->readers.items[i].node;
        found |= reader && rg_node_has(reader, RG_QUANTIZATION);
    }
    return found;
}

static void check_lineage(hazard_finder *f, const rg_net *net)
{
    rg_lineage lineage = f->lineages[net->value->id];
    if (touches_quantizer(net))
        keep_net(f, net, RG_HAZARD_QUANTIZED, 0);
    if (lineage.origin == RG_FROM_SIZES)
        keep_net(f, net, RG_HAZARD_SIZES, 0);
    if (lineage.origin == RG_FROM_INTEGERS)
        keep_end(f, net, net->source, RG_HAZARD_SIZES, 0);
    if (rg_is_ahead_of_jump(&f->sensitivity, net->value))
        keep_net(f, net, RG_HAZARD_JUMP, 0);
    if (lineage.is_angle)
        keep_net(f, net, RG_HAZARD_ANGLE, 0);
    if (lineage.holds_epsilon)
        keep_net(f, net, RG_HAZARD_EPSILON, 0);
    if (lineage.is_long_sum && f->netlist->dtype == RG_F16)
        keep_net(f, net, RG_HAZARD_OVERFLOW, 0);
}

static void check_node(hazard_finder *f, const rg_node *node)
{
    if (f->netlist->choices[node->id] == RG_CHOICE_WIDE_ONLY)
        keep(f, node, RG_HAZARD_OPERATOR, 0);
    if (rg_node_has(node, RG_QUANTIZATION))
        keep(f, node, RG_HAZARD_QUANTIZED, 0);
    bool *has_run = &f->found.nodes[node->id].has_run;
    for (int i = 0; i < node->output_count; i++)
        *has_run |= node->outputs[i] && f->spreads[node->outputs[i]->id].is_seen;
    if (!*has_run)
        keep(f, node, RG_HAZARD_NOT_RUN, 0);
}

rg_hazards rg_hazards_find(rg_arena *arena, const rg_netlist *netlist, rg_spread *spreads)
{
    const rg_model *model = netlist->model;
    RG_EACH_NET (net, netlist) {
        if (net->value->initializer) {
            rg_spread_add(&spreads[net->value->id], net->value->initializer);
            rg_model_release(model, net->value->initializer);
        }
    }
    hazard_finder f = {.netlist = netlist,
                       .spreads = spreads,
                       .lineages = rg_lineages_find(arena, netlist, spreads),
                       .sensitivity = {RG_EXACT_WHERE_SENSITIVE, arena},
                       .found = {RG_NEW_ARRAY(arena, rg_node_hazard, model->node_count),
                                 RG_NEW_ARRAY(arena, rg_fit, model->value_count)}};
    rg_sensitivity_survey(&f.sensitivity, model);
    RG_EACH_NET (net, netlist) {
        check_spread(&f, net);
        check_lineage(&f, net);
    }
    bool *is_large = RG_NEW_ARRAY(arena, bool, model->value_count);
    for (size_t i = netlist->nodes.count; i-- > 0;) {
        check_terms(&f, is_large, netlist->nodes.items[i]);
        check_node(&f, netlist->nodes.items[i]);
    }
    return f.found;
}
