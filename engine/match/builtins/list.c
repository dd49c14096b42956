/* Built-in functions on numbers and lists. */
#include <stdlib.h>

#include "engine/match/builtins/builtins.h"
#include "engine/match/evaluate.h"

enum { LONGEST_RANGE = 1 << 12, MOST_BITS = 8 };

RG_BUILTIN(call_len)
{
    return arguments[0].kind == RG_LIST ? rg_object_of_int(arguments[0].count) : RG_UNKNOWN_OBJECT;
}

RG_BUILTIN(call_range)
{
    int64_t start = 0, stop;
    if (!rg_object_to_int(arguments[count - 1], &stop) ||
        (count == 2 && !rg_object_to_int(arguments[0], &start)) ||
        (double)stop - (double)start > LONGEST_RANGE)
        return RG_UNKNOWN_OBJECT;
    int length = stop > start ? (int)rg_min(stop - start, LONGEST_RANGE) : 0;
    rg_object *items = RG_NEW_ARRAY(attempt->arena, rg_object, length);
    for (int i = 0; i < length; i++)
        items[i] = rg_object_of_int(start + i);
    return rg_object_of_list(items, length);
}

/* Every list of n zeros and ones, counting up from all zeros. */
RG_BUILTIN(call_bits)
{
    int64_t width;
    if (!rg_object_to_int(arguments[0], &width) || width < 0 || width > MOST_BITS)
        return RG_UNKNOWN_OBJECT;
    rg_object *lists = RG_NEW_ARRAY(attempt->arena, rg_object, 1 << width);
    for (int n = 0; n < 1 << width; n++) {
        int64_t bits[MOST_BITS];
        for (int i = 0; i < width; i++)
            bits[i] = n >> i & 1;
        lists[n] = rg_object_of_ints(attempt->arena, (rg_ints){bits, (int)width});
    }
    return rg_object_of_list(lists, 1 << width);
}

RG_BUILTIN(call_zip)
{
    for (int i = 0; i < count; i++)
        if (arguments[i].kind != RG_LIST || arguments[i].count != arguments[0].count)
            return RG_UNKNOWN_OBJECT;
    rg_object *rows = RG_NEW_ARRAY(attempt->arena, rg_object, arguments[0].count);
    for (int row = 0; row < arguments[0].count; row++) {
        rg_object *items = RG_NEW_ARRAY(attempt->arena, rg_object, count);
        for (int i = 0; i < count; i++)
            items[i] = arguments[i].items[row];
        rows[row] = rg_object_of_list(items, count);
    }
    return rg_object_of_list(rows, arguments[0].count);
}

static int compare_ints(const void *a, const void *b)
{
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

RG_BUILTIN(call_sorted)
{
    rg_ints ints;
    if (!rg_object_to_ints(attempt->arena, arguments[0], &ints))
        return RG_UNKNOWN_OBJECT;
    qsort((void *)ints.items, (size_t)ints.count, sizeof(int64_t), compare_ints);
    return rg_object_of_ints(attempt->arena, ints);
}

/* The places of the items from the least to the greatest, equal ones in their order. */
RG_BUILTIN(call_argsort)
{
    rg_ints keys;
    if (!rg_object_to_ints(attempt->arena, arguments[0], &keys) || keys.count > LONGEST_RANGE)
        return RG_UNKNOWN_OBJECT;
    int64_t *order = RG_NEW_ARRAY(attempt->arena, int64_t, keys.count);
    for (int i = 0; i < keys.count; i++) {
        int place = 0;
        for (int j = 0; j < keys.count; j++)
            place += keys.items[j] < keys.items[i] || (keys.items[j] == keys.items[i] && j < i);
        order[place] = i;
    }
    return rg_object_of_ints(attempt->arena, (rg_ints){order, keys.count});
}

RG_BUILTIN(call_inverse)
{
    rg_ints perm;
    if (!rg_object_to_ints(attempt->arena, arguments[0], &perm) ||
        !rg_is_permutation(perm, perm.count))
        return RG_UNKNOWN_OBJECT;
    int64_t inverse[RG_MAX_RANK];
    for (int i = 0; i < perm.count; i++)
        inverse[perm.items[i]] = i;
    return rg_object_of_ints(attempt->arena, (rg_ints){inverse, perm.count});
}

static rg_object move_item(rg_attempt *attempt, rg_object list, int64_t from, int64_t to)
{
    if (list.kind != RG_LIST || rg_min(from, to) < -list.count || rg_max(from, to) >= list.count)
        return RG_UNKNOWN_OBJECT;
    from += from < 0 ? list.count : 0;
    to += to < 0 ? list.count : 0;
    rg_object *items = RG_NEW_ARRAY(attempt->arena, rg_object, list.count);
    for (int64_t i = 0, next = 0; i < list.count; i++) {
        next += next == from && i != to;
        items[i] = list.items[i == to ? from : next++];
    }
    return rg_object_of_list(items, list.count);
}

RG_BUILTIN(call_move)
{
    int64_t from, to;
    if (!rg_object_to_int(arguments[1], &from) || !rg_object_to_int(arguments[2], &to))
        return RG_UNKNOWN_OBJECT;
    return move_item(attempt, arguments[0], from, to);
}

RG_BUILTIN(call_swap_last)
{
    return move_item(attempt, arguments[0], -1, -2);
}

static rg_object accumulate(rg_attempt *attempt, rg_object list, rg_expr_kind sign, int64_t start)
{
    rg_object total = list.kind == RG_LIST ? rg_object_of_int(start) : RG_UNKNOWN_OBJECT;
    for (int i = 0; list.kind == RG_LIST && i < list.count; i++)
        total = rg_calculate(attempt, sign, total, list.items[i]);
    return total;
}

RG_BUILTIN(call_sum)
{
    return accumulate(attempt, arguments[0], RG_EXPR_ADD, 0);
}

/* Where each part starts, if parts of these lengths are laid end to end. */
RG_BUILTIN(call_offsets)
{
    if (arguments[0].kind != RG_LIST)
        return RG_UNKNOWN_OBJECT;
    rg_object *starts = RG_NEW_ARRAY(attempt->arena, rg_object, arguments[0].count);
    for (int i = 0; i < arguments[0].count; i++)
        starts[i] = i ? rg_calculate(attempt, RG_EXPR_ADD, starts[i - 1], arguments[0].items[i - 1])
                      : rg_object_of_int(0);
    return rg_object_of_list(starts, arguments[0].count);
}

RG_BUILTIN(call_prod)
{
    return accumulate(attempt, arguments[0], RG_EXPR_MULTIPLY, 1);
}

static rg_object pick(rg_attempt *attempt, rg_object a, rg_object b, bool larger)
{
    if (a.kind == RG_INTEGER && b.kind == RG_INTEGER)
        return rg_object_of_dim(
            (larger ? rg_dim_max : rg_dim_min)(attempt->dims, a.integer, b.integer));
    rg_truth less = rg_object_less(attempt->dims, a, b);
    return less == RG_MAYBE ? RG_UNKNOWN_OBJECT : (less == RG_TRUE) == larger ? b : a;
}

/* Of several arguments, or of one list. */
static rg_object extreme(rg_attempt *attempt, const rg_object *arguments, int count, bool larger)
{
    rg_object list = count == 1 ? arguments[0] : rg_object_of_list(arguments, count);
    if (list.kind != RG_LIST || list.count == 0)
        return RG_UNKNOWN_OBJECT;
    rg_object best = list.items[0];
    for (int i = 1; i < list.count; i++)
        best = pick(attempt, best, list.items[i], larger);
    return best;
}

RG_BUILTIN(call_min)
{
    return extreme(attempt, arguments, count, false);
}

RG_BUILTIN(call_max)
{
    return extreme(attempt, arguments, count, true);
}

RG_BUILTIN(call_abs)
{
    rg_object negated = rg_calculate(attempt, RG_EXPR_MULTIPLY, arguments[0], rg_object_of_int(-1));
    return pick(attempt, arguments[0], negated, true);
}

/* NaN, whose object is unknown, for what is no number. */
static double real_of(rg_object object)
{
    double number;
    return rg_object_to_real(object, &number) ? number : NAN;
}

RG_BUILTIN(call_sqrt)
{
    return rg_object_of_real(sqrt(real_of(arguments[0])));
}

RG_BUILTIN(call_exp)
{
    return rg_object_of_real(exp(real_of(arguments[0])));
}

RG_BUILTIN(call_log)
{
    return rg_object_of_real(log(real_of(arguments[0])));
}

RG_BUILTIN(call_pow)
{
    double base = real_of(arguments[0]), power = real_of(arguments[1]);
    return isnan(base) || isnan(power) ? RG_UNKNOWN_OBJECT : rg_object_of_real(pow(base, power));
}

static rg_truth all_are(rg_attempt *attempt, rg_object list, rg_truth wanted)
{
    rg_truth all = list.kind == RG_LIST ? RG_TRUE : RG_MAYBE;
    for (int i = 0; list.kind == RG_LIST && i < list.count; i++) {
        rg_truth truth = rg_object_truth(attempt->dims, list.items[i]);
        all = rg_truth_and(all, wanted ? truth : rg_truth_not(truth));
    }
    return all;
}

RG_BUILTIN(call_all)
{
    return rg_object_of_truth(all_are(attempt, arguments[0], RG_TRUE));
}

RG_BUILTIN(call_any)
{
    return rg_object_of_truth(rg_truth_not(all_are(attempt, arguments[0], RG_FALSE)));
}

const rg_builtin rg_list_builtins[] = {
    {"len", 1, 1, call_len},
    {"range", 1, 2, call_range},
    {"bits", 1, 1, call_bits},
    {"zip", 1, RG_ANY_NUMBER, call_zip},
    {"sorted", 1, 1, call_sorted},
    {"argsort", 1, 1, call_argsort},
    {"inverse", 1, 1, call_inverse},
    {"move", 3, 3, call_move},
    {"swap_last", 1, 1, call_swap_last},
    {"sum", 1, 1, call_sum},
    {"offsets", 1, 1, call_offsets},
    {"prod", 1, 1, call_prod},
    {"min", 1, RG_ANY_NUMBER, call_min},
    {"max", 1, RG_ANY_NUMBER, call_max},
    {"abs", 1, 1, call_abs},
    {"sqrt", 1, 1, call_sqrt},
    {"exp", 1, 1, call_exp},
    {"log", 1, 1, call_log},
    {"pow", 2, 2, call_pow},
    {"all", 1, 1, call_all},
    {"any", 1, 1, call_any},
    {0},
};
