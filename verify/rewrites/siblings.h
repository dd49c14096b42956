/* The rewrites that one rule is about to make at the other readers of a wide node, such as the
 * Slices of a long Concat.
 *
 * A check of each would run the whole wide node, which takes quadratic time. So they run together,
 * on one stand-in. That tells as much only if they just move data at fixed
 * places, since the inputs of one run can aim at only a few thresholds. */
#ifndef RG_VERIFY_REWRITES_SIBLINGS_H
#define RG_VERIFY_REWRITES_SIBLINGS_H

#include "verify/rewrites/region_model.h"

typedef struct rg_sibling {
    const rg_node *root;
    rg_nodes nodes;                /* of its region */
    uint64_t outline, fingerprint; /* likewise */
} rg_sibling;

typedef RG_VEC(rg_sibling) rg_siblings;

/* The result of a wide node that the region's root shares with many readers, or NULL. */
const rg_value *rg_region_hub(const rg_region *region);

/* Tries the region's rule at the readers of its hub, and leaves the graph as it is. Omits the
 * rewrites whose fingerprints in `table` are keys of `known`. */
rg_siblings rg_siblings_find(rg_arena *arena, const rg_region *region, rg_dims *table,
                             const rg_map *known);

/* Shrinks only the sizes that the hub has from its operands, so that the places of cuts stay. */
rg_scale rg_hub_scale(rg_arena *arena, const rg_value *hub);

/* A stand-in for all of the siblings, before and after their rewrites. */
typedef struct rg_joint_model {
    rg_region_model before, after;
} rg_joint_model;

/* Drops the siblings that this stand-in does not suit. False if it suits too few. */
bool rg_siblings_join(rg_arena *arena, const rg_rewrite *first, rg_siblings *siblings,
                      rg_scale scale, rg_joint_model *joint);

#endif
