#include "engine/match/draft.h"

#include "ir/rounding.h"
#include "ops/eval.h"
#include "ops/interpreter/deferred.h"

rg_draft rg_draft_begin(rg_arena *arena, rg_graph *graph)
{
    return (rg_draft){arena, graph, .exact.arena = arena};
}

/* Constants go to the main graph, where every subgraph can read them and equal ones can merge. */
static rg_value *add_constant(rg_draft *draft, const rg_tensor *tensor, rg_dtype dtype)
{
    rg_model *model = draft->graph->model;
    rg_value *value = rg_value_new(model->graph, NULL);
    value->storage = tensor->recipe ? NULL : rg_arena_child(model->arena);
    value->initializer = tensor->recipe ? rg_deferred_round(model->arena, tensor, dtype)
                                        : rg_tensor_convert(value->storage, tensor, dtype);
    value->fact = rg_fact_of_tensor(model->arena, value->initializer);
    rg_vec_push(draft->arena, &draft->constants, value);
    return value;
}

rg_value *rg_draft_constant(rg_draft *draft, const rg_tensor *tensor)
{
    return add_constant(draft, tensor, tensor->dtype);
}

static bool store_number(rg_tensor *exact, int64_t at, rg_object number, rg_dtype dtype)
{
    double real;
    int64_t integer;
    if (!rg_object_to_real(number, &real))
        return false;
    if (rg_dtype_is_float(dtype)) {
        rg_tensor_set_real(exact, at, real);
        return true;
    }
    if (!rg_object_to_int(number, &integer)) {
        if (real != trunc(real) || fabs(real) >= 0x1p63)
            return false;
        integer = (int64_t)real;
    }
    rg_tensor_set_int(exact, at, integer);
    return rg_tensor_int(exact, at) == integer && (integer >= 0 || dtype != RG_U64);
}

static bool overflows(const rg_tensor *exact, const rg_tensor *rounded)
{
    for (int64_t i = 0; i < exact->count; i++)
        if (isfinite(rg_tensor_real(exact, i)) && !isfinite(rg_tensor_real(rounded, i)))
            return true;
    return false;
}

rg_value *rg_draft_value(rg_draft *draft, rg_object object, rg_dtype dtype)
{
    if (object.kind == RG_TENSOR)
        return object.value->graph ? object.value
                                   : rg_draft_constant(draft, object.value->fact.constant);
    if (!rg_dtype_is_number(dtype))
        return NULL;

    bool is_list = object.kind == RG_LIST;
    rg_tensor *exact = rg_tensor_new(draft->arena, rg_dtype_is_float(dtype) ? RG_F64 : dtype,
                                     is_list ? RG_INTS(object.count) : (rg_ints){0});
    for (int64_t i = 0; i < exact->count; i++)
        if (!store_number(exact, i, is_list ? object.items[i] : object, dtype))
            return NULL;
    rg_value *value = add_constant(draft, exact, dtype);
    if (rg_dtype_is_arithmetic_float(dtype))
        rg_map_put(&draft->exact, RG_KEY(value), exact);
    return overflows(exact, value->initializer) ? NULL : value;
}

bool rg_draft_is_constant(const rg_value *value)
{
    return value->fact.constant || (value->producer && value->producer->marks & RG_MARK_COMPUTED);
}

void rg_draft_roll_back(rg_draft *draft, size_t count)
{
    while (draft->nodes.count > count)
        rg_node_remove(rg_vec_pop(&draft->nodes));
}

void rg_draft_discard(rg_draft *draft)
{
    rg_draft_roll_back(draft, 0);
    while (draft->constants.count)
        rg_value_remove(rg_vec_pop(&draft->constants));
}

/* ---- Computing ---- */

static const rg_tensor *exact_tensor(const rg_draft *draft, const rg_value *value)
{
    const rg_tensor *exact = rg_map_get(&draft->exact, RG_KEY(value));
    return exact ? exact : value->fact.constant;
}

/* Moving data rounds nothing, so a weight that is only rearranged stays in its own type. */
static bool needs_widening(const rg_draft *draft, const rg_node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        const rg_value *input = node->inputs[i].value;
        if (input && exact_tensor(draft, input)->dtype != input->fact.type.dtype)
            return true;
    }
    return !rg_node_has(node, RG_MOVES_DATA);
}

static bool defer_node(rg_draft *draft, const rg_node *node)
{
    const rg_tensor **inputs = RG_NEW_ARRAY(draft->arena, const rg_tensor *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = node->inputs[i].value ? exact_tensor(draft, node->inputs[i].value) : NULL;
    const rg_tensor **outputs = rg_defer_node(node, inputs, true, draft->arena);
    for (int i = 0; outputs && i < node->output_count; i++)
        rg_map_put(&draft->exact, RG_KEY(node->outputs[i]), outputs[i]);
    return outputs != NULL;
}

static bool compute_node(rg_draft *draft, const rg_node *node, rg_error *error)
{
    rg_arena *widened = rg_arena_child(draft->arena);
    rg_eval_options options = {.widen = needs_widening(draft, node), .only_agreed = true};
    rg_datum *inputs = RG_NEW_ARRAY(widened, rg_datum, node->input_count);
    rg_datum *outputs = RG_NEW_ARRAY(widened, rg_datum, node->output_count);
    for (int i = 0; i < node->input_count; i++) {
        const rg_value *input = node->inputs[i].value;
        const rg_tensor *tensor = input ? exact_tensor(draft, input) : NULL;
        if (tensor && options.widen && tensor->dtype != RG_F64 &&
            rg_dtype_is_arithmetic_float(tensor->dtype))
            tensor = rg_tensor_convert(widened, tensor, RG_F64);
        inputs[i] = tensor ? rg_datum_of(tensor) : (rg_datum){0};
    }
    bool done = rg_eval_node(node, inputs, outputs, options, draft->arena, error);
    for (int i = 0; done && i < node->output_count; i++) {
        if (node->outputs[i] && !outputs[i].tensor)
            done = rg_fail(error, "%s does not give a tensor", node->op_type);
        rg_map_put(&draft->exact, RG_KEY(node->outputs[i]), outputs[i].tensor);
    }
    rg_arena_free(widened);
    return done;
}

static bool can_compute(const rg_draft *draft, const rg_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value && !exact_tensor(draft, node->inputs[i].value))
            return false;
    return node->op && node->op->eval && rg_node_has(node, RG_PURE);
}

static void release_weights(const rg_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value && node->inputs[i].value->initializer)
            rg_model_release(node->graph->model, node->inputs[i].value->initializer);
}

rg_value *rg_draft_settle(rg_draft *draft, rg_value *value, rg_error *error)
{
    for (size_t i = 0; i < draft->nodes.count && !exact_tensor(draft, value); i++) {
        const rg_node *node = draft->nodes.items[i];
        if (can_compute(draft, node) && compute_node(draft, node, error))
            release_weights(node);
    }
    const rg_tensor *exact = exact_tensor(draft, value);
    if (!exact || value->fact.constant)
        return value;
    rg_value *constant = add_constant(draft, exact, value->fact.type.dtype);
    return exact->dtype == RG_F64 && overflows(exact, constant->initializer) ? value : constant;
}

static bool is_read_elementwise(const rg_value *value)
{
    RG_EACH_USE (use, value)
        if (use->user && rg_node_has(use->user, RG_ELEMENTWISE))
            return true;
    return false;
}

/* Whether one of the factors leaves a channel of a float16 weight with no normal number. */
static bool flushes_channel(const rg_draft *draft, const rg_node *node)
{
    if (!(node->marks & RG_MARK_COMPUTED) ||
        !(rg_node_is(node, "Mul") || rg_node_is(node, "Div")) ||
        node->outputs[0]->fact.type.dtype != RG_F16)
        return false;
    const rg_tensor *a = exact_tensor(draft, rg_node_input(node, 0));
    const rg_tensor *b = exact_tensor(draft, rg_node_input(node, 1));
    return rg_channel_underflows(draft->arena, exact_tensor(draft, node->outputs[0]),
                                 rg_tensor_dims(a->count < b->count ? a : b), RG_F16);
}

/* Rounding must not overflow, nor lose digits to underflow. An element that goes into a sum of
 * products is measured against the largest of its channel, and any other against itself. */
static bool check_rounding(const rg_draft *draft, const rg_tensor *exact, const rg_value *constant,
                           rg_error *error)
{
    rg_rounding found = rg_survey_rounding(draft->arena, exact, constant->initializer->dtype);
    rg_model_release(draft->graph->model, exact);
    if (!found.stays_finite)
        return rg_fail(error, "a new weight is not finite");
    return found.is_close_to_each ||
           (found.is_close_to_largest && !is_read_elementwise(constant) &&
            !draft->flushes_channel) ||
           rg_fail(error, "a new weight underflows");
}

static bool is_among(const rg_values *values, const rg_value *value)
{
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i] == value)
            return true;
    return false;
}

static bool round_value(rg_draft *draft, rg_value *value, rg_values *results, rg_error *error)
{
    if (!value || (!value->uses && !is_among(results, value)))
        return true;
    const rg_tensor *exact = exact_tensor(draft, value);
    rg_value *constant = add_constant(draft, exact, value->fact.type.dtype);
    rg_value_replace_uses(value, constant);
    for (size_t i = 0; i < results->count; i++)
        results->items[i] = results->items[i] == value ? constant : results->items[i];
    return exact->dtype != RG_F64 || check_rounding(draft, exact, constant, error);
}

static bool gives_result(const rg_node *node, const rg_values *results)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && is_among(results, node->outputs[i]))
            return true;
    return false;
}

bool rg_draft_compute(rg_draft *draft, rg_values *results, rg_error *error)
{
    rg_nodes *nodes = &draft->nodes;
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->items[i]->marks & RG_MARK_COMPUTED && !defer_node(draft, nodes->items[i]) &&
            !compute_node(draft, nodes->items[i], error))
            return false;
    for (size_t i = 0; i < nodes->count; i++)
        draft->flushes_channel = draft->flushes_channel || flushes_channel(draft, nodes->items[i]);

    /* From the last, so that a value is rounded only if a node that stays reads it. */
    for (size_t i = nodes->count; i-- > 0;) {
        rg_node *node = nodes->items[i];
        for (int j = 0; node->marks & RG_MARK_COMPUTED && j < node->output_count; j++)
            if (!round_value(draft, node->outputs[j], results, error))
                return false;
        if (rg_node_is_unused(node) && !gives_result(node, results)) {
            rg_node_remove(node);
            memmove(&nodes->items[i], &nodes->items[i + 1],
                    (--nodes->count - i) * sizeof(rg_node *));
        }
    }
    return true;
}

void rg_draft_keep_constants(rg_draft *draft, const rg_values *results)
{
    rg_graph *graph = draft->graph->model->graph;
    for (size_t i = 0; i < draft->constants.count; i++) {
        rg_value *constant = draft->constants.items[i];
        if (constant->uses || is_among(results, constant))
            rg_vec_push(graph->model->arena, &graph->initializers, constant);
        else
            rg_value_remove(constant);
    }
    draft->constants.count = 0;
}
