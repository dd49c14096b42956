/* Operators that run subgraphs: If, Loop, Scan and SequenceMap. */
#include "ops/interpreter/interpreter.h"
#include "ops/interpreter/subgraphs.h"

static bool read_scalar(rg_eval *ev, rg_datum datum, const char *what, int64_t *number)
{
    if (datum.kind != RG_DATUM_TENSOR || datum.tensor->count != 1 ||
        !rg_dtype_is_number(datum.tensor->dtype))
        return rg_eval_fail(ev, "%s must be a tensor of one element", what);
    *number = rg_tensor_int(datum.tensor, 0);
    return true;
}

/* The one element of an input, as far as it is known. */
static rg_dim known_scalar(const rg_infer *in, int index)
{
    rg_shape contents = rg_infer_contents(in, index);
    return rg_shape_has_rank(contents) && contents.rank == 1 ? contents.dims[0] : RG_UNKNOWN_DIM;
}

/* ---- If ---- */

static bool infer_if(rg_infer *in)
{
    int count = in->node->output_count;
    rg_body then, otherwise;
    if (!rg_body_open(&then, in, "then_branch", 0, 0, count) ||
        !rg_body_open(&otherwise, in, "else_branch", 0, 0, count))
        return false;

    rg_dim condition = known_scalar(in, 0);
    for (int i = 0; i < count; i++) {
        rg_type a = rg_body_output_type(&then, i), b = rg_body_output_type(&otherwise, i);
        rg_type type = rg_dim_is(condition, 1)   ? a
                       : rg_dim_is(condition, 0) ? b
                                                 : rg_type_common(in->arena, a, b);
        if (!rg_infer_set_type(in, i, type))
            return false;
    }
    return true;
}

static bool eval_if(rg_eval *ev)
{
    int64_t condition = 0;
    if (!read_scalar(ev, ev->inputs[0], "the condition", &condition))
        return false;
    const rg_attr *branch = rg_infer_attr(ev->in, condition ? "then_branch" : "else_branch");
    return rg_eval_subgraph(ev, branch->graph, NULL, ev->outputs, ev->results);
}

/* ---- Loop ---- */

enum { TRIP_COUNT, CONDITION, LOOP_STATE };

static int loop_state_count(const rg_node *node)
{
    return (int)rg_max(node->input_count - LOOP_STATE, 0);
}

/* The body's condition is true, or the one that it was given. */
static bool never_breaks(const rg_graph *body)
{
    const rg_value *value = body->outputs.items[0]->use.value;
    while (value && value->producer && rg_node_is(value->producer, "Identity"))
        value = rg_node_input(value->producer, 0);
    const rg_tensor *constant = value ? value->fact.constant : NULL;
    return value == body->inputs.items[CONDITION] ||
           (constant && constant->dtype == RG_BOOL && constant->count == 1 &&
            rg_tensor_int(constant, 0));
}

static rg_dim loop_trips(const rg_infer *in, const rg_graph *body)
{
    bool starts = !rg_infer_has_input(in, CONDITION) || rg_dim_is(known_scalar(in, CONDITION), 1);
    if (!starts || !never_breaks(body))
        return RG_UNKNOWN_DIM;
    return rg_dim_max(in->dims, known_scalar(in, TRIP_COUNT), rg_dim_of(0));
}

/* A final state is the initial one, or the body's last. */
static bool infer_state(rg_body *body, int first_input, int first_output, int count)
{
    rg_infer *in = body->in;
    if (count > in->node->output_count)
        return rg_infer_fail(in, "there are fewer outputs than carried values");
    for (int i = 0; i < count; i++)
        if (!rg_infer_set_type(in, i,
                               rg_type_common(in->arena, rg_infer_type(in, first_input + i),
                                              rg_body_output_type(body, first_output + i))))
            return false;
    return true;
}

static bool infer_loop(rg_infer *in)
{
    int states = loop_state_count(in->node), outputs = in->node->output_count;
    rg_body body;
    if (!rg_body_open(&body, in, "body", LOOP_STATE, LOOP_STATE + states, 1 + outputs) ||
        !infer_state(&body, LOOP_STATE, 1, states))
        return false;
    for (int i = states; i < outputs; i++)
        if (!rg_body_infer_stacked(&body, 1 + i, i, 0, loop_trips(in, body.graph)))
            return false;
    return true;
}

/* A scalar, or a vector of one if the body declares that, as some exporters do. */
static rg_datum loop_scalar(const rg_trips *trips, int index, rg_dtype dtype, int64_t number)
{
    rg_shape declared = trips->graph->inputs.items[index]->declared.shape;
    bool is_vector = rg_shape_has_rank(declared) && declared.rank == 1;
    rg_tensor *scalar = rg_tensor_new(trips->arena, dtype, is_vector ? RG_INTS(1) : (rg_ints){0});
    rg_tensor_set_int(scalar, 0, number);
    return rg_datum_of(scalar);
}

static bool eval_loop(rg_eval *ev)
{
    int64_t most = INT64_MAX, goes_on = true;
    bool has_condition = rg_infer_has_input(ev->in, CONDITION);
    if ((rg_infer_has_input(ev->in, TRIP_COUNT) &&
         !read_scalar(ev, ev->inputs[TRIP_COUNT], "the trip count", &most)) ||
        (has_condition && !read_scalar(ev, ev->inputs[CONDITION], "the condition", &goes_on)))
        return false;

    int states = loop_state_count(ev->in->node);
    rg_trips trips =
        rg_trips_start(ev, LOOP_STATE, 1, states ? ev->inputs + LOOP_STATE : NULL, states);
    for (int64_t trip = 0; trip < most && (goes_on || !has_condition); trip++) {
        trips.inputs[TRIP_COUNT] = loop_scalar(&trips, TRIP_COUNT, RG_I64, trip);
        trips.inputs[CONDITION] = loop_scalar(&trips, CONDITION, RG_BOOL, goes_on);
        if (!rg_trips_run(&trips) ||
            !read_scalar(ev, trips.outputs[0], "the body's condition", &goes_on))
            return false;
    }
    rg_trips_copy_state(&trips, ev->results, ev->outputs);
    for (int i = 0; i < trips.collected_count; i++) {
        ev->outputs[states + i] = rg_datum_of(rg_trips_stack(&trips, ev->results, i, 0));
        if (!ev->outputs[states + i].tensor)
            return false;
    }
    return true;
}

/* ---- Scan ---- */

/* An entry of a list that has one for each scanned input or output, and defaults to zeros. */
static int64_t listed(rg_infer *in, const char *name, int index)
{
    rg_ints list;
    return rg_infer_ints(in, name, &list) && index < list.count ? list.items[index] : 0;
}

static int scan_state_count(const rg_infer *in)
{
    return in->node->input_count - (int)rg_infer_int(in, "num_scan_inputs", 0);
}

/* The axis of a scanned input whose rank is known. */
static bool scan_axis(rg_infer *in, int index, int *axis)
{
    int rank = rg_infer_shape(in, scan_state_count(in) + index).rank;
    return rg_infer_axis(in, listed(in, "scan_input_axes", index), rank, axis);
}

static bool infer_scan(rg_infer *in)
{
    int inputs = in->node->input_count, outputs = in->node->output_count;
    int64_t scanned = rg_infer_int(in, "num_scan_inputs", 0);
    if (scanned < 1 || scanned > inputs)
        return rg_infer_fail(in, "num_scan_inputs must be between 1 and %d", inputs);
    int states = scan_state_count(in);
    rg_body body;
    if (!rg_body_open(&body, in, "body", 0, inputs, outputs) || !infer_state(&body, 0, 0, states))
        return false;

    rg_dim trips = RG_UNKNOWN_DIM;
    for (int i = 0; i < scanned; i++) {
        rg_shape shape = rg_infer_shape(in, states + i);
        int axis;
        if (rg_shape_has_rank(shape) &&
            !(scan_axis(in, i, &axis) &&
              rg_infer_unify(in, &trips, shape.dims[axis], "the scanned axes")))
            return false;
    }
    for (int i = states; i < outputs; i++)
        if (!rg_body_infer_stacked(&body, i, i, listed(in, "scan_output_axes", i - states), trips))
            return false;
    return true;
}

static void reverse(rg_tensors parts)
{
    for (size_t i = 0, j = parts.count; i + 1 < j; i++, j--) {
        const rg_tensor *first = parts.items[i];
        parts.items[i] = parts.items[j - 1];
        parts.items[j - 1] = first;
    }
}

static bool eval_scan(rg_eval *ev)
{
    rg_infer *in = ev->in;
    int states = scan_state_count(in), scanned = in->node->input_count - states;
    int *axes = RG_NEW_ARRAY(in->arena, int, scanned);
    for (int i = 0; i < scanned; i++)
        if (!scan_axis(in, i, &axes[i]))
            return false;

    rg_trips trips = rg_trips_start(ev, 0, 0, ev->inputs, states);
    int64_t length = rg_eval_input(ev, states)->dims[axes[0]];
    for (int64_t trip = 0; trip < length; trip++) {
        for (int i = 0; i < scanned; i++) {
            int64_t at = listed(in, "scan_input_directions", i) ? length - 1 - trip : trip;
            trips.inputs[states + i] =
                rg_datum_of(rg_tensor_at(trips.arena, rg_eval_input(ev, states + i), axes[i], at));
        }
        if (!rg_trips_run(&trips))
            return false;
    }
    rg_trips_copy_state(&trips, ev->results, ev->outputs);
    for (int i = 0; i < trips.collected_count; i++) {
        if (listed(in, "scan_output_directions", i))
            reverse(trips.collected[i]);
        ev->outputs[states + i] =
            rg_datum_of(rg_trips_stack(&trips, ev->results, i, listed(in, "scan_output_axes", i)));
        if (!ev->outputs[states + i].tensor)
            return false;
    }
    return true;
}

/* ---- SequenceMap ---- */

static bool infer_sequence_map(rg_infer *in)
{
    rg_body body;
    if (!rg_body_open(&body, in, "body", 0, in->node->input_count, in->node->output_count))
        return false;
    for (int i = 0; i < in->node->output_count; i++) {
        rg_type type = rg_body_output_type(&body, i);
        type.kind = RG_KIND_SEQUENCE;
        if (!rg_infer_set_type(in, i, type))
            return false;
    }
    return true;
}

static bool eval_sequence_map(rg_eval *ev)
{
    const rg_datum *inputs = ev->inputs;
    int count = ev->in->node->input_count;
    for (int i = 1; i < count; i++)
        if (inputs[i].kind == RG_DATUM_SEQUENCE && inputs[i].count != inputs[0].count)
            return rg_eval_fail(ev, "the sequences differ in length");

    rg_trips trips = rg_trips_start(ev, 0, 0, NULL, 0);
    for (size_t trip = 0; trip < inputs[0].count; trip++) {
        for (int i = 0; i < count; i++)
            trips.inputs[i] = inputs[i].kind == RG_DATUM_SEQUENCE
                                  ? rg_datum_of(inputs[i].items[trip])
                                  : inputs[i];
        if (!rg_trips_run(&trips))
            return false;
    }
    for (int i = 0; i < trips.collected_count; i++) {
        rg_tensors parts = trips.collected[i];
        rg_dtype dtype = parts.count ? parts.items[0]->dtype : ev->in->outputs[i].type.dtype;
        ev->outputs[i] = rg_datum_copy(ev->results, rg_sequence_of(parts, dtype));
    }
    return true;
}

const rg_op rg_control_ops[] = {
    {"If", .traits = RG_PURE, .infer = infer_if, .eval = eval_if},
    {"Loop", .traits = RG_PURE, .infer = infer_loop, .eval = eval_loop},
    {"Scan", .traits = RG_PURE, .since = 9, .infer = infer_scan, .eval = eval_scan},
    {"SequenceMap", .traits = RG_PURE, .infer = infer_sequence_map, .eval = eval_sequence_map},
    {0},
};
