/* Substitution in symbolic integers, and what is learned from operators' requirements. */
#include "ir/polynomial.h"

typedef struct substitution {
    rg_dims *into;
    rg_dim (*replace)(void *, rg_dim); /* NULL to apply what has been learned instead */
    void *context;
    rg_dim zero; /* if known, it is taken to be 0 */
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
    if (rg_dim_is_known(how->zero) && rg_dim_least(atom->alone) >= 0 &&
        rg_dim_at_most(how->into, atom->alone, how->zero))
        return rg_dim_of(0);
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
    return substitute(&(substitution){.into = into, .replace = replace, .context = context}, dim);
}

rg_dim rg_dim_given_zero(rg_dims *dims, rg_dim dim, rg_dim zero)
{
    if (rg_dim_is_known(rg_dim_exact_div(dims, dim, zero)))
        return rg_dim_of(0);
    return substitute(&(substitution){.into = dims, .zero = zero}, dim);
}

static rg_dim resolve_anew(rg_dims *dims, rg_dim dim)
{
    /* Every step is an equality, so stopping early loses precision and never truth. */
    enum { MOST_STEPS = 8 };
    for (int step = 0; step < MOST_STEPS; step++) {
        rg_dim next = substitute(&(substitution){.into = dims}, dim);
        if (!rg_dim_is_known(next) || rg_dim_equal(next, dim))
            break;
        dim = next;
    }
    return dim;
}

rg_dim rg_dim_resolve(rg_dims *dims, rg_dim dim)
{
    if (dim.kind != RG_DIM_SYMBOLIC || !dims->lessons.count)
        return dim;
    rg_polynomial *polynomial = (rg_polynomial *)dim.polynomial;
    if (polynomial->generation != dims->generation) {
        polynomial->resolved = resolve_anew(dims, dim);
        polynomial->generation = dims->generation;
    }
    return polynomial->resolved;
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
                 (rg_dim_least(value) < 0 && rg_dim_least(atom->alone) >= 0);
    return loses || rg_dim_is_known(atom->learned) || mentions(value, atom) ? RG_UNKNOWN_DIM
                                                                            : value;
}

/* An expression that is 0 exactly when `zero` is, without the factors that cannot be. */
static rg_dim reduced(rg_dims *dims, rg_dim zero)
{
    rg_dim factors[RG_MAX_FACTORS], product = rg_dim_of(1);
    for (int i = rg_dim_factors(dims, zero, factors); i-- > 0;)
        if (!rg_dim_is_positive(factors[i]))
            product = rg_dim_mul(dims, product, factors[i]);
    return product;
}

static void note(rg_dims *dims, rg_lesson lesson)
{
    rg_vec_push(dims->arena, &dims->lessons, lesson);
    dims->generation++;
}

static void settle_atom(rg_dims *dims, rg_atom *atom, rg_dim value)
{
    rg_dims_learn_least(dims, atom->alone, rg_dim_least(value));
    rg_dims_learn_least(dims, value, rg_dim_least(atom->alone));
    atom->learned = value;
    note(dims, (rg_lesson){RG_LESSON_EQUALS, atom->alone, value});
    if (atom->kind == RG_ATOM_BROADCAST) { /* each operand is then 1 or the value */
        rg_dims_learn_equal(dims, rg_dim_broadcast(dims, atom->a, value), value);
        rg_dims_learn_equal(dims, rg_dim_broadcast(dims, atom->b, value), value);
    }
}

/* Broadcasting makes no positive size smaller. So if it leaves their product as it was, it has
 * left each of them so. */
static bool learn_by_factor(rg_dims *dims, const rg_term *small, const rg_term *large)
{
    if (small->degree < 2 || small->degree != large->degree ||
        small->coefficient != -large->coefficient)
        return false;
    rg_term twins = *large;
    for (int i = 0; i < small->degree; i++) {
        rg_dim size = small->atoms[i]->alone;
        int at = i;
        while (at < twins.degree && !rg_dim_fits(dims, size, twins.atoms[at]->alone))
            at++;
        if (at == twins.degree || !rg_dim_is_positive(size))
            return false;
        rg_atom *twin = twins.atoms[at];
        twins.atoms[at] = twins.atoms[i];
        twins.atoms[i] = twin;
    }
    for (int i = 0; i < small->degree; i++)
        rg_dims_learn_equal(dims, small->atoms[i]->alone, twins.atoms[i]->alone);
    return true;
}

void rg_dims_learn_equal(rg_dims *dims, rg_dim a, rg_dim b)
{
    rg_dim zero = reduced(dims, rg_dim_sub(dims, rg_dim_resolve(dims, a), rg_dim_resolve(dims, b)));
    if (zero.kind != RG_DIM_SYMBOLIC)
        return;
    const rg_term *terms = zero.polynomial->terms;
    if (zero.polynomial->count == 2 &&
        (learn_by_factor(dims, terms, terms + 1) || learn_by_factor(dims, terms + 1, terms)))
        return;

    /* Terms are sorted with named symbols first, and those are the ones worth keeping. */
    for (int i = zero.polynomial->count - 1; i >= 0; i--) {
        const rg_term *term = &zero.polynomial->terms[i];
        rg_dim value = solve_for(dims, zero, term);
        if (rg_dim_is_known(value)) {
            settle_atom(dims, term->atoms[0], value);
            return;
        }
    }
}

static void raise_atom(rg_dims *dims, rg_atom *atom, int64_t least)
{
    if (atom->kind == RG_ATOM_MIN || atom->kind == RG_ATOM_BROADCAST) {
        rg_dims_learn_least(dims, atom->a, atom->kind == RG_ATOM_MIN ? least : 1);
        rg_dims_learn_least(dims, atom->b, atom->kind == RG_ATOM_MIN ? least : 1);
    }
    if (least <= rg_dim_least(atom->alone))
        return;
    atom->least = least;
    note(dims, (rg_lesson){RG_LESSON_REACHES, atom->alone, rg_dim_of(least)});
}

/* Only a term and a number are understood: a bound on a longer sum is on none of its terms. */
void rg_dims_learn_least(rg_dims *dims, rg_dim dim, int64_t least)
{
    dim = rg_dim_resolve(dims, dim);
    if (dim.kind != RG_DIM_SYMBOLIC || least <= rg_dim_least(dim))
        return;
    const rg_term *term = dim.polynomial->terms;
    bool has_number = dim.polynomial->count == 2 && term[1].degree == 0;
    if (dim.polynomial->count > 1 + has_number || term->coefficient < 0 ||
        (has_number && !rg_checked_add(least, -term[1].coefficient, &least)) || least < 1)
        return;
    if (term->degree == 1)
        raise_atom(dims, term->atoms[0], (least - 1) / term->coefficient + 1);
    for (int i = 0; term->degree > 1 && i < term->degree; i++)
        if (rg_dim_least(term->atoms[i]->alone) >= 0)
            raise_atom(dims, term->atoms[i], 1);
}

static const rg_atom *as_quotient(rg_dim dim)
{
    const rg_atom *atom = rg_dim_atom(dim);
    return atom && atom->kind == RG_ATOM_DIV && rg_dim_least(atom->b) >= 0 ? atom : NULL;
}

/* (c * a) / b is at least c once a / b is known to be positive. So a model that has found room for
 * one head of keys has room for several of queries. */
static bool exceeds_one_as_multiple(rg_dims *dims, rg_dim dim)
{
    const rg_atom *large = as_quotient(dim);
    for (size_t i = 0; large && i < dims->lessons.count; i++) {
        const rg_atom *small = as_quotient(dims->lessons.items[i].subject);
        if (small && small->least > 0 && rg_dim_equal(small->b, large->b) &&
            rg_dim_least(rg_dim_exact_div(dims, large->a, small->a)) > 1)
            return true;
    }
    return false;
}

void rg_dims_learn_one_or(rg_dims *dims, rg_dim dim, int64_t number)
{
    rg_dims_learn_least(dims, dim, 1);
    if (rg_dim_least(dim) > 1 || exceeds_one_as_multiple(dims, dim))
        rg_dims_learn_equal(dims, dim, rg_dim_of(number));
}

size_t rg_dims_learned_count(const rg_dims *dims)
{
    return dims->lessons.count;
}

rg_lesson rg_dims_lesson(const rg_dims *dims, size_t index)
{
    return dims->lessons.items[index];
}

void rg_dims_forget(rg_dims *dims)
{
    rg_dims_forget_since(dims, 0);
}

void rg_dims_forget_since(rg_dims *dims, size_t learned_count)
{
    if (dims->lessons.count == learned_count)
        return;
    dims->generation++;
    while (dims->lessons.count > learned_count) {
        rg_atom *atom = rg_dim_atom(rg_vec_pop(&dims->lessons).subject);
        atom->learned = RG_UNKNOWN_DIM;
        atom->least = 0;
    }
    for (size_t i = 0; i < learned_count; i++) {
        rg_lesson kept = dims->lessons.items[i];
        if (kept.kind == RG_LESSON_EQUALS)
            rg_dim_atom(kept.subject)->learned = kept.value;
        else
            rg_dim_atom(kept.subject)->least = kept.value.number;
    }
}
