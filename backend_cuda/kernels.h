/* What one job of each kernel does. Compiles as C and as CUDA, and the arithmetic is that of
 * ops/kernels/scalar.h. Element types are chosen at run time, so each kernel is compiled once. */
#ifndef RG_BACKEND_CUDA_KERNELS_H
#define RG_BACKEND_CUDA_KERNELS_H

#include "backend_cuda/elements.h"

/* Where an index lies in each operand, in elements. */
typedef struct rg_offsets {
    int64_t of[RG_LAUNCH_OPERANDS];
} rg_offsets;

/* Moves by a row-major index into the axes `from` up to, but not including, `to`. */
RG_SCALAR rg_offsets rg_advance(const rg_launch *launch, rg_offsets at, int from, int to,
                                int64_t index)
{
    for (int i = to - 1; i >= from; i--) {
        const rg_launch_axis *axis = &launch->axes[i];
        int64_t rest = i > from ? index / axis->size : 0, position = index - rest * axis->size;
        for (int operand = 0; operand < RG_LAUNCH_OPERANDS; operand++)
            at.of[operand] += position * axis->strides[operand];
        index = rest;
    }
    return at;
}

RG_SCALAR rg_offsets rg_outer_offsets(const rg_launch *launch, int64_t index)
{
    rg_offsets origin = {{0}};
    return rg_advance(launch, origin, 0, launch->outer_rank, index);
}

RG_SCALAR rg_offsets rg_term_offsets(const rg_launch *launch, rg_offsets outer, int64_t term)
{
    return rg_advance(launch, outer, launch->outer_rank, launch->rank, term);
}

/* ---- Moving elements, bit for bit ---- */

RG_SCALAR uint64_t rg_bits_at(const rg_launch *launch, int operand, rg_offsets at)
{
    return rg_load_bits(&launch->operands[operand], at.of[operand]);
}

RG_SCALAR void rg_move(const rg_launch *launch, int from, rg_offsets at)
{
    rg_store_bits(&launch->operands[RG_TO], at.of[RG_TO], rg_bits_at(launch, from, at));
}

RG_SCALAR void rg_job_copy(const rg_launch *launch, int64_t job)
{
    rg_move(launch, RG_X, rg_outer_offsets(launch, job));
}

RG_SCALAR void rg_job_select(const rg_launch *launch, int64_t job)
{
    rg_offsets at = rg_outer_offsets(launch, job);
    rg_move(launch, rg_bits_at(launch, RG_Z, at) ? RG_X : RG_Y, at);
}

RG_SCALAR void rg_job_pick(const rg_launch *launch, int64_t job)
{
    rg_offsets at = rg_outer_offsets(launch, job);
    at.of[RG_X] += (int64_t)rg_bits_at(launch, RG_Y, at);
    rg_move(launch, RG_X, at);
}

RG_SCALAR void rg_job_place(const rg_launch *launch, int64_t job)
{
    rg_offsets at = rg_outer_offsets(launch, job);
    int64_t offset = (int64_t)rg_bits_at(launch, RG_Y, at);
    at.of[RG_TO] += offset;
    if (offset >= 0)
        rg_move(launch, RG_X, at);
}

RG_SCALAR void rg_job_number(const rg_launch *launch, int64_t job)
{
    rg_store_bits(&launch->operands[RG_TO], job, (uint64_t)job);
}

/* ---- Arithmetic ---- */

RG_SCALAR rg_lane rg_lane_at(const rg_launch *launch, int operand, rg_offsets at)
{
    rg_dtype dtype = launch->operands[operand].dtype;
    rg_lane lane;
    if (launch->is_exact)
        lane.integer = rg_bits_as_int(dtype, rg_bits_at(launch, operand, at));
    else
        lane.real = rg_bits_as_real(dtype, rg_bits_at(launch, operand, at));
    return lane;
}

RG_SCALAR void rg_store_lane(const rg_launch *launch, int64_t offset, rg_lane lane)
{
    const rg_launch_operand *to = &launch->operands[RG_TO];
    rg_store_bits(to, offset,
                  launch->is_exact ? rg_int_as_bits(to->dtype, lane.integer)
                                   : rg_real_as_bits(to->dtype, lane.real));
}

RG_SCALAR rg_lane rg_lane_apply(const rg_launch *launch, rg_formula formula, rg_lane x, rg_lane y)
{
    if (launch->is_exact)
        x.integer = rg_int_apply(formula.fn, x.integer, y.integer, launch->is_u64);
    else
        x.real = rg_real_apply(formula, x.real, y.real);
    return x;
}

RG_SCALAR rg_lane rg_lane_combine(const rg_launch *launch, rg_lane total, rg_lane term)
{
    rg_formula combine = {launch->combine, 0, 0};
    return rg_lane_apply(launch, combine, total, term);
}

/* Every job that writes the flag writes the same byte. */
RG_SCALAR void rg_job_apply(const rg_launch *launch, int64_t job)
{
    rg_offsets at = rg_outer_offsets(launch, job);
    rg_lane x = rg_lane_at(launch, RG_X, at), y = rg_lane_at(launch, RG_Y, at);
    const rg_launch_operand *flag = &launch->operands[RG_Z];
    if (flag->data &&
        rg_int_divides_by_zero(launch->formula.fn, x.integer, y.integer, launch->is_u64))
        rg_store_bits(flag, 0, 1);
    rg_store_lane(launch, at.of[RG_TO], rg_lane_apply(launch, launch->formula, x, y));
}

/* Neighbouring jobs read neighbouring terms, which a GPU's memory serves together. */
RG_SCALAR void rg_job_fold(const rg_launch *launch, int64_t job)
{
    rg_offsets outer = rg_outer_offsets(launch, job / launch->parts);
    rg_lane total = launch->identity;
    for (int64_t term = job % launch->parts; term < launch->terms; term += launch->parts) {
        rg_offsets at = rg_term_offsets(launch, outer, term);
        rg_lane x = rg_lane_at(launch, RG_X, at), y = rg_lane_at(launch, RG_Y, at);
        total = rg_lane_combine(launch, total, rg_lane_apply(launch, launch->formula, x, y));
    }
    rg_store_lane(launch, job, total);
}

RG_SCALAR void rg_job_scan(const rg_launch *launch, int64_t job)
{
    rg_offsets outer = rg_outer_offsets(launch, job);
    rg_lane total = launch->identity;
    for (int64_t term = 0; term < launch->terms; term++) {
        rg_offsets at = rg_term_offsets(launch, outer, term);
        rg_lane next = rg_lane_combine(launch, total, rg_lane_at(launch, RG_X, at));
        rg_store_lane(launch, at.of[RG_TO], launch->is_exclusive ? total : next);
        total = next;
    }
}

#endif
