#include "engine/narrow/plan.h"

#include "engine/analysis/min_cut.h"
#include "ops/op.h"

/* One Cast is worth this many light nodes that stay wide. */
enum { CAST_COST = 4, WIDE_COST = 1 };

enum { WIDE = RG_SOURCE, NARROW = RG_SINK };

static int vertex_for(rg_network *network, const rg_type_plan *plan, const rg_node *node)
{
    if (plan->hazards.nodes[node->id].hazard)
        return WIDE;
    if (rg_node_has(node, RG_HEAVY) || rg_node_reads_weight(plan->netlist, node))
        return NARROW;
    int vertex = rg_network_add_vertex(network), penalty = rg_network_add_group(network, WIDE_COST);
    rg_network_join(network, penalty, vertex);
    rg_network_join(network, penalty, NARROW);
    return vertex;
}

static void add_net(rg_network *network, const int *vertices, const rg_net *net)
{
    int group = rg_network_add_group(network, CAST_COST);
    for (size_t i = 0; i <= net->readers.count; i++) {
        rg_terminal end = i < net->readers.count ? net->readers.items[i] : net->source;
        rg_network_join(network, group,
                        !end.follows ? WIDE
                        : end.node   ? vertices[end.node->id]
                                     : NARROW);
    }
}

static bool keeps_any(const rg_type_plan *plan)
{
    for (size_t i = 0; i < plan->netlist->nodes.count; i++)
        if (plan->hazards.nodes[plan->netlist->nodes.items[i]->id].hazard)
            return true;
    return false;
}

void rg_save_casts(rg_arena *arena, rg_type_plan *plan)
{
    /* Otherwise the Casts at its inputs and outputs would talk a small model out of converting. */
    if (!keeps_any(plan))
        return;
    const rg_netlist *netlist = plan->netlist;
    rg_network network = rg_network_new(arena);
    int *vertices = RG_NEW_ARRAY(arena, int, netlist->model->node_count);
    for (size_t i = 0; i < netlist->nodes.count; i++)
        vertices[netlist->nodes.items[i]->id] = vertex_for(&network, plan, netlist->nodes.items[i]);
    RG_EACH_NET (net, netlist)
        if (!net->constant)
            add_net(&network, vertices, net);

    rg_network_cut(&network);
    for (size_t i = 0; i < netlist->nodes.count; i++) {
        size_t id = netlist->nodes.items[i]->id;
        if (vertices[id] != WIDE && rg_network_is_with_source(&network, vertices[id]))
            plan->hazards.nodes[id].hazard = RG_HAZARD_CASTS;
    }
}

rg_type_plan rg_type_plan_make(rg_arena *arena, const rg_netlist *netlist, rg_hazards hazards,
                               const bool *is_exact)
{
    rg_type_plan plan = {netlist, hazards};
    plan.hazards.nodes =
        RG_COPY_ARRAY(arena, rg_node_hazard, hazards.nodes, netlist->model->node_count);
    for (size_t i = 0; i < netlist->nodes.count; i++) {
        size_t id = netlist->nodes.items[i]->id;
        if (is_exact[id])
            plan.hazards.nodes[id] = (rg_node_hazard){RG_HAZARD_TOLERANCE, .is_exact = true};
    }
    return plan;
}

bool rg_terminal_is_narrow(const rg_type_plan *plan, rg_terminal end)
{
    return end.follows && (!end.node || !plan->hazards.nodes[end.node->id].hazard);
}

/* A weight is stored narrow even for wide readers, once a run has shown what that does. */
bool rg_net_is_narrow(const rg_type_plan *plan, const rg_net *net)
{
    if (!net->constant)
        return rg_terminal_is_narrow(plan, net->source);
    bool all_narrow = net->readers.count > 0, has_run = false;
    for (size_t i = 0; i < net->readers.count; i++) {
        rg_node_hazard reader = plan->hazards.nodes[net->readers.items[i].node->id];
        if (reader.is_exact)
            return false;
        all_narrow &= rg_terminal_is_narrow(plan, net->readers.items[i]);
        has_run |= reader.has_run;
    }
    return all_narrow || (has_run && rg_net_is_weight(net) &&
                          plan->hazards.fits[net->value->id] == RG_FIT_ROUNDED);
}
