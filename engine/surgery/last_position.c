/* Generation reads only the last token of a decoder's logits. A Gather of it stands at the output,
 * and rules then move that towards the inputs. */
#include "engine/surgery/surgeon.h"
#include "ops/op.h"

enum { LEAST_RANK = 3, OPSET_OF_NEGATIVE_INDICES = 11 };

static rg_value *gather_last(rg_value *value, int axis)
{
    rg_graph *graph = value->graph;
    const rg_tensor *last = rg_tensor_from_ints(graph->model->arena, RG_I64, RG_INTS(-1));
    rg_node *node = rg_node_new(graph, "", "Gather", 2, 1);
    rg_node_set_input(node, 0, value);
    rg_node_set_input(node, 1, rg_graph_add_initializer(graph, NULL, last));
    rg_node_set_attr(node, (rg_attr){.name = "axis", .kind = RG_ATTR_INT, .i = axis});
    rg_graph_insert(node, NULL);
    rg_value *kept = rg_node_add_output(node, 0, value->name);
    value->name = NULL;
    return kept;
}

static bool require_tokens(const rg_surgeon *s, const rg_value *value)
{
    const char *name = rg_surgeon_name(s, value);
    if (!rg_value_is_output(value) || !value->producer)
        return rg_fail(s->error, "'%s' is not an output that the model computes", name);
    if (value->fact.type.kind != RG_KIND_TENSOR || value->fact.type.shape.rank < LEAST_RANK)
        return rg_fail(
            s->error,
            "output '%s' is %s, and has no last position: that takes [batch, tokens, width]", name,
            rg_type_string(s->arena, value->fact.type));
    return rg_graph_opset(value->graph, "") >= OPSET_OF_NEGATIVE_INDICES ||
           rg_fail(s->error, "keeping the last position of '%s' takes opset %d or later", name,
                   OPSET_OF_NEGATIVE_INDICES);
}

static void keep_last(rg_value *value)
{
    rg_graph *graph = value->graph;
    rg_shape shape = value->fact.type.shape;
    int axis = shape.rank - 2;
    rg_value *kept = rg_dim_is(shape.dims[axis], 1) ? value : gather_last(value, axis);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        rg_output *output = graph->outputs.items[i];
        if (output->use.value != value)
            continue;
        rg_use_set(&output->use, kept);
        output->declared.shape = rg_shape_copy(graph->model->arena, output->declared.shape);
        if (output->declared.shape.rank == shape.rank)
            output->declared.shape.dims[axis] = rg_dim_of(1);
    }
}

bool rg_keep_last_positions(const rg_surgeon *s)
{
    const rg_names *names = &s->surgery->last_positions;
    rg_values values = {0};
    rg_map seen = {.arena = s->arena};
    if (names->count)
        rg_surgeon_infer(s);
    for (size_t i = 0; i < names->count; i++) {
        rg_value *value = rg_surgeon_find(s, names->items[i], RG_ANY_VALUE);
        if (!value || !require_tokens(s, value) || !rg_surgeon_require_free(s, value, "shortened"))
            return false;
        if (!rg_map_get(&seen, RG_KEY(value)))
            rg_vec_push(s->arena, &values, value);
        rg_map_put(&seen, RG_KEY(value), value);
    }
    for (size_t i = 0; i < values.count; i++)
        keep_last(values.items[i]);
    return true;
}
