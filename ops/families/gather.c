/* Operators that read the elements that another input points at. */
#include <inttypes.h>

#include "ops/axes.h"
#include "ops/eval.h"
#include "ops/geometry/indexing.h"

static bool data_axis(rg_infer *in, int *axis)
{
    return rg_infer_axis(in, rg_infer_int(in, "axis", 0), rg_infer_shape(in, 0).rank, axis);
}

static bool read_picks(rg_eval *ev, rg_runs runs)
{
    rg_runs_read(runs, rg_eval_input(ev, 0), rg_eval_output(ev, 0));
    return true;
}

/* ---- Gather ---- */

/* An index that is out of range is left for a run to report. */
static bool gather_contents(rg_infer *in, int axis)
{
    int64_t count = rg_shape_static_count(in->outputs[0].type.shape);
    rg_ints dims, indices;
    if (count <= 0 || count > RG_MAX_CONTENTS || !in->inputs[0]->contents ||
        !rg_shape_to_ints(in->arena, rg_infer_shape(in, 0), &dims) ||
        !rg_shape_to_ints(in->arena, rg_infer_contents(in, 1), &indices))
        return true;

    rg_lanes lanes = rg_lanes_of(dims, axis);
    int64_t *positions = RG_NEW_ARRAY(in->arena, int64_t, indices.count);
    for (int i = 0; i < indices.count; i++) {
        positions[i] = indices.items[i] + (indices.items[i] < 0 ? lanes.size : 0);
        if (positions[i] < 0 || positions[i] >= lanes.size)
            return true;
    }
    rg_runs runs = rg_runs_along(in->arena, lanes, positions, indices.count);
    rg_shape data = rg_infer_contents(in, 0), contents = rg_shape_new(in->arena, (int)count);
    for (int i = 0; i < count; i++)
        contents.dims[i] = data.dims[runs.offsets[i / runs.run] + i % runs.run];
    return rg_infer_set_contents(in, 0, contents);
}

static bool infer_gather(rg_infer *in)
{
    rg_shape data = rg_infer_shape(in, 0), indices = rg_infer_shape(in, 1);
    int axis;
    if (!rg_shape_has_rank(data) || !rg_shape_has_rank(indices))
        return true;
    if (!data_axis(in, &axis))
        return false;
    return rg_infer_set_shape(in, 0, rg_gathered_shape(in->arena, data, axis, indices)) &&
           gather_contents(in, axis);
}

/* Of each block of strings that an index picks, onnxruntime copies only the first. */
static bool gather_is_disputed(rg_infer *in)
{
    rg_shape data = rg_infer_shape(in, 0);
    int axis;
    if (rg_infer_dtype(in, 0) != RG_STRING)
        return false;
    if (!rg_shape_has_rank(data) || !data_axis(in, &axis))
        return true;
    while (++axis < data.rank)
        if (!rg_dim_is(data.dims[axis], 1))
            return true;
    return false;
}

/* Strings keep their layout, since another may be disputed. */
static bool gather_axes(rg_infer *in, rg_axes *axes)
{
    return rg_infer_dtype(in, 0) != RG_STRING && rg_axes_along(in, axes);
}

/* ---- GatherElements and GatherND ---- */

static bool infer_gather_elements(rg_infer *in)
{
    rg_shape indices = rg_infer_shape(in, 1);
    return rg_infer_element_indices(in, indices) && rg_infer_set_shape(in, 0, indices);
}

static bool infer_gather_nd(rg_infer *in)
{
    rg_shape output;
    return rg_infer_tuple_indices(in, rg_infer_int(in, "batch_dims", 0), &output) &&
           rg_infer_set_shape(in, 0, output);
}

bool rg_gather_runs(rg_eval *ev, rg_runs *runs)
{
    rg_infer *in = ev->in;
    rg_ints dims = rg_tensor_dims(rg_eval_input(ev, 0));
    const rg_tensor *indices = rg_eval_input(ev, 1);
    if (in->node->op->infer == infer_gather_nd)
        return rg_runs_of_tuples(in, dims, indices, (int)rg_infer_int(in, "batch_dims", 0), runs);

    int axis;
    if (!data_axis(in, &axis))
        return false;
    if (in->node->op->infer == infer_gather_elements)
        return rg_runs_of_elements(in, dims, indices, axis, runs);

    int64_t *positions = rg_tensor_ints(in->arena, indices);
    if (!rg_check_indices(in, positions, indices->count, dims.items[axis]))
        return false;
    *runs = rg_runs_along(in->arena, rg_lanes_of(dims, axis), positions, indices->count);
    return true;
}

static bool eval_gather(rg_eval *ev)
{
    rg_runs runs;
    return rg_gather_runs(ev, &runs) && read_picks(ev, runs);
}

/* ---- Compress ---- */

static bool infer_compress(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0);
    int axis;
    if (!rg_infer_require_rank(in, 1, 1, 1))
        return false;
    if (!rg_infer_given(in, "axis"))
        return rg_infer_set_shape(in, 0, rg_shape_new(in->arena, 1));
    if (!rg_shape_has_rank(input))
        return true;
    if (!data_axis(in, &axis))
        return false;
    rg_shape output = rg_shape_copy(in->arena, input);
    output.dims[axis] = RG_UNKNOWN_DIM;
    return rg_infer_set_shape(in, 0, output);
}

static bool eval_compress(rg_eval *ev)
{
    const rg_tensor *condition = rg_eval_input(ev, 1);
    rg_ints dims;
    int axis;
    if (!rg_axis_or_flat(ev->in, rg_eval_input(ev, 0), &dims, &axis))
        return false;
    int64_t *positions = rg_tensor_ints(ev->in->arena, condition), count = 0;
    for (int64_t i = 0; i < condition->count; i++)
        if (positions[i])
            positions[count++] = i;
    if (!rg_check_indices(ev->in, positions, count, dims.items[axis]))
        return false;
    rg_eval_take(ev, dims, axis, positions, count);
    return true;
}

/* ---- ReverseSequence ---- */

static bool infer_reverse_sequence(rg_infer *in)
{
    int64_t batch_axis = rg_infer_int(in, "batch_axis", 1);
    if ((batch_axis != 0 && batch_axis != 1) || rg_infer_int(in, "time_axis", 0) != !batch_axis)
        return rg_infer_fail(in, "of batch_axis and time_axis, one must be 0 and the other 1");
    if (!rg_infer_require_rank(in, 0, 2, RG_MAX_RANK) || !rg_infer_require_rank(in, 1, 1, 1))
        return false;
    rg_shape input = rg_infer_shape(in, 0), lengths = rg_infer_shape(in, 1);
    if (rg_shape_has_rank(input) && rg_shape_has_rank(lengths)) {
        rg_dim batch = input.dims[batch_axis];
        if (!rg_infer_unify(in, &batch, lengths.dims[0], "the batch and the number of lengths"))
            return false;
    }
    return rg_infer_same_shape(in);
}

static bool eval_reverse_sequence(rg_eval *ev)
{
    const rg_tensor *input = rg_eval_input(ev, 0);
    const int64_t *lengths = rg_tensor_ints(ev->in->arena, rg_eval_input(ev, 1));
    int64_t time_axis = rg_infer_int(ev->in, "time_axis", 0), steps = input->dims[time_axis];
    for (int64_t i = 0; i < input->dims[!time_axis]; i++)
        if (lengths[i] < 0 || lengths[i] > steps)
            return rg_eval_fail(ev, "length %" PRId64 " is not between 0 and %" PRId64, lengths[i],
                                steps);

    rg_lanes lanes = rg_lanes_of(rg_tensor_dims(input), 1);
    rg_runs runs = rg_runs_new(ev->in->arena, lanes.outer * lanes.size, lanes.inner);
    for (int64_t i = 0; i < runs.count; i++) {
        int64_t at[2] = {i / lanes.size, i % lanes.size}, length = lengths[at[!time_axis]];
        if (at[time_axis] < length)
            at[time_axis] = length - 1 - at[time_axis];
        runs.offsets[i] = (at[0] * lanes.size + at[1]) * lanes.inner;
    }
    return read_picks(ev, runs);
}

const rg_op rg_gather_ops[] = {
    {"Gather", .traits = RG_PURE | RG_MOVES_DATA, .infer = infer_gather, .eval = eval_gather,
     .is_disputed = gather_is_disputed, .axes = gather_axes},
    {"GatherElements", .traits = RG_PURE | RG_MOVES_DATA, .infer = infer_gather_elements,
     .eval = eval_gather, .axes = rg_axes_all_along},
    {"GatherND", .traits = RG_PURE | RG_MOVES_DATA, .infer = infer_gather_nd, .eval = eval_gather},
    {"Compress", .traits = RG_PURE | RG_MOVES_DATA, .infer = infer_compress, .eval = eval_compress},
    {"ReverseSequence", .traits = RG_PURE | RG_MOVES_DATA, .infer = infer_reverse_sequence,
     .eval = eval_reverse_sequence},
    {0},
};
