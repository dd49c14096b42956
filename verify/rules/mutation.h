/* Small random changes to the graph of an example, for the search for a counter-example.
 *
 * A mutation need not leave the graph valid, since the search drops those that are not. Each
 * returns false if it found nothing to change. None writes to a tensor or a list that is there,
 * which the graph shares with the one that it was copied from. */
#ifndef RG_VERIFY_RULES_MUTATION_H
#define RG_VERIFY_RULES_MUTATION_H

#include "base/random.h"
#include "verify/rules/vocabulary.h"

/* A graph that is being changed. Its facts are those from before the change. */
typedef struct rg_mutant {
    rg_model *model;
    rg_arena *arena;
    rg_random *random;
    const rg_vocabulary *words;
    rg_nodes nodes;
    rg_values leaves; /* inputs and initializers */
} rg_mutant;

/* A changed copy of a bound model, itself bound and not inferred; NULL if inference rejects it. */
rg_model *rg_mutate(rg_arena *arena, const rg_model *parent, const rg_vocabulary *words,
                    rg_random *random);

/* A copy in which the inputs' sizes above 1 are symbols. A replacement that is seen to have the
 * wrong shape is declined, so only here does such a fault do harm. */
rg_model *rg_with_open_sizes(rg_arena *arena, const rg_model *mutant);

/* ---- For the mutations ---- */

static inline int rg_mutant_below(rg_mutant *m, size_t bound)
{
    return (int)rg_random_below(m->random, (int64_t)bound);
}

static inline bool rg_mutant_flip(rg_mutant *m)
{
    return rg_mutant_below(m, 2);
}

static inline int64_t rg_mutant_pick(rg_mutant *m, rg_ints choices)
{
    return choices.items[rg_mutant_below(m, choices.count)];
}

#define RG_PICK(m, ...) rg_mutant_pick(m, RG_INTS(__VA_ARGS__))

rg_node *rg_mutant_node(rg_mutant *m);

/* A name that no value has. */
const char *rg_mutant_name(const rg_mutant *m, const char *stem);

/* A list like this one: with an element changed, dropped or added, or in another order. */
rg_ints rg_mutant_ints(rg_mutant *m, rg_ints ints);

/* A number near this one, or one that rules often treat specially. */
double rg_mutant_real(rg_mutant *m, double number);

/* A new constant of random numbers, or a new input. */
rg_value *rg_mutant_leaf(rg_mutant *m, rg_type type, bool is_constant);

/* mutate_leaves.c */
bool rg_mutate_size(rg_mutant *m);
bool rg_mutate_axis(rg_mutant *m);
bool rg_mutate_squareness(rg_mutant *m);
bool rg_mutate_rank(rg_mutant *m);
bool rg_mutate_dtype(rg_mutant *m);
bool rg_mutate_constant(rg_mutant *m);
bool rg_mutate_constness(rg_mutant *m);

/* mutate_nodes.c */
bool rg_mutate_attribute(rg_mutant *m);
bool rg_mutate_operator(rg_mutant *m);
bool rg_mutate_operand(rg_mutant *m);
bool rg_mutate_surroundings(rg_mutant *m);
bool rg_mutate_setting(rg_mutant *m);

#endif
