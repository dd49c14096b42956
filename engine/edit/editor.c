#include "engine/edit/editor.h"

#include "ir/invariants.h"
#include "ops/propagate.h"

void rg_editor_touch(rg_editor *editor, rg_node *node, bool stale)
{
    if (!node || !node->is_linked)
        return;
    if (!(node->marks & RG_MARK_QUEUED))
        rg_vec_push(editor->arena, &editor->queue, node);
    node->marks |= RG_MARK_QUEUED | (stale ? RG_MARK_STALE : 0);
}

void rg_editor_touch_readers(rg_editor *editor, const rg_value *value)
{
    RG_EACH_USE (use, value)
        rg_editor_touch(editor, use->user ? use->user : ((rg_output *)use)->graph->owner, true);
}

size_t rg_editor_place(const rg_editor *editor, const rg_node *node)
{
    return node && node->id < editor->places.count ? editor->places.items[node->id] : 0;
}

void rg_editor_set_place(rg_editor *editor, const rg_node *node, size_t place)
{
    while (editor->places.count <= node->id)
        rg_vec_push(editor->arena, &editor->places, 0);
    editor->places.items[node->id] = place;
}

const struct rg_rule *rg_editor_keeper(const rg_editor *editor, const rg_node *node)
{
    return rg_map_get(&editor->kept, RG_KEY(node));
}

void rg_editor_insert(rg_editor *editor, rg_node *node, rg_node *next)
{
    if (node->schema)
        rg_model_import(editor->model, node->domain, rg_schema_import_version(node->schema));
    rg_graph_insert(node, next);
    rg_editor_set_place(editor, node, rg_editor_place(editor, next));
    rg_journal_add(editor->journal, node);
    rg_sensitivity_add(&editor->sensitivity, node);
    node->marks = 0;
    rg_editor_touch(editor, node, true);
    editor->changes++;
    RG_ASSERT_SOUND(rg_node_violation(node));
}

static rg_value *through_identity(rg_editor *editor, rg_value *value, rg_node *next)
{
    rg_node *node = rg_node_new(next->graph, "", "Identity", 1, 1);
    rg_node_set_input(node, 0, value);
    rg_node_add_output(node, 0, NULL);
    rg_model_import(editor->model, "", rg_schema_newest_opset(""));
    rg_node_bind(node);
    rg_editor_insert(editor, node, next);
    return node->outputs[0];
}

static bool can_fill(const rg_value *value, const rg_graph *graph)
{
    const rg_schema *fill = rg_schema_find("", "ConstantOfShape", rg_graph_opset(graph, ""));
    const rg_tensor *tensor = value->fact.constant;
    return fill && tensor && tensor->count == 0 && rg_dtype_bits(tensor->dtype) >= 8 &&
           tensor->dtype != RG_BF16 && fill->outputs[0].dtypes & rg_dtypes_of(tensor->dtype);
}

/* An output that is an empty constant can lose its shape in a runtime, also behind an Identity. */
static rg_value *as_empty_fill(rg_editor *editor, const rg_tensor *empty, rg_node *next)
{
    rg_arena *arena = editor->model->arena;
    rg_tensor *zero = rg_tensor_new(arena, empty->dtype, RG_INTS(1));
    memset(zero->data, 0, rg_tensor_bytes(zero));
    rg_tensor *sizes = rg_tensor_from_ints(arena, RG_I64, rg_tensor_dims(empty));
    rg_node *node = rg_node_new(next->graph, "", "ConstantOfShape", 1, 1);
    rg_node_set_input(node, 0, rg_editor_constant(editor, sizes, NULL));
    rg_node_set_attr(node, (rg_attr){"value", RG_ATTR_TENSOR, .tensor = zero});
    rg_node_add_output(node, 0, NULL);
    rg_node_bind(node);
    rg_editor_insert(editor, node, next);
    return node->outputs[0];
}

/* The two are equal, so what was known of one holds for the other. */
static void share_facts(rg_editor *editor, const rg_value *from, rg_value *to)
{
    if (from->graph != to->graph || to->fact.constant)
        return;
    rg_shape before = from->fact.type.shape, after = to->fact.type.shape;
    bool teaches =
        !to->graph->owner && before.rank == after.rank && from->fact.type.kind == RG_KIND_TENSOR;
    for (int i = 0; teaches && i < before.rank; i++)
        if (!rg_dim_equal(before.dims[i], after.dims[i]) && !rg_dim_has_fresh(after.dims[i]))
            rg_dims_learn_equal(editor->model->dims, before.dims[i], after.dims[i]);
    if (rg_value_refine(to, from->fact))
        rg_editor_touch_readers(editor, to);
}

static void redirect_nodes(rg_value *from, rg_value *to)
{
    for (rg_use *use = from->uses, *next; use; use = next) {
        next = use->next;
        if (use->user)
            rg_use_set(use, to);
    }
}

void rg_editor_replace(rg_editor *editor, rg_value *from, rg_value *to)
{
    if (editor->auditor)
        editor->auditor->replacing(editor->auditor->context, editor->author, from, to);
    share_facts(editor, from, to);
    rg_finiteness_replace(&editor->finiteness, from, to);
    rg_finiteness_replace(&editor->rough_finiteness, from, to);
    rg_sensitivity_replace(&editor->sensitivity, from, to);
    rg_journal_replace(editor->journal, from, to);
    rg_editor_touch_readers(editor, from);
    if (!rg_value_can_replace(from, to)) {
        redirect_nodes(from, to);
        to = can_fill(to, from->graph) ? as_empty_fill(editor, to->fact.constant, from->producer)
                                       : through_identity(editor, to, from->producer);
        to->fact = from->fact;
        to->fact.constant = NULL;
        rg_sensitivity_replace(&editor->sensitivity, from, to);
    }
    /* A new value goes by the old one's name, so that the two models can be compared there. */
    if (!to->name && !rg_value_is_output(from) && !from->is_pinned) {
        to->name = from->name;
        from->name = NULL;
    }
    if (from->is_pinned) {
        to->name = from->name;
        to->is_pinned = true;
        from->is_pinned = false;
    }
    rg_value_replace_uses(from, to);
    editor->changes++;
}

void rg_editor_replace_node(rg_editor *editor, rg_node *node, rg_value *const *to)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && to[i] && rg_value_is_needed(node->outputs[i]))
            rg_editor_replace(editor, node->outputs[i], to[i]);
    rg_editor_collect(editor, node);
    rg_journal_next(editor->journal);
}

bool rg_node_only_names(const rg_node *node)
{
    const rg_value *output = rg_node_output(node, 0);
    if (!output || !(rg_value_is_output(output) || output->is_pinned))
        return false;
    return rg_node_is(node, "Identity") ||
           (rg_node_is(node, "ConstantOfShape") && !node->is_invalid &&
            rg_node_input(node, 0)->fact.constant &&
            rg_shape_static_count(output->fact.type.shape) == 0) ||
           (rg_node_is(node, "Constant") && (node->graph->owner || output->is_pinned));
}

rg_value *rg_editor_constant(rg_editor *editor, const rg_tensor *tensor, rg_arena *storage)
{
    rg_value *value = rg_graph_add_initializer(editor->model->graph, NULL, tensor);
    value->storage = storage;
    rg_value_infer(value);
    return value;
}

bool rg_editor_collect_initializer(rg_editor *editor, rg_value *value)
{
    bool is_callers = value->is_input && !rg_value_fixed_initializer(value);
    if (value->uses || value->is_pinned || value->is_removed || is_callers ||
        !(value->initializer || value->is_sparse))
        return false;
    rg_value_remove(value);
    editor->changes++;
    return true;
}

static bool is_dead(const rg_node *node)
{
    return node && node->is_linked && (node->schema || node->callee) && rg_node_is_unused(node);
}

size_t rg_editor_collect(rg_editor *editor, rg_node *node)
{
    size_t removed = 0;
    rg_values lost = {0};
    for (;;) {
        if (is_dead(node)) {
            rg_node_collect_reads(editor->scratch, node, &lost);
            rg_journal_remove(editor->journal, node);
            rg_node_remove(node);
            RG_ASSERT_SOUND(rg_node_violation(node));
            removed++;
        }
        if (lost.count == 0)
            break;
        rg_value *value = rg_vec_pop(&lost);
        rg_editor_collect_initializer(editor, value);
        if (value->use_count == 1) /* its last reader may now be able to absorb it */
            rg_editor_touch(editor, value->uses->user, false);
        node = value->producer;
    }
    editor->changes += removed;
    return removed;
}
