/* Built-in functions that relate one list of sizes to another. Sizes may be symbolic, and each
 * answer holds whatever they turn out to be, 0 included. */
#include "engine/match/builtins/builtins.h"

static rg_shape sizes_of(const rg_attempt *attempt, rg_object list)
{
    return rg_object_to_dims(attempt->arena, list);
}

/* The shape that several shapes broadcast to. */
RG_BUILTIN(call_broadcast)
{
    rg_shape result = rg_shape_new(attempt->arena, 0);
    for (int i = 0; i < count; i++) {
        rg_shape next = sizes_of(attempt, arguments[i]);
        if (!rg_shape_has_rank(next))
            return RG_UNKNOWN_OBJECT;
        rg_shape shorter = next.rank < result.rank ? next : result;
        result = next.rank < result.rank ? result : next;
        rg_dim *tail = result.dims + result.rank - shorter.rank;
        for (int axis = 0; axis < shorter.rank; axis++)
            tail[axis] = rg_dim_resolve(
                attempt->dims, rg_dim_broadcast(attempt->dims, tail[axis], shorter.dims[axis]));
    }
    return rg_object_of_dims(attempt->arena, result);
}

static bool is_axis_of_input(const rg_model *model, rg_dim symbol)
{
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        rg_shape shape = model->graph->inputs.items[i]->fact.type.shape;
        for (int axis = 0; axis < shape.rank; axis++)
            if (rg_dim_equal(shape.dims[axis], symbol))
                return true;
    }
    return false;
}

static rg_dim at_least_one(void *context, rg_dim symbol)
{
    const rg_model *model = context;
    bool is_callers = rg_dim_name(symbol) || is_axis_of_input(model, symbol);
    return is_callers ? rg_dim_max(model->dims, symbol, rg_dim_of(1)) : symbol;
}

/* What a size comes to while no input of the model is empty. One that comes from data may be 0. */
RG_BUILTIN(call_unless_empty)
{
    if (arguments[0].kind != RG_INTEGER)
        return RG_UNKNOWN_OBJECT;
    rg_dim size = rg_dim_resolve(attempt->dims, arguments[0].integer);
    return rg_object_of_dim(
        rg_dim_substitute(attempt->dims, size, at_least_one, attempt->root->graph->model));
}

/* A Reshape operand that gives x these sizes: numbers, 0 to copy a size, and at most one -1, which
 * means nothing beside an axis that may be empty. */
RG_BUILTIN(call_reshape_spec)
{
    rg_shape input =
        arguments[0].kind == RG_TENSOR ? arguments[0].value->fact.type.shape : (rg_shape){0};
    rg_shape spec = sizes_of(attempt, arguments[1]);
    int inferred = 0, maybe_empty = 0;
    for (int i = 0; i < spec.rank; i++) {
        rg_dim size = spec.dims[i];
        bool is_positive = rg_dim_less(attempt->dims, rg_dim_of(0), size);
        if (rg_dim_is_number(size) && is_positive)
            continue;
        bool is_copy = i < input.rank && rg_dim_equal(size, input.dims[i]);
        if (!is_copy && rg_dim_is_number(size))
            return RG_UNKNOWN_OBJECT;
        inferred += !is_copy;
        maybe_empty += is_copy && !is_positive;
        spec.dims[i] = rg_dim_of(is_copy ? 0 : -1);
    }
    return inferred > 1 || (inferred && maybe_empty) ? RG_UNKNOWN_OBJECT
                                                     : rg_object_of_dims(attempt->arena, spec);
}

/* The axes of size 1 without which the first shape is the second. */
RG_BUILTIN(call_extra_ones)
{
    rg_shape longer = sizes_of(attempt, arguments[0]), shorter = sizes_of(attempt, arguments[1]);
    int64_t *axes = RG_NEW_ARRAY(attempt->arena, int64_t, longer.rank);
    int kept = 0, extra = 0;
    for (int axis = 0; axis < longer.rank; axis++) {
        if (kept < shorter.rank && rg_dim_equal(longer.dims[axis], shorter.dims[kept]))
            kept++;
        else if (rg_dim_is(longer.dims[axis], 1))
            axes[extra++] = axis;
        else
            return RG_UNKNOWN_OBJECT;
    }
    return rg_shape_has_rank(shorter) && kept == shorter.rank && extra > 0
               ? rg_object_of_ints(attempt->arena, (rg_ints){axes, extra})
               : RG_UNKNOWN_OBJECT;
}

/* The least number of further axes, past `start`, with which `shape` has `wanted` elements. */
static int end_of_group(rg_dims *dims, rg_shape shape, int start, rg_dim wanted)
{
    rg_dim product = rg_dim_of(1);
    for (int axis = start; axis < shape.rank; axis++) {
        product = rg_dim_mul(dims, product, shape.dims[axis]);
        if (rg_dim_equal(product, wanted))
            return axis + 1;
    }
    return -1;
}

static rg_object long_axes(const rg_attempt *attempt, rg_shape shape, int start, int end)
{
    int64_t *axes = RG_NEW_ARRAY(attempt->arena, int64_t, end - start);
    int count = 0;
    for (int axis = start; axis < end; axis++)
        if (!rg_dim_is(shape.dims[axis], 1))
            axes[count++] = axis;
    return rg_object_of_ints(attempt->arena, (rg_ints){axes, count});
}

/* For each axis of the second shape, the axes of the first that a Reshape would make it from. Axes
 * of size 1 take no part. */
RG_BUILTIN(call_regroup)
{
    rg_shape before = sizes_of(attempt, arguments[0]), after = sizes_of(attempt, arguments[1]);
    rg_object *groups = RG_NEW_ARRAY(attempt->arena, rg_object, after.rank);
    rg_dim product = rg_dim_of(1);
    int old_start = 0, new_start = 0;
    for (int axis = 0; axis < after.rank; axis++) {
        product = rg_dim_mul(attempt->dims, product, after.dims[axis]);
        int end = rg_dim_is(product, 1) ? old_start
                                        : end_of_group(attempt->dims, before, old_start, product);
        if (end < 0 || rg_dim_is(product, 0))
            continue;
        for (; new_start <= axis; new_start++)
            groups[new_start] = long_axes(attempt, before, old_start,
                                          rg_dim_is(after.dims[new_start], 1) ? old_start : end);
        old_start = end;
        product = rg_dim_of(1);
    }
    bool is_whole = rg_shape_has_rank(before) && rg_shape_has_rank(after) &&
                    new_start == after.rank &&
                    long_axes(attempt, before, old_start, before.rank).count == 0;
    return is_whole ? rg_object_of_list(groups, after.rank) : RG_UNKNOWN_OBJECT;
}

const rg_builtin rg_shape_builtins[] = {
    {"broadcast", 1, RG_ANY_NUMBER, call_broadcast},
    {"unless_empty", 1, 1, call_unless_empty},
    {"reshape_spec", 2, 2, call_reshape_spec},
    {"extra_ones", 2, 2, call_extra_ones},
    {"regroup", 2, 2, call_regroup},
    {0},
};
