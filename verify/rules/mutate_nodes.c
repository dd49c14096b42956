/* Mutations of a graph's nodes: their attributes, operators, operands and neighbours. */
#include "ops/op.h"
#include "verify/rules/mutation.h"

/* ---- Attributes ---- */

/* NULL for an attribute whose choices are not listed here. */
static const char *other_string(rg_mutant *m, const char *name)
{
    static const char *const choices[][2] = {
        {"auto_pad", "NOTSET"},
        {"auto_pad", "VALID"},
        {"auto_pad", "SAME_UPPER"},
        {"auto_pad", "SAME_LOWER"},
        {"mode", "constant"},
        {"mode", "reflect"},
        {"mode", "edge"},
        {"mode", "wrap"},
        {"mode", "cubic"},
        {"mode", "nearest"},
        {"mode", "linear"},
        {"mode", "DCR"},
        {"mode", "CRD"},
        {"approximate", "none"},
        {"approximate", "tanh"},
        {"reduction", "none"},
        {"reduction", "add"},
        {"reduction", "mul"},
        {"reduction", "max"},
        {"reduction", "min"},
        {"nearest_mode", "floor"},
        {"nearest_mode", "ceil"},
        {"nearest_mode", "round_prefer_ceil"},
        {"direction", "LEFT"},
        {"direction", "RIGHT"},
        {"direction", "reverse"},
        {"coordinate_transformation_mode", "asymmetric"},
        {"coordinate_transformation_mode", "align_corners"},
        {"coordinate_transformation_mode", "tf_crop_and_resize"},
    };
    const char *chosen = NULL;
    for (size_t i = 0, seen = 0; i < RG_COUNT(choices); i++)
        if (rg_streq(choices[i][0], name) && rg_mutant_below(m, ++seen) == 0)
            chosen = choices[i][1];
    return chosen;
}

/* What a list that the node leaves out would be like: an entry for each axis, or each spatial one.
 */
static rg_ints usual_list(rg_mutant *m, const rg_node *node, const char *name)
{
    const rg_value *first = rg_node_input(node, 0);
    int rank = first ? first->fact.type.shape.rank : 0, spatial = (int)rg_max(rank - 2, 0);
    bool is_perm = rg_streq(name, "perm"), is_pads = rg_streq(name, "pads");
    int count = is_perm ? rank : is_pads ? 2 * spatial : rg_streq(name, "axes") ? 1 : spatial;
    int64_t *items = RG_NEW_ARRAY(m->arena, int64_t, count);
    for (int i = 0; i < count; i++)
        items[i] = is_perm ? i : !is_pads;
    return (rg_ints){items, count};
}

static int64_t other_int(rg_mutant *m, const rg_attr *attr)
{
    if (rg_streq(attr->name, "to"))
        return RG_PICK(m, RG_F32, RG_F16, RG_BF16, RG_F64, RG_I32, RG_I64, RG_I8, RG_U8, RG_BOOL);
    if (strstr(attr->name, "axis") || rg_streq(attr->name, "start") || rg_streq(attr->name, "end"))
        return RG_PICK(m, 0, 1, 2, 3, -1, -2, -3);
    bool counts = strstr(attr->name, "heads") || strstr(attr->name, "group") ||
                  strstr(attr->name, "size") || strstr(attr->name, "dim");
    return counts || attr->i > 1 || attr->i < 0 ? RG_PICK(m, 1, 2, 3, 4) : !attr->i;
}

static bool vary_value(rg_mutant *m, const rg_node *node, rg_attr *attr)
{
    const char *choice = attr->kind == RG_ATTR_STRING ? other_string(m, attr->name) : NULL;
    if (attr->kind == RG_ATTR_INT)
        attr->i = other_int(m, attr);
    else if (attr->kind == RG_ATTR_FLOAT)
        attr->f = (float)rg_mutant_real(m, attr->f);
    else if (attr->kind == RG_ATTR_INTS)
        attr->ints =
            rg_mutant_ints(m, attr->ints.count ? attr->ints : usual_list(m, node, attr->name));
    else if (choice)
        attr->s = rg_str_of(choice);
    else
        return false;
    return true;
}

static void remove_attribute(rg_node *node, const char *name)
{
    rg_attr *attr = (rg_attr *)rg_node_attr(node, name);
    if (attr)
        *attr = rg_vec_pop(&node->attrs);
}

/* Nodes that were alike may stay so, as a pattern that names an attribute twice needs. */
bool rg_mutate_attribute(rg_mutant *m)
{
    rg_node *chosen = rg_mutant_node(m);
    for (size_t i = 0; i < m->nodes.count && !(chosen->schema && chosen->schema->attr_count); i++)
        chosen = rg_mutant_node(m);
    if (!chosen->schema || !chosen->schema->attr_count || chosen->subgraphs.count)
        return false;
    rg_attr attr = chosen->schema->attrs[rg_mutant_below(m, chosen->schema->attr_count)].fallback;
    const rg_attr *given = rg_node_attr(chosen, attr.name);
    bool removes = given && rg_mutant_below(m, 8) == 0, is_for_all = rg_mutant_flip(m);
    attr = given ? *given : attr;
    if (!vary_value(m, chosen, &attr))
        return false;
    for (size_t i = 0; i < m->nodes.count; i++) {
        rg_node *node = m->nodes.items[i];
        if (node != chosen && !(is_for_all && node->schema == chosen->schema))
            continue;
        if (removes)
            remove_attribute(node, attr.name);
        else
            rg_node_set_attr(node, attr);
    }
    return true;
}

/* ---- Operators ---- */

static bool can_stand_in(const rg_model *model, const rg_op *op, const rg_node *node)
{
    const rg_schema *schema = rg_schema_find("", op->name, rg_opsets_version(&model->opsets, ""));
    int required = 0;
    for (int i = 0; schema && i < schema->input_count; i++)
        required += schema->inputs[i].arity != RG_OPTIONAL;
    return !op->domain && schema && op->eval && (op->traits & RG_PURE) &&
           required <= node->input_count && rg_schema_input(schema, node->input_count - 1);
}

/* An operator of the same family, which is one file of records. NULL if there is none. */
static const rg_op *any_relative(rg_mutant *m, const rg_node *node)
{
    const rg_op *chosen = NULL;
    size_t seen = 0;
    for (const rg_op *const *family = rg_op_families; *family; family++) {
        const rg_op *own = *family;
        while (own->name && own != node->op)
            own++;
        for (const rg_op *op = *family; own->name && op->name; op++)
            if (op != own && can_stand_in(m->model, op, node) && rg_mutant_below(m, ++seen) == 0)
                chosen = op;
    }
    return chosen;
}

static const rg_op *any_named(rg_mutant *m, const rg_node *node)
{
    const rg_op *chosen = NULL;
    for (size_t i = 0, seen = 0; i < m->words->operators.count; i++) {
        const rg_op *op = m->words->operators.items[i];
        if (op != node->op && can_stand_in(m->model, op, node) && rg_mutant_below(m, ++seen) == 0)
            chosen = op;
    }
    return chosen;
}

static void set_operator(rg_node *node, const rg_op *op)
{
    node->domain = "";
    node->op_type = op->name;
    rg_node_bind(node);
    for (size_t i = node->attrs.count; i-- > 0;)
        if (!rg_schema_attr(node->schema, node->attrs.items[i].name))
            remove_attribute(node, node->attrs.items[i].name);
}

bool rg_mutate_operator(rg_mutant *m)
{
    const rg_node *chosen = rg_mutant_node(m);
    const rg_op *old = chosen->op;
    if (!old || !chosen->input_count || chosen->subgraphs.count)
        return false;
    const rg_op *op = rg_mutant_flip(m) ? any_named(m, chosen) : any_relative(m, chosen);
    bool is_for_all = rg_mutant_flip(m);
    for (size_t i = 0; op && i < m->nodes.count; i++)
        if (m->nodes.items[i] == chosen || (is_for_all && m->nodes.items[i]->op == old))
            set_operator(m->nodes.items[i], op);
    return op != NULL;
}

/* ---- Operands ---- */

/* The type as a file could declare it. */
static rg_type declarable(rg_mutant *m, const rg_value *value)
{
    rg_type type = value->fact.type;
    type.shape = rg_shape_copy(m->arena, type.shape);
    for (int i = 0; i < type.shape.rank; i++)
        if (!rg_dim_is_number(type.shape.dims[i]) && !rg_dim_name(type.shape.dims[i]))
            type.shape.dims[i] = RG_UNKNOWN_DIM;
    return type;
}

static bool is_plain(const rg_value *value)
{
    rg_type type = value ? value->fact.type : (rg_type){0};
    return type.kind == RG_KIND_TENSOR && rg_dtype_is_number(type.dtype) &&
           rg_shape_has_rank(type.shape);
}

/* A value of that element type that the node could read. */
static rg_value *any_earlier(rg_mutant *m, const rg_node *node, rg_dtype dtype)
{
    rg_value *chosen = NULL;
    size_t seen = 0;
    for (const rg_node *other = node; other; other = other->previous)
        for (int i = 0; i < other->input_count; i++)
            if (other->inputs[i].value && other->inputs[i].value->fact.type.dtype == dtype &&
                rg_mutant_below(m, ++seen) == 0)
                chosen = other->inputs[i].value;
    return chosen;
}

/* An optional operand is mostly a scalar, or has an element for each index of some axis. */
static rg_value *new_optional(rg_mutant *m, const rg_node *node, const rg_port *port)
{
    const rg_value *like = rg_node_input(node, rg_mutant_below(m, node->input_count));
    if (!is_plain(like))
        return NULL;
    rg_type type = declarable(m, like);
    int at = rg_mutant_below(m, type.shape.rank + 1);
    type.shape = rg_shape_slice(type.shape, at, (int)rg_min(at + 1, type.shape.rank));
    if (!(port->dtypes & rg_dtypes_of(type.dtype)))
        type = (rg_type){RG_KIND_TENSOR, RG_I64, rg_shape_from_ints(m->arena, RG_INTS(1))};
    return rg_mutant_leaf(m, type, true);
}

static void extend_inputs(rg_mutant *m, rg_node *node, int count)
{
    rg_use *old = node->inputs;
    node->inputs = RG_NEW_ARRAY(m->arena, rg_use, count);
    for (int i = 0; i < count; i++) {
        node->inputs[i].user = node;
        rg_use_set(&node->inputs[i], i < node->input_count ? old[i].value : NULL);
        if (i < node->input_count)
            rg_use_set(&old[i], NULL);
    }
    node->input_count = count;
}

/* An operand goes or comes, trades places with the first, or becomes another value. */
bool rg_mutate_operand(rg_mutant *m)
{
    rg_node *node = rg_mutant_node(m);
    if (!node->schema || !node->input_count)
        return false;
    int at = rg_mutant_below(m, rg_max(node->input_count, node->schema->input_count));
    const rg_port *port = rg_schema_input(node->schema, at);
    rg_value *old = rg_node_input(node, at), *now = NULL;
    int way = rg_mutant_below(m, 4);
    if (!port || (old && !is_plain(old)))
        return false;
    if (!old) {
        now = new_optional(m, node, port);
    } else if (way == 0 && at > 0 && port->arity != RG_OPTIONAL) {
        now = node->inputs[0].value;
        rg_node_set_input(node, 0, old);
    } else if (way == 1) {
        now = rg_mutant_leaf(m, declarable(m, old), old->initializer != NULL);
    } else if (way == 2 || port->arity != RG_OPTIONAL) {
        now = any_earlier(m, node, old->fact.type.dtype);
    }
    if (now == old)
        return false;
    if (at >= node->input_count)
        extend_inputs(m, node, at + 1);
    rg_node_set_input(node, at, now);
    return true;
}

/* ---- Surroundings ---- */

static rg_value *add_node(rg_mutant *m, rg_value *operand, rg_node *next)
{
    static const char *const unary[] = {"Relu", "Neg", "Abs", "Identity", "Transpose", "Tanh"};
    static const char *const binary[] = {"Add", "Mul", "Sub", "Max"};
    bool is_unary = rg_mutant_flip(m);
    const char *op_type = is_unary ? unary[rg_mutant_below(m, RG_COUNT(unary))]
                                   : binary[rg_mutant_below(m, RG_COUNT(binary))];
    rg_node *node = rg_node_new(m->model->graph, "", op_type, is_unary ? 1 : 2, 1);
    rg_node_set_input(node, 0, operand);
    if (!is_unary)
        rg_node_set_input(node, 1, rg_mutant_leaf(m, declarable(m, operand), rg_mutant_flip(m)));
    rg_node_add_output(node, 0, rg_mutant_name(m, "v"));
    rg_graph_insert(node, next);
    return node->outputs[0];
}

/* A node comes ahead of an operand, or a result gets one more reader. */
bool rg_mutate_surroundings(rg_mutant *m)
{
    rg_node *node = rg_mutant_node(m);
    int at = rg_mutant_below(m, node->input_count + 1);
    rg_value *value = at < node->input_count ? node->inputs[at].value : node->outputs[0];
    if (!is_plain(value))
        return false;
    if (at < node->input_count)
        rg_node_set_input(node, at, add_node(m, value, node));
    else if (rg_value_is_output(value) || rg_mutant_flip(m))
        rg_graph_add_output(m->model->graph, add_node(m, value, NULL));
    else
        rg_graph_add_output(m->model->graph, value);
    return true;
}

/* Another opset; or axes of one name that may differ, as they may in a file. */
bool rg_mutate_setting(rg_mutant *m)
{
    enum { OLDEST_OPSET = 7 };
    if (rg_mutant_flip(m) && m->model->has_one_size_per_name) {
        m->model->has_one_size_per_name = false;
        return true;
    }
    for (size_t i = 0; i < m->model->opsets.count; i++)
        if (!*m->model->opsets.items[i].domain)
            m->model->opsets.items[i].version =
                OLDEST_OPSET + rg_mutant_below(m, rg_schema_newest_opset("") - OLDEST_OPSET + 1);
    return true;
}
