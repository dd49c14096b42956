/* Strided arrays on the device, and the few operations on them that every lowering is made of.
 *
 * Operands broadcast as in NumPy, and may differ in type. Arithmetic is rg_apply's: in 64-bit
 * integers where it can be, otherwise in doubles. A result may be one of its own operands, but must
 * not overlap one in any other way.
 *
 * After a failure every operation does nothing, so a lowering reads as a formula and its caller
 * looks at `failed` once. */
#ifndef RG_BACKEND_CUDA_ARRAY_H
#define RG_BACKEND_CUDA_ARRAY_H

#include "backend_cuda/memory.h"
#include "ops/geometry/indexing.h"
#include "ops/geometry/view.h"
#include "ops/kernels/reduction.h"

/* The work of one node. */
typedef struct rg_work {
    rg_device *device;
    rg_memory *memory;
    struct rg_products *products; /* see backend_cuda/multiply.h */
    rg_arena *scratch;            /* owns new arrays */
    rg_error *error;
    bool failed;
} rg_work;

typedef struct rg_gpu_array {
    rg_dtype dtype;
    void *data;    /* the start of an allocation; NULL if all elements are `bits` */
    uint64_t bits; /* passed with each launch, which spares a transfer */
    rg_view view;
} rg_gpu_array;

/* The second operand of a unary function. */
#define RG_NO_ARRAY ((rg_gpu_array){0})

/* Bool, the integers of 8 to 64 bits, f16, bf16, f32 and f64. */
bool rg_gpu_holds(rg_dtype dtype);

/* ---- Making arrays ---- */

/* Dense, which is row-major without gaps, and not initialized. */
rg_gpu_array rg_gpu_new(rg_work *w, rg_dtype dtype, rg_ints dims);
rg_gpu_array rg_gpu_number(rg_dtype dtype, double number);

/* A tensor's elements, wherever they are. Dense. */
rg_gpu_array rg_gpu_of(rg_work *w, const rg_tensor *tensor);

/* 0, 1, 2 and so on, as i64. */
rg_gpu_array rg_gpu_range(rg_work *w, int64_t count);

/* Dense, in memory and of that type: `x` itself if it is all three. */
rg_gpu_array rg_gpu_dense(rg_work *w, rg_gpu_array x, rg_dtype dtype);

/* ---- Other views of the same elements ---- */

#define RG_DIMS(array) rg_view_dims(&(array).view)

int64_t rg_gpu_count(rg_gpu_array x);
void *rg_gpu_address(rg_gpu_array x);

/* Only the dimensions of the result mean anything. */
rg_view rg_broadcast_shape(const rg_view *x, const rg_view *y);

/* These three need a dense array. Fibers become [outer, length, inner]. */
rg_gpu_array rg_gpu_reshape(rg_gpu_array x, rg_ints dims);
rg_gpu_array rg_gpu_through(rg_gpu_array x, const rg_view *view);
rg_gpu_array rg_gpu_of_fibers(rg_gpu_array x, rg_fibers fibers);

rg_gpu_array rg_gpu_narrow(rg_gpu_array x, int axis, int64_t start, int64_t count, int64_t step);
rg_gpu_array rg_gpu_transpose(rg_gpu_array x); /* the last two axes */

/* ---- Operations ---- */

/* Converts as rg_convert_elements does. */
void rg_gpu_copy(rg_work *w, rg_gpu_array to, rg_gpu_array from);

/* `yes` and `no` have the type of `to`. */
void rg_gpu_select(rg_work *w, rg_gpu_array to, rg_gpu_array condition, rg_gpu_array yes,
                   rg_gpu_array no);

/* As rg_runs_read and rg_runs_write, on dense arrays. */
void rg_gpu_pick(rg_work *w, rg_runs runs, rg_gpu_array data, rg_gpu_array to);
void rg_gpu_place(rg_work *w, rg_runs runs, rg_gpu_array data, rg_gpu_array from);

/* to = formula(x, y). False on an integer division by zero. */
bool rg_gpu_apply(rg_work *w, rg_gpu_array to, rg_formula formula, rg_gpu_array x, rg_gpu_array y);

/* x = fn(x, y); and fn(x, y) as a new array. */
void rg_gpu_update(rg_work *w, rg_gpu_array x, rg_fn fn, rg_gpu_array y);
rg_gpu_array rg_gpu_compute(rg_work *w, rg_dtype dtype, rg_fn fn, rg_gpu_array x, rg_gpu_array y);

/* As rg_reduce, over prepare(x, y). The result is a new array of f64 or of 64-bit integers, with a
 * 1 for each reduced axis. */
rg_gpu_array rg_gpu_reduce(rg_work *w, rg_reduction reduction, rg_gpu_array x, rg_gpu_array y);

/* The running fold along an axis, which leaves out each element's own term if `is_exclusive`. */
void rg_gpu_scan(rg_work *w, rg_gpu_array to, rg_fn combine, rg_gpu_array x, int axis,
                 bool is_exclusive);

#endif
