/* A rule's examples: `graph => pattern` and `graph because reason`, either of which may end in
 * `on target/opset`. They are parsed only when they are run, so optimizing never pays for them. */
#ifndef RG_ENGINE_LANGUAGE_EXAMPLE_H
#define RG_ENGINE_LANGUAGE_EXAMPLE_H

#include "engine/language/rule.h"

typedef struct rg_example {
    const rg_ruleset *set;
    rg_clause graph;    /* has a `result` alone */
    rg_clause expected; /* has a `pattern` alone, if the rule is to fire */
    rg_span reason;     /* if it is not */
    const rg_target *target;
    int opset;
} rg_example;

/* NULL on failure. */
rg_example *rg_example_parse(const rg_ruleset *set, rg_arena *arena, const rg_rule *rule,
                             const rg_source *source, bool fires, rg_error *error);

#endif
