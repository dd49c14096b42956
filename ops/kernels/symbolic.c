#include "ops/kernels/symbolic.h"

#include "ir/elements.h"
#include "ops/kernels/walk.h"

int rg_symbolic_count(const rg_infer *in)
{
    if (!rg_infer_has_output(in, 0))
        return 0;
    rg_type type = in->outputs[0].type;
    if (!rg_dtype_is_integer(type.dtype) && type.dtype != RG_BOOL)
        return 0;
    int64_t count = rg_shape_static_count(type.shape);
    return count > 0 && count <= RG_MAX_CONTENTS ? (int)count : 0;
}

rg_shape rg_symbolic_operand(rg_infer *in, int index)
{
    rg_shape list = rg_shape_new(in->arena, rg_symbolic_count(in));
    rg_shape contents = rg_infer_contents(in, index);
    rg_ints from, to;
    if (!rg_shape_has_rank(contents) ||
        !rg_shape_to_ints(in->arena, rg_infer_shape(in, index), &from) ||
        !rg_shape_to_ints(in->arena, in->outputs[0].type.shape, &to))
        return list;

    rg_walk walk;
    rg_walk_init(&walk, to, 1);
    rg_walk_add_broadcast(&walk, from);
    rg_dim *next = list.dims;
    for (rg_walk_start(&walk); walk.length; rg_walk_next(&walk))
        *next++ = contents.dims[walk.offset[0]];
    return list;
}

static int64_t wrap(int64_t number, rg_dtype dtype)
{
    int64_t storage = 0;
    rg_tensor one = {.dtype = dtype, .count = 1, .data = &storage};
    rg_tensor_set_int(&one, 0, number);
    return rg_tensor_int(&one, 0);
}

static bool is_natural(rg_dims *dims, rg_dim x)
{
    return rg_dim_at_most(dims, rg_dim_of(0), x);
}

typedef struct overflow_test {
    rg_dims *dims;
    rg_dim expression;
    rg_dtype dtype;
    rg_dim longest; /* the one symbol that is long; if unknown, all are fairly so */
    bool fits;
} overflow_test;

static rg_dim tried_size(void *context, rg_dim symbol)
{
    const overflow_test *t = context;
    if (!rg_dim_is_known(t->longest))
        return rg_dim_of(1 << 16);
    if (!rg_dim_equal(symbol, t->longest))
        return rg_dim_of(1);
    return rg_dim_of(rg_dtype_bits(t->dtype) == 32 ? 1 << 29 : INT32_MAX);
}

static rg_dim try_sizes(void *context, rg_dim longest)
{
    overflow_test *t = context;
    t->longest = longest;
    rg_dim result = rg_dim_substitute(t->dims, t->expression, tried_size, t);
    t->fits &= rg_dim_is_number(result) && wrap(result.number, t->dtype) == result.number;
    return longest;
}

/* `x` unless it may wrap around in this type, as a hash does, or a sentinel such as INT64_MAX with
 * something added. It must fit with any one axis as long as docs/limits.md allows, and with all of
 * them at 65,536. */
static rg_dim fitted(rg_dims *dims, rg_dim x, rg_dtype dtype)
{
    if (rg_dim_is_number(x))
        return rg_dim_of(wrap(x.number, dtype));
    if (!rg_dim_is_known(x) || rg_dtype_bits(dtype) < 32 ||
        (!rg_dtype_is_signed(dtype) && !is_natural(dims, x)))
        return RG_UNKNOWN_DIM;
    overflow_test t = {.dims = dims, .expression = x, .dtype = dtype, .fits = true};
    try_sizes(&t, RG_UNKNOWN_DIM);
    rg_dim_substitute(dims, x, try_sizes, &t);
    return t.fits ? x : RG_UNKNOWN_DIM;
}

static rg_dim verdict(bool certainly, bool certainly_not)
{
    return certainly || certainly_not ? rg_dim_of(certainly) : RG_UNKNOWN_DIM;
}

static rg_dim negated(rg_dims *dims, rg_dim x)
{
    return rg_dim_sub(dims, rg_dim_of(0), x);
}

/* 1 if x >= 0, else -1 if x <= 0. */
static rg_dim sign_of(rg_dims *dims, rg_dim x)
{
    if (is_natural(dims, x))
        return rg_dim_of(1);
    return rg_dim_at_most(dims, x, rg_dim_of(0)) ? rg_dim_of(-1) : RG_UNKNOWN_DIM;
}

static rg_dim magnitude(rg_dims *dims, rg_dim x)
{
    return rg_dim_mul(dims, sign_of(dims, x), x);
}

static rg_dim truncated_quotient(rg_dims *dims, rg_dim x, rg_dim y)
{
    if (rg_dim_is(rg_dim_mod(dims, x, y), 0))
        return rg_dim_floor_div(dims, x, y);
    return rg_dim_mul(dims, rg_dim_mul(dims, sign_of(dims, x), sign_of(dims, y)),
                      rg_dim_floor_div(dims, magnitude(dims, x), magnitude(dims, y)));
}

static rg_dim arithmetic(rg_dims *dims, rg_fn fn, rg_dim x, rg_dim y)
{
    switch (fn) {
    case RG_FN_COPY:
        return x;
    case RG_FN_NEG:
        return negated(dims, x);
    case RG_FN_ABS:
        return rg_dim_max(dims, x, negated(dims, x));
    case RG_FN_RELU:
        return rg_dim_max(dims, x, rg_dim_of(0));
    case RG_FN_SQUARE:
        return rg_dim_mul(dims, x, x);
    case RG_FN_ADD:
        return rg_dim_add(dims, x, y);
    case RG_FN_SUB:
        return rg_dim_sub(dims, x, y);
    case RG_FN_MUL:
        return rg_dim_mul(dims, x, y);
    case RG_FN_DIV:
        return truncated_quotient(dims, x, y);
    case RG_FN_MOD:
        return rg_dim_mod(dims, x, y);
    case RG_FN_FMOD:
        return rg_dim_mul(dims, sign_of(dims, x),
                          rg_dim_mod(dims, magnitude(dims, x), magnitude(dims, y)));
    case RG_FN_MIN:
        return rg_dim_min(dims, x, y);
    case RG_FN_MAX:
        return rg_dim_max(dims, x, y);
    default:
        return RG_UNKNOWN_DIM;
    }
}

/* A bool is a number or unknown, and one operand may decide the result alone. */
static rg_dim logic(rg_fn fn, rg_dim x, rg_dim y)
{
    return verdict(fn == RG_FN_OR && (rg_dim_is(x, 1) || rg_dim_is(y, 1)),
                   fn == RG_FN_AND && (rg_dim_is(x, 0) || rg_dim_is(y, 0)));
}

rg_dim rg_symbolic_apply(rg_dims *dims, rg_fn fn, rg_dtype dtype, rg_dim x, rg_dim y)
{
    bool is_u64 = dtype == RG_U64;
    if (!rg_fn_takes_ints(fn) ||
        (rg_dim_is_number(y) &&
         rg_int_divides_by_zero(fn, rg_dim_is_number(x) ? x.number : 0, y.number, is_u64)))
        return RG_UNKNOWN_DIM;
    if (rg_dim_is_number(x) && rg_dim_is_number(y))
        return rg_dim_of(wrap(rg_int_apply(fn, x.number, y.number, is_u64), dtype));
    if (dtype == RG_BOOL)
        return logic(fn, x, y);
    if (!rg_dtype_is_signed(dtype))
        return RG_UNKNOWN_DIM;

    switch (fn) {
    case RG_FN_EQUAL:
        return verdict(rg_dim_equal(x, y), rg_dim_differs(dims, x, y));
    case RG_FN_LESS:
        return verdict(rg_dim_less(dims, x, y), rg_dim_at_most(dims, y, x));
    case RG_FN_LESS_OR_EQUAL:
        return verdict(rg_dim_at_most(dims, x, y), rg_dim_less(dims, y, x));
    case RG_FN_GREATER:
        return verdict(rg_dim_less(dims, y, x), rg_dim_at_most(dims, x, y));
    case RG_FN_GREATER_OR_EQUAL:
        return verdict(rg_dim_at_most(dims, y, x), rg_dim_less(dims, x, y));
    default:
        return fitted(dims, arithmetic(dims, fn, x, y), dtype);
    }
}

rg_dim rg_symbolic_cast(rg_dims *dims, rg_dim x, rg_dtype from, rg_dtype to)
{
    if (to == RG_BOOL)
        return verdict(rg_dim_differs(dims, x, rg_dim_of(0)), rg_dim_is(x, 0));
    return from == to ? x : fitted(dims, x, to);
}
