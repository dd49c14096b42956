#include "engine/passes/respelling.h"

#include "ops/require.h"

rg_respelling rg_respelling_begin(rg_editor *editor, rg_node *node, const rg_schema *to,
                                  int64_t opset, rg_error *error)
{
    rg_respelling r = {.editor = editor,
                       .node = node,
                       .in = rg_infer_begin(node, editor->scratch, error),
                       .to = to,
                       .opset = opset};
    for (int i = 0; i < node->input_count; i++)
        rg_vec_push(editor->scratch, &r.inputs, node->inputs[i].value);
    for (size_t i = 0; i < node->attrs.count; i++)
        rg_vec_push(editor->scratch, &r.attrs, node->attrs.items[i]);
    return r;
}

void rg_respell_drop(rg_respelling *r, const char *attr)
{
    size_t kept = 0;
    for (size_t i = 0; i < r->attrs.count; i++)
        if (!rg_streq(r->attrs.items[i].name, attr))
            r->attrs.items[kept++] = r->attrs.items[i];
    r->is_changed |= kept < r->attrs.count;
    r->attrs.count = kept;
}

void rg_respell_attr(rg_respelling *r, rg_attr attr)
{
    rg_respell_drop(r, attr.name);
    rg_vec_push(r->in.arena, &r->attrs, attr);
    r->is_changed = true;
}

void rg_respell_input(rg_respelling *r, int index, rg_value *value)
{
    while ((int)r->inputs.count <= index)
        rg_vec_push(r->in.arena, &r->inputs, NULL);
    r->inputs.items[index] = value;
    r->is_changed = true;
}

void rg_respell_default(rg_respelling *r, const rg_attr_schema *own, const rg_attr_schema *other)
{
    bool keeps_default = !own->has_default ||
                         (other->has_default && rg_attr_equal(&own->fallback, &other->fallback));
    if (!keeps_default && !rg_node_attr(r->node, own->fallback.name))
        rg_respell_attr(r, own->fallback);
}

int rg_respelled_output_count(const rg_respelling *r)
{
    int count = r->node->output_count;
    bool has_lost_outputs = !rg_schema_output(r->to, count - 1);
    while (has_lost_outputs && count > 1 && !r->node->outputs[count - 1])
        count--;
    return count;
}

rg_node *rg_respelled_node(const rg_respelling *r)
{
    const rg_node *old = r->node;
    rg_node *node = rg_node_new(old->graph, "", old->op_type, (int)r->inputs.count,
                                rg_respelled_output_count(r));
    node->name = old->name;
    node->origin = old->origin;
    for (int i = 0; i < node->input_count; i++)
        rg_node_set_input(node, i, r->inputs.items[i]);
    for (size_t i = 0; i < r->attrs.count; i++)
        rg_node_set_attr(node, r->attrs.items[i]);
    for (int i = 0; i < node->output_count; i++)
        if (old->outputs[i])
            rg_node_add_output(node, i, NULL);
    return node;
}

enum { KEYS = 1, MASK = 3, PAST = 4 };

rg_dim rg_attention_key_count(rg_infer *in)
{
    rg_dim keys = rg_input_dim(in, KEYS, (int)rg_max(rg_infer_shape(in, KEYS).rank - 2, 0));
    return rg_infer_has_input(in, PAST) ? rg_dim_add(in->dims, keys, rg_input_dim(in, PAST, 2))
                                        : keys;
}

rg_dim rg_attention_mask_width(rg_infer *in)
{
    return rg_input_dim(in, MASK, (int)rg_max(rg_infer_shape(in, MASK).rank - 1, 0));
}

void rg_opsets_set_standard(rg_opsets *opsets, int64_t opset)
{
    for (size_t i = 0; i < opsets->count; i++)
        if (!*opsets->items[i].domain)
            opsets->items[i].version = opset;
}
