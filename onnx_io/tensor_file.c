#include "onnx_io/tensor_file.h"

#include "onnx_io/neighbours.h"
#include "onnx_io/tensor_proto.h"

/* SequenceProto and OptionalProto number their fields, and the kinds of their contents, alike. */
enum { NAME = 1, ELEMENT_KIND = 2, TENSORS = 3, SEQUENCES = 5 };
enum { HOLDS_TENSOR = 1, HOLDS_SEQUENCE = 3 };

typedef struct contents {
    RG_VEC(rg_str) tensors, sequences;
} contents;

/* ---- Reading ---- */

static bool read_tensor(rg_arena *arena, rg_str bytes, const rg_tensor **tensor, rg_error *error)
{
    rg_arena *scratch = rg_arena_child(arena);
    Onnx__TensorProto *proto =
        rg_wire_unpack(scratch, &onnx__tensor_proto__descriptor, bytes, NULL, error);
    const rg_tensor *read = proto ? rg_tensor_from_proto(scratch, proto, error) : NULL;
    *tensor = read && rg_dtype_size(read->dtype) ? rg_tensor_copy(arena, read) : NULL;
    if (read && !*tensor)
        rg_fail(error, "is not a tensor of a known element type");
    rg_arena_free(scratch);
    return *tensor != NULL;
}

static bool split(rg_arena *arena, rg_str bytes, contents *found, rg_error *error)
{
    while (bytes.length) {
        rg_field field;
        if (rg_wire_take_field(&bytes, &field) != RG_WIRE_OK)
            return rg_fail(error, "is cut short or damaged");
        bool is_bytes = field.type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
        if (field.number == TENSORS && is_bytes)
            rg_vec_push(arena, &found->tensors, field.payload);
        else if (field.number == SEQUENCES && is_bytes)
            rg_vec_push(arena, &found->sequences, field.payload);
        else if (field.number != ELEMENT_KIND && !(field.number == NAME && is_bytes))
            return rg_fail(error, "is not a sequence or an optional of tensors");
    }
    return true;
}

static bool read_sequence(rg_arena *arena, rg_str bytes, rg_datum *datum, rg_error *error)
{
    contents found = {0};
    if (!split(arena, bytes, &found, error))
        return false;
    if (found.sequences.count)
        return rg_fail(error, "is a sequence of sequences, not of tensors");
    const rg_tensor **items = RG_NEW_ARRAY(arena, const rg_tensor *, found.tensors.count);
    *datum = (rg_datum){.kind = RG_DATUM_SEQUENCE, .items = items, .count = found.tensors.count};
    for (size_t i = 0; i < found.tensors.count; i++) {
        if (!read_tensor(arena, found.tensors.items[i], &items[i], error))
            return rg_fail_within(error, "element %zu", i);
        datum->dtype = items[0]->dtype;
        if (items[i]->dtype != datum->dtype)
            return rg_fail(error, "has elements of different types");
    }
    return true;
}

static bool read_datum(rg_arena *arena, rg_str bytes, rg_kind kind, rg_datum *datum,
                       rg_error *error)
{
    if (kind == RG_KIND_OTHER)
        return rg_fail_as(error, RG_FAULT_UNSUPPORTED,
                          "only tensors, and sequences and optionals of them, can be read");
    if (kind == RG_KIND_SEQUENCE)
        return read_sequence(arena, bytes, datum, error);
    if (kind == RG_KIND_TENSOR || kind == RG_KIND_UNKNOWN) {
        *datum = rg_datum_of(NULL);
        return read_tensor(arena, bytes, &datum->tensor, error);
    }

    contents found = {0};
    if (!split(arena, bytes, &found, error))
        return false;
    *datum = (rg_datum){.kind = RG_DATUM_NOTHING};
    if (found.tensors.count + found.sequences.count == 0)
        return true;
    if (kind == RG_KIND_OPTIONAL_TENSOR && found.tensors.count == 1)
        return read_datum(arena, found.tensors.items[0], RG_KIND_TENSOR, datum, error);
    if (kind == RG_KIND_OPTIONAL_SEQUENCE && found.sequences.count == 1)
        return read_sequence(arena, found.sequences.items[0], datum, error);
    return rg_fail(error, "is not an optional %s",
                   kind == RG_KIND_OPTIONAL_TENSOR ? "tensor" : "sequence");
}

bool rg_datum_read_pb(rg_arena *arena, const char *path, rg_kind kind, rg_datum *datum,
                      rg_error *error)
{
    rg_arena *scratch = rg_arena_child(arena);
    const rg_input_file *file = rg_input_file_map(scratch, path, error);
    bool done = file && read_datum(arena, file->bytes, kind, datum, error);
    if (file && rg_is_lfs_pointer(file->bytes))
        done = rg_fail(error, RG_LFS_POINTER_MESSAGE);
    rg_arena_free(scratch);
    return done || rg_fail_within(error, "%s", rg_escape(arena, path));
}

/* ---- Writing ---- */

static rg_str pack_tensor(rg_arena *arena, const char *name, const rg_tensor *tensor)
{
    rg_tensor plain = *tensor;
    plain.origin = NULL;
    Onnx__TensorProto *proto = rg_tensor_to_proto(arena, &plain);
    proto->name = (char *)name;
    return rg_wire_pack(arena, &proto->base);
}

static rg_text start_container(rg_arena *arena, const char *name, int element_kind)
{
    rg_text text = {.arena = arena};
    if (name)
        rg_wire_add_bytes(&text, NAME, rg_str_of(name));
    rg_wire_add_head(&text, ELEMENT_KIND, PROTOBUF_C_WIRE_TYPE_VARINT, (uint64_t)element_kind);
    return text;
}

static rg_str pack_plain(rg_arena *arena, const char *name, rg_datum datum)
{
    if (datum.kind == RG_DATUM_TENSOR)
        return pack_tensor(arena, name, datum.tensor);
    rg_text text = start_container(arena, name, HOLDS_TENSOR);
    for (size_t i = 0; i < datum.count; i++)
        rg_wire_add_bytes(&text, TENSORS, pack_tensor(arena, NULL, datum.items[i]));
    return rg_text_str(&text);
}

static rg_str pack_datum(rg_arena *arena, const char *name, rg_kind kind, rg_datum datum)
{
    bool is_present = datum.kind == RG_DATUM_TENSOR || datum.kind == RG_DATUM_SEQUENCE;
    if (is_present && kind != RG_KIND_OPTIONAL_TENSOR && kind != RG_KIND_OPTIONAL_SEQUENCE)
        return pack_plain(arena, name, datum);

    bool is_sequence =
        is_present ? datum.kind == RG_DATUM_SEQUENCE : kind == RG_KIND_OPTIONAL_SEQUENCE;
    rg_text text = start_container(arena, name, is_sequence ? HOLDS_SEQUENCE : HOLDS_TENSOR);
    if (is_present)
        rg_wire_add_bytes(&text, is_sequence ? SEQUENCES : TENSORS, pack_plain(arena, NULL, datum));
    return rg_text_str(&text);
}

static bool write_bytes(rg_arena *arena, const char *path, rg_str bytes, rg_error *error)
{
    if (bytes.length > RG_MAX_MESSAGE_BYTES)
        return rg_fail(error, "%s: cannot write: a .pb file holds at most 2 GB",
                       rg_escape(arena, path));
    return rg_check_no_model_needs(arena, path, error) &&
           rg_output_file_write_whole(arena, path, bytes, error);
}

bool rg_datum_write_pb(rg_arena *scratch, const char *path, const char *name, rg_kind kind,
                       rg_datum datum, rg_error *error)
{
    rg_arena *arena = rg_arena_child(scratch);
    bool done = write_bytes(arena, path, pack_datum(arena, name, kind, datum), error);
    rg_arena_free(arena);
    return done;
}
