/* Targets: which operators a rule may emit, and for which element types. They are data, from
 * rules/targets/ or from a user's file. */
#ifndef RG_ENGINE_LANGUAGE_TARGET_H
#define RG_ENGINE_LANGUAGE_TARGET_H

#include "base/map.h"
#include "engine/language/source.h"
#include "ir/dtype.h"

typedef struct rg_target {
    const char *name, *doc;
    rg_span span;
    const rg_source *extends;
    const struct rg_target *base; /* answers for the operators that this one does not list */
    const struct rg_ruleset *set;
    rg_map operators; /* from spellings, such as "ms.FusedMatMul", to rg_dtypes */
} rg_target;

/* The types for which the target, or else one that it extends, lists the operator. */
rg_dtypes rg_target_types(const rg_target *target, const char *spelling);
bool rg_target_allows(const rg_target *target, const char *spelling, rg_dtype dtype);

/* Whether this is the target with that name, or extends it. */
bool rg_target_is(const rg_target *target, rg_str name);

/* Splits a spelling, the inverse of rg_op_spelling. */
void rg_split_spelling(rg_arena *arena, rg_str spelling, const char **domain, const char **op_type);

#endif
