/* The one source of made-up inputs, for rewrites, whole models and the examples of rules.
 *
 * It is a table of input sets. Each has sizes and numbers of its own kind, which are worked out
 * from the graph, and is left out where it could show nothing new. Everything is seeded. */
#ifndef RG_VERIFY_INPUTS_GENERATOR_H
#define RG_VERIFY_INPUTS_GENERATOR_H

#include "ops/eval.h"
#include "verify/inputs/aims.h"
#include "verify/inputs/draw.h"

typedef struct rg_input_set {
    rg_aim aim;
    rg_sizing sizing;
    rg_style style;
    const char *words; /* what is special about its numbers, or NULL */
    bool overrides;    /* the initializers that are also inputs */
    int stretch;       /* see rg_rung */
} rg_input_set;

extern const rg_input_set rg_input_sets[];
extern const size_t rg_input_set_count;

/* Which floats the inputs may hold. What is added to attention scores may always be -inf. With
 * RG_NO_INFINITY, an input that goes straight to an IsInf gets infinities all the same. */
typedef enum rg_float_range { RG_ANY_FLOAT, RG_NO_INFINITY, RG_ONLY_FINITE } rg_float_range;

typedef struct rg_generator_options {
    const rg_model *other; /* an inferred model that will get the same inputs, or NULL */
    rg_named_sizes fixed;
    uint64_t seed;
    rg_float_range floats;
    rg_leads leads;
} rg_generator_options;

typedef struct rg_generator {
    rg_survey survey;
    uint64_t seed;
    rg_float_range floats;
    bool can_tame;  /* some input may decide a size, or be rejected for its numbers */
    int flag_count; /* single bools, optionals, and integers with settings */
} rg_generator;

/* For an inferred model. Fails as unsupported for an input of a type that cannot be made. */
bool rg_generator_make(rg_arena *arena, const rg_model *model, rg_generator_options options,
                       rg_generator *generator, rg_error *error);

/* How many variants of its sizing the set has for this model; 0 if it is not needed. */
int rg_generator_variants(const rg_generator *generator, const rg_input_set *set);

/* How many feeds the set takes at these sizes. Where runs are cheap, it takes more. */
int rg_generator_repeats(const rg_generator *generator, const rg_input_set *set,
                         const rg_sizes *sizes, bool is_cheap);

typedef struct rg_draw_order {
    const rg_input_set *set;
    int set_number; /* among those that are tried, for the seed */
    const rg_sizes *sizes;
    int repeat;
    int turn;     /* consecutive ones count through every combination of the flags */
    bool is_tame; /* whatever may decide a size is tiny */
} rg_draw_order;

typedef struct rg_inputs {
    const rg_datum *feed;    /* see verify/inputs/feed.h */
    const char *description; /* such as "batch=2, seq=5, padded on the right" */
} rg_inputs;

rg_inputs rg_inputs_generate(rg_arena *arena, const rg_generator *generator, rg_draw_order order);

/* The first set, at the usual sizes. */
rg_inputs rg_inputs_usual(rg_arena *arena, const rg_generator *generator);

#endif
