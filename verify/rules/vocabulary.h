/* The operators and numbers that a rule names, in its definitions too. A search that tries these
 * first reaches the rule's other choices, and the edges of its guards. */
#ifndef RG_VERIFY_RULES_VOCABULARY_H
#define RG_VERIFY_RULES_VOCABULARY_H

#include "engine/language/rule.h"
#include "ops/op.h"

typedef struct rg_vocabulary {
    RG_VEC(const rg_op *) operators; /* standard ones, with repeats */
    RG_VEC(double) numbers;
} rg_vocabulary;

rg_vocabulary rg_vocabulary_of(rg_arena *arena, const rg_ruleset *set, const rg_rule *rule);

#endif
