/* Protocol buffers, made safe and cheap for ONNX.
 *
 * protobuf-c copies every byte, cuts strings at NUL and recurses without limit. So a scan of the
 * wire format comes first: it checks depth and strings, and hands protobuf-c a skeleton without the
 * tensors' data. Messages live in an arena and are never freed on their own. */
#ifndef RG_ONNX_IO_WIRE_H
#define RG_ONNX_IO_WIRE_H

#include "base/text.h"
#include "onnx-ml.pb-c.h"
#include "onnx_io/output_file.h"

/* The most that protocol buffers can hold. */
#define RG_MAX_MESSAGE_BYTES ((size_t)INT32_MAX)

/* Room for RG_MAX_NESTING subgraphs, at three messages each. */
enum { RG_MAX_MESSAGE_DEPTH = 128 };

typedef struct rg_field {
    uint32_t number;
    ProtobufCWireType type;
    uint64_t varint;
    rg_str payload; /* of any other type */
} rg_field;

typedef enum rg_wire_status { RG_WIRE_OK, RG_WIRE_CUT_SHORT, RG_WIRE_MALFORMED } rg_wire_status;

/* Takes one field off the front of `rest`. */
rg_wire_status rg_wire_take_field(rg_str *rest, rg_field *field);

/* The same without the payload, which has `length` bytes and need not be in `rest`. */
rg_wire_status rg_wire_take_head(rg_str *rest, rg_field *field, uint64_t *length);

/* Adds a field's tag, and its value or length. */
void rg_wire_add_head(rg_text *text, uint32_t number, ProtobufCWireType type, uint64_t varint);
void rg_wire_add_bytes(rg_text *text, uint32_t number, rg_str bytes);

/* A tensor's raw_data, float_data and double_data may point into `bytes`, and so be unaligned.
 * `file`, unless NULL, is where the bytes are mapped from: its pages are released behind the scan.
 */
void *rg_wire_unpack(rg_arena *arena, const ProtobufCMessageDescriptor *descriptor, rg_str bytes,
                     const rg_input_file *file, rg_error *error);

void rg_wire_pack_to_draft(const ProtobufCMessage *message, rg_output_file *output);
rg_str rg_wire_pack(rg_arena *arena, const ProtobufCMessage *message);

/* Where packing would put each string of bytes that is not shorter than that. */
rg_places rg_wire_places(rg_arena *arena, const ProtobufCMessage *message, size_t shortest);

/* Calls `visit` on a message and all that it holds, until one call returns false. */
bool rg_wire_walk(ProtobufCMessage *message, bool (*visit)(void *, ProtobufCMessage *),
                  void *context);

/* A string field that may be absent. */
static inline const char *rg_or_empty(const char *string)
{
    return string ? string : "";
}

static inline rg_str rg_str_of_binary(ProtobufCBinaryData binary)
{
    return (rg_str){rg_or_empty((const char *)binary.data), binary.len};
}

static inline ProtobufCBinaryData rg_binary_of_str(rg_str string)
{
    return (ProtobufCBinaryData){string.length, (uint8_t *)rg_or_empty(string.data)};
}

/* A shallow copy of `origin`, or a new message for NULL. */
void *rg_wire_copy(rg_arena *arena, const ProtobufCMessageDescriptor *descriptor,
                   const void *origin);

#endif
