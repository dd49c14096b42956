/* The representation behind ir/dim.h, for the files that implement it. */
#ifndef RG_IR_POLYNOMIAL_H
#define RG_IR_POLYNOMIAL_H

#include "base/map.h"
#include "base/vec.h"
#include "ir/dim.h"

/* Past these an expression is unknown. They also bound every recursion over expressions. */
enum { RG_MAX_DEGREE = 6, RG_MAX_TERMS = 12, RG_MAX_EXPRESSION_SIZE = 96 };

/* Bounds, with INT64_MIN and INT64_MAX standing for none. */
typedef struct rg_range {
    int64_t low, high;
} rg_range;

typedef enum rg_atom_kind {
    RG_ATOM_NAMED,
    RG_ATOM_FRESH,
    RG_ATOM_DIV,
    RG_ATOM_MOD,
    RG_ATOM_MIN,
    RG_ATOM_MAX,
    RG_ATOM_BROADCAST,
} rg_atom_kind;

typedef struct rg_atom {
    rg_atom_kind kind;
    size_t id;
    const char *name;               /* of a named symbol */
    const char *owner;              /* the first axis that went by that name */
    const struct rg_atom *namesake; /* of any later one: the first one's symbol */
    rg_dim a, b;                    /* of an operation */
    int size;
    bool has_fresh;
    rg_dim alone;   /* the expression that consists of it */
    rg_dim learned; /* what it has been found to equal */
    int64_t least;  /* what it has been found to reach, if positive */
} rg_atom;

/* Has no padding, and unused atoms are NULL, so that its bytes can be hashed. */
typedef struct rg_term {
    int64_t coefficient, degree;
    rg_atom *atoms[RG_MAX_DEGREE]; /* sorted */
} rg_term;

/* A polynomial being worked on: terms sorted from the highest, none of them zero. */
typedef struct rg_sum {
    int count;
    bool is_unknown;
    rg_term terms[RG_MAX_TERMS];
} rg_sum;

typedef struct rg_polynomial {
    int count, size;
    bool has_fresh;
    const rg_term *terms;
    rg_dim resolved; /* what rg_dim_resolve made of it, in that generation */
    size_t generation;
} rg_polynomial;

struct rg_dims {
    rg_arena *arena;
    rg_map symbols, axes, operations, polynomials;
    size_t atom_count;
    RG_VEC(rg_lesson) lessons;
    size_t generation; /* goes up whenever something is learned or forgotten */
};

/* In place, since zeroing or copying the unused terms would cost more than the arithmetic. */
void rg_sum_set(rg_sum *sum, rg_dim dim);
void rg_sum_add_term(rg_sum *sum, rg_term term);

/* Adds `factor` times `other`. */
void rg_sum_add_product(rg_sum *sum, const rg_term *factor, const rg_sum *other);
rg_dim rg_sum_intern(rg_dims *dims, const rg_sum *sum);

/* The greatest common divisor of `divisor` and every coefficient. */
int64_t rg_sum_gcd(const rg_sum *sum, int64_t divisor);

/* False unless `divisor` divides `term` exactly. */
bool rg_term_divide(const rg_term *term, const rg_term *divisor, rg_term *quotient);

/* The interned atom for an operation that could not be simplified. */
rg_dim rg_dim_operation(rg_dims *dims, rg_atom_kind kind, rg_dim a, rg_dim b);

/* What such an atom has been found to equal, if anything. */
rg_dim rg_dim_learned_operation(rg_dims *dims, rg_atom_kind kind, rg_dim a, rg_dim b);

/* The atom that the expression consists of, or NULL. */
rg_atom *rg_dim_atom(rg_dim dim);

/* In the light of the bounds learned so far. */
rg_range rg_dim_range(rg_dim dim);

/* Unknown unless `b` divides `a` as a polynomial. */
rg_dim rg_dim_exact_div(rg_dims *dims, rg_dim a, rg_dim b);

#endif
