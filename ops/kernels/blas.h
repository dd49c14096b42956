/* A BLAS, opened when the first product needs it. Linking it instead would have every process
 * start a thread for each core before main, however little it has to multiply. */
#ifndef RG_OPS_KERNELS_BLAS_H
#define RG_OPS_KERNELS_BLAS_H

#include <stdbool.h>

/* The standard CBLAS interface, as far as we use it. */
enum { RG_BLAS_ROW_MAJOR = 101, RG_BLAS_PLAIN = 111, RG_BLAS_TRANSPOSED = 112 };

#define RG_BLAS_GEMM(name, real)                                                                 \
    void (*name)(int order, int a_form, int b_form, int m, int n, int k, real alpha,             \
                 const real *a, int a_leading, const real *b, int b_leading, real beta, real *y, \
                 int y_leading)

typedef struct rg_blas {
    RG_BLAS_GEMM(sgemm, float);
    RG_BLAS_GEMM(dgemm, double);
} rg_blas;

/* False where it is not installed, or while a limit on memory leaves it no room. Any thread may
 * ask, and it stays open. */
bool rg_blas_open(rg_blas *blas);

/* OpenBLAS sums in an order that depends on its number of threads, so it is held to one until the
 * last holder lets go. Returns how many threads of ours may call it meanwhile. Call these after
 * rg_blas_open. Another BLAS, or an OpenBLAS on OpenMP, keeps its own threads. */
int rg_blas_hold(void);
void rg_blas_release(void);

#endif
