/* Operators that reorder or repeat all of their input's elements. */
#include "ops/axes.h"
#include "ops/geometry/view.h"

/* ---- Transpose ---- */

static bool default_perm(rg_infer *in, const char *name, rg_ints *perm)
{
    rg_shape input = rg_infer_shape(in, 0);
    if (!rg_streq(name, "perm") || !rg_shape_has_rank(input))
        return false;
    *perm = rg_ints_progression(in->arena, input.rank, input.rank - 1, -1);
    return true;
}

static bool infer_transpose(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0);
    rg_ints perm;
    if (!rg_infer_ints(in, "perm", &perm))
        return true;
    if (!rg_shape_has_rank(input))
        input = rg_shape_new(in->arena, perm.count);
    if (!rg_is_permutation(perm, input.rank))
        return rg_infer_fail(in, "perm is not a permutation of %d axes", input.rank);
    return rg_infer_require_rank(in, 0, perm.count, perm.count) &&
           rg_infer_view(in, rg_shape_permute(in->arena, input, perm));
}

static bool place_transpose(rg_infer *in, rg_view *view)
{
    rg_ints perm;
    if (!rg_infer_ints(in, "perm", &perm))
        return false;
    *view = rg_view_permute(view, perm);
    return true;
}

/* ---- Expand ---- */

static bool infer_expand(rg_infer *in)
{
    rg_shape target = rg_infer_contents(in, 1), output;
    for (int i = 0; i < target.rank; i++)
        if (rg_dim_less(in->dims, target.dims[i], rg_dim_of(0)))
            return rg_infer_fail(in, "the target shape has a negative size");
    return rg_infer_require_rank(in, 1, 0, 1) &&
           rg_infer_broadcast(in, rg_infer_shape(in, 0), target, &output) &&
           rg_infer_view(in, output);
}

static bool place_expand(rg_infer *in, rg_view *view)
{
    rg_shape output = in->outputs[0].type.shape;
    rg_view expanded = {.rank = output.rank};
    for (int axis = 0; axis < output.rank; axis++) {
        int source = axis - (output.rank - view->rank);
        expanded.dims[axis] = output.dims[axis].number;
        if (source >= 0 && view->dims[source] != 1)
            expanded.strides[axis] = view->strides[source];
    }
    *view = expanded;
    return true;
}

/* ---- Tile ---- */

static bool infer_tile(rg_infer *in)
{
    rg_shape input = rg_infer_shape(in, 0), repeats = rg_infer_contents(in, 1);
    if (!rg_shape_has_rank(input))
        return true;
    if (!rg_shape_has_rank(repeats))
        repeats = rg_shape_new(in->arena, input.rank);
    if (repeats.rank != input.rank)
        return rg_infer_fail(in, "there are %d repeats for %d axes", repeats.rank, input.rank);

    rg_shape output = rg_shape_new(in->arena, input.rank);
    for (int axis = 0; axis < input.rank; axis++) {
        if (rg_dim_less(in->dims, repeats.dims[axis], rg_dim_of(0)))
            return rg_infer_fail(in, "axis %d is repeated a negative number of times", axis);
        output.dims[axis] = rg_dim_mul(in->dims, input.dims[axis], repeats.dims[axis]);
        if (rg_dim_is_number(input.dims[axis]) && rg_dim_is_number(repeats.dims[axis]) &&
            !rg_dim_is_known(output.dims[axis]))
            return rg_infer_fail(in, "axis %d would be too large", axis);
    }
    return rg_infer_view(in, output);
}

static bool append_axis(rg_view *view, int64_t size, int64_t stride)
{
    if (size == 1)
        return true;
    if (view->rank == RG_MAX_RANK)
        return false;
    view->dims[view->rank] = size;
    view->strides[view->rank++] = stride;
    return true;
}

/* Each axis becomes two: the repetition, which stands still, and the axis itself. */
static bool place_tile(rg_infer *in, rg_view *view)
{
    rg_shape output = in->outputs[0].type.shape;
    rg_view tiled = {0};
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t size = view->dims[axis];
        if (!append_axis(&tiled, output.dims[axis].number / rg_max(size, 1), 0) ||
            !append_axis(&tiled, size, view->strides[axis]))
            return false;
    }
    *view = tiled;
    return true;
}

/* ---- DepthToSpace and SpaceToDepth ---- */

static bool is_depth_first(const rg_infer *in)
{
    return rg_str_is(rg_infer_string(in, "mode", "DCR"), "DCR");
}

static bool divide_exactly(rg_infer *in, rg_dim *size, rg_dim divisor)
{
    if (rg_dim_differs(in->dims, rg_dim_mod(in->dims, *size, divisor), rg_dim_of(0)))
        return rg_infer_fail(in, "the input does not divide into whole blocks");
    *size = rg_dim_floor_div(in->dims, *size, divisor);
    return true;
}

static bool infer_blocks(rg_infer *in, bool to_space)
{
    int64_t blocksize = rg_infer_int(in, "blocksize", 0);
    if (blocksize < 1 || blocksize > INT32_MAX)
        return rg_infer_fail(in, "blocksize is out of range");
    if (!is_depth_first(in) && !rg_str_is(rg_infer_string(in, "mode", ""), "CRD"))
        return rg_infer_fail(in, "mode must be DCR or CRD");
    if (!rg_infer_require_rank(in, 0, 4, 4))
        return false;

    rg_shape shape = rg_infer_shape(in, 0);
    shape = rg_shape_has_rank(shape) ? rg_shape_copy(in->arena, shape) : rg_shape_new(in->arena, 4);
    for (int axis = 1; axis < 4; axis++) {
        rg_dim factor = rg_dim_of(axis == 1 ? blocksize * blocksize : blocksize);
        if ((axis == 1) != to_space)
            shape.dims[axis] = rg_dim_mul(in->dims, shape.dims[axis], factor);
        else if (!divide_exactly(in, &shape.dims[axis], factor))
            return false;
    }
    return rg_infer_view(in, shape);
}

static bool infer_depth_to_space(rg_infer *in)
{
    return infer_blocks(in, true);
}

static bool infer_space_to_depth(rg_infer *in)
{
    return infer_blocks(in, false);
}

static bool place_permuted(rg_view *view, rg_ints dims, rg_ints perm)
{
    int64_t count;
    if (!rg_element_count(dims, &count))
        return false;
    rg_view split = rg_view_whole(dims);
    *view = rg_view_permute(&split, perm);
    return true;
}

static bool place_depth_to_space(rg_infer *in, rg_view *view)
{
    int64_t b = rg_infer_int(in, "blocksize", 1), n = view->dims[0];
    int64_t c = view->dims[1] / (b * b), h = view->dims[2], w = view->dims[3];
    if (is_depth_first(in))
        return place_permuted(view, RG_INTS(n, b, b, c, h, w), RG_INTS(0, 3, 4, 1, 5, 2));
    return place_permuted(view, RG_INTS(n, c, b, b, h, w), RG_INTS(0, 1, 4, 2, 5, 3));
}

static bool place_space_to_depth(rg_infer *in, rg_view *view)
{
    int64_t b = rg_infer_int(in, "blocksize", 1), n = view->dims[0];
    int64_t c = view->dims[1], h = view->dims[2] / b, w = view->dims[3] / b;
    return place_permuted(view, RG_INTS(n, c, h, b, w, b),
                          is_depth_first(in) ? RG_INTS(0, 3, 5, 1, 2, 4)
                                             : RG_INTS(0, 1, 3, 5, 2, 4));
}

static bool tile_axes(rg_infer *in, rg_axes *axes)
{
    (void)in;
    *axes = (rg_axes){.operands = 1, .listing = "repeats"};
    return true;
}

const rg_op rg_rearrange_ops[] = {
    {"Transpose", .infer = infer_transpose, RG_VIEW_OP(place_transpose),
     .default_ints = default_perm},
    {"Expand", .infer = infer_expand, RG_VIEW_OP(place_expand)},
    {"Tile", .since = 6, .infer = infer_tile, RG_VIEW_OP(place_tile), .axes = tile_axes},
    {"DepthToSpace", .infer = infer_depth_to_space, RG_VIEW_OP(place_depth_to_space)},
    {"SpaceToDepth", .infer = infer_space_to_depth, RG_VIEW_OP(place_space_to_depth)},
    {0},
};
