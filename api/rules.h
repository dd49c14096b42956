/* What stands behind the public rg_rules. */
#ifndef RG_API_RULES_H
#define RG_API_RULES_H

#include "api/call.h"
#include "engine/optimize.h"

/* The engine's rule set, or NULL with an error if adding to it has failed. */
const rg_ruleset *rg_rules_unwrap(const rg_rules *rules, rg_error *error);

/* The model as it is for NULL, or else a scratch copy that knows the operators which the rules
 * declare. NULL on failure. */
const rg_model *rg_model_with_rules(rg_call *call, const rg_model *model, const rg_rules *rules);

/* A caller's list of names, which ends in NULL or is NULL. */
rg_names rg_names_of(const char *const *items);

#endif
