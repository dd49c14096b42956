/* Guesses what was meant by a word that is not known. */
#ifndef RG_ENGINE_LANGUAGE_SUGGESTION_H
#define RG_ENGINE_LANGUAGE_SUGGESTION_H

#include "base/text.h"

/* Finds the known word that a misspelt one is closest to. Start with `{.word = misspelt}`. */
typedef struct rg_suggestion {
    const char *word, *best;
    int distance;
    rg_text known; /* given an arena, it lists the candidates, for when there are few */
} rg_suggestion;

void rg_suggestion_consider(rg_suggestion *suggestion, const char *candidate);

/* "; did you mean 'best'?", or else "; expected one of: ..." if they were listed, or else "". */
const char *rg_suggestion_text(rg_arena *arena, const rg_suggestion *suggestion);

/* For a word or a sign from Python, NumPy or C: "; write ..." with ours. Otherwise "". */
const char *rg_habit_hint(rg_arena *arena, rg_str word);

#endif
