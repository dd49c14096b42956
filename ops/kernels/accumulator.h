/* Accumulators: the operands and sums of products, in one of the three types that products are
 * computed in. f16 and bf16 work in f32, so that a result is rounded to them once, at the end.
 * Integers work in i64, which wraps as every narrower type would. */
#ifndef RG_OPS_KERNELS_ACCUMULATOR_H
#define RG_OPS_KERNELS_ACCUMULATOR_H

#include "ops/eval.h"

/* RG_F32, RG_F64 or RG_I64. */
rg_dtype rg_accumulator_dtype(rg_dtype dtype);

/* The tensor itself if it has an accumulator type, otherwise a converted copy. NULL stays NULL. */
const rg_tensor *rg_accumulator_input(rg_arena *arena, const rg_tensor *tensor);

/* The output itself if it has an accumulator type, otherwise scratch for rg_accumulator_finish to
 * store. */
rg_tensor *rg_accumulator_output(rg_arena *arena, rg_tensor *output);
void rg_accumulator_finish(const rg_tensor *accumulator, rg_tensor *output);

void rg_accumulator_clear(rg_tensor *accumulator);

/* accumulator += factor * term, and accumulator *= factors. The second tensor broadcasts to the
 * first. Factors of integers must be whole numbers. */
void rg_accumulator_add(rg_tensor *accumulator, double factor, const rg_tensor *term);
void rg_accumulator_multiply(rg_tensor *accumulator, const rg_tensor *factors);

/* ---- Quantized products ----
 * These work in f64, where sums of products of 8-bit integers are exact up to 2^37 terms. */

/* codes - zero_point. The zero point may be NULL, and otherwise broadcasts to the codes. */
const rg_tensor *rg_accumulator_centered(rg_arena *arena, const rg_tensor *codes,
                                         const rg_tensor *zero_point);

/* The uint8 codes of `x`, in f64, with the scale and zero point that span its range and 0. */
typedef struct rg_quantized {
    rg_tensor *codes;
    double scale, zero_point;
} rg_quantized;
rg_quantized rg_accumulator_quantize_dynamically(rg_arena *arena, const rg_tensor *x);

/* output = saturate(round(accumulator / scale) + zero_point), with one scale and one zero point. */
bool rg_accumulator_quantize(rg_eval *ev, const rg_tensor *accumulator, const rg_tensor *scale,
                             const rg_tensor *zero_point, rg_tensor *output);

#endif
