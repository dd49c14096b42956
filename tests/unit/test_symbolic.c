#include "support/testing.h"

#include "base/random.h"
#include "base/vec.h"
#include "ops/kernels/symbolic.h"

enum { SYMBOLS = 2, POINTS = 8, TERMS = 14 };

static const int64_t sizes[POINTS][SYMBOLS] = {{0, 0}, {0, 3}, {1, 1},  {2, 0},
                                               {2, 7}, {5, 5}, {12, 4}, {9, 31}};

/* An expression, and what running it gives at each point; nothing after a division by zero. */
typedef struct wrapping_term {
    rg_dim dim;
    int64_t values[POINTS];
    bool fails[POINTS];
} wrapping_term;

static rg_dim size_at(void *point, rg_dim symbol)
{
    return rg_dim_of(((const int64_t *)point)[rg_dim_name(symbol)[0] - 'm']);
}

static wrapping_term leaf(rg_dims *dims, int index, rg_random *random)
{
    wrapping_term t = {index < SYMBOLS ? rg_dim_symbol(dims, index ? "n" : "m")
                                       : rg_dim_of(rg_random_below(random, 11) - 5)};
    for (int p = 0; p < POINTS; p++)
        t.values[p] = index < SYMBOLS ? sizes[p][index] : t.dim.number;
    return t;
}

static wrapping_term combine(rg_dims *dims, rg_fn fn, const wrapping_term *x,
                             const wrapping_term *y)
{
    wrapping_term t = {rg_symbolic_apply(dims, fn, RG_I64, x->dim, y->dim)};
    for (int p = 0; p < POINTS; p++) {
        t.values[p] = rg_int_apply(fn, x->values[p], y->values[p], false);
        t.fails[p] = x->fails[p] || y->fails[p] ||
                     rg_int_divides_by_zero(fn, x->values[p], y->values[p], false);
    }
    return t;
}

static void what_is_inferred_holds_at_every_size(void **state)
{
    static const rg_fn functions[] = {
        RG_FN_ADD, RG_FN_SUB,  RG_FN_MUL,   RG_FN_DIV,  RG_FN_MOD,     RG_FN_FMOD,
        RG_FN_MIN, RG_FN_MAX,  RG_FN_NEG,   RG_FN_ABS,  RG_FN_GREATER, RG_FN_GREATER_OR_EQUAL,
        RG_FN_DIV, RG_FN_RELU, RG_FN_EQUAL, RG_FN_LESS, RG_FN_SQUARE,  RG_FN_LESS_OR_EQUAL};
    rg_dims *dims = rg_dims_new(*state);
    rg_random random = {1};
    int checked = 0;
    for (int round = 0; round < 2000; round++) {
        wrapping_term terms[TERMS];
        for (int i = 0; i < SYMBOLS + 2; i++)
            terms[i] = leaf(dims, i, &random);
        for (int i = SYMBOLS + 2; i < TERMS; i++) {
            rg_fn fn = functions[rg_random_below(&random, RG_COUNT(functions))];
            const wrapping_term *x = &terms[rg_random_below(&random, i)];
            terms[i] = combine(dims, fn, x, &terms[rg_random_below(&random, i)]);
            for (int p = 0; p < POINTS; p++) {
                rg_dim got = rg_dim_substitute(dims, terms[i].dim, size_at, (void *)sizes[p]);
                if (terms[i].fails[p] || !rg_dim_is_known(got))
                    continue;
                assert_int_equal(got.number, terms[i].values[p]);
                checked += !rg_dim_is_number(terms[i].dim);
            }
        }
    }
    assert_true(checked > 20000);
}

static void sizes_decide_comparisons_and_divide(void **state)
{
    rg_dims *dims = rg_dims_new(*state);
    rg_dim n = rg_dim_symbol(dims, "n"), zero = rg_dim_of(0);
    assert_true(rg_dim_is(rg_symbolic_apply(dims, RG_FN_EQUAL, RG_I64, n, rg_dim_of(-1)), 0));
    assert_true(rg_dim_is(rg_symbolic_apply(dims, RG_FN_LESS, RG_I64, n, zero), 0));
    assert_false(rg_dim_is_known(rg_symbolic_apply(dims, RG_FN_GREATER, RG_I64, n, zero)));
    assert_true(rg_dim_equal(rg_symbolic_apply(dims, RG_FN_ABS, RG_I64, n, zero), n));

    rg_dim many = rg_dim_mul(dims, n, rg_dim_of(12));
    assert_true(rg_dim_equal(rg_symbolic_apply(dims, RG_FN_DIV, RG_I64, many, rg_dim_of(12)), n));
    assert_true(rg_dim_equal(rg_symbolic_apply(dims, RG_FN_DIV, RG_I64, n, rg_dim_of(2)),
                             rg_dim_floor_div(dims, n, rg_dim_of(2))));
    assert_false(rg_dim_is_known(rg_symbolic_apply(dims, RG_FN_DIV, RG_I64, n, zero)));
}

static void what_may_wrap_is_unknown(void **state)
{
    rg_dims *dims = rg_dims_new(*state);
    rg_dim n = rg_dim_symbol(dims, "n");
    assert_true(rg_dim_equal(rg_symbolic_cast(dims, n, RG_I64, RG_I32), n));
    assert_true(rg_dim_is(rg_symbolic_cast(dims, rg_dim_of(200), RG_I64, RG_I8), -56));
    assert_false(rg_dim_is_known(rg_symbolic_cast(dims, n, RG_I64, RG_I16)));
    assert_false(rg_dim_is_known(rg_symbolic_cast(dims, n, RG_I64, RG_BOOL)));

    rg_dim before = rg_dim_sub(dims, n, rg_dim_of(1)),
           hash = rg_dim_mul(dims, n, rg_dim_of(1 << 30));
    assert_false(rg_dim_is_known(rg_symbolic_cast(dims, before, RG_I64, RG_U32)));
    assert_false(rg_dim_is_known(rg_symbolic_cast(dims, hash, RG_I64, RG_I32)));
    assert_false(
        rg_dim_is_known(rg_symbolic_apply(dims, RG_FN_ADD, RG_I64, n, rg_dim_of(INT64_MAX))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(what_is_inferred_holds_at_every_size),
        ARENA_TEST(sizes_decide_comparisons_and_divide),
        ARENA_TEST(what_may_wrap_is_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
