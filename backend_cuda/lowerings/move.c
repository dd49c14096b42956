/* Operators that move elements. One that keeps their order copies nothing. Indices are checked on
 * the host, so no kernel can leave its operands. */
#include "backend_cuda/lowering.h"
#include "ops/geometry/sequence.h"

/* ---- By strides ---- */

static bool lower_identity(rg_work *w, rg_eval *ev)
{
    if (!rg_eval_input(ev, 0))
        return false;
    rg_output_set(w, ev, 0, rg_input_array(w, ev, 0));
    return true;
}

static bool lower_view(rg_work *w, rg_eval *ev)
{
    const rg_view *views = rg_output_views(ev->in);
    if (!views)
        return false;
    rg_gpu_array x = rg_input_array(w, ev, 0);
    for (int i = 0; i < ev->in->node->output_count; i++)
        rg_output_set(w, ev, i, rg_gpu_through(x, &views[i]));
    return true;
}

static bool lower_concat(rg_work *w, rg_eval *ev)
{
    const rg_view *views = rg_concat_views(ev->in);
    if (!views)
        return false;
    rg_gpu_array y = rg_output_array(w, ev, 0);
    for (int i = 0; i < ev->in->node->input_count; i++)
        rg_gpu_copy(w, rg_gpu_through(y, &views[i]), rg_input_array(w, ev, i));
    return true;
}

/* `value` has one element, or is NULL for zero. */
static rg_gpu_array fill_output(rg_work *w, rg_eval *ev, const rg_tensor *value)
{
    rg_gpu_array y = rg_output_array(w, ev, 0);
    rg_gpu_copy(w, y,
                value ? rg_gpu_reshape(rg_gpu_of(w, value), (rg_ints){0})
                      : rg_gpu_number(y.dtype, 0));
    return y;
}

static bool lower_constant_of_shape(rg_work *w, rg_eval *ev)
{
    const rg_attr *value = rg_node_attr(ev->in->node, "value");
    fill_output(w, ev, value ? value->tensor : NULL);
    return true;
}

static bool lower_pad(rg_work *w, rg_eval *ev)
{
    rg_padding padding;
    if (!rg_constant_padding_of(ev, &padding) || (padding.constant && padding.constant->count != 1))
        return false;
    rg_gpu_copy(w, rg_gpu_through(fill_output(w, ev, padding.constant), &padding.target),
                rg_gpu_through(rg_input_array(w, ev, 0), &padding.source));
    return true;
}

static bool lower_trilu(rg_work *w, rg_eval *ev)
{
    const rg_tensor *k = rg_eval_input(ev, 1);
    rg_gpu_array x = rg_input_array(w, ev, 0);
    int64_t rows = x.view.dims[x.view.rank - 2], columns = x.view.dims[x.view.rank - 1];
    rg_gpu_array diagonals =
        rg_gpu_compute(w, RG_I64, RG_FN_SUB, rg_gpu_range(w, columns),
                       rg_gpu_reshape(rg_gpu_range(w, rows), RG_INTS(rows, 1)));
    rg_fn keeps = rg_infer_int(ev->in, "upper", 1) ? RG_FN_GREATER_OR_EQUAL : RG_FN_LESS_OR_EQUAL;
    rg_gpu_array edge = rg_gpu_number(RG_F64, k ? rg_tensor_real(k, 0) : 0);
    rg_gpu_select(w, rg_output_array(w, ev, 0), rg_gpu_compute(w, RG_BOOL, keeps, diagonals, edge),
                  x, rg_gpu_number(x.dtype, 0));
    return true;
}

/* ---- By indices ---- */

static bool lower_gather(rg_work *w, rg_eval *ev)
{
    rg_runs runs;
    if (!rg_gather_runs(ev, &runs))
        return false;
    rg_gpu_pick(w, runs, rg_input_array(w, ev, 0), rg_output_array(w, ev, 0));
    return true;
}

static bool lower_scatter(rg_work *w, rg_eval *ev)
{
    rg_runs runs;
    if (!rg_str_is(rg_infer_string(ev->in, "reduction", "none"), "none") ||
        !rg_scatter_runs(ev, &runs))
        return false;
    rg_gpu_array y = rg_output_array(w, ev, 0);
    rg_gpu_copy(w, y, rg_input_array(w, ev, 0));
    rg_gpu_place(w, runs, y, rg_input_array(w, ev, 2));
    return true;
}

/* ---- Sequences ---- */

static const rg_tensor *new_piece(rg_work *w, rg_eval *ev, rg_gpu_array part, int dropped_axis)
{
    int64_t dims[RG_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < part.view.rank; axis++)
        if (axis != dropped_axis)
            dims[rank++] = part.view.dims[axis];
    const rg_tensor *piece = rg_result_new(ev, part.dtype, (rg_ints){dims, rank});
    rg_result_set(w, ev, piece, part);
    return piece;
}

static bool lower_split_to_sequence(rg_work *w, rg_eval *ev)
{
    rg_cuts cuts;
    if (!rg_cuts_of(ev, &cuts))
        return false;
    rg_gpu_array x = rg_input_array(w, ev, 0);
    rg_tensors parts = {0};
    int64_t start = 0;
    for (size_t i = 0; i < cuts.lengths.count; start += cuts.lengths.items[i++]) {
        rg_gpu_array part = rg_gpu_narrow(x, cuts.axis, start, cuts.lengths.items[i], 1);
        rg_vec_push(ev->results, &parts, new_piece(w, ev, part, cuts.drops_axis ? cuts.axis : -1));
    }
    ev->outputs[0] = rg_sequence_of(parts, x.dtype);
    return true;
}

static bool lower_sequence_at(rg_work *w, rg_eval *ev)
{
    rg_datum sequence = ev->inputs[0];
    size_t at;
    if (!rg_gpu_holds(sequence.dtype) ||
        !rg_sequence_position(ev, 1, (int64_t)sequence.count - 1, &at))
        return false;
    ev->outputs[0] = rg_datum_of(new_piece(w, ev, rg_gpu_of(w, sequence.items[at]), -1));
    return true;
}

const rg_lowering rg_move_lowerings[] = {
    {lower_identity, RG_INPUT(0), RG_OPERATORS("Identity")},
    {lower_view, RG_INPUT(0),
     RG_OPERATORS("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Expand", "Tile",
                  "DepthToSpace", "SpaceToDepth", "Slice", "Split")},
    {lower_concat, RG_ALL_INPUTS, RG_OPERATORS("Concat")},
    {lower_constant_of_shape, 0, RG_OPERATORS("ConstantOfShape")},
    {lower_pad, RG_INPUT(0), RG_OPERATORS("Pad")},
    {lower_trilu, RG_INPUT(0), RG_OPERATORS("Trilu")},
    {lower_gather, RG_INPUT(0), RG_OPERATORS("Gather", "GatherElements", "GatherND")},
    {lower_scatter, RG_INPUT(0) | RG_INPUT(2), RG_OPERATORS("ScatterElements", "ScatterND")},
    {lower_split_to_sequence, RG_INPUT(0), RG_OPERATORS("SplitToSequence")},
    {lower_sequence_at, RG_INPUT(0), RG_OPERATORS("SequenceAt")},
    {0},
};
