/* Pools: each output element reduces what a window meets in one channel. A NaN in the window
 * always reaches the result. */
#include <math.h>

#include "ops/geometry/window.h"
#include "ops/kernels/accumulator.h"
#include "ops/kernels/scalar.h"
#include "ops/require.h"

typedef enum reduction { LARGEST, AVERAGE, NORM } reduction;

typedef struct pool_kind {
    rg_window_kind window; /* first, as ops/geometry/window.h reads it */
    reduction reduction;
} pool_kind;

typedef struct reducer {
    reduction reduction;
    double p;
} reducer;

static bool read_reducer(rg_eval *ev, reducer *how)
{
    const pool_kind *kind = ev->in->node->op->detail;
    *how = (reducer){kind->reduction, (double)rg_infer_int(ev->in, "p", 2)};
    return how->p > 0 || rg_eval_fail(ev, "p is not positive");
}

static double first_total(reducer how)
{
    return how.reduction == LARGEST ? -INFINITY : 0;
}

static inline double add_to_total(reducer how, double total, double x)
{
    if (how.reduction == LARGEST)
        return rg_greater(total, x);
    return total + (how.reduction == AVERAGE ? x : rg_power(fabs(x), how.p));
}

static double result_of(reducer how, double total, double count)
{
    if (how.reduction == LARGEST)
        return total;
    return how.reduction == AVERAGE ? total / count : pow(total, 1 / how.p);
}

/* ---- Sliding pools ---- */

static bool infer_pool(rg_infer *in)
{
    return rg_window_infer(in, rg_input_dim(in, 0, 1)) &&
           rg_infer_set_shape(in, 1, in->outputs[0].type.shape);
}

/* The number of terms at each stop of a tile. */
static bool count_terms(rg_eval *ev, const rg_tile *tile, double *counts)
{
    bool with_padding = rg_infer_int(ev->in, "count_include_pad", 0) != 0;
    for (int64_t i = 0; i < tile->stop_count; i++) {
        counts[i] = rg_window_taps_inside(tile->window, tile->first_stop + i, with_padding);
        if (counts[i] == 0)
            return rg_eval_unsupported(ev, "a window holds nothing but padding");
        if (with_padding && counts[i] != (double)tile->window->taps)
            return rg_eval_unsupported(ev, "ONNX's tests and onnxruntime disagree on whether "
                                           "count_include_pad counts what ceil_mode adds");
    }
    return true;
}

static void reduce_tile(const rg_tile *tile, reducer how, const double *restrict elements,
                        const double *counts, double *restrict results)
{
    for (int64_t i = 0; i < tile->stop_count; i++)
        results[i] = first_total(how);
    for (size_t at = 0; at < tile->stretches.count; at++) {
        rg_stretch stretch = tile->stretches.items[at];
        double *totals = results + stretch.stop;
        for (int64_t i = 0; i < stretch.length; i++)
            totals[i] = add_to_total(how, totals[i], elements[stretch.element + i * tile->step]);
    }
    for (int64_t i = 0; i < tile->stop_count; i++)
        results[i] = result_of(how, results[i], counts[i]);
}

static int64_t in_column_major(const rg_window *window, int64_t element)
{
    int64_t index = 0;
    for (int at = window->rank - 1; at >= 0; at--) {
        index = index * window->axes[at].image + element % window->axes[at].image;
        element /= window->axes[at].image;
    }
    return index;
}

/* Taps are visited backwards, so that the first of equal elements is the one that stays. */
static void locate_largest(const rg_tile *tile, const double *elements, const double *largest,
                           int64_t plane, bool column_major, rg_tensor *indices)
{
    const rg_window *window = tile->window;
    int64_t *found = (int64_t *)indices->data + plane * window->stops + tile->first_stop;
    for (size_t at = tile->stretches.count; at-- > 0;) {
        rg_stretch stretch = tile->stretches.items[at];
        for (int64_t i = 0; i < stretch.length; i++) {
            int64_t element = stretch.element + i * tile->step;
            if (elements[element] != largest[stretch.stop + i] && !isnan(elements[element]))
                continue;
            element += tile->first_element;
            found[stretch.stop + i] =
                plane * window->image + (column_major ? in_column_major(window, element) : element);
        }
    }
}

static bool eval_pool(rg_eval *ev)
{
    rg_window window;
    reducer how;
    if (!rg_window_of(ev, &window) || !read_reducer(ev, &how))
        return false;
    const rg_tensor *x = rg_eval_input(ev, 0);
    rg_tensor *y = rg_eval_output(ev, 0), *indices = rg_eval_output(ev, 1);
    if (y->count == 0)
        return true;

    if (!rg_eval_spend(ev, rg_window_steps(&window, x->dims[0] * x->dims[1])))
        return false;

    bool column_major = rg_infer_int(ev->in, "storage_order", 0) != 0;
    rg_tile tile = rg_tile_start(ev->in->arena, &window, 1);
    double *elements = RG_NEW_ARRAY(ev->in->arena, double, window.image);
    double *counts = RG_NEW_ARRAY(ev->in->arena, double, tile.most_stops);
    double *results = RG_NEW_ARRAY(ev->in->arena, double, tile.most_stops);
    while (rg_tile_next(&tile)) {
        if (how.reduction != NORM && !count_terms(ev, &tile, counts))
            return false;
        for (int64_t plane = 0; plane < x->dims[0] * x->dims[1]; plane++) {
            rg_tile_load(&tile, x, plane, elements);
            reduce_tile(&tile, how, elements, counts, results);
            rg_store_reals(y, plane * window.stops + tile.first_stop, 1, tile.stop_count, results);
            if (indices)
                locate_largest(&tile, elements, results, plane, column_major, indices);
        }
    }
    return true;
}

/* ---- Global pools ---- */

static bool infer_global_pool(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0);
    if (!rg_shape_has_rank(input))
        return true;
    rg_shape output = rg_shape_copy(in->arena, input);
    for (int axis = 2; axis < output.rank; axis++)
        output.dims[axis] = rg_dim_of(1);
    return rg_infer_require_rank(in, 0, 2, RG_MAX_RANK) && rg_infer_set_shape(in, 0, output);
}

static bool eval_global_pool(rg_eval *ev)
{
    reducer how;
    if (!read_reducer(ev, &how))
        return false;
    const rg_tensor *x = rg_eval_input(ev, 0);
    rg_tensor *y = rg_eval_output(ev, 0);
    int64_t size = rg_tensor_extent(x, 2, x->rank);
    for (int64_t plane = 0; plane < y->count; plane++) {
        double total = first_total(how), run[RG_RUN];
        for (int64_t done = 0; done < size; done += RG_RUN) {
            int64_t count = rg_min(RG_RUN, size - done);
            rg_load_reals(x, plane * size + done, 1, count, run);
            for (int64_t i = 0; i < count; i++)
                total = add_to_total(how, total, run[i]);
        }
        rg_tensor_set_real(y, plane, result_of(how, total, (double)size));
    }
    return true;
}

/* ---- MaxUnpool ---- */

static bool infer_max_unpool(rg_infer *in)
{
    if (rg_shape_differs(in->dims, rg_infer_shape(in, 0), rg_infer_shape(in, 1)))
        return rg_infer_fail(in, "the values and their indices differ in shape");
    if (rg_infer_has_input(in, 2))
        return rg_infer_set_shape(in, 0, rg_infer_contents(in, 2));
    return rg_window_infer(in, rg_input_dim(in, 0, 1));
}

static bool eval_max_unpool(rg_eval *ev)
{
    const rg_tensor *x = rg_eval_input(ev, 0);
    const int64_t *indices = rg_eval_input(ev, 1)->data;
    rg_tensor *y = rg_eval_output(ev, 0);
    if (!y)
        return rg_eval_fail(ev, "the output is too large");
    rg_accumulator_clear(y);
    for (int64_t i = 0; i < x->count; i++) {
        if (indices[i] < 0 || indices[i] >= y->count)
            return rg_eval_fail(ev, "index %lld is outside an output of %lld elements",
                                (long long)indices[i], (long long)y->count);
        rg_tensor_set_real(y, indices[i], rg_tensor_real(x, i));
    }
    return true;
}

/* onnxruntime leaves the dilations out when it works out SAME padding. */
static bool pool_is_disputed(rg_infer *in)
{
    const rg_attr *dilations = rg_node_attr(in->node, "dilations");
    rg_str mode = rg_infer_string(in, "auto_pad", "NOTSET");
    bool is_same = mode.length > 0 && mode.data[0] == 'S';
    for (int i = 0; is_same && dilations && i < dilations->ints.count; i++)
        if (dilations->ints.items[i] > 1)
            return true;
    return false;
}

static const pool_kind largest = {.reduction = LARGEST}, average = {.reduction = AVERAGE},
                       norm = {.reduction = NORM};
static const rg_window_kind unpool = {.transposed = true};

#define SLIDING                                                \
    .traits = RG_PURE, .infer = infer_pool, .eval = eval_pool, \
    .default_ints = rg_window_default_ints, .is_disputed = pool_is_disputed
#define GLOBAL .traits = RG_PURE, .infer = infer_global_pool, .eval = eval_global_pool

const rg_op rg_pool_ops[] = {
    {"MaxPool", SLIDING, .detail = &largest},
    {"AveragePool", SLIDING, .detail = &average},
    {"LpPool", SLIDING, .since = 2, .detail = &norm},
    {"GlobalMaxPool", GLOBAL, .detail = &largest},
    {"GlobalAveragePool", GLOBAL, .detail = &average},
    {"GlobalLpPool", GLOBAL, .since = 2, .detail = &norm},
    {"MaxUnpool", .traits = RG_PURE, .infer = infer_max_unpool, .eval = eval_max_unpool,
     .default_ints = rg_window_default_ints, .detail = &unpool},
    {0},
};
