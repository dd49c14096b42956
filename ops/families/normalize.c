/* Normalizations by mean and variance, and LRN. Statistics are always taken in double. */
#include "ops/axes.h"
#include "ops/eval.h"
#include "ops/kernels/formula.h"
#include "ops/kernels/reduction.h"
#include "ops/require.h"

static double epsilon_of(const rg_infer *in)
{
    return rg_infer_float(in, "epsilon", 1e-5F);
}

/* to = ((x - mean) * gain + bias) over `count` consecutive elements. */
static void rescale(const rg_tensor *x, rg_tensor *to, int64_t start, int64_t count, double mean,
                    double gain, double bias)
{
    double run[RG_RUN];
    for (int64_t done = 0; done < count; done += RG_RUN) {
        int64_t length = rg_min(RG_RUN, count - done);
        rg_load_reals(x, start + done, 1, length, run);
        for (int64_t i = 0; i < length; i++)
            run[i] = (run[i] - mean) * gain + bias;
        rg_store_reals(to, start + done, 1, length, run);
    }
}

/* The mean and variance over some axes, which are kept with size 1. Returns x - mean. */
static rg_tensor *center(rg_arena *arena, const rg_tensor *x, rg_axis_set axes, rg_tensor **mean,
                         rg_tensor **variance)
{
    rg_ints dims = rg_tensor_dims(x), kept = rg_reduced_dims(arena, dims, axes);
    rg_tensor *centered = rg_tensor_new(arena, RG_F64, dims);
    *mean = rg_tensor_new(arena, RG_F64, kept);
    *variance = rg_tensor_new(arena, RG_F64, kept);
    rg_reduction average = {RG_FN_ADD, .is_mean = true, .axes = axes};
    rg_reduce(arena, average, x, *mean);
    rg_apply((rg_formula){RG_FN_SUB}, x, *mean, centered);
    average.prepare = RG_FN_SQUARE;
    rg_reduce(arena, average, centered, *variance);
    return centered;
}

/* Inputs from the second on must be lists of `size` elements. */
static bool unify_lists(rg_infer *in, rg_dim size, const char *what)
{
    for (int i = 1; i < in->node->input_count; i++) {
        rg_shape list = rg_infer_shape(in, i);
        if (!rg_infer_require_rank(in, i, 1, 1) ||
            (rg_shape_has_rank(list) && !rg_infer_unify(in, &size, list.dims[0], what)))
            return false;
    }
    return true;
}

static rg_dim channels_of(const rg_infer *in)
{
    rg_shape x = rg_infer_shape(in, 0);
    return !rg_shape_has_rank(x) ? RG_UNKNOWN_DIM : x.rank < 2 ? rg_dim_of(1) : x.dims[1];
}

/* ---- BatchNormalization ---- */

/* Before opset 9, `spatial` = 0 gives each position of a sample statistics of its own. */
static bool is_spatial(const rg_infer *in)
{
    return rg_infer_int(in, "spatial", 1) != 0;
}

static bool has_statistics_outputs(const rg_infer *in)
{
    for (int i = 1; i < in->node->output_count; i++)
        if (rg_infer_has_output(in, i))
            return true;
    return false;
}

static bool is_training(const rg_infer *in)
{
    return rg_infer_int(in, "training_mode", has_statistics_outputs(in)) != 0;
}

static bool infer_batch_normalization(rg_infer *in)
{
    if (!rg_infer_require_rank(in, 0, 1, RG_MAX_RANK) ||
        (is_spatial(in) && !unify_lists(in, channels_of(in), "the numbers of channels")))
        return false;
    if (!is_training(in) && has_statistics_outputs(in))
        return rg_infer_fail(in, "only training_mode has more than one output");
    for (int i = 1; i < in->node->output_count; i++)
        if (!rg_infer_set_shape(in, i, rg_infer_shape(in, 3)))
            return false;
    return rg_infer_same_shape(in);
}

static void update_running(rg_eval *ev, int output, const rg_tensor *current)
{
    const rg_tensor *before = rg_eval_input(ev, output + 2);
    rg_tensor *after = rg_eval_output(ev, output);
    double momentum = rg_infer_float(ev->in, "momentum", 0.9F);
    for (int64_t i = 0; after && i < after->count; i++)
        rg_tensor_set_real(after, i,
                           rg_tensor_real(before, i) * momentum +
                               rg_tensor_real(current, i) * (1 - momentum));
}

static bool eval_batch_normalization(rg_eval *ev)
{
    rg_infer *in = ev->in;
    const rg_tensor *x = rg_eval_input(ev, 0);
    const rg_tensor *mean = rg_eval_input(ev, 3), *variance = rg_eval_input(ev, 4);
    if (is_training(in)) {
        if (in->schema->since < 14)
            return rg_eval_unsupported(ev, "training is not specified before opset 14");
        rg_tensor *batch_mean, *batch_variance;
        center(in->arena, x, ~(rg_axis_set)2, &batch_mean, &batch_variance);
        update_running(ev, 1, mean = batch_mean);
        update_running(ev, 2, variance = batch_variance);
    }

    rg_fibers fibers = rg_fibers_through(rg_tensor_dims(x), 1, is_spatial(in) ? 2 : x->rank);
    for (int i = 1; i <= 4 && x->count > 0; i++)
        if (rg_eval_input(ev, i)->count != fibers.length)
            return rg_eval_fail(ev, "input %d does not have the size of a sample", i);
    double epsilon = epsilon_of(in);
    for (int64_t start = 0; start < x->count; start += fibers.stride) {
        int64_t c = start / fibers.stride % fibers.length;
        double gain =
            rg_tensor_real(rg_eval_input(ev, 1), c) / sqrt(rg_tensor_real(variance, c) + epsilon);
        rescale(x, rg_eval_output(ev, 0), start, fibers.stride, rg_tensor_real(mean, c), gain,
                rg_tensor_real(rg_eval_input(ev, 2), c));
    }
    return true;
}

static bool batch_normalization_means_newest(rg_infer *in)
{
    return in->schema->since >= 14 || (is_spatial(in) && !is_training(in));
}

/* ---- InstanceNormalization and GroupNormalization ---- */

static bool infer_instance_normalization(rg_infer *in)
{
    return rg_infer_require_rank(in, 0, 2, RG_MAX_RANK) &&
           unify_lists(in, channels_of(in), "the numbers of channels") && rg_infer_same_shape(in);
}

/* Before opset 21, scale and bias have an element for each group, not each channel. */
static bool scales_each_channel(rg_infer *in)
{
    return in->schema->since >= 21;
}

static bool infer_group_normalization(rg_infer *in)
{
    int64_t groups = rg_infer_int(in, "num_groups", 0);
    rg_dim channels = channels_of(in);
    if (groups < 1 || (rg_dim_is_number(channels) && channels.number % groups != 0))
        return rg_infer_fail(in, "num_groups does not divide the number of channels");
    if (scales_each_channel(in))
        return infer_instance_normalization(in);
    return rg_infer_require_rank(in, 0, 2, RG_MAX_RANK) &&
           unify_lists(in, rg_dim_of(groups), "the numbers of groups") && rg_infer_same_shape(in);
}

static bool eval_group_normalization(rg_eval *ev)
{
    const rg_tensor *x = rg_eval_input(ev, 0);
    const rg_tensor *scale = rg_eval_input(ev, 1), *bias = rg_eval_input(ev, 2);
    if (x->count == 0)
        return true;
    int64_t sample = x->count / x->dims[0], per_scale = sample / scale->count;
    int64_t group = sample / rg_infer_int(ev->in, "num_groups", x->dims[1]);
    double *xs = RG_NEW_ARRAY(ev->in->arena, double, group);
    for (int64_t start = 0; start < x->count; start += group) {
        rg_load_reals(x, start, 1, group, xs);
        rg_moments moments = rg_moments_of(xs, group, true);
        double deviation = sqrt(moments.variance + epsilon_of(ev->in));
        for (int64_t at = start; at < start + group; at += per_scale) {
            int64_t c = at % sample / per_scale;
            rescale(x, rg_eval_output(ev, 0), at, per_scale, moments.mean,
                    rg_tensor_real(scale, c) / deviation, rg_tensor_real(bias, c));
        }
    }
    return true;
}

/* ---- LayerNormalization and RMSNormalization ---- */

static bool require_broadcasts_to(rg_infer *in, int index, rg_shape x)
{
    rg_shape shape = rg_infer_shape(in, index);
    bool fits = !rg_shape_has_rank(shape) || shape.rank <= x.rank;
    for (int i = 1; fits && rg_shape_has_rank(shape) && i <= shape.rank; i++) {
        rg_dim dim = shape.dims[shape.rank - i];
        fits = !rg_dim_differs(in->dims, dim, rg_dim_of(1)) ||
               !rg_dim_differs(in->dims, dim, x.dims[x.rank - i]);
    }
    return fits || rg_infer_fail(in, "the shape %s does not broadcast to %s",
                                 rg_shape_string(in->arena, shape), rg_shape_string(in->arena, x));
}

static bool infer_layer_normalization(rg_infer *in)
{
    int64_t stash = rg_infer_int(in, "stash_type", RG_F32);
    if (stash < 0 || stash >= RG_DTYPE_COUNT || !rg_dtype_is_arithmetic_float((rg_dtype)stash))
        return rg_infer_fail(in, "stash_type is not a float type");
    rg_infer_set_dtype(in, 1, (rg_dtype)stash);
    rg_infer_set_dtype(in, 2, (rg_dtype)stash);

    rg_shape x = rg_infer_shape(in, 0);
    int axis;
    if (!rg_shape_has_rank(x))
        return true;
    if (!rg_infer_axis(in, rg_infer_int(in, "axis", -1), x.rank, &axis) ||
        !require_broadcasts_to(in, 1, x) || !require_broadcasts_to(in, 2, x))
        return false;
    rg_shape statistics = rg_shape_copy(in->arena, x);
    for (int i = axis; i < x.rank; i++)
        statistics.dims[i] = rg_dim_of(1);
    return rg_infer_same_shape(in) && rg_infer_set_shape(in, 1, statistics) &&
           rg_infer_set_shape(in, 2, statistics);
}

/* A scale or bias as doubles: whole rows of `x`, as few as repeat to cover it. */
static const rg_tensor *as_rows(rg_eval *ev, int index, int64_t row_length)
{
    const rg_tensor *x = rg_eval_input(ev, 0), *given = rg_eval_input(ev, index);
    if (!given)
        return NULL;
    int from = x->rank - given->rank;
    while (rg_tensor_extent(x, from, x->rank) < row_length)
        from--;
    rg_tensor *rows =
        rg_tensor_new(ev->in->arena, RG_F64, (rg_ints){x->dims + from, x->rank - from});
    rg_apply((rg_formula){RG_FN_COPY}, given, NULL, rows);
    return rows;
}

static void apply_row(rg_fn fn, double *xs, const rg_tensor *rows, int64_t start, int64_t length)
{
    if (rows)
        rg_apply_reals((rg_formula){fn}, xs, (const double *)rows->data + start % rows->count,
                       length);
}

static void set_statistic(rg_tensor *statistic, int64_t row, double number)
{
    if (statistic)
        rg_tensor_set_real(statistic, row, number);
}

/* Normalizes `x`, which has the first input's shape. The bias, if any, follows the scale. */
static bool normalize_rows(rg_eval *ev, const rg_tensor *x, rg_fibers rows, int scale_index,
                           bool centered)
{
    int last = (int)rg_min(ev->in->schema->output_count - 1, 2);
    rg_tensor *mean = last == 2 ? rg_eval_output(ev, 1) : NULL;
    rg_tensor *inverse = last > 0 ? rg_eval_output(ev, last) : NULL;
    if (rows.count == 0) {
        bool has_rows = (mean && mean->count > 0) || (inverse && inverse->count > 0);
        return !has_rows || rg_eval_fail(ev, "empty rows have no statistics");
    }

    const rg_tensor *scale = as_rows(ev, scale_index, rows.length);
    const rg_tensor *bias = centered ? as_rows(ev, scale_index + 1, rows.length) : NULL;
    double *xs = RG_NEW_ARRAY(ev->in->arena, double, rows.length), epsilon = epsilon_of(ev->in);
    for (int64_t row = 0, start = 0; row < rows.count; row++, start += rows.length) {
        rg_load_reals(x, start, 1, rows.length, xs);
        rg_moments moments = rg_moments_of(xs, rows.length, centered);
        double gain = 1 / sqrt(moments.variance + epsilon);
        for (int64_t i = 0; i < rows.length; i++)
            xs[i] = (xs[i] - moments.mean) * gain;
        apply_row(RG_FN_MUL, xs, scale, start, rows.length);
        apply_row(RG_FN_ADD, xs, bias, start, rows.length);
        rg_store_reals(rg_eval_output(ev, 0), start, 1, rows.length, xs);
        set_statistic(mean, row, moments.mean);
        set_statistic(inverse, row, gain);
    }
    return true;
}

static bool eval_layer_normalization(rg_eval *ev)
{
    return normalize_rows(ev, rg_eval_input(ev, 0), rg_axis_fibers(ev->in, true), 1, true);
}

static bool eval_rms_normalization(rg_eval *ev)
{
    return normalize_rows(ev, rg_eval_input(ev, 0), rg_axis_fibers(ev->in, true), 1, false);
}

/* ---- onnxruntime's forms of them, which first add a skip connection and a bias ---- */

enum { INPUT, SKIP, GAMMA };
enum { MEAN = 1, INVERSE_DEVIATION, SUM };

static bool infer_skip_normalization(rg_infer *in)
{
    rg_shape x = rg_infer_shape(in, INPUT);
    if (!rg_infer_require_rank(in, INPUT, 2, 3) || !rg_infer_require_rank(in, SKIP, 2, 3))
        return false;
    if (!rg_shape_has_rank(x))
        return true;
    rg_dim width = x.dims[x.rank - 1];
    for (int i = GAMMA; i < in->node->input_count; i++)
        if (!RG_REQUIRE_SHAPE(in, i, &width))
            return false;
    rg_shape statistics = rg_shape_copy(in->arena, x);
    statistics.dims[x.rank - 1] = rg_dim_of(1);
    return require_broadcasts_to(in, SKIP, x) && rg_infer_same_shape(in) &&
           rg_infer_set_shape(in, MEAN, statistics) &&
           rg_infer_set_shape(in, INVERSE_DEVIATION, statistics) && rg_infer_set_shape(in, SUM, x);
}

static bool eval_skip_normalization(rg_eval *ev)
{
    const rg_schema *schema = ev->in->schema;
    const rg_tensor *x = rg_eval_input(ev, INPUT);
    const rg_tensor *bias = rg_eval_input(ev, rg_schema_input_index(schema, "bias"));
    rg_tensor *sum = rg_tensor_new(ev->in->arena, RG_F64, rg_tensor_dims(x));
    rg_apply((rg_formula){RG_FN_ADD}, x, rg_eval_input(ev, SKIP), sum);
    if (bias)
        rg_apply((rg_formula){RG_FN_ADD}, sum, bias, sum);
    if (rg_eval_output(ev, SUM))
        rg_convert_elements(sum, rg_eval_output(ev, SUM));
    return normalize_rows(ev, sum, rg_fibers_through(rg_tensor_dims(x), x->rank - 1, x->rank),
                          GAMMA, rg_schema_input_index(schema, "beta") >= 0);
}

/* ---- MeanVarianceNormalization and LRN ---- */

static bool eval_mean_variance_normalization(rg_eval *ev)
{
    rg_infer *in = ev->in;
    const rg_tensor *x = rg_eval_input(ev, 0);
    rg_axis_set set;
    if (!rg_listed_axes_or_all(in, &set))
        return false;

    rg_tensor *mean, *spread, *centered = center(in->arena, x, set, &mean, &spread);
    rg_apply((rg_formula){RG_FN_SQRT}, spread, NULL, spread);
    rg_apply((rg_formula){RG_FN_ADD}, spread,
             rg_tensor_from_real(in->arena, RG_F64, rg_infer_float(in, "epsilon", 1e-9F)), spread);
    return rg_apply((rg_formula){RG_FN_DIV}, centered, spread, rg_eval_output(ev, 0));
}

static bool infer_lrn(rg_infer *in)
{
    if (rg_infer_int(in, "size", 0) < 1)
        return rg_infer_fail(in, "size is not positive");
    return rg_infer_require_rank(in, 0, 2, RG_MAX_RANK) && rg_infer_same_shape(in);
}

static bool eval_lrn(rg_eval *ev)
{
    const rg_tensor *x = rg_eval_input(ev, 0);
    int64_t size = rg_infer_int(ev->in, "size", 1);
    double alpha = rg_infer_float(ev->in, "alpha", 0) / (double)size;
    double beta = rg_infer_float(ev->in, "beta", 0), bias = rg_infer_float(ev->in, "bias", 0);
    rg_fibers fibers = rg_fibers_through(rg_tensor_dims(x), 1, 2);
    if (!rg_eval_spend(ev, (double)x->count * (double)rg_min(size, fibers.length)))
        return false;
    double *xs = RG_NEW_ARRAY(ev->in->arena, double, fibers.length);
    for (int64_t fiber = 0; fiber < fibers.count; fiber++) {
        int64_t start = rg_fiber_start(fibers, fiber);
        rg_load_reals(x, start, fibers.stride, fibers.length, xs);
        for (int64_t c = 0; c < fibers.length; c++) {
            int64_t last = rg_min(fibers.length - 1, c + size / 2);
            double sum = 0;
            for (int64_t i = rg_max(0, c - (size - 1) / 2); i <= last; i++)
                sum += xs[i] * xs[i];
            rg_tensor_set_real(rg_eval_output(ev, 0), start + c * fibers.stride,
                               xs[c] / pow(bias + alpha * sum, beta));
        }
    }
    return true;
}

/* A BatchNormalization with several outputs is in training mode. */
static bool outputs_tell_mode(const rg_node *node)
{
    return node->output_count > 1;
}

const rg_op rg_normalize_ops[] = {
    {"BatchNormalization", .traits = RG_PURE, .since = 7, .infer = infer_batch_normalization,
     .needs_all_outputs = outputs_tell_mode, .eval = eval_batch_normalization,
     .means_newest = batch_normalization_means_newest},
    {"InstanceNormalization", .traits = RG_PURE, .infer = infer_instance_normalization,
     .eval = eval_group_normalization},
    {"GroupNormalization", .traits = RG_PURE, .infer = infer_group_normalization,
     .eval = eval_group_normalization, .means_newest = scales_each_channel},
    {"LayerNormalization", .traits = RG_PURE, .infer = infer_layer_normalization,
     .eval = eval_layer_normalization, .axes = rg_axes_from},
    {"RMSNormalization", .traits = RG_PURE | RG_POLE, .infer = infer_layer_normalization,
     .eval = eval_rms_normalization, .axes = rg_axes_from},
    {"SimplifiedLayerNormalization", .traits = RG_PURE | RG_POLE,
     .infer = infer_layer_normalization, .eval = eval_rms_normalization},
    {"SkipLayerNormalization", "com.microsoft", RG_PURE, .infer = infer_skip_normalization,
     .eval = eval_skip_normalization},
    {"SkipSimplifiedLayerNormalization", "com.microsoft", RG_PURE,
     .infer = infer_skip_normalization, .eval = eval_skip_normalization},
    {"MeanVarianceNormalization", .traits = RG_PURE, .infer = rg_infer_same_shape,
     .eval = eval_mean_variance_normalization},
    {"LRN", .traits = RG_PURE, .infer = infer_lrn, .eval = eval_lrn},
    {0},
};
