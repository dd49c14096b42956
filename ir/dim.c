/* Arithmetic on symbolic integers, and what can be proved about their order. */
#include "ir/polynomial.h"

static bool both_numbers(rg_dim a, rg_dim b)
{
    return rg_dim_is_number(a) && rg_dim_is_number(b);
}

static rg_dim add_multiple(rg_dims *dims, rg_dim a, int64_t factor, rg_dim b)
{
    rg_sum sum, other;
    rg_sum_set(&sum, a);
    rg_sum_set(&other, b);
    rg_sum_add_product(&sum, &(rg_term){.coefficient = factor}, &other);
    return rg_sum_intern(dims, &sum);
}

rg_dim rg_dim_add(rg_dims *dims, rg_dim a, rg_dim b)
{
    int64_t sum;
    if (both_numbers(a, b))
        return rg_checked_add(a.number, b.number, &sum) ? rg_dim_of(sum) : RG_UNKNOWN_DIM;
    return add_multiple(dims, a, 1, b);
}

rg_dim rg_dim_sub(rg_dims *dims, rg_dim a, rg_dim b)
{
    int64_t difference;
    if (!both_numbers(a, b))
        return add_multiple(dims, a, -1, b);
    return __builtin_sub_overflow(a.number, b.number, &difference) ? RG_UNKNOWN_DIM
                                                                   : rg_dim_of(difference);
}

rg_dim rg_dim_mul(rg_dims *dims, rg_dim a, rg_dim b)
{
    int64_t number;
    if (both_numbers(a, b))
        return rg_checked_mul(a.number, b.number, &number) ? rg_dim_of(number) : RG_UNKNOWN_DIM;
    if (rg_dim_is(a, 0) || rg_dim_is(b, 1))
        return a;
    if (rg_dim_is(b, 0) || rg_dim_is(a, 1))
        return b;

    rg_sum left, right, product;
    rg_sum_set(&left, a);
    rg_sum_set(&right, b);
    rg_sum_set(&product, left.is_unknown ? a : rg_dim_of(0));
    for (int i = 0; i < left.count; i++)
        rg_sum_add_product(&product, &left.terms[i], &right);
    return rg_sum_intern(dims, &product);
}

/* ---- Order ---- */

static bool is_nonnegative(rg_dims *dims, rg_dim dim, int depth);

/* Whether `dim` stays non-negative when the atom of a linear term is replaced by `bound`. */
static bool holds_with(rg_dims *dims, rg_dim dim, const rg_term *term, rg_dim bound, int depth)
{
    rg_dim change = rg_dim_sub(dims, bound, term->atoms[0]->alone);
    return is_nonnegative(dims, add_multiple(dims, dim, term->coefficient, change), depth - 1);
}

static bool follows_from_term(rg_dims *dims, rg_dim dim, const rg_term *term, int depth)
{
    const rg_atom *atom = term->atoms[0];
    if (atom->kind == RG_ATOM_DIV)
        return term->coefficient < 0 && rg_dim_least(atom->a) >= 0 && rg_dim_least(atom->b) >= 0 &&
               holds_with(dims, dim, term, atom->a, depth);
    if (atom->kind != RG_ATOM_MIN && atom->kind != RG_ATOM_MAX)
        return false;

    /* Either operand bounds a minimum from above; from below it takes both. */
    bool either = (atom->kind == RG_ATOM_MIN) == (term->coefficient < 0);
    bool first = holds_with(dims, dim, term, atom->a, depth);
    return first == either ? first : holds_with(dims, dim, term, atom->b, depth);
}

static bool is_nonnegative(rg_dims *dims, rg_dim dim, int depth)
{
    if (rg_dim_range(dim).low >= 0)
        return true;
    if (dim.kind != RG_DIM_SYMBOLIC || depth == 0)
        return false;
    for (int i = 0; i < dim.polynomial->count; i++) {
        const rg_term *term = &dim.polynomial->terms[i];
        if (term->degree == 1 && follows_from_term(dims, dim, term, depth))
            return true;
    }
    return false;
}

static bool has_operations(rg_dim dim)
{
    for (int i = 0; dim.kind == RG_DIM_SYMBOLIC && i < dim.polynomial->count; i++) {
        const rg_term *term = &dim.polynomial->terms[i];
        if (term->degree == 1 && term->atoms[0]->kind != RG_ATOM_NAMED &&
            term->atoms[0]->kind != RG_ATOM_FRESH)
            return true;
    }
    return false;
}

/* Against a number no term can cancel, so only an operation could prove more than the ranges do. */
static bool ranges_decide(rg_dim a, rg_dim b)
{
    return (rg_dim_is_number(a) && !has_operations(b)) ||
           (rg_dim_is_number(b) && !has_operations(a));
}

enum { PROOF_DEPTH = 3 };

bool rg_dim_at_most(rg_dims *dims, rg_dim a, rg_dim b)
{
    if (!rg_dim_is_known(a) || !rg_dim_is_known(b))
        return false;
    return rg_dim_range(a).high <= rg_dim_range(b).low ||
           (!ranges_decide(a, b) && is_nonnegative(dims, rg_dim_sub(dims, b, a), PROOF_DEPTH));
}

bool rg_dim_less(rg_dims *dims, rg_dim a, rg_dim b)
{
    return rg_dim_range(a).high < rg_dim_range(b).low ||
           rg_dim_at_most(dims, rg_dim_add(dims, a, rg_dim_of(1)), b);
}

bool rg_dim_differs(rg_dims *dims, rg_dim a, rg_dim b)
{
    if (both_numbers(a, b))
        return a.number != b.number;
    return !rg_dim_equal(a, b) && (rg_dim_less(dims, a, b) || rg_dim_less(dims, b, a));
}

rg_dim rg_dim_min(rg_dims *dims, rg_dim a, rg_dim b)
{
    if (rg_dim_at_most(dims, a, b))
        return a;
    if (rg_dim_at_most(dims, b, a))
        return b;
    return rg_dim_operation(dims, RG_ATOM_MIN, a, b);
}

rg_dim rg_dim_max(rg_dims *dims, rg_dim a, rg_dim b)
{
    if (rg_dim_at_most(dims, a, b))
        return b;
    if (rg_dim_at_most(dims, b, a))
        return a;
    return rg_dim_operation(dims, RG_ATOM_MAX, a, b);
}

/* ---- Division ---- */

rg_dim rg_dim_exact_div(rg_dims *dims, rg_dim a, rg_dim b)
{
    rg_sum rest, divisor, quotient;
    rg_sum_set(&rest, a);
    rg_sum_set(&divisor, b);
    rg_sum_set(&quotient, rg_dim_of(0));
    while (rest.count > 0 && !rest.is_unknown && !quotient.is_unknown) {
        rg_term term;
        if (divisor.count == 0 || !rg_term_divide(&rest.terms[0], &divisor.terms[0], &term))
            return RG_UNKNOWN_DIM;
        rg_sum_add_term(&quotient, term);
        term.coefficient = -term.coefficient;
        rg_sum_add_product(&rest, &term, &divisor);
    }
    return rest.is_unknown ? RG_UNKNOWN_DIM : rg_sum_intern(dims, &quotient);
}

/* Cancels what all terms of both have in common, which leaves their quotient as it is. */
static void cancel_common_factor(rg_dims *dims, rg_dim *a, rg_dim *b)
{
    rg_sum top, bottom;
    rg_sum_set(&top, *a);
    rg_sum_set(&bottom, *b);
    for (int i = -1; bottom.count > 0 && i < bottom.terms[0].degree; i++) {
        rg_dim factor = i < 0 ? rg_dim_of(rg_sum_gcd(&top, rg_sum_gcd(&bottom, 0)))
                              : bottom.terms[0].atoms[i]->alone;
        rg_dim x = rg_dim_exact_div(dims, *a, factor), y = rg_dim_exact_div(dims, *b, factor);
        if (rg_dim_is_known(x) && rg_dim_is_known(y)) {
            *a = x;
            *b = y;
        }
    }
}

/* Takes the whole multiples of a positive `divisor` out of *a, and returns how many they were. */
static rg_dim take_multiples(rg_dims *dims, rg_dim *a, int64_t divisor)
{
    rg_sum all, whole;
    rg_sum_set(&all, *a);
    rg_sum_set(&whole, all.is_unknown ? *a : rg_dim_of(0));
    for (int i = 0; i < all.count; i++) {
        rg_term term = all.terms[i];
        if (term.degree > 0 && term.coefficient % divisor != 0)
            continue;
        term.coefficient = rg_floor_div(term.coefficient, divisor);
        rg_sum_add_term(&whole, term);
    }
    rg_dim multiples = rg_sum_intern(dims, &whole);
    *a = add_multiple(dims, *a, -divisor, multiples);
    return multiples;
}

static bool is_below(rg_dims *dims, rg_dim a, rg_dim b)
{
    return rg_dim_range(a).low >= 0 && rg_dim_less(dims, a, b);
}

rg_dim rg_dim_floor_div(rg_dims *dims, rg_dim a, rg_dim b)
{
    if (rg_dim_is(b, 0) || (rg_dim_is(a, INT64_MIN) && rg_dim_is(b, -1)))
        return RG_UNKNOWN_DIM;
    if (both_numbers(a, b))
        return rg_dim_of(rg_floor_div(a.number, b.number));
    rg_dim exact = rg_dim_exact_div(dims, a, b);
    if (rg_dim_is_known(exact))
        return exact;

    cancel_common_factor(dims, &a, &b);
    rg_dim whole = rg_dim_of(0);
    if (rg_dim_is_number(b) && b.number > 0)
        whole = take_multiples(dims, &a, b.number);
    if (is_below(dims, a, b))
        return whole;
    return rg_dim_add(dims, whole, rg_dim_operation(dims, RG_ATOM_DIV, a, b));
}

rg_dim rg_dim_ceil_div(rg_dims *dims, rg_dim a, rg_dim b)
{
    rg_dim zero = rg_dim_of(0);
    if (!both_numbers(a, b) && rg_dim_range(b).low >= 0)
        return rg_dim_floor_div(dims, rg_dim_add(dims, a, rg_dim_sub(dims, b, rg_dim_of(1))), b);
    return rg_dim_sub(dims, zero, rg_dim_floor_div(dims, rg_dim_sub(dims, zero, a), b));
}

rg_dim rg_dim_mod(rg_dims *dims, rg_dim a, rg_dim b)
{
    if (both_numbers(a, b) || rg_dim_range(b).low < 0 || rg_dim_is(b, 0))
        return rg_dim_sub(dims, a, rg_dim_mul(dims, b, rg_dim_floor_div(dims, a, b)));
    if (rg_dim_is_known(rg_dim_exact_div(dims, a, b)))
        return rg_dim_of(0);
    if (rg_dim_is_number(b))
        take_multiples(dims, &a, b.number);
    if (is_below(dims, a, b))
        return a;
    return rg_dim_operation(dims, RG_ATOM_MOD, a, b);
}

int rg_dim_factors(rg_dims *dims, rg_dim dim, rg_dim factors[RG_MAX_FACTORS])
{
    if (dim.kind != RG_DIM_SYMBOLIC)
        return 0;
    int count = 0;
    const rg_term *term = dim.polynomial->terms;
    for (int i = 0; i < term->degree; i++) {
        rg_dim rest = rg_dim_exact_div(dims, dim, term->atoms[i]->alone);
        if (rg_dim_is_known(rest)) {
            factors[count++] = term->atoms[i]->alone;
            dim = rest;
        }
    }
    if (dim.kind == RG_DIM_SYMBOLIC) {
        rg_sum sum;
        rg_sum_set(&sum, dim);
        factors[count++] = rg_dim_exact_div(dims, dim, rg_dim_of(rg_sum_gcd(&sum, 0)));
    }
    return count;
}

/* ---- Broadcasting ---- */

static bool cannot_be_one(rg_dim dim)
{
    return rg_dim_range(dim).low > 1 || rg_dim_range(dim).high < 1;
}

static const rg_atom *as_broadcast(rg_dim dim)
{
    const rg_atom *atom = rg_dim_atom(dim);
    return atom && atom->kind == RG_ATOM_BROADCAST ? atom : NULL;
}

bool rg_dim_fits(rg_dims *dims, rg_dim size, rg_dim room)
{
    if (rg_dim_is(size, 1) || rg_dim_equal(size, room) ||
        rg_dim_equal(rg_dim_learned_operation(dims, RG_ATOM_BROADCAST, size, room), room))
        return true;
    const rg_atom *atom = as_broadcast(size);
    if (atom)
        return rg_dim_fits(dims, atom->a, room) && rg_dim_fits(dims, atom->b, room);
    atom = as_broadcast(room);
    return atom && (rg_dim_fits(dims, size, atom->a) || rg_dim_fits(dims, size, atom->b));
}

/* Whether `other` is 1 wherever `dim` is. If the two broadcast at all, the result is then `dim`. */
static bool absorbs(rg_dims *dims, rg_dim dim, rg_dim other)
{
    if (rg_dim_fits(dims, other, dim))
        return true;
    const rg_atom *atom = as_broadcast(other);
    if (atom)
        return absorbs(dims, dim, atom->a) && absorbs(dims, dim, atom->b);
    atom = as_broadcast(dim);
    if (atom && (absorbs(dims, atom->a, other) || absorbs(dims, atom->b, other)))
        return true;
    atom = rg_dim_atom(other);
    return atom && atom->kind == RG_ATOM_MIN &&
           ((rg_dim_equal(atom->a, dim) && rg_dim_is_positive(atom->b)) ||
            (rg_dim_equal(atom->b, dim) && rg_dim_is_positive(atom->a)));
}

rg_dim rg_dim_broadcast(rg_dims *dims, rg_dim a, rg_dim b)
{
    if (rg_dim_is_number(b) && b.number != 1)
        return b;
    if (cannot_be_one(a) || absorbs(dims, a, b))
        return a;
    if (cannot_be_one(b) || absorbs(dims, b, a))
        return b;
    return rg_dim_operation(dims, RG_ATOM_BROADCAST, a, b);
}
