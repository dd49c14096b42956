/* The geometry of operators that move elements by indices: Gather, Scatter and their kin.
 *
 * Indices name equally long runs of elements in a tensor, the data. A gather reads them one after
 * another and a scatter writes them. Indices are checked when the runs are listed, so that using
 * them, here or in another backend, cannot leave the data. */
#ifndef RG_OPS_GEOMETRY_INDEXING_H
#define RG_OPS_GEOMETRY_INDEXING_H

#include "ops/eval.h"

typedef struct rg_runs {
    int64_t *offsets; /* where each run starts, in elements */
    int64_t count, run;
} rg_runs;

/* A tensor seen as [outer, size, inner] around one axis. */
typedef struct rg_lanes {
    int64_t outer, size, inner;
} rg_lanes;

rg_lanes rg_lanes_of(rg_ints dims, int axis);

/* The shape of `data` with one axis replaced by those of the indices. Both have a rank. */
rg_shape rg_gathered_shape(rg_arena *arena, rg_shape data, int axis, rg_shape indices);

/* The offsets are not initialized. Runs of no elements are not listed. */
rg_runs rg_runs_new(rg_arena *arena, int64_t count, int64_t run);

/* Makes indices into an axis of this size non-negative. Fails on one that is out of range. */
bool rg_check_indices(rg_infer *in, int64_t *indices, int64_t count, int64_t size);

/* As Gather: these positions of the axis, which are in range, from each outer slice. */
rg_runs rg_runs_along(rg_arena *arena, rg_lanes lanes, const int64_t *positions, int64_t count);

/* As GatherElements and as GatherND, for shapes that their inference has accepted. Both fail on
 * an index that is out of range. */
bool rg_runs_of_elements(rg_infer *in, rg_ints dims, const rg_tensor *indices, int axis,
                         rg_runs *runs);
bool rg_runs_of_tuples(rg_infer *in, rg_ints dims, const rg_tensor *indices, int batch_rank,
                       rg_runs *runs);

/* What a Gather, GatherElements or GatherND node reads, and what ScatterElements or ScatterND
 * writes. */
bool rg_gather_runs(rg_eval *ev, rg_runs *runs);
bool rg_scatter_runs(rg_eval *ev, rg_runs *runs);

/* The tensors are unpacked and of one type. Of two runs in one place, the later is written. */
void rg_runs_read(rg_runs runs, const rg_tensor *data, rg_tensor *to);
void rg_runs_write(rg_runs runs, rg_tensor *data, const rg_tensor *from);

/* The data's dimensions and the node's `axis`, or the data flattened if the node gives none. */
bool rg_axis_or_flat(rg_infer *in, const rg_tensor *data, rg_ints *dims, int *axis);

/* Makes the first output out of these positions of an axis of the first input, seen as `dims`. */
void rg_eval_take(rg_eval *ev, rg_ints dims, int axis, const int64_t *positions, int64_t count);

/* What GatherElements and ScatterElements require of the shapes of their data and indices. */
bool rg_infer_element_indices(rg_infer *in, rg_shape indices);

/* The shape of what the index tuples of input 1 pick from input 0. It has no rank if unknown. */
bool rg_infer_tuple_indices(rg_infer *in, int64_t batch_rank, rg_shape *picked);

#endif
