/* The one strided iterator. It visits an index space in row-major order, a row at a time, and keeps
 * an element offset for each operand. Axes that are contiguous in all operands are merged, so rows
 * are as long as they can be.
 *
 *     for (rg_walk_start(&walk); walk.length; rg_walk_next(&walk))
 *         rg_load_reals(x, walk.offset[0], walk.step[0], walk.length, run);
 */
#ifndef RG_OPS_KERNELS_WALK_H
#define RG_OPS_KERNELS_WALK_H

#include "ir/tensor.h"

enum { RG_WALK_OPERANDS = 6 };

typedef struct rg_walk {
    /* The current row; `length` is 0 at the end. */
    int64_t length, offset[RG_WALK_OPERANDS], step[RG_WALK_OPERANDS];

    int rank, operand_count;
    int64_t longest;
    int64_t dims[RG_MAX_RANK + 1], index[RG_MAX_RANK + 1];
    int64_t strides[RG_WALK_OPERANDS][RG_MAX_RANK + 1];
} rg_walk;

/* Rows are cut to `longest` elements, such as RG_RUN; INT64_MAX leaves them whole. */
void rg_walk_init(rg_walk *walk, rg_ints dims, int64_t longest);

/* Each adds an operand: with explicit strides, or row-major and broadcast to the index space. */
void rg_walk_add(rg_walk *walk, int64_t offset, const int64_t *strides);
void rg_walk_add_broadcast(rg_walk *walk, rg_ints dims);

void rg_walk_start(rg_walk *walk);
void rg_walk_next(rg_walk *walk);

/* Row-major strides, in elements. */
void rg_strides(rg_ints dims, int64_t *strides);

/* Copies elements between unpacked tensors of one type: operand 0 of the walk, which is not yet
 * started, indexes `to` and operand 1 `from`. Strings are copied by reference. */
void rg_walk_copy(rg_walk *walk, rg_tensor *to, const rg_tensor *from);

/* Fills `to`, which has the permuted dimensions. */
void rg_copy_permuted(rg_tensor *to, const rg_tensor *from, rg_ints perm);

#endif
