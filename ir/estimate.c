#include "ir/estimate.h"

#include <math.h>

#include "ir/polynomial.h"

static double estimate_atom(const rg_atom *atom, const rg_symbol_sizes *sizing)
{
    if (atom->kind == RG_ATOM_NAMED || atom->kind == RG_ATOM_FRESH)
        return sizing->size_of(sizing->context, atom->alone);
    double a = rg_dim_estimate(atom->a, sizing), b = rg_dim_estimate(atom->b, sizing);
    switch (atom->kind) {
    case RG_ATOM_DIV:
        return b == 0 ? 0 : floor(a / b);
    case RG_ATOM_MOD:
        return b == 0 ? 0 : a - b * floor(a / b);
    case RG_ATOM_MIN:
        return fmin(a, b);
    default:
        return fmax(a, b);
    }
}

double rg_dim_estimate(rg_dim dim, const rg_symbol_sizes *sizing)
{
    if (dim.kind != RG_DIM_SYMBOLIC)
        return rg_dim_is_number(dim) ? (double)dim.number : sizing->size_of(sizing->context, dim);
    double sum = 0;
    for (int i = 0; i < dim.polynomial->count; i++) {
        const rg_term *term = &dim.polynomial->terms[i];
        double product = (double)term->coefficient;
        for (int j = 0; j < term->degree; j++)
            product *= estimate_atom(term->atoms[j], sizing);
        sum += product;
    }
    return sum;
}
