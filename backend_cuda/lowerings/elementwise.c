/* Operators whose every element depends on the broadcast inputs' alone. */
#include "backend_cuda/lowering.h"
#include "ops/kernels/formula.h"

static bool lower_formula(rg_work *w, rg_eval *ev)
{
    rg_formula formula;
    return rg_formula_of(ev->in, &formula) &&
           rg_gpu_apply(w, rg_output_array(w, ev, 0), formula, rg_input_array(w, ev, 0),
                        rg_input_array(w, ev, 1));
}

/* Floats stay wide, so that the result is rounded once. */
static rg_gpu_array fold_inputs(rg_work *w, rg_eval *ev, rg_fn fn)
{
    const rg_tensor *y = rg_eval_output(ev, 0);
    rg_gpu_array total =
        rg_gpu_new(w, rg_dtype_is_float(y->dtype) ? RG_F64 : y->dtype, rg_tensor_dims(y));
    rg_gpu_copy(w, total, rg_input_array(w, ev, 0));
    for (int i = 1; i < ev->in->node->input_count; i++)
        rg_gpu_update(w, total, fn, rg_input_array(w, ev, i));
    return total;
}

static bool lower_variadic(rg_work *w, rg_eval *ev)
{
    rg_formula formula;
    if (ev->in->node->input_count == 2 || !rg_formula_of(ev->in, &formula))
        return lower_formula(w, ev);
    rg_output_set(w, ev, 0, fold_inputs(w, ev, formula.fn));
    return true;
}

static bool lower_mean(rg_work *w, rg_eval *ev)
{
    return rg_gpu_apply(w, rg_output_array(w, ev, 0), (rg_formula){RG_FN_DIV},
                        fold_inputs(w, ev, RG_FN_ADD),
                        rg_gpu_number(RG_F64, ev->in->node->input_count));
}

static bool lower_biased_gelu(rg_work *w, rg_eval *ev)
{
    rg_gpu_array x = rg_input_array(w, ev, 0);
    if (rg_eval_input(ev, 1))
        x = rg_gpu_compute(w, RG_F64, RG_FN_ADD, x, rg_input_array(w, ev, 1));
    rg_formula gelu = {rg_streq(ev->in->node->op_type, "FastGelu") ? RG_FN_GELU_TANH : RG_FN_GELU};
    return rg_gpu_apply(w, rg_output_array(w, ev, 0), gelu, x, RG_NO_ARRAY);
}

static bool lower_clip(rg_work *w, rg_eval *ev)
{
    rg_gpu_array x = rg_input_array(w, ev, 0), y = rg_output_array(w, ev, 0);
    rg_formula formula;
    if (rg_formula_of(ev->in, &formula))
        return rg_gpu_apply(w, y, formula, x, RG_NO_ARRAY);

    /* A double cannot hold every integer bound. */
    rg_gpu_copy(w, y, x);
    for (int i = 1; i <= 2; i++)
        if (rg_eval_input(ev, i))
            rg_gpu_update(w, y, i == 1 ? RG_FN_MAX : RG_FN_MIN,
                          rg_gpu_reshape(rg_input_array(w, ev, i), (rg_ints){0}));
    return true;
}

static bool lower_where(rg_work *w, rg_eval *ev)
{
    rg_gpu_select(w, rg_output_array(w, ev, 0), rg_input_array(w, ev, 0), rg_input_array(w, ev, 1),
                  rg_input_array(w, ev, 2));
    return true;
}

static bool lower_cast(rg_work *w, rg_eval *ev)
{
    rg_output_set(w, ev, 0, rg_input_array(w, ev, 0));
    return true;
}

static bool lower_range(rg_work *w, rg_eval *ev)
{
    const rg_tensor *y = rg_eval_output(ev, 0);
    rg_gpu_array first = rg_gpu_reshape(rg_input_array(w, ev, 0), (rg_ints){0});
    rg_gpu_array step = rg_gpu_reshape(rg_input_array(w, ev, 2), (rg_ints){0});
    rg_gpu_array distances = rg_gpu_compute(w, rg_dtype_is_float(y->dtype) ? RG_F64 : RG_I64,
                                            RG_FN_MUL, rg_gpu_range(w, y->count), step);
    return rg_gpu_apply(w, rg_output_array(w, ev, 0), (rg_formula){RG_FN_ADD}, first, distances);
}

const rg_lowering rg_elementwise_lowerings[] = {
    {lower_formula, RG_ALL_INPUTS,
     RG_OPERATORS("Abs", "Neg", "Sign", "Ceil", "Floor", "Round", "Reciprocal", "Sqrt", "Exp",
                  "Expm1", "Log", "Log1p", "Erf", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan",
                  "Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh", "IsNaN", "IsInf")},
    {lower_formula, RG_ALL_INPUTS,
     RG_OPERATORS("Relu", "LeakyRelu", "ThresholdedRelu", "Elu", "Celu", "Selu", "Shrink",
                  "Sigmoid", "HardSigmoid", "Swish", "HardSwish", "Softplus", "Softsign", "Mish",
                  "Gelu", "PRelu", "SwiGLU", "GeGLU", "ms.Gelu", "ms.QuickGelu")},
    {lower_formula, RG_ALL_INPUTS,
     RG_OPERATORS("Add", "Sub", "Mul", "Div", "Pow", "Mod", "Equal", "Less", "LessOrEqual",
                  "Greater", "GreaterOrEqual", "Not", "And", "Or", "Xor", "BitwiseNot",
                  "BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitShift")},
    {lower_variadic, RG_ALL_INPUTS, RG_OPERATORS("Min", "Max", "Sum")},
    {lower_mean, RG_ALL_INPUTS, RG_OPERATORS("Mean")},
    {lower_biased_gelu, RG_ALL_INPUTS, RG_OPERATORS("ms.BiasGelu", "ms.FastGelu")},
    {lower_clip, RG_INPUT(0), RG_OPERATORS("Clip")},
    {lower_where, RG_ALL_INPUTS, RG_OPERATORS("Where")},
    {lower_cast, RG_ALL_INPUTS, RG_OPERATORS("Cast", "CastLike")},
    {lower_range, 0, RG_OPERATORS("Range")},
    {0},
};
