/* The part of a graph that a rewrite is about, and what tells one such part from another. */
#ifndef RG_VERIFY_REWRITES_REGION_H
#define RG_VERIFY_REWRITES_REGION_H

#include "engine/edit/judge.h"

typedef struct rg_region {
    const rg_rewrite *rewrite;
    rg_nodes nodes; /* the matched ones and the consulted ones before them, in dependency order */
    rg_values boundary; /* all that either side reads from outside, except new constants */
    rg_map places;      /* from the boundary and the results of both sides to their numbers */
    bool is_light;      /* its constants are few enough to be used, and told apart, as they are */
} rg_region;

rg_region rg_region_of(rg_arena *arena, const rg_rewrite *rewrite);

/* A constant whose elements are too many to be parameters, such as axes or an epsilon. */
bool rg_is_weight(const rg_value *value);

/* A hash of the operators of both sides and of how they are wired. */
uint64_t rg_region_outline(const rg_region *region);

/* A hash of all that a check depends on: also the rule, attributes, types and constants, but of
 * weights only the shapes and oddities unless the region is light. Symbols count by the order in
 * which they occur, so the layers of a model are alike. Comparable only between uses of one
 * `table`. */
uint64_t rg_region_fingerprint(const rg_region *region, rg_dims *table, rg_arena *scratch);

/* A hash of every element of its weights. */
uint64_t rg_region_hash_weights(const rg_region *region, uint64_t seed);

#endif
