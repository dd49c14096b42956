#include "ops/kernels/accumulator.h"

#include <math.h>

#include "ops/kernels/reduction.h"
#include "ops/kernels/walk.h"

rg_dtype rg_accumulator_dtype(rg_dtype dtype)
{
    return dtype == RG_F64 ? RG_F64 : rg_dtype_is_float(dtype) ? RG_F32 : RG_I64;
}

const rg_tensor *rg_accumulator_input(rg_arena *arena, const rg_tensor *tensor)
{
    if (!tensor || tensor->dtype == rg_accumulator_dtype(tensor->dtype))
        return tensor;
    return rg_tensor_convert(arena, tensor, rg_accumulator_dtype(tensor->dtype));
}

rg_tensor *rg_accumulator_output(rg_arena *arena, rg_tensor *output)
{
    rg_dtype dtype = rg_accumulator_dtype(output->dtype);
    return dtype == output->dtype ? output : rg_tensor_new(arena, dtype, rg_tensor_dims(output));
}

void rg_accumulator_finish(const rg_tensor *accumulator, rg_tensor *output)
{
    if (accumulator != output)
        rg_convert_elements(accumulator, output);
}

void rg_accumulator_clear(rg_tensor *accumulator)
{
    memset(accumulator->data, 0, rg_tensor_bytes(accumulator));
}

/* y = y * x when `multiplies`, otherwise y + factor * x, over the walk's current row. */
static void update_reals(const rg_walk *row, rg_tensor *y, const rg_tensor *x, double factor,
                         bool multiplies)
{
    double ys[RG_RUN], xs[RG_RUN];
    rg_load_reals(y, row->offset[0], 1, row->length, ys);
    rg_load_reals(x, row->offset[1], row->step[1], row->length, xs);
    for (int64_t i = 0; i < row->length; i++)
        ys[i] = multiplies ? ys[i] * xs[i] : ys[i] + factor * xs[i];
    rg_store_reals(y, row->offset[0], 1, row->length, ys);
}

static void update_ints(const rg_walk *row, rg_tensor *y, const rg_tensor *x, int64_t factor,
                        bool multiplies)
{
    uint64_t *ys = (uint64_t *)y->data + row->offset[0];
    int64_t xs[RG_RUN];
    rg_load_ints(x, row->offset[1], row->step[1], row->length, xs);
    for (int64_t i = 0; i < row->length; i++)
        ys[i] = multiplies ? ys[i] * (uint64_t)xs[i] : ys[i] + (uint64_t)factor * (uint64_t)xs[i];
}

static void update(rg_tensor *y, const rg_tensor *x, double factor, bool multiplies)
{
    rg_walk walk;
    rg_walk_init(&walk, rg_tensor_dims(y), RG_RUN);
    rg_walk_add_broadcast(&walk, rg_tensor_dims(y));
    rg_walk_add_broadcast(&walk, rg_tensor_dims(x));
    for (rg_walk_start(&walk); walk.length; rg_walk_next(&walk)) {
        if (y->dtype == RG_I64)
            update_ints(&walk, y, x, (int64_t)factor, multiplies);
        else
            update_reals(&walk, y, x, factor, multiplies);
    }
}

void rg_accumulator_add(rg_tensor *accumulator, double factor, const rg_tensor *term)
{
    update(accumulator, term, factor, false);
}

void rg_accumulator_multiply(rg_tensor *accumulator, const rg_tensor *factors)
{
    update(accumulator, factors, 1, true);
}

const rg_tensor *rg_accumulator_centered(rg_arena *arena, const rg_tensor *codes,
                                         const rg_tensor *zero_point)
{
    rg_tensor *centered = rg_tensor_convert(arena, codes, RG_F64);
    if (zero_point)
        rg_accumulator_add(centered, -1, zero_point);
    return centered;
}

/* Every step rounds to the input's type, because a rounding can move a result to the next code. */
rg_quantized rg_accumulator_quantize_dynamically(rg_arena *arena, const rg_tensor *x)
{
    rg_tensor *codes = rg_tensor_convert(arena, x, RG_F64);
    double *xs = codes->data;
    double low = rg_fold_reals(RG_FN_MIN, 0, xs, x->count);
    double range = rg_round_to(x->dtype, rg_fold_reals(RG_FN_MAX, 0, xs, x->count) - low);
    double scale = range == 0 ? 1 : rg_round_to(x->dtype, range / 255);
    double zero = rint(rg_clamp(rg_round_to(x->dtype, -low / scale), 0, 255));
    for (int64_t i = 0; i < x->count; i++)
        xs[i] = rg_clamp(rint(rg_round_to(x->dtype, xs[i] / scale)) + zero, 0, 255);
    return (rg_quantized){codes, scale, zero};
}

bool rg_accumulator_quantize(rg_eval *ev, const rg_tensor *accumulator, const rg_tensor *scale,
                             const rg_tensor *zero_point, rg_tensor *output)
{
    if (scale->count != 1 || zero_point->count != 1)
        return rg_eval_unsupported(ev, "the output has more than one scale or zero point");

    double step = rg_tensor_real(scale, 0), zero = rg_tensor_real(zero_point, 0);
    double least = output->dtype == RG_I8 ? INT8_MIN : 0, most = least + UINT8_MAX;
    bool is_integer = rg_dtype_is_integer(output->dtype); /* storing a float8 saturates it */
    const double *reals = accumulator->data;
    for (int64_t i = 0; i < output->count; i++) {
        double code = reals[i] / step;
        code = is_integer ? fmin(fmax(nearbyint(code) + zero, least), most) : code + zero;
        rg_tensor_set_real(output, i, code);
    }
    return true;
}
