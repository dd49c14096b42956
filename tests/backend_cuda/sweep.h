/* Seeded products of every rank, layout, broadcast, type and form of C, on any device. */
#ifndef RG_TESTS_BACKEND_CUDA_SWEEP_H
#define RG_TESTS_BACKEND_CUDA_SWEEP_H

#include "backend_cuda/multiply.h"

/* Work that lasts as long as `arena`. */
rg_work work_on(rg_arena *arena, rg_device *device);

/* Each must equal the CPU's exactly. Returns the counts of how they were computed. */
rg_products sweep_products(rg_arena *arena, rg_device *device, int count);

/* The product of two arrays of ones, into a new array with the dimensions `y`. */
void multiply_ones(rg_work *w, rg_dtype dtype, rg_ints a, rg_ints b, rg_ints y);

#endif
