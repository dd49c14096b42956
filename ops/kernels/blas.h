/* OpenBLAS, opened when the first product needs it. Linking it instead would have every process
 * start a thread for each core before main, however little it has to multiply. */
#ifndef RG_OPS_KERNELS_BLAS_H
#define RG_OPS_KERNELS_BLAS_H

#include <cblas.h>

typedef struct rg_blas {
    __typeof__(cblas_sgemm) *sgemm;
    __typeof__(cblas_dgemm) *dgemm;
} rg_blas;

/* NULL where it is not installed, or while a limit on memory leaves it no room. Any thread may ask,
 * and it stays open. */
const rg_blas *rg_blas_open(void);

#endif
