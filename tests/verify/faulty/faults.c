/* Faults that regraft could have. The environment variable FAULT switches one on. The linker sends
 * the calls of each function here, and `REAL` reaches the function itself. */
#include <stdlib.h>

#include "engine/edit/editor.h"
#include "ir/elements.h"
#include "ops/infer.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define REAL(function) __real_##function
#define WRAP(function) __wrap_##function
#define DECLARE(function) __typeof__(function) REAL(function), WRAP(function)

DECLARE(rg_dim_min);
DECLARE(rg_dim_floor_div);
DECLARE(rg_dim_broadcast);
DECLARE(rg_dim_of_axis);
DECLARE(rg_infer_broadcast);
DECLARE(rg_editor_replace);
DECLARE(rg_editor_replace_node);
DECLARE(rg_graph_compact);

static bool has_fault(const char *name)
{
    const char *chosen = getenv("FAULT");
    return chosen && name && rg_streq(chosen, name);
}

/* ---- In symbolic inference. Each is right for numbers, so no run of a model shows it. ---- */

static bool is_symbolic(rg_dim dim)
{
    return dim.kind == RG_DIM_SYMBOLIC;
}

rg_dim WRAP(rg_dim_min)(rg_dims *dims, rg_dim a, rg_dim b)
{
    if (has_fault("no-clamp") && is_symbolic(a) != is_symbolic(b))
        return is_symbolic(a) ? a : b;
    return REAL(rg_dim_min)(dims, a, b);
}

rg_dim WRAP(rg_dim_floor_div)(rg_dims *dims, rg_dim a, rg_dim b)
{
    if (has_fault("round-up") && rg_dim_name(a) && rg_dim_is(b, 2))
        a = rg_dim_add(dims, a, rg_dim_of(1));
    return REAL(rg_dim_floor_div)(dims, a, b);
}

rg_dim WRAP(rg_dim_broadcast)(rg_dims *dims, rg_dim a, rg_dim b)
{
    if (has_fault("second-operand") && is_symbolic(a) && is_symbolic(b))
        return b;
    return REAL(rg_dim_broadcast)(dims, a, b);
}

rg_dim WRAP(rg_dim_of_axis)(rg_dims *dims, rg_dim declared, const char *axis)
{
    return has_fault("one-size-per-name") ? declared : REAL(rg_dim_of_axis)(dims, declared, axis);
}

bool WRAP(rg_infer_broadcast)(rg_infer *in, rg_shape a, rg_shape b, rg_shape *result)
{
    for (int i = 0; in->may_learn && a.rank == b.rank && i < a.rank; i++) {
        if (has_fault("never-broadcast"))
            rg_dims_learn_equal(in->dims, a.dims[i], b.dims[i]);
        if (has_fault("never-empty"))
            rg_infer_require_positive(in, a.dims[i]);
    }
    return REAL(rg_infer_broadcast)(in, a, b, result);
}

/* ---- In passes. The fault is the name of one, which then replaces values by wrong ones. ---- */

static rg_value *wrong_value(rg_editor *editor, rg_value *right)
{
    if (right->initializer) {
        rg_tensor *tensor = rg_tensor_copy(editor->model->arena, right->initializer);
        rg_tensor_set_real(tensor, 0, rg_tensor_real(tensor, 0) + 1);
        return rg_editor_constant(editor, tensor, NULL);
    }
    RG_EACH_NODE (node, right->graph)
        if (node->outputs[0] != right &&
            node->outputs[0]->fact.type.dtype == right->fact.type.dtype)
            return node->outputs[0];
    return right;
}

void WRAP(rg_editor_replace)(rg_editor *editor, rg_value *from, rg_value *to)
{
    REAL(rg_editor_replace)
    (editor, from, has_fault(editor->author.name) ? wrong_value(editor, to) : to);
}

void WRAP(rg_editor_replace_node)(rg_editor *editor, rg_node *node, rg_value *const *to)
{
    if (has_fault(editor->author.name) && node->output_count == 1)
        REAL(rg_editor_replace_node)(editor, node, &(rg_value *){wrong_value(editor, to[0])});
    else
        REAL(rg_editor_replace_node)(editor, node, to);
}

/* A change that does not go through the editor. */
void WRAP(rg_graph_compact)(rg_graph *graph)
{
    RG_EACH_NODE (node, graph)
        if (has_fault("behind-the-editor") && rg_node_is(node, "Sub"))
            rg_node_set_input(node, 1, node->inputs[0].value);
    REAL(rg_graph_compact)(graph);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
