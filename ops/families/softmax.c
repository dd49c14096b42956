/* Softmax and its relatives, and the losses over class scores. */
#include "ops/axes.h"
#include "ops/eval.h"
#include "ops/kernels/reduction.h"

/* ---- Operators that transform each fiber along an axis ---- */

static void map_fibers(rg_eval *ev, rg_fibers fibers, void (*transform)(double *, int64_t),
                       rg_tensor *to)
{
    double *xs = RG_NEW_ARRAY(ev->in->arena, double, fibers.length);
    for (int64_t fiber = 0; fiber < fibers.count; fiber++) {
        int64_t start = rg_fiber_start(fibers, fiber);
        rg_load_reals(rg_eval_input(ev, 0), start, fibers.stride, fibers.length, xs);
        transform(xs, fibers.length);
        rg_store_reals(to, start, fibers.stride, fibers.length, xs);
    }
}

static void hardmax(double *xs, int64_t count)
{
    int64_t best = 0;
    for (int64_t i = 1; i < count && !isnan(xs[best]); i++)
        best = xs[i] <= xs[best] ? best : i;
    for (int64_t i = 0; i < count; i++)
        xs[i] = i == best;
}

typedef struct row_transform {
    void (*transform)(double *xs, int64_t count);
} row_transform;

static bool eval_softmax(rg_eval *ev)
{
    const row_transform *how = ev->in->node->op->detail;
    map_fibers(ev, rg_softmax_fibers(ev->in), how->transform, rg_eval_output(ev, 0));
    return true;
}

/* Flattening from `axis` on changes nothing when all later axes have size 1. */
static bool softmax_means_newest(rg_infer *in)
{
    int64_t axis = rg_infer_int(in, "axis", -1);
    if (in->schema->since >= 13 || axis == -1)
        return true;
    rg_shape shape = rg_infer_shape(in, 0);
    if (!rg_shape_has_rank(shape) || axis < -shape.rank || axis >= shape.rank)
        return false;
    for (int64_t i = axis + 1 + (axis < 0 ? shape.rank : 0); i < shape.rank; i++)
        if (!rg_dim_is(shape.dims[i], 1))
            return false;
    return true;
}

static void divide_by_norm(double *xs, int64_t count, int p)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += p == 1 ? fabs(xs[i]) : xs[i] * xs[i];
    double norm = p == 1 ? sum : sqrt(sum);
    for (int64_t i = 0; i < count; i++)
        xs[i] = norm == 0 ? 0 : xs[i] / norm;
}

static void normalize_l1(double *xs, int64_t count)
{
    divide_by_norm(xs, count, 1);
}

static void normalize_l2(double *xs, int64_t count)
{
    divide_by_norm(xs, count, 2);
}

static bool eval_lp_normalization(rg_eval *ev)
{
    int64_t p = rg_infer_int(ev->in, "p", 2);
    if (p != 1 && p != 2)
        return rg_eval_fail(ev, "p is neither 1 nor 2");
    map_fibers(ev, rg_axis_fibers(ev->in, false), p == 1 ? normalize_l1 : normalize_l2,
               rg_eval_output(ev, 0));
    return true;
}

/* ---- Losses ---- */

static bool reduction_is(const rg_infer *in, const char *name)
{
    return rg_str_is(rg_infer_string(in, "reduction", "mean"), name);
}

/* Scores are [N, C, D...], labels [N, D...] and weights [C]. */
static bool check_loss_shapes(rg_infer *in)
{
    if (!rg_infer_require_rank(in, 0, 2, RG_MAX_RANK) || !rg_infer_require_rank(in, 2, 1, 1))
        return false;
    rg_shape scores = rg_infer_shape(in, 0), labels = rg_infer_shape(in, 1);
    rg_shape weights = rg_infer_shape(in, 2);
    if (!rg_shape_has_rank(scores))
        return true;
    if (!rg_infer_require_rank(in, 1, scores.rank - 1, scores.rank - 1))
        return false;
    for (int i = 0; rg_shape_has_rank(labels) && i < labels.rank; i++)
        if (rg_dim_differs(in->dims, labels.dims[i], scores.dims[i + (i > 0)]))
            return rg_infer_fail(in, "the labels do not have one element for each set of scores");
    if (rg_shape_has_rank(weights) && rg_dim_differs(in->dims, weights.dims[0], scores.dims[1]))
        return rg_infer_fail(in, "the weights do not have one element for each class");
    return true;
}

static bool infer_loss(rg_infer *in)
{
    bool each = reduction_is(in, "none");
    if (!each && !reduction_is(in, "sum") && !reduction_is(in, "mean"))
        return rg_infer_fail(in, "reduction is not none, sum or mean");
    return check_loss_shapes(in) &&
           rg_infer_set_shape(in, 0, each ? rg_infer_shape(in, 1) : rg_shape_new(in->arena, 0)) &&
           rg_infer_set_shape(in, 1, rg_infer_shape(in, 0));
}

static bool compute_loss(rg_eval *ev, const rg_tensor *log_probabilities)
{
    const rg_tensor *labels = rg_eval_input(ev, 1), *weights = rg_eval_input(ev, 2);
    const rg_attr *ignored = rg_infer_attr(ev->in, "ignore_index");
    rg_tensor *result = rg_eval_output(ev, 0);
    rg_fibers fibers = rg_fibers_through(rg_tensor_dims(log_probabilities), 1, 2);
    bool each = reduction_is(ev->in, "none");
    double total = 0, total_weight = 0;
    for (int64_t i = 0; i < labels->count; i++) {
        int64_t label = rg_tensor_int(labels, i);
        double loss = 0;
        if (!ignored || label != ignored->i) {
            if (label < 0 || label >= fibers.length)
                return rg_eval_fail(ev, "the label %lld is not a class", (long long)label);
            double weight = weights ? rg_tensor_real(weights, label) : 1;
            loss = -weight * rg_tensor_real(log_probabilities,
                                            rg_fiber_start(fibers, i) + label * fibers.stride);
            total_weight += weight;
        }
        total += loss;
        if (each)
            rg_tensor_set_real(result, i, loss);
    }
    if (!each)
        rg_tensor_set_real(result, 0, reduction_is(ev->in, "sum") ? total : total / total_weight);
    return true;
}

static bool eval_likelihood_loss(rg_eval *ev)
{
    return compute_loss(ev, rg_eval_input(ev, 0));
}

static bool eval_cross_entropy_loss(rg_eval *ev)
{
    rg_ints dims = rg_tensor_dims(rg_eval_input(ev, 0));
    rg_tensor *log_probabilities = rg_tensor_new(ev->in->arena, RG_F64, dims);
    map_fibers(ev, rg_fibers_through(dims, 1, 2), rg_log_softmax, log_probabilities);
    if (rg_eval_output(ev, 1))
        rg_convert_elements(log_probabilities, rg_eval_output(ev, 1));
    return compute_loss(ev, log_probabilities);
}

static bool softmax_axes(rg_infer *in, rg_axes *axes)
{
    return in->schema->since < 13 ? rg_axes_from(in, axes) : rg_axes_along(in, axes);
}

/* clang-format off */
#define SOFTMAX(name, traits_, transform)                                                  \
    {name, .traits = RG_PURE | (traits_), .infer = rg_infer_along_axis, .eval = eval_softmax, \
     .means_newest = softmax_means_newest, .axes = softmax_axes, \
     .detail = &(const row_transform){transform}}
/* clang-format on */

const rg_op rg_softmax_ops[] = {
    SOFTMAX("Softmax", RG_LEVELS_OFF, rg_softmax),
    SOFTMAX("LogSoftmax", 0, rg_log_softmax),
    SOFTMAX("Hardmax", RG_RANKS, hardmax),
    {"LpNormalization", .traits = RG_PURE | RG_POLE, .infer = rg_infer_along_axis,
     .eval = eval_lp_normalization, .axes = rg_axes_along},
    {"NegativeLogLikelihoodLoss", .traits = RG_PURE, .infer = infer_loss,
     .eval = eval_likelihood_loss},
    {"SoftmaxCrossEntropyLoss", .traits = RG_PURE, .infer = infer_loss,
     .eval = eval_cross_entropy_loss},
    {0},
};
