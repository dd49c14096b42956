/* Declares the inferred type of each intermediate value, so that viewers show it. */
#include "engine/passes/pass.h"
#include "ops/op.h"

typedef struct writer {
    rg_model *model;
    bool normalizes;
    size_t written;
} writer;

/* What the file says of an axis stays where inference has nothing to put in its place. */
static rg_shape merge_shapes(rg_arena *arena, rg_shape inferred, rg_shape declared)
{
    if (!rg_shape_has_rank(inferred))
        return declared;
    rg_shape merged = rg_shape_copy(arena, inferred);
    for (int i = 0; i < merged.rank; i++)
        if (!rg_dim_is_known(merged.dims[i]) || rg_dim_has_fresh(merged.dims[i]))
            merged.dims[i] = declared.rank == merged.rank ? declared.dims[i] : RG_UNKNOWN_DIM;
    return merged;
}

/* A file spells an expression as the name of a symbol, and so it is read back. */
static rg_dim as_symbol(rg_model *model, rg_dim dim)
{
    if (dim.kind != RG_DIM_SYMBOLIC || rg_dim_name(dim))
        return dim;
    rg_text text = {.arena = model->arena};
    rg_dim_print(&text, dim);
    return rg_dim_symbol(model->dims, rg_text_string(&text));
}

/* Where onnxruntime can see that a skip connection joins two equal shapes of rank 3, it turns the
 * sum and the layer normalization after it into a kernel that is three times slower on the CPU. So
 * one of two symbolic axes goes unnamed there, and the runtime knows no more than it did. */
static rg_shape as_shown(const writer *w, rg_shape shape)
{
    if (!w->normalizes || shape.rank != 3 || rg_dim_is_number(shape.dims[0]))
        return shape;
    shape = rg_shape_copy(w->model->arena, shape);
    if (!rg_dim_is_number(shape.dims[1]))
        shape.dims[1] = RG_UNKNOWN_DIM;
    return shape;
}

static void note_normalization(void *context, rg_node *node)
{
    writer *w = context;
    w->normalizes |= rg_node_is(node, "LayerNormalization") || rg_node_is(node, "ReduceMean");
}

static void declare(writer *w, rg_value *value)
{
    rg_type type = value->fact.type;
    if (type.kind != RG_KIND_TENSOR || !type.dtype || rg_value_is_output(value))
        return;
    type.shape = merge_shapes(w->model->arena, as_shown(w, type.shape), value->declared.shape);
    for (int i = 0; i < type.shape.rank; i++)
        type.shape.dims[i] = as_symbol(w->model, type.shape.dims[i]);
    w->written += !rg_type_identical(type, value->declared);
    value->declared = type;
}

static void declare_outputs(void *context, rg_node *node)
{
    for (int i = 0; i < node->output_count && !node->is_invalid; i++)
        if (node->outputs[i])
            declare(context, node->outputs[i]);
}

static int64_t list_item(const rg_node *node, const char *name, int index, int64_t otherwise)
{
    const rg_attr *list = rg_node_attr(node, name);
    bool has_item = list && list->kind == RG_ATTR_INTS && index < list->ints.count;
    return has_item ? list->ints.items[index] : otherwise;
}

/* In ceil mode a pool's last window may start beyond the image, and runtimes drop it. Before opset
 * 22 ONNX's own inference counts it, and its checker refuses the true size of all that follows. */
static void find_disputed_size(void *found, rg_node *node)
{
    const rg_attr *kernel = rg_node_attr(node, "kernel_shape");
    if (!kernel || kernel->kind != RG_ATTR_INTS || rg_graph_opset(node->graph, "") >= 22)
        return;
    const rg_attr *ceil_mode = rg_node_attr(node, "ceil_mode");
    for (int axis = 0, rank = kernel->ints.count; ceil_mode && ceil_mode->i && axis < rank;
         axis++) {
        int64_t reach;
        *(bool *)found |= !rg_checked_add(list_item(node, "strides", axis, 1),
                                          list_item(node, "pads", rank + axis, 0), &reach) ||
                          reach > kernel->ints.items[axis];
    }
}

static size_t finish(rg_rewriter *rw)
{
    bool is_disputed = false;
    rg_graph_walk(rw->model->graph, find_disputed_size, &is_disputed);
    if (is_disputed)
        return 0;

    writer w = {rw->model};
    rg_graph_walk(rw->model->graph, note_normalization, &w);
    rg_graph_walk(rw->model->graph, declare_outputs, &w);
    return w.written;
}

const rg_pass rg_write_shapes_pass = {
    .name = "write-shapes",
    .doc = "Records the inferred type and shape of each value in the file, for viewers to show.",
    .finish = finish,
};
