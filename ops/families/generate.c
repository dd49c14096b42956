/* Operators that make a tensor out of attributes, shapes and a few scalars. */
#include <math.h>

#include "ops/geometry/indexing.h"
#include "ops/geometry/sequence.h"
#include "ops/geometry/view.h"

/* ---- Constant ---- */

static const rg_tensor *tensor_over(rg_arena *arena, rg_dtype dtype, int rank, int count,
                                    const void *items)
{
    rg_tensor *tensor = rg_tensor_new(arena, dtype, (rg_ints){&(int64_t){count}, rank});
    if (count)
        memcpy(tensor->data, items, rg_tensor_bytes(tensor));
    return tensor;
}

/* NULL for a sparse value. */
static const rg_tensor *constant_value(rg_infer *in)
{
    const rg_attr *attr = &in->node->attrs.items[0];
    switch (attr->kind) {
    case RG_ATTR_TENSOR:
        return attr->tensor;
    case RG_ATTR_FLOAT:
        return tensor_over(in->arena, RG_F32, 0, 1, &attr->f);
    case RG_ATTR_FLOATS:
        return tensor_over(in->arena, RG_F32, 1, attr->floats.count, attr->floats.items);
    case RG_ATTR_INT:
        return tensor_over(in->arena, RG_I64, 0, 1, &attr->i);
    case RG_ATTR_INTS:
        return tensor_over(in->arena, RG_I64, 1, attr->ints.count, attr->ints.items);
    case RG_ATTR_STRING:
        return tensor_over(in->arena, RG_STRING, 0, 1, &attr->s);
    case RG_ATTR_STRINGS:
        return tensor_over(in->arena, RG_STRING, 1, attr->strings.count, attr->strings.items);
    default:
        return NULL;
    }
}

static bool infer_constant(rg_infer *in)
{
    if (in->node->attrs.count != 1)
        return rg_infer_fail(in, "needs exactly one value, not %zu", in->node->attrs.count);
    const rg_tensor *value = constant_value(in);
    if (!value)
        return true;
    if (!rg_infer_set_dtype(in, 0, value->dtype) ||
        !rg_infer_set_shape(in, 0, rg_shape_from_ints(in->arena, rg_tensor_dims(value))))
        return false;
    if (in->outputs[0].type.dtype == value->dtype) /* not so in a float64 run */
        in->outputs[0] = rg_fact_of_tensor(in->arena, value);
    return true;
}

static bool eval_constant(rg_eval *ev)
{
    const rg_tensor *value = constant_value(ev->in);
    if (!value)
        return rg_eval_unsupported(ev, "a sparse or unreadable value");
    rg_tensor *output = rg_eval_output(ev, 0);
    if (output->dtype != value->dtype)
        rg_convert_elements(value, output);
    else if (value->count)
        memcpy(output->data, (value->packed ? rg_tensor_copy(ev->in->arena, value) : value)->data,
               rg_tensor_bytes(output));
    return true;
}

/* ---- ConstantOfShape ---- */

static const rg_tensor *fill_value(rg_infer *in)
{
    const rg_attr *attr = rg_node_attr(in->node, "value");
    return attr ? attr->tensor : rg_tensor_from_real(in->arena, RG_F32, 0);
}

/* States that a small output holds `first`, `first + step` and so on. */
static bool set_progression(rg_infer *in, rg_dim first, rg_dim step)
{
    int64_t count = rg_shape_static_count(in->outputs[0].type.shape);
    if (count < 0 || count > RG_MAX_CONTENTS)
        return true;
    rg_shape contents = rg_shape_new(in->arena, (int)count);
    for (int i = 0; i < count; i++)
        contents.dims[i] = i ? rg_dim_add(in->dims, contents.dims[i - 1], step) : first;
    return rg_infer_set_contents(in, 0, contents);
}

static bool infer_constant_of_shape(rg_infer *in)
{
    const rg_tensor *value = fill_value(in);
    if (value->count != 1)
        return rg_infer_fail(in, "value must have one element");
    if (!rg_infer_require_rank(in, 0, 0, 1) || !rg_infer_set_shape(in, 0, rg_infer_contents(in, 0)))
        return false;
    const rg_dim *element = rg_fact_of_tensor(in->arena, value).contents;
    return rg_infer_set_dtype(in, 0, value->dtype) &&
           (!element || set_progression(in, *element, rg_dim_of(0)));
}

static bool eval_constant_of_shape(rg_eval *ev)
{
    rg_tensor *output = rg_eval_output(ev, 0);
    if (!output)
        return rg_eval_unsupported(ev, "the result has more than %d axes", RG_MAX_RANK);
    rg_fill(output, rg_tensor_convert(ev->in->arena, fill_value(ev->in), output->dtype), 0);
    return true;
}

/* ---- Shape and Size ---- */

static bool set_list(rg_infer *in, rg_shape list)
{
    rg_shape shape = rg_shape_new(in->arena, 1);
    if (!rg_shape_has_rank(list))
        return rg_infer_set_shape(in, 0, shape);
    shape.dims[0] = rg_dim_of(list.rank);
    return rg_infer_set_shape(in, 0, shape) && rg_infer_set_contents(in, 0, list);
}

static int clamp_axis(int64_t axis, int rank)
{
    return (int)rg_min(rg_max(axis < 0 ? axis + rank : axis, 0), rank);
}

static bool infer_shape(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0);
    if (!rg_shape_has_rank(input))
        return set_list(in, input);
    int start = clamp_axis(rg_infer_int(in, "start", 0), input.rank);
    int end = clamp_axis(rg_infer_int(in, "end", input.rank), input.rank);
    return set_list(in, rg_shape_slice(input, start, (int)rg_max(start, end)));
}

static bool infer_size(rg_infer *in)
{
    return rg_infer_set_shape(in, 0, rg_shape_new(in->arena, 0)) &&
           set_progression(in, rg_shape_count(in->dims, rg_infer_shape(in, 0)), rg_dim_of(0));
}

/* For outputs whose every element inference has worked out. */
static bool eval_contents(rg_eval *ev)
{
    rg_tensor *output = rg_eval_output(ev, 0);
    for (int64_t i = 0; i < output->count; i++)
        rg_tensor_set_int(output, i, ev->in->outputs[0].contents[i].number);
    return true;
}

/* ---- Range ---- */

static bool require_one_element(rg_infer *in, int index)
{
    int64_t count = rg_shape_static_count(rg_infer_shape(in, index));
    return count < 0 || count == 1 ||
           rg_infer_fail(in, "%s must be a scalar", in->schema->inputs[index].name);
}

static rg_dim integer_scalar(const rg_infer *in, int index)
{
    rg_shape contents = rg_infer_contents(in, index);
    return rg_shape_has_rank(contents) && contents.rank == 1 ? contents.dims[0] : RG_UNKNOWN_DIM;
}

static bool infer_real_range(rg_infer *in)
{
    rg_shape shape = rg_shape_new(in->arena, 1);
    double start, limit, delta;
    if (rg_infer_real(in, "start", &start) && rg_infer_real(in, "limit", &limit) &&
        rg_infer_real(in, "delta", &delta)) {
        double count = ceil((limit - start) / delta);
        if (delta == 0 || !(count < 0x1p62))
            return rg_infer_fail(in, "steps of %g from %g never reach %g", delta, start, limit);
        shape.dims[0] = rg_dim_of((int64_t)fmax(count, 0));
    }
    return rg_infer_set_shape(in, 0, shape);
}

static bool infer_range(rg_infer *in)
{
    if (!require_one_element(in, 0) || !require_one_element(in, 1) || !require_one_element(in, 2))
        return false;
    if (!rg_dtype_is_integer(rg_infer_dtype(in, 0)))
        return infer_real_range(in);

    rg_dim start = integer_scalar(in, 0), delta = integer_scalar(in, 2);
    if (rg_dim_is(delta, 0))
        return rg_infer_fail(in, "delta is 0");
    rg_dim distance = rg_dim_sub(in->dims, integer_scalar(in, 1), start);
    rg_dim count = rg_dim_max(in->dims, rg_dim_ceil_div(in->dims, distance, delta), rg_dim_of(0));
    return rg_infer_set_shape(in, 0, rg_shape_copy(in->arena, (rg_shape){1, &count})) &&
           set_progression(in, start, delta);
}

static bool eval_range(rg_eval *ev)
{
    const rg_tensor *start = rg_eval_input(ev, 0), *delta = rg_eval_input(ev, 2);
    rg_tensor *output = rg_eval_output(ev, 0);
    if (!output)
        return rg_eval_unsupported(ev, "a range wider than 64 bits can count");
    if (rg_dtype_is_integer(output->dtype)) {
        int64_t first = rg_tensor_int(start, 0), step = rg_tensor_int(delta, 0);
        for (int64_t i = 0; i < output->count; i++)
            rg_tensor_set_int(output, i, first + i * step);
    } else {
        double first = rg_tensor_real(start, 0), step = rg_tensor_real(delta, 0);
        for (int64_t i = 0; i < output->count; i++)
            rg_tensor_set_real(output, i, first + (double)i * step);
    }
    return true;
}

/* ---- EyeLike ---- */

static bool infer_eye_like(rg_infer *in)
{
    rg_dtype dtype = (rg_dtype)rg_infer_int(in, "dtype", rg_infer_dtype(in, 0));
    return rg_infer_require_rank(in, 0, 2, 2) && rg_infer_set_dtype(in, 0, dtype) &&
           rg_infer_same_shape(in);
}

static bool eval_eye_like(rg_eval *ev)
{
    rg_tensor *output = rg_eval_output(ev, 0);
    if (!rg_dtype_is_number(output->dtype))
        return rg_eval_unsupported(ev, "elements of type %s", rg_dtype_name(output->dtype));
    int64_t rows = output->dims[0], columns = output->dims[1];
    int64_t k = rg_max(rg_min(rg_infer_int(ev->in, "k", 0), columns), -rows);
    rg_fill_zeros(output);
    for (int64_t row = rg_max(-k, 0); row < rows && row + k < columns; row++)
        rg_tensor_set_int(output, row * columns + row + k, 1);
    return true;
}

/* ---- OneHot ---- */

static bool one_hot_axis(rg_infer *in, int *axis)
{
    return rg_infer_axis(in, rg_infer_int(in, "axis", -1), rg_infer_shape(in, 0).rank + 1, axis);
}

static bool infer_one_hot(rg_infer *in)
{
    int64_t value_count = rg_shape_static_count(rg_infer_shape(in, 2));
    if (value_count >= 0 && value_count != 2)
        return rg_infer_fail(in, "values must hold an off value and an on value");
    if (!require_one_element(in, 1))
        return false;
    rg_shape indices = rg_infer_shape(in, 0);
    if (!rg_shape_has_rank(indices))
        return true;

    int axis;
    if (!one_hot_axis(in, &axis))
        return false;
    const rg_tensor *constant = rg_infer_constant(in, 1);
    rg_dim depth = constant ? rg_dim_of(rg_tensor_int(constant, 0)) : integer_scalar(in, 1);
    return rg_infer_set_shape(in, 0, rg_shape_with_axis(in->arena, indices, axis, depth));
}

/* Before opset 11, a negative index is out of range. */
static bool one_hot_counts_from_end(rg_infer *in)
{
    return in->schema->since >= 11;
}

static bool eval_one_hot(rg_eval *ev)
{
    const rg_tensor *indices = rg_eval_input(ev, 0), *values = rg_eval_input(ev, 2);
    rg_tensor *output = rg_eval_output(ev, 0);
    int axis;
    if (!one_hot_axis(ev->in, &axis))
        return false;
    rg_lanes lanes = rg_lanes_of(rg_tensor_dims(output), axis);
    bool from_end = one_hot_counts_from_end(ev->in) && indices->dtype != RG_U64;
    size_t size = rg_dtype_size(output->dtype);

    rg_fill(output, values, 0);
    for (int64_t i = 0; i < indices->count; i++) {
        int64_t index = rg_tensor_int(indices, i);
        index += index < 0 && from_end ? lanes.size : 0;
        if (index < 0 || index >= lanes.size)
            continue;
        int64_t at = (i / lanes.inner * lanes.size + index) * lanes.inner + i % lanes.inner;
        memcpy((char *)output->data + (size_t)at * size, (const char *)values->data + size, size);
    }
    return true;
}

const rg_op rg_generate_ops[] = {
    {"Constant", .traits = RG_PURE | RG_SELECTS, .infer = infer_constant, .eval = eval_constant},
    {"ConstantOfShape", .traits = RG_PURE | RG_SELECTS, .infer = infer_constant_of_shape,
     .eval = eval_constant_of_shape},
    {"Shape", .traits = RG_PURE, .infer = infer_shape, .eval = eval_contents},
    {"Size", .traits = RG_PURE, .infer = infer_size, .eval = eval_contents},
    {"Range", .traits = RG_PURE | RG_STEPS, .infer = infer_range, .eval = eval_range},
    {"EyeLike", .traits = RG_PURE | RG_SELECTS, .infer = infer_eye_like, .eval = eval_eye_like},
    {"OneHot", .traits = RG_PURE | RG_STEPS | RG_AXES_OF_OUTPUT, .infer = infer_one_hot,
     .eval = eval_one_hot, .means_newest = one_hot_counts_from_end},
    {0},
};
