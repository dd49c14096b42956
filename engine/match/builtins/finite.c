/* Built-in functions that ask whether a tensor can hold an infinity or a NaN. They follow it back
 * through the nodes that make it, as far as constants and integers. */
#include "engine/edit/editor.h"
#include "engine/match/builtins/builtins.h"
#include "ir/elements.h"
#include "ir/magnitude.h"
#include "ops/interpreter/deferred.h"
#include "ops/op.h"

enum { DEEPEST = 24 };

/* A magnitude is a bound on every element's absolute value, or this. */
#define UNBOUNDED INFINITY

typedef struct magnitudes {
    rg_attempt *attempt;
    rg_map known; /* from values to their magnitudes */
} magnitudes;

/* Its elements are among those of its float inputs, but for sign and rounding. */
static bool only_selects(const rg_node *node)
{
    bool has_fill = rg_node_attr(node, "value") != NULL;
    return (rg_node_only_selects(node) && !has_fill && !rg_node_is(node, "EyeLike")) ||
           rg_node_is(node, "Cast") || rg_node_is(node, "Min") || rg_node_is(node, "Max");
}

static double magnitude_of(magnitudes *s, const rg_value *value, int depth);

static double magnitude_of_result(magnitudes *s, const rg_node *node, int depth)
{
    const rg_attr *fill = rg_node_attr(node, "value");
    if (rg_node_is(node, "ConstantOfShape") && !node->is_invalid)
        return fill ? rg_largest_magnitude(fill->tensor) : 0;
    bool adds = rg_node_is(node, "Add") || rg_node_is(node, "Sub");
    bool multiplies = rg_node_is(node, "Mul");
    if (node->is_invalid || !(adds || multiplies || only_selects(node)))
        return UNBOUNDED;

    double largest = 0, sum = 0, product = 1;
    for (int i = 0; i < node->input_count && largest < UNBOUNDED; i++) {
        const rg_value *input = node->inputs[i].value;
        bool is_index =
            input && rg_dtype_is_integer(input->fact.type.dtype) && !rg_node_is(node, "Cast");
        double magnitude = input && !is_index ? magnitude_of(s, input, depth + 1) : 0;
        largest = fmax(largest, magnitude);
        sum += magnitude;
        product *= magnitude;
    }
    return largest == UNBOUNDED ? largest : adds ? sum : multiplies ? product : largest;
}

static double magnitude_of(magnitudes *s, const rg_value *value, int depth)
{
    rg_dtype dtype = value->fact.type.dtype;
    if (dtype == RG_BOOL || rg_dtype_is_integer(dtype))
        return dtype == RG_BOOL ? 1 : ldexp(1, rg_dtype_bits(dtype));
    if (!rg_dtype_is_arithmetic_float(dtype))
        return UNBOUNDED;
    if (value->fact.constant) {
        const rg_tensor *weight = rg_deferred_source(value->fact.constant);
        double largest = rg_largest_magnitude(weight);
        rg_model_release(value->graph->model, weight);
        return largest;
    }
    if (!value->producer || depth > DEEPEST)
        return UNBOUNDED;

    double *magnitude = rg_map_get(&s->known, RG_KEY(value));
    if (!magnitude) {
        magnitude = RG_NEW(s->known.arena, double);
        *magnitude = magnitude_of_result(s, rg_attempt_producer(s->attempt, value), depth);
        *magnitude = rg_round_to(dtype, *magnitude); /* which may overflow */
        rg_map_put(&s->known, RG_KEY(value), magnitude);
    }
    return *magnitude;
}

/* False means that it is not known to be. An absent input is. */
RG_BUILTIN(call_is_finite)
{
    if (arguments[0].kind != RG_TENSOR)
        return rg_object_of_truth(arguments[0].kind == RG_NONE ? RG_TRUE : RG_MAYBE);
    magnitudes s = {attempt, {attempt->arena}};
    return rg_object_of_truth(isfinite(magnitude_of(&s, arguments[0].value, 0)));
}

static bool is_matched(const rg_attempt *attempt, const rg_node *node)
{
    for (size_t i = 0; i < attempt->matched.count; i++)
        if (attempt->matched.items[i] == node)
            return true;
    return false;
}

/* An addend may be a mask, and hold -inf. */
static bool reads_finite(const rg_attempt *attempt, rg_finiteness *known, const rg_node *node)
{
    unsigned barred =
        rg_node_is(node, "Add") ? RG_MAY_BE_INFINITY | RG_MAY_BE_NAN : RG_MAY_BE_SPECIAL;
    for (int i = 0; i < node->input_count; i++) {
        const rg_value *input = node->inputs[i].value;
        if (input && !is_matched(attempt, input->producer) &&
            rg_finiteness_of(known, input) & barred)
            return false;
    }
    return true;
}

static bool all_read_finite(const rg_attempt *attempt, rg_finiteness *known)
{
    for (size_t i = 0; i < attempt->matched.count && !attempt->is_replay; i++)
        if (!reads_finite(attempt, known, attempt->matched.items[i]))
            return false;
    return true;
}

bool rg_weights_are_finite(const rg_attempt *attempt)
{
    return all_read_finite(attempt, &attempt->editor->finiteness);
}

/* No NaN or infinity can reach the matched nodes, from a caller or from the model itself. A check
 * then feeds them none either, and a replay takes the answer on trust. */
RG_BUILTIN(call_inputs_are_finite)
{
    bool are_finite =
        attempt->editor && all_read_finite(attempt, &attempt->editor->rough_finiteness);
    attempt->assumes_finite |= are_finite;
    return rg_object_of_truth(are_finite);
}

const rg_builtin rg_finite_builtins[] = {
    {"is_finite", 1, 1, call_is_finite},
    {"inputs_are_finite", 0, 0, call_inputs_are_finite},
    {0},
};
