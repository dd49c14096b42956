#include "onnx_io/wire.h"

#define LENGTH_PREFIXED PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED

enum { FLOAT_DATA = 4, RAW_DATA = 9, DOUBLE_DATA = 10 }; /* TensorProto's field numbers */

/* Field numbers that protobuf reserves, so that no file has them. Free text that contains NUL
 * passes protobuf-c as an unknown field with such a number, and then gets its own back. */
enum { FIRST_DISGUISE = 19000, LAST_DISGUISE = 19999 };

/* The skeleton's lengths are padded to this, so they can be filled in afterwards. */
enum { LENGTH_BYTES = 5 };

/* ---- Fields ---- */

static rg_wire_status take_bytes(rg_str *rest, uint64_t length, rg_str *taken)
{
    if (length > rest->length)
        return RG_WIRE_CUT_SHORT;
    *taken = (rg_str){rest->data, length};
    *rest = (rg_str){rest->data + length, rest->length - length};
    return RG_WIRE_OK;
}

static rg_wire_status take_varint(rg_str *rest, uint64_t *number)
{
    *number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        if (!rest->length)
            return RG_WIRE_CUT_SHORT;
        uint8_t byte = (uint8_t)*rest->data++;
        rest->length--;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return RG_WIRE_OK;
    }
    return RG_WIRE_MALFORMED;
}

rg_wire_status rg_wire_take_head(rg_str *rest, rg_field *field, uint64_t *length)
{
    uint64_t tag;
    rg_wire_status status = take_varint(rest, &tag);
    if (status != RG_WIRE_OK)
        return status;
    if (tag < 8 || tag > UINT32_MAX)
        return RG_WIRE_MALFORMED;
    *field = (rg_field){(uint32_t)(tag >> 3), (ProtobufCWireType)(tag & 7)};
    switch (field->type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        *length = 0;
        return take_varint(rest, &field->varint);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        *length = 4;
        return RG_WIRE_OK;
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        *length = 8;
        return RG_WIRE_OK;
    case LENGTH_PREFIXED:
        return take_varint(rest, length);
    default:
        return RG_WIRE_MALFORMED;
    }
}

rg_wire_status rg_wire_take_field(rg_str *rest, rg_field *field)
{
    uint64_t length;
    rg_wire_status status = rg_wire_take_head(rest, field, &length);
    return status == RG_WIRE_OK ? take_bytes(rest, length, &field->payload) : status;
}

static void add_varint(rg_text *text, uint64_t number)
{
    uint8_t bytes[10];
    size_t count = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[count++] = (uint8_t)(number | 0x80);
    bytes[count++] = (uint8_t)number;
    rg_text_add_bytes(text, bytes, count);
}

void rg_wire_add_head(rg_text *text, uint32_t number, ProtobufCWireType type, uint64_t varint)
{
    add_varint(text, (uint64_t)number << 3 | type);
    add_varint(text, varint);
}

void rg_wire_add_bytes(rg_text *text, uint32_t number, rg_str bytes)
{
    rg_wire_add_head(text, number, LENGTH_PREFIXED, bytes.length);
    rg_text_add_bytes(text, bytes.data, bytes.length);
}

/* ---- The scan ---- */

typedef struct scanner {
    rg_arena *arena;
    const rg_input_file *file;
    const char *start, *released_to;
    rg_text skeleton;
    rg_error *error;
} scanner;

/* Stands in the skeleton as every tensor's raw_data. NULL data means an absent field. */
typedef struct left_behind {
    rg_str raw, floats, doubles;
} left_behind;

typedef struct message_scan {
    const ProtobufCMessageDescriptor *descriptor;
    rg_str bytes;
    int depth;
    uint64_t seen; /* by index: the singular submessages so far */
    left_behind data;
} message_scan;

static bool scan_message(scanner *s, message_scan *message);

static bool fail_damaged(scanner *s, const char *at)
{
    return rg_fail(s->error, "is damaged at byte %td, or is another kind of file", at - s->start);
}

static bool scan_submessage(scanner *s, message_scan *outer, const ProtobufCFieldDescriptor *known,
                            rg_str bytes)
{
    if (outer->depth == RG_MAX_MESSAGE_DEPTH)
        return rg_fail(s->error, "nesting is deeper than the limit of %d messages",
                       RG_MAX_MESSAGE_DEPTH);

    /* Readers are meant to merge the two, which protobuf-c does with losses. */
    uint64_t bit = (uint64_t)1 << (known - outer->descriptor->fields);
    if (known->label != PROTOBUF_C_LABEL_REPEATED && outer->seen & bit)
        return rg_fail(s->error, "has a second %s in one %s at byte %td", known->name,
                       outer->descriptor->short_name, bytes.data - s->start);
    outer->seen |= bit;

    rg_wire_add_head(&s->skeleton, known->id, LENGTH_PREFIXED, UINT32_MAX);
    size_t start = s->skeleton.length;
    if (!scan_message(s, &(message_scan){known->descriptor, bytes, outer->depth + 1}))
        return false;
    size_t length = s->skeleton.length - start;
    uint8_t *prefix = (uint8_t *)s->skeleton.data + start - LENGTH_BYTES;
    for (int i = 0; i < LENGTH_BYTES; i++)
        prefix[i] = (uint8_t)((length >> 7 * i & 0x7f) | (i + 1 < LENGTH_BYTES ? 0x80 : 0));
    return true;
}

static bool scan_string_with_nul(scanner *s, const message_scan *message,
                                 const ProtobufCFieldDescriptor *known, rg_str string)
{
    if (!rg_streq(known->name, "doc_string") && !rg_streq(known->name, "value"))
        return rg_fail(s->error, "has a NUL character in the %s of a %s at byte %td", known->name,
                       message->descriptor->short_name, string.data - s->start);
    rg_wire_add_bytes(&s->skeleton, FIRST_DISGUISE + known->id, string);
    return true;
}

/* Whether the message has this field once. A repeated field may come in several parts. */
static bool is_only_part(rg_str message, uint32_t number)
{
    int parts = 0;
    rg_field field;
    while (parts < 2 && rg_wire_take_field(&message, &field) == RG_WIRE_OK)
        parts += field.number == number;
    return parts == 1;
}

/* Small tensors lie between the large ones, and coming back to each would map much of the file. */
static rg_str copy_if_small(const scanner *s, rg_str data)
{
    if (s->file && data.length < RG_LEAST_MAPPED)
        data.data = RG_COPY_ARRAY(s->arena, char, data.data, data.length);
    return data;
}

static bool leave_behind(const scanner *s, message_scan *tensor, rg_field field)
{
    if (field.number == RAW_DATA) {
        tensor->data.raw = copy_if_small(s, field.payload);
        return true;
    }
    if (field.number != FLOAT_DATA && field.number != DOUBLE_DATA)
        return false;

    /* Looking for other parts once for each field keeps the scan linear. */
    bool is_float = field.number == FLOAT_DATA;
    rg_str *slot = is_float ? &tensor->data.floats : &tensor->data.doubles;
    if (slot->data)
        return false;
    bool is_whole = field.payload.length % (is_float ? sizeof(float) : sizeof(double)) == 0 &&
                    is_only_part(tensor->bytes, field.number);
    *slot = copy_if_small(s, (rg_str){field.payload.data, is_whole ? field.payload.length : 0});
    return is_whole;
}

static bool scan_field(scanner *s, message_scan *message, rg_field field, rg_str whole)
{
    if (field.number >= FIRST_DISGUISE && field.number <= LAST_DISGUISE)
        return fail_damaged(s, whole.data);
    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(message->descriptor, field.number);
    if (known && field.type == LENGTH_PREFIXED) {
        if (known->type == PROTOBUF_C_TYPE_MESSAGE)
            return scan_submessage(s, message, known, field.payload);
        if (known->type == PROTOBUF_C_TYPE_STRING &&
            memchr(field.payload.data, 0, field.payload.length))
            return scan_string_with_nul(s, message, known, field.payload);
        if (message->descriptor == &onnx__tensor_proto__descriptor &&
            leave_behind(s, message, field))
            return true;
    }
    rg_text_add_bytes(&s->skeleton, whole.data, whole.length);
    return true;
}

/* Touching one byte of a file can map megabytes around it, which adds up over many tensors. */
static void release_behind(scanner *s, const char *at)
{
    enum { STRETCH = 1 << 22 };
    if (s->file && at - s->released_to > STRETCH) {
        rg_input_file_release(s->file, (rg_str){s->released_to, (size_t)(at - s->released_to)});
        s->released_to = at;
    }
}

static bool scan_message(scanner *s, message_scan *message)
{
    for (rg_str rest = message->bytes; rest.length;) {
        const char *at = rest.data;
        release_behind(s, at);
        rg_field field;
        rg_wire_status status = rg_wire_take_field(&rest, &field);
        if (status == RG_WIRE_CUT_SHORT && message->depth == 0)
            return rg_fail(s->error, "is cut short: it ends after %zu bytes, inside a field",
                           message->bytes.length);
        if (status != RG_WIRE_OK)
            return fail_damaged(s, at);
        if (!scan_field(s, message, field, (rg_str){at, (size_t)(rest.data - at)}))
            return false;
    }
    if (message->descriptor == &onnx__tensor_proto__descriptor)
        rg_wire_add_bytes(&s->skeleton, RAW_DATA,
                          (rg_str){(char *)&message->data, sizeof message->data});
    return s->skeleton.length <= RG_MAX_MESSAGE_BYTES ||
           rg_fail(s->error, "is larger than the 2 GB that an ONNX file can hold");
}

/* ---- Unpacking ---- */

static void restore_data(Onnx__TensorProto *tensor)
{
    left_behind data;
    memcpy(&data, tensor->raw_data.data, sizeof data);
    tensor->has_raw_data = data.raw.data != NULL;
    tensor->raw_data = rg_binary_of_str(data.raw);
    if (data.floats.length) {
        tensor->float_data = (void *)data.floats.data;
        tensor->n_float_data = data.floats.length / sizeof(float);
    }
    if (data.doubles.length) {
        tensor->double_data = (void *)data.doubles.data;
        tensor->n_double_data = data.doubles.length / sizeof(double);
    }
}

static bool restore(void *context, ProtobufCMessage *message)
{
    (void)context;
    if (message->descriptor == &onnx__tensor_proto__descriptor)
        restore_data((Onnx__TensorProto *)message);
    for (unsigned i = 0; i < message->n_unknown_fields; i++) {
        uint32_t *number = &message->unknown_fields[i].tag;
        if (*number >= FIRST_DISGUISE && *number <= LAST_DISGUISE)
            *number -= FIRST_DISGUISE;
    }
    return true;
}

/* protobuf-c notes each field of a message in 32 bytes, and frees the notes when it has read it. So
 * a large allocation gets an arena of its own, and the others are left to the model's. */
typedef struct unpacker {
    rg_arena *arena;
    rg_map owners; /* from large allocations to their arenas */
} unpacker;

static void *allocate(void *context, size_t size)
{
    enum { LARGE = 1 << 15 };
    unpacker *u = context;
    if (size < LARGE)
        return rg_alloc_raw(u->arena, size, 1);
    rg_arena *own = rg_arena_child(u->arena);
    void *memory = rg_alloc_raw(own, size, 1);
    rg_map_put(&u->owners, RG_KEY(memory), own);
    return memory;
}

static void give_back(void *context, void *memory)
{
    unpacker *u = context;
    rg_arena *own = rg_map_get(&u->owners, RG_KEY(memory));
    if (own)
        rg_map_put(&u->owners, RG_KEY(memory), NULL);
    rg_arena_free(own);
}

/* Room for most skeletons, which costs nothing until it is written to. */
enum { USUAL_SKELETON = 1 << 24 };

static rg_text empty_skeleton(rg_arena *arena, rg_str bytes)
{
    size_t capacity = (size_t)rg_min((int64_t)bytes.length, USUAL_SKELETON);
    return (rg_text){arena, rg_alloc_raw(arena, capacity, 1), .capacity = capacity};
}

/* The skeleton's arena also holds each smaller buffer that it has had. */
static void shed_outgrown_copies(scanner *s)
{
    if (s->skeleton.capacity <= USUAL_SKELETON)
        return;
    rg_arena *own = rg_arena_child(s->arena);
    s->skeleton.data = RG_COPY_ARRAY(own, char, s->skeleton.data, s->skeleton.length);
    rg_arena_free(s->skeleton.arena);
    s->skeleton.arena = own;
}

void *rg_wire_unpack(rg_arena *arena, const ProtobufCMessageDescriptor *descriptor, rg_str bytes,
                     const rg_input_file *file, rg_error *error)
{
    scanner s = {arena, file, bytes.data, bytes.data, empty_skeleton(rg_arena_child(arena), bytes),
                 error};
    ProtobufCMessage *message = NULL;
    if (scan_message(&s, &(message_scan){descriptor, bytes})) {
        shed_outgrown_copies(&s);
        ProtobufCAllocator allocator = {allocate, give_back,
                                        &(unpacker){arena, {s.skeleton.arena}}};
        message = protobuf_c_message_unpack(descriptor, &allocator, s.skeleton.length,
                                            (const uint8_t *)s.skeleton.data);
        if (message)
            rg_wire_walk(message, restore, NULL);
        else
            rg_fail(error, "is damaged: its fields are not those of a %s", descriptor->short_name);
    }
    rg_arena_free(s.skeleton.arena);
    return message;
}

/* ---- Messages ---- */

/* How many messages a field of message type holds, and where. */
static size_t submessages(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                          ProtobufCMessage ***items)
{
    void *member = (char *)message + field->offset;
    const void *quantifier = (char *)message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        *items = *(ProtobufCMessage ***)member;
        return *(const size_t *)quantifier;
    }
    *items = member;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(const uint32_t *)quantifier != field->id)
        return 0;
    return **items != NULL;
}

bool rg_wire_walk(ProtobufCMessage *message, bool (*visit)(void *, ProtobufCMessage *),
                  void *context)
{
    if (!visit(context, message))
        return false;
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        ProtobufCMessage **items;
        for (size_t k = 0, count = submessages(message, field, &items); k < count; k++)
            if (!rg_wire_walk(items[k], visit, context))
                return false;
    }
    return true;
}

void *rg_wire_copy(rg_arena *arena, const ProtobufCMessageDescriptor *descriptor,
                   const void *origin)
{
    if (origin)
        return rg_alloc_copy(arena, origin, 1, descriptor->sizeof_message);
    void *message = rg_alloc_raw(arena, 1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

typedef struct draft_buffer {
    ProtobufCBuffer base;
    rg_output_file *output;
} draft_buffer;

static void append_to_draft(ProtobufCBuffer *buffer, size_t length, const uint8_t *data)
{
    rg_output_file_add(((draft_buffer *)buffer)->output, (rg_str){(const char *)data, length});
}

void rg_wire_pack_to_draft(const ProtobufCMessage *message, rg_output_file *output)
{
    draft_buffer buffer = {{append_to_draft}, output};
    protobuf_c_message_pack_to_buffer(message, &buffer.base);
}

typedef struct place_buffer {
    ProtobufCBuffer base;
    rg_arena *arena;
    rg_places places;
    size_t shortest;
    uint64_t size;
} place_buffer;

static void append_to_places(ProtobufCBuffer *buffer, size_t length, const uint8_t *data)
{
    place_buffer *b = (place_buffer *)buffer;
    if (length >= b->shortest)
        rg_vec_push(b->arena, &b->places, (rg_placed){{(const char *)data, length}, b->size});
    b->size += length;
}

rg_places rg_wire_places(rg_arena *arena, const ProtobufCMessage *message, size_t shortest)
{
    place_buffer buffer = {.base = {append_to_places}, .arena = arena, .shortest = shortest};
    protobuf_c_message_pack_to_buffer(message, &buffer.base);
    return buffer.places;
}

rg_str rg_wire_pack(rg_arena *arena, const ProtobufCMessage *message)
{
    uint8_t *bytes = rg_alloc_raw(arena, protobuf_c_message_get_packed_size(message), 1);
    return (rg_str){(const char *)bytes, protobuf_c_message_pack(message, bytes)};
}
