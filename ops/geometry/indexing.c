#include "ops/geometry/indexing.h"

#include <inttypes.h>

#include "ops/kernels/walk.h"

static int64_t extent(rg_ints dims, int from, int to)
{
    return rg_tensor_extent(&(rg_tensor){.dims = dims.items}, from, to);
}

rg_lanes rg_lanes_of(rg_ints dims, int axis)
{
    return (rg_lanes){extent(dims, 0, axis), dims.items[axis], extent(dims, axis + 1, dims.count)};
}

rg_runs rg_runs_new(rg_arena *arena, int64_t count, int64_t run)
{
    count = run ? count : 0;
    return (rg_runs){rg_alloc_raw(arena, (size_t)count, sizeof(int64_t)), count, run};
}

bool rg_check_indices(rg_infer *in, int64_t *indices, int64_t count, int64_t size)
{
    for (int64_t i = 0; i < count; i++) {
        if (indices[i] < -size || indices[i] >= size)
            return rg_infer_fail(in, "index %" PRId64 " is outside an axis of size %" PRId64,
                                 indices[i], size);
        indices[i] += indices[i] < 0 ? size : 0;
    }
    return true;
}

rg_runs rg_runs_along(rg_arena *arena, rg_lanes lanes, const int64_t *positions, int64_t count)
{
    rg_runs runs = rg_runs_new(arena, lanes.outer * count, lanes.inner);
    for (int64_t at = 0, first = 0; at < runs.count; first += lanes.size)
        for (int64_t i = 0; i < count; i++)
            runs.offsets[at++] = (first + positions[i]) * lanes.inner;
    return runs;
}

bool rg_runs_of_elements(rg_infer *in, rg_ints dims, const rg_tensor *indices, int axis,
                         rg_runs *runs)
{
    *runs = (rg_runs){rg_tensor_ints(in->arena, indices), indices->count, 1};
    if (!rg_check_indices(in, runs->offsets, runs->count, dims.items[axis]))
        return false;

    int64_t strides[RG_MAX_RANK];
    rg_strides(dims, strides);
    int64_t stride = strides[axis], *offset = runs->offsets;
    strides[axis] = 0;

    rg_walk walk;
    rg_walk_init(&walk, rg_tensor_dims(indices), INT64_MAX);
    rg_walk_add(&walk, 0, strides);
    for (rg_walk_start(&walk); walk.length; rg_walk_next(&walk))
        for (int64_t i = 0; i < walk.length; i++, offset++)
            *offset = *offset * stride + walk.offset[0] + i * walk.step[0];
    return true;
}

bool rg_runs_of_tuples(rg_infer *in, rg_ints dims, const rg_tensor *indices, int batch_rank,
                       rg_runs *runs)
{
    int last = indices->rank - 1, length = (int)indices->dims[last];
    int64_t count = rg_tensor_extent(indices, 0, last);
    int64_t per_batch = rg_tensor_extent(indices, batch_rank, last);
    int64_t *tuples = rg_tensor_ints(in->arena, indices);
    for (int64_t i = 0; i < indices->count; i++)
        if (!rg_check_indices(in, &tuples[i], 1, dims.items[batch_rank + i % length]))
            return false;

    *runs = rg_runs_new(in->arena, count, extent(dims, batch_rank + length, dims.count));
    for (int64_t i = 0; i < runs->count; i++) {
        int64_t slice = i / per_batch;
        for (int k = 0; k < length; k++)
            slice = slice * dims.items[batch_rank + k] + tuples[i * length + k];
        runs->offsets[i] = slice * runs->run;
    }
    return true;
}

void rg_runs_read(rg_runs runs, const rg_tensor *data, rg_tensor *to)
{
    size_t size = rg_dtype_size(data->dtype), bytes = (size_t)runs.run * size;
    for (int64_t i = 0; i < runs.count; i++)
        memcpy((char *)to->data + (size_t)i * bytes,
               (const char *)data->data + (size_t)runs.offsets[i] * size, bytes);
}

void rg_runs_write(rg_runs runs, rg_tensor *data, const rg_tensor *from)
{
    size_t size = rg_dtype_size(data->dtype), bytes = (size_t)runs.run * size;
    for (int64_t i = 0; i < runs.count; i++)
        memcpy((char *)data->data + (size_t)runs.offsets[i] * size,
               (const char *)from->data + (size_t)i * bytes, bytes);
}

bool rg_axis_or_flat(rg_infer *in, const rg_tensor *data, rg_ints *dims, int *axis)
{
    *dims = rg_infer_given(in, "axis") ? rg_tensor_dims(data) : (rg_ints){&data->count, 1};
    return rg_infer_axis(in, rg_infer_int(in, "axis", 0), dims->count, axis);
}

void rg_eval_take(rg_eval *ev, rg_ints dims, int axis, const int64_t *positions, int64_t count)
{
    int64_t *taken = RG_COPY_ARRAY(ev->in->arena, int64_t, dims.items, dims.count);
    taken[axis] = count;
    rg_tensor *output = rg_eval_new_output(ev, 0, (rg_ints){taken, dims.count});
    rg_runs runs = rg_runs_along(ev->in->arena, rg_lanes_of(dims, axis), positions, count);
    rg_runs_read(runs, rg_eval_input(ev, 0), output);
}

bool rg_infer_element_indices(rg_infer *in, rg_shape indices)
{
    rg_shape data = rg_infer_shape(in, 0);
    if (!rg_shape_has_rank(data) || !rg_shape_has_rank(indices))
        return true;
    if (data.rank != indices.rank)
        return rg_infer_fail(in, "the data has rank %d but the indices have rank %d", data.rank,
                             indices.rank);
    int axis;
    if (!rg_infer_axis(in, rg_infer_int(in, "axis", 0), data.rank, &axis))
        return false;
    for (int i = 0; i < data.rank; i++)
        if (i != axis && rg_dim_less(in->dims, data.dims[i], indices.dims[i]))
            return rg_infer_fail(in, "the indices are larger than the data along axis %d", i);
    return true;
}

bool rg_infer_tuple_indices(rg_infer *in, int64_t batch_rank, rg_shape *picked)
{
    *picked = (rg_shape){0};
    if (!rg_infer_require_rank(in, 0, 1, RG_MAX_RANK) ||
        !rg_infer_require_rank(in, 1, 1, RG_MAX_RANK))
        return false;
    rg_shape data = rg_infer_shape(in, 0), indices = rg_infer_shape(in, 1);
    if (!rg_shape_has_rank(data) || !rg_shape_has_rank(indices))
        return true;
    if (batch_rank < 0 || batch_rank >= rg_min(data.rank, indices.rank))
        return rg_infer_fail(in, "batch_dims must be below the ranks of the data and the indices");

    rg_dim length = indices.dims[indices.rank - 1];
    if (!rg_dim_is_number(length))
        return true;
    if (length.number > data.rank - batch_rank)
        return rg_infer_fail(in, "tuples of %" PRId64 " indices are too long for data of rank %d",
                             length.number, data.rank);
    *picked = rg_shape_concat(in->arena, rg_shape_slice(indices, 0, indices.rank - 1),
                              rg_shape_slice(data, (int)(batch_rank + length.number), data.rank));
    for (int axis = 0; axis < batch_rank; axis++)
        if (!rg_infer_unify(in, &picked->dims[axis], data.dims[axis], "the batch dimensions"))
            return false;
    return true;
}

rg_shape rg_gathered_shape(rg_arena *arena, rg_shape data, int axis, rg_shape indices)
{
    rg_shape front = rg_shape_concat(arena, rg_shape_slice(data, 0, axis), indices);
    return rg_shape_concat(arena, front, rg_shape_slice(data, axis + 1, data.rank));
}
