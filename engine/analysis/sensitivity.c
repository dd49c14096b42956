#include "engine/analysis/sensitivity.h"

#include "ir/elements.h"
#include "ops/op.h"

/* Where a value's numbers come from, from those likeliest to be round to the least likely. */
typedef enum source { COUNTED, GIVEN, LEARNED } source;

/* What lies ahead of a value. Only counted numbers tie, but a caller's floats are often round. */
enum { STEP = 1, RANK = 2, POLE = 4 };

typedef struct rg_sensitive {
    uint8_t source, ahead;
    bool is_sampled; /* a constant whose source has been judged */
} sensitive;

static sensitive *entry_of(rg_sensitivity *s, const rg_value *value)
{
    while (s->values.count <= value->id)
        rg_vec_push(s->arena, &s->values, (sensitive){0});
    return &s->values.items[value->id];
}

bool rg_may_hold_floats(const rg_value *value)
{
    return value && (!value->fact.type.dtype || rg_dtype_is_float(value->fact.type.dtype));
}

static const rg_tensor *stored_tensor(const rg_value *value)
{
    return value->fact.constant ? value->fact.constant : value->initializer;
}

/* ---- Forwards: where numbers come from ---- */

static bool is_among(const double *numbers, int count, double number)
{
    for (int i = 0; i < count; i++)
        if (numbers[i] == number)
            return true;
    return false;
}

/* Trained weights vary freely. Anchors, colour matrices and filters are small or symmetric, and
 * masks and tables of positions keep one sign or hold whole numbers. Quantized weights are whole,
 * may be unsigned, and have few levels. */
static bool looks_trained(const rg_model *model, const rg_tensor *tensor)
{
    enum { SAMPLE = 64, ENOUGH = 20, ENOUGH_LEVELS = 6 };
    bool is_quantized = rg_dtype_bits(tensor->dtype) <= 8;
    if (tensor->rank < 2 || tensor->count < ENOUGH || !rg_dtype_is_number(tensor->dtype) ||
        !(is_quantized || rg_dtype_is_float(tensor->dtype)))
        return false;
    double sample[SAMPLE], least = 0, most = 0;
    int count = (int)rg_min(SAMPLE, tensor->count), distinct = 0;
    rg_load_reals(tensor, (tensor->count - count) / 2, 1, count, sample);
    rg_model_release(model, tensor);
    for (int i = 0; i < count; i++) {
        least = fmin(least, sample[i]);
        most = fmax(most, sample[i]);
        sample[i] = fabs(sample[i]);
        distinct +=
            (is_quantized || sample[i] != rint(sample[i])) && !is_among(sample, i, sample[i]);
    }
    return is_quantized ? distinct >= ENOUGH_LEVELS : distinct >= ENOUGH && least < 0 && most > 0;
}

static source source_of(rg_sensitivity *s, const rg_value *value)
{
    sensitive *e = entry_of(s, value);
    if (stored_tensor(value) && !e->is_sampled) {
        e->source = looks_trained(value->graph->model, stored_tensor(value)) ? LEARNED : COUNTED;
        e->is_sampled = true;
    }
    bool is_given = value->is_input && !value->graph->owner && !e->is_sampled;
    return is_given && rg_may_hold_floats(value) ? GIVEN : e->source;
}

/* A Cast between the floats that operators compute in only rounds. */
static bool steps(const rg_node *node)
{
    bool is_cast = rg_node_is(node, "Cast") || rg_node_is(node, "CastLike");
    const rg_value *output = rg_node_output(node, 0);
    if (is_cast && output && rg_dtype_is_arithmetic_float(output->fact.type.dtype))
        return false;
    if (rg_node_is(node, "Pow")) /* a power of an integer is cut to one */
        return output && rg_dtype_is_integer(output->fact.type.dtype);
    return node->callee || rg_node_has(node, RG_STEPS);
}

/* One learned operand spoils the round numbers of the others. Weights come last, to be read only
 * if they matter. */
static source mixed_source(rg_sensitivity *s, const rg_node *node)
{
    source found = COUNTED;
    for (int takes_stored = 0; takes_stored < 2; takes_stored++)
        for (int i = 0; i < node->input_count && found < LEARNED; i++) {
            const rg_value *input = node->inputs[i].value;
            if (input && (stored_tensor(input) != NULL) == takes_stored)
                found = (source)rg_max(found, source_of(s, input));
        }
    return found;
}

static source selected_source(rg_sensitivity *s, const rg_node *node, const rg_value *output)
{
    source found = LEARNED;
    bool has_data = false;
    for (int i = 0; i < node->input_count; i++) {
        const rg_value *input = node->inputs[i].value;
        if (!input || input->fact.type.dtype != output->fact.type.dtype)
            continue;
        found = (source)rg_min(found, source_of(s, input));
        has_data = true;
    }
    return has_data ? found : COUNTED;
}

/* An epsilon is all that is left where the other operand is 0. */
static bool adds_epsilon(const rg_node *node)
{
    for (int i = 0; rg_node_is(node, "Add") && i < node->input_count; i++) {
        const rg_tensor *addend =
            node->inputs[i].value ? node->inputs[i].value->fact.constant : NULL;
        double size = addend && addend->count == 1 ? fabs(rg_tensor_real(addend, 0)) : 0;
        if (size > 0 && size < 1e-3)
            return true;
    }
    return false;
}

static source source_of_result(rg_sensitivity *s, const rg_node *node, const rg_value *output)
{
    bool counts = output->fact.type.dtype == RG_I64 || output->fact.type.dtype == RG_BOOL;
    if (counts || node->subgraphs.count || steps(node) || rg_node_has(node, RG_LEVELS_OFF) ||
        adds_epsilon(node))
        return COUNTED;
    return rg_node_only_selects(node) ? selected_source(s, node, output) : mixed_source(s, node);
}

static void find_sources(void *sensitivity, rg_node *node)
{
    for (int i = 0; i < node->output_count; i++) {
        const rg_value *output = node->outputs[i];
        if (!output || output->fact.constant)
            continue;
        source found = source_of_result(sensitivity, node, output);
        *entry_of(sensitivity, output) = (sensitive){.source = (uint8_t)found};
    }
}

/* ---- Backwards: what lies ahead ---- */

static void mark_alone(rg_sensitivity *s, rg_value *value, unsigned ahead)
{
    if (!rg_may_hold_floats(value) || value->fact.constant)
        return;
    source from = source_of(s, value);
    ahead &= from == COUNTED ? STEP | RANK | POLE : from == GIVEN ? STEP | POLE : 0;
    sensitive *e = entry_of(s, value);
    if (ahead & ~e->ahead)
        rg_vec_push(s->arena, &s->pending, value);
    e->ahead |= ahead;
}

/* A learned term is often exactly 0, as after a Relu, and the sum is then its other term. */
static void mark(rg_sensitivity *s, rg_value *value, unsigned ahead)
{
    mark_alone(s, value, ahead);
    const rg_node *sum = value ? value->producer : NULL;
    bool is_sum = sum && (rg_node_is(sum, "Add") || rg_node_is(sum, "Sub"));
    for (int i = 0; is_sum && i < sum->input_count; i++)
        mark_alone(s, sum->inputs[i].value, ahead & STEP);
}

/* Whether a tiny result is as accurate as tiny inputs are. An exponential needs only their absolute
 * accuracy, and what has been centered or summed in a product has no more than that. */
static bool passes_tiny_values(const rg_node *node)
{
    const rg_value *second = rg_node_input(node, 1);
    bool centers = rg_node_is(node, "Sub") && second && second->producer &&
                   rg_node_is(second->producer, "ReduceMean");
    return !centers && !rg_node_has(node, RG_HEAVY) && !rg_node_is(node, "Exp") &&
           !rg_node_is(node, "Sigmoid") && !rg_node_is(node, "Softmax");
}

/* Any input of a loop, and any result of its body, may be what the next trip starts from. */
static void mark_operands(rg_sensitivity *s, const rg_node *node, unsigned ahead)
{
    for (int i = 0; i < node->input_count; i++)
        mark(s, node->inputs[i].value, ahead);
    for (size_t i = 0; i < node->subgraphs.count; i++) {
        const rg_graph *body = node->subgraphs.items[i];
        for (size_t j = 0; j < body->outputs.count; j++)
            mark(s, body->outputs.items[j]->use.value, ahead);
    }
}

static void spread(rg_sensitivity *s)
{
    while (s->pending.count) {
        const rg_value *value = rg_vec_pop(&s->pending);
        const rg_node *node = value->is_input ? value->graph->owner : value->producer;
        unsigned ahead = entry_of(s, value)->ahead;
        if (node)
            mark_operands(s, node, passes_tiny_values(node) ? ahead : ahead & ~POLE);
    }
}

/* The input at whose zero the node or its slope has a pole, or NULL. */
static rg_value *pole_input(const rg_node *node)
{
    if (!rg_node_has(node, RG_POLE))
        return NULL;
    const rg_value *exponent = rg_node_is(node, "Pow") ? rg_node_input(node, 1) : NULL;
    const rg_tensor *power = exponent ? exponent->fact.constant : NULL;
    if (power && power->count == 1 && rg_tensor_real(power, 0) >= 1)
        return NULL;
    return rg_node_input(node, rg_node_is(node, "Div"));
}

/* An operator that we do not know may do anything, as a decision tree compares. */
static void start_from(void *sensitivity, rg_node *node)
{
    if (steps(node))
        mark_operands(sensitivity, node, STEP);
    else if (!node->op || rg_node_has(node, RG_RANKS))
        mark_operands(sensitivity, node, RANK);
    for (int i = 1; rg_node_has(node, RG_SAMPLES) && i < node->input_count; i++)
        mark(sensitivity, node->inputs[i].value, STEP);
    mark(sensitivity, pole_input(node), POLE);
    spread(sensitivity);
}

/* ---- Keeping up ---- */

void rg_sensitivity_survey(rg_sensitivity *s, const rg_model *model)
{
    if (s->exactness != RG_EXACT_WHERE_SENSITIVE)
        return;
    for (size_t id = 0; id < s->values.count; id++)
        s->values.items[id].ahead = 0;
    rg_graph_walk(model->graph, find_sources, s);
    rg_graph_walk(model->graph, start_from, s);
}

void rg_sensitivity_add(rg_sensitivity *s, rg_node *node)
{
    if (s->exactness != RG_EXACT_WHERE_SENSITIVE)
        return;
    for (size_t i = 0; i < node->subgraphs.count; i++) {
        rg_graph_walk(node->subgraphs.items[i], find_sources, s);
        rg_graph_walk(node->subgraphs.items[i], start_from, s);
    }
    find_sources(s, node);
    start_from(s, node);
}

static unsigned ahead_of(const rg_sensitivity *s, const rg_value *value)
{
    return value && value->id < s->values.count ? s->values.items[value->id].ahead : 0;
}

void rg_sensitivity_replace(rg_sensitivity *s, const rg_value *from, rg_value *to)
{
    if (!ahead_of(s, from))
        return;
    mark(s, to, ahead_of(s, from));
    spread(s);
}

bool rg_is_ahead_of_jump(const rg_sensitivity *s, const rg_value *value)
{
    return ahead_of(s, value) & (STEP | RANK);
}

bool rg_is_ahead_of_pole(const rg_sensitivity *s, const rg_value *value)
{
    return ahead_of(s, value) & POLE;
}
