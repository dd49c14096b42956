/* Reductions, the positions of extremes, and cumulative folds. */
#include "backend_cuda/lowering.h"

static bool lower_reduce(rg_work *w, rg_eval *ev)
{
    rg_reduction reduction;
    if (!rg_reduction_of(ev->in, &reduction))
        return false;
    rg_output_set(w, ev, 0, rg_gpu_reduce(w, reduction, rg_input_array(w, ev, 0), RG_NO_ARRAY));
    return true;
}

/* The first or last position that holds the extreme, which is NaN if any element is. */
static bool lower_position(rg_work *w, rg_eval *ev)
{
    rg_fibers fibers = rg_axis_fibers(ev->in, false);
    if (fibers.count == 0)
        return false;
    rg_reduction extreme = *(const rg_reduction *)ev->in->node->op->detail;
    extreme.axes = 1 << 1;
    rg_gpu_array x = rg_gpu_of_fibers(rg_input_array(w, ev, 0), fibers);
    rg_gpu_array hits =
        rg_gpu_compute(w, RG_BOOL, RG_FN_EQUAL, x, rg_gpu_reduce(w, extreme, x, RG_NO_ARRAY));
    rg_gpu_update(w, hits, RG_FN_OR, rg_gpu_compute(w, RG_BOOL, RG_FN_IS_NAN, x, RG_NO_ARRAY));

    bool is_last = rg_infer_int(ev->in, "select_last_index", 0);
    rg_gpu_array positions = rg_gpu_new(w, RG_I64, RG_DIMS(x));
    rg_gpu_select(w, positions, hits,
                  rg_gpu_reshape(rg_gpu_range(w, fibers.length), RG_INTS(fibers.length, 1)),
                  rg_gpu_number(RG_I64, is_last ? 0 : (double)fibers.length));
    rg_reduction end = {is_last ? RG_FN_MAX : RG_FN_MIN, .axes = extreme.axes};
    rg_output_set(w, ev, 0, rg_gpu_reduce(w, end, positions, RG_NO_ARRAY));
    return true;
}

static bool lower_cumulative(rg_work *w, rg_eval *ev)
{
    int axis;
    if (!rg_cumulative_axis(ev->in, &axis) || axis < 0)
        return false;
    rg_gpu_array x = rg_input_array(w, ev, 0), y = rg_output_array(w, ev, 0);
    if (rg_infer_int(ev->in, "reverse", 0)) {
        int64_t length = x.view.dims[axis];
        x = rg_gpu_narrow(x, axis, length - 1, length, -1);
        y = rg_gpu_narrow(y, axis, length - 1, length, -1);
    }
    const rg_reduction *how = ev->in->node->op->detail;
    rg_gpu_scan(w, y, how->combine, x, axis, rg_infer_int(ev->in, "exclusive", 0));
    return true;
}

const rg_lowering rg_reduce_lowerings[] = {
    {lower_reduce, RG_INPUT(0),
     RG_OPERATORS("ReduceSum", "ReduceMean", "ReduceProd", "ReduceMin", "ReduceMax",
                  "ReduceSumSquare", "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp")},
    {lower_position, RG_INPUT(0), RG_OPERATORS("ArgMax", "ArgMin")},
    {lower_cumulative, RG_INPUT(0), RG_OPERATORS("CumSum", "CumProd", "LogCumSumExp")},
    {0},
};
