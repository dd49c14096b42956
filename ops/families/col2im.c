/* Col2Im: adds each block back where a window took it from. */
#include "ops/geometry/window.h"
#include "ops/kernels/accumulator.h"
#include "ops/require.h"

static bool infer_col2im(rg_infer *in)
{
    rg_shape image = rg_infer_contents(in, 1), block = rg_infer_contents(in, 2);
    rg_shape planes = rg_shape_new(in->arena, 2);
    rg_dim rows = {0}, stops = {0}, rank = {0};
    if (!RG_REQUIRE_SHAPE(in, 0, &planes.dims[0], &rows, &stops) ||
        !RG_REQUIRE_SHAPE(in, 1, &rank) || !RG_REQUIRE_SHAPE(in, 2, &rank))
        return false;
    if (rg_dim_is(rank, 0))
        return rg_infer_fail(in, "the image has no axes");
    if (!rg_shape_has_rank(image) || !rg_shape_has_rank(block))
        return true;
    planes.dims[1] = rg_dim_floor_div(in->dims, rows, rg_shape_count(in->dims, block));
    return rg_infer_set_shape(in, 0, rg_shape_concat(in->arena, planes, image));
}

static bool eval_col2im(rg_eval *ev)
{
    const rg_tensor *x = rg_eval_input(ev, 0);
    rg_tensor *y = rg_eval_output(ev, 0);
    rg_ints image, block;
    rg_window window;
    if (!y || !rg_infer_ints(ev->in, "image_shape", &image) ||
        !rg_infer_ints(ev->in, "block_shape", &block))
        return rg_eval_fail(ev, "block_shape or image_shape is out of range");
    if (!rg_window_over(ev, image, block, &window))
        return false;
    if (x->dims[1] % window.taps != 0 || x->dims[2] != window.stops)
        return rg_eval_fail(ev, "the input does not hold %lld blocks of %lld elements a channel",
                            (long long)window.stops, (long long)window.taps);
    if (!rg_dtype_is_float(x->dtype))
        return rg_eval_unsupported(ev, "element type %s cannot be summed", rg_dtype_name(x->dtype));

    rg_tensor *sums = rg_accumulator_output(ev->in->arena, y);
    double *elements = RG_NEW_ARRAY(ev->in->arena, double, window.image);
    rg_accumulator_clear(sums);
    for (rg_tile tile = rg_tile_start(ev->in->arena, &window, 1); y->count && rg_tile_next(&tile);)
        for (int64_t plane = 0; plane < y->dims[0] * y->dims[1]; plane++)
            rg_tile_scatter(&tile, x, plane * window.taps * window.stops + tile.first_stop,
                            window.stops, sums, plane, elements);
    rg_accumulator_finish(sums, y);
    return true;
}

const rg_op rg_col2im_ops[] = {
    {"Col2Im", .traits = RG_PURE, .infer = infer_col2im, .eval = eval_col2im},
    {0},
};
