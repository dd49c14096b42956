#include "ops/empty_axes.h"

#include "ops/propagate.h"

/* Each costs an inference of the whole model. */
enum { MOST_SUSPECTS = 4 };

typedef struct suspects {
    rg_dim axes[MOST_SUSPECTS];
    bool has_elements[MOST_SUSPECTS];
    int count;
} suspects;

static rg_dim suspect(void *context, rg_dim symbol)
{
    suspects *s = context;
    bool is_new = s->count < MOST_SUSPECTS && rg_dim_name(symbol) && !rg_dim_is_positive(symbol);
    for (int i = 0; is_new && i < s->count; i++)
        is_new = !rg_dim_equal(s->axes[i], symbol);
    if (is_new)
        s->axes[s->count++] = symbol;
    return symbol;
}

/* With allowzero, onnxruntime takes targets that the specification does not. */
static bool is_copying_reshape(const rg_node *node)
{
    if (!rg_node_is(node, "Reshape"))
        return false;
    const rg_attr *allowzero = rg_node_attr(node, "allowzero");
    return !allowzero || !allowzero->i;
}

static void find_suspects(suspects *s, const rg_node *reshape)
{
    const rg_value *target = rg_node_input(reshape, 1), *output = rg_node_output(reshape, 0);
    if (!target || !output || !target->fact.contents)
        return;
    rg_dims *dims = reshape->graph->model->dims;
    rg_shape shape = output->fact.type.shape;
    for (int i = 0; i < shape.rank && i < rg_shape_static_count(target->fact.type.shape); i++) {
        rg_dim entry = rg_dim_resolve(dims, target->fact.contents[i]);
        if (!rg_dim_equal(entry, rg_dim_resolve(dims, shape.dims[i])))
            rg_dim_substitute(dims, entry, suspect, s);
    }
}

/* Only those operators count whose runtimes are as strict with empty tensors as inference is. */
static bool cannot_run(const rg_model *model)
{
    RG_EACH_NODE (node, model->graph)
        if (node->is_invalid && (is_copying_reshape(node) || rg_node_is(node, "MatMul") ||
                                 rg_node_has(node, RG_ELEMENTWISE)))
            return true;
    return false;
}

static void start_over(rg_model *model, const suspects *s)
{
    rg_model_forget(model);
    for (int i = 0; i < s->count; i++)
        if (s->has_elements[i])
            rg_dims_learn_least(model->dims, s->axes[i], 1);
}

void rg_model_rule_out_empty_axes(rg_model *model)
{
    suspects s = {0};
    RG_EACH_NODE (node, model->graph)
        if (is_copying_reshape(node))
            find_suspects(&s, node);
    if (s.count == 0 || cannot_run(model))
        return;
    for (int i = 0; i < s.count; i++) {
        start_over(model, &s);
        rg_dims_learn_equal(model->dims, s.axes[i], rg_dim_of(0));
        rg_model_infer_rounds(model);
        s.has_elements[i] = cannot_run(model);
    }
    start_over(model, &s);
    rg_model_infer_rounds(model);
}
