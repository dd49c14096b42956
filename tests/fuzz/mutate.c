/* Mutates models a field at a time and mends the lengths around it, since a change of bytes alone
 * seldom gets past the reader. libFuzzer finds these two functions by their names. */
#include <math.h>

#include "base/random.h"
#include "onnx_io/wire.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t room, unsigned seed);

/* A field somewhere in a model. */
typedef struct site {
    const struct site *parent;
    const ProtobufCFieldDescriptor *descriptor;
    rg_field field;
    rg_str bytes; /* with the tag */
} site;

typedef RG_VEC(const site *) sites;

typedef struct mutator {
    rg_arena *arena;
    rg_random random;
} mutator;

#define PICK(self, array) ((array)[rg_random_below(&(self)->random, RG_COUNT(array))])

static bool one_in(mutator *self, int64_t count)
{
    return rg_random_below(&self->random, count) == 0;
}

static void find_sites(mutator *self, const ProtobufCMessageDescriptor *message, rg_str rest,
                       const site *parent, sites *found)
{
    rg_field field;
    for (const char *start = rest.data;
         rest.length && rg_wire_take_field(&rest, &field) == RG_WIRE_OK; start = rest.data) {
        const ProtobufCFieldDescriptor *descriptor =
            protobuf_c_message_descriptor_get_field(message, field.number);
        if (!descriptor)
            continue;
        site *here = RG_NEW(self->arena, site);
        *here = (site){parent, descriptor, field, {start, (size_t)(rest.data - start)}};
        rg_vec_push(self->arena, found, here);
        if (descriptor->type == PROTOBUF_C_TYPE_MESSAGE &&
            field.type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
            find_sites(self, descriptor->descriptor, field.payload, here, found);
    }
}

/* Any field of the model or, with `like`, one that could stand in that one's place. */
static const site *pick_site(mutator *self, rg_str model, const site *like)
{
    sites all = {0};
    find_sites(self, &onnx__model_proto__descriptor, model, NULL, &all);
    const site *picked = NULL;
    for (size_t i = 0, seen = 0; i < all.count; i++)
        if ((!like || all.items[i]->descriptor == like->descriptor) &&
            one_in(self, (int64_t)++seen))
            picked = all.items[i];
    return picked;
}

static rg_str splice(mutator *self, rg_str whole, rg_str part, rg_str replacement)
{
    size_t before = (size_t)(part.data - whole.data);
    rg_text text = {.arena = self->arena};
    rg_text_add_bytes(&text, whole.data, before);
    rg_text_add_bytes(&text, replacement.data, replacement.length);
    rg_text_add_bytes(&text, part.data + part.length, whole.length - before - part.length);
    return rg_text_str(&text);
}

static rg_str with_payload(mutator *self, const site *at, rg_str payload)
{
    if (at->field.type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return splice(self, at->bytes, at->field.payload, payload);
    rg_text text = {.arena = self->arena};
    rg_wire_add_bytes(&text, at->field.number, payload);
    return rg_text_str(&text);
}

static rg_str replace(mutator *self, rg_str model, const site *at, rg_str bytes)
{
    for (; at->parent; at = at->parent)
        bytes = with_payload(self, at->parent,
                             splice(self, at->parent->field.payload, at->bytes, bytes));
    return splice(self, model, at->bytes, bytes);
}

static int64_t pick_integer(mutator *self)
{
    static const int64_t edges[] = {INT64_MIN, INT32_MIN,        -33,       32,
                                    1 << 16,   1 << 24,          INT32_MAX, INT64_C(1) << 32,
                                    1000,      INT64_C(1) << 62, INT64_MAX};
    if (one_in(self, 3))
        return PICK(self, edges);
    return rg_random_below(&self->random, one_in(self, 3) ? 30 : 7) - 2;
}

/* Overwrites one aligned integer or float. */
static rg_str change_element(mutator *self, rg_str data)
{
    static const float reals[] = {0, -0.0F, 1, -1, 0.5F, 1e-40F, 1e9F, 3e38F, INFINITY, NAN};
    int64_t integer = pick_integer(self);
    float real = PICK(self, reals);
    rg_str element = data.length % sizeof integer || one_in(self, 3)
                         ? (rg_str){(const char *)&real, sizeof real}
                         : (rg_str){(const char *)&integer, sizeof integer};
    int64_t index = rg_random_below(&self->random, (int64_t)(data.length / element.length));
    return splice(self, data, (rg_str){data.data + (size_t)index * element.length, element.length},
                  element);
}

static rg_str change_value(mutator *self, const site *at)
{
    rg_str old = at->field.payload;
    if (at->field.type == PROTOBUF_C_WIRE_TYPE_VARINT) {
        rg_text text = {.arena = self->arena};
        rg_wire_add_head(&text, at->field.number, at->field.type, (uint64_t)pick_integer(self));
        return rg_text_str(&text);
    }
    bool holds_elements = at->descriptor->type == PROTOBUF_C_TYPE_BYTES ||
                          at->descriptor->type == PROTOBUF_C_TYPE_FLOAT;
    if (holds_elements && old.length >= sizeof(float) && !one_in(self, 4))
        return with_payload(self, at, change_element(self, old));

    size_t room = old.length + 16;
    uint8_t *copy = memcpy(rg_alloc(self->arena, room, 1), old.data, old.length);
    size_t length = LLVMFuzzerMutate(copy, old.length, room);
    return with_payload(self, at, (rg_str){(const char *)copy, length});
}

/* A field of `donor` takes the place of `at`, or joins it. */
static rg_str graft(mutator *self, const site *at, rg_str donor)
{
    const site *twin = pick_site(self, donor, at);
    if (!twin)
        return at->bytes;
    return one_in(self, 3) ? splice(self, at->bytes, (rg_str){at->bytes.data, 0}, twin->bytes)
                           : twin->bytes;
}

/* The size of the result in `out`, or 0 if there is none. Without a donor, any change is made. */
static size_t mutate(rg_str model, const rg_str *donor, uint8_t *out, size_t room, unsigned seed)
{
    mutator self = {rg_arena_new(), {seed}};
    const site *at = pick_site(&self, model, NULL);
    rg_str result = {0};
    if (at && (donor || one_in(&self, 4)))
        result = replace(&self, model, at, graft(&self, at, donor ? *donor : model));
    else if (at)
        result =
            replace(&self, model, at, one_in(&self, 6) ? rg_str_of("") : change_value(&self, at));
    size_t size = result.length <= room ? result.length : 0;
    if (size)
        memcpy(out, result.data, size);
    rg_arena_free(self.arena);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    enum { PLAIN_SHARE = 16 };
    size_t changed =
        seed % PLAIN_SHARE ? mutate((rg_str){(const char *)data, size}, NULL, data, room, seed) : 0;
    return changed ? changed : LLVMFuzzerMutate(data, size, room);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t room, unsigned seed)
{
    return mutate((rg_str){(const char *)data, size}, &(rg_str){(const char *)other, other_size},
                  out, room, seed);
}
