/* A node in a branch or a loop's body may be invalid for the sizes at hand, and yet do no harm,
 * because that body never runs. Once the graph is simpler, a runtime can see the fault while it
 * loads the model, and refuse it. So the node gets its operands by way of a sequence, through
 * which no runtime follows a shape. */
#include "engine/passes/pass.h"
#include "ops/propagate.h"

static rg_value *add_node(rg_editor *editor, rg_node *next, const char *op_type, rg_value *first,
                          rg_value *second)
{
    rg_node *node = rg_node_new(next->graph, "", op_type, second ? 2 : 1, 1);
    rg_node_set_input(node, 0, first);
    if (second)
        rg_node_set_input(node, 1, second);
    rg_node_add_output(node, 0, NULL);
    rg_node_bind(node);
    rg_node_infer(node, editor->scratch, &(rg_error){0});
    rg_editor_insert(editor, node, next);
    return node->outputs[0];
}

static rg_value *empty_tensor(rg_editor *editor, rg_dtype dtype, rg_ints dims)
{
    return rg_editor_constant(editor, rg_tensor_new(editor->model->arena, dtype, dims), NULL);
}

/* The value itself, after a stay in a sequence beside a tensor of another rank. */
static rg_value *disguise(rg_editor *editor, rg_value *value, rg_node *reader)
{
    rg_type type = value->fact.type;
    rg_value *other =
        empty_tensor(editor, type.dtype, type.shape.rank == 1 ? RG_INTS(0, 0) : RG_INTS(0));
    rg_value *zero =
        rg_editor_constant(editor, rg_tensor_from_real(editor->model->arena, RG_I64, 0), NULL);
    rg_value *both = add_node(editor, reader, "SequenceConstruct", value, other);
    return add_node(editor, reader, "SequenceAt",
                    add_node(editor, reader, "SequenceErase", both, NULL), zero);
}

static bool can_disguise(const rg_node *reader, const rg_value *value)
{
    const rg_schema *construct =
        rg_schema_find("", "SequenceConstruct", rg_graph_opset(reader->graph, ""));
    return construct && value && value->fact.type.kind == RG_KIND_TENSOR &&
           rg_shape_has_rank(value->fact.type.shape) &&
           construct->inputs[0].dtypes & rg_dtypes_of(value->fact.type.dtype);
}

static bool is_at_fault(rg_editor *editor, rg_node *node)
{
    rg_error error;
    return node->is_invalid &&
           rg_node_infer(node, editor->scratch, &error) == RG_INFERRED_INVALID &&
           error.fault == RG_FAULT_INVALID;
}

static size_t visit(rg_editor *editor, rg_node *node)
{
    if (!node->graph->owner || node->marks & RG_MARK_HIDDEN || !is_at_fault(editor, node))
        return 0;
    node->marks |= RG_MARK_HIDDEN;
    size_t hidden = 0;
    for (int i = 0; i < node->input_count; i++)
        if (can_disguise(node, node->inputs[i].value)) {
            rg_node_set_input(node, i, disguise(editor, node->inputs[i].value, node));
            hidden = 1;
        }
    rg_editor_touch(editor, node, true);
    rg_journal_next(editor->journal);
    return hidden;
}

const rg_pass rg_hide_invalid_pass = {
    .name = "hide-invalid",
    .doc =
        "Hides its operands' shapes from a node that they do not suit, in a body that never runs.",
    .visit = visit,
};
