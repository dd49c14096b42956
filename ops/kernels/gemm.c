#include "ops/kernels/gemm.h"

#include <limits.h>

#include "base/parallel.h"
#include "ops/kernels/blas.h"

static int64_t position(rg_matrix matrix, int64_t row, int64_t column)
{
    return matrix.offset + row * matrix.row_stride + column * matrix.column_stride;
}

typedef struct blas_matrix {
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

    *blas = (blas_matrix){by_rows ? RG_BLAS_PLAIN : RG_BLAS_TRANSPOSED, (int)leading};
    return true;
}

/* y is cut along its longer axis into panels, which threads share. The cuts follow from the sizes
 * alone, so the sums are the same on any number of threads. */
typedef struct blas_product {
    const rg_gemm *gemm;
    rg_blas blas;
    blas_matrix a, b, y;
    int64_t panels;
} blas_product;

static int64_t count_panels(const rg_gemm *gemm)
{
    /* Each panel packs one operand anew, and may start a thread. */
    enum { MOST_PANELS = 8, LEAST_WIDTH = 128, LEAST_PRODUCTS = 1 << 22 };
    double products = (double)gemm->m * (double)gemm->n * (double)gemm->k;
    int64_t width = rg_max(gemm->m, gemm->n), panels = MOST_PANELS;
    while (panels > 1 &&
           (width / panels < LEAST_WIDTH || products / (double)panels < LEAST_PRODUCTS))
        panels /= 2;
    return panels;
}

static void *address(rg_matrix matrix, int64_t row, int64_t column)
{
    size_t start = (size_t)position(matrix, row, column) * rg_dtype_size(matrix.tensor->dtype);
    return (char *)matrix.tensor->data + start;
}

static void compute_panel(const blas_product *product, int64_t panel)
{
    const rg_gemm *gemm = product->gemm;
    bool by_rows = gemm->m > gemm->n;
    int64_t width = by_rows ? gemm->m : gemm->n;
    int64_t start = width * panel / product->panels, end = width * (panel + 1) / product->panels;
    int64_t row = by_rows ? start : 0, column = by_rows ? 0 : start;
    int m = (int)(by_rows ? end - start : gemm->m), n = (int)(by_rows ? gemm->n : end - start);

#define MULTIPLY(function)                                                                         \
    function(RG_BLAS_ROW_MAJOR, product->a.transpose, product->b.transpose, m, n, (int)gemm->k, 1, \
             address(gemm->a, row, 0), product->a.leading, address(gemm->b, 0, column),            \
             product->b.leading, gemm->accumulates ? 1 : 0, address(gemm->y, row, column),         \
             product->y.leading)
    if (gemm->y.tensor->dtype == RG_F32)
        MULTIPLY(product->blas.sgemm);
    else
        MULTIPLY(product->blas.dgemm);
#undef MULTIPLY
}

static void compute_panels(void *product, int64_t start, int64_t count)
{
    for (int64_t panel = start; panel < start + count; panel++)
        compute_panel(product, panel);
}

static bool run_in_blas(const rg_gemm *gemm)
{
    blas_product product = {.gemm = gemm, .panels = count_panels(gemm)};
    if (gemm->y.tensor->dtype == RG_I64 || !to_blas(gemm->a, gemm->m, gemm->k, &product.a) ||
        !to_blas(gemm->b, gemm->k, gemm->n, &product.b) ||
        !to_blas(gemm->y, gemm->m, gemm->n, &product.y) || product.y.transpose != RG_BLAS_PLAIN ||
        !rg_blas_open(&product.blas))
        return false;

    int threads = rg_blas_hold();
    int64_t panels_each = (product.panels + threads - 1) / threads;
    rg_parallel_for(product.panels, panels_each, compute_panels, &product);
    rg_blas_release();
    return true;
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
