/* The registry of lowerings: for each operator, how a node becomes operations on arrays.
 *
 * Before a lowering runs, the node has passed inference on its actual inputs, which checks their
 * number, ranks and types. Every operand and result has a type that arrays hold, and at most
 * RG_LOWERED_RANK axes. The outputs have their types and dimensions, but no elements. */
#ifndef RG_BACKEND_CUDA_LOWERING_H
#define RG_BACKEND_CUDA_LOWERING_H

#include "backend_cuda/array.h"
#include "base/map.h"

/* Lowerings add axes: a window's view has twice as many as its image. */
enum { RG_LOWERED_RANK = RG_MAX_RANK / 2 };

#define RG_INPUT(index) (1u << (index))
#define RG_ALL_INPUTS (~0u)

typedef struct rg_lowering {
    /* False leaves the node to the CPU, which also words the error if the node is invalid. */
    bool (*lower)(rg_work *w, rg_eval *ev);

    /* The inputs that may stay on the device. The others are parameters, which are fetched first.
     * The last bit stands for all later inputs. */
    unsigned operands;

    const char *const *names; /* as rg_op_spelling gives them, then NULL */
} rg_lowering;

#define RG_OPERATORS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* One table for each file in backend_cuda/lowerings/. Each ends in a zeroed record. */
extern const rg_lowering rg_attention_lowerings[], rg_einsum_lowerings[],
    rg_elementwise_lowerings[], rg_move_lowerings[], rg_normalize_lowerings[],
    rg_product_lowerings[], rg_quantize_lowerings[], rg_reduce_lowerings[], rg_window_lowerings[];

/* Every lowering, by the name of its operator. */
rg_map rg_lowerings_by_name(rg_arena *arena);

bool rg_lowering_takes_operand(const rg_lowering *lowering, int index);

/* ---- For lowerings ---- */

/* An input; RG_NO_ARRAY if it is absent. */
rg_gpu_array rg_input_array(rg_work *w, const rg_eval *ev, int index);

/* A new array that is that output. */
rg_gpu_array rg_output_array(rg_work *w, rg_eval *ev, int index);

/* Makes the elements of `x`, in row-major order, those of an output, if the node has it. They are
 * shared if they can be, so `x` must not be written afterwards. */
void rg_output_set(rg_work *w, rg_eval *ev, int index, rg_gpu_array x);

/* A tensor among the node's results that has no elements yet, and the way to give it some. */
rg_tensor *rg_result_new(rg_eval *ev, rg_dtype dtype, rg_ints dims);
void rg_result_set(rg_work *w, rg_eval *ev, const rg_tensor *result, rg_gpu_array x);

/* ---- Formulas that several lowerings share ---- */

/* A new f64 array. */
rg_gpu_array rg_gpu_softmax(rg_work *w, rg_gpu_array x, int axis);

/* Gives output 0 the value saturate(round(x / scale) + zero_point), and overwrites `x`, of f64.
 * False unless there is one scale and one zero point. */
bool rg_output_quantize(rg_work *w, rg_eval *ev, rg_gpu_array x, int scale_index, int zero_index);

#endif
