/* The strings that models mention, which are to a string input what thresholds are to a number. */
#ifndef RG_VERIFY_INPUTS_WORDS_H
#define RG_VERIFY_INPUTS_WORDS_H

#include "ir/graph.h"

typedef RG_VEC(rg_str) rg_words;

/* Up to a limit, and first those that only one model has. For inferred models; `other` may be
 * NULL. */
rg_words rg_words_find(rg_arena *arena, const rg_model *model, const rg_model *other);

#endif
