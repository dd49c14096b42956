#include "verify/rules/search.h"

#include "engine/match/example_model.h"
#include "verify/rules/mutation.h"

/* Comparing values costs far more than finding that the rule does not fire. */
enum { TRIES_PER_COMPARISON = 8 };

enum { MOST_PARENTS = 64, TRIES_PER_OPENING = 3 };

static const char *describe(rg_arena *arena, const rg_model *mutant, const char *failure)
{
    return rg_sprintf(arena, "in a graph that the search found, of opset %d, %s",
                      (int)rg_graph_opset(mutant->graph, ""), failure);
}

rg_mark rg_search_from(rg_examiner *examiner, const rg_rule *rule, const rg_example *example,
                       size_t tries)
{
    if (tries == 0 || rule->change) /* which claims nothing that a graph could refute */
        return (rg_mark){0};
    rg_arena *arena = rg_arena_child(examiner->arena);
    rg_str text = rg_span_text(example->graph.result->span);
    rg_random random = {rg_hash(text.data, text.length, 0)};
    const rg_model *parents[MOST_PARENTS] = {
        rg_example_model(arena, example, (rg_variation){0}, &(rg_error){0})};
    size_t parent_count = 1;
    rg_vocabulary words = rg_vocabulary_of(arena, examiner->set, rule);

    rg_mark total = {0};
    for (size_t spent = 0; spent < tries; spent++) {
        bool starts_anew = rg_random_below(&random, 3) == 0;
        const rg_model *parent =
            parents[starts_anew ? 0 : rg_random_below(&random, (int64_t)parent_count)];
        rg_arena *own = rg_arena_child(arena);
        rg_model *mutant = rg_mutate(own, parent, &words, &random);
        rg_mark one = mutant ? rg_examine_mutant(examiner, rule, example, mutant) : (rg_mark){0};
        if (mutant && !one.variations && one.grade == RG_GRADE_PASSED &&
            spent % TRIES_PER_OPENING == 0) {
            mutant = rg_with_open_sizes(own, mutant);
            one = rg_examine_mutant(examiner, rule, example, mutant);
        }
        total.variations += one.variations;
        spent += one.variations || one.grade == RG_GRADE_UNCHECKED ? TRIES_PER_COMPARISON : 0;
        if (one.grade == RG_GRADE_FAILED)
            return (rg_mark){.grade = RG_GRADE_FAILED,
                             .details = describe(examiner->arena, mutant, one.details),
                             .variations = total.variations,
                             .counter_example = mutant};
        if (one.variations == 0)
            rg_arena_free(own);
        else if (parent_count < MOST_PARENTS)
            parents[parent_count++] = mutant;
        else
            parents[1 + rg_random_below(&random, MOST_PARENTS - 1)] = mutant;
    }
    rg_arena_free(arena);
    return total;
}
