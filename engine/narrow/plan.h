/* Gives every node and every constant its type. A node is wide if it has a hazard. */
#ifndef RG_ENGINE_NARROW_PLAN_H
#define RG_ENGINE_NARROW_PLAN_H

#include "engine/narrow/hazards.h"

typedef struct rg_type_plan {
    const rg_netlist *netlist;
    rg_hazards hazards;
} rg_type_plan;

/* `is_exact`, by node id, names further nodes to keep as they are, with their weights. */
rg_type_plan rg_type_plan_make(rg_arena *arena, const rg_netlist *netlist, rg_hazards hazards,
                               const bool *is_exact);

/* Gives RG_HAZARD_CASTS to the nodes that a minimum cut puts on the wide side. Products,
 * convolutions and other readers of weights are never among them. */
void rg_save_casts(rg_arena *arena, rg_type_plan *plan);

bool rg_terminal_is_narrow(const rg_type_plan *plan, rg_terminal end);

/* Whether the value is computed, given or stored in the narrow type. */
bool rg_net_is_narrow(const rg_type_plan *plan, const rg_net *net);

#endif
