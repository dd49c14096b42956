#include "engine/language/suggestion.h"

#include <ctype.h>

#include "base/vec.h"

enum { LONGEST_WORD = 128 };

static bool is_same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* The letters to add, drop, change or swap with the next. Case is ignored. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int rows[3][LONGEST_WORD + 1];
    for (int i = 0; i <= a_length; i++) {
        int *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            int64_t best = rg_min(above[j - 1] + !is_same_letter(a[i - 1], b[j - 1]),
                                  rg_min(above[j], row[j - 1]) + 1);
            bool is_swap = i > 1 && j > 1 && is_same_letter(a[i - 1], b[j - 2]) &&
                           is_same_letter(a[i - 2], b[j - 1]);
            row[j] = (int)(is_swap ? rg_min(best, two_above[j - 2] + 1) : best);
        }
    }
    return rows[a_length % 3][b_length];
}

void rg_suggestion_consider(rg_suggestion *suggestion, const char *candidate)
{
    rg_text *known = &suggestion->known;
    if (known->arena)
        rg_text_printf(known, "%s%s", known->length ? ", " : "", candidate);

    int length = (int)strnlen(suggestion->word, LONGEST_WORD + 1);
    int other = (int)strnlen(candidate, LONGEST_WORD + 1);
    if (length > LONGEST_WORD || other > LONGEST_WORD)
        return;
    int distance = edit_distance(suggestion->word, length, candidate, other);
    if (distance <= (length + 2) / 3 && distance < length &&
        (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *rg_suggestion_text(rg_arena *arena, const rg_suggestion *suggestion)
{
    if (suggestion->best)
        return rg_sprintf(arena, "; did you mean '%s'?", suggestion->best);
    return suggestion->known.length
               ? rg_sprintf(arena, "; expected one of: %s", rg_text_string(&suggestion->known))
               : "";
}

const char *rg_habit_hint(rg_arena *arena, rg_str word)
{
    static const char power[] = "Pow(a, b) for a tensor, or pow(a, b) for numbers";
    static const struct {
        const char *theirs, *ours;
    } habits[] = {
        {"True", "true"},       {"False", "false"},     {"None", "none"},     {"null", "none"},
        {"is", "=="},           {"&", "and"},           {"!", "not"},         {"@", "MatMul(a, b)"},
        {"**", power},          {"^", power},           {"float", "f32"},     {"float32", "f32"},
        {"float16", "f16"},     {"half", "f16"},        {"bfloat16", "bf16"}, {"float64", "f64"},
        {"double", "f64"},      {"int8", "i8"},         {"uint8", "u8"},      {"int32", "i32"},
        {"int64", "i64"},       {".shape", "shape(x)"}, {".ndim", "rank(x)"}, {".rank", "rank(x)"},
        {".dtype", "dtype(x)"}, {".T", "Transpose(x)"},
    };
    rg_str ending = word;
    for (size_t i = 0; i < word.length; i++)
        if (word.data[i] == '.')
            ending = (rg_str){word.data + i, word.length - i};
    for (size_t i = 0; i < RG_COUNT(habits); i++)
        if (rg_str_is(ending, habits[i].theirs))
            return rg_sprintf(arena, "; write %s", habits[i].ours);
    return "";
}
