#include "onnx_io/type_proto.h"

#define TENSOR ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE
#define SEQUENCE ONNX__TYPE_PROTO__VALUE_SEQUENCE_TYPE
#define OPTIONAL ONNX__TYPE_PROTO__VALUE_OPTIONAL_TYPE
#define DIM_ABSENT ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE__NOT_SET
#define DIM_VALUE ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE
#define DIM_PARAM ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM

typedef Onnx__TensorShapeProto__Dimension dim_proto;

/* Converters write these for any unknown size, so two of them need not be equal. */
static bool is_placeholder(const char *name)
{
    static const char *const placeholders[] = {"", "?", "*", "-1", "None", "unk"};
    for (size_t i = 0; i < RG_COUNT(placeholders); i++)
        if (rg_streq(name, placeholders[i]))
            return true;
    return false;
}

static rg_dim read_dim(rg_dims *dims, const dim_proto *proto)
{
    if (proto->value_case == DIM_VALUE && proto->dim_value >= 0)
        return rg_dim_of(proto->dim_value);
    if (proto->value_case == DIM_PARAM && !is_placeholder(proto->dim_param))
        return rg_dim_symbol(dims, proto->dim_param);
    return RG_UNKNOWN_DIM;
}

static rg_shape read_shape(rg_arena *arena, rg_dims *dims, const Onnx__TensorShapeProto *proto)
{
    if (!proto || proto->n_dim > RG_MAX_RANK)
        return (rg_shape){0};
    rg_shape shape = rg_shape_new(arena, (int)proto->n_dim);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = read_dim(dims, proto->dim[axis]);
    return shape;
}

rg_type rg_type_from_proto(rg_arena *arena, rg_dims *dims, const Onnx__TypeProto *proto)
{
    if (!proto || (!proto->value_case && !proto->base.n_unknown_fields))
        return (rg_type){0};

    bool is_optional = proto->value_case == OPTIONAL;
    proto = is_optional ? proto->optional_type->elem_type : proto;
    bool is_sequence = proto && proto->value_case == SEQUENCE;
    proto = is_sequence ? proto->sequence_type->elem_type : proto;
    if (!proto || proto->value_case != TENSOR)
        return (rg_type){.kind = RG_KIND_OTHER};

    rg_kind plain = is_sequence ? RG_KIND_SEQUENCE : RG_KIND_TENSOR;
    rg_kind optional = is_sequence ? RG_KIND_OPTIONAL_SEQUENCE : RG_KIND_OPTIONAL_TENSOR;
    return (rg_type){is_optional ? optional : plain, (rg_dtype)proto->tensor_type->elem_type,
                     read_shape(arena, dims, proto->tensor_type->shape)};
}

bool rg_type_proto_is_negative(const Onnx__TypeProto *proto, int axis)
{
    const Onnx__TensorShapeProto *shape =
        proto && proto->value_case == TENSOR ? proto->tensor_type->shape : NULL;
    return shape && (size_t)axis < shape->n_dim && shape->dim[axis]->value_case == DIM_VALUE &&
           shape->dim[axis]->dim_value < 0;
}

static dim_proto *write_dim(rg_arena *arena, rg_dims *dims, rg_dim dim, const dim_proto *origin)
{
    dim_proto *proto =
        rg_wire_copy(arena, &onnx__tensor_shape_proto__dimension__descriptor, origin);
    if (!rg_dim_is_known(dim) || rg_dim_has_fresh(dim)) {
        if (rg_dim_is_known(read_dim(dims, proto)))
            proto->value_case = DIM_ABSENT;
    } else if (rg_dim_is_number(dim)) {
        proto->value_case = DIM_VALUE;
        proto->dim_value = dim.number;
    } else {
        rg_text text = {.arena = arena};
        if (rg_dim_name(dim))
            rg_text_add(&text, rg_dim_name(dim));
        else
            rg_dim_print(&text, dim);
        proto->value_case = DIM_PARAM;
        proto->dim_param = text.data;
    }
    return proto;
}

static Onnx__TensorShapeProto *write_shape(rg_arena *arena, rg_dims *dims, rg_shape shape,
                                           const Onnx__TensorShapeProto *origin)
{
    if (!rg_shape_has_rank(shape))
        return NULL;
    if (origin && origin->n_dim != (size_t)shape.rank)
        origin = NULL;
    Onnx__TensorShapeProto *proto =
        rg_wire_copy(arena, &onnx__tensor_shape_proto__descriptor, origin);
    proto->n_dim = (size_t)shape.rank;
    proto->dim = RG_NEW_ARRAY(arena, dim_proto *, shape.rank);
    for (int axis = 0; axis < shape.rank; axis++)
        proto->dim[axis] =
            write_dim(arena, dims, shape.dims[axis], origin ? origin->dim[axis] : NULL);
    return proto;
}

/* Replaces the type in `slot` by one of the given case that can be changed. */
static Onnx__TypeProto *edit_type(rg_arena *arena, Onnx__TypeProto **slot,
                                  Onnx__TypeProto__ValueCase value_case)
{
    const Onnx__TypeProto *origin = *slot && (*slot)->value_case == value_case ? *slot : NULL;
    *slot = rg_wire_copy(arena, &onnx__type_proto__descriptor, origin);
    (*slot)->value_case = value_case;
    return *slot;
}

Onnx__TypeProto *rg_type_to_proto(rg_arena *arena, rg_dims *dims, rg_type type,
                                  const Onnx__TypeProto *origin)
{
    Onnx__TypeProto *outermost = (Onnx__TypeProto *)origin, **slot = &outermost, *proto;
    if (rg_type_identical(type, rg_type_from_proto(arena, dims, origin)))
        return outermost;
    if (type.kind == RG_KIND_UNKNOWN || type.kind == RG_KIND_OTHER || !type.dtype)
        return NULL;

    if (type.kind == RG_KIND_OPTIONAL_TENSOR || type.kind == RG_KIND_OPTIONAL_SEQUENCE) {
        proto = edit_type(arena, slot, OPTIONAL);
        proto->optional_type =
            rg_wire_copy(arena, &onnx__type_proto__optional__descriptor, proto->optional_type);
        slot = &proto->optional_type->elem_type;
    }
    if (type.kind == RG_KIND_SEQUENCE || type.kind == RG_KIND_OPTIONAL_SEQUENCE) {
        proto = edit_type(arena, slot, SEQUENCE);
        proto->sequence_type =
            rg_wire_copy(arena, &onnx__type_proto__sequence__descriptor, proto->sequence_type);
        slot = &proto->sequence_type->elem_type;
    }
    proto = edit_type(arena, slot, TENSOR);
    Onnx__TypeProto__Tensor *tensor = proto->tensor_type =
        rg_wire_copy(arena, &onnx__type_proto__tensor__descriptor, proto->tensor_type);
    tensor->has_elem_type = true;
    tensor->elem_type = (int32_t)type.dtype;
    tensor->shape = write_shape(arena, dims, type.shape, tensor->shape);
    return outermost;
}
