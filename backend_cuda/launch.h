/* A kernel launch, as plain data. Compiles as C and as CUDA.
 *
 * A launch is `count` jobs over an index space. No job reads what another writes, so they may run
 * in any order, and the same code (backend_cuda/kernels.h) serves a GPU and a loop on the host. */
#ifndef RG_BACKEND_CUDA_LAUNCH_H
#define RG_BACKEND_CUDA_LAUNCH_H

#include "ir/dtype.h"
#include "ops/kernels/scalar.h"

/* clang-format off */
#define RG_KERNELS(X)                                                        \
    X(COPY, copy)       /* to = x */                                         \
    X(SELECT, select)   /* to = z ? x : y */                                 \
    X(PICK, pick)       /* to = x, read y elements further on */             \
    X(PLACE, place)     /* to, y elements further on, = x; unless y < 0 */   \
    X(NUMBER, number)   /* to = the job's number */                          \
    X(APPLY, apply)     /* to = formula(x, y); z = 1 on a division by 0 */   \
    X(FOLD, fold)       /* to[job] = one part of the fold of formula(x, y) */\
    X(SCAN, scan)       /* to = the running fold of x */

#define RG_KERNEL_ENUMERATOR(NAME, name) RG_KERNEL_##NAME,
typedef enum rg_kernel { RG_KERNELS(RG_KERNEL_ENUMERATOR) } rg_kernel;
/* clang-format on */

enum { RG_TO, RG_X, RG_Y, RG_Z, RG_LAUNCH_OPERANDS };
enum { RG_LAUNCH_RANK = 34 };

/* Elements in device memory or, when `data` is NULL, one element that stands for all. */
typedef struct rg_launch_operand {
    void *data;
    uint64_t bits;
    rg_dtype dtype;
    int size; /* of an element, in bytes */
} rg_launch_operand;

typedef struct rg_launch_axis {
    int64_t size, strides[RG_LAUNCH_OPERANDS];
} rg_launch_axis;

/* A number as kernels compute with it. */
typedef union rg_lane {
    double real;
    int64_t integer;
} rg_lane;

typedef struct rg_launch {
    rg_kernel kernel;
    int64_t count;
    rg_launch_operand operands[RG_LAUNCH_OPERANDS];

    bool is_exact, is_u64; /* lanes are integers; see rg_int_apply */
    rg_formula formula;

    /* FOLD and SCAN combine the `terms` indices of the inner axes, starting from `identity`. A
     * fold is dealt out among `parts` consecutive jobs. */
    rg_fn combine;
    rg_lane identity;
    int64_t terms, parts;
    bool is_exclusive;

    int outer_rank, rank;
    rg_launch_axis axes[RG_LAUNCH_RANK];
} rg_launch;

#endif
