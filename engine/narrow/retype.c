#include "engine/narrow/retype.h"

#include "ir/clone.h"
#include "ir/elements.h"
#include "ir/invariants.h"
#include "ir/names.h"
#include "ops/interpreter/deferred.h"
#include "ops/propagate.h"

typedef struct retyper {
    const rg_type_plan *plan;
    rg_dtype dtype;
    rg_model *model;
    rg_cloner cloner; /* from the plan's values to the model's; empty if they are the same */
    size_t casts;
} retyper;

/* ---- The model's counterparts of what the plan names ---- */

static rg_node *own_node(const retyper *r, const rg_node *planned)
{
    for (int i = 0; i < planned->output_count; i++)
        if (planned->outputs[i])
            return rg_cloner_lookup(&r->cloner, planned->outputs[i])->producer;
    return NULL;
}

static rg_use *own_use(const retyper *r, const rg_use *planned)
{
    if (planned->user)
        return &own_node(r, planned->user)->inputs[planned - planned->user->inputs];
    const rg_graph *graph = ((const rg_output *)planned)->graph, *own = r->model->graph;
    for (size_t i = 0; graph->owner && i < graph->owner->subgraphs.count; i++)
        if (graph->owner->subgraphs.items[i] == graph)
            own = own_node(r, graph->owner)->subgraphs.items[i];
    size_t index = 0;
    while (&graph->outputs.items[index]->use != planned)
        index++;
    return &own->outputs.items[index]->use;
}

/* ---- Constants ---- */

static const rg_tensor *rounded(const retyper *r, const rg_tensor *tensor, rg_fit fit)
{
    rg_arena *arena = r->model->arena;
    if (fit != RG_FIT_CLAMPED && (tensor->origin || tensor->recipe))
        return rg_deferred_round(arena, tensor, r->dtype);
    rg_tensor *result = rg_tensor_convert(arena, tensor, r->dtype);
    for (int64_t i = 0; fit == RG_FIT_CLAMPED && i < tensor->count; i++) {
        double number = rg_tensor_real(tensor, i);
        if (isfinite(number) && number < rg_mask_floor(r->dtype))
            rg_tensor_set_real(result, i, rg_mask_floor(r->dtype));
    }
    return result;
}

/* ---- Casts ---- */

static const char *name_in(const retyper *r, const rg_value *value, rg_dtype dtype)
{
    return value->name ? rg_sprintf(r->model->arena, "%s_%s", value->name, rg_dtype_name(dtype))
                       : NULL;
}

static void set_type_attr(rg_node *cast, rg_dtype dtype)
{
    rg_node_set_attr(cast, (rg_attr){.name = "to", .kind = RG_ATTR_INT, .i = dtype});
}

/* The node of the value's own graph that holds the read, or NULL if that is one of its outputs. */
static rg_node *place_of(const rg_use *use)
{
    rg_node *node = use->user;
    const rg_graph *graph = node ? node->graph : ((const rg_output *)use)->graph;
    for (; graph != use->value->graph; graph = node->graph)
        node = graph->owner;
    return node;
}

static rg_value *add_node(rg_node *node, rg_value *input, rg_node *next, const char *name)
{
    rg_node_set_input(node, 0, input);
    rg_graph_insert(node, next);
    return rg_node_add_output(node, 0, name);
}

static rg_value *add_cast(retyper *r, const rg_use *first, rg_dtype to, rg_fit fit)
{
    rg_value *value = first->value, *from = value;
    rg_graph *graph = value->graph;
    if (fit == RG_FIT_CLAMPED && to != RG_F32) {
        rg_node *max = rg_node_new(graph, "", "Max", 2, 1);
        const rg_tensor *floor = rg_tensor_from_real(r->model->arena, RG_F32, rg_mask_floor(to));
        rg_node_set_input(max, 1, rg_graph_add_initializer(r->model->graph, NULL, floor));
        from = add_node(max, value, place_of(first), NULL);
    }
    rg_node *cast = rg_node_new(graph, "", "Cast", 1, 1);
    set_type_attr(cast, to);
    r->casts++;
    rg_value *result = add_node(cast, from, place_of(first), name_in(r, value, to));
    result->declared = value->declared;
    result->declared.dtype = value->declared.kind ? to : RG_DTYPE_UNKNOWN;
    return result;
}

/* ---- Nets ---- */

/* The value in the type that it does not have. A small constant is simply stored twice. */
static rg_value *other_form(retyper *r, const rg_net *net, const rg_use *first, rg_dtype to)
{
    rg_fit fit = r->plan->hazards.fits[net->value->id];
    if (!net->constant || (rg_net_is_weight(net) && fit != RG_FIT_CLAMPED))
        return add_cast(r, first, to, fit);
    return rg_graph_add_initializer(first->value->graph, name_in(r, first->value, to),
                                    rounded(r, first->value->initializer, fit));
}

/* An output keeps its name, which the value that fills it must therefore have. */
static void hand_over_name(retyper *r, rg_value *from, rg_value *to, rg_dtype from_dtype)
{
    if (from->is_input || rg_value_is_output(to))
        return;
    to->name = from->name;
    from->name = name_in(r, to, from_dtype);
}

static void retype_net(retyper *r, const rg_net *net)
{
    rg_value *value = rg_cloner_lookup(&r->cloner, net->value), *other = NULL;
    bool is_narrow = rg_net_is_narrow(r->plan, net);
    rg_dtype own = is_narrow ? r->dtype : RG_F32;
    if (is_narrow && value->initializer)
        value->initializer = rounded(r, value->initializer, r->plan->hazards.fits[net->value->id]);
    if (is_narrow && value->declared.dtype)
        value->declared.dtype = own;

    for (size_t i = 0; i < net->readers.count; i++) {
        rg_use *use = own_use(r, net->readers.items[i].use);
        rg_dtype wanted = rg_terminal_is_narrow(r->plan, net->readers.items[i]) ? r->dtype : RG_F32;
        if (!use->user && ((rg_output *)use)->declared.dtype)
            ((rg_output *)use)->declared.dtype = wanted;
        if (wanted == own)
            continue;
        other = other ? other : other_form(r, net, use, wanted);
        if (!use->user && ((rg_output *)use)->graph == value->graph)
            hand_over_name(r, value, other, own);
        rg_use_set(use, other);
    }
    value->fact = (rg_fact){0};
}

/* ---- Nodes ---- */

static void retype_attributes(retyper *r, rg_node *node)
{
    if (rg_streq(node->op_type, "Cast"))
        set_type_attr(node, r->dtype);
    if (!rg_streq(node->op_type, "ConstantOfShape"))
        return;
    const rg_attr *old = rg_node_attr(node, "value");
    rg_tensor *fill = rg_tensor_new(r->model->arena, r->dtype, RG_INTS(1));
    rg_tensor_set_real(fill, 0, old ? rg_tensor_real(old->tensor, 0) : 0);
    rg_node_set_attr(node, (rg_attr){.name = "value", .kind = RG_ATTR_TENSOR, .tensor = fill});
}

/* The model may have had Casts to and from the narrow type already. */
static void drop_idle_cast(void *context, rg_node *node)
{
    const retyper *r = context;
    rg_value *from = rg_node_input(node, 0), *to = rg_node_output(node, 0);
    if (rg_node_is(node, "Cast") && from && to && from->fact.type.dtype == r->dtype &&
        to->fact.type.dtype == r->dtype && rg_value_can_replace(to, from)) {
        rg_value_replace_uses(to, from);
        rg_node_remove(node);
    }
}

static void retype(retyper *r)
{
    RG_EACH_NET (net, r->plan->netlist) {
        if (net->value->producer && rg_net_is_narrow(r->plan, net))
            retype_attributes(r, own_node(r, net->value->producer));
        retype_net(r, net);
    }
    rg_model_assign_names(r->model);
    rg_model_bind(r->model);
    rg_model_forget(r->model);
    rg_model_infer(r->model);
    rg_graph_walk(r->model->graph, drop_idle_cast, r);
    RG_ASSERT_SOUND(rg_graph_violation(r->model->graph));
}

size_t rg_retype(const rg_type_plan *plan, rg_arena *scratch)
{
    const rg_netlist *netlist = plan->netlist;
    retyper r = {plan, netlist->dtype, netlist->model, .cloner = {{scratch}}};
    retype(&r);
    return r.casts;
}

rg_model *rg_retyped_copy(const rg_type_plan *plan, rg_arena *arena)
{
    retyper r = {plan, plan->netlist->dtype, .cloner = {{arena}}};
    r.model = rg_clone_model_by(&r.cloner, arena, plan->netlist->model);
    retype(&r);
    return r.model;
}
