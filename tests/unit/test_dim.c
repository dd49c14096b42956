/* Symbolic dimensions: one form for equal polynomials, and no claim that fails at any size. */
#include "tests/unit/support/testing.h"

#include "base/random.h"
#include "base/vec.h"
#include "ir/dim.h"

enum { LARGEST_SIZE = 6, POINTS = (LARGEST_SIZE + 1) * (LARGEST_SIZE + 1), TERMS = 12 };
#define UNDEFINED INT64_MIN

typedef enum operation { ADD, SUB, MUL, MIN, MAX, FLOOR_DIV, CEIL_DIV, MOD, BROADCAST } operation;

static rg_dim (*const symbolic[])(rg_dims *, rg_dim, rg_dim) = {
    rg_dim_add,       rg_dim_sub,      rg_dim_mul, rg_dim_min,      rg_dim_max,
    rg_dim_floor_div, rg_dim_ceil_div, rg_dim_mod, rg_dim_broadcast};

static int64_t numeric(operation op, int64_t a, int64_t b)
{
    if (a == UNDEFINED || b == UNDEFINED || rg_max(a, b) > INT32_MAX || rg_min(a, b) < INT32_MIN)
        return UNDEFINED;
    switch (op) {
    case ADD:
        return a + b;
    case SUB:
        return a - b;
    case MUL:
        return a * b;
    case MIN:
        return rg_min(a, b);
    case MAX:
        return rg_max(a, b);
    case FLOOR_DIV:
        return b ? rg_floor_div(a, b) : UNDEFINED;
    case CEIL_DIV:
        return b ? -rg_floor_div(-a, b) : UNDEFINED;
    case MOD:
        return b ? a - b * rg_floor_div(a, b) : UNDEFINED;
    default:
        return rg_min(a, b) < 0 ? UNDEFINED : a == 1 ? b : b == 1 || a == b ? a : UNDEFINED;
    }
}

/* An expression in m and n, and its value at every point of a grid. */
typedef struct sampled_term {
    rg_dim dim;
    int64_t values[POINTS];
} sampled_term;

static rg_dim size_at(void *point, rg_dim symbol)
{
    int p = *(const int *)point;
    return rg_dim_of(*rg_dim_name(symbol) == 'm' ? p / (LARGEST_SIZE + 1) : p % (LARGEST_SIZE + 1));
}

static void grow_terms(rg_dims *dims, rg_random *random, sampled_term *terms)
{
    enum { SYMBOLS = 2, LEAVES = 4 };
    for (int i = 0; i < LEAVES; i++) {
        rg_dim dim = terms[i].dim = i < SYMBOLS ? rg_dim_symbol(dims, i ? "n" : "m")
                                                : rg_dim_of(rg_random_below(random, 9) - 2);
        for (int p = 0; p < POINTS; p++)
            terms[i].values[p] = (i < SYMBOLS ? size_at(&p, dim) : dim).number;
    }
    for (int i = LEAVES; i < TERMS; i++) {
        operation op = (operation)rg_random_below(random, RG_COUNT(symbolic));
        const sampled_term *x = &terms[rg_random_below(random, i)],
                           *y = &terms[rg_random_below(random, i)];
        terms[i].dim = symbolic[op](dims, x->dim, y->dim);
        for (int p = 0; p < POINTS; p++)
            terms[i].values[p] = numeric(op, x->values[p], y->values[p]);
    }
}

static const char *text_of(rg_arena *arena, rg_dim dim)
{
    rg_text text = {.arena = arena};
    rg_dim_print(&text, dim);
    return rg_text_string(&text);
}

/* Returns at how many points the expression was compared. */
static int check_values(rg_arena *arena, rg_dims *dims, const sampled_term *t)
{
    int compared = 0;
    for (int p = 0; p < POINTS && rg_dim_is_known(t->dim); p++) {
        if (t->values[p] == UNDEFINED)
            continue;
        if (!rg_dim_is(rg_dim_substitute(dims, t->dim, size_at, &p), t->values[p]))
            fail_msg("%s is not %d at point %d", text_of(arena, t->dim), (int)t->values[p], p);
        compared++;
    }
    return compared;
}

/* Returns whether an order was claimed. */
static bool check_claims(rg_arena *arena, rg_dims *dims, const sampled_term *x,
                         const sampled_term *y)
{
    bool less = rg_dim_less(dims, x->dim, y->dim), at_most = rg_dim_at_most(dims, x->dim, y->dim);
    bool differs = rg_dim_differs(dims, x->dim, y->dim);
    for (int p = 0; p < POINTS; p++) {
        int64_t a = x->values[p], b = y->values[p];
        if (a != UNDEFINED && b != UNDEFINED &&
            ((less && a >= b) || (at_most && a > b) || (differs && a == b)))
            fail_msg("%s and %s at point %d", text_of(arena, x->dim), text_of(arena, y->dim), p);
    }
    return at_most;
}

static void values_and_comparisons_hold_at_every_size(void **state)
{
    enum { ROUNDS = 600 };
    rg_dims *dims = rg_dims_new(*state);
    rg_random random = {1};
    int compared = 0, ordered = 0;
    for (int round = 0; round < ROUNDS; round++) {
        sampled_term terms[TERMS];
        grow_terms(dims, &random, terms);
        for (int i = 0; i < TERMS; i++) {
            compared += check_values(*state, dims, &terms[i]);
            for (int j = 0; j < TERMS; j++)
                ordered += check_claims(*state, dims, &terms[i], &terms[j]);
        }
    }
    assert_true(compared > ROUNDS * TERMS * POINTS / 2);
    assert_true(ordered > ROUNDS * TERMS * 2);
}

static void equal_polynomials_are_one_object(void **state)
{
    rg_dims *d = rg_dims_new(*state);
    rg_dim m = rg_dim_symbol(d, "m"), n = rg_dim_symbol(d, "n"), twelve = rg_dim_of(12);
    rg_dim squares = rg_dim_sub(d, rg_dim_mul(d, m, m), rg_dim_mul(d, n, n));
    assert_true(rg_dim_equal(rg_dim_mul(d, rg_dim_add(d, n, m), rg_dim_sub(d, m, n)), squares));
    assert_true(rg_dim_is(rg_dim_sub(d, squares, squares), 0));

    rg_dim count = rg_dim_mul(d, rg_dim_mul(d, m, twelve), n);
    assert_true(rg_dim_equal(rg_dim_floor_div(d, count, rg_dim_mul(d, n, twelve)), m));
    assert_true(rg_dim_is(rg_dim_mod(d, count, rg_dim_of(4)), 0));
    assert_true(rg_dim_equal(rg_dim_min(d, m, n), rg_dim_min(d, n, m)));
}

static void nothing_is_true_of_the_unknown(void **state)
{
    rg_dims *d = rg_dims_new(*state);
    rg_dim unknown = RG_UNKNOWN_DIM, m = rg_dim_symbol(d, "m"), huge = rg_dim_of(INT64_MAX / 2);
    assert_false(rg_dim_equal(unknown, unknown));
    assert_false(rg_dim_at_most(d, unknown, unknown));
    assert_false(rg_dim_differs(d, unknown, m));
    assert_false(rg_dim_equal(rg_dim_fresh(d), rg_dim_fresh(d)));
    assert_false(rg_dim_is_known(rg_dim_mul(d, huge, huge)));
    assert_false(rg_dim_is_known(rg_dim_mul(d, rg_dim_mul(d, m, huge), huge)));

    rg_dim power = m;
    for (int i = 0; i < 10; i++)
        power = rg_dim_mul(d, power, rg_dim_add(d, power, rg_dim_of(1)));
    assert_false(rg_dim_is_known(power));
}

static void a_learned_equality_reaches_inside_expressions(void **state)
{
    rg_dims *d = rg_dims_new(*state);
    rg_dim m = rg_dim_symbol(d, "m"), fresh = rg_dim_fresh(d), two = rg_dim_of(2);
    rg_dim half = rg_dim_floor_div(d, fresh, two);
    rg_dims_learn_equal(d, fresh, rg_dim_mul(d, m, two));
    assert_true(rg_dim_has_fresh(half));
    assert_true(rg_dim_equal(rg_dim_resolve(d, half), m));
}

static void expressions_print_unambiguously(void **state)
{
    rg_dims *d = rg_dims_new(*state);
    rg_dim seq = rg_dim_symbol(d, "seq"), two = rg_dim_of(2);
    rg_dim half = rg_dim_ceil_div(d, seq, two);
    assert_string_equal(text_of(*state, half), "(seq+1)/2");
    assert_string_equal(text_of(*state, rg_dim_mul(d, half, two)), "2*((seq+1)/2)");
    assert_string_equal(text_of(*state, rg_dim_sub(d, two, seq)), "-seq+2");
    assert_string_equal(text_of(*state, RG_UNKNOWN_DIM), "?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(values_and_comparisons_hold_at_every_size),
        ARENA_TEST(equal_polynomials_are_one_object),
        ARENA_TEST(nothing_is_true_of_the_unknown),
        ARENA_TEST(a_learned_equality_reaches_inside_expressions),
        ARENA_TEST(expressions_print_unambiguously),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
