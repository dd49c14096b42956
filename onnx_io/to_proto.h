/* The IR to ModelProto. Each message starts as a copy of its origin, and then takes from the IR all
 * that the IR models. Tensor data is pointed at, not copied. */
#ifndef RG_ONNX_IO_TO_PROTO_H
#define RG_ONNX_IO_TO_PROTO_H

#include "ir/graph.h"
#include "onnx_io/origin.h"

/* A tensor in a place where runtimes accept external data. Its message may be changed. */
typedef struct rg_weight {
    const rg_tensor *tensor;
    Onnx__TensorProto *proto;
} rg_weight;

typedef RG_VEC(rg_weight) rg_weight_list;

/* Everything is inline. The weights are appended to `weights`. A deferred one's raw_data has the
 * right length, but points at the rg_tensor: the caller computes it, at once or while writing. */
Onnx__ModelProto *rg_model_to_proto(rg_arena *arena, const rg_model *model,
                                    rg_weight_list *weights);

/* The same with nothing in the graph but the weights that would lead it (onnx_io/leading.h). It may
 * be made while the model is being rewritten. */
Onnx__ModelProto *rg_leading_weights_to_proto(rg_arena *arena, const rg_model *model,
                                              rg_weight_list *weights);

#endif
