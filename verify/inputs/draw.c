#include "verify/inputs/draw.h"

#include "ir/elements.h"

static int64_t between(rg_drawer *d, int64_t least, int64_t most)
{
    return least + rg_random_below(&d->random, most - least + 1);
}

static void fill_floats(rg_drawer *d, rg_tensor *tensor)
{
    double run[RG_RUN];
    for (int64_t start = 0; start < tensor->count; start += RG_RUN) {
        int64_t count = rg_min(RG_RUN, tensor->count - start);
        if (d->style.is_positive)
            for (int64_t i = 0; i < count; i++)
                run[i] = rg_random_uniform(&d->random, 0.05, 1);
        else
            rg_random_normals(&d->random, d->style.spread, count, run);
        rg_store_reals(tensor, start, 1, count, run);
    }
    d->has_floats = true;
}

static void fill_mask(rg_drawer *d, rg_tensor *tensor, double kept, double padded)
{
    int64_t length = tensor->rank ? tensor->dims[tensor->rank - 1] : 1;
    for (int64_t start = 0; start < tensor->count; start += length) {
        bool is_last_row = start + length == tensor->count;
        int64_t pad = d->style.padding && length > 1 ? between(d, is_last_row, length / 2) : 0;
        for (int64_t i = 0; i < length; i++) {
            bool is_padding = d->style.padding == RG_PAD_LEFT ? i < pad : i >= length - pad;
            rg_tensor_set_real(tensor, start + i, is_padding ? padded : kept);
        }
    }
    d->has_mask = true;
}

static int64_t draw_integer(rg_drawer *d, rg_use_kind use, rg_dtype dtype, int64_t bound,
                            int64_t at)
{
    int bits = rg_dtype_bits(dtype) - rg_dtype_is_signed(dtype);
    int64_t limit = bits < 63 ? ((int64_t)1 << bits) - 1 : INT64_MAX;
    if (dtype == RG_BOOL)
        return between(d, 0, 1);
    if (d->style.limits_indices)
        bound = rg_min(bound, d->style.largest_integer);
    if (use == RG_USE_INDEX)
        return rg_random_below(&d->random, rg_min(bound, limit));
    if (use == RG_USE_TARGET)
        return at == 0 ? -1 : 1;
    if (d->is_tame && use == RG_USE_SMALL)
        return d->turn % 2;
    if (d->is_tame || use == RG_USE_SMALL)
        return between(d, 1, rg_min(3, limit));

    /* Room is left for sums, and for most products. */
    int64_t most = bits <= 8 ? limit : rg_min(d->style.largest_integer, 1LL << bits * 2 / 3);
    int64_t least = rg_dtype_is_signed(dtype) && !d->style.is_positive ? -most : 0;
    int64_t number = between(d, least, most);
    return use == RG_USE_DIVISOR && number == 0 ? 1 : number;
}

static void fill_strings(rg_drawer *d, rg_tensor *tensor)
{
    static const char *const strings[] = {"1", "-2", "3.5", "40"}; /* that Cast can read too */
    for (int64_t i = 0; i < tensor->count; i++)
        ((rg_str *)tensor->data)[i] =
            rg_str_of(strings[rg_random_below(&d->random, RG_COUNT(strings))]);
}

void rg_draw(rg_drawer *drawer, rg_tensor *tensor, rg_use_kind use, int64_t bound)
{
    if (tensor->dtype == RG_STRING)
        fill_strings(drawer, tensor);
    else if (use == RG_USE_MASK || use == RG_USE_BIAS_MASK)
        fill_mask(drawer, tensor, use == RG_USE_MASK, use == RG_USE_MASK ? 0 : RG_PADDING_BIAS);
    else if (rg_dtype_is_float(tensor->dtype) && !(drawer->is_tame && use >= RG_USE_SMALL))
        fill_floats(drawer, tensor);
    else
        for (int64_t i = 0; i < tensor->count; i++)
            rg_tensor_set_int(tensor, i, draw_integer(drawer, use, tensor->dtype, bound, i));
}

void rg_list_add(rg_text *list, const char *part)
{
    if (part && *part)
        rg_text_printf(list, "%s%s", list->length ? ", " : "", part);
}
