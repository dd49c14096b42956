/* Symbolic integers as text. */
#include "ir/polynomial.h"

#include <inttypes.h>
#include <stdlib.h>

static void print_operand(rg_text *text, rg_dim dim)
{
    const rg_atom *atom = rg_dim_atom(dim);
    bool bare =
        rg_dim_is_number(dim) || (atom && atom->kind != RG_ATOM_DIV && atom->kind != RG_ATOM_MOD);
    rg_text_add(text, bare ? "" : "(");
    rg_dim_print(text, dim);
    rg_text_add(text, bare ? "" : ")");
}

static void print_atom(rg_text *text, const rg_atom *atom, bool is_factor)
{
    switch (atom->kind) {
    case RG_ATOM_NAMED:
        rg_text_add_escaped(text, rg_str_of(atom->name));
        break;
    case RG_ATOM_FRESH:
        rg_text_printf(text, "?%zu", atom->id);
        break;
    case RG_ATOM_DIV:
    case RG_ATOM_MOD:
        rg_text_add(text, is_factor ? "(" : "");
        print_operand(text, atom->a);
        rg_text_add(text, atom->kind == RG_ATOM_DIV ? "/" : "%");
        print_operand(text, atom->b);
        rg_text_add(text, is_factor ? ")" : "");
        break;
    default:
        rg_text_add(text, atom->kind == RG_ATOM_MIN   ? "min("
                          : atom->kind == RG_ATOM_MAX ? "max("
                                                      : "broadcast(");
        rg_dim_print(text, atom->a);
        rg_text_add(text, ",");
        rg_dim_print(text, atom->b);
        rg_text_add(text, ")");
    }
}

static void print_term(rg_text *text, const rg_term *term, bool is_first)
{
    int64_t magnitude = llabs(term->coefficient);
    rg_text_add(text, term->coefficient < 0 ? "-" : is_first ? "" : "+");
    if (magnitude != 1 || term->degree == 0)
        rg_text_printf(text, "%" PRId64, magnitude);
    for (int i = 0; i < term->degree; i++) {
        rg_text_add(text, i > 0 || magnitude != 1 ? "*" : "");
        print_atom(text, term->atoms[i], term->degree > 1 || term->coefficient != 1);
    }
}

void rg_dim_print(rg_text *text, rg_dim dim)
{
    if (dim.kind == RG_DIM_UNKNOWN)
        rg_text_add(text, "?");
    else if (dim.kind == RG_DIM_NUMBER)
        rg_text_printf(text, "%" PRId64, dim.number);
    else
        for (int i = 0; i < dim.polynomial->count; i++)
            print_term(text, &dim.polynomial->terms[i], i == 0);
}
