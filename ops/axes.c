#include "ops/axes.h"

bool rg_infer_axes_use(rg_infer *in, rg_axes *axes)
{
    const rg_op *op = in->node->op;
    *axes = (rg_axes){.operands = in->node->input_count};
    return op && (op->axes ? op->axes(in, axes) : op->traits & RG_ELEMENTWISE);
}

bool rg_axes_along(rg_infer *in, rg_axes *axes)
{
    (void)in;
    *axes = (rg_axes){.operands = 1, .naming = "axis"};
    return true;
}

bool rg_axes_all_along(rg_infer *in, rg_axes *axes)
{
    *axes = (rg_axes){.operands = in->node->input_count, .naming = "axis"};
    return true;
}

bool rg_axes_over(rg_infer *in, rg_axes *axes)
{
    (void)in;
    *axes = (rg_axes){.operands = 1, .naming = "axes"};
    return true;
}

bool rg_axes_from(rg_infer *in, rg_axes *axes)
{
    int rank = rg_infer_shape(in, 0).rank, first;
    if (rank <= 0 || !rg_infer_axis(in, rg_infer_int(in, "axis", -1), rank, &first))
        return false;
    *axes = (rg_axes){.operands = in->node->input_count, .fixed = rank - first};
    return true;
}
