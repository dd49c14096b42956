/* Finds a scale on which a region is cheap to run and is still the same kind of region.
 *
 * Replacing one factor in every number that has it keeps sums and most products true: if 768 is 12
 * heads of 64, then 20 is 4 heads of 5. Inference decides whether a step really did. */
#ifndef RG_VERIFY_REWRITES_SHRINK_H
#define RG_VERIFY_REWRITES_SHRINK_H

#include "verify/rewrites/region_model.h"

/* A multiple of `grain` is replaced by another. Numbers that differ go on differing. */
rg_scale rg_shrink(rg_arena *arena, const rg_region *region, int64_t grain);

/* Changes single sizes, and only those that the rule is found not to mind. It is slower. */
rg_scale rg_shrink_gently(rg_arena *arena, const rg_region *region);

/* Whether the second of two models of one region is still the same kind of region. */
bool rg_shrink_is_faithful(const rg_model *larger, const rg_model *smaller);

/* The work (verify/inputs/sizes.h) at which shrinking stops. Each step infers all of the region
 * anew, so one with very many values stops sooner. */
double rg_small_enough(const rg_region *region);

#endif
