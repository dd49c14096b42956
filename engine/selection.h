/* What one run of the engine may do: the target, and the passes and rules that the options leave
 * on, with the rules indexed by the operator at their root. */
#ifndef RG_ENGINE_SELECTION_H
#define RG_ENGINE_SELECTION_H

#include "engine/language/pattern_root.h"
#include "engine/optimize.h"
#include "engine/runnable.h"

typedef struct rg_candidate {
    const rg_clause *clause;
    size_t entry;               /* its rule's place in the rule set's list of passes and rules */
    rg_operator_bits producers; /* one of which the root must read; set for one operator's list */
    bool is_held_back;          /* see rg_selection_survey */
} rg_candidate;

typedef RG_VEC(rg_candidate) rg_candidates;

typedef struct rg_selection {
    rg_arena *arena;
    const rg_target *target;
    rg_operator_survey survey; /* of the model before any rewrite */
    bool *is_on;               /* by entry */
    rg_candidates candidates;  /* largest pattern first, then in the order of loading */
    rg_clauses lowerings;      /* the cases of phase `lower` */
    rg_map by_schema;
    bool has_phase[RG_PHASE_COUNT];
} rg_selection;

/* Fails when an option names no known target, pass or rule. */
bool rg_selection_make(rg_selection *selection, rg_arena *arena, const rg_ruleset *rules,
                       const rg_engine_options *options, rg_error *error);

/* Surveys the model's operators, and marks the cases whose every replacement has an operator that
 * its opset or the target lacks. To be called again when the opset has changed. */
void rg_selection_survey(rg_selection *selection, const rg_model *model);

/* The cases whose root this node could be. */
const rg_candidates *rg_selection_candidates(rg_selection *selection, const rg_node *node);

#endif
