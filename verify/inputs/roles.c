#include "verify/inputs/roles.h"

#include "ops/op.h"

enum { MOST_BOUNDS = 8 };

typedef struct finder {
    rg_arena *arena;
    rg_role *roles;
} finder;

static void require(finder *f, const rg_value *value, rg_use_kind kind)
{
    if (value && f->roles[value->id].kind < kind)
        f->roles[value->id].kind = kind;
}

static void require_below(finder *f, const rg_value *value, rg_dim bound)
{
    require(f, value, RG_USE_INDEX);
    rg_role *role = &f->roles[value->id];
    for (size_t i = 0; i < role->bounds.count; i++)
        if (rg_dim_equal(role->bounds.items[i], bound))
            return;
    if (role->bounds.count < MOST_BOUNDS)
        rg_vec_push(f->arena, &role->bounds, bound);
}

static int64_t int_attr(const rg_node *node, const char *name, int64_t otherwise)
{
    const rg_attr *attr = rg_node_attr(node, name);
    return attr && attr->kind == RG_ATTR_INT && !attr->reference ? attr->i : otherwise;
}

static rg_dim size_along(const rg_value *value, int64_t axis)
{
    rg_shape shape = value ? value->fact.type.shape : (rg_shape){0};
    bool is_known = rg_shape_has_rank(shape) && axis >= -shape.rank && axis < shape.rank;
    return is_known ? shape.dims[axis < 0 ? axis + shape.rank : axis] : RG_UNKNOWN_DIM;
}

/* The second input of these indexes the first. */
static bool note_indices(finder *f, const rg_node *node)
{
    const rg_value *data = rg_node_input(node, 0), *indices = rg_node_input(node, 1);
    if (rg_node_is(node, "Gather") || rg_node_is(node, "GatherElements") ||
        rg_node_is(node, "Scatter") || rg_node_is(node, "ScatterElements")) {
        require_below(f, indices, size_along(data, int_attr(node, "axis", 0)));
    } else if (rg_node_is(node, "GatherND") || rg_node_is(node, "ScatterND")) {
        rg_dim depth = size_along(indices, -1);
        int64_t count = rg_dim_is_number(depth) ? rg_min(depth.number, RG_MAX_RANK) : 1;
        for (int64_t i = 0; i < count; i++)
            require_below(f, indices,
                          size_along(data, int_attr(node, "batch_dims", 0) % RG_MAX_RANK + i));
    } else if (rg_node_is(node, "SoftmaxCrossEntropyLoss") ||
               rg_node_is(node, "NegativeLogLikelihoodLoss")) {
        require_below(f, indices, size_along(data, 1));
    } else {
        return false;
    }
    return true;
}

/* Most such ports take only wide integers. */
bool rg_input_is_parameter(const rg_node *node, int index)
{
    const rg_port *port = node->schema ? rg_schema_input(node->schema, index) : NULL;
    return !port || !(port->dtypes & ~(rg_dtypes_of(RG_I32) | rg_dtypes_of(RG_I64))) ||
           node->subgraphs.count || rg_node_is(node, "Range") ||
           (index == 1 && (rg_node_is(node, "Pow") || rg_node_is(node, "BitShift") ||
                           rg_node_is(node, "OneHot")));
}

/* What an output is used for, its operands are used for too. */
static void inherit(finder *f, const rg_node *node, const rg_value *input, const rg_role *role)
{
    if (!rg_node_has(node, RG_MOVES_DATA) && !rg_node_is(node, "Cast") &&
        !rg_node_is(node, "Where")) {
        require(f, input, role->kind < RG_USE_SMALL ? role->kind : RG_USE_SMALL);
        return;
    }
    bool is_whole = role->kind != RG_USE_TARGET || rg_node_is(node, "Identity");
    require(f, input, is_whole ? role->kind : RG_USE_SMALL);
    for (size_t i = 0; i < role->bounds.count; i++)
        require_below(f, input, role->bounds.items[i]);
}

bool rg_input_shifts_scores(const rg_node *node, int index)
{
    const rg_port *port = node->schema ? rg_schema_input(node->schema, index) : NULL;
    return port && (rg_streq(port->name, "attn_mask") || rg_streq(port->name, "attention_bias"));
}

static bool shifts_scores(const finder *f, const rg_node *node, int index)
{
    const rg_value *output = rg_node_output(node, 0);
    bool is_computed = rg_node_input(node, index)->producer != NULL;
    if (rg_input_shifts_scores(node, index))
        return true;
    if (rg_node_is(node, "Softmax"))
        return is_computed;
    return output && f->roles[output->id].shifts_scores &&
           (rg_node_is(node, "Add") || (rg_node_is(node, "Cast") && is_computed));
}

static void visit_input(finder *f, const rg_node *node, int index)
{
    const rg_value *input = rg_node_input(node, index);
    if (!input || rg_node_is(node, "Shape") || rg_node_is(node, "Size") ||
        (index == 1 && note_indices(f, node)))
        return;
    f->roles[input->id].shifts_scores |= shifts_scores(f, node, index);
    if (rg_input_is_parameter(node, index)) {
        require(f, input, rg_node_is(node, "Reshape") ? RG_USE_TARGET : RG_USE_SMALL);
        return;
    }
    if (index == 1 && (rg_node_is(node, "Div") || rg_node_is(node, "Mod")))
        require(f, input, RG_USE_DIVISOR);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            inherit(f, node, input, &f->roles[node->outputs[i]->id]);
}

static void visit_backwards(finder *f, const rg_graph *graph)
{
    for (size_t i = 0; graph->owner && i < graph->outputs.count; i++)
        require(f, graph->outputs.items[i]->use.value, RG_USE_SMALL);
    for (const rg_node *node = graph->last; node; node = node->previous) {
        for (size_t i = 0; i < node->subgraphs.count; i++)
            visit_backwards(f, node->subgraphs.items[i]);
        for (int i = 0; i < node->input_count; i++)
            visit_input(f, node, i);
    }
}

static bool mentions(const char *name, const char *word)
{
    return name && rg_contains_in_any_case(name, word);
}

bool rg_is_called_mask(const rg_value *value)
{
    return mentions(value->name, "mask");
}

/* A matrix of integers that is used as truth values, or anything that is called a mask. */
static rg_use_kind mask_kind(const rg_value *input)
{
    rg_type type = input->fact.type;
    bool is_mask = rg_is_called_mask(input) && type.shape.rank > 0, is_added = false;
    RG_EACH_USE (use, input) {
        const rg_node *user = use->user;
        if (!user)
            continue;
        is_mask |= rg_node_is(user, "Cast") && int_attr(user, "to", 0) == RG_BOOL &&
                   rg_dtype_is_integer(type.dtype) && type.shape.rank == 2 && !input->uses->next;
        is_added |= rg_node_is(user, "Add") || rg_streq(user->op_type, "Attention");
    }
    if (!is_mask)
        return RG_USE_DATA;
    return is_added && rg_dtype_is_float(type.dtype) ? RG_USE_BIAS_MASK : RG_USE_MASK;
}

const rg_role *rg_roles_find(rg_arena *arena, const rg_model *model)
{
    finder f = {arena, RG_NEW_ARRAY(arena, rg_role, model->value_count)};
    visit_backwards(&f, model->graph);
    for (size_t i = 0; i < model->graph->inputs.count; i++)
        require(&f, model->graph->inputs.items[i], mask_kind(model->graph->inputs.items[i]));
    return f.roles;
}

bool rg_axis_is_cache(const rg_value *input, int axis)
{
    rg_shape shape = input->declared.shape;
    if (mentions(rg_dim_name(shape.dims[axis]), "past"))
        return true;
    RG_EACH_USE (use, input) {
        const rg_node *user = use->user;
        if (!user || !rg_node_is(user, "Concat") || use != &user->inputs[0] ||
            user->input_count < 2)
            continue;
        int64_t joined = int_attr(user, "axis", 0);
        if (axis > 0 && (joined == axis || joined == axis - shape.rank))
            return true;
    }
    return false;
}

bool rg_attr_may_hold_sizes(const char *name)
{
    return !strstr(name, "type") && !strstr(name, "axis") && !rg_streq(name, "axes") &&
           !rg_streq(name, "perm") && !rg_streq(name, "to");
}
