#include "ops/infer.h"

#include <inttypes.h>
#include <limits.h>

#include "ir/elements.h"

rg_infer rg_infer_begin(const rg_node *node, rg_arena *arena, rg_error *error)
{
    rg_infer in = {
        .node = node,
        .schema = node->schema,
        .inputs = RG_NEW_ARRAY(arena, const rg_fact *, node->input_count),
        .outputs = RG_NEW_ARRAY(arena, rg_fact, node->output_count),
        .input_ranks = RG_NEW_ARRAY(arena, int, node->input_count),
        .arena = arena,
        .dims = node->graph->model->dims,
        .error = error,
    };
    for (int i = 0; i < node->input_count; i++) {
        in.inputs[i] = node->inputs[i].value ? &node->inputs[i].value->fact : NULL;
        in.input_ranks[i] = -1;
    }
    return in;
}

bool rg_infer_is_disputed(rg_infer *in)
{
    const rg_op *op = in->node->op;
    return op && op->is_disputed && op->is_disputed(in);
}

/* ---- Inputs ---- */

bool rg_infer_has_input(const rg_infer *in, int index)
{
    return index >= 0 && index < in->node->input_count && in->inputs[index];
}

bool rg_infer_has_output(const rg_infer *in, int index)
{
    return rg_node_output(in->node, index) != NULL;
}

rg_type rg_infer_type(const rg_infer *in, int index)
{
    return rg_infer_has_input(in, index) ? in->inputs[index]->type : (rg_type){0};
}

rg_dtype rg_infer_dtype(const rg_infer *in, int index)
{
    return rg_infer_type(in, index).dtype;
}

rg_shape rg_infer_shape(const rg_infer *in, int index)
{
    return rg_infer_type(in, index).shape;
}

/* Nothing is known of the elements of a type that is newer than we are. */
const rg_tensor *rg_infer_constant(const rg_infer *in, int index)
{
    const rg_tensor *tensor = rg_infer_has_input(in, index) ? in->inputs[index]->constant : NULL;
    return tensor && rg_dtype_size(tensor->dtype) ? tensor : NULL;
}

static bool is_integral(rg_dtype dtype)
{
    return rg_dtype_is_integer(dtype) || dtype == RG_BOOL;
}

static bool constant_ints(const rg_infer *in, int index, rg_ints *ints)
{
    const rg_tensor *tensor = rg_infer_constant(in, index);
    if (!tensor || !is_integral(tensor->dtype) || tensor->count > INT_MAX)
        return false;
    *ints = (rg_ints){rg_tensor_ints(in->arena, tensor), (int)tensor->count};
    return true;
}

rg_shape rg_infer_contents(const rg_infer *in, int index)
{
    /* Lists such as Split's sizes can be longer than symbolic contents ever are. */
    enum { LONGEST_LIST = 1 << 12 };
    rg_type type = rg_infer_type(in, index);
    int64_t count = type.kind == RG_KIND_TENSOR ? rg_shape_static_count(type.shape) : -1;
    if (count < 0 || count > LONGEST_LIST)
        return (rg_shape){0};
    if (in->inputs[index]->contents)
        return (rg_shape){(int)count, (rg_dim *)in->inputs[index]->contents};
    rg_ints ints;
    return type.dtype != RG_U64 && constant_ints(in, index, &ints)
               ? rg_shape_from_ints(in->arena, ints)
               : rg_shape_new(in->arena, (int)count);
}

/* ---- Parameters ---- */

bool rg_infer_given(const rg_infer *in, const char *name)
{
    return rg_node_attr(in->node, name) ||
           rg_infer_has_input(in, rg_schema_input_index(in->schema, name));
}

const rg_attr *rg_infer_attr(const rg_infer *in, const char *name)
{
    const rg_attr *given = rg_node_attr(in->node, name);
    const rg_attr_schema *schema = given ? NULL : rg_schema_attr(in->schema, name);
    return schema && schema->has_default ? &schema->fallback : given;
}

int64_t rg_infer_int(const rg_infer *in, const char *name, int64_t otherwise)
{
    const rg_attr *attr = rg_infer_attr(in, name);
    return attr && attr->kind == RG_ATTR_INT ? attr->i : otherwise;
}

double rg_infer_float(const rg_infer *in, const char *name, double otherwise)
{
    const rg_attr *attr = rg_infer_attr(in, name);
    return attr && attr->kind == RG_ATTR_FLOAT ? attr->f : otherwise;
}

rg_str rg_infer_string(const rg_infer *in, const char *name, const char *otherwise)
{
    const rg_attr *attr = rg_infer_attr(in, name);
    return attr && attr->kind == RG_ATTR_STRING ? attr->s : rg_str_of(otherwise);
}

bool rg_infer_ints(rg_infer *in, const char *name, rg_ints *ints)
{
    int index = rg_schema_input_index(in->schema, name);
    if (rg_infer_has_input(in, index))
        return constant_ints(in, index, ints) ||
               rg_shape_to_ints(in->arena, rg_infer_contents(in, index), ints);

    const rg_attr *attr = rg_infer_attr(in, name);
    if (attr) {
        *ints = attr->kind == RG_ATTR_INT ? (rg_ints){&attr->i, 1} : attr->ints;
        return attr->kind == RG_ATTR_INT || attr->kind == RG_ATTR_INTS;
    }
    const rg_op *op = in->node->op;
    return op && op->default_ints && op->default_ints(in, name, ints);
}

bool rg_infer_real(const rg_infer *in, const char *name, double *number)
{
    const rg_tensor *tensor = rg_infer_constant(in, rg_schema_input_index(in->schema, name));
    const rg_attr *attr = rg_infer_attr(in, name);
    if (tensor && tensor->count == 1 && rg_dtype_is_number(tensor->dtype))
        *number = rg_tensor_real(tensor, 0);
    else if (attr && (attr->kind == RG_ATTR_FLOAT || attr->kind == RG_ATTR_INT))
        *number = attr->kind == RG_ATTR_FLOAT ? attr->f : (double)attr->i;
    else
        return false;
    return true;
}

rg_shape rg_infer_dims(rg_infer *in, const char *name)
{
    rg_ints ints;
    if (rg_infer_ints(in, name, &ints))
        return rg_shape_from_ints(in->arena, ints);
    return rg_infer_contents(in, rg_schema_input_index(in->schema, name));
}

bool rg_infer_axis(rg_infer *in, int64_t axis, int rank, int *normal)
{
    if (axis < -rank || axis >= rank)
        return rg_infer_fail(in, "axis %" PRId64 " is out of range for rank %d", axis, rank);
    *normal = (int)(axis < 0 ? axis + rank : axis);
    return true;
}

bool rg_infer_axes(rg_infer *in, rg_ints axes, int rank, rg_ints *normal)
{
    int64_t *items = RG_NEW_ARRAY(in->arena, int64_t, axes.count);
    bool *seen = RG_NEW_ARRAY(in->arena, bool, rank);
    for (int i = 0; i < axes.count; i++) {
        int axis = 0;
        if (!rg_infer_axis(in, axes.items[i], rank, &axis))
            return false;
        if (seen[axis])
            return rg_infer_fail(in, "axis %d is named twice", axis);
        seen[axis] = true;
        items[i] = axis;
    }
    *normal = (rg_ints){items, axes.count};
    return true;
}

/* ---- Requirements ---- */

bool rg_infer_fail(rg_infer *in, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    rg_vfail(in->error, RG_FAULT_INVALID, format, arguments);
    va_end(arguments);
    return false;
}

bool rg_infer_require_rank(rg_infer *in, int index, int least, int most)
{
    rg_shape shape = rg_infer_shape(in, index);
    if (!rg_shape_has_rank(shape) && least == most && most <= RG_MAX_RANK &&
        rg_infer_has_input(in, index))
        in->input_ranks[index] = least;
    if (!rg_shape_has_rank(shape) || (least <= shape.rank && shape.rank <= most))
        return true;
    return rg_infer_fail(in, "input '%s' cannot have rank %d",
                         rg_schema_input(in->schema, index)->name, shape.rank);
}

static int informativeness(rg_dim dim)
{
    return rg_dim_is_number(dim) ? 3 : rg_dim_has_fresh(dim) ? 1 : rg_dim_is_known(dim) ? 2 : 0;
}

bool rg_infer_unify(rg_infer *in, rg_dim *dim, rg_dim other, const char *what)
{
    if (rg_dim_equal(*dim, other))
        return true;
    if (rg_dim_differs(in->dims, *dim, other)) {
        rg_text sizes = {.arena = in->arena};
        rg_dim_print(&sizes, *dim);
        rg_text_add(&sizes, " and ");
        rg_dim_print(&sizes, other);
        return rg_infer_fail(in, "%s differ: %s", what, rg_text_string(&sizes));
    }
    if (in->may_learn)
        rg_dims_learn_equal(in->dims, *dim, other);
    if (informativeness(other) > informativeness(*dim))
        *dim = other;
    return true;
}

void rg_infer_require_positive(rg_infer *in, rg_dim size)
{
    if (in->may_learn && rg_dim_at_most(in->dims, rg_dim_of(0), size))
        rg_dims_learn_least(in->dims, size, 1);
}

static void learn_from_broadcast(rg_infer *in, rg_dim size, rg_dim other)
{
    if (in->may_learn && size.kind == RG_DIM_SYMBOLIC && rg_dim_is_number(other) &&
        other.number > 1)
        rg_dims_learn_one_or(in->dims, size, other.number);
}

bool rg_infer_broadcast(rg_infer *in, rg_shape a, rg_shape b, rg_shape *result)
{
    *result = (rg_shape){0};
    if (!rg_shape_has_rank(a) || !rg_shape_has_rank(b))
        return true;
    rg_shape longer = a.rank < b.rank ? b : a, shorter = a.rank < b.rank ? a : b;
    *result = rg_shape_copy(in->arena, longer);
    rg_dim *tail = result->dims + (longer.rank - shorter.rank);
    for (int i = 0; i < shorter.rank; i++) {
        rg_dim x = tail[i], y = shorter.dims[i];
        if (rg_dim_is_number(x) && rg_dim_is_number(y) && x.number != y.number && x.number != 1 &&
            y.number != 1)
            return rg_infer_fail(in, "shapes %s and %s do not broadcast",
                                 rg_shape_string(in->arena, a), rg_shape_string(in->arena, b));
        learn_from_broadcast(in, x, y);
        learn_from_broadcast(in, y, x);
        tail[i] = rg_dim_broadcast(in->dims, x, y);
    }
    return true;
}

/* ---- Outputs ---- */

bool rg_infer_set_shape(rg_infer *in, int index, rg_shape shape)
{
    if (index >= in->node->output_count)
        return true;
    if (shape.rank > RG_MAX_RANK)
        return rg_fail_as(in->error, RG_FAULT_UNSUPPORTED, "rank %d is past the limit of %d",
                          shape.rank, RG_MAX_RANK);
    int64_t count = 1;
    for (int i = 0; i < shape.rank; i++) {
        int64_t size = rg_dim_is_number(shape.dims[i]) ? shape.dims[i].number : 1;
        if (size < 0 || !rg_checked_mul(count, rg_max(size, 1), &count))
            return rg_infer_fail(in, "the result would have the impossible shape %s",
                                 rg_shape_string(in->arena, shape));
    }
    in->outputs[index].type.shape = shape;
    return true;
}

bool rg_infer_set_dtype(rg_infer *in, int index, rg_dtype dtype)
{
    if (index < in->node->output_count)
        in->outputs[index].type.dtype =
            in->widen && rg_dtype_is_arithmetic_float(dtype) ? RG_F64 : dtype;
    return true;
}

bool rg_infer_set_type(rg_infer *in, int index, rg_type type)
{
    if (index < in->node->output_count)
        in->outputs[index].type.kind = type.kind;
    return rg_infer_set_dtype(in, index, type.dtype) && rg_infer_set_shape(in, index, type.shape);
}

bool rg_infer_set_contents(rg_infer *in, int index, rg_shape list)
{
    if (index >= in->node->output_count || !rg_shape_has_rank(list) || list.rank > RG_MAX_CONTENTS)
        return true;
    rg_fact *output = &in->outputs[index];
    bool any_known = false;
    for (int i = 0; i < list.rank; i++)
        any_known |= rg_dim_is_known(list.dims[i]);
    if (any_known && output->type.kind == RG_KIND_TENSOR && is_integral(output->type.dtype) &&
        rg_shape_static_count(output->type.shape) == list.rank)
        output->contents = list.dims;
    return true;
}

bool rg_infer_same_shape(rg_infer *in)
{
    return rg_infer_set_shape(in, 0, rg_infer_shape(in, 0));
}
