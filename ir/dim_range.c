/* The bounds of symbolic integers. They are not stored, since learning narrows them. */
#include "ir/polynomial.h"

static const rg_range UNBOUNDED = {INT64_MIN, INT64_MAX};

static int64_t multiply_bounds(int64_t a, int64_t b)
{
    bool unbounded = a == INT64_MIN || a == INT64_MAX || b == INT64_MIN || b == INT64_MAX;
    int64_t product = 0;
    if (a == 0 || b == 0 || (!unbounded && rg_checked_mul(a, b, &product)))
        return product;
    return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
}

static rg_range multiply_ranges(rg_range a, rg_range b)
{
    int64_t w = multiply_bounds(a.low, b.low), x = multiply_bounds(a.low, b.high);
    int64_t y = multiply_bounds(a.high, b.low), z = multiply_bounds(a.high, b.high);
    return (rg_range){rg_min(rg_min(w, x), rg_min(y, z)), rg_max(rg_max(w, x), rg_max(y, z))};
}

static int64_t add_bounds(int64_t a, int64_t b, int64_t none)
{
    int64_t sum;
    return a != none && b != none && rg_checked_add(a, b, &sum) ? sum : none;
}

static rg_range quotient_range(rg_range a, rg_range b)
{
    if (a.low < 0 || b.low < 0)
        return UNBOUNDED;
    return (rg_range){a.low / rg_max(b.high, 1),
                      a.high == INT64_MAX ? INT64_MAX : a.high / rg_max(b.low, 1)};
}

static rg_range natural_range(const rg_atom *atom)
{
    if (atom->kind == RG_ATOM_NAMED || atom->kind == RG_ATOM_FRESH)
        return (rg_range){0, INT64_MAX};
    rg_range a = rg_dim_range(atom->a), b = rg_dim_range(atom->b);
    switch (atom->kind) {
    case RG_ATOM_DIV:
        return quotient_range(a, b);
    case RG_ATOM_MOD:
        return (rg_range){0, b.high - (b.high < INT64_MAX)};
    case RG_ATOM_MIN:
        return (rg_range){rg_min(a.low, b.low), rg_min(a.high, b.high)};
    case RG_ATOM_MAX:
        return (rg_range){rg_max(a.low, b.low), rg_max(a.high, b.high)};
    default: /* in a broadcast, 1 gives way to 0 */
        return (rg_range){a.low > 0 && b.low > 0 ? rg_max(a.low, b.low) : 0, INT64_MAX};
    }
}

static rg_range term_range(const rg_term *term)
{
    rg_range product = {term->coefficient, term->coefficient};
    for (int i = 0; i < term->degree; i++) {
        rg_range factor = natural_range(term->atoms[i]);
        if (term->atoms[i]->least)
            factor.low = rg_max(factor.low, term->atoms[i]->least);
        product = product.low == 1 && product.high == 1 ? factor : multiply_ranges(product, factor);
    }
    return product;
}

rg_range rg_dim_range(rg_dim dim)
{
    if (dim.kind != RG_DIM_SYMBOLIC)
        return rg_dim_is_number(dim) ? (rg_range){dim.number, dim.number} : UNBOUNDED;
    rg_range sum = {0, 0};
    for (int i = 0; i < dim.polynomial->count; i++) {
        rg_range term = term_range(&dim.polynomial->terms[i]);
        sum.low = add_bounds(sum.low, term.low, INT64_MIN);
        sum.high = add_bounds(sum.high, term.high, INT64_MAX);
    }
    return sum;
}

int64_t rg_dim_least(rg_dim dim)
{
    return rg_dim_range(dim).low;
}
