#include "onnx_io/tensor_proto.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are used as files store them");

/* With `data`, the writer can tell whether the message still holds the tensor's elements. */
typedef struct tensor_origin {
    const Onnx__TensorProto *proto;
    const void *data;
} tensor_origin;

/* The repeated field that holds a type's elements when raw_data does not. */
typedef struct typed_field {
    const void *entries;
    size_t count, entry_size;
    size_t used; /* bytes of each entry */
} typed_field;

#define TYPED(proto, name, used) \
    ((typed_field){(proto)->name, (proto)->n_##name, sizeof *(proto)->name, used})

static typed_field typed_field_of(const Onnx__TensorProto *proto)
{
    rg_dtype dtype = (rg_dtype)proto->data_type;
    switch (dtype) {
    case RG_F32:
    case RG_C64:
        return TYPED(proto, float_data, sizeof(float));
    case RG_F64:
    case RG_C128:
        return TYPED(proto, double_data, sizeof(double));
    case RG_I64:
        return TYPED(proto, int64_data, sizeof(int64_t));
    case RG_U32:
    case RG_U64:
        return TYPED(proto, uint64_data, rg_dtype_size(dtype));
    default:
        return TYPED(proto, int32_data, rg_dtype_size(dtype));
    }
}

/* Fills in everything but the data, for the layout of raw_data. */
static bool read_shape(const Onnx__TensorProto *proto, rg_tensor *tensor, rg_error *error)
{
    if (proto->n_dims > RG_MAX_RANK)
        return rg_fail(error, "has rank %zu, above the limit of %d", proto->n_dims, RG_MAX_RANK);
    rg_dtype dtype = (rg_dtype)proto->data_type;
    *tensor = (rg_tensor){dtype, (int)proto->n_dims, proto->dims};
    tensor->packed = rg_dtype_bits(dtype) % 8 != 0;
    int64_t bytes;
    if (!rg_element_count(rg_tensor_dims(tensor), &tensor->count) ||
        !rg_checked_mul(tensor->count, (int64_t)rg_dtype_size(dtype), &bytes))
        return rg_fail(error, "has a negative or impossibly large dimension");
    return true;
}

bool rg_tensor_proto_raw_size(const Onnx__TensorProto *proto, size_t *size)
{
    rg_tensor tensor = {0};
    rg_error ignored;
    if (!read_shape(proto, &tensor, &ignored) || !rg_dtype_bits(tensor.dtype))
        return false;
    *size = rg_tensor_bytes(&tensor);
    return true;
}

static bool check_size(size_t has, size_t needs, const char *unit, rg_error *error)
{
    return has == needs ||
           rg_fail(error, "has %zu %s of data, but its shape and type need %zu", has, unit, needs);
}

static bool read_strings(rg_arena *arena, const Onnx__TensorProto *proto, rg_tensor *tensor,
                         rg_error *error)
{
    if (!check_size(proto->n_string_data, (size_t)tensor->count, "strings", error))
        return false;
    rg_str *strings = tensor->data = RG_NEW_ARRAY(arena, rg_str, tensor->count);
    for (int64_t i = 0; i < tensor->count; i++)
        strings[i] = rg_str_of_binary(proto->string_data[i]);
    return true;
}

static bool read_typed(rg_arena *arena, const Onnx__TensorProto *proto, rg_tensor *tensor,
                       rg_error *error)
{
    /* An entry holds a packed byte of 2-bit or 4-bit elements, but a single 6-bit one. */
    tensor->packed &= rg_dtype_bits(tensor->dtype) != 6;
    typed_field field = typed_field_of(proto);
    if (!check_size(field.count, rg_tensor_bytes(tensor) / field.used, "entries", error))
        return false;
    if (field.count && field.used == field.entry_size) {
        tensor->data = (void *)field.entries;
        return true;
    }
    uint8_t *bytes = tensor->data = rg_alloc_raw(arena, field.count, field.used);
    for (size_t i = 0; i < field.count; i++) {
        memcpy(bytes + i * field.used, (const char *)field.entries + i * field.entry_size,
               field.used);
        if (tensor->dtype == RG_BOOL)
            bytes[i] = proto->int32_data[i] != 0;
        else if (rg_dtype_bits(tensor->dtype) == 6)
            bytes[i] &= 0x3f;
    }
    return true;
}

static bool read_data(rg_arena *arena, const Onnx__TensorProto *proto, rg_tensor *tensor,
                      rg_error *error)
{
    if (proto->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        return rg_fail(error, "has external data, which only a model may have");
    if (tensor->dtype == RG_STRING)
        return read_strings(arena, proto, tensor, error);

    tensor->data = proto->raw_data.data;
    if (!rg_dtype_size(tensor->dtype))
        return true;
    if (!proto->raw_data.len && (!proto->has_raw_data || typed_field_of(proto).count))
        return read_typed(arena, proto, tensor, error);
    return check_size(proto->raw_data.len, rg_tensor_bytes(tensor), "bytes", error);
}

const rg_tensor *rg_tensor_from_proto(rg_arena *arena, const Onnx__TensorProto *proto,
                                      rg_error *error)
{
    rg_tensor *tensor = RG_NEW(arena, rg_tensor);
    if (!read_shape(proto, tensor, error) || !read_data(arena, proto, tensor, error))
        return NULL;
    if (!tensor->dims)
        tensor->dims = RG_NEW_ARRAY(arena, int64_t, 0);
    tensor->origin =
        RG_COPY_ARRAY(arena, tensor_origin, &((tensor_origin){proto, tensor->data}), 1);
    return tensor;
}

void rg_tensor_proto_clear_data(Onnx__TensorProto *proto)
{
    proto->has_raw_data = false;
    proto->n_float_data = proto->n_double_data = proto->n_string_data = 0;
    proto->n_int32_data = proto->n_int64_data = proto->n_uint64_data = 0;
}

Onnx__TensorProto *rg_tensor_to_proto(rg_arena *arena, const rg_tensor *tensor)
{
    const tensor_origin *origin = tensor->origin;
    Onnx__TensorProto *proto =
        rg_wire_copy(arena, &onnx__tensor_proto__descriptor, origin ? origin->proto : NULL);
    proto->n_dims = (size_t)tensor->rank;
    proto->dims = (int64_t *)tensor->dims;
    if (origin && origin->data == tensor->data && proto->data_type == (int32_t)tensor->dtype)
        return proto;

    rg_tensor_proto_clear_data(proto);
    proto->has_data_type = true;
    proto->data_type = (int32_t)tensor->dtype;
    if (tensor->dtype == RG_STRING) {
        proto->n_string_data = (size_t)tensor->count;
        proto->string_data = RG_NEW_ARRAY(arena, ProtobufCBinaryData, tensor->count);
        for (int64_t i = 0; i < tensor->count; i++)
            proto->string_data[i] = rg_binary_of_str(((const rg_str *)tensor->data)[i]);
    } else {
        const rg_tensor *packed = rg_tensor_packed(arena, tensor);
        proto->has_raw_data = true;
        proto->raw_data = rg_binary_of_str((rg_str){packed->data, rg_tensor_bytes(packed)});
    }
    return proto;
}
