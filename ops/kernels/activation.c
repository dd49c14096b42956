#include "ops/kernels/activation.h"

#include "ops/kernels/accumulator.h"
#include "ops/kernels/formula.h"

typedef struct fused_activation {
    const char *name;
    rg_fn fn;
    int parameters;
} fused_activation;

static const fused_activation activations[] = {
    {"Relu", RG_FN_RELU},
    {"Sigmoid", RG_FN_SIGMOID},
    {"Tanh", RG_FN_TANH},
    {"HardSwish", RG_FN_HARD_SWISH},
    {"LeakyRelu", RG_FN_LEAKY_RELU, 1},
    {"HardSigmoid", RG_FN_HARD_SIGMOID, 2},
    {"Clip", RG_FN_CLIP, 2},
    {0},
};

/* FusedConv has a list of parameters, and FusedGemm an attribute for each. None has a default. */
static bool read_parameter(const rg_infer *in, int index, double *number)
{
    const rg_attr *list = rg_infer_attr(in, "activation_params");
    const rg_attr *one = rg_infer_attr(in, index ? "activation_beta" : "activation_alpha");
    bool is_listed = list && index < list->floats.count;
    *number = is_listed ? list->floats.items[index] : one ? one->f : 0;
    return is_listed || one;
}

bool rg_activation_of(rg_eval *ev, rg_formula *formula)
{
    *formula = (rg_formula){RG_FN_COPY};
    if (!rg_node_attr(ev->in->node, "activation"))
        return true;
    rg_str name = rg_infer_string(ev->in, "activation", "");
    const fused_activation *known = activations;
    while (known->name && !rg_str_is(name, known->name))
        known++;
    if (!known->name)
        return rg_eval_unsupported(ev, "its activation is not one that regraft evaluates");

    formula->fn = known->fn;
    for (int i = 0; i < known->parameters; i++)
        if (!read_parameter(ev->in, i, i ? &formula->b : &formula->a))
            return rg_eval_fail(ev, "%s lacks a parameter", known->name);
    return true;
}

bool rg_activate(rg_eval *ev, const rg_tensor *sums, rg_tensor *output)
{
    rg_formula formula;
    if (!rg_activation_of(ev, &formula))
        return false;
    if (formula.fn != RG_FN_COPY)
        return rg_apply(formula, sums, NULL, output);
    rg_accumulator_finish(sums, output);
    return true;
}
