/* Operators that copy their data and then update the elements that another input points at. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "ops/eval.h"
#include "ops/geometry/indexing.h"

/* ---- Reductions ---- */

typedef enum reduction { REPLACE, ADD, MUL, MAX, MIN, MEAN, REDUCTION_COUNT } reduction;

/* Holds any sum of signed or unsigned 64-bit elements. */
__extension__ typedef __int128 wide_int;

static reduction reduction_of(const rg_infer *in)
{
    static const char *const names[] = {"none", "add", "mul", "max", "min", "mean"};
    rg_str name = rg_infer_string(in, "reduction", names[REPLACE]);
    reduction how = REPLACE;
    while (how < REDUCTION_COUNT && !rg_str_is(name, names[how]))
        how++;
    return how;
}

/* An update, and the element of the data that it goes to. */
typedef struct update {
    int64_t target, source;
} update;

static int compare_updates(const void *left, const void *right)
{
    const update *a = left, *b = right;
    if (a->target != b->target)
        return a->target < b->target ? -1 : 1;
    return (a->source > b->source) - (a->source < b->source);
}

static void reduce_reals(reduction how, rg_tensor *data, const rg_tensor *updates,
                         const update *group, int64_t count)
{
    long double total = rg_tensor_real(data, group->target);
    for (int64_t i = 0; i < count; i++) {
        double next = rg_tensor_real(updates, group[i].source);
        if (how == ADD || how == MEAN)
            total += next;
        else if (how == MUL)
            total *= next;
        else if (isnan(next) || (how == MAX ? next > total : next < total))
            total = next;
    }
    rg_tensor_set_real(data, group->target, (double)(how == MEAN ? total / (count + 1) : total));
}

static wide_int wide_element(const rg_tensor *tensor, int64_t at)
{
    int64_t bits = rg_tensor_int(tensor, at);
    return tensor->dtype == RG_U64 ? (wide_int)(uint64_t)bits : bits;
}

static void reduce_integers(reduction how, rg_tensor *data, const rg_tensor *updates,
                            const update *group, int64_t count)
{
    wide_int total = wide_element(data, group->target);
    for (int64_t i = 0; i < count; i++) {
        wide_int next = wide_element(updates, group[i].source);
        if (how == ADD || how == MEAN)
            total += next;
        else if (how == MUL)
            total = (uint64_t)total * (uint64_t)next;
        else if (how == MAX ? next > total : next < total)
            total = next;
    }
    if (how == MEAN)
        total = total / (count + 1) - (total % (count + 1) < 0);
    rg_tensor_set_int(data, group->target, (int64_t)(uint64_t)total);
}

/* Updates are grouped by their target, so that each element is rounded once. */
static void reduce(rg_arena *arena, reduction how, rg_runs runs, rg_tensor *data,
                   const rg_tensor *updates)
{
    update *sorted = RG_NEW_ARRAY(arena, update, updates->count);
    for (int64_t i = 0; i < updates->count; i++)
        sorted[i] = (update){runs.offsets[i / runs.run] + i % runs.run, i};
    qsort(sorted, (size_t)updates->count, sizeof *sorted, compare_updates);

    for (int64_t first = 0, end = 0; first < updates->count; first = end) {
        while (end < updates->count && sorted[end].target == sorted[first].target)
            end++;
        if (rg_dtype_is_float(data->dtype))
            reduce_reals(how, data, updates, &sorted[first], end - first);
        else
            reduce_integers(how, data, updates, &sorted[first], end - first);
    }
}

static bool scatter(rg_eval *ev, rg_runs runs, const rg_tensor *updates)
{
    rg_tensor *output = rg_eval_output(ev, 0);
    reduction how = reduction_of(ev->in);
    if (how != REPLACE && !rg_dtype_is_number(output->dtype))
        return rg_eval_unsupported(ev, "a reduction of %s elements", rg_dtype_name(output->dtype));
    if (output->count)
        memcpy(output->data, rg_eval_input(ev, 0)->data, rg_tensor_bytes(output));
    if (how == REPLACE)
        rg_runs_write(runs, output, updates);
    else
        reduce(ev->in->arena, how, runs, output, updates);
    return true;
}

/* ---- ScatterElements and ScatterND ---- */

/* Input `index` must have the shape `expected`. */
static bool require_updates(rg_infer *in, int index, rg_shape expected)
{
    rg_shape updates = rg_infer_shape(in, index);
    if (!rg_shape_has_rank(updates) || !rg_shape_has_rank(expected))
        return true;
    if (updates.rank != expected.rank)
        return rg_infer_fail(in, "the updates have rank %d, not %d", updates.rank, expected.rank);
    for (int axis = 0; axis < updates.rank; axis++) {
        rg_dim size = updates.dims[axis];
        if (!rg_infer_unify(in, &size, expected.dims[axis], "the updates and what they replace"))
            return false;
    }
    return true;
}

static bool require_reduction(rg_infer *in)
{
    if (reduction_of(in) == REDUCTION_COUNT)
        return rg_infer_fail(in, "reduction must be none, add, mul, max, min or mean");
    if (reduction_of(in) == MEAN && rg_infer_dtype(in, 0) == RG_BOOL)
        return rg_infer_fail(in, "booleans have no mean");
    return true;
}

static bool infer_scatter_elements(rg_infer *in)
{
    rg_shape indices = rg_infer_shape(in, 1);
    return require_reduction(in) && rg_infer_element_indices(in, indices) &&
           require_updates(in, 2, indices) && rg_infer_same_shape(in);
}

static bool infer_scatter_nd(rg_infer *in)
{
    rg_shape picked;
    return require_reduction(in) && rg_infer_tuple_indices(in, 0, &picked) &&
           require_updates(in, 2, picked) && rg_infer_same_shape(in);
}

bool rg_scatter_runs(rg_eval *ev, rg_runs *runs)
{
    rg_ints dims = rg_tensor_dims(rg_eval_input(ev, 0));
    const rg_tensor *indices = rg_eval_input(ev, 1);
    if (ev->in->node->op->infer == infer_scatter_nd)
        return rg_runs_of_tuples(ev->in, dims, indices, 0, runs);
    int axis;
    return rg_infer_axis(ev->in, rg_infer_int(ev->in, "axis", 0), dims.count, &axis) &&
           rg_runs_of_elements(ev->in, dims, indices, axis, runs);
}

static bool eval_scatter(rg_eval *ev)
{
    rg_runs runs;
    return rg_scatter_runs(ev, &runs) && scatter(ev, runs, rg_eval_input(ev, 2));
}

/* ---- TensorScatter ---- */

static bool is_mode(const rg_infer *in, const char *mode)
{
    return rg_str_is(rg_infer_string(in, "mode", "linear"), mode);
}

static bool sequence_axis(rg_infer *in, int *axis)
{
    if (!rg_infer_axis(in, rg_infer_int(in, "axis", -2), rg_infer_shape(in, 0).rank, axis))
        return false;
    return *axis > 0 || rg_infer_fail(in, "axis must not be the batch's");
}

static bool infer_tensor_scatter(rg_infer *in)
{
    rg_shape cache = rg_infer_shape(in, 0), starts = rg_infer_shape(in, 2);
    int axis;
    if (!is_mode(in, "linear") && !is_mode(in, "circular"))
        return rg_infer_fail(in, "mode must be linear or circular");
    if (!rg_shape_has_rank(cache))
        return true;
    if (!sequence_axis(in, &axis) || !rg_infer_require_rank(in, 2, 1, 1))
        return false;

    rg_shape updated = rg_shape_copy(in->arena, cache);
    updated.dims[axis] = RG_UNKNOWN_DIM;
    if (rg_shape_has_rank(starts) &&
        !rg_infer_unify(in, &updated.dims[0], starts.dims[0], "the batch and the write indices"))
        return false;
    return require_updates(in, 1, updated) && rg_infer_same_shape(in);
}

static bool eval_tensor_scatter(rg_eval *ev)
{
    const rg_tensor *cache = rg_eval_input(ev, 0), *updates = rg_eval_input(ev, 1);
    const rg_tensor *starts = rg_eval_input(ev, 2);
    int axis;
    if (!sequence_axis(ev->in, &axis))
        return false;
    rg_lanes lanes = rg_lanes_of(rg_tensor_dims(cache), axis);
    int64_t length = updates->dims[axis], per_batch = rg_tensor_extent(cache, 1, axis);
    int64_t latest = is_mode(ev->in, "circular") ? INT64_MAX : lanes.size - length;
    if (length > lanes.size)
        return rg_eval_fail(ev, "the update is longer than the cache");

    rg_runs runs = rg_runs_new(ev->in->arena, lanes.outer * length, lanes.inner);
    for (int64_t i = 0; i < runs.count; i++) {
        int64_t lane = i / length, start = starts ? rg_tensor_int(starts, lane / per_batch) : 0;
        if (start < 0 || start > latest)
            return rg_eval_fail(ev, "an update at %" PRId64 " does not fit the cache", start);
        int64_t position = (start % lanes.size + i % length) % lanes.size;
        runs.offsets[i] = (lane * lanes.size + position) * lanes.inner;
    }
    return scatter(ev, runs, updates);
}

const rg_op rg_scatter_ops[] = {
    {"Scatter", .traits = RG_PURE | RG_MOVES_DATA, .infer = infer_scatter_elements,
     .eval = eval_scatter},
    {"ScatterElements", .traits = RG_PURE | RG_SELECTS, .infer = infer_scatter_elements,
     .eval = eval_scatter},
    {"ScatterND", .traits = RG_PURE | RG_SELECTS, .infer = infer_scatter_nd, .eval = eval_scatter},
    {"TensorScatter", .traits = RG_PURE | RG_MOVES_DATA, .infer = infer_tensor_scatter,
     .eval = eval_tensor_scatter},
    {0},
};
