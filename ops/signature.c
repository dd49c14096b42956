/* The part of inference that signatures alone decide: is the node well formed, and which element
 * types do its outputs have? */
#include "ops/infer.h"

enum { MOST_GROUPS = 16 };

static bool check_attrs(rg_infer *in)
{
    for (size_t i = 0; i < in->node->attrs.count; i++) {
        const rg_attr *attr = &in->node->attrs.items[i];
        const rg_attr_schema *expected = rg_schema_attr(in->schema, attr->name);
        if (!expected)
            return rg_fail_as(in->error, RG_FAULT_UNSUPPORTED, "attribute '%s' is not known",
                              attr->name);
        if (attr->reference)
            return rg_infer_fail(in, "attribute '%s' refers to a caller's", attr->name);
        if (attr->kind != expected->fallback.kind)
            return rg_infer_fail(in, "attribute '%s' is of the wrong kind", attr->name);
    }
    for (int i = 0; i < in->schema->attr_count; i++) {
        const rg_attr_schema *attr = &in->schema->attrs[i];
        if (attr->is_required && !rg_node_attr(in->node, attr->fallback.name))
            return rg_infer_fail(in, "attribute '%s' is missing", attr->fallback.name);
    }
    return true;
}

static bool check_presence(rg_infer *in)
{
    const rg_schema *schema = in->schema;
    const rg_node *node = in->node;
    if (node->input_count > 0 && !rg_schema_input(schema, node->input_count - 1))
        return rg_infer_fail(in, "it has %d inputs, which is too many", node->input_count);
    if (node->output_count == 0 || !rg_schema_output(schema, node->output_count - 1))
        return rg_infer_fail(in, "it cannot have %d outputs", node->output_count);

    for (int i = 0; i < schema->input_count || i < node->input_count; i++) {
        const rg_port *port = rg_schema_input(schema, i);
        bool may_be_empty = port->arity == RG_VARIADIC && i > 0 && i >= node->input_count;
        if (port->arity != RG_OPTIONAL && !may_be_empty && !rg_infer_has_input(in, i))
            return rg_infer_fail(in, "input '%s' is missing", port->name);
    }
    if (schema->outputs[0].arity == RG_REQUIRED && !rg_infer_has_output(in, 0))
        return rg_infer_fail(in, "output '%s' is missing", schema->outputs[0].name);
    return true;
}

static bool takes_kind(const rg_port *port, rg_kind kind)
{
    /* At run time an optional is what it holds, so only the bare kinds can be told apart. */
    unsigned kinds = port->kinds;
    if (kinds & 1 << RG_KIND_OPTIONAL_TENSOR)
        kinds |= 1 << RG_KIND_TENSOR;
    if (kinds & 1 << RG_KIND_OPTIONAL_SEQUENCE)
        kinds |= 1 << RG_KIND_SEQUENCE;
    return kind == RG_KIND_UNKNOWN || kinds & 1u << kind;
}

static bool takes_dtype(const rg_infer *in, const rg_port *port, rg_dtype dtype)
{
    rg_dtypes floats = rg_dtypes_of(RG_F16) | rg_dtypes_of(RG_BF16) | rg_dtypes_of(RG_F32);
    return dtype == RG_DTYPE_UNKNOWN || port->dtypes & rg_dtypes_of(dtype) ||
           (in->widen && dtype == RG_F64 && port->dtypes & floats);
}

/* Fills in the element type of each group. */
static bool check_input_types(rg_infer *in, rg_dtype *groups)
{
    for (int i = 0; i < in->node->input_count; i++) {
        const rg_port *port = rg_schema_input(in->schema, i);
        rg_type type = rg_infer_type(in, i);
        if (!takes_kind(port, type.kind) || !takes_dtype(in, port, type.dtype))
            return rg_infer_fail(in, "input '%s' cannot be %s", port->name,
                                 rg_type_string(in->arena, type));
        if (port->group < 0 || type.dtype == RG_DTYPE_UNKNOWN)
            continue;
        if (groups[port->group] && groups[port->group] != type.dtype)
            return rg_infer_fail(in, "input '%s' is %s where %s is needed", port->name,
                                 rg_dtype_name(type.dtype), rg_dtype_name(groups[port->group]));
        groups[port->group] = type.dtype;
    }
    return true;
}

static int only_member(uint64_t set)
{
    return __builtin_popcountll(set) == 1 ? __builtin_ctzll(set) : 0;
}

static void set_output_types(rg_infer *in, const rg_dtype *groups)
{
    for (int i = 0; i < in->node->output_count; i++) {
        const rg_port *port = rg_schema_output(in->schema, i);
        rg_dtype dtype = port->group >= 0 ? groups[port->group] : RG_DTYPE_UNKNOWN;
        in->outputs[i] = (rg_fact){.type.kind = (rg_kind)only_member(port->kinds)};
        rg_infer_set_dtype(in, i, dtype ? dtype : (rg_dtype)only_member(port->dtypes));
    }
}

static bool check_output_types(rg_infer *in)
{
    for (int i = 0; i < in->node->output_count; i++) {
        const rg_port *port = rg_schema_output(in->schema, i);
        rg_dtype dtype = in->outputs[i].type.dtype;
        if (rg_infer_has_output(in, i) && !takes_dtype(in, port, dtype))
            return rg_infer_fail(in, "output '%s' cannot be %s", port->name, rg_dtype_name(dtype));
    }
    return true;
}

bool rg_infer_run(rg_infer *in)
{
    rg_dtype groups[MOST_GROUPS] = {0};
    if (!check_attrs(in) || !check_presence(in) || !check_input_types(in, groups))
        return false;
    set_output_types(in, groups);
    const rg_op *op = in->node->op;
    return (!op || !op->infer || op->infer(in)) && check_output_types(in);
}
