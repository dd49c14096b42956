#include "ops/interpreter/interpreter.h"

#include <math.h>

#include "ir/clone.h"
#include "ir/print.h"
#include "ops/interpreter/fact_check.h"
#include "ops/interpreter/schedule.h"
#include "ops/interpreter/unknown.h"
#include "ops/propagate.h"

typedef struct run {
    const rg_interpret_options *options;
    const rg_model *model;
    rg_error *error;
    size_t done, total; /* nodes of the main graph */
    int64_t trips_left;
    uint64_t draws;
    rg_map draws_by_name;
} run;

/* One run of one graph. */
typedef struct rg_frame {
    run *run;
    rg_schedule *schedule;
    rg_arena *arena;   /* owns the results of its nodes */
    rg_arena *scratch; /* lasts for one node */
    rg_seen_sizes seen;
} rg_frame;

static bool run_graph(const rg_frame *outer, rg_schedule *schedule, const rg_graph *graph,
                      const rg_datum *inputs, rg_datum *outputs, rg_arena *results);

/* ---- Values ---- */

static const rg_tensor *widen_tensor(rg_arena *arena, const rg_tensor *tensor)
{
    bool is_narrow = rg_dtype_is_arithmetic_float(tensor->dtype) && tensor->dtype != RG_F64;
    return is_narrow ? rg_tensor_convert(arena, tensor, RG_F64) : tensor;
}

static rg_datum widen(rg_arena *arena, rg_datum datum)
{
    if (datum.kind == RG_DATUM_TENSOR)
        return rg_datum_of(widen_tensor(arena, datum.tensor));

    const rg_tensor **items = RG_NEW_ARRAY(arena, const rg_tensor *, datum.count);
    for (size_t i = 0; i < datum.count; i++)
        items[i] = widen_tensor(arena, datum.items[i]);
    datum.items = items;
    datum.dtype = rg_dtype_is_arithmetic_float(datum.dtype) ? RG_F64 : datum.dtype;
    return datum;
}

static rg_datum shake(rg_arena *arena, rg_random *random, rg_dtype own, rg_datum datum)
{
    if (datum.kind != RG_DATUM_TENSOR || datum.tensor->dtype != RG_F64 || own == RG_F64 ||
        !rg_dtype_is_arithmetic_float(own))
        return datum;
    rg_tensor *tensor = rg_tensor_copy(arena, datum.tensor);
    double *numbers = tensor->data, reach = rg_dtype_epsilon(own) / 2;
    for (int64_t i = 0; i < tensor->count; i++)
        if (isfinite(numbers[i]) && rg_round_to(own, numbers[i]) != numbers[i])
            numbers[i] += ldexp(rg_random_uniform(random, -reach, reach), ilogb(numbers[i]));
    return rg_datum_of(tensor);
}

/* Weights are widened anew at each read, so that a float64 run never holds more than a node's. */
static bool read_value(rg_frame *frame, const rg_value *value, rg_datum *datum)
{
    *datum = value ? frame->schedule->values[value->id] : (rg_datum){0};
    if (!value)
        return true;
    if (datum->kind == RG_DATUM_ABSENT && value->initializer)
        *datum = rg_datum_of(value->initializer);
    if (datum->kind == RG_DATUM_ABSENT)
        return rg_fail_as(
            frame->run->error, value->is_sparse ? RG_FAULT_UNSUPPORTED : RG_FAULT_INVALID,
            "'%s' %s", rg_escape(frame->scratch, value->name ? value->name : "?"),
            value->is_sparse ? "is a sparse tensor, which cannot be evaluated" : "has no value");
    if (frame->run->options->executor && datum->kind == RG_DATUM_TENSOR && datum->tensor->recipe)
        *datum = rg_datum_copy(frame->scratch, *datum);
    if (frame->run->options->widen)
        *datum = widen(frame->scratch, *datum);
    return true;
}

static bool fetch(const run *r, rg_datum datum)
{
    const rg_executor *executor = r->options->executor;
    return !executor || executor->fetch(executor->context, datum, r->error);
}

static bool fail_fact(rg_frame *frame, const rg_value *value, rg_datum datum)
{
    rg_text text = {.arena = frame->scratch};
    rg_text_printf(&text, "'%s' is %s", rg_escape(text.arena, value->name ? value->name : "?"),
                   rg_datum_describe(text.arena, datum));
    if (value->fact.contents && datum.tensor) {
        rg_text_add(&text, " = ");
        rg_print_tensor(&text, datum.tensor);
    }
    rg_text_add(&text, ", but was inferred to be ");
    rg_type_print(&text, value->fact.type);
    if (value->fact.contents) {
        int count = (int)rg_shape_static_count(value->fact.type.shape);
        rg_text_add(&text, " = ");
        rg_shape_print(&text, (rg_shape){count, (rg_dim *)value->fact.contents});
    }
    return rg_fail(frame->run->error, "%s", rg_text_string(&text));
}

static bool write_value(rg_frame *frame, const rg_value *value, rg_datum datum)
{
    const run *r = frame->run;
    const rg_interpret_options *options = r->options;
    frame->schedule->values[value->id] = datum;
    if (frame->schedule->model != r->model || datum.kind == RG_DATUM_ABSENT)
        return true;

    bool is_observed = options->observe && value->producer;
    if ((is_observed || options->check_facts) && !fetch(r, datum))
        return false;
    if (options->check_facts && !rg_fact_holds(&frame->seen, frame->scratch, &value->fact, datum))
        return fail_fact(frame, value, datum);
    return !is_observed || options->observe(options->context, value, datum, r->error);
}

/* ---- Nodes ---- */

bool rg_node_is_random(const rg_node *node)
{
    return node->op && !node->subgraphs.count && !rg_node_is_pure(node);
}

double rg_work_of_counts(const rg_node *node, double first, double second, double result)
{
    enum { PRODUCTS_PER_ELEMENT = 32 };
    return result +
           (rg_node_has(node, RG_HEAVY) ? sqrt(first * second * result) / PRODUCTS_PER_ELEMENT : 0);
}

static double count_at(const rg_datum *data, int count, int index)
{
    return index < count && data[index].tensor ? (double)data[index].tensor->count : 1;
}

/* A node that runs again, in a loop or another call, draws anew. */
static uint64_t seed_for(run *r, const rg_node *node)
{
    if (!rg_node_is_random(node) || rg_node_is_unused(node))
        return r->options->seed;
    if (r->options->draw_in_order) {
        r->draws++;
        return rg_hash(&r->draws, sizeof r->draws, r->options->seed);
    }

    const rg_value *output = rg_node_output(node, 0);
    rg_str name = rg_str_of(output && output->name ? output->name : "");
    void **draws = rg_map_slot(&r->draws_by_name, name);
    if (!*draws)
        *draws = RG_NEW(r->draws_by_name.arena, uint64_t);
    uint64_t count = ++*(uint64_t *)*draws;
    return rg_hash(name.data, name.length, rg_hash(&count, sizeof count, r->options->seed));
}

static bool has_foreseen_size(const rg_node *node)
{
    const rg_value *result = rg_node_output(node, 0);
    rg_dim count =
        result ? rg_shape_count(node->graph->model->dims, result->fact.type.shape) : RG_UNKNOWN_DIM;
    return rg_dim_is_known(count) && !rg_dim_has_fresh(count);
}

static bool eval_node(rg_frame *frame, const rg_node *node, rg_datum *inputs, rg_datum *outputs)
{
    run *r = frame->run;
    const rg_step *step = &frame->schedule->steps[node->id];
    if (node->callee)
        return run_graph(frame, step->callee, step->callee->model->graph, inputs, outputs,
                         step->results) ||
               rg_fail_within(r->error, "function '%s'",
                              rg_escape(frame->scratch, node->callee->name));

    if (rg_node_is_unknown(node)) {
        for (int i = 0; i < node->input_count; i++)
            if (!fetch(r, inputs[i]))
                return false;
        rg_eval_unknown(node, inputs, outputs, r->options->widen, step->results);
        return true;
    }

    bool is_narrowed = r->options->amend &&
                       r->options->amend(r->options->amend_context, node, inputs, frame->scratch);
    const rg_executor *executor = r->options->executor;
    rg_eval_options options = {.widen = r->options->widen && !is_narrowed,
                               .seed = seed_for(r, node),
                               .frame = frame,
                               .at_any_cost = !r->options->is_frugal};
    if (r->options->most_unforeseen && !has_foreseen_size(node))
        options.most_elements = r->options->most_unforeseen;
    if (executor)
        return executor->eval(executor->context, node, inputs, outputs, options, step->results,
                              r->error);
    return rg_eval_node(node, inputs, outputs, options, step->results, r->error);
}

static bool run_node(rg_frame *frame, const rg_node *node)
{
    /* A call may leave out a function's last inputs and outputs. */
    const rg_graph *body = node->callee ? node->callee->body : NULL;
    rg_datum *inputs = RG_NEW_ARRAY(frame->scratch, rg_datum,
                                    body ? body->inputs.count : (size_t)node->input_count);
    rg_datum *outputs = RG_NEW_ARRAY(frame->scratch, rg_datum,
                                     body ? body->outputs.count : (size_t)node->output_count);
    for (int i = 0; i < node->input_count; i++)
        if (!read_value(frame, rg_node_input(node, i), &inputs[i]))
            return false;

    const rg_interpret_options *options = frame->run->options;
    rg_step *step = &frame->schedule->steps[node->id];
    step->results = rg_arena_child(frame->arena);
    if (!eval_node(frame, node, inputs, outputs))
        return false;
    if (options->work && !body)
        *options->work += rg_work_of_counts(node, count_at(inputs, node->input_count, 0),
                                            count_at(inputs, node->input_count, 1),
                                            count_at(outputs, node->output_count, 0));
    rg_random *shaker = options->shaker;
    for (int i = 0; i < node->output_count; i++) {
        const rg_value *value = node->outputs[i];
        if (value && shaker && !rg_node_has(node, RG_MOVES_DATA))
            outputs[i] = shake(step->results, shaker, value->fact.type.dtype, outputs[i]);
        if (value && !write_value(frame, value, outputs[i]))
            return false;
    }

    for (size_t i = 0; i < step->expiring.count; i++)
        rg_arena_free(step->expiring.items[i]->results);
    rg_arena_clear(frame->scratch);
    return true;
}

/* ---- Graphs ---- */

static bool report_progress(const run *r)
{
    const rg_interpret_options *options = r->options;
    return !options->progress || options->progress(options->context, r->done, r->total) ||
           rg_fail_as(r->error, RG_FAULT_CANCELLED, "cancelled");
}

static bool run_frame(rg_frame *frame, const rg_graph *graph, const rg_datum *inputs,
                      rg_datum *outputs, rg_arena *results)
{
    run *r = frame->run;
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!write_value(frame, graph->inputs.items[i], inputs[i]))
            return false;
    RG_EACH_NODE (node, graph) {
        if (!report_progress(r) || !run_node(frame, node))
            return false;
        r->done += graph == r->model->graph;
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        rg_datum output;
        if (!read_value(frame, graph->outputs.items[i]->use.value, &output) || !fetch(r, output))
            return false;
        outputs[i] = rg_datum_copy(results, output);
    }
    if (graph->owner && r->options->finish)
        r->options->finish(r->options->finish_context, r->model, graph);
    return true;
}

static bool run_graph(const rg_frame *outer, rg_schedule *schedule, const rg_graph *graph,
                      const rg_datum *inputs, rg_datum *outputs, rg_arena *results)
{
    rg_arena *arena = rg_arena_child(outer->arena);
    rg_frame frame = {outer->run, schedule, arena, rg_arena_child(arena),
                      .seen = {{.arena = arena}, &outer->seen}};
    bool done = run_frame(&frame, graph, inputs, outputs, results);
    rg_arena_free(arena);
    return done;
}

bool rg_eval_subgraph(rg_eval *ev, const rg_graph *graph, const rg_datum *inputs, rg_datum *outputs,
                      rg_arena *results)
{
    if (!ev->frame)
        return rg_eval_unsupported(ev, "a subgraph can only run as part of its model");
    if (run_graph(ev->frame, ev->frame->schedule, graph, inputs, outputs, results))
        return true;
    *ev->in->error = *ev->frame->run->error;
    return false;
}

bool rg_eval_trip(rg_eval *ev)
{
    if (!ev->frame)
        return true; /* running the body will fail */
    run *r = ev->frame->run;
    if (r->trips_left-- <= 0)
        return rg_eval_unsupported(ev, "the model's loops take too many trips to evaluate");
    return report_progress(r);
}

/* ---- Models ---- */

static bool check_inputs(const rg_graph *graph, const rg_datum *inputs, rg_arena *scratch,
                         rg_error *error)
{
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const rg_value *input = graph->inputs.items[i];
        if (inputs[i].kind != RG_DATUM_ABSENT && !rg_datum_fits(inputs[i], input->declared))
            return rg_fail(error, "input '%s' must be %s, not %s",
                           rg_escape(scratch, input->name ? input->name : "?"),
                           rg_type_string(scratch, input->declared),
                           rg_datum_describe(scratch, inputs[i]));
    }
    return true;
}

bool rg_interpret(const rg_model *model, const rg_datum *inputs, rg_datum *outputs,
                  const rg_interpret_options *options, rg_arena *results, rg_error *error)
{
    rg_arena *arena = rg_arena_child(results);
    run r = {options, model, error, .draws_by_name = {.arena = arena},
             .trips_left = options->max_trips ? options->max_trips : RG_DEFAULT_MAX_TRIPS};
    RG_EACH_NODE (node, model->graph) {
        r.total++;
    }
    rg_frame root = {.run = &r, .arena = arena};
    rg_schedule *schedule = rg_schedule_new(arena, model, options->has_unknowns, error);
    bool done = schedule && check_inputs(model->graph, inputs, arena, error) &&
                run_graph(&root, schedule, model->graph, inputs, outputs, results);
    rg_arena_free(arena);
    return done;
}

rg_model *rg_runnable_copy(rg_arena *arena, const rg_model *model, rg_error *error)
{
    rg_model *copy = rg_clone_model(arena, model);
    rg_model_bind(copy);
    rg_arena *scratch = rg_arena_child(arena);
    bool can_run = rg_schedule_new(scratch, copy, false, error) != NULL;
    rg_arena_free(scratch);
    if (!can_run)
        return NULL;
    rg_model_infer(copy);
    return copy;
}
