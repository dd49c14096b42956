#include "ops/kernels/reduction.h"

#include "ir/elements.h"
#include "ops/kernels/formula.h"
#include "ops/kernels/walk.h"

double rg_real_identity(rg_fn combine)
{
    if (combine == RG_FN_ADD || combine == RG_FN_MUL)
        return combine == RG_FN_MUL;
    return combine == RG_FN_MIN ? INFINITY : -INFINITY;
}

int64_t rg_int_identity(rg_fn combine, rg_dtype dtype)
{
    if (combine == RG_FN_ADD || combine == RG_FN_MUL)
        return combine == RG_FN_MUL;
    return combine == RG_FN_MIN ? rg_int_highest(dtype) : rg_int_lowest(dtype);
}

double rg_fold_reals(rg_fn combine, double total, const double *xs, int64_t count)
{
    if (combine == RG_FN_ADD)
        for (int64_t i = 0; i < count; i++)
            total += xs[i];
    else if (combine == RG_FN_MAX)
        for (int64_t i = 0; i < count; i++)
            total = rg_greater(total, xs[i]);
    else
        for (int64_t i = 0; i < count; i++)
            total = rg_real_apply((rg_formula){combine}, total, xs[i]);
    return total;
}

rg_ints rg_reduced_dims(rg_arena *arena, rg_ints dims, rg_axis_set axes)
{
    int64_t *kept = RG_NEW_ARRAY(arena, int64_t, dims.count);
    for (int i = 0; i < dims.count; i++)
        kept[i] = axes >> i & 1 ? 1 : dims.items[i];
    return (rg_ints){kept, dims.count};
}

/* In both walks, a row either falls into one total or spreads over consecutive ones. */
static void reduce_reals(rg_walk *walk, rg_reduction how, const rg_tensor *from, rg_tensor *totals)
{
    double *total = totals->data, run[RG_RUN];
    for (int64_t i = 0; i < totals->count; i++)
        total[i] = rg_real_identity(how.combine);
    for (rg_walk_start(walk); walk->length; rg_walk_next(walk)) {
        double *into = total + walk->offset[1];
        rg_load_reals(from, walk->offset[0], walk->step[0], walk->length, run);
        rg_apply_reals((rg_formula){how.prepare}, run, NULL, walk->length);
        if (walk->step[1] == 0)
            *into = rg_fold_reals(how.combine, *into, run, walk->length);
        else
            rg_apply_reals((rg_formula){how.combine}, into, run, walk->length);
    }
}

static void reduce_ints(rg_walk *walk, rg_reduction how, const rg_tensor *from, rg_tensor *totals)
{
    int64_t *total = totals->data, run[RG_RUN];
    bool is_u64 = from->dtype == RG_U64;
    for (int64_t i = 0; i < totals->count; i++)
        total[i] = rg_int_identity(how.combine, from->dtype);
    for (rg_walk_start(walk); walk->length; rg_walk_next(walk)) {
        rg_load_ints(from, walk->offset[0], walk->step[0], walk->length, run);
        rg_apply_ints(how.prepare, is_u64, run, NULL, walk->length);
        for (int64_t i = 0; i < walk->length; i++) {
            int64_t *into = total + walk->offset[1] + i * walk->step[1];
            *into = rg_int_apply(how.combine, *into, run[i], is_u64);
        }
    }
}

void rg_reduce(rg_arena *scratch, rg_reduction reduction, const rg_tensor *from, rg_tensor *to)
{
    if (to->count == 0)
        return;
    rg_ints dims = rg_tensor_dims(from), kept = rg_reduced_dims(scratch, dims, reduction.axes);
    rg_walk walk;
    rg_walk_init(&walk, dims, RG_RUN);
    rg_walk_add_broadcast(&walk, dims);
    rg_walk_add_broadcast(&walk, kept);

    bool is_exact = !rg_dtype_is_float(from->dtype) && rg_fn_takes_ints(reduction.combine) &&
                    rg_fn_takes_ints(reduction.finish);
    rg_dtype wide = !is_exact ? RG_F64 : from->dtype == RG_U64 ? RG_U64 : RG_I64;
    rg_tensor *totals = rg_tensor_new(scratch, wide, rg_tensor_dims(to));
    (is_exact ? reduce_ints : reduce_reals)(&walk, reduction, from, totals);

    /* The mean of nothing is not defined: it is NaN for floats and 0 for integers. */
    int64_t terms = from->count / to->count;
    if (reduction.is_mean && (terms > 0 || !is_exact))
        rg_apply((rg_formula){RG_FN_DIV}, totals, rg_tensor_from_real(scratch, wide, (double)terms),
                 totals);
    rg_apply((rg_formula){reduction.finish}, totals, NULL, to);
}

bool rg_listed_axes_or_all(rg_infer *in, rg_axis_set *set)
{
    rg_ints axes = {0};
    rg_infer_ints(in, "axes", &axes);
    if (!rg_infer_axes(in, axes, rg_infer_shape(in, 0).rank, &axes))
        return false;
    *set = axes.count ? 0 : ~(rg_axis_set)0;
    for (int i = 0; i < axes.count; i++)
        *set |= (rg_axis_set)1 << axes.items[i];
    return true;
}

rg_fibers rg_fibers_through(rg_ints dims, int from, int to)
{
    rg_fibers fibers = {1, 1, 1};
    for (int i = 0; i < dims.count; i++)
        if (dims.items[i] == 0)
            return (rg_fibers){.stride = 1};
    for (int i = 0; i < dims.count; i++) {
        *(i >= from && i < to ? &fibers.length : &fibers.count) *= dims.items[i];
        fibers.stride *= i >= to ? dims.items[i] : 1;
    }
    return fibers;
}

rg_fibers rg_axis_fibers(rg_infer *in, bool flatten)
{
    rg_ints dims = {0};
    rg_shape_to_ints(in->arena, rg_infer_shape(in, 0), &dims);
    int axis = (int)rg_infer_int(in, "axis", 0);
    axis += axis < 0 ? dims.count : 0;
    return rg_fibers_through(dims, axis, flatten ? dims.count : axis + 1);
}

rg_fibers rg_softmax_fibers(rg_infer *in)
{
    return rg_axis_fibers(in, in->schema->since < 13);
}

static void subtract(double *xs, int64_t count, double amount)
{
    for (int64_t i = 0; i < count; i++)
        xs[i] -= amount;
}

void rg_softmax(double *xs, int64_t count)
{
    subtract(xs, count, rg_fold_reals(RG_FN_MAX, -INFINITY, xs, count));
    rg_apply_reals((rg_formula){RG_FN_EXP}, xs, NULL, count);
    double scale = 1 / rg_fold_reals(RG_FN_ADD, 0, xs, count);
    for (int64_t i = 0; i < count; i++)
        xs[i] *= scale;
}

void rg_log_softmax(double *xs, int64_t count)
{
    subtract(xs, count, rg_fold_reals(RG_FN_MAX, -INFINITY, xs, count));

    /* The largest terms are 1 each. Summed apart from them, tiny ones are not rounded away. */
    double ones = 0, rest = 0;
    for (int64_t i = 0; i < count; i++)
        *(xs[i] == 0 ? &ones : &rest) += exp(xs[i]);
    subtract(xs, count, log1p(ones - 1 + rest));
}

rg_moments rg_moments_of(const double *xs, int64_t count, bool centered)
{
    double mean = centered ? rg_fold_reals(RG_FN_ADD, 0, xs, count) / (double)count : 0, sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (xs[i] - mean) * (xs[i] - mean);
    return (rg_moments){mean, sum / (double)count};
}

bool rg_infer_along_axis(rg_infer *in)
{
    rg_shape shape = rg_infer_shape(in, 0);
    int axis;
    if (rg_shape_has_rank(shape) &&
        !rg_infer_axis(in, rg_infer_int(in, "axis", 0), shape.rank, &axis))
        return false;
    return rg_infer_same_shape(in);
}
