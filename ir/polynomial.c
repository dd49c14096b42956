/* Canonical polynomials: their ring operations and interning. */
#include "ir/polynomial.h"

#include <stdlib.h>

rg_dims *rg_dims_new(rg_arena *arena)
{
    rg_dims *dims = RG_NEW(arena, rg_dims);
    dims->arena = dims->symbols.arena = dims->operations.arena = dims->polynomials.arena = arena;
    dims->axes.arena = arena;
    return dims;
}

static int compare_dims(rg_dim a, rg_dim b);

/* By structure, not by age, so that an expression prints alike however it was reached. */
static int compare_atoms(const rg_atom *a, const rg_atom *b)
{
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (!a->namesake != !b->namesake)
        return a->namesake ? 1 : -1;
    if (a->kind == RG_ATOM_NAMED)
        return strcmp(a->name, b->name);
    if (a->kind == RG_ATOM_FRESH)
        return (a->id > b->id) - (a->id < b->id);
    int order = compare_dims(a->a, b->a);
    return order ? order : compare_dims(a->b, b->b);
}

/* Graded lexicographic order, which long division relies on. */
static int compare_terms(const rg_term *a, const rg_term *b)
{
    if (a->degree != b->degree)
        return a->degree > b->degree ? -1 : 1;
    for (int i = 0; i < a->degree; i++)
        if (a->atoms[i] != b->atoms[i])
            return compare_atoms(a->atoms[i], b->atoms[i]);
    return 0;
}

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* Of known expressions. Numbers come last. */
static int compare_dims(rg_dim a, rg_dim b)
{
    if (a.kind != b.kind)
        return rg_dim_is_number(a) ? 1 : -1;
    if (rg_dim_is_number(a))
        return compare_numbers(a.number, b.number);
    const rg_polynomial *x = a.polynomial, *y = b.polynomial;
    int order = compare_numbers(x->count, y->count);
    for (int i = 0; x != y && !order && i < x->count; i++) {
        order = compare_terms(&x->terms[i], &y->terms[i]);
        order = order ? order : compare_numbers(x->terms[i].coefficient, y->terms[i].coefficient);
    }
    return order;
}

void rg_sum_set(rg_sum *sum, rg_dim dim)
{
    sum->count = 0;
    sum->is_unknown = !rg_dim_is_known(dim);
    if (dim.kind == RG_DIM_NUMBER)
        rg_sum_add_term(sum, (rg_term){.coefficient = dim.number});
    for (; dim.kind == RG_DIM_SYMBOLIC && sum->count < dim.polynomial->count; sum->count++)
        sum->terms[sum->count] = dim.polynomial->terms[sum->count];
}

void rg_sum_add_term(rg_sum *sum, rg_term term)
{
    int at = 0;
    while (at < sum->count && compare_terms(&sum->terms[at], &term) < 0)
        at++;
    rg_term *slot = &sum->terms[at];
    if (at < sum->count && compare_terms(slot, &term) == 0) {
        sum->is_unknown |= !rg_checked_add(slot->coefficient, term.coefficient, &term.coefficient);
        memmove(slot, slot + 1, (size_t)(--sum->count - at) * sizeof term);
    }
    if (term.coefficient == 0)
        return;
    /* Leaving INT64_MIN out makes every coefficient safe to negate and to divide. */
    sum->is_unknown |= sum->count == RG_MAX_TERMS || term.coefficient == INT64_MIN;
    if (sum->is_unknown)
        return;
    memmove(slot + 1, slot, (size_t)(sum->count++ - at) * sizeof term);
    *slot = term;
}

static bool multiply_terms(const rg_term *a, const rg_term *b, rg_term *product)
{
    *product = (rg_term){.degree = a->degree + b->degree};
    if (product->degree > RG_MAX_DEGREE)
        return false;
    for (int i = 0, j = 0; i + j < product->degree;) {
        bool from_a =
            j == b->degree || (i < a->degree && compare_atoms(a->atoms[i], b->atoms[j]) < 0);
        product->atoms[i + j] = from_a ? a->atoms[i] : b->atoms[j];
        i += from_a;
        j += !from_a;
    }
    return rg_checked_mul(a->coefficient, b->coefficient, &product->coefficient);
}

void rg_sum_add_product(rg_sum *sum, const rg_term *factor, const rg_sum *other)
{
    sum->is_unknown |= other->is_unknown;
    for (int i = 0; i < other->count; i++) {
        rg_term product;
        if (multiply_terms(factor, &other->terms[i], &product))
            rg_sum_add_term(sum, product);
        else
            sum->is_unknown = true;
    }
}

bool rg_term_divide(const rg_term *term, const rg_term *divisor, rg_term *quotient)
{
    *quotient = (rg_term){.coefficient = term->coefficient / divisor->coefficient};
    int cancelled = 0;
    for (int i = 0; i < term->degree; i++) {
        if (cancelled < divisor->degree && term->atoms[i] == divisor->atoms[cancelled])
            cancelled++;
        else
            quotient->atoms[quotient->degree++] = term->atoms[i];
    }
    return cancelled == divisor->degree && term->coefficient % divisor->coefficient == 0;
}

int64_t rg_sum_gcd(const rg_sum *sum, int64_t divisor)
{
    for (int i = 0; i < sum->count; i++) {
        for (int64_t other = llabs(sum->terms[i].coefficient); other;) {
            int64_t remainder = divisor % other;
            divisor = other;
            other = remainder;
        }
    }
    return divisor;
}

static rg_polynomial describe(const rg_sum *sum)
{
    rg_polynomial polynomial = {.count = sum->count};
    for (const rg_term *term = sum->terms; term < sum->terms + sum->count; term++) {
        for (int i = 0; i < term->degree; i++) {
            polynomial.size += term->atoms[i]->size;
            polynomial.has_fresh |= term->atoms[i]->has_fresh;
        }
    }
    return polynomial;
}

rg_dim rg_sum_intern(rg_dims *dims, const rg_sum *sum)
{
    if (sum->is_unknown)
        return RG_UNKNOWN_DIM;
    if (sum->count == 0 || sum->terms[0].degree == 0)
        return rg_dim_of(sum->count ? sum->terms[0].coefficient : 0);

    rg_str key = {(const char *)sum->terms, (size_t)sum->count * sizeof(rg_term)};
    void **slot = rg_map_slot(&dims->polynomials, key);
    if (!*slot) {
        rg_polynomial polynomial = describe(sum);
        if (polynomial.size > RG_MAX_EXPRESSION_SIZE)
            return RG_UNKNOWN_DIM;
        polynomial.terms = RG_COPY_ARRAY(dims->arena, rg_term, sum->terms, sum->count);
        *slot = RG_COPY_ARRAY(dims->arena, rg_polynomial, &polynomial, 1);
    }
    return (rg_dim){.kind = RG_DIM_SYMBOLIC, .polynomial = *slot};
}

static int size_of(rg_dim dim)
{
    return dim.kind == RG_DIM_SYMBOLIC ? dim.polynomial->size : 0;
}

static rg_atom *new_atom(rg_dims *dims, rg_atom description)
{
    rg_atom *atom = RG_COPY_ARRAY(dims->arena, rg_atom, &description, 1);
    atom->id = dims->atom_count++;
    atom->size = 1 + size_of(atom->a) + size_of(atom->b);
    atom->has_fresh =
        atom->kind == RG_ATOM_FRESH || rg_dim_has_fresh(atom->a) || rg_dim_has_fresh(atom->b);
    atom->alone = rg_sum_intern(dims, &(rg_sum){.count = 1, .terms = {{1, 1, {atom}}}});
    return atom;
}

rg_dim rg_dim_symbol(rg_dims *dims, const char *name)
{
    void **slot = rg_map_slot(&dims->symbols, rg_str_of(name));
    if (!*slot) {
        name = rg_strdup(dims->arena, rg_str_of(name));
        *slot = new_atom(dims, (rg_atom){RG_ATOM_NAMED, .name = name});
    }
    return ((const rg_atom *)*slot)->alone;
}

rg_dim rg_dim_of_axis(rg_dims *dims, rg_dim declared, const char *axis)
{
    rg_atom *first = rg_dim_atom(declared);
    if (!first->owner)
        first->owner = rg_strdup(dims->arena, rg_str_of(axis));
    if (rg_streq(first->owner, axis))
        return declared;
    void **slot = rg_map_slot(&dims->axes, rg_str_of(axis));
    if (!*slot) {
        axis = rg_strdup(dims->arena, rg_str_of(axis));
        *slot = new_atom(dims, (rg_atom){RG_ATOM_NAMED, .name = axis, .namesake = first});
    }
    return ((const rg_atom *)*slot)->alone;
}

rg_dim rg_dim_fresh(rg_dims *dims)
{
    return new_atom(dims, (rg_atom){RG_ATOM_FRESH})->alone;
}

static int64_t identity_of(rg_dim dim)
{
    return dim.kind == RG_DIM_SYMBOLIC ? (int64_t)(intptr_t)dim.polynomial : dim.number;
}

typedef struct operation_key {
    int64_t words[5];
} operation_key;

/* Puts the operands of a commutative operation in order. */
static operation_key key_of(rg_atom_kind kind, rg_dim *a, rg_dim *b)
{
    if (kind != RG_ATOM_DIV && kind != RG_ATOM_MOD && compare_dims(*a, *b) > 0) {
        rg_dim first = *b;
        *b = *a;
        *a = first;
    }
    return (operation_key){{kind, a->kind, identity_of(*a), b->kind, identity_of(*b)}};
}

rg_dim rg_dim_operation(rg_dims *dims, rg_atom_kind kind, rg_dim a, rg_dim b)
{
    if (!rg_dim_is_known(a) || !rg_dim_is_known(b))
        return RG_UNKNOWN_DIM;
    operation_key key = key_of(kind, &a, &b);
    rg_atom *atom = rg_map_get(&dims->operations, RG_KEY(key));
    if (!atom) {
        atom = new_atom(dims, (rg_atom){kind, .a = a, .b = b});
        rg_map_put(&dims->operations, RG_KEY(key), atom);
    }
    return rg_dim_is_known(atom->learned) ? atom->learned : atom->alone;
}

rg_dim rg_dim_learned_operation(rg_dims *dims, rg_atom_kind kind, rg_dim a, rg_dim b)
{
    if (!rg_dim_is_known(a) || !rg_dim_is_known(b))
        return RG_UNKNOWN_DIM;
    operation_key key = key_of(kind, &a, &b);
    const rg_atom *atom = rg_map_get(&dims->operations, RG_KEY(key));
    return atom ? atom->learned : RG_UNKNOWN_DIM;
}

rg_atom *rg_dim_atom(rg_dim dim)
{
    if (dim.kind != RG_DIM_SYMBOLIC || dim.polynomial->count != 1)
        return NULL;
    const rg_term *term = dim.polynomial->terms;
    return term->coefficient == 1 && term->degree == 1 ? term->atoms[0] : NULL;
}

const char *rg_dim_name(rg_dim dim)
{
    const rg_atom *atom = rg_dim_atom(dim);
    return atom ? atom->name : NULL;
}

rg_dim rg_dim_as_declared(rg_dim symbol)
{
    const rg_atom *atom = rg_dim_atom(symbol);
    return atom && atom->namesake ? atom->namesake->alone : symbol;
}

bool rg_dim_has_fresh(rg_dim dim)
{
    return dim.kind == RG_DIM_SYMBOLIC && dim.polynomial->has_fresh;
}

bool rg_dim_is_simpler(rg_dim a, rg_dim b)
{
    if (rg_dim_has_fresh(a) != rg_dim_has_fresh(b))
        return rg_dim_has_fresh(b);
    const rg_atom *x = rg_dim_atom(a), *y = rg_dim_atom(b);
    if (x && y && x->kind == RG_ATOM_FRESH && y->kind == RG_ATOM_FRESH)
        return x->id < y->id;
    return size_of(a) < size_of(b);
}
