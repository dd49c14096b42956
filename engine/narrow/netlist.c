#include "engine/narrow/netlist.h"

#include "ir/print.h"
#include "ops/op.h"

typedef struct net_lister {
    rg_arena *arena;
    const rg_target *target;
    rg_netlist list;
} net_lister;

static bool is_f32(const rg_value *value)
{
    return value && value->fact.type.kind == RG_KIND_TENSOR && value->fact.type.dtype == RG_F32;
}

/* Its floats, if it has any, are out of reach: in a container, or of a type that is not known. */
static bool is_opaque(const rg_value *value)
{
    return value && !is_f32(value) && (!value->fact.type.dtype || value->fact.type.dtype == RG_F32);
}

/* ---- Ports ---- */

/* Some ports allow any float, but hold settings and no data. Runtimes expect those in f32. */
static bool may_narrow(const rg_port *port, rg_dtype dtype)
{
    static const char *const settings[] = {"roi", "ratio", "depth", "indices"};
    for (size_t i = 0; port && i < RG_COUNT(settings); i++)
        if (rg_streq(port->name, settings[i]))
            return false;
    return port && port->dtypes & rg_dtypes_of(dtype);
}

static bool names_its_type(const rg_node *node)
{
    return rg_node_is(node, "Cast") || rg_node_is(node, "ConstantOfShape");
}

static bool input_follows(const rg_node *node, int index, rg_dtype dtype)
{
    return node->schema && may_narrow(rg_schema_input(node->schema, index), dtype);
}

static bool output_follows(const rg_node *node, int index, rg_dtype dtype)
{
    const rg_port *port = node->schema ? rg_schema_output(node->schema, index) : NULL;
    if (!port || !may_narrow(port, dtype))
        return false;
    for (int i = 0; i < node->input_count && port->group >= 0; i++)
        if (is_f32(node->inputs[i].value) && input_follows(node, i, dtype) &&
            rg_schema_input(node->schema, i)->group == port->group)
            return true;
    return names_its_type(node) || node->subgraphs.count;
}

/* ---- Nodes ---- */

static bool is_control_flow(const rg_node *node)
{
    return rg_node_is(node, "If") || rg_node_is(node, "Loop") || rg_node_is(node, "Scan");
}

/* A target lists If and ConstantOfShape by the type of an input that is never a float. No runtime
 * scatters 16-bit floats with a reduction. */
static bool target_has(const net_lister *l, const rg_node *node)
{
    if (rg_node_is(node, "If") || rg_node_is(node, "ConstantOfShape"))
        return true;
    if (rg_node_has(node, RG_SELECTS) && !rg_node_only_selects(node))
        return false;
    const char *spelling = rg_op_spelling(l->arena, node->domain, node->op_type);
    const rg_listing *listing =
        rg_target_listing(l->target, spelling, rg_graph_opset(node->graph, ""));
    return listing && listing->dtypes & rg_dtypes_of(l->list.dtype);
}

/* Whether the result is more than the rounded input: its bits, or its spelling. */
static bool shows_the_type(const rg_node *node)
{
    const rg_value *result = rg_node_output(node, 0);
    return rg_node_is(node, "BitCast") ||
           (result && result->fact.type.dtype == RG_STRING && rg_node_has(node, RG_STEPS));
}

static bool can_be_narrow(const net_lister *l, const rg_node *node)
{
    if (!node->op || node->is_invalid || shows_the_type(node) || !target_has(l, node) ||
        (node->subgraphs.count && !is_control_flow(node)))
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (is_opaque(node->inputs[i].value))
            return false;
    for (int i = 0; i < node->output_count; i++)
        if (is_opaque(node->outputs[i]) || (node->outputs[i] && node->outputs[i]->is_pinned))
            return false;
    return !is_f32(rg_node_output(node, 0)) || output_follows(node, 0, l->list.dtype);
}

/* ---- Nets ---- */

static void note_port(net_lister *l, rg_terminal end)
{
    rg_choice *choice = end.node ? &l->list.choices[end.node->id] : NULL;
    if (choice && *choice != RG_CHOICE_EITHER)
        *choice = end.follows ? RG_CHOICE_EITHER : RG_CHOICE_WIDE_ONLY;
}

static void add_source(net_lister *l, rg_value *value, rg_terminal end)
{
    if (!is_f32(value) || value->is_removed || l->list.nets[value->id].value)
        return;
    const rg_tensor *constant =
        rg_value_is_output(value) ? NULL : rg_value_fixed_initializer(value);
    end.follows &= !constant && !value->is_pinned;
    l->list.nets[value->id] = (rg_net){.value = value, .constant = constant, .source = end};
    note_port(l, end);
}

static void add_reader(net_lister *l, rg_terminal end)
{
    if (!rg_net_of(&l->list, end.use->value))
        return;
    end.follows &= end.node || !end.use->value->is_pinned;
    rg_vec_push(l->arena, &l->list.nets[end.use->value->id].readers, end);
    note_port(l, end);
}

static void list_graph(net_lister *l, const rg_graph *graph, bool ports_follow);

static void list_node(net_lister *l, rg_node *node)
{
    if (rg_node_is(node, "Shape") || rg_node_is(node, "Size"))
        return;
    rg_vec_push(l->arena, &l->list.nodes, node);
    bool is_free = can_be_narrow(l, node);
    for (int i = 0; i < node->input_count; i++)
        add_reader(l, (rg_terminal){node, is_free && input_follows(node, i, l->list.dtype),
                                    &node->inputs[i]});
    for (size_t i = 0; i < node->subgraphs.count; i++)
        list_graph(l, node->subgraphs.items[i], is_free && output_follows(node, 0, l->list.dtype));
    for (int i = 0; i < node->output_count; i++)
        add_source(l, node->outputs[i],
                   (rg_terminal){node, is_free && output_follows(node, i, l->list.dtype)});
}

static void list_graph(net_lister *l, const rg_graph *graph, bool ports_follow)
{
    for (size_t i = 0; i < graph->inputs.count; i++)
        add_source(l, graph->inputs.items[i], (rg_terminal){graph->owner, ports_follow});
    for (size_t i = 0; i < graph->initializers.count; i++)
        add_source(l, graph->initializers.items[i], (rg_terminal){0});
    RG_EACH_NODE (node, graph)
        list_node(l, node);
    for (size_t i = 0; i < graph->outputs.count; i++)
        add_reader(l, (rg_terminal){graph->owner, ports_follow, &graph->outputs.items[i]->use});
}

rg_netlist rg_netlist_of(rg_arena *arena, rg_model *model, const rg_target *target, rg_dtype dtype,
                         bool converts_io)
{
    net_lister l = {arena,
                    target,
                    {.model = model,
                     .dtype = dtype,
                     .choices = RG_NEW_ARRAY(arena, rg_choice, model->node_count),
                     .nets = RG_NEW_ARRAY(arena, rg_net, model->value_count),
                     .net_count = model->value_count}};
    list_graph(&l, model->graph, converts_io);
    return l.list;
}

const rg_net *rg_net_of(const rg_netlist *netlist, const rg_value *value)
{
    return value && netlist->nets[value->id].value ? &netlist->nets[value->id] : NULL;
}

bool rg_net_is_weight(const rg_net *net)
{
    enum { LEAST_WEIGHT = 1 << 12 };
    return net && net->constant && net->constant->count >= LEAST_WEIGHT;
}

bool rg_node_reads_weight(const rg_netlist *netlist, const rg_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (rg_net_is_weight(rg_net_of(netlist, node->inputs[i].value)))
            return true;
    return false;
}
