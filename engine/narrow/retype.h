/* Carries a plan out: changes types, rounds constants and adds Casts. Large weights are not read,
 * but deferred (ops/interpreter/deferred.h). The result is sorted, named, bound and inferred. */
#ifndef RG_ENGINE_NARROW_RETYPE_H
#define RG_ENGINE_NARROW_RETYPE_H

#include "engine/narrow/plan.h"

/* Changes the plan's own model, which ends the use of the plan. Returns how many Casts it adds. */
size_t rg_retype(const rg_type_plan *plan, rg_arena *scratch);

/* The same on a copy, which is alive as long as `arena`. */
rg_model *rg_retyped_copy(const rg_type_plan *plan, rg_arena *arena);

#endif
