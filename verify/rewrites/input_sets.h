/* The feeds on which the two sides of a rewrite are compared. Each set has numbers of its own
 * kind, so that between them they reach both signs, small and large magnitudes, every bound that
 * the region compares with, padding, NaN and infinity. */
#ifndef RG_VERIFY_REWRITES_INPUT_SETS_H
#define RG_VERIFY_REWRITES_INPUT_SETS_H

#include "ops/eval.h"
#include "verify/inputs/draw.h"
#include "verify/rewrites/binding.h"

typedef enum rg_aim {
    RG_AIM_ANYTHING,
    RG_AIM_ARITHMETIC, /* this and the later ones show nothing new where data is only moved */
    RG_AIM_BOUNDS,
    RG_AIM_INFINITY,
    RG_AIM_MASKS,
    RG_AIM_OVERFLOW,
} rg_aim;

typedef struct rg_input_set {
    rg_aim aim;
    rg_sizing sizing;
    rg_style style;
} rg_input_set;

extern const rg_input_set rg_input_sets[];
extern const size_t rg_input_set_count;

typedef struct rg_set_maker {
    rg_ladder ladder;
    const rg_role *roles;
    RG_VEC(double) bounds;
    bool computes;    /* either side does more than move data */
    bool mixes;       /* or combines the elements of one tensor */
    bool only_finite; /* no infinity or NaN can reach the region */
    bool has_masks;   /* an input is added to the scores of an attention */
} rg_set_maker;

rg_set_maker rg_set_maker_new(rg_arena *arena, const rg_model *before, const rg_model *after);

/* The first input that no feed can be made for, or NULL. */
const rg_value *rg_set_maker_obstacle(const rg_set_maker *set_maker);

/* Whether the set can show what the others cannot. */
bool rg_set_maker_needs(const rg_set_maker *set_maker, const rg_input_set *set);

/* How many feeds it takes: more than one where the inputs have few elements. */
int rg_input_set_repeats(const rg_set_maker *set_maker, const rg_input_set *set,
                         const rg_binding *binding);

typedef struct rg_input_set_feed {
    const rg_datum *data; /* see verify/inputs/feed.h */
    rg_binding binding;
    rg_drawer drawer;
} rg_input_set_feed;

rg_input_set_feed rg_input_set_draw(rg_arena *arena, const rg_set_maker *set_maker,
                                    const rg_input_set *set, rg_binding binding, int repeat);

/* A line for each input, and one for the sizes and the kind of numbers. */
void rg_input_set_describe(rg_text *text, const rg_input_set_feed *feed);

#endif
