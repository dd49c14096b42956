/* The opsets in which a target still runs a model that is raised to them. */
#ifndef RG_ENGINE_RUNNABLE_H
#define RG_ENGINE_RUNNABLE_H

#include "engine/language/target.h"
#include "ir/graph.h"

/* One model under one target. It keeps answering for the model as it was when surveyed. */
typedef struct rg_operator_survey {
    rg_arena *arena;
    const rg_target *target;
    int64_t own_opset;
    RG_VEC(struct rg_usage) usages; /* one for each version of a standard operator */
} rg_operator_survey;

/* Looks into subgraphs and functions too. */
rg_operator_survey rg_survey_operators(rg_arena *arena, const rg_model *model,
                                       const rg_target *target);

bool rg_is_runnable_in(const rg_operator_survey *survey, int64_t opset);

/* The same, with an error that names a node and the highest opset that works. */
bool rg_require_runnable_in(const rg_operator_survey *survey, int64_t opset, rg_error *error);

#endif
