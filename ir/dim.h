/* Symbolic integers: the dimensions of shapes and the contents of small integer tensors.
 *
 * One is unknown, a number, or a polynomial over atoms such as `batch`, `seq/2` and `min(seq,512)`.
 * Polynomials are kept in one canonical form and interned, so comparing them is comparing pointers.
 * Symbols stand for sizes and are never negative. Whatever cannot be represented, overflow
 * included, is unknown, and no test is ever true of an unknown. */
#ifndef RG_IR_DIM_H
#define RG_IR_DIM_H

#include "base/text.h"

/* The table that interns expressions. Arithmetic on numbers alone never allocates in it. */
typedef struct rg_dims rg_dims;

/* A zeroed one is unknown. */
typedef struct rg_dim {
    enum { RG_DIM_UNKNOWN, RG_DIM_NUMBER, RG_DIM_SYMBOLIC } kind;
    union {
        int64_t number;
        const struct rg_polynomial *polynomial;
    };
} rg_dim;

#define RG_UNKNOWN_DIM ((rg_dim){.kind = RG_DIM_UNKNOWN})

rg_dims *rg_dims_new(rg_arena *arena);

static inline rg_dim rg_dim_of(int64_t number)
{
    return (rg_dim){.kind = RG_DIM_NUMBER, .number = number};
}

/* The symbol with this name. */
rg_dim rg_dim_symbol(rg_dims *dims, const char *name);

/* A symbol for one axis, which is declared with the named symbol. Runtimes let axes of one name
 * differ, so only the first gets `declared`. Any other is named `axis`, which must tell it apart.
 */
rg_dim rg_dim_of_axis(rg_dims *dims, rg_dim declared, const char *axis);

/* For a symbol of rg_dim_of_axis, the declared one. Anything else is returned as it is. */
rg_dim rg_dim_as_declared(rg_dim symbol);

/* A nameless symbol that equals only itself. */
rg_dim rg_dim_fresh(rg_dims *dims);

static inline bool rg_dim_is_known(rg_dim dim)
{
    return dim.kind != RG_DIM_UNKNOWN;
}

static inline bool rg_dim_is_number(rg_dim dim)
{
    return dim.kind == RG_DIM_NUMBER;
}

static inline bool rg_dim_is(rg_dim dim, int64_t number)
{
    return dim.kind == RG_DIM_NUMBER && dim.number == number;
}

/* Certainly equal. */
static inline bool rg_dim_equal(rg_dim a, rg_dim b)
{
    if (a.kind != b.kind || a.kind == RG_DIM_UNKNOWN)
        return false;
    return a.kind == RG_DIM_NUMBER ? a.number == b.number : a.polynomial == b.polynomial;
}

/* Certainly different, certainly a < b, and certainly a <= b. */
bool rg_dim_differs(rg_dims *dims, rg_dim a, rg_dim b);
bool rg_dim_less(rg_dims *dims, rg_dim a, rg_dim b);
bool rg_dim_at_most(rg_dims *dims, rg_dim a, rg_dim b);

/* A number that it is certainly not below, which may be INT64_MIN. */
int64_t rg_dim_least(rg_dim dim);

static inline bool rg_dim_is_positive(rg_dim dim)
{
    return rg_dim_least(dim) > 0;
}

/* The name of a lone named symbol, or NULL. */
const char *rg_dim_name(rg_dim dim);

/* Whether a symbol of rg_dim_fresh occurs in it. */
bool rg_dim_has_fresh(rg_dim dim);

/* Of two known expressions for one size, whether `a` is the better: a well-founded order. */
bool rg_dim_is_simpler(rg_dim a, rg_dim b);

rg_dim rg_dim_add(rg_dims *dims, rg_dim a, rg_dim b);
rg_dim rg_dim_sub(rg_dims *dims, rg_dim a, rg_dim b);
rg_dim rg_dim_mul(rg_dims *dims, rg_dim a, rg_dim b);
rg_dim rg_dim_min(rg_dims *dims, rg_dim a, rg_dim b);
rg_dim rg_dim_max(rg_dims *dims, rg_dim a, rg_dim b);

/* Division takes for granted that `b` is not 0; the remainder has the sign of `b`. */
rg_dim rg_dim_floor_div(rg_dims *dims, rg_dim a, rg_dim b);
rg_dim rg_dim_ceil_div(rg_dims *dims, rg_dim a, rg_dim b);
rg_dim rg_dim_mod(rg_dims *dims, rg_dim a, rg_dim b);

/* The size that two sizes broadcast to, taking for granted that they do. */
rg_dim rg_dim_broadcast(rg_dims *dims, rg_dim a, rg_dim b);

/* Whether `size` is certainly 1 or `room`. */
bool rg_dim_fits(rg_dims *dims, rg_dim size, rg_dim room);

/* Symbolic expressions of which one must be 0 for `dim` to be. Returns how many. */
enum { RG_MAX_FACTORS = 7 };
int rg_dim_factors(rg_dims *dims, rg_dim dim, rg_dim factors[RG_MAX_FACTORS]);

/* What `dim` comes to whenever `zero` is 0. */
rg_dim rg_dim_given_zero(rg_dims *dims, rg_dim dim, rg_dim zero);

/* Record that the model fails unless a == b, or unless dim >= least. Existing expressions are not
 * touched: rg_dim_resolve rewrites one in the light of everything learned so far. */
void rg_dims_learn_equal(rg_dims *dims, rg_dim a, rg_dim b);
void rg_dims_learn_least(rg_dims *dims, rg_dim dim, int64_t least);

/* Record that the model fails unless `dim` is 1 or the number, which is larger. */
void rg_dims_learn_one_or(rg_dims *dims, rg_dim dim, int64_t number);

typedef struct rg_lesson {
    enum { RG_LESSON_EQUALS, RG_LESSON_REACHES } kind;
    rg_dim subject, value;
} rg_lesson;

size_t rg_dims_learned_count(const rg_dims *dims);
rg_lesson rg_dims_lesson(const rg_dims *dims, size_t index);
void rg_dims_forget(rg_dims *dims);
void rg_dims_forget_since(rg_dims *dims, size_t learned_count);
rg_dim rg_dim_resolve(rg_dims *dims, rg_dim dim);

/* Rebuilds `dim` in the table `into`, with each lone symbol replaced by `replace(context, symbol)`.
 * Replacing all by numbers evaluates it. */
rg_dim rg_dim_substitute(rg_dims *into, rg_dim dim, rg_dim (*replace)(void *, rg_dim),
                         void *context);

/* Such as "12*batch", "(seq+1)/2", "?3" for a fresh symbol and "?" for unknown. */
void rg_dim_print(rg_text *text, rg_dim dim);

#endif
