/* Operators that find elements by their values. */
#include <math.h>
#include <stdlib.h>

#include "ops/axes.h"
#include "ops/eval.h"
#include "ops/geometry/indexing.h"

/* ---- Order ---- */

static uint64_t real_key(double number)
{
    if (isnan(number))
        return UINT64_MAX;
    uint64_t bits, middle = (uint64_t)1 << 63;
    memcpy(&bits, &(double){fabs(number)}, sizeof bits);
    return number < 0 ? middle - bits : middle + bits;
}

/* Unsigned integers in the order of the numbers. Zeros are equal; NaNs are too, and come last. */
static uint64_t *order_keys(rg_arena *arena, const rg_tensor *tensor)
{
    uint64_t *keys = RG_NEW_ARRAY(arena, uint64_t, tensor->count);
    uint64_t bias = tensor->dtype == RG_U64 ? 0 : (uint64_t)1 << 63;
    bool is_float = rg_dtype_is_float(tensor->dtype);
    for (int64_t i = 0; i < tensor->count; i++)
        keys[i] = is_float ? real_key(rg_tensor_real(tensor, i))
                           : (uint64_t)rg_tensor_int(tensor, i) + bias;
    return keys;
}

/* The slices of a tensor along an axis, to be compared in lexical order. */
typedef struct slices {
    rg_lanes lanes;
    const uint64_t *keys; /* NULL for strings */
    const rg_str *strings;
} slices;

static int compare_elements(const slices *all, int64_t a, int64_t b)
{
    if (all->keys)
        return (all->keys[a] > all->keys[b]) - (all->keys[a] < all->keys[b]);
    rg_str x = all->strings[a], y = all->strings[b];
    size_t shared = x.length < y.length ? x.length : y.length;
    int order = shared ? memcmp(x.data, y.data, shared) : 0;
    return order ? order : (x.length > y.length) - (x.length < y.length);
}

static int compare_slices(const slices *all, int64_t a, int64_t b)
{
    rg_lanes lanes = all->lanes;
    int order = 0;
    for (int64_t i = 0; i < lanes.outer * lanes.inner && !order; i++) {
        int64_t at = i / lanes.inner * lanes.size * lanes.inner + i % lanes.inner;
        order = compare_elements(all, at + a * lanes.inner, at + b * lanes.inner);
    }
    return order;
}

/* qsort passes no context, so each item has it. */
typedef struct slice_item {
    const slices *all;
    int64_t position;
} slice_item;

static int compare_items(const void *left, const void *right)
{
    const slice_item *a = left, *b = right;
    int order = compare_slices(a->all, a->position, b->position);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

/* Lists all positions in the order of their slices, the earlier of two equal ones first. `items`
 * is room for as many. */
static void sort_slices(slices all, slice_item *items, int64_t *positions)
{
    for (int64_t i = 0; i < all.lanes.size; i++)
        items[i] = (slice_item){&all, i};
    qsort(items, (size_t)all.lanes.size, sizeof *items, compare_items);
    for (int64_t i = 0; i < all.lanes.size; i++)
        positions[i] = items[i].position;
}

/* ---- TopK ---- */

static bool top_k_axis(rg_infer *in, int *axis)
{
    return rg_infer_axis(in, rg_infer_int(in, "axis", -1), rg_infer_shape(in, 0).rank, axis);
}

/* Before opset 10, K is an attribute with another name. */
static bool has_k_input(rg_infer *in)
{
    return in->schema->since >= 10;
}

static bool infer_top_k(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0), list = rg_infer_contents(in, 1);
    rg_dim k = has_k_input(in) ? RG_UNKNOWN_DIM : rg_dim_of(rg_infer_int(in, "k", 0));
    int axis;
    if (rg_shape_has_rank(list)) {
        if (list.rank != 1)
            return rg_infer_fail(in, "K must have one element");
        k = list.dims[0];
    }
    if (!rg_shape_has_rank(input))
        return true;
    if (!top_k_axis(in, &axis))
        return false;
    if (rg_dim_less(in->dims, input.dims[axis], k))
        return rg_infer_fail(in, "K is larger than axis %d", axis);
    rg_shape output = rg_shape_copy(in->arena, input);
    output.dims[axis] = k;
    return rg_infer_set_shape(in, 0, output) && rg_infer_set_shape(in, 1, output);
}

static bool spend_on_sorting(rg_eval *ev, int64_t count)
{
    return rg_eval_spend(ev, (double)count * log2((double)count + 1));
}

static bool eval_top_k(rg_eval *ev)
{
    const rg_tensor *input = rg_eval_input(ev, 0);
    rg_tensor *values = rg_eval_output(ev, 0), *indices = rg_eval_output(ev, 1);
    int axis;
    if (!top_k_axis(ev->in, &axis))
        return false;
    if (!values || !indices)
        return rg_eval_fail(ev, "needs both outputs, and one element in K");
    if (values->count == 0)
        return true;

    if (!spend_on_sorting(ev, input->count))
        return false;

    rg_arena *arena = ev->in->arena;
    rg_lanes lanes = rg_lanes_of(rg_tensor_dims(input), axis);
    uint64_t *keys = order_keys(arena, input);
    if (rg_infer_int(ev->in, "largest", 1))
        for (int64_t i = 0; i < input->count; i++)
            keys[i] = ~keys[i];

    int64_t k = values->dims[axis], *order = RG_NEW_ARRAY(arena, int64_t, lanes.size);
    uint64_t *lane_keys = RG_NEW_ARRAY(arena, uint64_t, lanes.size);
    rg_runs runs = rg_runs_new(arena, values->count, 1);
    slice_item *items = RG_NEW_ARRAY(arena, slice_item, lanes.size);
    for (int64_t lane = 0; lane < lanes.outer * lanes.inner; lane++) {
        int64_t outer = lane / lanes.inner, inner = lane % lanes.inner;
        int64_t from = outer * lanes.size * lanes.inner + inner,
                to = outer * k * lanes.inner + inner;
        for (int64_t i = 0; i < lanes.size; i++)
            lane_keys[i] = keys[from + i * lanes.inner];
        sort_slices((slices){{1, lanes.size, 1}, lane_keys}, items, order);
        rg_store_ints(indices, to, lanes.inner, k, order);
        for (int64_t i = 0; i < k; i++)
            runs.offsets[to + i * lanes.inner] = from + order[i] * lanes.inner;
    }
    rg_runs_read(runs, input, values);
    return true;
}

/* ---- Unique ---- */

static bool infer_unique(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0), some = rg_shape_new(in->arena, 1), distinct = some;
    rg_shape all = rg_shape_new(in->arena, 1);
    if (!rg_infer_given(in, "axis")) {
        all.dims[0] = rg_shape_count(in->dims, input);
    } else if (!rg_shape_has_rank(input)) {
        distinct = input;
    } else {
        int axis;
        if (!rg_infer_axis(in, rg_infer_int(in, "axis", 0), input.rank, &axis))
            return false;
        all.dims[0] = input.dims[axis];
        distinct = rg_shape_copy(in->arena, input);
        distinct.dims[axis] = RG_UNKNOWN_DIM;
    }
    return rg_infer_set_shape(in, 0, distinct) && rg_infer_set_shape(in, 1, some) &&
           rg_infer_set_shape(in, 2, all) && rg_infer_set_shape(in, 3, some);
}

/* For each position, the first one with an equal slice. `order` is from sort_slices. */
static int64_t *first_occurrences(rg_arena *arena, const slices *all, const int64_t *order)
{
    int64_t *first = RG_NEW_ARRAY(arena, int64_t, all->lanes.size);
    for (int64_t i = 0; i < all->lanes.size; i++) {
        bool repeats = i > 0 && compare_slices(all, order[i - 1], order[i]) == 0;
        first[order[i]] = repeats ? first[order[i - 1]] : order[i];
    }
    return first;
}

static void put_list(rg_eval *ev, int index, const int64_t *items, int64_t count)
{
    rg_tensor *output = rg_eval_output(ev, index);
    rg_store_ints(output ? output : rg_eval_new_output(ev, index, RG_INTS(count)), 0, 1, count,
                  items);
}

static bool eval_unique(rg_eval *ev)
{
    const rg_tensor *input = rg_eval_input(ev, 0);
    rg_arena *arena = ev->in->arena;
    rg_ints dims;
    int axis;
    if (input->dtype != RG_STRING && !rg_dtype_is_number(input->dtype))
        return rg_eval_unsupported(ev, "elements of type %s", rg_dtype_name(input->dtype));
    if (!rg_axis_or_flat(ev->in, input, &dims, &axis) ||
        !spend_on_sorting(ev, rg_max(input->count, dims.items[axis])))
        return false;

    slices all = {rg_lanes_of(dims, axis),
                  input->dtype == RG_STRING ? NULL : order_keys(arena, input), input->data};
    int64_t size = all.lanes.size, *order = RG_NEW_ARRAY(arena, int64_t, size);
    sort_slices(all, RG_NEW_ARRAY(arena, slice_item, size), order);
    const int64_t *first = first_occurrences(arena, &all, order);

    bool sorted = rg_infer_int(ev->in, "sorted", 1);
    int64_t *kept = RG_NEW_ARRAY(arena, int64_t, size), count = 0;
    int64_t *inverse = RG_NEW_ARRAY(arena, int64_t, size);
    int64_t *tally = RG_NEW_ARRAY(arena, int64_t, size);
    for (int64_t i = 0; i < size; i++) {
        int64_t at = sorted ? order[i] : i;
        if (first[at] == at) {
            inverse[at] = count;
            kept[count++] = at;
        }
        inverse[at] = inverse[first[at]];
        tally[inverse[at]]++;
    }
    rg_eval_take(ev, dims, axis, kept, count);
    put_list(ev, 1, kept, count);
    put_list(ev, 2, inverse, size);
    put_list(ev, 3, tally, count);
    return true;
}

/* ---- NonZero ---- */

static bool infer_non_zero(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0), output = rg_shape_new(in->arena, 2);
    if (rg_shape_has_rank(input) && input.rank > 0)
        output.dims[0] = rg_dim_of(input.rank);
    return rg_infer_set_shape(in, 0, output);
}

static bool eval_non_zero(rg_eval *ev)
{
    const rg_tensor *input = rg_eval_input(ev, 0);
    if (input->rank == 0)
        return rg_eval_unsupported(ev, "a scalar, for which ONNX and onnxruntime differ");
    if (input->dtype != RG_STRING && !rg_dtype_is_number(input->dtype))
        return rg_eval_unsupported(ev, "elements of type %s", rg_dtype_name(input->dtype));

    int64_t *found = RG_NEW_ARRAY(ev->in->arena, int64_t, input->count), count = 0;
    for (int64_t i = 0; i < input->count; i++)
        if (input->dtype == RG_STRING ? ((const rg_str *)input->data)[i].length != 0
                                      : rg_tensor_real(input, i) != 0)
            found[count++] = i;

    int64_t *coordinates = rg_eval_new_output(ev, 0, RG_INTS(input->rank, count))->data;
    for (int axis = input->rank - 1; axis >= 0; axis--) {
        for (int64_t i = 0; i < count; i++) {
            coordinates[axis * count + i] = found[i] % input->dims[axis];
            found[i] /= input->dims[axis];
        }
    }
    return true;
}

const rg_op rg_search_ops[] = {
    {"TopK", .traits = RG_PURE | RG_RANKS, .infer = infer_top_k, .eval = eval_top_k,
     .means_newest = has_k_input, .axes = rg_axes_along},
    {"Unique", .traits = RG_PURE | RG_STEPS, .infer = infer_unique, .eval = eval_unique},
    {"NonZero", .traits = RG_PURE | RG_STEPS | RG_EXACT, .infer = infer_non_zero,
     .eval = eval_non_zero},
    {0},
};
