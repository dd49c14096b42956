#include "ops/kernels/gemm.h"

#include <limits.h>

#include "ops/kernels/blas.h"

typedef struct blas_matrix {
    void *data;
    int transpose;
    int leading; /* the distance between stored rows */
} blas_matrix;

/* False when CBLAS cannot address the matrix. The stride along an axis of size 1 means nothing. */
static bool to_blas(rg_matrix matrix, int64_t rows, int64_t columns, blas_matrix *blas)
{
    bool by_rows = matrix.column_stride == 1 || columns == 1;
    if (!by_rows && matrix.row_stride != 1 && rows != 1)
        return false;

    int64_t lines = by_rows ? rows : columns, length = by_rows ? columns : rows;
    int64_t leading = lines == 1 ? length : by_rows ? matrix.row_stride : matrix.column_stride;
    if (leading < length || leading > INT_MAX || lines > INT_MAX)
        return false;

    size_t start = (size_t)matrix.offset * rg_dtype_size(matrix.tensor->dtype);
    *blas = (blas_matrix){(char *)matrix.tensor->data + start,
                          by_rows ? RG_BLAS_PLAIN : RG_BLAS_TRANSPOSED, (int)leading};
    return true;
}

static bool run_in_blas(const rg_gemm *gemm)
{
    rg_dtype dtype = gemm->y.tensor->dtype;
    blas_matrix a, b, y;
    if (dtype == RG_I64 || !to_blas(gemm->a, gemm->m, gemm->k, &a) ||
        !to_blas(gemm->b, gemm->k, gemm->n, &b) || !to_blas(gemm->y, gemm->m, gemm->n, &y) ||
        y.transpose != RG_BLAS_PLAIN)
        return false;

    rg_blas blas;
    if (!rg_blas_open(&blas))
        return false;
    int m = (int)gemm->m, n = (int)gemm->n, k = (int)gemm->k;
    if (dtype == RG_F32)
        blas.sgemm(RG_BLAS_ROW_MAJOR, a.transpose, b.transpose, m, n, k, 1, a.data, a.leading,
                   b.data, b.leading, gemm->accumulates ? 1 : 0, y.data, y.leading);
    else
        blas.dgemm(RG_BLAS_ROW_MAJOR, a.transpose, b.transpose, m, n, k, 1, a.data, a.leading,
                   b.data, b.leading, gemm->accumulates ? 1 : 0, y.data, y.leading);
    return true;
}

static int64_t position(rg_matrix matrix, int64_t row, int64_t column)
{
    return matrix.offset + row * matrix.row_stride + column * matrix.column_stride;
}

/* Row by row, so that the inner loop runs along a row of b and of y. */
#define ADD_PRODUCTS(type)                                                      \
    do {                                                                        \
        const type *a = gemm->a.tensor->data, *b = gemm->b.tensor->data;        \
        type *y = (type *)gemm->y.tensor->data + position(gemm->y, i, 0);       \
        int64_t y_step = gemm->y.column_stride, b_step = gemm->b.column_stride; \
        for (int64_t j = 0; !gemm->accumulates && j < gemm->n; j++)             \
            y[j * y_step] = 0;                                                  \
        for (int64_t inner = 0, n = gemm->n; inner < gemm->k; inner++) {        \
            const type factor = a[position(gemm->a, i, inner)];                 \
            const type *row = b + position(gemm->b, inner, 0);                  \
            for (int64_t j = 0; j < n; j++)                                     \
                y[j * y_step] += factor * row[j * b_step];                      \
        }                                                                       \
    } while (0)

static void compute_row(const rg_gemm *gemm, int64_t i)
{
    if (gemm->y.tensor->dtype == RG_I64)
        ADD_PRODUCTS(uint64_t); /* unsigned, so that it wraps */
    else if (gemm->y.tensor->dtype == RG_F32)
        ADD_PRODUCTS(float);
    else
        ADD_PRODUCTS(double);
}

/* Checks make many small products, and opening the BLAS would cost more than all of them. */
static bool is_small(const rg_gemm *gemm)
{
    enum { FEW_PRODUCTS = 1 << 15 };
    return (double)gemm->m * (double)gemm->n * (double)gemm->k <= FEW_PRODUCTS;
}

double rg_gemm_steps(rg_dtype dtype, int64_t count, int64_t k)
{
    enum { BLAS_PRODUCTS_PER_STEP = 256 };
    return (double)count * (double)k / (dtype == RG_I64 ? 1 : BLAS_PRODUCTS_PER_STEP);
}

void rg_gemm_run(const rg_gemm *gemm)
{
    if (gemm->n == 0 || (!is_small(gemm) && run_in_blas(gemm)))
        return;
    for (int64_t i = 0; i < gemm->m; i++)
        compute_row(gemm, i);
}
