/* A node in a branch or a loop's body may be invalid for the sizes at hand, and yet do no harm,
 * because that body never runs. Once the graph is simpler, a runtime can see the fault while it
 * loads the model, and refuse it. So the node gets its operands by way of a Loop of no trips,
 * through which no runtime follows a shape or a constant. */
#include "engine/passes/pass.h"
#include "ir/elements.h"
#include "ops/propagate.h"

static rg_node *new_node(rg_graph *graph, const char *op_type, rg_value *const *inputs, int count)
{
    rg_node *node = rg_node_new(graph, "", op_type, count, 1);
    for (int i = 0; i < count; i++)
        rg_node_set_input(node, i, inputs[i]);
    rg_node_add_output(node, 0, NULL);
    rg_node_bind(node);
    return node;
}

static void pass_on(rg_graph *body, const char *op_type, rg_type type)
{
    rg_value *input = rg_graph_add_input(body, NULL, type);
    rg_node *node = new_node(body, op_type, &input, 1);
    rg_graph_insert(node, NULL);
    rg_graph_add_output(body, node->outputs[0])->declared = type;
}

/* The Squeeze leaves not even the rank known, so that the node is not found at fault again. */
static rg_graph *idle_body(rg_graph *outer, rg_dtype dtype)
{
    rg_graph *body = rg_graph_new(outer);
    rg_shape scalar = rg_shape_new(outer->model->arena, 0);
    body->name = "idle";
    rg_graph_add_input(body, NULL, (rg_type){RG_KIND_TENSOR, RG_I64, scalar});
    pass_on(body, "Identity", (rg_type){RG_KIND_TENSOR, RG_BOOL, scalar});
    pass_on(body, "Squeeze", (rg_type){RG_KIND_TENSOR, dtype});
    return body;
}

static rg_value *zero(rg_editor *editor, rg_dtype dtype)
{
    return rg_editor_constant(editor, rg_tensor_from_real(editor->model->arena, dtype, 0), NULL);
}

static rg_value *disguise(rg_editor *editor, rg_value *value, rg_node *reader)
{
    rg_value *inputs[] = {zero(editor, RG_I64), zero(editor, RG_BOOL), value};
    rg_node *loop = new_node(reader->graph, "Loop", inputs, 3);
    rg_graph *body = idle_body(reader->graph, value->fact.type.dtype);
    rg_node_set_attr(loop, (rg_attr){"body", RG_ATTR_GRAPH, .graph = body});
    rg_node_infer_deeply(loop, editor->scratch);
    rg_editor_insert(editor, loop, reader);
    return loop->outputs[0];
}

static bool can_disguise(const rg_node *reader, const rg_value *value)
{
    const rg_schema *loop = rg_schema_find("", "Loop", rg_graph_opset(reader->graph, ""));
    return loop && value && value->fact.type.kind == RG_KIND_TENSOR &&
           rg_shape_has_rank(value->fact.type.shape) &&
           loop->outputs[0].dtypes & rg_dtypes_of(value->fact.type.dtype);
}

static bool divides_by_zero(const rg_node *node)
{
    bool divides = rg_node_is(node, "Div") || rg_node_is(node, "Mod");
    const rg_value *operand = divides ? rg_node_input(node, 1) : NULL;
    const rg_tensor *divisor = operand ? operand->fact.constant : NULL;
    for (int64_t i = 0; divisor && rg_dtype_is_integer(divisor->dtype) && i < divisor->count; i++)
        if (rg_tensor_real(divisor, i) == 0)
            return true;
    return false;
}

static bool is_at_fault(rg_editor *editor, rg_node *node)
{
    rg_error error;
    if (!node->is_invalid)
        return divides_by_zero(node);
    return rg_node_infer(node, editor->scratch, &error) == RG_INFERRED_INVALID &&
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
    .doc = "Hides its operands from a node that they do not suit, in a body that never runs.",
    .visit = visit,
};
