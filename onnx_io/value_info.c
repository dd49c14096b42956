#include "onnx_io/value_info.h"

#include "onnx_io/type_proto.h"

enum { IR_VERSION_WITH_FUNCTION_VALUE_INFO = 10 };

static Onnx__ValueInfoProto *describe(rg_arena *arena, const rg_value *value, rg_type type,
                                      const Onnx__ValueInfoProto *origin)
{
    Onnx__ValueInfoProto *info = rg_wire_copy(arena, &onnx__value_info_proto__descriptor, origin);
    info->name = (char *)value->name;
    info->type = rg_type_to_proto(arena, value->graph->model->dims, type, info->type);
    return info;
}

static bool is_main(const rg_graph *graph)
{
    return graph == graph->model->graph;
}

static bool is_added_input(const rg_value *value)
{
    return value->initializer && !value->is_input && is_main(value->graph) &&
           rg_initializers_must_be_inputs(value->graph->model);
}

rg_value_infos rg_describe_inputs(rg_arena *arena, const rg_graph *graph)
{
    rg_value_infos infos = {0};
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const rg_value *input = graph->inputs.items[i];
        if (!input->is_removed)
            rg_vec_push(arena, &infos, describe(arena, input, input->declared, input->origin));
    }
    for (size_t i = 0; i < graph->initializers.count; i++) {
        const rg_value *value = graph->initializers.items[i];
        if (!value->is_removed && is_added_input(value))
            rg_vec_push(arena, &infos,
                        describe(arena, value, rg_type_of_tensor(arena, value->initializer), NULL));
    }
    return infos;
}

/* We read a declared -1 as unknown, but ONNX's checker holds it against the size that it infers. */
static rg_type without_negative_sizes(rg_arena *arena, const rg_output *output)
{
    const Onnx__ValueInfoProto *origin = output->origin;
    rg_type type = output->declared;
    rg_shape inferred = output->use.value->fact.type.shape;
    if (!origin || !output->graph->model->is_rewritten || type.shape.rank != inferred.rank)
        return type;
    type.shape = rg_shape_copy(arena, type.shape);
    for (int axis = 0; axis < inferred.rank; axis++)
        if (rg_dim_is_number(inferred.dims[axis]) && rg_type_proto_is_negative(origin->type, axis))
            type.shape.dims[axis] = inferred.dims[axis];
    return type;
}

rg_value_infos rg_describe_outputs(rg_arena *arena, const rg_graph *graph)
{
    rg_value_infos infos = {0};
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const rg_output *output = graph->outputs.items[i];
        rg_vec_push(arena, &infos,
                    describe(arena, output->use.value, without_negative_sizes(arena, output),
                             output->origin));
    }
    return infos;
}

/* ---- value_info ---- */

typedef struct lister {
    rg_arena *arena;
    rg_values values; /* all that the graph defines */
    rg_map by_origin; /* from origins to the first value that has each */
    rg_map listed;    /* values */
    rg_map by_name;   /* filled only for loose entries, which are rare */
    rg_value_infos infos;
} lister;

static void note(lister *l, rg_value *value)
{
    if (!value || value->is_removed)
        return;
    rg_vec_push(l->by_origin.arena, &l->values, value);
    if (value->origin && !rg_map_get(&l->by_origin, RG_KEY(value->origin)))
        rg_map_put(&l->by_origin, RG_KEY(value->origin), value);
}

static void note_values(lister *l, const rg_graph *graph)
{
    for (size_t i = 0; i < graph->inputs.count; i++)
        note(l, graph->inputs.items[i]);
    for (size_t i = 0; i < graph->initializers.count; i++)
        if (!graph->initializers.items[i]->is_input)
            note(l, graph->initializers.items[i]);
    RG_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++)
            note(l, node->outputs[i]);
}

static bool has_origin_name(const rg_value *value)
{
    const Onnx__ValueInfoProto *origin = value->origin;
    return origin && rg_streq(rg_or_empty(origin->name), value->name);
}

static void list(lister *l, const rg_value *value)
{
    if (is_added_input(value))
        return;
    const Onnx__ValueInfoProto *origin = value->origin;
    Onnx__ValueInfoProto *info = describe(l->arena, value, value->declared, origin);
    if (info->type || (origin && !origin->type))
        rg_vec_push(l->arena, &l->infos, info);
}

/* A loose entry stays unless it could now contradict the value that has its name. */
static bool is_harmless(lister *l, const Onnx__ValueInfoProto *loose)
{
    if (!l->by_name.count)
        for (size_t i = 0; i < l->values.count; i++)
            rg_map_put(&l->by_name, rg_str_of(l->values.items[i]->name), l->values.items[i]);
    const rg_value *value = rg_map_get(&l->by_name, rg_str_of(rg_or_empty(loose->name)));
    if (!value || !has_origin_name(value))
        return !value;
    const Onnx__ValueInfoProto *origin = value->origin;
    return describe(l->arena, value, value->declared, origin)->type == origin->type;
}

static void list_old_entries(lister *l, const rg_graph_origin *origin)
{
    for (size_t i = 0; i < origin->value_info_count; i++) {
        Onnx__ValueInfoProto *entry = origin->value_info[i];
        const rg_value *value = rg_map_get(&l->by_origin, RG_KEY(entry));
        if (origin->is_loose[i] && is_harmless(l, entry)) {
            rg_vec_push(l->arena, &l->infos, entry);
        } else if (value) {
            rg_map_put(&l->listed, RG_KEY(value), value);
            if (has_origin_name(value) || !rg_value_is_output(value))
                list(l, value);
        }
    }
}

static void list_new_entries(lister *l)
{
    for (size_t i = 0; i < l->values.count; i++) {
        const rg_value *value = l->values.items[i];
        bool has_news = value->origin || (value->producer && value->declared.kind);
        if (has_news && !value->is_input && !rg_map_get(&l->listed, RG_KEY(value)) &&
            !rg_value_is_output(value))
            list(l, value);
    }
}

rg_value_infos rg_describe_values(rg_arena *arena, const rg_graph *graph)
{
    rg_map empty = {.arena = rg_arena_child(arena)};
    lister l = {arena, .by_origin = empty, .listed = empty, .by_name = empty};
    note_values(&l, graph);
    if (graph->origin)
        list_old_entries(&l, graph->origin);
    bool is_body = graph->function && graph->function->body == graph;
    if (!is_body || graph->model->ir_version >= IR_VERSION_WITH_FUNCTION_VALUE_INFO)
        list_new_entries(&l);
    rg_arena_free(empty.arena);
    return l.infos;
}
