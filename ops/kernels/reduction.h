/* What the parameters of reductions, softmax and normalizations come to, for any backend, and the
 * reduction kernel. Functions that take an rg_infer need it to have succeeded on static shapes. */
#ifndef RG_OPS_KERNELS_REDUCTION_H
#define RG_OPS_KERNELS_REDUCTION_H

#include "ops/infer.h"
#include "ops/kernels/scalar.h"

/* A set of axes: bit i stands for axis i. */
typedef uint64_t rg_axis_set;

/* finish(fold(combine, prepare(x))), divided by the number of terms if `is_mean`. */
typedef struct rg_reduction {
    rg_fn combine, prepare, finish;
    bool is_mean;
    rg_axis_set axes;
} rg_reduction;

/* False for a node that is no Reduce operator, or whose axes are not known. */
bool rg_reduction_of(rg_infer *in, rg_reduction *reduction);

/* The parameter `axes`, of the first input. An empty list stands for all. */
bool rg_listed_axes_or_all(rg_infer *in, rg_axis_set *set);

/* The axis of CumSum and its kin, or -1 when it is not known. Their `detail` is an rg_reduction. */
bool rg_cumulative_axis(rg_infer *in, int *axis);

/* What a fold with `combine` starts from. */
double rg_real_identity(rg_fn combine);
int64_t rg_int_identity(rg_fn combine, rg_dtype dtype);

/* `to` has one element for each index of the axes that are kept, in any number type. */
void rg_reduce(rg_arena *scratch, rg_reduction reduction, const rg_tensor *from, rg_tensor *to);

/* `dims` with a 1 for each of the axes. */
rg_ints rg_reduced_dims(rg_arena *arena, rg_ints dims, rg_axis_set axes);

/* Folds a run with ADD, MUL, MIN, MAX or LOG_ADD_EXP. */
double rg_fold_reals(rg_fn combine, double total, const double *xs, int64_t count);

/* A tensor as `count` fibers of `length` elements, each `stride` from the one before. */
typedef struct rg_fibers {
    int64_t count, length, stride;
} rg_fibers;

/* Fibers that run through axes `from` up to, but not including, `to`. An empty tensor has none. */
rg_fibers rg_fibers_through(rg_ints dims, int from, int to);

RG_SCALAR int64_t rg_fiber_start(rg_fibers fibers, int64_t fiber)
{
    return fiber / fibers.stride * fibers.stride * fibers.length + fiber % fibers.stride;
}

/* The fibers of the first input along the attribute `axis`, and through all later axes if
 * `flatten`. That holds for LayerNormalization and RMSNormalization. */
rg_fibers rg_axis_fibers(rg_infer *in, bool flatten);

/* The fibers of Softmax, LogSoftmax and Hardmax in any version. */
rg_fibers rg_softmax_fibers(rg_infer *in);

/* In place. */
void rg_softmax(double *xs, int64_t count);
void rg_log_softmax(double *xs, int64_t count);

/* The variance is that of the population, about the mean if `centered` and otherwise about 0. */
typedef struct rg_moments {
    double mean, variance;
} rg_moments;

rg_moments rg_moments_of(const double *xs, int64_t count, bool centered);

/* An `infer` for operators that keep their first input's shape and have the attribute `axis`. */
bool rg_infer_along_axis(rg_infer *in);

#endif
