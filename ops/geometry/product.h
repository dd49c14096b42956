/* The geometry of a batched matrix product, as in MatMul, Gemm and FusedMatMul. It is the same for
 * every backend: vectors, broadcasting and transposes all become strides, so nothing is copied. */
#ifndef RG_OPS_GEOMETRY_PRODUCT_H
#define RG_OPS_GEOMETRY_PRODUCT_H

#include "ops/infer.h"

/* How an operand is stored. Neither flag applies to a vector. */
typedef struct rg_layout {
    bool batch_transposed; /* first, the leading axis moves to stand before the last */
    bool transposed;       /* then the last two axes swap */
} rg_layout;

/* In elements. Unless the operand is empty, its rows or its columns have stride 1. */
typedef struct rg_operand {
    int64_t row_stride, column_stride;
    int64_t batch_strides[RG_MAX_RANK]; /* 0 along an axis where it is shared */
} rg_operand;

/* For each batch index, an m×k matrix of `a` times a k×n matrix of `b`. The result is row-major:
 * [batch..., m, n]. */
typedef struct rg_product {
    int64_t m, n, k;
    int batch_rank;
    int64_t batch_dims[RG_MAX_RANK];
    rg_operand a, b;
} rg_product;

/* What the node's transA and transBatchA say, and its transB and transBatchB. */
rg_layout rg_layout_of_a(const rg_infer *in);
rg_layout rg_layout_of_b(const rg_infer *in);

/* Checks that two shapes can be multiplied and gives the shape of the result. */
bool rg_product_infer(rg_infer *in, rg_shape a, rg_layout a_layout, rg_shape b, rg_layout b_layout,
                      rg_shape *result);

/* For dimensions that rg_product_infer accepts. Batch axes are merged into m where they can be, so
 * a batch against one shared matrix is a single product. */
rg_product rg_product_of(rg_ints a, rg_layout a_layout, rg_ints b, rg_layout b_layout);

/* The node's alpha, and its beta or 0 without C. Fails on a fraction in a product of integers. */
bool rg_product_factors(rg_eval *ev, double *alpha, double *beta);

typedef enum rg_side { RG_PER_ROW, RG_PER_COLUMN } rg_side;

/* Input `index`, a scale or zero point of `operand`, shaped to broadcast both to it and to the
 * product. NULL if it is absent. */
bool rg_product_parameter(rg_eval *ev, int index, const rg_tensor *operand, rg_side per,
                          const rg_tensor **parameter);

/* Computes it on the CPU, in one accumulator type (ops/kernels/accumulator.h). */
bool rg_product_run(rg_eval *ev, const rg_product *product, const rg_tensor *a, const rg_tensor *b,
                    rg_tensor *y);

#endif
