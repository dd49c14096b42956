#include "engine/match/parameters.h"

#include "ir/elements.h"

static bool holds_dtype(const char *name)
{
    return rg_streq(name, "to") || rg_streq(name, "dtype") || rg_streq(name, "output_dtype") ||
           rg_streq(name, "stash_type");
}

static rg_object list_of_attr(rg_arena *arena, const rg_attr *attr)
{
    int count = attr->kind == RG_ATTR_FLOATS ? attr->floats.count : attr->strings.count;
    rg_object *items = RG_NEW_ARRAY(arena, rg_object, count);
    for (int i = 0; i < count; i++)
        items[i] = attr->kind == RG_ATTR_FLOATS ? rg_object_of_real(attr->floats.items[i])
                                                : rg_object_of_text(attr->strings.items[i]);
    return rg_object_of_list(items, count);
}

/* A value that belongs to no graph, so that a tensor attribute can be used as any constant is. */
static rg_value *loose_constant(rg_arena *arena, const rg_tensor *tensor)
{
    rg_value *value = RG_NEW(arena, rg_value);
    value->fact = rg_fact_of_tensor(arena, tensor);
    return value;
}

static rg_object object_of_attr(rg_arena *arena, const rg_attr *attr)
{
    switch (attr->kind) {
    case RG_ATTR_FLOAT:
        return rg_object_of_real(attr->f);
    case RG_ATTR_INT:
        return holds_dtype(attr->name) && attr->i > 0 && attr->i < RG_DTYPE_COUNT
                   ? rg_object_of_dtype((rg_dtype)attr->i)
                   : rg_object_of_int(attr->i);
    case RG_ATTR_STRING:
        return rg_object_of_text(attr->s);
    case RG_ATTR_TENSOR:
        return rg_object_of_value(loose_constant(arena, attr->tensor));
    case RG_ATTR_INTS:
        return rg_object_of_ints(arena, attr->ints);
    case RG_ATTR_FLOATS:
    case RG_ATTR_STRINGS:
        return list_of_attr(arena, attr);
    default:
        return RG_UNKNOWN_OBJECT;
    }
}

static rg_object object_of_input(rg_arena *arena, const rg_value *input)
{
    if (input->fact.type.shape.rank > 1)
        return RG_UNKNOWN_OBJECT;
    rg_object elements = rg_object_of_elements(arena, input);
    if (elements.kind != RG_LIST)
        return RG_UNKNOWN_OBJECT;
    return input->fact.type.shape.rank == 0 ? elements.items[0] : elements;
}

static const rg_attr_schema *attr_from_here_on(const rg_schema *schema, const char *name)
{
    int count;
    const rg_schema *versions = rg_schema_versions(schema->domain, schema->name, &count);
    if (!versions) /* a declared operator has only the one */
        return rg_schema_attr(schema, name);
    for (; schema < versions + count; schema++)
        if (rg_schema_attr(schema, name) || rg_schema_input_index(schema, name) >= 0)
            return rg_schema_attr(schema, name);
    return NULL;
}

rg_object rg_parameter_default(rg_infer *in, const char *name)
{
    const rg_attr_schema *attr = attr_from_here_on(in->schema, name);
    if (attr && attr->has_default)
        return object_of_attr(in->arena, &attr->fallback);
    const rg_op *op = in->node->op;
    rg_ints ints;
    if (op && op->default_ints && op->default_ints(in, name, &ints))
        return rg_object_of_ints(in->arena, ints);
    return RG_NONE_OBJECT;
}

rg_object rg_parameter_value(rg_infer *in, const char *name)
{
    const rg_value *input = rg_node_input(in->node, rg_schema_input_index(in->schema, name));
    const rg_attr *attr = rg_node_attr(in->node, name);
    if (input)
        return object_of_input(in->arena, input);
    return attr ? object_of_attr(in->arena, attr) : rg_parameter_default(in, name);
}

int rg_parameter_axis_rank(const rg_node *node, const char *name)
{
    if (!rg_streq(name, "axis") && !rg_streq(name, "axes"))
        return 0;
    const rg_value *value =
        rg_node_has(node, RG_AXES_OF_OUTPUT) ? rg_node_output(node, 0) : rg_node_input(node, 0);
    return value && rg_shape_has_rank(value->fact.type.shape) ? value->fact.type.shape.rank : -1;
}

rg_object rg_normalize_axes(rg_arena *arena, rg_object axes, int rank)
{
    int64_t axis;
    if (rg_object_to_int(axes, &axis) && axis < 0 && rank != 0)
        return rank < 0 ? RG_UNKNOWN_OBJECT : rg_object_of_int(axis + rank);
    if (axes.kind != RG_LIST || rank == 0)
        return axes;
    rg_object *items = RG_NEW_ARRAY(arena, rg_object, axes.count);
    for (int i = 0; i < axes.count; i++)
        items[i] = rg_normalize_axes(arena, axes.items[i], rank);
    return rg_object_of_list(items, axes.count);
}

bool rg_parameter_is_default(rg_infer *in, const char *name, rg_object value)
{
    rg_object fallback = rg_parameter_default(in, name);
    int rank = (int)rg_max(rg_parameter_axis_rank(in->node, name), 0);
    if (value.kind == RG_REAL && fallback.kind == RG_REAL)
        value.real = rg_round_to(RG_F32, value.real);
    return rg_object_equal(in->dims, rg_normalize_axes(in->arena, value, rank),
                           rg_normalize_axes(in->arena, fallback, rank)) == RG_TRUE;
}

rg_dtype rg_parameter_precision(const rg_infer *in, const char *name)
{
    int index = rg_schema_input_index(in->schema, name);
    rg_dtype dtype = index < 0 ? RG_F32 : rg_infer_dtype(in, index);
    return rg_dtype_is_float(dtype) ? dtype : RG_F64;
}
