/* Runs one example of a rule. The rule runs alone, without the engine's passes, until it is done,
 * and the result is compared with the example as two whole models are. */
#ifndef RG_VERIFY_RULES_EXAMPLE_H
#define RG_VERIFY_RULES_EXAMPLE_H

#include "engine/language/example.h"

typedef enum rg_grade { RG_GRADE_PASSED, RG_GRADE_FAILED, RG_GRADE_UNCHECKED } rg_grade;

typedef struct rg_mark {
    rg_grade grade;
    const char *details; /* NULL if it passed */
    size_t variations;
    const rg_model *counter_example; /* if the search found one */
} rg_mark;

/* What the examples of one run share. `{set, arena, {arena}}` starts one. */
typedef struct rg_examiner {
    const rg_ruleset *set;
    rg_arena *arena; /* for the marks */
    rg_map compared; /* the rewrites that are known to keep the values */
} rg_examiner;

/* The example as written, with the guard `waived` left out unless that is NULL. Its rewrites must
 * also pass the check that optimizing gives them. */
rg_mark rg_examine(rg_examiner *examiner, const rg_rule *rule, const rg_example *example,
                   const rg_expr *waived);

/* The example in other opsets and element types, with operands swapped, and with every value an
 * output. The rule need not fire on those, but where it does, it must keep the values. With its
 * default attributes written out, an example that fires must fire still. */
rg_mark rg_examine_variations(rg_examiner *examiner, const rg_rule *rule,
                              const rg_example *example);

/* A graph that stems from the example, as for a variation. */
rg_mark rg_examine_mutant(rg_examiner *examiner, const rg_rule *rule, const rg_example *example,
                          const rg_model *mutant);

/* Writes the example as STEM.onnx and, if the rule fires, the result as STEM.after.onnx. An example
 * that cannot be built is not written. */
bool rg_example_save(rg_examiner *examiner, const rg_rule *rule, const rg_example *example,
                     const char *stem, rg_error *error);

#endif
