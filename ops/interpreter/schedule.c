#include "ops/interpreter/schedule.h"

#include "ir/clone.h"
#include "ir/print.h"

/* Subgraphs and calls together; and the nodes of all calls, which can grow exponentially. */
enum { MAX_DEPTH = 4 * RG_MAX_NESTING, MAX_CALLED_NODES = 500000, MAX_NAMED_OPERATORS = 12 };

typedef struct scheduler {
    rg_arena *arena;
    rg_error *error;
    RG_VEC(const rg_function *) calls; /* the functions that are being planned */
    int depth;
    size_t called_nodes;
    rg_map missing; /* the operators that cannot be evaluated, and their list in words */
    rg_text missing_list;
} scheduler;

static rg_schedule *plan_model(scheduler *p, const rg_model *model);

static void note_missing(scheduler *p, const rg_node *node)
{
    const char *name = rg_op_spelling(p->arena, node->domain, node->op_type);
    if (rg_map_get(&p->missing, rg_str_of(name)))
        return;
    rg_map_put(&p->missing, rg_str_of(name), node);
    if (p->missing.count > MAX_NAMED_OPERATORS)
        return;

    rg_text_printf(&p->missing_list, "%s%s", p->missing.count > 1 ? ", " : "", name);
    if (!node->op && rg_op_find(node->domain, node->op_type))
        rg_text_printf(&p->missing_list, " of opset %lld",
                       (long long)rg_graph_opset(node->graph, node->domain));
    rg_text_printf(&p->missing_list, " (node '%s')", rg_escape(p->arena, rg_node_label(node)));
}

static void import_all(rg_model *model, const rg_opsets *opsets)
{
    for (size_t i = 0; i < opsets->count; i++)
        rg_model_import(model, opsets->items[i].domain, opsets->items[i].version);
}

/* The callee as a model of its own, with the call's attributes and without its absent inputs. */
static rg_model *instantiate(rg_arena *arena, const rg_node *call)
{
    const rg_model *caller = call->graph->model;
    rg_model *instance = rg_model_create(arena, caller->ir_version);
    instance->declared = caller->declared;
    instance->functions = caller->functions;
    instance->functions_by_key = caller->functions_by_key;
    import_all(instance, &call->callee->opsets);
    import_all(instance, &caller->opsets);

    rg_cloner cloner = {.values = {.arena = rg_arena_child(arena)}, .call = call};
    rg_clone_graph(&cloner, call->callee->body, instance->graph);
    rg_arena_free(cloner.values.arena);

    const rg_values *inputs = &instance->graph->inputs;
    for (size_t i = 0; i < inputs->count; i++)
        while (!rg_node_input(call, (int)i) && inputs->items[i]->uses)
            rg_use_set(inputs->items[i]->uses, NULL);
    rg_graph_bind(instance->graph);
    return instance;
}

static bool check_call(scheduler *p, const rg_node *call)
{
    const rg_graph *body = call->callee->body;
    if ((size_t)call->input_count > body->inputs.count ||
        (size_t)call->output_count > body->outputs.count)
        return rg_fail(p->error, "the call has more inputs or outputs than the function");
    for (size_t i = 0; i < p->calls.count; i++)
        if (p->calls.items[i] == call->callee)
            return rg_fail(p->error, "the function calls itself");

    rg_values reads = {0};
    rg_node_collect_reads(p->arena, call, &reads);
    for (int i = 0; i < call->input_count; i++)
        reads.count -= rg_node_input(call, i) != NULL;
    if (reads.count)
        return rg_fail_as(p->error, RG_FAULT_UNSUPPORTED,
                          "cannot pass a graph that captures values to a function");
    if (p->called_nodes > MAX_CALLED_NODES)
        return rg_fail_as(p->error, RG_FAULT_UNSUPPORTED, "calls expand to more than %d nodes",
                          MAX_CALLED_NODES);
    return true;
}

static bool plan_call(scheduler *p, const rg_node *call, rg_step *step)
{
    if (!check_call(p, call))
        return rg_fail_within(p->error, "function '%s'", rg_escape(p->arena, call->callee->name));

    const rg_model *instance = instantiate(p->arena, call);
    p->called_nodes += instance->node_count + 1;
    rg_vec_push(p->arena, &p->calls, call->callee);
    step->callee = plan_model(p, instance);
    p->calls.count--;
    return step->callee != NULL;
}

/* Claims the results of `producer` for `reader`, unless a later reader has. NULL keeps them. */
static void expire_at(scheduler *p, rg_schedule *schedule, const rg_node *producer, rg_step *reader)
{
    rg_step *step = &schedule->steps[producer->id];
    if (reader && !step->is_scheduled)
        rg_vec_push(p->arena, &reader->expiring, step);
    step->is_scheduled = true;
}

static void plan_lifetimes(scheduler *p, rg_schedule *schedule, const rg_graph *graph)
{
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const rg_value *output = graph->outputs.items[i]->use.value;
        if (output && output->producer && output->graph == graph)
            expire_at(p, schedule, output->producer, NULL);
    }
    rg_values reads = {0};
    for (const rg_node *node = graph->last; node; node = node->previous) {
        rg_step *step = &schedule->steps[node->id];
        expire_at(p, schedule, node, step);
        reads.count = 0;
        rg_node_collect_reads(p->arena, node, &reads);
        for (size_t i = 0; i < reads.count; i++)
            if (reads.items[i]->producer && reads.items[i]->graph == graph)
                expire_at(p, schedule, reads.items[i]->producer, step);
    }
}

static bool plan_graph(scheduler *p, rg_schedule *schedule, const rg_graph *graph)
{
    if (++p->depth > MAX_DEPTH)
        return rg_fail_as(p->error, RG_FAULT_UNSUPPORTED,
                          "calls and subgraphs nest more than %d deep", MAX_DEPTH);
    RG_EACH_NODE (node, graph) {
        if (node->callee) {
            if (!plan_call(p, node, &schedule->steps[node->id]))
                return false;
            continue;
        }
        if (!node->op || !node->op->eval)
            note_missing(p, node);
        for (size_t i = 0; i < node->subgraphs.count; i++)
            if (!plan_graph(p, schedule, node->subgraphs.items[i]))
                return false;
    }
    plan_lifetimes(p, schedule, graph);
    p->depth--;
    return true;
}

static rg_schedule *plan_model(scheduler *p, const rg_model *model)
{
    rg_schedule *schedule = RG_NEW(p->arena, rg_schedule);
    schedule->model = model;
    schedule->steps = RG_NEW_ARRAY(p->arena, rg_step, model->node_count);
    schedule->values = RG_NEW_ARRAY(p->arena, rg_datum, model->value_count);
    return plan_graph(p, schedule, model->graph) ? schedule : NULL;
}

rg_schedule *rg_schedule_new(rg_arena *arena, const rg_model *model, bool has_unknowns,
                             rg_error *error)
{
    scheduler p = {arena, error, .missing = {.arena = arena}, .missing_list = {.arena = arena}};
    rg_schedule *schedule = plan_model(&p, model);
    if (!schedule || !p.missing.count || has_unknowns)
        return schedule;

    if (p.missing.count > MAX_NAMED_OPERATORS)
        rg_text_printf(&p.missing_list, " and %zu more", p.missing.count - MAX_NAMED_OPERATORS);
    rg_fail_as(error, RG_FAULT_UNSUPPORTED, "cannot evaluate %s", rg_text_string(&p.missing_list));
    return NULL;
}
