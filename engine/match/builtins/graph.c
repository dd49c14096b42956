/* Built-in functions that ask where a value comes from, who reads it, and how large it can be. */
#include "engine/match/builtins/builtins.h"
#include "ir/print.h"
#include "ops/geometry/einsum.h"

static const rg_value *value_of(rg_object object)
{
    return object.kind == RG_TENSOR ? object.value : NULL;
}

/* A graph output counts as a use. */
RG_BUILTIN(call_uses)
{
    const rg_value *value = value_of(arguments[0]);
    return value ? rg_object_of_int(value->use_count + value->is_pinned) : RG_UNKNOWN_OBJECT;
}

RG_BUILTIN(call_name)
{
    const rg_value *value = value_of(arguments[0]);
    return value && value->name ? rg_object_of_text(rg_str_of(value->name)) : RG_UNKNOWN_OBJECT;
}

/* The operator's name, or none for an input or an initializer. */
RG_BUILTIN(call_producer)
{
    const rg_value *value = value_of(arguments[0]);
    const rg_node *node = value ? rg_attempt_producer(attempt, value) : NULL;
    if (!node)
        return value ? RG_NONE_OBJECT : RG_UNKNOWN_OBJECT;
    return rg_object_of_text(
        rg_str_of(rg_op_spelling(attempt->arena, node->domain, node->op_type)));
}

/* Those of the node that gives the value: an empty list for an input or an initializer. */
RG_BUILTIN(call_operands)
{
    if (!value_of(arguments[0]))
        return RG_UNKNOWN_OBJECT;
    const rg_node *node = rg_attempt_producer(attempt, arguments[0].value);
    int length = node ? node->input_count : 0;
    rg_object *items = RG_NEW_ARRAY(attempt->arena, rg_object, length);
    for (int i = 0; i < length; i++)
        items[i] = rg_object_of_value(rg_node_input(node, i));
    return rg_object_of_list(items, length);
}

/* The largest finite value of a float type. */
RG_BUILTIN(call_largest)
{
    bool is_float = arguments[0].kind == RG_TYPE && rg_dtype_is_float(arguments[0].dtype);
    return is_float ? rg_object_of_real(rg_dtype_largest(arguments[0].dtype)) : RG_UNKNOWN_OBJECT;
}

/* Of the result of an Einsum: the labels of its inputs' axes, and then of its own. */
RG_BUILTIN(call_subscripts)
{
    const rg_node *node = value_of(arguments[0]) ? arguments[0].value->producer : NULL;
    if (!node || !rg_node_is(node, "Einsum"))
        return RG_UNKNOWN_OBJECT;
    rg_infer in = rg_infer_begin(node, attempt->arena, attempt->ignored);
    const rg_ints *terms = rg_einsum_subscripts(&in);
    if (!terms)
        return RG_UNKNOWN_OBJECT;
    rg_object *lists = RG_NEW_ARRAY(attempt->arena, rg_object, node->input_count + 1);
    for (int i = 0; i <= node->input_count; i++)
        lists[i] = rg_object_of_ints(attempt->arena, terms[i]);
    return rg_object_of_list(lists, node->input_count + 1);
}

const rg_builtin rg_graph_builtins[] = {
    {"uses", 1, 1, call_uses},
    {"name", 1, 1, call_name},
    {"producer", 1, 1, call_producer},
    {"operands", 1, 1, call_operands},
    {"largest", 1, 1, call_largest},
    {"subscripts", 1, 1, call_subscripts},
    {0},
};
