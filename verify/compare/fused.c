#include "verify/compare/fused.h"

#include <float.h>
#include <math.h>

#include "ops/op.h"
#include "verify/inputs/roles.h"

/* It was widened from a type that rounds. */
static bool is_widened(const rg_value *value, rg_datum datum)
{
    rg_dtype own = value ? value->fact.type.dtype : RG_F64;
    return datum.tensor && datum.tensor->dtype == RG_F64 && own != RG_F64 &&
           rg_dtype_is_arithmetic_float(own);
}

static bool has_several_steps(const rg_node *node)
{
    return strstr(node->op_type, "Normalization") || strstr(node->op_type, "Attention") ||
           rg_node_is(node, "HardSigmoid") || rg_node_is(node, "HardSwish");
}

/* A stable algorithm gives the exact result for operands that are each off by a rounding. A
 * mask is left alone, since its huge numbers would turn a row that is all padding into noise. */
static const rg_datum *shake_operands(rg_random *random, const rg_node *node,
                                      const rg_datum *inputs, rg_arena *arena)
{
    rg_datum *shaken = RG_COPY_ARRAY(arena, rg_datum, inputs, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        const rg_value *operand = node->inputs[i].value;
        if (!is_widened(operand, inputs[i]) || rg_input_shifts_scores(node, i))
            continue;
        rg_tensor *tensor = rg_tensor_copy(arena, inputs[i].tensor);
        double *numbers = tensor->data, reach = rg_dtype_epsilon(operand->fact.type.dtype) / 2;
        for (int64_t at = 0; at < tensor->count; at++)
            numbers[at] *= rg_random_uniform(random, 1 - reach, 1 + reach);
        shaken[i].tensor = tensor;
    }
    return shaken;
}

/* Below 0, these are defined through a sum such as 1 + erf(x) or exp(x) - 1, which is not stable:
 * the rounding of a number near 1 outlasts a far smaller result. The second kind multiply it by x.
 */
typedef enum cancellation { CANCELS_NOTHING, CANCELS_RESULT, CANCELS_GATE } cancellation;

static cancellation cancellation_in(const rg_node *node)
{
    static const char *const names[] = {"Elu",  "Celu", "Selu",     "Softplus",
                                        "Mish", "Gelu", "BiasGelu", "FastGelu"};
    enum { FIRST_GATE = 4 };
    for (size_t i = 0; i < RG_COUNT(names); i++)
        if (rg_streq(node->op_type, names[i]))
            return i < FIRST_GATE ? CANCELS_RESULT : CANCELS_GATE;
    return CANCELS_NOTHING;
}

static double factor_of(const rg_node *node, const char *name)
{
    const rg_attr *attr = rg_node_attr(node, name);
    return attr && attr->kind == RG_ATTR_FLOAT ? attr->f : 1;
}

/* Runtimes compute these in f32 for the narrower types too. */
static rg_datum shake_tail(rg_random *random, const rg_node *node, const rg_datum *inputs,
                           const rg_tensor *result, rg_arena *arena)
{
    const rg_tensor *bias = node->input_count > 1 ? inputs[1].tensor : NULL;
    bool is_gate = cancellation_in(node) == CANCELS_GATE;
    rg_tensor *shaken = rg_tensor_copy(arena, result);
    double *numbers = shaken->data;
    double reach = FLT_EPSILON / 4 * factor_of(node, "alpha") * factor_of(node, "gamma");
    for (int64_t at = 0; at < result->count; at++) {
        double x = rg_tensor_real(inputs[0].tensor, at) +
                   (bias ? rg_tensor_real(bias, at % bias->count) : 0);
        double rounding = rg_random_below(random, 2) ? reach : -reach;
        if (x < 0 && isfinite(x))
            numbers[at] += is_gate ? rounding * x : rounding;
    }
    return rg_datum_of(shaken);
}

static bool eval(void *random, const rg_node *node, const rg_datum *inputs, rg_datum *outputs,
                 rg_eval_options options, rg_arena *results, rg_error *error)
{
    if (has_several_steps(node))
        inputs = shake_operands(random, node, inputs, results);
    if (!rg_eval_node(node, inputs, outputs, options, results, error))
        return false;
    if (cancellation_in(node) && is_widened(rg_node_output(node, 0), outputs[0]))
        outputs[0] = shake_tail(random, node, inputs, outputs[0].tensor, results);
    return true;
}

static bool fetch(void *random, rg_datum datum, rg_error *error)
{
    (void)random, (void)datum, (void)error;
    return true;
}

rg_executor rg_fused_shaker(rg_random *random)
{
    return (rg_executor){eval, fetch, random};
}
