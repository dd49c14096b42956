/* Operators that apply one function of ops/kernels/scalar.h to their broadcast inputs, and Where.
 */
#include <float.h>

#include "ir/magnitude.h"
#include "ops/eval.h"
#include "ops/kernels/formula.h"
#include "ops/kernels/symbolic.h"
#include "ops/kernels/walk.h"
#include "ops/require.h"

/* A record's `detail`. */
typedef struct formula_spec {
    rg_fn fn;
    const char *a, *b; /* the attributes that hold the formula's parameters */

    /* An attribute that chooses between two functions: `usual` for `fn`, `other` for `other_fn`.
     * One without these names is an integer, 0 or 1. */
    const char *choice, *usual, *other;
    rg_fn other_fn;
} formula_spec;

static double parameter(const rg_infer *in, const char *name)
{
    const rg_attr *attr = name ? rg_infer_attr(in, name) : NULL;
    return !attr ? 0 : attr->kind == RG_ATTR_INT ? (double)attr->i : attr->f;
}

/* False when the choice is neither of the two. */
static bool follow_recipe(const rg_infer *in, rg_formula *formula)
{
    const formula_spec *how = in->node->op->detail;
    *formula = (rg_formula){how->fn, parameter(in, how->a), parameter(in, how->b)};
    if (!how->choice)
        return true;

    bool is_usual, is_other;
    if (how->usual) {
        rg_str choice = rg_infer_string(in, how->choice, "");
        is_usual = rg_str_is(choice, how->usual);
        is_other = rg_str_is(choice, how->other);
    } else {
        is_usual = rg_infer_int(in, how->choice, 0) == 0;
        is_other = rg_infer_int(in, how->choice, 0) == 1;
    }
    formula->fn = is_other ? how->other_fn : how->fn;
    return is_usual || is_other;
}

/* ---- Inference ---- */

static bool infer_broadcast(rg_infer *in)
{
    rg_shape shape = rg_infer_shape(in, 0);
    for (int i = 1; i < in->node->input_count; i++)
        if (!rg_infer_broadcast(in, shape, rg_infer_shape(in, i), &shape))
            return false;
    return rg_infer_set_shape(in, 0, shape);
}

/* xs = f(xs, ys), or f(xs) when `ys` has no rank. */
static void apply_to_contents(rg_infer *in, rg_fn fn, rg_shape xs, rg_shape ys)
{
    for (int i = 0; i < xs.rank; i++)
        xs.dims[i] = rg_symbolic_apply(in->dims, fn, rg_infer_dtype(in, 0), xs.dims[i],
                                       rg_shape_has_rank(ys) ? ys.dims[i] : rg_dim_of(0));
}

static bool is_variadic(const rg_infer *in)
{
    return in->schema->inputs[0].arity == RG_VARIADIC;
}

static bool infer_contents(rg_infer *in, rg_fn fn)
{
    rg_dtype dtype = rg_infer_dtype(in, 0);
    if (!rg_symbolic_count(in) || fn == RG_FN_POW ||
        !(rg_dtype_is_integer(dtype) || dtype == RG_BOOL))
        return true;

    rg_shape list = rg_symbolic_operand(in, 0);
    if (in->node->input_count == 1 && !is_variadic(in))
        apply_to_contents(in, fn, list, (rg_shape){0});
    for (int i = 1; i < in->node->input_count; i++)
        apply_to_contents(in, fn, list, rg_symbolic_operand(in, i));
    return rg_infer_set_contents(in, 0, list);
}

static bool infer_elementwise(rg_infer *in)
{
    const formula_spec *how = in->node->op->detail;
    rg_formula formula;
    if (!follow_recipe(in, &formula))
        return rg_infer_fail(in, "%s is neither %s nor %s", how->choice,
                             how->usual ? how->usual : "0", how->other ? how->other : "1");
    return infer_broadcast(in) && infer_contents(in, formula.fn);
}

/* The gate and the value do not broadcast. */
static bool infer_gated(rg_infer *in)
{
    rg_shape gate = rg_infer_shape(in, 0), value = rg_infer_shape(in, 1);
    if (rg_shape_differs(in->dims, gate, value))
        return rg_infer_fail(in, "the shapes %s and %s differ", rg_shape_string(in->arena, gate),
                             rg_shape_string(in->arena, value));
    return infer_elementwise(in);
}

/* The bias, if there is one, is a list as long as the last axis. It does not broadcast. */
static bool infer_biased(rg_infer *in)
{
    rg_dim width = rg_input_dim(in, 0, (int)rg_max(rg_infer_shape(in, 0).rank - 1, 0));
    return rg_infer_require_rank(in, 0, 1, RG_MAX_RANK) && RG_REQUIRE_SHAPE(in, 1, &width) &&
           rg_infer_same_shape(in);
}

static bool infer_clip(rg_infer *in)
{
    for (int i = 1; i <= 2; i++) {
        int64_t count = rg_shape_static_count(rg_infer_shape(in, i));
        if (count >= 0 && count != 1)
            return rg_infer_fail(in, "%s is not a scalar", i == 1 ? "min" : "max");
    }
    if (!rg_infer_same_shape(in))
        return false;
    if (!rg_symbolic_count(in))
        return true;

    rg_shape list = rg_symbolic_operand(in, 0);
    for (int i = 1; i <= 2; i++) {
        if (!rg_infer_has_input(in, i))
            continue;
        rg_shape bound = rg_infer_contents(in, i), bounds = rg_shape_new(in->arena, list.rank);
        for (int at = 0; at < list.rank && bound.rank == 1; at++)
            bounds.dims[at] = bound.dims[0];
        apply_to_contents(in, i == 1 ? RG_FN_MAX : RG_FN_MIN, list, bounds);
    }
    return rg_infer_set_contents(in, 0, list);
}

static bool infer_where(rg_infer *in)
{
    if (!infer_broadcast(in))
        return false;
    if (!rg_symbolic_count(in))
        return true;

    rg_shape list = rg_symbolic_operand(in, 0);
    rg_shape yes = rg_symbolic_operand(in, 1), no = rg_symbolic_operand(in, 2);
    for (int i = 0; i < list.rank; i++) {
        rg_dim condition = list.dims[i];
        if (rg_dim_is(condition, 0))
            list.dims[i] = no.dims[i];
        else if (rg_dim_is_number(condition) || rg_dim_equal(yes.dims[i], no.dims[i]))
            list.dims[i] = yes.dims[i];
        else
            list.dims[i] = RG_UNKNOWN_DIM;
    }
    return rg_infer_set_contents(in, 0, list);
}

/* ---- Evaluation ---- */

static bool apply(rg_eval *ev, rg_formula formula, const rg_tensor *x, const rg_tensor *y,
                  rg_tensor *to)
{
    return rg_apply(formula, x, y, to) || rg_eval_fail(ev, "integer division by zero");
}

/* The first `count` inputs, folded. Floats stay wide, so that the result is rounded once. */
static const rg_tensor *fold_inputs(rg_eval *ev, rg_formula formula, int count)
{
    const rg_tensor *first = rg_eval_input(ev, 0);
    if (count == 1)
        return first;
    rg_dtype dtype = rg_dtype_is_float(first->dtype) ? RG_F64 : first->dtype;
    rg_tensor *total = rg_tensor_new(ev->in->arena, dtype, rg_tensor_dims(rg_eval_output(ev, 0)));
    for (int i = 1; i < count; i++)
        rg_apply(formula, i == 1 ? first : total, rg_eval_input(ev, i), total);
    return total;
}

static bool eval_elementwise(rg_eval *ev)
{
    rg_formula formula;
    follow_recipe(ev->in, &formula);
    rg_tensor *result = rg_eval_output(ev, 0);
    int last = ev->in->node->input_count - 1;
    if (last > 0)
        return apply(ev, formula, fold_inputs(ev, formula, last), rg_eval_input(ev, last), result);
    if (is_variadic(ev->in))
        formula.fn = RG_FN_COPY;
    return apply(ev, formula, rg_eval_input(ev, 0), NULL, result);
}

static bool eval_mean(rg_eval *ev)
{
    int count = ev->in->node->input_count;
    return apply(ev, (rg_formula){RG_FN_DIV}, fold_inputs(ev, (rg_formula){RG_FN_ADD}, count),
                 rg_tensor_from_real(ev->in->arena, RG_F64, count), rg_eval_output(ev, 0));
}

static bool eval_biased(rg_eval *ev)
{
    const formula_spec *how = ev->in->node->op->detail;
    const rg_tensor *sum = fold_inputs(ev, (rg_formula){RG_FN_ADD}, rg_eval_input(ev, 1) ? 2 : 1);
    return apply(ev, (rg_formula){how->fn}, sum, NULL, rg_eval_output(ev, 0));
}

/* An absent bound is the end of the type's finite range, so infinities are clipped too. */
static bool clip_formula(const rg_infer *in, rg_formula *formula)
{
    rg_dtype dtype = rg_infer_dtype(in, 0);
    *formula = (rg_formula){RG_FN_CLIP, -rg_dtype_largest(dtype), rg_dtype_largest(dtype)};
    return rg_dtype_is_float(dtype) &&
           (!rg_infer_given(in, "min") || rg_infer_real(in, "min", &formula->a)) &&
           (!rg_infer_given(in, "max") || rg_infer_real(in, "max", &formula->b));
}

static bool eval_clip(rg_eval *ev)
{
    rg_tensor *result = rg_eval_output(ev, 0);
    rg_formula formula;
    if (clip_formula(ev->in, &formula))
        return apply(ev, formula, rg_eval_input(ev, 0), NULL, result);

    /* A double cannot hold every integer bound. */
    rg_convert_elements(rg_eval_input(ev, 0), result);
    for (int i = 1; i <= 2; i++) {
        const rg_tensor *bound = rg_eval_input(ev, i);
        if (bound)
            rg_apply((rg_formula){i == 1 ? RG_FN_MAX : RG_FN_MIN}, result,
                     rg_tensor_view(ev->in->arena, bound, (rg_ints){0}), result);
    }
    return true;
}

/* Operand i is input i, and the last is the output. */
static void walk_operands(const rg_eval *ev, rg_walk *walk, int64_t longest)
{
    rg_ints dims = rg_tensor_dims(rg_eval_output(ev, 0));
    rg_walk_init(walk, dims, longest);
    for (int i = 0; i < ev->in->node->input_count; i++)
        rg_walk_add_broadcast(walk, rg_tensor_dims(rg_eval_input(ev, i)));
    rg_walk_add_broadcast(walk, dims);
}

static bool eval_equal(rg_eval *ev)
{
    if (rg_eval_input(ev, 0)->dtype != RG_STRING)
        return eval_elementwise(ev);

    const rg_str *xs = rg_eval_input(ev, 0)->data, *ys = rg_eval_input(ev, 1)->data;
    uint8_t *same = rg_eval_output(ev, 0)->data;
    rg_walk walk;
    walk_operands(ev, &walk, 1);
    for (rg_walk_start(&walk); walk.length; rg_walk_next(&walk))
        same[walk.offset[2]] = rg_str_equal(xs[walk.offset[0]], ys[walk.offset[1]]);
    return true;
}

static inline void select_row(const rg_eval *ev, const rg_walk *walk, int64_t size)
{
    const uint8_t *conditions = rg_eval_input(ev, 0)->data;
    const char *yes = rg_eval_input(ev, 1)->data, *no = rg_eval_input(ev, 2)->data;
    char *to = (char *)rg_eval_output(ev, 0)->data + walk->offset[3] * size;
    for (int64_t i = 0; i < walk->length; i++)
        memcpy(to + i * size,
               conditions[walk->offset[0] + i * walk->step[0]]
                   ? yes + (walk->offset[1] + i * walk->step[1]) * size
                   : no + (walk->offset[2] + i * walk->step[2]) * size,
               (size_t)size);
}

static bool eval_where(rg_eval *ev)
{
    int64_t size = (int64_t)rg_dtype_size(rg_eval_output(ev, 0)->dtype);
    rg_walk walk;
    walk_operands(ev, &walk, INT64_MAX);
    for (rg_walk_start(&walk); walk.length; rg_walk_next(&walk)) {
        if (size == 4) /* a constant size makes the copy one instruction */
            select_row(ev, &walk, 4);
        else
            select_row(ev, &walk, size);
    }
    return true;
}

bool rg_formula_of(const rg_infer *in, rg_formula *formula)
{
    const rg_op *op = in->node->op;
    if (op && op->infer == infer_clip)
        return clip_formula(in, formula);
    return op && (op->infer == infer_elementwise || op->infer == infer_gated) &&
           follow_recipe(in, formula);
}

/* ---- Records ---- */

/* onnxruntime raises integers to a power in float64. */
static bool power_is_disputed(rg_infer *in)
{
    const rg_tensor *base = rg_infer_constant(in, 0), *exponent = rg_infer_constant(in, 1);
    return base && exponent && rg_dtype_is_integer(base->dtype) &&
           !rg_survives_double(base->dtype,
                               pow(rg_largest_magnitude(base), rg_largest_magnitude(exponent)));
}

enum {
    POINTWISE = RG_PURE | RG_ELEMENTWISE,
    SYMMETRIC = POINTWISE | RG_COMMUTATIVE,
    STEP = RG_EXACT | RG_STEPS,
    BOUND = RG_EXACT | RG_LEVELS_OFF,
};

/* clang-format off */
#define RECIPE(...) .detail = &(const formula_spec){RG_FN_##__VA_ARGS__}
#define RECORD(name, traits_, since_, ...)                                     \
    {name, .traits = (traits_), .since = (since_), .infer = infer_elementwise, \
     .eval = eval_elementwise, RECIPE(__VA_ARGS__)}

/* Before opset 7, binary operators broadcast by rules of their own. */
#define UNARY(name, traits_, ...) RECORD(name, POINTWISE | (traits_), 0, __VA_ARGS__)
#define BINARY(name, traits_, ...) RECORD(name, POINTWISE | (traits_), 7, __VA_ARGS__)
#define COMMUTATIVE(name, traits_, ...) RECORD(name, SYMMETRIC | (traits_), 7, __VA_ARGS__)
#define VARIADIC(name, traits_, ...) RECORD(name, SYMMETRIC | (traits_), 0, __VA_ARGS__)
/* clang-format on */

const rg_op rg_elementwise_ops[] = {
    UNARY("Abs", RG_SELECTS, ABS),
    UNARY("Neg", RG_SELECTS, NEG),
    UNARY("Sign", STEP, SIGN),
    UNARY("Ceil", STEP, CEIL),
    UNARY("Floor", STEP, FLOOR),
    UNARY("Round", STEP, ROUND),
    UNARY("Reciprocal", RG_EXACT | RG_POLE, RECIPROCAL),
    UNARY("Sqrt", RG_EXACT | RG_POLE, SQRT),
    UNARY("Exp", RG_LEVELS_OFF, EXP),
    UNARY("Expm1", RG_LEVELS_OFF, EXPM1),
    UNARY("Log", RG_POLE, LOG),
    UNARY("Log1p", 0, LOG1P),
    UNARY("Erf", RG_LEVELS_OFF, ERF),
    UNARY("Sin", 0, SIN),
    UNARY("Cos", 0, COS),
    UNARY("Tan", 0, TAN),
    UNARY("Asin", 0, ASIN),
    UNARY("Acos", 0, ACOS),
    UNARY("Atan", 0, ATAN),
    UNARY("Sinh", 0, SINH),
    UNARY("Cosh", 0, COSH),
    UNARY("Tanh", RG_LEVELS_OFF, TANH),
    UNARY("Asinh", 0, ASINH),
    UNARY("Acosh", 0, ACOSH),
    UNARY("Atanh", 0, ATANH),
    UNARY("IsNaN", RG_EXACT, IS_NAN),
    UNARY("IsInf", RG_EXACT, IS_INF, "detect_negative", "detect_positive"),

    UNARY("Relu", RG_EXACT, RELU),
    UNARY("LeakyRelu", 0, LEAKY_RELU, "alpha"),
    UNARY("ThresholdedRelu", RG_STEPS, THRESHOLDED_RELU, "alpha"),
    UNARY("Elu", 0, ELU, "alpha"),
    UNARY("Celu", 0, CELU, "alpha"),
    UNARY("Selu", 0, SELU, "alpha", "gamma"),
    UNARY("Shrink", RG_STEPS, SHRINK, "lambd", "bias"),
    UNARY("Sigmoid", RG_LEVELS_OFF, SIGMOID),
    UNARY("HardSigmoid", RG_LEVELS_OFF, HARD_SIGMOID, "alpha", "beta"),
    UNARY("Swish", 0, SWISH, "alpha"),
    UNARY("HardSwish", 0, HARD_SWISH),
    UNARY("Softplus", RG_LEVELS_OFF, SOFTPLUS),
    UNARY("Softsign", RG_LEVELS_OFF, SOFTSIGN),
    UNARY("Mish", 0, MISH),
    UNARY("Gelu", 0, GELU, .choice = "approximate", "none", "tanh", RG_FN_GELU_TANH),
    {"Gelu", "com.microsoft", POINTWISE, .infer = infer_elementwise, .eval = eval_elementwise,
     RECIPE(GELU)},
    {"QuickGelu", "com.microsoft", POINTWISE, .infer = infer_elementwise, .eval = eval_elementwise,
     RECIPE(SWISH, "alpha")},
    {"BiasGelu", "com.microsoft", RG_PURE, .infer = infer_biased, .eval = eval_biased,
     RECIPE(GELU)},
    {"FastGelu", "com.microsoft", RG_PURE, .infer = infer_biased, .eval = eval_biased,
     RECIPE(GELU_TANH)},
    BINARY("PRelu", 0, PRELU),
    {"SwiGLU", .traits = POINTWISE, .infer = infer_gated, .eval = eval_elementwise,
     RECIPE(SWIGLU, "alpha")},
    {"GeGLU", .traits = POINTWISE, .infer = infer_gated, .eval = eval_elementwise,
     RECIPE(GEGLU, .choice = "approximate", "none", "tanh", RG_FN_GEGLU_TANH)},
    {"Clip", .traits = POINTWISE | BOUND, .infer = infer_clip, .eval = eval_clip},

    COMMUTATIVE("Add", RG_EXACT, ADD),
    BINARY("Sub", RG_EXACT, SUB),
    COMMUTATIVE("Mul", RG_EXACT, MUL),
    BINARY("Div", RG_EXACT | RG_POLE, DIV),
    {"Pow", .traits = POINTWISE | RG_POLE, .since = 7, .infer = infer_elementwise,
     .eval = eval_elementwise, .is_disputed = power_is_disputed, RECIPE(POW)},
    BINARY("Mod", RG_STEPS, MOD, .choice = "fmod", .other_fn = RG_FN_FMOD),
    VARIADIC("Min", BOUND, MIN),
    VARIADIC("Max", BOUND, MAX),
    VARIADIC("Sum", 0, ADD),
    {"Mean", .traits = SYMMETRIC, .infer = infer_elementwise, .eval = eval_mean, RECIPE(ADD)},

    {"Equal", .traits = SYMMETRIC | STEP, .since = 7, .infer = infer_elementwise,
     .eval = eval_equal, RECIPE(EQUAL)},
    BINARY("Less", STEP, LESS),
    BINARY("LessOrEqual", STEP, LESS_OR_EQUAL),
    BINARY("Greater", STEP, GREATER),
    BINARY("GreaterOrEqual", STEP, GREATER_OR_EQUAL),
    {"Where", .traits = POINTWISE | RG_SELECTS, .infer = infer_where, .eval = eval_where},

    UNARY("Not", 0, NOT),
    COMMUTATIVE("And", 0, AND),
    COMMUTATIVE("Or", 0, OR),
    COMMUTATIVE("Xor", 0, XOR),
    UNARY("BitwiseNot", 0, INVERT),
    COMMUTATIVE("BitwiseAnd", 0, AND),
    COMMUTATIVE("BitwiseOr", 0, OR),
    COMMUTATIVE("BitwiseXor", 0, XOR),
    BINARY("BitShift", 0, SHIFT_LEFT, .choice = "direction", "LEFT", "RIGHT", RG_FN_SHIFT_RIGHT),
    {0},
};
