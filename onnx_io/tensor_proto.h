/* TensorProto to rg_tensor and back. */
#ifndef RG_ONNX_IO_TENSOR_PROTO_H
#define RG_ONNX_IO_TENSOR_PROTO_H

#include "ir/tensor.h"
#include "onnx_io/wire.h"

/* The data is shared where its layout allows, and is checked to be as long as the shape says.
 * Errors give the cause alone. */
const rg_tensor *rg_tensor_from_proto(rg_arena *arena, const Onnx__TensorProto *proto,
                                      rg_error *error);

/* A message that the caller may change. A tensor that was read keeps its form; others are raw. */
Onnx__TensorProto *rg_tensor_to_proto(rg_arena *arena, const rg_tensor *tensor);

/* The size of raw_data that the shape and type call for. False when they do not say. */
bool rg_tensor_proto_raw_size(const Onnx__TensorProto *proto, size_t *size);

void rg_tensor_proto_clear_data(Onnx__TensorProto *proto);

#endif
