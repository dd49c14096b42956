#include "onnx_io/leading.h"

enum { MODEL_GRAPH = 7, GRAPH_INITIALIZER = 5 }; /* field numbers */

typedef enum tier { LEADING, COMPUTED, SMALL, TIER_COUNT } tier;

static tier tier_of(const rg_value *value)
{
    const rg_tensor *tensor = value->is_removed || value->is_sparse ? NULL : value->initializer;
    if (!tensor || tensor->dtype == RG_STRING || rg_tensor_bytes(tensor) < RG_LEAST_LEADING)
        return SMALL;
    return tensor->origin || tensor->recipe ? LEADING : COMPUTED;
}

rg_weight_order rg_order_weights(rg_arena *arena, const rg_graph *graph)
{
    rg_weight_order order = {.comes_first = true};
    size_t large_bytes = 0;
    for (tier t = 0; t < TIER_COUNT; t++) {
        for (size_t i = 0; i < graph->initializers.count; i++) {
            rg_value *value = graph->initializers.items[i];
            if (tier_of(value) != t)
                continue;
            rg_vec_push(arena, &order.initializers, value);
            order.leading += t == LEADING;
            large_bytes += t == SMALL ? 0 : rg_tensor_bytes(value->initializer);
        }
    }
    return large_bytes < RG_LEAST_LEAD ? (rg_weight_order){graph->initializers} : order;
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
