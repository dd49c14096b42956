/* All arithmetic on single elements, written once for every backend. Compiles as C and as CUDA.
 *
 * A function takes the elements `x` and, if it is binary, `y`. Reals also take the parameters `a`
 * and `b`. Integers are widened to 64 bits and wrap, which storing them narrower makes exact; no
 * input causes undefined behaviour. Tests give 0 or 1. */
#ifndef RG_OPS_KERNELS_SCALAR_H
#define RG_OPS_KERNELS_SCALAR_H

#include "ir/minifloat.h"

/* Unlike fmin and fmax, these propagate NaN. */
RG_SCALAR double rg_lesser(double x, double y)
{
    return x < y || x != x ? x : y;
}

RG_SCALAR double rg_greater(double x, double y)
{
    return x > y || x != x ? x : y;
}

RG_SCALAR double rg_clamp(double x, double low, double high)
{
    return rg_lesser(rg_greater(x, low), high);
}

RG_SCALAR double rg_sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

/* exp is much faster than tanh, and loses digits only near 0. */
RG_SCALAR double rg_tanh(double x)
{
    if (fabs(x) < 1.0 / 16)
        return tanh(x);
    double e = exp(-2 * fabs(x));
    return copysign((1 - e) / (1 + e), x);
}

/* log(exp(x) + exp(y)), without overflow. */
RG_SCALAR double rg_log_add_exp(double x, double y)
{
    return x == y ? x + M_LN2 : rg_greater(x, y) + log1p(exp(-fabs(x - y)));
}

RG_SCALAR double rg_gelu(double x)
{
    return 0.5 * x * (1 + erf(x * M_SQRT1_2));
}

/* (1 + tanh(u)) / 2 is sigmoid(2u), which is cheaper. */
RG_SCALAR double rg_gelu_tanh(double x)
{
    return x * rg_sigmoid(M_SQRT2 * M_2_SQRTPI * (x + 0.044715 * x * x * x));
}

#ifdef __CUDA_ARCH__
/* NaN if it had to be rounded. */
RG_SCALAR double rg_exact_product(double x, double y)
{
    double product = x * y;
    return fma(x, y, -product) == 0 ? product : NAN;
}

/* CUDA's pow may be off in the last place even where the power is exact, and then 9 ** 0.5 is 2 as
 * an integer. So square roots and products are tried first, for as long as none rounds. */
RG_SCALAR double rg_library_power(double x, double y)
{
    double base = x == 0 ? NAN : x, exponent = fabs(y), power = 1;
    for (int roots = 0; roots < 10 && exponent != floor(exponent); roots++, exponent *= 2) {
        double root = sqrt(base);
        base = rg_exact_product(root, root) == base ? root : NAN;
    }
    if (exponent != floor(exponent) || exponent > 1024)
        return pow(x, y);
    for (int bits = (int)exponent; bits; bits >>= 1, base = rg_exact_product(base, base))
        power = bits & 1 ? rg_exact_product(power, base) : power;
    return power != power ? pow(x, y) : y < 0 ? 1 / power : power;
}
#else
#define rg_library_power pow
#endif

/* Squares and cubes are most of the powers in real models. */
RG_SCALAR double rg_power(double x, double y)
{
    return y == 2 ? x * x : y == 3 ? x * x * x : rg_library_power(x, y);
}

/* The remainder with the sign of `y`. */
RG_SCALAR double rg_floor_mod(double x, double y)
{
    double rest = fmod(x, y);
    return rest == 0 ? copysign(0.0, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}

RG_SCALAR bool rg_int_less(int64_t x, int64_t y, bool is_u64)
{
    return is_u64 ? (uint64_t)x < (uint64_t)y : x < y;
}

RG_SCALAR int64_t rg_int_negate(int64_t x)
{
    return (int64_t)(0 - (uint64_t)x);
}

RG_SCALAR int64_t rg_int_multiply(int64_t x, int64_t y)
{
    return (int64_t)((uint64_t)x * (uint64_t)y);
}

/* Truncates. */
RG_SCALAR int64_t rg_int_divide(int64_t x, int64_t y, bool is_u64)
{
    if (y == 0)
        return 0;
    if (is_u64)
        return (int64_t)((uint64_t)x / (uint64_t)y);
    return y == -1 ? rg_int_negate(x) : x / y;
}

RG_SCALAR int64_t rg_int_remainder(int64_t x, int64_t y, bool is_u64)
{
    return (int64_t)((uint64_t)x - (uint64_t)rg_int_multiply(rg_int_divide(x, y, is_u64), y));
}

RG_SCALAR int64_t rg_int_floor_mod(int64_t x, int64_t y, bool is_u64)
{
    int64_t rest = rg_int_remainder(x, y, is_u64);
    return !is_u64 && rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

RG_SCALAR int64_t rg_int_power(int64_t x, int64_t y, bool is_u64)
{
    if (y < 0 && !is_u64 && x != 1 && x != -1)
        return 0;
    int64_t power = 1;
    for (uint64_t bits = (uint64_t)y; bits; bits >>= 1, x = rg_int_multiply(x, x))
        power = bits & 1 ? rg_int_multiply(power, x) : power;
    return power;
}

RG_SCALAR int64_t rg_int_shift_right(int64_t x, int64_t y, bool is_u64)
{
    uint64_t fill = x < 0 && !is_u64 ? UINT64_MAX : 0;
    return (int64_t)((uint64_t)y < 64 ? (((uint64_t)x ^ fill) >> y) ^ fill : fill);
}

/* clang-format off */

/* Each is X(name, expression). COPY is first, so that a zeroed rg_fn changes nothing. */
#define RG_REAL_FUNCTIONS(X)                                              \
    X(COPY, x)                                                            \
    X(ABS, fabs(x))                                                       \
    X(NEG, -x)                                                            \
    X(SIGN, x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x)                      \
    X(CEIL, ceil(x))                                                      \
    X(FLOOR, floor(x))                                                    \
    X(ROUND, rint(x))                                                     \
    X(RECIPROCAL, 1 / x)                                                  \
    X(SQUARE, x * x)                                                      \
    X(SQRT, sqrt(x))                                                      \
    X(EXP, exp(x))                                                        \
    X(EXPM1, expm1(x))                                                    \
    X(LOG, log(x))                                                        \
    X(LOG1P, log1p(x))                                                    \
    X(ERF, erf(x))                                                        \
    X(SIN, sin(x))                                                        \
    X(COS, cos(x))                                                        \
    X(TAN, tan(x))                                                        \
    X(ASIN, asin(x))                                                      \
    X(ACOS, acos(x))                                                      \
    X(ATAN, atan(x))                                                      \
    X(SINH, sinh(x))                                                      \
    X(COSH, cosh(x))                                                      \
    X(TANH, rg_tanh(x))                                                   \
    X(ASINH, asinh(x))                                                    \
    X(ACOSH, acosh(x))                                                    \
    X(ATANH, atanh(x))                                                    \
    X(IS_NAN, x != x)                                                     \
    X(IS_INF, isinf(x) && (x < 0 ? a : b) != 0)                           \
    X(CLIP, rg_clamp(x, a, b))                                            \
    X(RELU, x < 0 ? 0 : x)                                                \
    X(LEAKY_RELU, x < 0 ? a * x : x)                                      \
    X(THRESHOLDED_RELU, x > a ? x : 0)                                    \
    X(ELU, x < 0 ? a * expm1(x) : x)                                      \
    X(CELU, rg_greater(0, x) + rg_lesser(0, a * expm1(x / a)))            \
    X(SELU, b * (x > 0 ? x : a * expm1(x)))                               \
    X(SHRINK, x < -a ? x + b : x > a ? x - b : 0)                         \
    X(SIGMOID, rg_sigmoid(x))                                             \
    X(HARD_SIGMOID, rg_clamp(a * x + b, 0, 1))                            \
    X(SWISH, x * rg_sigmoid(a * x))                                       \
    X(HARD_SWISH, x * rg_clamp(x * (1.0 / 6) + 0.5, 0, 1))                \
    X(SOFTPLUS, rg_log_add_exp(x, 0))                                     \
    X(SOFTSIGN, x / (1 + fabs(x)))                                        \
    X(MISH, x * tanh(rg_log_add_exp(x, 0)))                               \
    X(GELU, rg_gelu(x))                                                   \
    X(GELU_TANH, rg_gelu_tanh(x))                                         \
    X(ADD, x + y)                                                         \
    X(SUB, x - y)                                                         \
    X(MUL, x * y)                                                         \
    X(DIV, x / y)                                                         \
    X(POW, rg_power(x, y))                                                \
    X(MOD, rg_floor_mod(x, y))                                            \
    X(FMOD, fmod(x, y))                                                   \
    X(MIN, rg_lesser(x, y))                                               \
    X(MAX, rg_greater(x, y))                                              \
    X(LOG_ADD_EXP, rg_log_add_exp(x, y))                                  \
    X(PRELU, x < 0 ? x * y : x)                                           \
    X(SWIGLU, x * rg_sigmoid(a * x) * y)                                  \
    X(GEGLU, rg_gelu(x) * y)                                              \
    X(GEGLU_TANH, rg_gelu_tanh(x) * y)                                    \
    X(EQUAL, x == y)                                                      \
    X(LESS, x < y)                                                        \
    X(LESS_OR_EQUAL, x <= y)                                              \
    X(GREATER, x > y)                                                     \
    X(GREATER_OR_EQUAL, x >= y)

/* The integer forms of functions above. Where there is none, integers go through the real one. */
#define RG_INTEGER_FORMS(X)                                               \
    X(COPY, x)                                                            \
    X(ABS, x < 0 && !is_u64 ? rg_int_negate(x) : x)                       \
    X(NEG, rg_int_negate(x))                                              \
    X(SIGN, x < 0 && !is_u64 ? -1 : x != 0)                               \
    X(SQUARE, rg_int_multiply(x, x))                                      \
    X(RELU, x < 0 && !is_u64 ? 0 : x)                                     \
    X(ADD, (int64_t)((uint64_t)x + (uint64_t)y))                          \
    X(SUB, (int64_t)((uint64_t)x - (uint64_t)y))                          \
    X(MUL, rg_int_multiply(x, y))                                         \
    X(DIV, rg_int_divide(x, y, is_u64))                                   \
    X(POW, rg_int_power(x, y, is_u64))                                    \
    X(MOD, rg_int_floor_mod(x, y, is_u64))                                \
    X(FMOD, rg_int_remainder(x, y, is_u64))                               \
    X(MIN, rg_int_less(x, y, is_u64) ? x : y)                             \
    X(MAX, rg_int_less(x, y, is_u64) ? y : x)                             \
    X(PRELU, x < 0 && !is_u64 ? rg_int_multiply(x, y) : x)                \
    X(EQUAL, x == y)                                                      \
    X(LESS, rg_int_less(x, y, is_u64))                                    \
    X(LESS_OR_EQUAL, !rg_int_less(y, x, is_u64))                          \
    X(GREATER, rg_int_less(y, x, is_u64))                                 \
    X(GREATER_OR_EQUAL, !rg_int_less(x, y, is_u64))

/* Functions of integers and bools alone. */
#define RG_BIT_FUNCTIONS(X)                                               \
    X(NOT, !x)                                                            \
    X(INVERT, ~x)                                                         \
    X(AND, x & y)                                                         \
    X(OR, x | y)                                                          \
    X(XOR, x ^ y)                                                         \
    X(SHIFT_LEFT, (uint64_t)y < 64 ? (int64_t)((uint64_t)x << y) : 0)     \
    X(SHIFT_RIGHT, rg_int_shift_right(x, y, is_u64))

#define RG_INTEGER_FUNCTIONS(X) RG_INTEGER_FORMS(X) RG_BIT_FUNCTIONS(X)

#define RG_FN_ENUMERATOR(name, expression) RG_FN_##name,
#define RG_FN_LABEL(name, expression) case RG_FN_##name:
#define RG_FN_RETURN(name, expression) case RG_FN_##name: return (expression);

typedef enum rg_fn { RG_REAL_FUNCTIONS(RG_FN_ENUMERATOR) RG_BIT_FUNCTIONS(RG_FN_ENUMERATOR) } rg_fn;

/* clang-format on */

/* A function with its parameters. */
typedef struct rg_formula {
    rg_fn fn;
    double a, b;
} rg_formula;

RG_SCALAR double rg_real_apply(rg_formula formula, double x, double y)
{
    double a = formula.a, b = formula.b;
    switch (formula.fn) {
        RG_REAL_FUNCTIONS(RG_FN_RETURN)
    default:
        return NAN;
    }
}

RG_SCALAR bool rg_fn_takes_ints(rg_fn fn)
{
    switch (fn) {
        RG_INTEGER_FUNCTIONS(RG_FN_LABEL)
        return true;
    default:
        return false;
    }
}

/* `is_u64` says that the last operand holds the bits of a u64. */
RG_SCALAR int64_t rg_int_apply(rg_fn fn, int64_t x, int64_t y, bool is_u64)
{
    switch (fn) {
        RG_INTEGER_FUNCTIONS(RG_FN_RETURN)
    default:
        return 0;
    }
}

/* Where this holds, the result of rg_int_apply means nothing and the run must fail. */
RG_SCALAR bool rg_int_divides_by_zero(rg_fn fn, int64_t x, int64_t y, bool is_u64)
{
    if (fn == RG_FN_POW)
        return x == 0 && y < 0 && !is_u64;
    return y == 0 && (fn == RG_FN_DIV || fn == RG_FN_MOD || fn == RG_FN_FMOD);
}

#endif
