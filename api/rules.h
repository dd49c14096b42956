/* What stands behind the public rg_rules. */
#ifndef RG_API_RULES_H
#define RG_API_RULES_H

#include "api/call.h"
#include "engine/optimize.h"

/* The engine's rule set, or NULL with an error if adding to it has failed. */
const rg_ruleset *rg_rules_unwrap(const rg_rules *rules, rg_error *error);

/* A caller's list of names, which ends in NULL or is NULL. */
rg_names rg_names_of(const char *const *items);

#endif
