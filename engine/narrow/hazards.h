/* Finds the nodes that have to stay in f32.
 *
 * Runs of the model show what overflows or vanishes. The graph shows what they may have missed: a
 * mask when nothing was padded, an epsilon when nothing was 0, and sizes larger than were tried. */
#ifndef RG_ENGINE_NARROW_HAZARDS_H
#define RG_ENGINE_NARROW_HAZARDS_H

#include "engine/narrow/netlist.h"
#include "engine/narrow/spread.h"

/* Why a node stays wide. Of several reasons, the first in this order is given. */
typedef enum rg_hazard {
    RG_HAZARD_NONE,
    RG_HAZARD_OPERATOR,
    RG_HAZARD_QUANTIZED,
    RG_HAZARD_SIZES,
    RG_HAZARD_JUMP,
    RG_HAZARD_ANGLE,
    RG_HAZARD_EPSILON,
    RG_HAZARD_MASK,
    RG_HAZARD_OVERFLOW,
    RG_HAZARD_UNDERFLOW,
    RG_HAZARD_NOT_RUN,
    RG_HAZARD_TOLERANCE, /* found by trying: see verify/narrow/conversion.h */
    RG_HAZARD_CASTS,     /* none of its own: see plan.h */
    RG_HAZARD_COUNT
} rg_hazard;

typedef struct rg_node_hazard {
    rg_hazard hazard;
    double magnitude; /* that overflows or vanishes; otherwise 0 */
    bool is_exact;    /* even its weights must not be rounded */
    bool has_run;
} rg_node_hazard;

/* What a value's narrow form would be. */
typedef enum rg_fit {
    RG_FIT_ROUNDED,
    RG_FIT_CLAMPED, /* a mask, which is raised to rg_mask_floor first */
    RG_FIT_NONE,
} rg_fit;

typedef struct rg_hazards {
    rg_node_hazard *nodes; /* by node id */
    rg_fit *fits;          /* by value id */
} rg_hazards;

/* `spreads`, by value id, holds what runs have shown, and gains the spreads of the constants. */
rg_hazards rg_hazards_find(rg_arena *arena, const rg_netlist *netlist, rg_spread *spreads);

#endif
