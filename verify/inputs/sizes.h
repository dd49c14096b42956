/* Sizes for the symbolic axes of a model's inputs, and what a run with those sizes costs.
 *
 * Nothing in a file says which sizes a model accepts, so there is a ladder of attempts: small
 * distinct sizes, equal ones, then multiples of the strides and of the numbers that it mentions. */
#ifndef RG_VERIFY_INPUTS_SIZES_H
#define RG_VERIFY_INPUTS_SIZES_H

#include "verify/inputs/axes.h"
#include "verify/inputs/numbers.h"

/* A size of one axis at which the graph's behaviour may change. */
typedef struct rg_landmark {
    const rg_axis *axis;
    int64_t size;
    bool is_least; /* a larger size serves as well */
} rg_landmark;

typedef RG_VEC(const rg_axis *) rg_axis_list;

typedef struct rg_ladder {
    rg_axes axes;
    rg_values values;
    rg_numbers units;
    RG_VEC(rg_landmark) landmarks;
    struct rg_sizes *probe; /* with which landmarks are sought */
    int attempt_count;
} rg_ladder;

/* As rg_axes_find; NULL on failure. */
rg_ladder *rg_ladder_new(rg_arena *arena, const rg_model *model, rg_named_sizes fixed,
                         rg_error *error);

/* Adds the sizes of axes that bring `size` below, to and above `number`. */
void rg_ladder_add_landmarks(rg_ladder *ladder, rg_dim size, int64_t number);

/* Adds one size of the axis, of at least `size`. */
void rg_ladder_add_long_axis(rg_ladder *ladder, const rg_axis *axis, int64_t size);

typedef enum rg_sizing {
    RG_SIZES_RISING,
    RG_SIZES_FALLING,

    /* These vary an attempt that the model has accepted. */
    RG_SIZES_ONE,           /* and caches are empty */
    RG_SIZES_FOLLOWERS_ONE, /* of two axes that are broadcast together, only one is 1 */
    RG_SIZES_LEADERS_ONE,
    RG_SIZES_APART,    /* names tie nothing */
    RG_SIZES_DECLARED, /* only names tie, in case inference is wrong */
    RG_SIZES_EMPTY,    /* a variant for each axis */
    RG_SIZES_LANDMARK, /* a variant for each landmark */
    RG_SIZES_ALL_LONG, /* each axis is at its furthest landmark */
} rg_sizing;

static inline bool rg_sizing_is_usual(rg_sizing sizing)
{
    return sizing <= RG_SIZES_FALLING;
}

/* How many variants the sizing has; 0 if it can show nothing that the others do not. */
int rg_ladder_variants(const rg_ladder *ladder, rg_sizing sizing);

typedef struct rg_rung {
    rg_sizing sizing;
    int attempt, variant;
    int retry;   /* of RG_SIZES_EMPTY: how many places further on a second axis is empty too */
    int stretch; /* unless 0, a factor for the small axes that are not a batch */
} rg_rung;

/* Moves on to what to try when the sizes are rejected, up to attempt `last`. False at the end. */
bool rg_rung_next(const rg_ladder *ladder, rg_rung *rung, int last);

typedef struct rg_sizes {
    const rg_ladder *ladder;
    rg_arena *arena;
    rg_rung rung;
    int64_t *by_axis;
    rg_axis_list *chosen; /* unless NULL, the axes that have a size so far */
} rg_sizes;

rg_sizes rg_sizes_choose(rg_arena *arena, const rg_ladder *ladder, rg_rung rung);

/* The smallest that are likely to do. */
rg_sizes rg_sizes_usual(rg_arena *arena, const rg_ladder *ladder);

/* A number, unless it depends on more than the inputs' sizes. */
rg_dim rg_sizes_evaluate(const rg_sizes *sizes, rg_dim dim);

/* The dimensions of an input, or of the tensors in it. Those that nothing is known of, and even
 * their number, are made up. */
rg_ints rg_sizes_of_input(const rg_sizes *sizes, const rg_value *input);

/* Whether no dimension is negative, all that has been learned of the sizes holds and, for a usual
 * sizing, no output is made empty. */
bool rg_sizes_are_plausible(const rg_sizes *sizes);

/* Such as "batch=2, seq=3", for the axes that have names. */
void rg_sizes_describe(const rg_sizes *sizes, rg_text *list);

/* The cost of a run, in elements; and the same at the usual sizes. */
double rg_sizes_work(const rg_sizes *sizes);
double rg_usual_work(const rg_model *model);

#endif
