/* Declares the inferred type of each intermediate value, so that viewers show it.
 *
 * A runtime may take axes of one name to have one size, and let their values share a buffer. So a
 * name is given to one size only. Where none is written, the runtime passes on those of the node's
 * inputs. That is harmless unless they are the model's own inputs or outputs, whose names stay. */
#include "engine/language/target.h"
#include "engine/passes/pass.h"
#include "ir/print.h"
#include "ops/op.h"

typedef struct shape_writer {
    rg_model *model;
    rg_arena *arena;
    rg_map sizes;      /* from each name to the polynomial that it stands for */
    rg_map made_up;    /* from polynomials to the names that were made up for them */
    rg_map aliases;    /* from polynomials to the second names that addends get */
    rg_map misleading; /* from outputs to a bool, so that each reader need not find out */
    const rg_renamed_addend *renamed; /* what the target asks for, or NULL */
    bool renames_addends, omits_numbers;
    size_t written;
} shape_writer;

static bool claim(shape_writer *w, const char *name, rg_dim size)
{
    const void *holder = rg_map_get(&w->sizes, rg_str_of(name));
    if (!holder)
        rg_map_put(&w->sizes, rg_str_of(name), size.polynomial);
    return !holder || holder == size.polynomial;
}

static rg_dim size_of(const shape_writer *w, const rg_value *value, int axis)
{
    rg_shape shape = value->fact.type.shape;
    return shape.dims && axis < shape.rank ? rg_dim_resolve(w->model->dims, shape.dims[axis])
                                           : RG_UNKNOWN_DIM;
}

/* A name on an input belongs to the first axis that has it, whatever that turns out to equal. */
static void claim_names_of_input(shape_writer *w, const rg_value *input)
{
    rg_shape declared = input->declared.shape;
    for (int axis = 0; axis < declared.rank; axis++) {
        const char *name = rg_dim_name(declared.dims[axis]);
        rg_dim size = rg_dim_resolve(w->model->dims, declared.dims[axis]);
        if (name && !rg_map_get(&w->sizes, rg_str_of(name)))
            rg_map_put(&w->sizes, rg_str_of(name),
                       size.kind == RG_DIM_SYMBOLIC ? size.polynomial : (const void *)w);
    }
}

static bool has_misleading_name(const shape_writer *w, const rg_value *value, rg_shape declared)
{
    for (int axis = 0; axis < declared.rank; axis++) {
        const char *name = rg_dim_name(declared.dims[axis]);
        rg_dim size = size_of(w, value, axis);
        if (name && (size.kind != RG_DIM_SYMBOLIC ||
                     rg_map_get(&w->sizes, rg_str_of(name)) != size.polynomial))
            return true;
    }
    return false;
}

static bool misleads_as_output(const shape_writer *w, const rg_value *value)
{
    RG_EACH_USE (use, value)
        if (!use->user && has_misleading_name(w, value, ((const rg_output *)use)->declared.shape))
            return true;
    return false;
}

static bool may_mislead(shape_writer *w, const rg_value *value)
{
    static const bool answers[] = {false, true};
    if (value->is_input)
        return has_misleading_name(w, value, value->declared.shape);
    if (!rg_value_is_output(value))
        return false;
    if (!rg_map_get(&w->misleading, RG_KEY(value)))
        rg_map_put(&w->misleading, RG_KEY(value), &answers[misleads_as_output(w, value)]);
    return *(const bool *)rg_map_get(&w->misleading, RG_KEY(value));
}

static bool may_inherit_wrong_name(shape_writer *w, const rg_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value && may_mislead(w, node->inputs[i].value))
            return true;
    return node->subgraphs.count > 0;
}

/* A file spells an expression as the name of a symbol, and so it is read back. */
static const char *spelling(const shape_writer *w, rg_dim size)
{
    rg_text text = {.arena = w->arena};
    rg_dim_print(&text, size);
    return rg_dim_name(size) ? rg_dim_name(size) : rg_text_string(&text);
}

static rg_dim made_up_name(shape_writer *w, rg_map *names, rg_dim size)
{
    const char **made_up = (const char **)rg_map_slot(names, RG_KEY(size.polynomial));
    for (size_t number = w->sizes.count; !*made_up || !claim(w, *made_up, size); number++)
        *made_up = rg_sprintf(w->arena, "size_%zu", number);
    return rg_dim_symbol(w->model->dims, *made_up);
}

/* A size that has no spelling keeps the name that the file gave it, if that is free. */
static rg_dim name_for(shape_writer *w, rg_dim size, rg_dim declared, bool needs_name)
{
    const char *name = rg_dim_has_fresh(size) ? rg_dim_name(declared) : spelling(w, size);
    if (name && claim(w, name, size))
        return rg_dim_symbol(w->model->dims, name);
    return needs_name ? made_up_name(w, &w->made_up, size) : RG_UNKNOWN_DIM;
}

static bool is_read_once(const rg_value *value)
{
    return value->producer && value->use_count == 1;
}

/* Of the two terms of a skip connection, the last that nothing else reads. */
static bool is_renamed(const shape_writer *w, const rg_value *value)
{
    const rg_node *sum = w->renames_addends && is_read_once(value) ? value->uses->user : NULL;
    if (!sum || !rg_node_is(sum, "Add") || sum->is_invalid)
        return false;
    const rg_value *left = rg_node_input(sum, 0), *right = rg_node_input(sum, 1);
    return left->fact.type.shape.rank == w->renamed->rank &&
           right->fact.type.shape.rank == w->renamed->rank &&
           value == (is_read_once(right) ? right : left);
}

static rg_shape shape_to_write(shape_writer *w, const rg_value *value, bool needs_names)
{
    rg_shape inferred = value->fact.type.shape, declared = value->declared.shape;
    rg_shape shape = rg_shape_copy(w->model->arena, inferred.dims ? inferred : declared);
    int dynamic_axes = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        rg_dim size = size_of(w, value, axis);
        rg_dim said = declared.rank == shape.rank ? declared.dims[axis] : RG_UNKNOWN_DIM;
        if (!rg_dim_is_known(size))
            size = rg_dim_fresh(w->model->dims);

        if (rg_dim_is_number(size))
            shape.dims[axis] = w->omits_numbers ? RG_UNKNOWN_DIM : size;
        else if (!value->producer->op && rg_dim_is_number(said)) /* only the file can know */
            shape.dims[axis] = said;
        else if (dynamic_axes++ == 0 && is_renamed(w, value))
            shape.dims[axis] = made_up_name(w, &w->aliases, size);
        else
            shape.dims[axis] = name_for(w, size, said, needs_names);
    }
    return shape;
}

static void note_operator(void *context, rg_node *node)
{
    shape_writer *w = context;
    for (size_t i = 0; w->renamed && !w->renames_addends && i < w->renamed->operators.count; i++)
        w->renames_addends = rg_streq(w->renamed->operators.items[i]->text,
                                      rg_op_spelling(w->arena, node->domain, node->op_type));
}

static void declare(shape_writer *w, rg_value *value, bool needs_names)
{
    rg_type type = value->fact.type;
    if (type.kind != RG_KIND_TENSOR || !type.dtype || rg_value_is_output(value))
        return;
    type.shape = shape_to_write(w, value, needs_names);
    w->written += !rg_type_identical(type, value->declared);
    value->declared = type;
}

static void declare_numbers(shape_writer *w, rg_output *output)
{
    const rg_value *value = output->use.value;
    if (!value || value->fact.type.kind != RG_KIND_TENSOR || !value->fact.type.dtype ||
        !rg_shape_has_rank(value->fact.type.shape))
        return;
    rg_type type = value->fact.type;
    rg_shape declared = output->declared.shape;
    type.shape = rg_shape_has_rank(declared) && declared.rank == type.shape.rank
                     ? rg_shape_copy(w->model->arena, declared)
                     : rg_shape_new(w->model->arena, type.shape.rank);
    for (int axis = 0; axis < type.shape.rank && !w->omits_numbers; axis++)
        if (rg_dim_is_number(size_of(w, value, axis)))
            type.shape.dims[axis] = size_of(w, value, axis);
    w->written += !rg_type_identical(type, output->declared);
    output->declared = type;
}

/* After no trips, a runtime takes the sizes of what a Loop collects from its body's declarations.
 * The nodes that follow may have come to rely on those that inference found. */
static void declare_collected(shape_writer *w, const rg_node *loop)
{
    const rg_graph *body = loop->subgraphs.items[0];
    size_t carried = body->inputs.count - 1; /* all but the trip's number */
    for (size_t i = carried; i < body->outputs.count; i++)
        declare_numbers(w, body->outputs.items[i]);
}

static void declare_outputs(void *context, rg_node *node)
{
    if (rg_node_is(node, "Loop") && !node->is_invalid && node->subgraphs.count == 1)
        declare_collected(context, node);
    bool needs_names = may_inherit_wrong_name(context, node);
    for (int i = 0; i < node->output_count && !node->is_invalid; i++)
        if (node->outputs[i])
            declare(context, node->outputs[i], needs_names);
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

static size_t finish(rg_editor *editor)
{
    rg_graph *graph = editor->model->graph;
    shape_writer w = {.model = editor->model,
                      .arena = editor->arena,
                      .renamed = rg_target_renamed_addend(editor->target),
                      .sizes = {editor->arena},
                      .made_up = {editor->arena},
                      .aliases = {editor->arena},
                      .misleading = {editor->arena}};
    bool is_misleading = false;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        claim_names_of_input(&w, graph->inputs.items[i]);
        is_misleading |= may_mislead(&w, graph->inputs.items[i]);
    }
    rg_graph_walk(graph, find_disputed_size, &w.omits_numbers);
    if (w.omits_numbers && !is_misleading)
        return 0;
    rg_graph_walk(graph, note_operator, &w);
    rg_graph_walk(graph, declare_outputs, &w);
    return w.written;
}

const rg_pass rg_write_shapes_pass = {
    .name = "write-shapes",
    .doc = "Records the inferred type and shape of each value in the file, for viewers to show.",
    .finish = finish,
};
