/* Det, by Gaussian elimination with partial pivoting, in f64. */
#include <math.h>

#include "ops/eval.h"

static bool infer_det(rg_infer *in)
{
    rg_shape x = rg_infer_shape(in, 0);
    if (!rg_shape_has_rank(x))
        return true;
    if (!rg_infer_require_rank(in, 0, 2, RG_MAX_RANK))
        return false;
    rg_dim rows = x.dims[x.rank - 2];
    return rg_infer_unify(in, &rows, x.dims[x.rank - 1], "the numbers of rows and columns") &&
           rg_infer_set_shape(in, 0, rg_shape_slice(x, 0, x.rank - 2));
}

/* Brings the largest element of a column, from the diagonal down, to the diagonal. Returns the
 * sign that this gives the determinant. */
static double pivot(double *matrix, int64_t n, int64_t column)
{
    int64_t best = column;
    for (int64_t row = column + 1; row < n; row++)
        if (fabs(matrix[row * n + column]) > fabs(matrix[best * n + column]) ||
            isnan(matrix[row * n + column]))
            best = row;
    for (int64_t i = column; i < n; i++) {
        double moved = matrix[best * n + i];
        matrix[best * n + i] = matrix[column * n + i];
        matrix[column * n + i] = moved;
    }
    return best == column ? 1 : -1;
}

static double determinant(double *matrix, int64_t n)
{
    double product = 1;
    for (int64_t column = 0; column < n; column++) {
        product *= pivot(matrix, n, column);
        const double *top = matrix + column * n;
        product *= top[column];
        for (int64_t row = column + 1; row < n; row++) {
            double factor = top[column] == 0 ? 0 : matrix[row * n + column] / top[column];
            for (int64_t i = column + 1; i < n; i++)
                matrix[row * n + i] -= factor * top[i];
        }
    }
    return product;
}

static bool eval_det(rg_eval *ev)
{
    const rg_tensor *x = rg_eval_input(ev, 0);
    rg_tensor *y = rg_eval_output(ev, 0);
    int64_t n = x->dims[x->rank - 1];
    if (!rg_eval_spend(ev, (double)x->count * (double)n))
        return false;
    double *matrices = rg_tensor_reals(ev->in->arena, x);
    for (int64_t i = 0; i < y->count; i++)
        rg_tensor_set_real(y, i, determinant(matrices + i * n * n, n));
    return true;
}

const rg_op rg_determinant_ops[] = {
    {"Det", .traits = RG_PURE, .infer = infer_det, .eval = eval_det},
    {0},
};
