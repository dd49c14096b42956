#include "onnx_io/skim.h"

#include <errno.h>

#include "onnx_io/wire.h"

enum { WINDOW = 1 << 13, LONGEST_HEAD = 20 };
enum { GRAPH = 7 };          /* ModelProto's field number */
enum { KEY = 1, VALUE = 2 }; /* StringStringEntryProto's */
enum { DATUM_TYPE = 2, LAST_DATUM_FIELD = 9 };

/* Weights can repeat a byte that reads as a field, but a model has few besides its submessages. */
enum { MOST_PLAIN_FIELDS = 1024 };

typedef struct skimmer {
    rg_arena *arena;
    const char *path;
    rg_handle file;
    uint64_t size;
    char *window;
    uint64_t start, end; /* of the window in the file */
    rg_map seen;
    rg_paths data;
    bool has_graph;
    int failure; /* an errno */
} skimmer;

typedef struct byte_range {
    uint64_t start, end;
} byte_range;

/* The bytes from `at` on: at least `least` of them, unless the file ends first. */
static rg_str peek(skimmer *s, uint64_t at, uint64_t least)
{
    if (at < s->start || at > s->end || (at + least > s->end && s->end < s->size)) {
        int64_t length = rg_fs_read_at(s->file, s->window, WINDOW, at);
        s->failure = length < 0 ? errno : s->failure;
        s->start = at;
        s->end = at + (uint64_t)rg_max(length, 0);
    }
    return (rg_str){s->window + (at - s->start), s->end - at};
}

static bool take_field(skimmer *s, byte_range *rest, rg_field *field, byte_range *payload)
{
    rg_str bytes = peek(s, rest->start, LONGEST_HEAD), after = bytes;
    uint64_t length;
    if (rg_wire_take_head(&after, field, &length) != RG_WIRE_OK)
        return false;
    uint64_t start = rest->start + (bytes.length - after.length);
    if (start > rest->end || length > rest->end - start)
        return false;
    *payload = (byte_range){start, start + length};
    rest->start = payload->end;
    return true;
}

static void note_location(skimmer *s, byte_range entry)
{
    rg_str rest = peek(s, entry.start, entry.end - entry.start), key = {""}, value = {""};
    rest.length = (size_t)rg_min((int64_t)rest.length, (int64_t)(entry.end - entry.start));
    for (rg_field field; rg_wire_take_field(&rest, &field) == RG_WIRE_OK;) {
        key = field.number == KEY ? field.payload : key;
        value = field.number == VALUE ? field.payload : value;
    }
    if (!rg_str_is(key, "location") || !value.length || rg_map_get(&s->seen, value))
        return;
    rg_map_put(&s->seen, value, s);
    const char *location = rg_strdup(s->arena, value);
    if (!rg_path_is_remote(location))
        rg_vec_push(s->arena, &s->data, rg_path_beside(s->arena, s->path, location));
}

/* The type of the field's message, if that could lead to a location. */
static const ProtobufCMessageDescriptor *type_to_enter(const ProtobufCMessageDescriptor *outer,
                                                       rg_field field)
{
    if (field.type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return NULL;
    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(outer, field.number);
    if (!known || known->type != PROTOBUF_C_TYPE_MESSAGE ||
        known->descriptor == &onnx__value_info_proto__descriptor)
        return NULL;
    return known->descriptor;
}

static bool skim_message(skimmer *s, const ProtobufCMessageDescriptor *type, byte_range rest,
                         int depth)
{
    for (int plain_fields = 0; rest.start < rest.end;) {
        rg_field field;
        byte_range payload;
        if (depth > RG_MAX_MESSAGE_DEPTH || !take_field(s, &rest, &field, &payload))
            return false;
        const ProtobufCMessageDescriptor *inner = type_to_enter(type, field);
        if (!inner) {
            if (depth == 0 && ++plain_fields > MOST_PLAIN_FIELDS)
                return false;
        } else if (inner != &onnx__string_string_entry_proto__descriptor) {
            s->has_graph |= depth == 0 && field.number == GRAPH;
            if (!skim_message(s, inner, payload, depth + 1))
                return false;
        } else if (type == &onnx__tensor_proto__descriptor) {
            note_location(s, payload);
        }
    }
    return true;
}

static bool is_document(skimmer *s)
{
    static const char *const starts[] = {"{\n  \"schema\":", "<!DOCTYPE html>", "<?xml version="};
    rg_str bytes = peek(s, 0, LONGEST_HEAD);
    for (size_t i = 0; i < RG_COUNT(starts); i++)
        if (bytes.length >= strlen(starts[i]) && !memcmp(bytes.data, starts[i], strlen(starts[i])))
            return true;
    return false;
}

static void close_file(void *resource)
{
    const rg_handle *file = resource;
    if (*file != RG_NO_HANDLE)
        rg_fs_close(*file);
}

/* Looks before it opens, because opening a pipe or a device is an event for its other end. */
static bool open_file(skimmer *s, rg_arena *scratch)
{
    rg_entry_status status;
    if (!rg_fs_stat(s->path, &status) || status.kind != RG_ENTRY_FILE || !status.size)
        return false;
    s->size = status.size;
    rg_handle *file = RG_COPY_ARRAY(scratch, rg_handle, &(rg_handle){RG_NO_HANDLE}, 1);
    rg_arena_defer(scratch, close_file, file);
    s->file = *file = rg_fs_open(s->path);
    s->failure = s->file == RG_NO_HANDLE ? errno : 0;
    return s->file != RG_NO_HANDLE;
}

/* A tensor, a sequence or an optional as we write it. In a model, field 2 is text. */
static bool is_datum(skimmer *s)
{
    int types = 0;
    byte_range rest = {0, s->size}, payload;
    rg_field field;
    for (int i = 0; i < MOST_PLAIN_FIELDS && rest.start < rest.end; i++) {
        if (!take_field(s, &rest, &field, &payload) || field.number > LAST_DATUM_FIELD)
            return false;
        types += field.number == DATUM_TYPE && field.type == PROTOBUF_C_WIRE_TYPE_VARINT;
    }
    return types == 1 && rest.start == rest.end;
}

static rg_file_kind classify(skimmer *s)
{
    if (is_document(s) || is_datum(s))
        return RG_FILE_RESULT;
    bool is_whole = skim_message(s, &onnx__model_proto__descriptor, (byte_range){0, s->size}, 0);
    return is_whole && s->has_graph ? RG_FILE_MODEL : RG_FILE_OTHER;
}

rg_skimmed rg_skim(rg_arena *arena, const char *path)
{
    char window[WINDOW];
    rg_arena *scratch = rg_arena_child(arena);
    skimmer s = {.arena = arena, .path = path, .window = window, .seen = {.arena = scratch}};
    rg_file_kind kind = open_file(&s, scratch) ? classify(&s) : RG_FILE_NONE;
    rg_arena_free(scratch);
    return (rg_skimmed){s.failure ? RG_FILE_UNREADABLE : kind, s.data, s.failure};
}
