/* Runs of elements of any number type, read and written as doubles or as 64-bit integers. This is
 * how kernels are written once over all types: load a run, compute, store it.
 *
 * `start` and `stride` count elements, and a stride may be 0 or negative. Storing rounds floats to
 * nearest even (float8 saturates), wraps integers, truncates a real into an integer (NaN is 0), and
 * makes a bool of "not zero". A u64 travels through int64_t as its bits. Stores need an unpacked
 * tensor. */
#ifndef RG_IR_ELEMENTS_H
#define RG_IR_ELEMENTS_H

#include "ir/tensor.h"

/* A run of this length, in a few buffers, fits on the stack and in the first-level cache. */
enum { RG_RUN = 512 };

void rg_load_reals(const rg_tensor *from, int64_t start, int64_t stride, int64_t count, double *to);
void rg_load_ints(const rg_tensor *from, int64_t start, int64_t stride, int64_t count, int64_t *to);
void rg_store_reals(rg_tensor *to, int64_t start, int64_t stride, int64_t count,
                    const double *from);
void rg_store_ints(rg_tensor *to, int64_t start, int64_t stride, int64_t count,
                   const int64_t *from);

double rg_tensor_real(const rg_tensor *tensor, int64_t at);
int64_t rg_tensor_int(const rg_tensor *tensor, int64_t at);
void rg_tensor_set_real(rg_tensor *tensor, int64_t at, double number);
void rg_tensor_set_int(rg_tensor *tensor, int64_t at, int64_t number);

/* All elements, in a new array. */
double *rg_tensor_reals(rg_arena *arena, const rg_tensor *tensor);
int64_t *rg_tensor_ints(rg_arena *arena, const rg_tensor *tensor);

/* Stores each element of `from` in `to`, which has as many. */
void rg_convert_elements(const rg_tensor *from, rg_tensor *to);

/* The bits of one element of a type of at most 8 bits, packed or not. */
unsigned rg_tensor_code(const rg_tensor *tensor, int64_t at);

/* What `number` becomes when stored in `dtype`. */
double rg_round_to(rg_dtype dtype, double number);

#endif
