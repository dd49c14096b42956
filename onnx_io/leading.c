#include "onnx_io/leading.h"

#include <stdlib.h>

enum { MODEL_GRAPH = 7, GRAPH_INITIALIZER = 5 }; /* field numbers */

typedef struct ranked_weight {
    rg_value *value;
    size_t bytes; /* 0 unless it leads */
    size_t index;
} ranked_weight;

static size_t leading_bytes(const rg_value *value)
{
    const rg_tensor *tensor = value->is_removed || value->is_sparse ? NULL : value->initializer;
    bool lasts = tensor && tensor->dtype != RG_STRING && (tensor->origin || tensor->recipe);
    return lasts && rg_tensor_bytes(tensor) >= RG_LEAST_LEADING ? rg_tensor_bytes(tensor) : 0;
}

static int compare_ranks(const void *first, const void *second)
{
    const ranked_weight *a = first, *b = second;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* The largest come first, since a late change to one weight moves all those that follow it. */
rg_weight_order rg_order_weights(rg_arena *arena, const rg_graph *graph)
{
    size_t count = graph->initializers.count, total = 0;
    ranked_weight *ranked = RG_NEW_ARRAY(arena, ranked_weight, count);
    for (size_t i = 0; i < count; i++) {
        rg_value *value = graph->initializers.items[i];
        ranked[i] = (ranked_weight){value, leading_bytes(value), i};
        total += ranked[i].bytes;
    }
    if (total < RG_LEAST_LEAD)
        return (rg_weight_order){graph->initializers};

    qsort(ranked, count, sizeof *ranked, compare_ranks);
    rg_weight_order order = {.comes_first = true};
    for (size_t i = 0; i < count; i++) {
        rg_vec_push(arena, &order.initializers, ranked[i].value);
        order.leading += ranked[i].bytes > 0;
    }
    return order;
}

/* protobuf-c packs fields in the order of the message's own descriptor. */
void rg_pack_initializers_first(rg_arena *arena, Onnx__GraphProto *proto)
{
    const ProtobufCMessageDescriptor *usual = &onnx__graph_proto__descriptor;
    const ProtobufCFieldDescriptor *first =
        protobuf_c_message_descriptor_get_field(usual, GRAPH_INITIALIZER);
    ProtobufCFieldDescriptor *fields =
        RG_COPY_ARRAY(arena, ProtobufCFieldDescriptor, usual->fields, usual->n_fields);
    memcpy(fields + 1, usual->fields, (size_t)(first - usual->fields) * sizeof *fields);
    fields[0] = *first;

    ProtobufCMessageDescriptor *own = RG_COPY_ARRAY(arena, ProtobufCMessageDescriptor, usual, 1);
    own->fields = fields;
    proto->base.descriptor = own;
}

bool rg_has_initializers_first(rg_str model)
{
    rg_field field, inner;
    while (rg_wire_take_field(&model, &field) == RG_WIRE_OK)
        if (field.number == MODEL_GRAPH)
            return rg_wire_take_field(&field.payload, &inner) == RG_WIRE_OK &&
                   inner.number == GRAPH_INITIALIZER;
    return false;
}
