/* The small constants and attributes in which two models differ, at nodes that otherwise match.
 *
 * They are the best numbers to aim inputs at. And if the models agree although one such node
 * computes another function of the same values, then the inputs may only have fallen short. */
#ifndef RG_VERIFY_COMPARE_DISCREPANCIES_H
#define RG_VERIFY_COMPARE_DISCREPANCIES_H

#include "verify/inputs/survey.h"

typedef struct rg_discrepancy {
    const rg_node *nodes[2];
    const char *words; /* such as "50 against 60 in node 'loop' (Loop)" */
    double numbers[2]; /* NaN for strings */
    bool is_limit;     /* it matters only where a value or a count reaches it */
} rg_discrepancy;

typedef RG_VEC(rg_discrepancy) rg_discrepancies;

/* For inferred models. Nodes are matched from the outputs back, as far as the graphs are alike.
 * Limits come first. */
rg_discrepancies rg_discrepancies_find(rg_arena *arena, const rg_model *before,
                                       const rg_model *after);

/* The numbers of the first few. */
rg_leads rg_discrepancies_leads(rg_arena *arena, rg_discrepancies all);

/* Each names the first few whose nodes have the same other operands, or is NULL. At the rest, an
 * earlier change may make up for the discrepancy. */
typedef struct rg_unexplained {
    const char *limits, *others;
} rg_unexplained;

rg_unexplained rg_discrepancies_unexplained(rg_arena *arena, rg_discrepancies all);

#endif
