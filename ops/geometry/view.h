/* The geometry of operators that move elements by strides, apart from the elements themselves, so
 * that the interpreter, symbolic contents and other backends all share it.
 *
 * A view is a strided list of a tensor's elements. In a view operator each output, in
 * row-major order, is a view of the first input: Reshape, Transpose, Slice, Split, Expand, Tile
 * and their kin. Functions that take an rg_infer need inference to have succeeded on it. */
#ifndef RG_OPS_GEOMETRY_VIEW_H
#define RG_OPS_GEOMETRY_VIEW_H

#include "ops/eval.h"

/* Element [i, j, ...] lies at `offset + i * strides[0] + j * strides[1] + ...`. */
typedef struct rg_view {
    int rank;
    int64_t offset, dims[RG_MAX_RANK], strides[RG_MAX_RANK];
} rg_view;

static inline rg_ints rg_view_dims(const rg_view *view)
{
    return (rg_ints){view->dims, view->rank};
}

/* All of a tensor with these dimensions. */
rg_view rg_view_whole(rg_ints dims);

/* Keeps `count` positions of an axis: `start`, `start + step` and so on. */
void rg_view_narrow(rg_view *view, int axis, int64_t start, int64_t count, int64_t step);
rg_view rg_view_permute(const rg_view *view, rg_ints perm);

/* Copies between views with equal dimensions, on unpacked tensors of one type. */
void rg_view_copy(rg_tensor *to, const rg_view *target, const rg_tensor *from,
                  const rg_view *source);

/* The same elements with the fewest axes, and at least one. */
rg_view rg_view_merged(const rg_view *view);

/* Copies `count` elements of a merged view of an unpacked tensor, from number `start` on. If the
 * tensor is deferred, the view's last stride is 1. */
void rg_view_read(const rg_view *view, const rg_tensor *from, int64_t start, int64_t count,
                  void *to);

/* Sets every element of `to` to element `at` of `from`; and to zero, false or the empty string. */
void rg_fill(rg_tensor *to, const rg_tensor *from, int64_t at);
void rg_fill_zeros(rg_tensor *to);

/* ---- View operators ---- */

/* The `detail` of a view operator's record; NULL stands for one that keeps the order of the
 * elements. */
typedef struct rg_view_op {
    /* Turns each output's view from the whole input into what the output holds. The outputs'
     * shapes are static. False when that is not known. */
    bool (*place)(rg_infer *in, rg_view *views);
} rg_view_op;

/* The fields that the records of view operators share. */
#define RG_VIEW_OP(place_views)                                                            \
    .traits = RG_PURE | RG_MOVES_DATA, .eval = rg_eval_view, .detail = &(const rg_view_op) \
    {                                                                                      \
        place_views                                                                        \
    }

/* One view for each of the node's outputs. NULL unless the node is a view operator whose shapes and
 * parameters are all known numbers. */
const rg_view *rg_output_views(rg_infer *in);

/* The last step of a view operator's `infer`: sets the first output's shape, if it has a rank, and
 * passes symbolic contents on to all outputs. */
bool rg_infer_view(rg_infer *in, rg_shape shape);

/* The `eval` of every view operator. */
bool rg_eval_view(rg_eval *ev);

/* ---- Concat ---- */

/* Where each input lies in the output. NULL unless all shapes are static. */
const rg_view *rg_concat_views(rg_infer *in);

/* Copies a list of contents into a view on another. */
void rg_view_put_contents(rg_shape to, const rg_view *target, rg_shape from);

/* ---- Pad ---- */

typedef struct rg_padding {
    rg_view target, source;    /* where the elements that are kept lie, after and before */
    const rg_tensor *constant; /* the border's; NULL for zero */
} rg_padding;

/* False unless the node pads with a constant. */
bool rg_constant_padding_of(rg_eval *ev, rg_padding *padding);

/* ---- Lists ---- */

/* `count` integers from `first` on, `step` apart: the usual default for axes and steps. */
rg_ints rg_ints_progression(rg_arena *arena, int count, int64_t first, int64_t step);

#endif
