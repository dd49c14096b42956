#include "ops/require.h"

rg_dim rg_input_dim(const rg_infer *in, int index, int axis)
{
    rg_shape shape = rg_infer_shape(in, index);
    return rg_shape_has_rank(shape) && axis < shape.rank ? shape.dims[axis] : RG_UNKNOWN_DIM;
}

bool rg_require_shape(rg_infer *in, int index, int rank, rg_dim *const *dims)
{
    if (!rg_infer_require_rank(in, index, rank, rank))
        return false;
    for (int axis = 0; axis < rank; axis++)
        if (!rg_infer_unify(in, dims[axis], rg_input_dim(in, index, axis),
                            "the required and actual sizes"))
            return rg_fail_within(in->error, "axis %d of input '%s'", axis,
                                  rg_schema_input(in->schema, index)->name);
    return true;
}

bool rg_require_broadcast_to(rg_infer *in, rg_shape shape, rg_shape to, const char *what)
{
    if (!rg_shape_has_rank(shape) || !rg_shape_has_rank(to))
        return true;
    bool fits = shape.rank <= to.rank;
    for (int i = 0; fits && i < shape.rank; i++)
        fits = !rg_dim_differs(in->dims, shape.dims[i], rg_dim_of(1)) ||
               !rg_dim_differs(in->dims, shape.dims[i], to.dims[to.rank - shape.rank + i]);
    return fits || rg_infer_fail(in, "%s has shape %s, which does not broadcast to %s", what,
                                 rg_shape_string(in->arena, shape), rg_shape_string(in->arena, to));
}

bool rg_require_choice(rg_infer *in, const char *name, const char *choices, int *choice)
{
    rg_str given = rg_infer_string(in, name, "");
    *choice = 0;
    for (const char *rest = choices; *rest; ++*choice) {
        size_t length = strcspn(rest, ",");
        if (given.length == 0 || rg_str_equal(given, (rg_str){rest, length}))
            return true;
        rest += length + strspn(rest + length, ", ");
    }
    return rg_infer_fail(in, "%s is '%s', not one of: %s", name,
                         rg_escape(in->arena, rg_strdup(in->arena, given)), choices);
}
