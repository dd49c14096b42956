/* STFT, as the sums that define it. */
#include <math.h>

#include "ops/eval.h"
#include "ops/kernels/gemm.h"
#include "ops/require.h"

enum { SIGNAL, STEP, WINDOW, FRAME_LENGTH };

static bool read_count(rg_infer *in, int index, rg_dim *count)
{
    rg_shape contents = rg_infer_contents(in, index);
    *count = contents.rank == 1 ? contents.dims[0] : RG_UNKNOWN_DIM;
    if ((rg_shape_has_rank(contents) && contents.rank != 1) ||
        rg_dim_less(in->dims, *count, rg_dim_of(1)))
        return rg_infer_fail(in, "%s is not one positive number",
                             rg_schema_input(in->schema, index)->name);
    return true;
}

static bool infer_frame_length(rg_infer *in, rg_dim samples, rg_dim *length)
{
    bool is_given = rg_infer_has_input(in, FRAME_LENGTH) || rg_infer_has_input(in, WINDOW);
    *length = samples;
    return !is_given ||
           (read_count(in, FRAME_LENGTH, length) && RG_REQUIRE_SHAPE(in, WINDOW, length));
}

static bool infer_stft(rg_infer *in)
{
    /* onnxruntime also takes a real signal without its last axis, as PyTorch exports it. */
    rg_dim samples = rg_input_dim(in, SIGNAL, 1), step, length;
    if (!rg_infer_require_rank(in, SIGNAL, 2, 3) || !read_count(in, STEP, &step) ||
        !infer_frame_length(in, samples, &length))
        return false;
    if (rg_dim_less(in->dims, samples, length))
        return rg_infer_fail(in, "the signal is shorter than a frame");

    rg_dim one = rg_dim_of(1), two = rg_dim_of(2);
    rg_dim hops = rg_dim_floor_div(in->dims, rg_dim_sub(in->dims, samples, length), step);
    rg_shape y = rg_shape_new(in->arena, 4);
    y.dims[0] = rg_input_dim(in, SIGNAL, 0);
    y.dims[1] = rg_dim_add(in->dims, hops, one);
    y.dims[2] = rg_infer_int(in, "onesided", 1)
                    ? rg_dim_add(in->dims, rg_dim_floor_div(in->dims, length, two), one)
                    : length;
    y.dims[3] = two;
    return rg_infer_set_shape(in, 0, y);
}

/* The matrix that takes a frame to the real and imaginary part of each bin. A sample has one part
 * or two, and each has a row. */
static rg_tensor *windowed_basis(rg_eval *ev, int64_t length, int64_t parts, int64_t bins)
{
    const rg_tensor *window = rg_eval_input(ev, WINDOW);
    rg_tensor *basis = rg_tensor_new(ev->in->arena, RG_F64, RG_INTS(length * parts, 2 * bins));
    double *to = basis->data;
    for (int64_t row = 0; row < length * parts; row++) {
        double weight = window ? rg_tensor_real(window, row / parts) : 1;
        for (int64_t bin = 0; bin < bins; bin++) {
            double angle = -2 * M_PI * (double)(row / parts * bin % length) / (double)length;
            *to++ = weight * (row % parts ? -sin(angle) : cos(angle));
            *to++ = weight * (row % parts ? cos(angle) : sin(angle));
        }
    }
    return basis;
}

static bool eval_stft(rg_eval *ev)
{
    const rg_tensor *x = rg_tensor_convert(ev->in->arena, rg_eval_input(ev, SIGNAL), RG_F64);
    rg_tensor *y = rg_eval_output(ev, 0);
    rg_dim length;
    int64_t parts = x->rank == 3 ? x->dims[2] : 1;
    if (!y || !infer_frame_length(ev->in, rg_dim_of(x->dims[1]), &length) || length.number < 1 ||
        (parts != 1 && parts != 2))
        return rg_eval_fail(ev, "a frame is empty, or a sample has neither one part nor two");

    int64_t frames = y->dims[1], bins = y->dims[2], depth = length.number * parts;
    int64_t step = frames > 1 ? rg_tensor_int(rg_eval_input(ev, STEP), 0) : 1;
    if (!rg_eval_spend(ev,
                       8 * (double)depth * (double)bins + rg_gemm_steps(RG_F64, y->count, depth)))
        return false;
    const rg_tensor *basis = windowed_basis(ev, length.number, parts, bins);
    rg_tensor *sums = rg_tensor_new(ev->in->arena, RG_F64, rg_tensor_dims(y));
    for (int64_t row = 0; row < y->dims[0] * frames; row++) {
        int64_t first = row / frames * x->dims[1] + row % frames * step;
        rg_gemm_run(&(rg_gemm){.m = 1,
                               .n = 2 * bins,
                               .k = depth,
                               .a = {x, first * parts, depth, 1},
                               .b = {basis, 0, 2 * bins, 1},
                               .y = {sums, row * 2 * bins, 2 * bins, 1}});
    }
    rg_convert_elements(sums, y);
    return true;
}

const rg_op rg_signal_ops[] = {
    {"STFT", .traits = RG_PURE | RG_HEAVY, .infer = infer_stft, .eval = eval_stft},
    {0},
};
