/* Follows through a model which values may hold a NaN or an infinity.
 *
 * A model makes them by dividing by 0, by a root or a logarithm out of its domain, by an Exp, or
 * from constants. Other arithmetic is taken not to overflow, unless it is in float16. */
#ifndef RG_ENGINE_ANALYSIS_FINITENESS_H
#define RG_ENGINE_ANALYSIS_FINITENESS_H

#include "ir/graph.h"

/* What the elements of a tensor may be, beside positive numbers. */
enum {
    RG_MAY_BE_ZERO = 1,
    RG_MAY_BE_NEGATIVE = 2,
    RG_MAY_BE_MINUS_INFINITY = 4,
    RG_MAY_BE_INFINITY = 8,
    RG_MAY_BE_NAN = 16,
    RG_MAY_BE_SPECIAL = RG_MAY_BE_MINUS_INFINITY | RG_MAY_BE_INFINITY | RG_MAY_BE_NAN,
};

/* `{arena}` starts one. It remembers its answers, which rewrites leave true. */
typedef struct rg_finiteness {
    rg_arena *arena;
    RG_VEC(uint8_t) known; /* by value id; 0 for what has not been asked */
    bool skips_weights;    /* large constants count as finite, unread */
} rg_finiteness;

unsigned rg_finiteness_of(rg_finiteness *f, const rg_value *value);

/* `to` is about to take the place of `from`, of which more may be known. */
void rg_finiteness_replace(rg_finiteness *f, const rg_value *from, const rg_value *to);

#endif
