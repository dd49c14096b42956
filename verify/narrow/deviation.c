#include "verify/narrow/deviation.h"

#include "base/select.h"
#include "engine/narrow/spread.h"

/* The magnitude that nine in ten of the nonzero elements stay within, so that a few huge ones do
 * not excuse the rest. But most of a classifier's scores are next to nothing, and need no digits.
 */
static double typical_magnitude(rg_arena *scratch, const rg_tensor *tensor, const double *numbers)
{
    int64_t count = tensor->count;
    rg_spread spread = {0};
    rg_spread_add(&spread, tensor);
    double *sizes = RG_NEW_ARRAY(scratch, double, count);
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(numbers[i]) && numbers[i] != 0)
            sizes[found++] = fabs(numbers[i]);
    return found ? fmax(rg_select(sizes, found, found * 9 / 10), spread.largest / 1000) : 1;
}

static void add_floats(rg_arena *scratch, rg_deviation *worst, const rg_tensor *before,
                       const rg_tensor *after)
{
    const double *old = rg_tensor_reals(scratch, before), *new = rg_tensor_reals(scratch, after);
    double typical = typical_magnitude(scratch, before, old);
    for (int64_t i = 0; i < before->count; i++) {
        *(isnan(old[i]) ? &worst->was_nan : &worst->was_number) = true;
        if (isnan(old[i]) || old[i] == new[i])
            continue;
        worst->is_spoiled |= !isfinite(new[i]);
        bool are_finite = isfinite(old[i]) && isfinite(new[i]);
        double gap = are_finite ? fabs(new[i] - old[i]) : INFINITY;
        worst->absolute = fmax(worst->absolute, gap);
        worst->relative =
            fmax(worst->relative, are_finite ? gap / fmax(fabs(old[i]), typical) : INFINITY);
    }
}

static bool same_element(const rg_tensor *a, const rg_tensor *b, int64_t at)
{
    if (a->dtype == RG_STRING)
        return rg_str_equal(((const rg_str *)a->data)[at], ((const rg_str *)b->data)[at]);
    size_t size = rg_dtype_size(a->dtype), start = (size_t)at * size;
    return memcmp((const char *)a->data + start, (const char *)b->data + start, size) == 0;
}

static void add_tensors(rg_arena *scratch, rg_deviation *worst, const rg_tensor *before,
                        const rg_tensor *after)
{
    if (!rg_ints_equal(rg_tensor_dims(before), rg_tensor_dims(after))) {
        worst->absolute = worst->relative = INFINITY;
    } else if (rg_dtype_is_float(before->dtype)) {
        add_floats(scratch, worst, before, after);
    } else if (before->count) {
        int64_t changed = 0;
        for (int64_t i = 0; i < before->count; i++)
            changed += !same_element(before, after, i);
        worst->relative = fmax(worst->relative, (double)changed / (double)before->count);
    }
}

void rg_deviation_add(rg_arena *scratch, rg_deviation *worst, rg_datum before, rg_datum after)
{
    if (before.kind != after.kind || before.count != after.count) {
        worst->absolute = worst->relative = INFINITY;
        return;
    }
    if (before.tensor)
        add_tensors(scratch, worst, before.tensor, after.tensor);
    for (size_t i = 0; i < before.count; i++)
        add_tensors(scratch, worst, before.items[i], after.items[i]);
}
