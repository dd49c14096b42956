/* Where each value's numbers come from and where they go, as far as that decides their type. */
#ifndef RG_ENGINE_NARROW_LINEAGE_H
#define RG_ENGINE_NARROW_LINEAGE_H

#include "engine/narrow/netlist.h"
#include "engine/narrow/spread.h"

/* A value has the last of these that any of its ingredients has. */
typedef enum rg_ancestry {
    RG_FROM_CONSTANTS, /* small ones, and bools and bytes */
    RG_FROM_INTEGERS,  /* which 16 bits cannot count through */
    RG_FROM_SIZES,     /* and so it grows without bound */
    RG_FROM_INPUTS,    /* the caller's floats */
    RG_FROM_WEIGHTS,
} rg_ancestry;

typedef struct rg_lineage {
    rg_ancestry origin;
    bool holds_mask;    /* it may contain a constant that is too negative for the narrow type */
    bool holds_epsilon; /* it may be one that is too small, or the inverse or the root of that */
    bool is_long_sum;   /* over an axis whose size is not fixed */
    bool is_score;      /* it leads to nothing but softmaxes, by nodes that pass masks on */
    bool is_angle;      /* it leads to a Sin or a Cos, which needs absolute accuracy */
} rg_lineage;

/* By value id, as `spreads` is. */
const rg_lineage *rg_lineages_find(rg_arena *arena, const rg_netlist *netlist,
                                   const rg_spread *spreads);

/* Whether a very negative input only makes a very negative result. */
bool rg_passes_masks(const rg_node *node);

/* Whether all that this read does with a very negative number is to make a probability of 0. */
bool rg_leads_to_softmax(const rg_lineage *lineages, const rg_use *use);

#endif
