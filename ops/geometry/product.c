#include "ops/geometry/product.h"

#include "ops/eval.h"
#include "ops/kernels/gemm.h"
#include "ops/kernels/walk.h"

rg_layout rg_layout_of_a(const rg_infer *in)
{
    return (rg_layout){rg_infer_int(in, "transBatchA", 0) != 0, rg_infer_int(in, "transA", 0) != 0};
}

rg_layout rg_layout_of_b(const rg_infer *in)
{
    return (rg_layout){rg_infer_int(in, "transBatchB", 0) != 0, rg_infer_int(in, "transB", 0) != 0};
}

/* The stored axis that plays the part of `axis` in [batch..., rows, columns]. */
static int stored_axis(rg_layout layout, int rank, int axis)
{
    if (layout.transposed && axis >= rank - 2)
        axis = axis == rank - 2 ? rank - 1 : rank - 2;
    if (layout.batch_transposed && axis < rank - 1)
        axis = axis == rank - 2 ? 0 : axis + 1;
    return axis;
}

/* ---- Inference ---- */

static rg_shape as_multiplied(rg_arena *arena, rg_shape stored, rg_layout layout)
{
    if (stored.rank < 2)
        return stored;
    rg_shape shape = rg_shape_new(arena, stored.rank);
    for (int axis = 0; axis < stored.rank; axis++)
        shape.dims[axis] = stored.dims[stored_axis(layout, stored.rank, axis)];
    return shape;
}

/* Rules can use what one operand's rank says about the other's and the result's. */
static bool infer_from_one_rank(rg_infer *in, int rank, bool has_batch_flag)
{
    in->outputs[0].least_rank = (int)rg_max(rank - 1, has_batch_flag ? 3 : 0);
    return !has_batch_flag || rank == 0 ||
           (rg_infer_require_rank(in, 0, rank, rank) && rg_infer_require_rank(in, 1, rank, rank));
}

bool rg_product_infer(rg_infer *in, rg_shape a, rg_layout a_layout, rg_shape b, rg_layout b_layout,
                      rg_shape *result)
{
    *result = (rg_shape){0};
    bool has_batch_flag = a_layout.batch_transposed || b_layout.batch_transposed;
    if (!rg_shape_has_rank(a) || !rg_shape_has_rank(b))
        return infer_from_one_rank(in, (int)rg_max(a.rank, b.rank), has_batch_flag);
    if (a.rank == 0 || b.rank == 0)
        return rg_infer_fail(in, "a scalar cannot be an operand of a matrix product");
    if (has_batch_flag && (a.rank != b.rank || a.rank < 3))
        return rg_infer_fail(in, "transBatch needs equal ranks of at least 3, not %d and %d",
                             a.rank, b.rank);

    a = as_multiplied(in->arena, a, a_layout);
    b = as_multiplied(in->arena, b, b_layout);
    int a_batch = (int)rg_max(a.rank - 2, 0), b_batch = (int)rg_max(b.rank - 2, 0);
    rg_dim inner = a.dims[a.rank - 1];
    rg_shape batch;
    if (!rg_infer_unify(in, &inner, b.dims[b_batch], "the inner dimensions") ||
        !rg_infer_broadcast(in, rg_shape_slice(a, 0, a_batch), rg_shape_slice(b, 0, b_batch),
                            &batch))
        return false;

    /* A vector has no rows or columns to contribute. */
    rg_shape rows = rg_shape_slice(a, a_batch, a.rank - 1);
    rg_shape columns = rg_shape_slice(b, b_batch + 1, b.rank);
    *result = rg_shape_concat(in->arena, batch, rg_shape_concat(in->arena, rows, columns));
    return true;
}

/* ---- Geometry ---- */

/* Describes an operand of rank 2 or more, and broadcasts the product's batch to the operand's. */
static rg_operand describe(rg_product *product, rg_ints dims, rg_layout layout, int64_t *rows,
                           int64_t *columns)
{
    int64_t strides[RG_MAX_RANK];
    rg_strides(dims, strides);
    int row_axis = stored_axis(layout, dims.count, dims.count - 2);
    int column_axis = stored_axis(layout, dims.count, dims.count - 1);
    *rows = dims.items[row_axis];
    *columns = dims.items[column_axis];

    rg_operand operand = {strides[row_axis], strides[column_axis]};
    for (int axis = 0; axis < dims.count - 2; axis++) {
        int stored = stored_axis(layout, dims.count, axis);
        int at = product->batch_rank - (dims.count - 2) + axis;
        if (dims.items[stored] != 1) {
            product->batch_dims[at] = dims.items[stored];
            operand.batch_strides[at] = strides[stored];
        }
    }
    return operand;
}

/* Along an innermost batch axis where b is shared, a's matrices may just be more rows. */
static void merge_batch_into_rows(rg_product *product)
{
    for (; product->batch_rank > 0; product->batch_rank--) {
        int axis = product->batch_rank - 1;
        int64_t size = product->batch_dims[axis], stride = product->a.batch_strides[axis];
        if (size == 1)
            continue;
        if (product->b.batch_strides[axis] != 0)
            return;
        if (product->m == 1 && product->a.column_stride == 1)
            product->a.row_stride = stride;
        if (stride != product->m * product->a.row_stride)
            return;
        product->m *= size;
    }
}

rg_product rg_product_of(rg_ints a, rg_layout a_layout, rg_ints b, rg_layout b_layout)
{
    rg_ints row = RG_INTS(1, a.items[0]), column = RG_INTS(b.items[0], 1);
    rg_product product = {.batch_rank = (int)rg_max(rg_max(a.count, b.count) - 2, 0)};
    for (int axis = 0; axis < product.batch_rank; axis++)
        product.batch_dims[axis] = 1;

    rg_layout plain = {0};
    product.a = describe(&product, a.count == 1 ? row : a, a.count == 1 ? plain : a_layout,
                         &product.m, &product.k);
    product.b = describe(&product, b.count == 1 ? column : b, b.count == 1 ? plain : b_layout,
                         &product.k, &product.n);
    merge_batch_into_rows(&product);
    return product;
}

bool rg_product_run(rg_eval *ev, const rg_product *product, const rg_tensor *a, const rg_tensor *b,
                    rg_tensor *y)
{
    if (y->count == 0)
        return true;
    if (!rg_eval_spend(ev, rg_gemm_steps(y->dtype, y->count, product->k)))
        return false;
    rg_gemm gemm = {
        .m = product->m,
        .n = product->n,
        .k = product->k,
        .a = {a, 0, product->a.row_stride, product->a.column_stride},
        .b = {b, 0, product->b.row_stride, product->b.column_stride},
        .y = {y, 0, product->n, 1},
    };
    rg_walk batch;
    rg_walk_init(&batch, (rg_ints){product->batch_dims, product->batch_rank}, 1);
    rg_walk_add(&batch, 0, product->a.batch_strides);
    rg_walk_add(&batch, 0, product->b.batch_strides);
    for (rg_walk_start(&batch); batch.length; rg_walk_next(&batch)) {
        gemm.a.offset = batch.offset[0];
        gemm.b.offset = batch.offset[1];
        rg_gemm_run(&gemm);
        gemm.y.offset += product->m * product->n;
    }
    return true;
}
