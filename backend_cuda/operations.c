/* Turns the operations of backend_cuda/array.h into launches. */
#include "backend_cuda/array.h"
#include "ops/kernels/walk.h"

/* A fold is cut into parts of this many terms, until a GPU has enough jobs. */
enum { TERMS_PER_JOB = 16, ENOUGH_JOBS = 1 << 20 };

_Static_assert(RG_LAUNCH_RANK >= RG_MAX_RANK + 2, "either group of axes may gain one");

typedef rg_gpu_array operand_list[RG_LAUNCH_OPERANDS];

/* ---- Launches ---- */

static int64_t broadcast_stride(const rg_view *view, int rank, int axis)
{
    int own = axis - (rank - view->rank);
    return own < 0 || view->dims[own] == 1 ? 0 : view->strides[own];
}

rg_view rg_broadcast_shape(const rg_view *x, const rg_view *y)
{
    rg_view shape = x->rank >= y->rank ? *x : *y;
    const rg_view *other = x->rank >= y->rank ? y : x;
    for (int i = 1; i <= other->rank; i++)
        if (other->dims[other->rank - i] != 1)
            shape.dims[shape.rank - i] = other->dims[other->rank - i];
    return shape;
}

/* Appends these axes of the index space, merged where they can be. Returns their product. */
static int64_t add_axes(rg_launch *launch, const operand_list operands, rg_ints dims,
                        rg_axis_set axes)
{
    int64_t sizes[RG_MAX_RANK], strides[RG_MAX_RANK], count = 1;
    for (int axis = 0; axis < dims.count; axis++) {
        sizes[axis] = axes >> axis & 1 ? dims.items[axis] : 1;
        count *= sizes[axis];
    }
    rg_walk walk;
    rg_walk_init(&walk, (rg_ints){sizes, dims.count}, INT64_MAX);
    for (int i = 0; i < RG_LAUNCH_OPERANDS; i++) {
        for (int axis = 0; axis < dims.count; axis++)
            strides[axis] = broadcast_stride(&operands[i].view, dims.count, axis);
        rg_walk_add(&walk, 0, strides);
    }
    rg_walk_start(&walk);
    for (int axis = 0; count > 0 && axis < walk.rank; axis++) {
        rg_launch_axis *added = &launch->axes[launch->rank++];
        added->size = walk.dims[axis];
        for (int i = 0; i < RG_LAUNCH_OPERANDS; i++)
            added->strides[i] = walk.strides[i][axis];
    }
    return count;
}

/* Launches `parts` jobs, or else one, for each index of the axes that are not `inner`. */
static void run(rg_work *w, rg_launch launch, const operand_list operands, rg_ints dims,
                rg_axis_set inner)
{
    if (w->failed)
        return;
    for (int i = 0; i < RG_LAUNCH_OPERANDS; i++)
        launch.operands[i] =
            (rg_launch_operand){rg_gpu_address(operands[i]), operands[i].bits, operands[i].dtype,
                                (int)rg_dtype_size(operands[i].dtype)};
    launch.count = add_axes(&launch, operands, dims, ~inner) * rg_max(launch.parts, 1);
    launch.outer_rank = launch.rank;
    launch.terms = add_axes(&launch, operands, dims, inner);
    w->failed = launch.count > 0 && !w->device->launch(w->device, &launch, w->error);
}

/* ---- Moving elements ---- */

rg_gpu_array rg_gpu_range(rg_work *w, int64_t count)
{
    rg_gpu_array range = rg_gpu_new(w, RG_I64, RG_INTS(count));
    run(w, (rg_launch){RG_KERNEL_NUMBER}, (operand_list){range}, RG_DIMS(range), 0);
    return range;
}

void rg_gpu_copy(rg_work *w, rg_gpu_array to, rg_gpu_array from)
{
    if (to.dtype == from.dtype)
        run(w, (rg_launch){RG_KERNEL_COPY}, (operand_list){to, from}, RG_DIMS(to), 0);
    else
        rg_gpu_apply(w, to, (rg_formula){RG_FN_COPY}, from, RG_NO_ARRAY);
}

void rg_gpu_select(rg_work *w, rg_gpu_array to, rg_gpu_array condition, rg_gpu_array yes,
                   rg_gpu_array no)
{
    run(w, (rg_launch){RG_KERNEL_SELECT}, (operand_list){to, yes, no, condition}, RG_DIMS(to), 0);
}

/* Both arrays are seen as one run for each index, and the kernel adds the offsets to one of them.
 */
static void move_runs(rg_work *w, rg_kernel kernel, rg_runs runs, rg_gpu_array data,
                      rg_gpu_array packed)
{
    rg_tensor offsets = {RG_I64, 2, (int64_t[]){runs.count, 1}, runs.count, runs.offsets};
    data = rg_gpu_reshape(data, RG_INTS(runs.run));
    packed = rg_gpu_reshape(packed, RG_INTS(runs.count, runs.run));
    bool reads = kernel == RG_KERNEL_PICK;
    run(w, (rg_launch){kernel},
        (operand_list){reads ? packed : data, reads ? data : packed, rg_gpu_of(w, &offsets)},
        RG_DIMS(packed), 0);
}

void rg_gpu_pick(rg_work *w, rg_runs runs, rg_gpu_array data, rg_gpu_array to)
{
    move_runs(w, RG_KERNEL_PICK, runs, data, to);
}

/* Jobs have no order, so of the runs for one place all but the last are struck out. */
void rg_gpu_place(rg_work *w, rg_runs runs, rg_gpu_array data, rg_gpu_array from)
{
    if (runs.count == 0)
        return;
    bool *is_taken = RG_NEW_ARRAY(w->scratch, bool, rg_gpu_count(data) / runs.run);
    runs.offsets = RG_COPY_ARRAY(w->scratch, int64_t, runs.offsets, runs.count);
    for (int64_t i = runs.count - 1; i >= 0; i--) {
        bool *taken = &is_taken[runs.offsets[i] / runs.run];
        runs.offsets[i] = *taken ? -1 : runs.offsets[i];
        *taken = true;
    }
    move_runs(w, RG_KERNEL_PLACE, runs, data, from);
}

/* ---- Arithmetic ---- */

static rg_launch arithmetic(rg_kernel kernel, rg_formula formula, rg_dtype x, rg_dtype y)
{
    return (rg_launch){
        kernel,
        .is_exact = !rg_dtype_is_float(x) && !rg_dtype_is_float(y) && rg_fn_takes_ints(formula.fn),
        .is_u64 = (y ? y : x) == RG_U64,
        .formula = formula,
    };
}

bool rg_gpu_apply(rg_work *w, rg_gpu_array to, rg_formula formula, rg_gpu_array x, rg_gpu_array y)
{
    rg_launch launch = arithmetic(RG_KERNEL_APPLY, formula, x.dtype, y.dtype);
    launch.is_exact &= x.dtype != RG_U64 || !rg_dtype_is_float(to.dtype);

    rg_gpu_array flag = RG_NO_ARRAY;
    if (launch.is_exact && (rg_int_divides_by_zero(formula.fn, 0, 0, false) ||
                            rg_int_divides_by_zero(formula.fn, 0, -1, false)))
        flag = rg_gpu_dense(w, rg_gpu_number(RG_BOOL, 0), RG_BOOL);
    run(w, launch, (operand_list){to, x, y, flag}, RG_DIMS(to), 0);

    uint8_t is_raised = 0;
    if (flag.data && !w->failed)
        w->failed = !w->device->download(w->device, &is_raised, flag.data, 1, w->error);
    return !is_raised;
}

void rg_gpu_update(rg_work *w, rg_gpu_array x, rg_fn fn, rg_gpu_array y)
{
    rg_gpu_apply(w, x, (rg_formula){fn}, x, y);
}

rg_gpu_array rg_gpu_compute(rg_work *w, rg_dtype dtype, rg_fn fn, rg_gpu_array x, rg_gpu_array y)
{
    rg_view shape = rg_broadcast_shape(&x.view, &y.view);
    rg_gpu_array result = rg_gpu_new(w, dtype, rg_view_dims(&shape));
    rg_gpu_apply(w, result, (rg_formula){fn}, x, y);
    return result;
}

/* ---- Folds ---- */

static void set_combine(rg_launch *launch, rg_fn combine, rg_dtype dtype)
{
    launch->combine = combine;
    launch->is_exact &= rg_fn_takes_ints(combine);
    if (launch->is_exact)
        launch->identity.integer = rg_int_identity(combine, dtype);
    else
        launch->identity.real = rg_real_identity(combine);
}

/* Folds into [count, parts], and then folds the parts in the same way, until one is left. */
static rg_gpu_array fold(rg_work *w, rg_launch launch, rg_gpu_array x, rg_gpu_array y,
                         rg_axis_set axes, int64_t count, int64_t terms)
{
    rg_dtype wide = !launch.is_exact ? RG_F64 : launch.is_u64 ? RG_U64 : RG_I64;
    launch.parts = rg_max(rg_min(terms / TERMS_PER_JOB, ENOUGH_JOBS / rg_max(count, 1)), 1);
    rg_gpu_array totals = rg_gpu_new(w, wide, RG_INTS(count, launch.parts));
    rg_view shape = rg_broadcast_shape(&x.view, &y.view);
    run(w, launch, (operand_list){rg_gpu_reshape(totals, (rg_ints){0}), x, y}, rg_view_dims(&shape),
        axes);

    launch.formula = (rg_formula){RG_FN_COPY};
    return launch.parts == 1 ? totals
                             : fold(w, launch, totals, RG_NO_ARRAY, 1 << 1, count, launch.parts);
}

rg_gpu_array rg_gpu_reduce(rg_work *w, rg_reduction reduction, rg_gpu_array x, rg_gpu_array y)
{
    rg_launch launch =
        arithmetic(RG_KERNEL_FOLD, (rg_formula){reduction.prepare}, x.dtype, y.dtype);
    launch.is_exact &= rg_fn_takes_ints(reduction.finish);
    set_combine(&launch, reduction.combine, x.dtype);

    rg_view shape = rg_broadcast_shape(&x.view, &y.view);
    int64_t count = 1, terms = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        *(reduction.axes >> axis & 1 ? &terms : &count) *= shape.dims[axis];
    rg_gpu_array totals =
        rg_gpu_reshape(fold(w, launch, x, y, reduction.axes, count, terms),
                       rg_reduced_dims(w->scratch, rg_view_dims(&shape), reduction.axes));

    /* The mean of nothing is NaN for floats and 0 for integers. */
    if (reduction.is_mean && (terms > 0 || !launch.is_exact))
        rg_gpu_update(w, totals, RG_FN_DIV, rg_gpu_number(totals.dtype, (double)terms));
    if (reduction.finish != RG_FN_COPY)
        rg_gpu_update(w, totals, reduction.finish, RG_NO_ARRAY);
    return totals;
}

void rg_gpu_scan(rg_work *w, rg_gpu_array to, rg_fn combine, rg_gpu_array x, int axis,
                 bool is_exclusive)
{
    rg_launch launch = arithmetic(RG_KERNEL_SCAN, (rg_formula){RG_FN_COPY}, x.dtype, x.dtype);
    set_combine(&launch, combine, x.dtype);
    launch.is_exclusive = is_exclusive;
    if (rg_gpu_count(to) > 0)
        run(w, launch, (operand_list){to, x}, RG_DIMS(to), (rg_axis_set)1 << axis);
}
