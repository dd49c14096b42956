#include "verify/inputs/aims.h"

#include <math.h>

#include "ir/elements.h"
#include "verify/inputs/draw.h"

typedef enum side { ON, ABOVE, BELOW, JUST_ABOVE, JUST_BELOW, ELSEWHERE, SIDES } side;
enum { INDEX_SIDES = BELOW + 1 };

static bool is_mask(const rg_input_survey *input)
{
    return input->role->kind == RG_USE_MASK || input->role->kind == RG_USE_BIAS_MASK;
}

bool rg_aim_suits(rg_aim aim, const rg_input_survey *input)
{
    rg_use_kind use = input->role->kind;
    bool is_float = rg_dtype_is_arithmetic_float(input->dtype);
    bool is_number = is_float || rg_dtype_is_integer(input->dtype);
    bool is_index = use == RG_USE_INDEX && is_number;
    switch (aim) {
    case RG_AIM_ANYTHING:
        return true;
    case RG_AIM_TABLES:
        return is_index;
    case RG_AIM_NEGATIVE:
        return is_index && rg_dtype_is_signed(input->dtype);
    case RG_AIM_TIES:
        return is_index || (is_number && use == RG_USE_DATA) || (is_float && use <= RG_USE_SMALL);
    case RG_AIM_ARITHMETIC:
        return use <= RG_USE_SMALL;
    case RG_AIM_NAN:
        return rg_dtype_is_float(input->dtype) && use <= RG_USE_SMALL;
    case RG_AIM_BOUNDS:
    case RG_AIM_BRANCHES:
        if (input->dtype == RG_STRING)
            return input->words.count > 0;
        if (is_index) /* what it is compared with may be a guard against the table's ends */
            return aim == RG_AIM_BOUNDS && input->bounds.count > 1;
        return is_number && (use == RG_USE_DATA || (use == RG_USE_SMALL && is_float) ||
                             (use == RG_USE_SMALL && input->bounds.count > 1));
    case RG_AIM_ONE_SIGN:
        if (input->dtype == RG_BOOL)
            return use <= RG_USE_SMALL && rg_shape_static_count(input->input->fact.type.shape) != 1;
        return use == RG_USE_DATA && (is_float || (is_number && rg_dtype_is_signed(input->dtype)));
    case RG_AIM_PADDING:
        return is_mask(input);
    case RG_AIM_SCORES:
        return is_float && input->role->shifts_scores;
    case RG_AIM_LARGE:
        return is_float && use == RG_USE_DATA && input->dtype != RG_F16;
    default:
        return is_float && use == RG_USE_DATA;
    }
}

int64_t rg_aim_repeats(rg_aim aim, const rg_input_survey *input, int64_t count)
{
    int64_t bounds = (int64_t)input->bounds.count, words = (int64_t)input->words.count;
    if (words && (aim == RG_AIM_BOUNDS || aim == RG_AIM_BRANCHES))
        return aim == RG_AIM_BRANCHES ? words : (words - 1) / rg_max(count, 1) + 1;
    if (aim == RG_AIM_BOUNDS && input->role->kind == RG_USE_INDEX)
        return INDEX_SIDES * ((bounds - 1) / rg_max(count, 1) + 1);
    rg_shape shape = input->input->fact.type.shape;
    bool is_one_row = shape.rank > 0 && rg_dim_is(shape.dims[shape.rank - 1], count);
    if ((aim == RG_AIM_TIES && is_one_row) || (aim == RG_AIM_ONE_SIGN && input->dtype == RG_BOOL))
        return 2;
    int64_t elements = aim == RG_AIM_BOUNDS   ? SIDES * bounds
                       : aim == RG_AIM_TABLES ? (int64_t)input->odd_rows.count + 2
                                              : 1;
    return aim == RG_AIM_BRANCHES ? 2 * bounds : (elements - 1) / rg_max(count, 1) + 1;
}

static int64_t row_length(const rg_tensor *tensor)
{
    return tensor->rank ? tensor->dims[tensor->rank - 1] : 1;
}

/* ---- Thresholds ---- */

static void put_beside(const rg_aiming *a, rg_tensor *tensor, int64_t at, size_t which, side where)
{
    const rg_threshold_list *bounds = &a->input->bounds;
    double bound = bounds->items[which % bounds->count].number;
    double reach = bound == 0 ? 1 : fabs(bound) / 2;
    double step = rg_dtype_is_float(tensor->dtype)
                      ? reach * fmax(4 * rg_dtype_epsilon(tensor->dtype), 1e-4)
                      : 1;
    if (where == ABOVE || where == BELOW)
        step += rg_random_uniform(a->random, 0, reach);
    double number = bound + (where == ON                             ? 0
                             : where == ABOVE || where == JUST_ABOVE ? step
                                                                     : -step);
    if (where != ELSEWHERE && isfinite(rg_round_to(tensor->dtype, number)))
        rg_tensor_set_real(tensor, at, number);
}

static void put_word(const rg_aiming *a, rg_tensor *tensor, int64_t at, size_t which)
{
    ((rg_str *)tensor->data)[at] = a->input->words.items[which % a->input->words.count];
}

static void seek_bounds(const rg_aiming *a, rg_tensor *tensor)
{
    for (int64_t i = 0; i < tensor->count; i++) {
        size_t turn = (size_t)(a->repeat * tensor->count + i);
        if (tensor->dtype == RG_STRING)
            put_word(a, tensor, i, turn);
        else if (a->input->role->kind == RG_USE_INDEX) /* one that is rejected spoils the feed */
            put_beside(a, tensor, i, (size_t)(a->repeat / INDEX_SIDES * tensor->count + i),
                       (side)(a->repeat % INDEX_SIDES));
        else
            put_beside(a, tensor, i, turn / SIDES, (side)(turn % SIDES));
    }
}

static void take_one_side(const rg_aiming *a, rg_tensor *tensor)
{
    for (int64_t i = 0; i < tensor->count; i++)
        if (tensor->dtype == RG_STRING)
            put_word(a, tensor, i, (size_t)a->repeat);
        else
            put_beside(a, tensor, i, (size_t)a->repeat / 2, a->repeat % 2 ? BELOW : ABOVE);
}

/* ---- Indices ---- */

static void sweep_table(const rg_aiming *a, rg_tensor *tensor)
{
    const rg_numbers *odd = &a->input->odd_rows;
    for (int64_t i = 0; i < tensor->count; i++) {
        int64_t turn = a->repeat * tensor->count + i, past = turn - (int64_t)odd->count;
        int64_t row = past < 0   ? odd->items[turn]
                      : past % 2 ? past / 2
                                 : a->rows - 1 - past / 2 % a->rows;
        rg_tensor_set_int(tensor, i, row % a->rows);
    }
}

static void count_from_the_end(const rg_aiming *a, rg_tensor *tensor)
{
    for (int64_t i = 0; i < tensor->count; i += 2)
        rg_tensor_set_int(tensor, i,
                          i ? rg_tensor_int(tensor, i) - a->rows : -1 - a->repeat % a->rows);
}

/* ---- Others ---- */

static void make_ties(const rg_aiming *a, rg_tensor *tensor)
{
    int64_t length = row_length(tensor);
    if (a->input->role->kind == RG_USE_INDEX) {
        int64_t first =
            tensor->rank > 1 ? length : 1; /* a row may be one index into several axes */
        for (int64_t i = first; i < rg_min(2 * first, tensor->count); i++)
            rg_tensor_set_int(tensor, i, rg_tensor_int(tensor, i - first));
        return;
    }
    bool has_zero_row = tensor->count > length || a->repeat % 2;
    bool is_float = rg_dtype_is_float(tensor->dtype);
    int64_t least = is_float || rg_dtype_is_signed(tensor->dtype) ? -1 : 0;
    double unit = is_float ? 0.7 : 1; /* whole numbers would be taken to have no rounding error */
    for (int64_t i = 0; i < tensor->count; i++) {
        int64_t level = has_zero_row && i < length ? 0 : least + rg_random_below(a->random, 4);
        rg_tensor_set_real(tensor, i, unit * (double)level);
    }
}

static void take_one_sign(const rg_aiming *a, rg_tensor *tensor)
{
    for (int64_t i = 0; i < tensor->count; i++)
        rg_tensor_set_real(tensor, i,
                           tensor->dtype == RG_BOOL ? (double)(a->repeat % 2)
                                                    : -fabs(rg_tensor_real(tensor, i)));
}

static void pad_first_row(const rg_aiming *a, rg_tensor *mask)
{
    for (int64_t i = 0; i < row_length(mask); i++)
        rg_tensor_set_real(mask, i, a->input->role->kind == RG_USE_MASK ? 0 : RG_PADDING_BIAS);
}

/* The last key of every row is hidden, and in the first row all are. */
static void hide_keys(const rg_aiming *a, rg_tensor *mask)
{
    (void)a;
    int64_t length = row_length(mask);
    for (int64_t i = 0; i < mask->count; i++)
        if (i < length || (length > 1 && i % length == length - 1))
            rg_tensor_set_real(mask, i, -INFINITY);
}

static void add_infinities(const rg_aiming *a, rg_tensor *tensor)
{
    int64_t first = rg_random_below(a->random, tensor->count);
    for (int64_t i = 0; i < rg_min(tensor->count, 2); i++)
        rg_tensor_set_real(tensor, (first + i) % tensor->count,
                           (i + a->repeat) % 2 ? -INFINITY : INFINITY);
}

/* Of both signs, and enough to overflow an f32 exponential, an f64 one, and perhaps a square. */
static void enlarge(const rg_aiming *a, rg_tensor *tensor, bool overflows_squares)
{
    const double sizes[] = {100, 1000,
                            overflows_squares ? 4 * sqrt(rg_dtype_largest(tensor->dtype)) : 10};
    size_t turn = (size_t)rg_random_below(a->random, 2 * RG_COUNT(sizes));
    for (int64_t i = 0; i < tensor->count; i++, turn++)
        rg_tensor_set_real(tensor, i, sizes[turn % RG_COUNT(sizes)] * (turn % 2 ? -1 : 1));
}

static void make_large(const rg_aiming *a, rg_tensor *tensor)
{
    enlarge(a, tensor, false);
}

static void make_huge(const rg_aiming *a, rg_tensor *tensor)
{
    enlarge(a, tensor, true);
}

static void add_nan(const rg_aiming *a, rg_tensor *tensor)
{
    rg_tensor_set_real(tensor, rg_random_below(a->random, tensor->count), NAN);
}

void rg_aim_tensor(rg_aim aim, const rg_aiming *aiming, rg_tensor *tensor)
{
    static void (*const changes[])(const rg_aiming *, rg_tensor *) = {
        [RG_AIM_TABLES] = sweep_table,      [RG_AIM_NEGATIVE] = count_from_the_end,
        [RG_AIM_TIES] = make_ties,          [RG_AIM_NAN] = add_nan,
        [RG_AIM_BOUNDS] = seek_bounds,      [RG_AIM_BRANCHES] = take_one_side,
        [RG_AIM_PADDING] = pad_first_row,   [RG_AIM_SCORES] = hide_keys,
        [RG_AIM_INFINITY] = add_infinities, [RG_AIM_LARGE] = make_large,
        [RG_AIM_OVERFLOW] = make_huge,      [RG_AIM_ONE_SIGN] = take_one_sign,
    };
    if (changes[aim] && tensor->count)
        changes[aim](aiming, tensor);
}
