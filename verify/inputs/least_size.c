#include "verify/inputs/least_size.h"

enum { SMALL = 16, LARGEST = 1 << 16 };

typedef struct guess {
    rg_dim symbol;
    int64_t size;
} guess;

static rg_dim size_of_symbol(void *context, rg_dim symbol)
{
    const guess *g = context;
    return rg_dim_equal(rg_dim_as_declared(symbol), g->symbol) ? rg_dim_of(g->size)
                                                               : RG_UNKNOWN_DIM;
}

static bool is_emptied(rg_dims *dims, rg_dim dim, guess g)
{
    if (dim.kind != RG_DIM_SYMBOLIC)
        return false;
    rg_dim size = rg_dim_substitute(dims, dim, size_of_symbol, &g);
    return rg_dim_is_number(size) && size.number < 1;
}

int64_t rg_least_size(const rg_model *model, rg_values values, rg_dim symbol)
{
    guess g = {rg_dim_as_declared(symbol), SMALL};
    for (size_t i = 0; i < values.count; i++) {
        rg_shape shape = values.items[i]->fact.type.shape;
        for (int axis = 0; axis < shape.rank; axis++) {
            rg_dim dim = rg_dim_resolve(model->dims, shape.dims[axis]);
            while (g.size <= LARGEST && is_emptied(model->dims, dim, g))
                g.size *= 2;
        }
    }
    return g.size == SMALL || g.size > LARGEST ? 1 : g.size;
}
