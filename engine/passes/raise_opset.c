#include "engine/passes/raise_opset.h"

#include "engine/passes/respelling.h"
#include "ops/propagate.h"
#include "ops/require.h"

/* From this opset on, Reshape can take a size of 0 as it is. */
enum { ALLOWZERO_OPSET = 14 };

/* ---- Edits ---- */

static rg_attr int_attr(const char *name, int64_t number)
{
    return (rg_attr){name, RG_ATTR_INT, .i = number};
}

/* A new node just before the old one. It is bound later, with all the others. */
static rg_node *add_node(rg_respelling *r, const char *op_type, rg_values inputs)
{
    rg_node *node = rg_node_new(r->node->graph, "", op_type, (int)inputs.count, 1);
    for (size_t i = 0; i < inputs.count; i++)
        rg_node_set_input(node, (int)i, inputs.items[i]);
    rg_node_add_output(node, 0, NULL);
    rg_editor_insert(r->editor, node, r->node);
    return node;
}

#define VALUES(...) \
    ((rg_values){(rg_value *[]){__VA_ARGS__}, sizeof((rg_value *[]){__VA_ARGS__}) / sizeof(void *)})

static rg_value *add_op(rg_respelling *r, const char *op_type, rg_values inputs)
{
    return add_node(r, op_type, inputs)->outputs[0];
}

/* A Constant node, because a function's body has no initializers. */
static rg_value *add_constant(rg_respelling *r, const rg_tensor *tensor)
{
    rg_node *node = add_node(r, "Constant", (rg_values){0});
    rg_node_set_attr(node, (rg_attr){"value", RG_ATTR_TENSOR, .tensor = tensor});
    return node->outputs[0];
}

static rg_value *add_ints(rg_respelling *r, rg_ints ints)
{
    return add_constant(r, rg_tensor_from_ints(r->editor->model->arena, RG_I64, ints));
}

static rg_value *constant_of(rg_respelling *r, const rg_attr *attr)
{
    rg_arena *arena = r->editor->model->arena;
    if (attr->kind == RG_ATTR_FLOAT)
        return add_constant(r, rg_tensor_from_real(arena, RG_F32, attr->f));
    if (attr->kind != RG_ATTR_INT)
        return attr->kind == RG_ATTR_INTS ? add_ints(r, attr->ints) : NULL;
    const rg_tensor *list = rg_tensor_from_ints(arena, RG_I64, RG_INTS(attr->i));
    return add_constant(r, rg_tensor_view(arena, list, (rg_ints){0}));
}

/* ---- What signatures do not tell ---- */

static bool may_be_zero(rg_dim size)
{
    return !rg_dim_is_number(size) || size.number == 0;
}

/* Reshape reads a size of 0 as "copy the data's axis". That is right for the first size, if the
 * flattened data has it in its first axis, and for the second, if it has it in its second. */
static bool may_miscopy_zero(rg_respelling *r)
{
    rg_shape shape = rg_infer_shape(&r->in, 0);
    int64_t axis = rg_infer_int(&r->in, "axis", 1);
    axis += axis < 0 ? shape.rank : 0;
    for (int i = 0; i < shape.rank; i++)
        if (may_be_zero(shape.dims[i]) && i != (i >= axis))
            return true;
    return !rg_shape_has_rank(shape);
}

/* The data with `rank` axes, all of size 0 if it is empty, so that Reshape may copy any of them. */
static rg_value *zeros_to_copy(rg_respelling *r, rg_value *flat, int rank)
{
    rg_value *axes = add_ints(r, RG_INTS(rank));
    rg_value *size = add_op(r, "Size", VALUES(flat));
    int64_t *numbers = RG_NEW_ARRAY(r->in.arena, int64_t, rank);
    rg_value *starts = add_ints(r, (rg_ints){numbers, rank});
    for (int i = 0; i < rank; i++)
        numbers[i] = i ? 1 : -1;
    rg_value *column = add_op(r, "Reshape", VALUES(flat, add_ints(r, (rg_ints){numbers, rank})));
    return add_op(r, "Slice", VALUES(column, starts, add_op(r, "Expand", VALUES(size, axes))));
}

static rg_value *unflatten(rg_respelling *r, rg_value *flat)
{
    bool may_miscopy = may_miscopy_zero(r), has_allowzero = r->opset >= ALLOWZERO_OPSET;
    if (may_miscopy && !has_allowzero)
        flat = zeros_to_copy(r, flat, rg_infer_shape(&r->in, 0).rank);
    rg_value *shape = add_op(r, "Shape", VALUES(r->shaped_like));
    rg_node *reshape = add_node(r, "Reshape", VALUES(flat, shape));
    if (may_miscopy && has_allowzero)
        rg_node_set_attr(reshape, int_attr("allowzero", 1));
    return reshape->outputs[0];
}

/* These used to flatten the axes from `axis` on into one. */
static bool flatten_for_softmax(rg_respelling *r)
{
    if (r->node->op->means_newest(&r->in))
        return true;
    if (r->opset < ALLOWZERO_OPSET && !rg_shape_has_rank(rg_infer_shape(&r->in, 0)))
        return rg_infer_fail(&r->in, "its input's rank is unknown, which needs opset %d or later",
                             ALLOWZERO_OPSET);
    r->shaped_like = r->inputs.items[0];
    rg_node *flatten = add_node(r, "Flatten", VALUES(r->shaped_like));
    rg_node_set_attr(flatten, int_attr("axis", rg_infer_int(&r->in, "axis", 1)));
    rg_respell_input(r, 0, flatten->outputs[0]);
    rg_respell_drop(r, "axis");
    return true;
}

/* Equal parts used to be the default. onnxruntime refuses `num_outputs` for an axis of size 0, so
 * where that may be, the parts get their sizes. */
static bool count_split_outputs(rg_respelling *r)
{
    if (rg_infer_given(&r->in, "split"))
        return true;
    int64_t axis = rg_infer_int(&r->in, "axis", 0), parts = r->node->output_count;
    int rank = rg_infer_shape(&r->in, 0).rank;
    if (rank > 0 && !may_be_zero(rg_input_dim(&r->in, 0, (int)(axis < 0 ? axis + rank : axis)))) {
        rg_respell_attr(r, int_attr("num_outputs", parts));
        return true;
    }
    int64_t *each = RG_NEW_ARRAY(r->in.arena, int64_t, parts);
    for (int64_t i = 0; i < parts; i++)
        each[i] = axis;
    rg_value *shape = add_op(r, "Shape", VALUES(r->inputs.items[0]));
    rg_value *wholes = add_op(r, "Gather", VALUES(shape, add_ints(r, (rg_ints){each, (int)parts})));
    rg_respell_input(r, 1, add_op(r, "Div", VALUES(wholes, add_ints(r, RG_INTS(parts)))));
    return true;
}

/* An empty `roi` or `scales` used to stand for an absent one. */
static bool tidy_resize(rg_respelling *r)
{
    for (int i = 1; i <= 2; i++)
        if (rg_shape_static_count(rg_infer_shape(&r->in, i)) == 0)
            rg_respell_input(r, i, NULL);
    rg_str mode = rg_infer_string(&r->in, "coordinate_transformation_mode", "");
    return !rg_str_is(mode, "tf_half_pixel_for_nn") ||
           rg_infer_fail(&r->in, "tf_half_pixel_for_nn is gone");
}

static bool keep_roi_unshifted(rg_respelling *r)
{
    rg_respell_attr(r, (rg_attr){"coordinate_transformation_mode", RG_ATTR_STRING,
                                 .s = rg_str_of("output_half_pixel")});
    return true;
}

static bool rename_sampling_mode(rg_respelling *r)
{
    rg_str mode = rg_infer_string(&r->in, "mode", "");
    if (!rg_str_is(mode, "nearest"))
        rg_respell_attr(r,
                        (rg_attr){"mode", RG_ATTR_STRING,
                                  .s = rg_str_of(rg_str_is(mode, "bicubic") ? "cubic" : "linear")});
    return true;
}

/* A mask's last axis of size 1 used to broadcast, and now hides all keys but the first. */
static bool require_wide_mask(rg_respelling *r)
{
    rg_infer *in = &r->in;
    if (!rg_infer_given(in, "attn_mask"))
        return true;
    rg_dim width = rg_attention_mask_width(in), keys = rg_attention_key_count(in);
    return rg_dim_equal(width, keys) || rg_dim_differs(in->dims, width, rg_dim_of(1)) ||
           rg_infer_fail(in, "its mask may broadcast along the keys");
}

static const struct change {
    const char *op_type;
    int opset;
    bool (*carry_over)(rg_respelling *r);
} changes[] = {
    {"Softmax", 13, flatten_for_softmax},
    {"LogSoftmax", 13, flatten_for_softmax},
    {"Hardmax", 13, flatten_for_softmax},
    {"Resize", 13, tidy_resize},
    {"RoiAlign", 16, keep_roi_unshifted},
    {"Split", 18, count_split_outputs},
    {"GridSample", 20, rename_sampling_mode},
    {"Attention", 24, require_wide_mask},
    {0},
};

static bool reads_callers_attribute(const rg_node *node)
{
    for (size_t i = 0; i < node->attrs.count; i++)
        if (node->attrs.items[i].reference)
            return true;
    return false;
}

static bool require_own_attributes(rg_respelling *r)
{
    return !reads_callers_attribute(r->node) ||
           rg_infer_fail(&r->in, "an attribute comes from the function's caller");
}

/* Without an entry in the table, the operator's record knows whether the meaning moves. */
static bool carry_meaning(rg_respelling *r)
{
    for (const struct change *change = changes; change->op_type; change++)
        if (rg_streq(change->op_type, r->to->name) && r->in.schema->since < change->opset &&
            change->opset <= r->to->since)
            return require_own_attributes(r) && change->carry_over(r);

    bool (*means_newest)(rg_infer *) = r->node->op ? r->node->op->means_newest : NULL;
    rg_infer raised = r->in;
    raised.schema = r->to;
    return !means_newest || means_newest(&r->in) || !means_newest(&raised) ||
           rg_infer_fail(&r->in, "its meaning has changed");
}

/* ---- What signatures tell ---- */

/* An attribute may have become an input, or have another default. */
static bool carry_attribute(rg_respelling *r, const rg_attr_schema *old)
{
    const char *name = old->fallback.name;
    const rg_attr_schema *later = rg_schema_attr(r->to, name);
    const rg_attr *given = rg_node_attr(r->node, name);
    if (later) {
        rg_respell_default(r, old, later);
        return true;
    }
    if (!given && !old->has_default)
        return true;
    if (!require_own_attributes(r))
        return false;
    int index = rg_schema_input_index(r->to, name);
    rg_value *constant = index < 0 ? NULL : constant_of(r, given ? given : &old->fallback);
    if (!constant)
        return rg_infer_fail(&r->in, "attribute '%s' is gone", name);
    rg_respell_drop(r, name);
    rg_respell_input(r, index, constant);
    return true;
}

static bool carry_signature(rg_respelling *r)
{
    for (int i = 0; i < r->node->input_count; i++) {
        const rg_port *old = rg_schema_input(r->in.schema, i), *later = rg_schema_input(r->to, i);
        rg_dtype dtype = rg_infer_dtype(&r->in, i);
        if (old && later && dtype && old->dtypes & ~later->dtypes & rg_dtypes_of(dtype))
            return rg_infer_fail(&r->in, "it no longer takes %s", rg_dtype_name(dtype));
    }
    for (int i = 0; i < r->in.schema->attr_count; i++)
        if (!carry_attribute(r, &r->in.schema->attrs[i]))
            return false;
    return true;
}

/* ---- Nodes ---- */

static void rebuild(rg_respelling *r)
{
    rg_node *old = r->node, *node = rg_respelled_node(r);
    rg_value **results = RG_NEW_ARRAY(r->in.arena, rg_value *, old->output_count);
    for (int i = 0; i < node->output_count; i++)
        results[i] = node->outputs[i];
    rg_editor_insert(r->editor, node, old);
    if (r->shaped_like)
        results[0] = unflatten(r, results[0]);
    rg_editor_replace_node(r->editor, old, results);
}

static bool raise_node(rg_editor *editor, rg_node *node, const rg_schema *to, int64_t opset,
                       rg_error *error)
{
    if (!node->schema || to->is_deprecated)
        return rg_fail(error, node->schema ? "it is deprecated" : "its own opset does not have it");
    rg_respelling r = rg_respelling_begin(editor, node, to, opset, error);
    if (!reads_callers_attribute(node) && node->is_invalid)
        return rg_fail(error, "the node is invalid");
    if (!carry_signature(&r) || !carry_meaning(&r))
        return false;

    if (r.is_changed || !rg_schema_output(to, node->output_count - 1))
        rebuild(&r);
    return true;
}

static bool raise_graph(rg_editor *editor, const rg_graph *graph, int64_t opset, rg_error *error)
{
    for (rg_node *node = graph->first, *next; node; node = next) {
        next = node->next;
        for (size_t i = 0; i < node->subgraphs.count; i++)
            if (!raise_graph(editor, node->subgraphs.items[i], opset, error))
                return false;
        const rg_schema *to = rg_schema_find(node->domain, node->op_type, opset);
        if (*node->domain || node->callee || !to || to == node->schema)
            continue;
        if (!raise_node(editor, node, to, opset, error))
            return rg_fail_within(error, "%s '%s' cannot be raised to opset %lld", node->op_type,
                                  rg_node_label(node), (long long)opset);
        rg_arena_clear(editor->scratch);
    }
    return true;
}

/* ---- Models ---- */

static bool raise_scope(rg_editor *editor, const rg_graph *graph, rg_opsets *opsets, int64_t opset,
                        rg_error *error)
{
    int64_t own = rg_opsets_version(opsets, "");
    if (own == 0 || own >= opset)
        return true;
    if (own < RG_OLDEST_OPSET)
        return rg_fail(error, "only opset %d and later can be raised, and '%s' has opset %lld",
                       RG_OLDEST_OPSET, graph->function->name, (long long)own);
    if (!raise_graph(editor, graph, opset, error))
        return false;
    rg_opsets_set_standard(opsets, opset);
    return true;
}

bool rg_opset_is_reachable(const rg_model *model, int64_t opset, rg_error *error)
{
    long long own = rg_opsets_version(&model->opsets, "");
    if (opset == own)
        return true;
    if (opset < own && own > RG_NEWEST_OPSET)
        return rg_fail(error, "the model has opset %lld, which regraft does not know", own);
    if (opset < own)
        return opset >= RG_OLDEST_OPSET ||
               rg_fail(error, "the model has opset %lld, and can be lowered only as far as %d", own,
                       RG_OLDEST_OPSET);
    if (opset > RG_NEWEST_OPSET)
        return rg_fail(error, "the newest opset that regraft knows is %d", RG_NEWEST_OPSET);
    return own == 0 || own >= RG_OLDEST_OPSET ||
           rg_fail(error, "only opset %d and later can be raised, and the model has opset %lld",
                   RG_OLDEST_OPSET, own);
}

bool rg_raise_opset(rg_editor *editor, int64_t opset, rg_error *error)
{
    rg_model *model = editor->model;
    rg_model_infer(model);
    if (!raise_scope(editor, model->graph, &model->opsets, opset, error))
        return false;
    for (size_t i = 0; i < model->functions.count; i++) {
        rg_function *function = model->functions.items[i];
        if (!raise_scope(editor, function->body, &function->opsets, opset, error))
            return false;
    }
    rg_model_import(model, "", opset);
    rg_model_bind(model);
    rg_model_forget(model);
    return true;
}
