/* Random operators. ONNX does not say which generator to use, so the numbers are regraft's own.
 * Each is drawn as a double and then rounded, so that a float64 run sees the same ones. */
#include <math.h>

#include "ops/eval.h"

static rg_random generator(const rg_eval *ev)
{
    double seed = rg_infer_float(ev->in, "seed", 0);
    return (rg_random){rg_hash(&seed, sizeof seed, ev->random.state)};
}

static bool infer_dtype(rg_infer *in, rg_dtype otherwise)
{
    rg_dtype dtype = (rg_dtype)rg_infer_int(in, "dtype", otherwise);
    if (dtype && !(rg_dtypes_of(dtype) & rg_schema_output(in->schema, 0)->dtypes))
        return rg_infer_fail(in, "the result cannot be %s", rg_dtype_name(dtype));
    return rg_infer_set_dtype(in, 0, dtype);
}

static bool infer_shaped(rg_infer *in)
{
    return infer_dtype(in, RG_F32) && rg_infer_set_shape(in, 0, rg_infer_dims(in, "shape"));
}

static bool infer_like(rg_infer *in)
{
    return infer_dtype(in, rg_infer_dtype(in, 0)) && rg_infer_same_shape(in);
}

static bool eval_normal(rg_eval *ev)
{
    rg_random random = generator(ev);
    rg_tensor *y = rg_eval_output(ev, 0);
    double mean = rg_infer_float(ev->in, "mean", 0), scale = rg_infer_float(ev->in, "scale", 1);
    for (int64_t i = 0; i < y->count; i++)
        rg_tensor_set_real(y, i, mean + scale * rg_random_normal(&random));
    return true;
}

static bool eval_uniform(rg_eval *ev)
{
    rg_random random = generator(ev);
    rg_tensor *y = rg_eval_output(ev, 0);
    double low = rg_infer_float(ev->in, "low", 0), high = rg_infer_float(ev->in, "high", 1);
    for (int64_t i = 0; i < y->count; i++)
        rg_tensor_set_real(y, i, rg_random_uniform(&random, low, high));
    return true;
}

static bool eval_bernoulli(rg_eval *ev)
{
    rg_random random = generator(ev);
    const rg_tensor *chances = rg_eval_input(ev, 0);
    rg_tensor *y = rg_eval_output(ev, 0);
    for (int64_t i = 0; i < y->count; i++)
        rg_tensor_set_real(y, i, rg_random_uniform(&random, 0, 1) < rg_tensor_real(chances, i));
    return true;
}

static bool infer_multinomial(rg_infer *in)
{
    if (!rg_infer_require_rank(in, 0, 2, 2) || !infer_dtype(in, RG_I32))
        return false;
    rg_shape logits = rg_infer_shape(in, 0), shape = rg_shape_new(in->arena, 2);
    shape.dims[0] = rg_shape_has_rank(logits) ? logits.dims[0] : RG_UNKNOWN_DIM;
    shape.dims[1] = rg_dim_of(rg_infer_int(in, "sample_size", 1));
    return rg_infer_set_shape(in, 0, shape);
}

/* The Gumbel-max trick: the largest of the noisy logits is a sample of their softmax. */
static int64_t sample_class(rg_random *random, const double *logits, int64_t count)
{
    int64_t best = 0;
    double largest = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        double noisy = logits[i] - log(-log(rg_random_uniform(random, 0, 1)));
        if (noisy > largest) {
            largest = noisy;
            best = i;
        }
    }
    return best;
}

static bool eval_multinomial(rg_eval *ev)
{
    rg_random random = generator(ev);
    rg_tensor *y = rg_eval_output(ev, 0);
    const double *logits = rg_tensor_reals(ev->in->arena, rg_eval_input(ev, 0));
    int64_t classes = rg_eval_input(ev, 0)->dims[1];
    if (classes == 0)
        return rg_eval_fail(ev, "there are no classes to choose from");
    for (int64_t i = 0; i < y->count; i++)
        rg_tensor_set_int(y, i, sample_class(&random, logits + i / y->dims[1] * classes, classes));
    return true;
}

/* ---- Dropout ---- */

enum { TRAINING_MODE = 2 };

static bool is_false(const rg_tensor *flag)
{
    return flag && flag->count == 1 && !rg_tensor_int(flag, 0);
}

static bool is_pure_dropout(const rg_node *node)
{
    const rg_value *training = rg_node_input(node, TRAINING_MODE);
    return !training || is_false(training->fact.constant) ||
           is_false(rg_value_fixed_initializer(training));
}

static bool infer_dropout(rg_infer *in)
{
    return rg_infer_same_shape(in) && rg_infer_set_shape(in, 1, rg_infer_shape(in, 0));
}

static bool eval_dropout(rg_eval *ev)
{
    const rg_tensor *x = rg_eval_input(ev, 0), *training = rg_eval_input(ev, TRAINING_MODE);
    rg_tensor *y = rg_eval_output(ev, 0), *mask = rg_eval_output(ev, 1);
    bool is_training = training && !is_false(training);
    double ratio = is_training ? 0.5 : 0;
    if (is_training && rg_infer_given(ev->in, "ratio") &&
        !(rg_infer_real(ev->in, "ratio", &ratio) && ratio >= 0 && ratio < 1))
        return rg_eval_fail(ev, "ratio must be one number in [0, 1)");

    if (!is_training && !mask) {
        memcpy(y->data, x->data, rg_tensor_bytes(x));
        return true;
    }
    int64_t seed = rg_infer_int(ev->in, "seed", 0);
    rg_random random = {rg_hash(&seed, sizeof seed, ev->random.state)};
    for (int64_t i = 0; i < x->count; i++) {
        bool is_kept = rg_random_uniform(&random, 0, 1) >= ratio;
        rg_tensor_set_real(y, i, rg_tensor_real(x, i) * is_kept / (1 - ratio));
        if (mask)
            rg_tensor_set_real(mask, i, is_kept);
    }
    return true;
}

const rg_op rg_random_ops[] = {
    {"RandomNormal", .infer = infer_shaped, .eval = eval_normal},
    {"RandomUniform", .infer = infer_shaped, .eval = eval_uniform},
    {"RandomNormalLike", .infer = infer_like, .eval = eval_normal},
    {"RandomUniformLike", .infer = infer_like, .eval = eval_uniform},
    {"Bernoulli", .infer = infer_like, .eval = eval_bernoulli},
    {"Multinomial", .infer = infer_multinomial, .eval = eval_multinomial},
    {"Dropout", .since = 7, .infer = infer_dropout, .eval = eval_dropout,
     .is_pure = is_pure_dropout},
    {0},
};
