/* Sizes for the symbols of a region model's inputs, and what a run with those sizes costs.
 *
 * Learned equalities hold by construction. What else the nodes require, such as an even length, is
 * found by climbing a ladder of attempts: distinct small sizes, then equal ones, then multiples of
 * the numbers that the region model mentions. */
#ifndef RG_VERIFY_REWRITES_BINDING_H
#define RG_VERIFY_REWRITES_BINDING_H

#include "ir/graph.h"

/* Ascending, and each once. */
typedef RG_VEC(int64_t) rg_numbers;
void rg_numbers_add(rg_arena *arena, rg_numbers *numbers, int64_t number);

/* The numbers above 1 among a model's dimensions and integer parameters, up to a limit. */
rg_numbers rg_model_sizes(rg_arena *arena, const rg_model *model);

typedef struct rg_ladder {
    const rg_model *model;
    rg_values values;
    RG_VEC(rg_dim) symbols;
    int64_t *cuts;   /* for each symbol: how far along its axis something is sliced */
    rg_dim *leaders; /* and what it is broadcast with or reshaped to, if anything */
    int64_t *scales; /* and the least size that leaves nothing empty */
    rg_numbers units;
    int attempt_count;
} rg_ladder;

rg_ladder rg_ladder_of(rg_arena *arena, const rg_model *model);

typedef enum rg_sizing {
    RG_SIZES_RISING,
    RG_SIZES_FALLING,
    RG_SIZES_LONG, /* past every bound of a slice */
    RG_SIZES_ONE,
    RG_SIZES_FOLLOWERS_ONE, /* of two dimensions that are broadcast together, only one is 1 */
    RG_SIZES_LEADERS_ONE,
} rg_sizing;

/* These are tried once: no other attempt would keep the ones. */
static inline bool rg_sizing_has_ones(rg_sizing sizing)
{
    return sizing >= RG_SIZES_ONE;
}

typedef struct rg_binding {
    const rg_ladder *ladder;
    rg_sizing sizing;
    int attempt;
} rg_binding;

/* Whether this sizing can show what the others cannot. */
bool rg_ladder_needs(const rg_ladder *ladder, rg_sizing sizing);

/* A number, unless it depends on more than the inputs. */
rg_dim rg_binding_evaluate(const rg_binding *binding, rg_dim dim);

/* The dimensions of an input, or of the tensors in it. Those that nothing is known of, and even
 * their number, are made up. */
rg_ints rg_binding_dims(const rg_binding *binding, rg_arena *arena, const rg_value *input);

/* Whether no symbolic dimension is negative, or 0 so that there is nothing to compare, and all that
 * has been learned of the sizes holds. */
bool rg_binding_is_roomy(const rg_binding *binding);

/* Such as "batch=2, seq=3", for the symbols that have names. */
void rg_binding_describe(const rg_binding *binding, rg_text *list);

/* The cost of a run, in elements; and the same when every symbol is small. */
double rg_binding_work(const rg_binding *binding);
double rg_usual_work(const rg_model *model);

#endif
