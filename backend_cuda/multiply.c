#include "backend_cuda/multiply.h"

#include "backend_cuda/gemm_plan.h"

/* ---- On cuBLASLt ---- */

/* `gemm` is NULL for a plan that was declined. */
typedef struct preparation {
    rg_device *device;
    rg_prepared_gemm *gemm;
} preparation;

static void discard(void *resource)
{
    preparation *prepared = resource;
    if (prepared->gemm)
        prepared->device->discard_gemm(prepared->gemm);
}

static rg_gemm_status run_call(rg_work *w, const rg_gemm_call *call)
{
    rg_map *known = &w->products->prepared;
    preparation *prepared = rg_map_get(known, RG_KEY(call->plan));
    if (!prepared) {
        prepared = RG_COPY_ARRAY(known->arena, preparation, &(preparation){w->device}, 1);
        rg_arena_defer(known->arena, discard, prepared);
        if (w->device->prepare_gemm(w->device, call, &prepared->gemm, w->error) == RG_GEMM_FAILED)
            return RG_GEMM_FAILED;
        rg_map_put(known, RG_KEY(call->plan), prepared);
    }
    return prepared->gemm ? w->device->run_gemm(w->device, prepared->gemm, call, w->error)
                          : RG_GEMM_DECLINED;
}

/* False if any call is declined, which may leave part of the result written. */
static bool run_calls(rg_work *w, const rg_gemm_problem *problem, int64_t longest_batch)
{
    rg_walk row;
    rg_gemm_walk_start(&row, &problem->product, longest_batch);
    for (; row.length && !w->failed; rg_walk_next(&row)) {
        rg_gemm_call call;
        rg_gemm_status status =
            rg_gemm_call_at(problem, &row, &call) ? run_call(w, &call) : RG_GEMM_DECLINED;
        if (status == RG_GEMM_DECLINED)
            return false;
        w->failed = status == RG_GEMM_FAILED;
    }
    return true;
}

static bool run_with_bias(rg_work *w, rg_gemm_problem problem, rg_gpu_array c)
{
    int64_t n = problem.product.n;
    if (problem.beta != 1 || !c.data || c.dtype != problem.result_type || c.view.rank == 0 ||
        c.view.dims[c.view.rank - 1] != n || rg_gpu_count(c) != n)
        return false;
    problem.bias = c.data;
    problem.beta = 0;
    return run_calls(w, &problem, RG_LONGEST_BATCH);
}

static bool run_in_place(rg_work *w, const rg_gemm_problem *problem, rg_gpu_array y, rg_gpu_array c,
                         int64_t longest_batch)
{
    if (problem->beta != 0)
        rg_gpu_copy(w, y, c);
    return run_calls(w, problem, longest_batch);
}

/* ---- By a fold ---- */

/* An operand as [batch..., m, n, k], of which it lacks m or n. */
static rg_gpu_array spread(rg_gpu_array x, const rg_product *product, const int64_t *batch_strides,
                           rg_ints strides)
{
    int64_t dims[] = {product->m, product->n, product->k};
    int batch_rank = product->batch_rank;
    x.view = (rg_view){.rank = batch_rank + 3};
    for (int axis = 0; axis < x.view.rank; axis++) {
        bool is_batch = axis < batch_rank;
        x.view.dims[axis] = is_batch ? product->batch_dims[axis] : dims[axis - batch_rank];
        x.view.strides[axis] = is_batch ? batch_strides[axis] : strides.items[axis - batch_rank];
    }
    return x;
}

static void fold_products(rg_work *w, rg_gpu_array y, const rg_product *product,
                          const rg_multiplication *terms)
{
    const rg_operand *a = &product->a, *b = &product->b;
    rg_reduction dot = {RG_FN_ADD, RG_FN_MUL, .axes = (rg_axis_set)4 << product->batch_rank};
    rg_gpu_array sums = rg_gpu_reduce(
        w, dot,
        spread(terms->a, product, a->batch_strides, RG_INTS(a->row_stride, 0, a->column_stride)),
        spread(terms->b, product, b->batch_strides, RG_INTS(0, b->column_stride, b->row_stride)));
    sums = rg_gpu_reshape(sums, RG_DIMS(y));

    if (terms->alpha != 1)
        rg_gpu_update(w, sums, RG_FN_MUL, rg_gpu_number(sums.dtype, terms->alpha));
    if (terms->beta != 0) {
        rg_gpu_array beta = rg_gpu_number(sums.dtype, terms->beta);
        rg_gpu_update(w, sums, RG_FN_ADD, rg_gpu_compute(w, sums.dtype, RG_FN_MUL, terms->c, beta));
    }
    rg_gpu_copy(w, y, sums);
}

void rg_gpu_multiply(rg_work *w, rg_gpu_array y, rg_multiplication terms)
{
    terms.a = rg_gpu_dense(w, terms.a, terms.a.dtype);
    terms.b = rg_gpu_dense(w, terms.b, terms.b.dtype);
    if (w->failed || rg_gpu_count(y) == 0)
        return;
    rg_gemm_problem problem = {
        .product =
            rg_product_of(RG_DIMS(terms.a), terms.a_layout, RG_DIMS(terms.b), terms.b_layout),
        .operand_type = terms.a.dtype,
        .result_type = y.dtype,
        .a = terms.a.data,
        .b = terms.b.data,
        .y = y.data,
        .alpha = terms.alpha,
        .beta = terms.beta,
    };
    /* cuBLASLt lacks epilogues for some types, and batches for others. */
    if (run_with_bias(w, problem, terms.c) ||
        run_in_place(w, &problem, y, terms.c, RG_LONGEST_BATCH) ||
        (problem.product.batch_rank > 0 && run_in_place(w, &problem, y, terms.c, 1))) {
        w->products->by_library++;
    } else {
        fold_products(w, y, &problem.product, &terms);
        w->products->by_kernel++;
    }
}
