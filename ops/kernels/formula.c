#include "ops/kernels/formula.h"

#include "ir/elements.h"
#include "ops/kernels/walk.h"

/* One loop for each function, so that the choice is made outside it and it can be vectorized. */
#define LOOP(name, expression)              \
    case RG_FN_##name:                      \
        for (int64_t i = 0; i < count; i++) \
            xs[i] = (expression);           \
        break;
#define x (xs[i])
#define y (ys[i])

void rg_apply_reals(rg_formula formula, double *restrict xs, const double *restrict ys,
                    int64_t count)
{
    double a = formula.a, b = formula.b;
    switch (formula.fn) {
        RG_REAL_FUNCTIONS(LOOP)
    default:
        break;
    }
}

bool rg_apply_ints(rg_fn fn, bool is_u64, int64_t *restrict xs, const int64_t *restrict ys,
                   int64_t count)
{
    for (int64_t i = 0; ys && i < count; i++)
        if (rg_int_divides_by_zero(fn, x, y, is_u64))
            return false;
    switch (fn) {
        RG_INTEGER_FUNCTIONS(LOOP) /* NOLINT(*NullDereference): binary functions have `ys` */
    default:
        break;
    }
    return true;
}

#undef x
#undef y

static void walk_reals(rg_walk *walk, rg_formula formula, const rg_tensor *x, const rg_tensor *y,
                       rg_tensor *to)
{
    double xs[RG_RUN], ys[RG_RUN];
    int64_t held_offset = -1, held_length = 0; /* a scalar or a short row is loaded only once */
    for (rg_walk_start(walk); walk->length; rg_walk_next(walk)) {
        rg_load_reals(x, walk->offset[1], walk->step[1], walk->length, xs);
        if (y && (walk->offset[2] != held_offset || walk->length > held_length)) {
            held_offset = walk->offset[2];
            held_length = walk->length;
            rg_load_reals(y, held_offset, walk->step[2], held_length, ys);
        }
        rg_apply_reals(formula, xs, y ? ys : NULL, walk->length);
        rg_store_reals(to, walk->offset[0], walk->step[0], walk->length, xs);
    }
}

static bool walk_ints(rg_walk *walk, rg_fn fn, const rg_tensor *x, const rg_tensor *y,
                      rg_tensor *to)
{
    int64_t xs[RG_RUN], ys[RG_RUN];
    bool is_u64 = (y ? y : x)->dtype == RG_U64;
    for (rg_walk_start(walk); walk->length; rg_walk_next(walk)) {
        rg_load_ints(x, walk->offset[1], walk->step[1], walk->length, xs);
        if (y)
            rg_load_ints(y, walk->offset[2], walk->step[2], walk->length, ys);
        if (!rg_apply_ints(fn, is_u64, xs, y ? ys : NULL, walk->length))
            return false;
        rg_store_ints(to, walk->offset[0], walk->step[0], walk->length, xs);
    }
    return true;
}

bool rg_apply(rg_formula formula, const rg_tensor *x, const rg_tensor *y, rg_tensor *to)
{
    rg_walk walk;
    rg_walk_init(&walk, rg_tensor_dims(to), RG_RUN);
    rg_walk_add_broadcast(&walk, rg_tensor_dims(to));
    rg_walk_add_broadcast(&walk, rg_tensor_dims(x));
    if (y)
        rg_walk_add_broadcast(&walk, rg_tensor_dims(y));

    bool any_float = rg_dtype_is_float(x->dtype) || (y && rg_dtype_is_float(y->dtype));
    if (!any_float && rg_fn_takes_ints(formula.fn))
        return walk_ints(&walk, formula.fn, x, y, to);
    walk_reals(&walk, formula, x, y, to);
    return true;
}

int64_t rg_int_highest(rg_dtype dtype)
{
    if (dtype == RG_BOOL)
        return 1;
    return (int64_t)(UINT64_MAX >> (64 - rg_dtype_bits(dtype) + rg_dtype_is_signed(dtype)));
}

int64_t rg_int_lowest(rg_dtype dtype)
{
    return rg_dtype_is_signed(dtype) ? ~rg_int_highest(dtype) : 0;
}
