/* What one or two models do with their inputs, which decides the inputs that are worth trying. */
#ifndef RG_VERIFY_INPUTS_SURVEY_H
#define RG_VERIFY_INPUTS_SURVEY_H

#include "verify/inputs/roles.h"
#include "verify/inputs/sizes.h"
#include "verify/inputs/thresholds.h"

typedef struct rg_input_survey {
    const rg_value *input;
    const rg_role *role;
    rg_dtype dtype;           /* guessed, if the model does not say */
    rg_threshold_list bounds; /* that its elements are compared with; 0 comes last */
    rg_numbers settings;      /* of a single integer: those that it is compared with exactly */
    rg_numbers odd_rows;      /* of a table that it indexes, in which the two models differ */
} rg_input_survey;

typedef struct rg_survey {
    rg_ladder *ladder;
    rg_input_survey *inputs; /* one for each of the first model's */
    size_t input_count;
    bool computes; /* either model does more than move data */
    bool mixes;    /* or combines the elements of one tensor */
    bool branches; /* or has a subgraph */
} rg_survey;

/* For inferred models; `other` may be NULL. Fails as rg_axes_find does. */
bool rg_survey_make(rg_arena *arena, const rg_model *model, const rg_model *other,
                    rg_named_sizes fixed, rg_survey *survey, rg_error *error);

#endif
