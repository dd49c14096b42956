#include "engine/narrow/lineage.h"

#include "ops/op.h"

typedef struct lineage_finder {
    const rg_netlist *netlist;
    const rg_spread *spreads;
    rg_lineage *lineages;
} lineage_finder;

static bool is_any(const rg_node *node, const char *const *op_types)
{
    while (*op_types && !rg_node_is(node, *op_types))
        op_types++;
    return *op_types;
}

#define IS_ANY(node, ...) is_any(node, (const char *const[]){__VA_ARGS__, NULL})

bool rg_passes_masks(const rg_node *node)
{
    return rg_node_has(node, RG_MOVES_DATA) || IS_ANY(node, "Add", "Sum", "Where", "Trilu");
}

/* ---- Forwards ---- */

static bool is_matrix(const rg_tensor *tensor)
{
    int long_axes = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        long_axes += tensor->dims[axis] > 1;
    return long_axes > 1;
}

static rg_lineage of_given(const lineage_finder *t, const rg_value *value)
{
    const rg_tensor *stored = value->initializer;
    rg_dtype dtype = value->fact.type.dtype, narrow = t->netlist->dtype;
    if (!rg_dtype_is_float(dtype))
        return (rg_lineage){value->is_input && value->graph->owner ? RG_FROM_SIZES
                                                                   : RG_FROM_CONSTANTS};
    if (!stored)
        return (rg_lineage){value->graph->owner ? RG_FROM_WEIGHTS : RG_FROM_INPUTS};
    rg_spread spread = t->spreads[value->id];
    return (rg_lineage){.origin = is_matrix(stored) ? RG_FROM_WEIGHTS : RG_FROM_CONSTANTS,
                        .holds_mask = spread.lowest < -rg_dtype_largest(narrow),
                        .holds_epsilon = stored->count == 1 && spread.faintest > 0 &&
                                         spread.faintest < rg_least_normal(narrow)};
}

static rg_lineage lineage_of(const lineage_finder *t, const rg_value *value)
{
    return !value ? (rg_lineage){0} : value->producer ? t->lineages[value->id] : of_given(t, value);
}

/* Integers only pass on that they are sizes. A size that shapes a float is no part of its numbers.
 */
static rg_ancestry origin_of_result(const lineage_finder *t, const rg_node *node,
                                    const rg_value *result)
{
    if (IS_ANY(node, "Shape", "Size", "Range", "NonZero"))
        return RG_FROM_SIZES;
    bool is_float = rg_dtype_is_float(result->fact.type.dtype);
    if (node->callee || rg_node_has(node, RG_QUANTIZATION))
        return is_float ? RG_FROM_WEIGHTS : RG_FROM_CONSTANTS;

    rg_ancestry origin = RG_FROM_CONSTANTS;
    int count = rg_node_has(node, RG_MOVES_DATA) && !rg_node_is(node, "Concat") ? 1
                : rg_node_is(node, "ConstantOfShape")                           ? 0
                                                                                : node->input_count;
    for (int i = 0; i < count; i++) {
        const rg_value *input = rg_node_input(node, i);
        rg_dtype dtype = input ? input->fact.type.dtype : RG_DTYPE_UNKNOWN;
        bool is_counted = rg_node_is(node, "Cast") && !rg_dtype_is_float(dtype);
        if (is_counted && is_float && rg_dtype_bits(dtype) > 8)
            origin = (rg_ancestry)rg_max(origin, RG_FROM_INTEGERS);
        if (dtype != RG_BOOL && (!is_float || is_counted || rg_dtype_is_float(dtype)))
            origin = (rg_ancestry)rg_max(origin, lineage_of(t, input).origin);
    }
    if (!is_float && origin != RG_FROM_SIZES)
        return RG_FROM_CONSTANTS;
    return origin == RG_FROM_SIZES && IS_ANY(node, "Sin", "Cos") ? RG_FROM_INTEGERS : origin;
}

/* An epsilon matters up to the product or the quotient that it protects. */
static bool passes_epsilon(const lineage_finder *t, const rg_node *node, int index)
{
    if (IS_ANY(node, "Add", "Max", "Clip"))
        return !node->inputs[index].value->producer;
    if (rg_node_is(node, "Div"))
        return index == 1 && lineage_of(t, rg_node_input(node, 0)).origin == RG_FROM_CONSTANTS;
    return rg_node_has(node, RG_MOVES_DATA) || IS_ANY(node, "Sqrt", "Reciprocal", "Pow", "Where");
}

static int count_dynamic_axes(const rg_value *value)
{
    rg_shape shape = value->fact.type.shape;
    int count = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        count += !rg_dim_is_number(shape.dims[axis]);
    return count;
}

/* Such an axis may be a thousand times as long as it was in any run. */
static bool sums_dynamic_axis(const rg_node *node)
{
    const rg_value *terms = rg_node_input(node, 0), *sum = rg_node_output(node, 0);
    if (!terms || !sum || !IS_ANY(node, "ReduceSum", "ReduceSumSquare", "ReduceL1", "CumSum"))
        return false;
    return !rg_shape_has_rank(terms->fact.type.shape) ||
           count_dynamic_axes(terms) > (rg_node_is(node, "CumSum") ? 0 : count_dynamic_axes(sum));
}

/* The outputs of If, Loop and Scan are the last of their subgraphs'. */
static rg_lineage of_subgraph_result(const lineage_finder *t, const rg_node *node, int index)
{
    rg_lineage all = {0};
    size_t from_end = (size_t)(node->output_count - index);
    for (size_t i = 0; i < node->subgraphs.count; i++) {
        const rg_graph *body = node->subgraphs.items[i];
        if (from_end > body->outputs.count)
            continue;
        rg_lineage one =
            lineage_of(t, body->outputs.items[body->outputs.count - from_end]->use.value);
        all.origin = (rg_ancestry)rg_max(all.origin, one.origin);
        all.holds_mask |= one.holds_mask;
        all.holds_epsilon |= one.holds_epsilon;
    }
    return all;
}

static void trace_forwards(void *context, rg_node *node)
{
    const lineage_finder *t = context;
    bool holds_mask = false, holds_epsilon = false;
    for (int i = 0; i < node->input_count; i++) {
        rg_lineage input = lineage_of(t, node->inputs[i].value);
        holds_mask |= input.holds_mask && (rg_passes_masks(node) || rg_node_is(node, "Mul"));
        holds_epsilon |= input.holds_epsilon && passes_epsilon(t, node, i);
    }
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            t->lineages[node->outputs[i]->id] =
                node->subgraphs.count
                    ? of_subgraph_result(t, node, i)
                    : (rg_lineage){.origin = origin_of_result(t, node, node->outputs[i]),
                                   .holds_mask = holds_mask,
                                   .holds_epsilon = holds_epsilon,
                                   .is_long_sum = sums_dynamic_axis(node)};
}

/* ---- Backwards ---- */

bool rg_leads_to_softmax(const rg_lineage *lineages, const rg_use *use)
{
    const rg_node *node = use->user;
    if (!node || !node->op)
        return false;
    const rg_port *port = rg_schema_input(node->schema, (int)(use - node->inputs));
    if (rg_node_is(node, "Softmax") ||
        (port && (rg_streq(port->name, "attn_mask") || rg_streq(port->name, "attention_bias"))))
        return true;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !lineages[node->outputs[i]->id].is_score)
            return false;
    return rg_passes_masks(node);
}

static bool leads_to_angle(const lineage_finder *t, const rg_node *reader)
{
    const rg_value *result = reader ? rg_node_output(reader, 0) : NULL;
    return result && (IS_ANY(reader, "Sin", "Cos", "Tan") || t->lineages[result->id].is_angle);
}

static void trace_backwards(const lineage_finder *t, const rg_net *net)
{
    rg_lineage *own = &t->lineages[net->value->id];
    own->is_score = true;
    for (size_t i = 0; i < net->readers.count; i++) {
        own->is_score &= rg_leads_to_softmax(t->lineages, net->readers.items[i].use);
        own->is_angle |= leads_to_angle(t, net->readers.items[i].node);
    }
    own->is_angle &= own->origin != RG_FROM_WEIGHTS && !net->constant;
}

const rg_lineage *rg_lineages_find(rg_arena *arena, const rg_netlist *netlist,
                                   const rg_spread *spreads)
{
    lineage_finder t = {netlist, spreads, RG_NEW_ARRAY(arena, rg_lineage, netlist->net_count)};
    rg_graph_walk(netlist->model->graph, trace_forwards, &t);
    for (size_t i = netlist->nodes.count; i-- > 0;) {
        const rg_node *node = netlist->nodes.items[i];
        for (int j = 0; j < node->output_count; j++)
            if (rg_net_of(netlist, node->outputs[j]))
                trace_backwards(&t, rg_net_of(netlist, node->outputs[j]));
    }
    RG_EACH_NET (net, netlist) {
        if (!net->value->producer) {
            t.lineages[net->value->id] = of_given(&t, net->value);
            trace_backwards(&t, net);
        }
    }
    return t.lineages;
}
