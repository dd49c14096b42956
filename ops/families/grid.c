/* GridSample: interpolation at the points that a grid names, in any number of spatial axes. */
#include "ops/eval.h"
#include "ops/kernels/interpolation.h"
#include "ops/require.h"

/* Earlier versions have two spatial axes, and other names for the modes. */
enum { ANY_RANK_SINCE = 20 };
enum { ZEROS, BORDER, REFLECTION };
enum { MOST_TAPS = 4 };

typedef struct options {
    int mode, padding;
    bool aligns_corners;
} options;

/* The elements along one axis that a point draws on. */
typedef struct grid_taps {
    int count;
    int64_t at[MOST_TAPS];
    double weight[MOST_TAPS];
} grid_taps;

static bool has_any_rank(rg_infer *in)
{
    return in->schema->since >= ANY_RANK_SINCE;
}

static bool read_options(rg_infer *in, options *how)
{
    how->aligns_corners = rg_infer_int(in, "align_corners", 0) != 0;
    return rg_require_choice(in, "padding_mode", "zeros, border, reflection", &how->padding) &&
           rg_require_choice(in, "mode",
                             has_any_rank(in) ? "nearest, linear, cubic"
                                              : "nearest, bilinear, bicubic",
                             &how->mode);
}

static bool infer_grid_sample(rg_infer *in)
{
    options how;
    rg_shape grid = rg_infer_shape(in, 1);
    if (!read_options(in, &how) || !rg_infer_require_rank(in, 1, 3, RG_MAX_RANK))
        return false;
    if (!rg_shape_has_rank(grid))
        return true;

    rg_shape planes = rg_shape_new(in->arena, 2);
    planes.dims[0] = grid.dims[0];
    planes.dims[1] = rg_input_dim(in, 0, 1);
    rg_dim axes = rg_dim_of(grid.rank - 2);
    return rg_infer_require_rank(in, 0, grid.rank, grid.rank) &&
           rg_infer_unify(in, &planes.dims[0], rg_input_dim(in, 0, 0), "the batch sizes") &&
           rg_infer_unify(in, &axes, grid.dims[grid.rank - 1],
                          "the numbers of axes and coordinates") &&
           rg_infer_set_shape(
               in, 0, rg_shape_concat(in->arena, planes, rg_shape_slice(grid, 1, grid.rank - 1)));
}

/* The element that stands for `index` under the padding, or -1 for a zero. */
static int64_t pad(options how, double index, int64_t size)
{
    double last = (double)(size - 1);
    if (how.padding == ZEROS)
        return index >= 0 && index <= last ? (int64_t)index : -1;
    if (how.padding == BORDER || size == 1)
        return (int64_t)fmin(fmax(index, 0), last);

    /* The mirrors stand on the outer elements, or half an element beyond them. */
    double margin = how.aligns_corners ? 0 : 0.5, length = last + 2 * margin;
    return (int64_t)(length - fabs(fmod(fabs(index + margin), 2 * length) - length) - margin);
}

static grid_taps find_taps(options how, double coordinate, int64_t size)
{
    double x = how.aligns_corners ? (coordinate + 1) / 2 * (double)(size - 1)
                                  : ((coordinate + 1) * (double)size - 1) / 2;
    int count = how.mode == RG_NEAREST ? 1 : how.mode == RG_LINEAR ? 2 : 4;
    double first = how.mode == RG_NEAREST ? rintf((float)x) : floor(x) - (how.mode == RG_CUBIC);
    grid_taps found = {0};
    for (int i = 0; i < count; i++) {
        found.at[found.count] = pad(how, first + i, size);
        found.weight[found.count] =
            how.mode == RG_NEAREST ? 1 : rg_interpolation_weight(how.mode, first + i - x, -0.75);
        found.count += found.at[found.count] >= 0;
    }
    return found;
}

/* Interpolates along `axis` and those after it, in the block of `x` with this number. */
static double sample(const rg_tensor *x, const grid_taps *by_axis, int axis, int64_t block)
{
    if (axis == x->rank)
        return rg_tensor_real(x, block);
    double sum = 0;
    for (int i = 0; i < by_axis[axis].count; i++)
        sum += by_axis[axis].weight[i] *
               sample(x, by_axis, axis + 1, block * x->dims[axis] + by_axis[axis].at[i]);
    return sum;
}

static bool eval_grid_sample(rg_eval *ev)
{
    options how;
    const rg_tensor *x = rg_eval_input(ev, 0), *grid = rg_eval_input(ev, 1);
    rg_tensor *y = rg_eval_output(ev, 0);
    if (!read_options(ev->in, &how))
        return false;
    if (!rg_dtype_is_float(x->dtype))
        return rg_eval_unsupported(ev, "element type %s cannot be sampled",
                                   rg_dtype_name(x->dtype));
    if (x->count == 0 && y->count > 0)
        return rg_eval_fail(ev, "an empty input cannot be sampled");

    int64_t channels = x->dims[1], points = rg_tensor_extent(y, 2, y->rank), read = 0;
    grid_taps *by_axis = RG_NEW_ARRAY(ev->in->arena, grid_taps, x->rank);
    for (int64_t point = 0; y->count > 0 && point < x->dims[0] * points; point++) {
        for (int axis = x->rank - 1; axis >= 2; axis--) { /* a point lists its last axis first */
            double coordinate = rg_tensor_real(grid, read++);
            if (!(fabs(coordinate) < 0x1p24))
                return rg_eval_unsupported(ev, "the grid has a coordinate of %g", coordinate);
            by_axis[axis] = find_taps(how, coordinate, x->dims[axis]);
        }
        for (int64_t channel = 0; channel < channels; channel++) {
            int64_t plane = point / points * channels + channel;
            rg_tensor_set_real(y, plane * points + point % points, sample(x, by_axis, 2, plane));
        }
    }
    return true;
}

const rg_op rg_grid_ops[] = {
    {"GridSample", .traits = RG_PURE | RG_SAMPLES, .infer = infer_grid_sample,
     .eval = eval_grid_sample, .means_newest = has_any_rank},
    {0},
};
