/* What one or two models do with their inputs, which decides the inputs that are worth trying. */
#ifndef RG_VERIFY_INPUTS_SURVEY_H
#define RG_VERIFY_INPUTS_SURVEY_H

#include "verify/inputs/roles.h"
#include "verify/inputs/sizes.h"
#include "verify/inputs/thresholds.h"
#include "verify/inputs/words.h"

typedef struct rg_input_survey {
    const rg_value *input;
    const rg_role *role;
    rg_dtype dtype;           /* guessed, if the model does not say */
    rg_threshold_list bounds; /* that its elements are compared with, and 0 */
    rg_numbers settings;      /* of a single integer: those that it is compared with exactly */
    rg_numbers odd_rows;      /* of its table: those that differ, or that it is compared with */
    rg_words words;           /* that a string may be compared with */
    bool may_be_infinite;     /* a model asks whether it is */
} rg_input_survey;

typedef struct rg_survey {
    rg_ladder *ladder;
    rg_input_survey *inputs; /* one for each of the first model's */
    size_t input_count;
    bool computes;  /* either model does more than move data */
    bool mixes;     /* or combines the elements of one tensor */
    bool maximizes; /* or takes the greatest of them */
    bool branches;  /* or has a subgraph */
} rg_survey;

/* For inferred models; `other` may be NULL. Fails as rg_axes_find does. */
bool rg_survey_make(rg_arena *arena, const rg_model *model, const rg_model *other,
                    rg_named_sizes fixed, rg_survey *survey, rg_error *error);

/* Numbers that matter, though it is not known to which input or axis. */
typedef RG_VEC(double) rg_leads;

/* Makes them thresholds of every input and axis. */
void rg_survey_follow(rg_arena *arena, rg_survey *survey, rg_leads leads);

#endif
