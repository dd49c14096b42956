#include "ops/interpreter/subgraphs.h"

#include "ops/interpreter/interpreter.h"

/* ---- Types ---- */

static rg_dim note_outer_symbol(void *context, rg_dim symbol)
{
    rg_body *body = context;
    rg_map_put(&body->outer_symbols, RG_KEY(symbol.polynomial), body);
    return rg_dim_of(1);
}

static rg_dim look_for_inner_symbol(void *context, rg_dim symbol)
{
    rg_body *body = context;
    body->met_inner_symbol |= !rg_map_get(&body->outer_symbols, RG_KEY(symbol.polynomial));
    return rg_dim_of(1);
}

static void visit_symbols(rg_body *body, const rg_dim *dims, int64_t count,
                          rg_dim (*visit)(void *, rg_dim))
{
    for (int64_t i = 0; dims && i < count; i++)
        if (dims[i].kind == RG_DIM_SYMBOLIC)
            rg_dim_substitute(body->in->dims, dims[i], visit, body);
}

/* The symbols from outside are those of the values that the node reads. */
static void note_outer_symbols(rg_body *body)
{
    rg_values reads = {0};
    rg_node_collect_reads(body->in->arena, body->in->node, &reads);
    for (size_t i = 0; i < reads.count; i++) {
        const rg_fact *fact = &reads.items[i]->fact;
        visit_symbols(body, fact->type.shape.dims, fact->type.shape.rank, note_outer_symbol);
        visit_symbols(body, fact->contents, rg_shape_static_count(fact->type.shape),
                      note_outer_symbol);
    }
}

bool rg_body_open(rg_body *body, rg_infer *in, const char *name, int first_required,
                  int input_count, int output_count)
{
    const rg_graph *graph = rg_infer_attr(in, name)->graph;
    *body = (rg_body){in, graph, .outer_symbols = {.arena = in->arena}};
    if (graph->inputs.count != (size_t)input_count || graph->outputs.count != (size_t)output_count)
        return rg_infer_fail(in, "%s has %zu inputs and %zu outputs, but needs %d and %d", name,
                             graph->inputs.count, graph->outputs.count, input_count, output_count);
    for (int i = first_required; i < in->node->input_count; i++)
        if (!rg_infer_has_input(in, i))
            return rg_infer_fail(in, "input %d is missing", i);
    note_outer_symbols(body);
    return true;
}

rg_type rg_body_output_type(rg_body *body, int index)
{
    const rg_value *value = body->graph->outputs.items[index]->use.value;
    rg_type type = value ? value->fact.type : (rg_type){0};
    type.shape = rg_shape_copy(body->in->arena, type.shape);
    for (int axis = 0; rg_shape_has_rank(type.shape) && axis < type.shape.rank; axis++) {
        body->met_inner_symbol = false;
        visit_symbols(body, &type.shape.dims[axis], 1, look_for_inner_symbol);
        if (body->met_inner_symbol)
            type.shape.dims[axis] = RG_UNKNOWN_DIM;
    }
    if (body->in->widen && rg_dtype_is_arithmetic_float(type.dtype))
        type.dtype = RG_F64;
    return type;
}

rg_type rg_type_common(rg_arena *arena, rg_type a, rg_type b)
{
    if (a.kind != b.kind)
        return (rg_type){0};
    return (rg_type){a.kind, a.dtype == b.dtype ? a.dtype : RG_DTYPE_UNKNOWN,
                     rg_shape_common(arena, a.shape, b.shape)};
}

bool rg_body_infer_stacked(rg_body *body, int from, int to, int64_t axis, rg_dim trips)
{
    rg_infer *in = body->in;
    rg_type type = rg_body_output_type(body, from);
    type.kind = RG_KIND_TENSOR;
    if (!rg_shape_has_rank(type.shape))
        return rg_infer_set_type(in, to, type);

    /* Without a trip there is no value to take sizes from, and runtimes make them up. */
    if (!rg_dim_less(in->dims, rg_dim_of(0), trips))
        for (int i = 0; i < type.shape.rank; i++)
            if (!rg_dim_is_number(type.shape.dims[i]))
                type.shape.dims[i] = RG_UNKNOWN_DIM;
    int at;
    if (!rg_infer_axis(in, axis, type.shape.rank + 1, &at))
        return false;
    type.shape = rg_shape_with_axis(in->arena, type.shape, at, trips);
    return rg_infer_set_type(in, to, type);
}

/* ---- Trips ---- */

rg_trips rg_trips_start(rg_eval *ev, int leading_inputs, int leading_outputs, const rg_datum *state,
                        int state_count)
{
    rg_arena *scratch = ev->in->arena;
    const rg_graph *graph = rg_infer_attr(ev->in, "body")->graph;
    rg_trips trips = {ev, graph, leading_inputs, leading_outputs, state_count};
    trips.inputs = RG_NEW_ARRAY(scratch, rg_datum, graph->inputs.count);
    trips.outputs = RG_NEW_ARRAY(scratch, rg_datum, graph->outputs.count);
    trips.arena = rg_arena_child(scratch);
    trips.collected_count = (int)graph->outputs.count - leading_outputs - state_count;
    trips.collected = RG_NEW_ARRAY(scratch, rg_tensors, trips.collected_count);
    for (int i = 0; i < state_count; i++)
        trips.inputs[leading_inputs + i] = state[i];
    return trips;
}

bool rg_trips_run(rg_trips *trips)
{
    rg_eval *ev = trips->ev;
    rg_arena *scratch = ev->in->arena, *results = rg_arena_child(scratch);
    if (!rg_eval_trip(ev) ||
        !rg_eval_subgraph(ev, trips->graph, trips->inputs, trips->outputs, results))
        return false;
    rg_arena_free(trips->arena);
    trips->arena = results;

    const rg_datum *output = trips->outputs + trips->leading_outputs;
    for (int i = 0; i < trips->state_count; i++)
        trips->inputs[trips->leading_inputs + i] = *output++;
    for (int i = 0; i < trips->collected_count; i++, output++) {
        if (output->kind != RG_DATUM_TENSOR)
            return rg_eval_fail(ev, "the body gives something other than a tensor to collect");
        rg_vec_push(scratch, &trips->collected[i], rg_tensor_copy(scratch, output->tensor));
    }
    return true;
}

void rg_trips_copy_state(const rg_trips *trips, rg_arena *arena, rg_datum *to)
{
    for (int i = 0; i < trips->state_count; i++)
        to[i] = rg_datum_copy(arena, trips->inputs[trips->leading_inputs + i]);
}

/* After no trips, sizes come from the body's types, with 0 for those that are not numbers. */
static const rg_tensor *stack_nothing(const rg_trips *trips, rg_arena *arena, int index,
                                      int64_t axis)
{
    rg_infer *in = trips->ev->in;
    const rg_output *output =
        trips->graph->outputs.items[trips->leading_outputs + trips->state_count + index];
    rg_type inferred = output->use.value ? output->use.value->fact.type : (rg_type){0};
    rg_dtype dtype = inferred.dtype ? inferred.dtype : output->declared.dtype;
    rg_shape shape = rg_shape_has_rank(inferred.shape) ? inferred.shape : output->declared.shape;
    int rank = rg_shape_has_rank(shape) ? shape.rank + 1 : 1, at = 0;
    if (!rg_dtype_size(dtype) || rank > RG_MAX_RANK) {
        rg_eval_unsupported(trips->ev, "the loop makes no trip, and an output's type is unknown");
        return NULL;
    }
    if (rank > 1 && !rg_infer_axis(in, axis, rank, &at))
        return NULL;

    int64_t dims[RG_MAX_RANK] = {0};
    for (int i = 0; i + 1 < rank; i++)
        dims[i + (i >= at)] = rg_dim_is_number(shape.dims[i]) ? shape.dims[i].number : 0;
    bool is_widened = in->widen && rg_dtype_is_arithmetic_float(dtype);
    return rg_tensor_new(arena, is_widened ? RG_F64 : dtype, (rg_ints){dims, rank});
}

const rg_tensor *rg_trips_stack(const rg_trips *trips, rg_arena *arena, int index, int64_t axis)
{
    rg_tensors parts = trips->collected[index];
    if (!parts.count)
        return stack_nothing(trips, arena, index, axis);
    return rg_sequence_join(trips->ev, arena, rg_sequence_of(parts, RG_DTYPE_UNKNOWN), axis, true);
}
