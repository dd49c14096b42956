/* Substitution in symbolic integers, and equalities learned from what operators require. */
#include "ir/polynomial.h"

typedef struct substitution {
    rg_dims *into;
    rg_dim (*replace)(void *, rg_dim); /* NULL to apply what has been learned instead */
    void *context;
} substitution;

static rg_dim substitute(const substitution *how, rg_dim dim);

static rg_dim substitute_atom(const substitution *how, rg_atom *atom)
{
    static rg_dim (*const operations[])(rg_dims *, rg_dim, rg_dim) = {
        [RG_ATOM_DIV] = rg_dim_floor_div,
        [RG_ATOM_MOD] = rg_dim_mod,
        [RG_ATOM_MIN] = rg_dim_min,
        [RG_ATOM_MAX] = rg_dim_max,
        [RG_ATOM_BROADCAST] = rg_dim_broadcast,
    };
    if (!how->replace && rg_dim_is_known(atom->learned))
        return atom->learned;
    if (operations[atom->kind])
        return operations[atom->kind](how->into, substitute(how, atom->a),
                                      substitute(how, atom->b));
    return how->replace ? how->replace(how->context, atom->alone) : atom->alone;
}

static rg_dim substitute(const substitution *how, rg_dim dim)
{
    if (dim.kind != RG_DIM_SYMBOLIC)
        return dim;
    rg_dim sum = rg_dim_of(0);
    for (int i = 0; i < dim.polynomial->count; i++) {
        const rg_term *term = &dim.polynomial->terms[i];
        rg_dim product = rg_dim_of(term->coefficient);
        for (int j = 0; j < term->degree; j++)
            product = rg_dim_mul(how->into, product, substitute_atom(how, term->atoms[j]));
        sum = rg_dim_add(how->into, sum, product);
    }
    return sum;
}

rg_dim rg_dim_substitute(rg_dims *into, rg_dim dim, rg_dim (*replace)(void *, rg_dim),
                         void *context)
{
    return substitute(&(substitution){into, replace, context}, dim);
}

rg_dim rg_dim_resolve(rg_dims *dims, rg_dim dim)
{
    /* Every step is an equality, so stopping early loses precision and never truth. */
    enum { MOST_STEPS = 8 };
    for (int step = 0; step < MOST_STEPS && dims->learned_count; step++) {
        rg_dim next = substitute(&(substitution){.into = dims}, dim);
        if (!rg_dim_is_known(next) || rg_dim_equal(next, dim))
            break;
        dim = next;
    }
    return dim;
}

static bool mentions(rg_dim dim, const rg_atom *wanted)
{
    for (int i = 0; dim.kind == RG_DIM_SYMBOLIC && i < dim.polynomial->count; i++) {
        const rg_term *term = &dim.polynomial->terms[i];
        for (int j = 0; j < term->degree; j++) {
            const rg_atom *atom = term->atoms[j];
            if (atom == wanted || mentions(atom->a, wanted) || mentions(atom->b, wanted))
                return true;
        }
    }
    return false;
}

/* What `zero` == 0 makes of the term's atom, if that says at least as much as the atom does. */
static rg_dim solve_for(rg_dims *dims, rg_dim zero, const rg_term *term)
{
    if (term->degree != 1 || (term->coefficient != 1 && term->coefficient != -1))
        return RG_UNKNOWN_DIM;
    const rg_atom *atom = term->atoms[0];
    rg_dim value =
        rg_dim_sub(dims, atom->alone, rg_dim_mul(dims, rg_dim_of(term->coefficient), zero));
    bool loses = (rg_dim_has_fresh(value) && !atom->has_fresh) ||
                 (rg_dim_range(value).low < 0 && atom->range.low >= 0);
    return loses || rg_dim_is_known(atom->learned) || mentions(value, atom) ? RG_UNKNOWN_DIM
                                                                            : value;
}

void rg_dims_learn_equal(rg_dims *dims, rg_dim a, rg_dim b)
{
    rg_dim zero = rg_dim_sub(dims, rg_dim_resolve(dims, a), rg_dim_resolve(dims, b));
    if (zero.kind != RG_DIM_SYMBOLIC)
        return;
    rg_sum sum = rg_sum_of(zero);
    zero = rg_dim_floor_div(dims, zero, rg_dim_of(rg_sum_gcd(&sum, 0)));

    /* Terms are sorted with named symbols first, and those are the ones worth keeping. */
    for (int i = zero.polynomial->count - 1; i >= 0; i--) {
        const rg_term *term = &zero.polynomial->terms[i];
        rg_dim value = solve_for(dims, zero, term);
        if (rg_dim_is_known(value)) {
            term->atoms[0]->learned = value;
            term->atoms[0]->learned_before = dims->last_learned;
            dims->last_learned = term->atoms[0];
            dims->learned_count++;
            return;
        }
    }
}

size_t rg_dims_learned_count(const rg_dims *dims)
{
    return dims->learned_count;
}

void rg_dims_forget(rg_dims *dims)
{
    for (; dims->last_learned; dims->last_learned = dims->last_learned->learned_before)
        dims->last_learned->learned = RG_UNKNOWN_DIM;
    dims->learned_count = 0;
}
