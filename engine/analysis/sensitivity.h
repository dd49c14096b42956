/* Finds the floats whose rounding must not change, because a later node would magnify it.
 *
 * Floats that come from sizes, integers and constants land exactly where Floor, an integer Cast or
 * a comparison jumps, and they cancel exactly ahead of a Log or a divisor. An activation that
 * trained weights have made does so only by chance, so the search ends there. */
#ifndef RG_ENGINE_ANALYSIS_SENSITIVITY_H
#define RG_ENGINE_ANALYSIS_SENSITIVITY_H

#include "ir/graph.h"

/* Which rewrites and folds have to keep every bit. */
typedef enum rg_exactness {
    RG_EXACT_WHERE_SENSITIVE,
    RG_EXACT_EVERYWHERE,
    RG_EXACT_NOWHERE, /* for a rule's examples, which show what the rule does by itself */
} rg_exactness;

/* `{exactness, arena}` starts one, in which no value is sensitive yet. */
typedef struct rg_sensitivity {
    rg_exactness exactness;
    rg_arena *arena;
    RG_VEC(struct rg_sensitive) values; /* by id */
    rg_values pending;
} rg_sensitivity;

/* Works it all out anew. The model is sorted and inferred. */
void rg_sensitivity_survey(rg_sensitivity *s, const rg_model *model);

/* Until the next survey, these keep the answers on the safe side. */
void rg_sensitivity_add(rg_sensitivity *s, rg_node *node);
void rg_sensitivity_replace(rg_sensitivity *s, const rg_value *from, rg_value *to);

/* Whether one rounding of the value can make a later result jump. */
bool rg_is_ahead_of_jump(const rg_sensitivity *s, const rg_value *value);

/* Whether the value's smallest elements go on to a Log or a divisor. */
bool rg_is_ahead_of_pole(const rg_sensitivity *s, const rg_value *value);

/* False only if the value is known to hold no floats. */
bool rg_may_hold_floats(const rg_value *value);

#endif
