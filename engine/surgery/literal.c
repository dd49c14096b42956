#include "engine/surgery/literal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/vec.h"

typedef struct literal_reader {
    rg_arena *arena;
    const char *next;
    RG_VEC(double) reals;
    RG_VEC(int64_t) integers;         /* those of the numbers that are whole */
    int64_t rank, sizes[RG_MAX_RANK]; /* each is -1 until it is known */
} literal_reader;

static bool accept_word(literal_reader *r, const char *word)
{
    r->next += strspn(r->next, " \t\r\n");
    bool is_next = strncasecmp(r->next, word, strlen(word)) == 0;
    r->next += is_next ? strlen(word) : 0;
    return is_next;
}

static bool read_number(literal_reader *r)
{
    bool is_true = accept_word(r, "true");
    if (is_true || accept_word(r, "false")) {
        rg_vec_push(r->arena, &r->reals, is_true);
        rg_vec_push(r->arena, &r->integers, is_true);
        return true;
    }
    const char *start = r->next;
    char *end, *end_of_integer;
    rg_vec_push(r->arena, &r->reals, strtod(start, &end));
    errno = 0;
    int64_t integer = strtoll(start, &end_of_integer, 10);
    if (!errno && end_of_integer == end)
        rg_vec_push(r->arena, &r->integers, integer);
    r->next = end;
    return end != start;
}

/* All numbers lie at one depth, and the lists of one depth have one length. */
static bool agrees(int64_t *known, int64_t found)
{
    *known = *known < 0 ? found : *known;
    return *known == found;
}

static bool read_item(literal_reader *r, int depth);

static bool read_items(literal_reader *r, int depth)
{
    int64_t count = 0;
    do {
        if (!read_item(r, depth + 1))
            return false;
        count++;
    } while (accept_word(r, ","));
    return agrees(&r->sizes[depth], count);
}

static bool read_item(literal_reader *r, int depth)
{
    if (!accept_word(r, "["))
        return agrees(&r->rank, depth) && read_number(r);
    if (depth == RG_MAX_RANK)
        return false;
    if (accept_word(r, "]"))
        return agrees(&r->rank, depth + 1) && agrees(&r->sizes[depth], 0);
    return read_items(r, depth) && accept_word(r, "]");
}

const rg_tensor *rg_tensor_of_literal(rg_arena *arena, const char *text, rg_dtype wanted,
                                      rg_error *error)
{
    if (wanted == RG_STRING) {
        rg_tensor *string = rg_tensor_new(arena, RG_STRING, (rg_ints){0});
        *(rg_str *)string->data = rg_str_of(text);
        return string;
    }
    literal_reader r = {.arena = arena, .next = text, .rank = -1};
    memset(r.sizes, -1, sizeof r.sizes);
    bool is_bare_list = strchr(text, ',') && !strchr(text, '[');
    if (!(is_bare_list ? read_items(&r, 0) : read_item(&r, 0)) || !accept_word(&r, "") || *r.next) {
        rg_fail(error, "'%s' is not a number, true, false, an even list of those, or a .npy file",
                rg_escape(arena, text));
        return NULL;
    }
    bool is_whole = r.integers.count == r.reals.count;
    rg_tensor *tensor =
        rg_tensor_new(arena, is_whole ? RG_I64 : RG_F64, (rg_ints){r.sizes, (int)r.rank});
    if (tensor->count)
        tensor->data = is_whole ? (void *)r.integers.items : (void *)r.reals.items;
    return tensor;
}
