/* Numbers that random ones seldom are: on a threshold, tied, infinite, or all padding. */
#ifndef RG_VERIFY_INPUTS_AIMS_H
#define RG_VERIFY_INPUTS_AIMS_H

#include "base/random.h"
#include "verify/inputs/survey.h"

typedef enum rg_aim {
    RG_AIM_ANYTHING,
    RG_AIM_TABLES,     /* both ends of a table, the rows that differ, and then all others */
    RG_AIM_NEGATIVE,   /* indices that count from the end */
    RG_AIM_TIES,       /* few distinct numbers, a row of zeros, and repeated indices */
    RG_AIM_ARITHMETIC, /* this and the later ones show nothing new where data is only moved */
    RG_AIM_NAN,
    RG_AIM_BOUNDS,   /* elements take turns to lie below, on and above each threshold */
    RG_AIM_BRANCHES, /* all elements lie on one side of a threshold */
    RG_AIM_ONE_SIGN, /* all numbers are negative, and all bools alike */
    RG_AIM_PADDING,  /* a row of a mask that hides everything */
    RG_AIM_SCORES,   /* minus infinity in what is added to the scores of an attention */
    RG_AIM_INFINITY,
    RG_AIM_LARGE, /* with these two, all that counts is an overflow that appears */
    RG_AIM_OVERFLOW,
} rg_aim;

/* Whether the aim has anything to do with this input. */
bool rg_aim_suits(rg_aim aim, const rg_input_survey *input);

/* How many feeds the aim needs to do all that it does, for an input of `count` elements. */
int64_t rg_aim_repeats(rg_aim aim, const rg_input_survey *input, int64_t count);

typedef struct rg_aiming {
    const rg_input_survey *input;
    rg_random *random;
    int64_t repeat;
    int64_t rows; /* that an index stays below */
} rg_aiming;

/* Changes a tensor that has been drawn for an input that the aim suits. */
void rg_aim_tensor(rg_aim aim, const rg_aiming *aiming, rg_tensor *tensor);

#endif
