/* ModelProto to the IR: resolves names into values, and checks all that the IR takes for granted.
 */
#ifndef RG_ONNX_IO_FROM_PROTO_H
#define RG_ONNX_IO_FROM_PROTO_H

#include "ir/graph.h"
#include "onnx_io/origin.h"

/* Errors give the place in the model, and the caller adds the file's name. */
rg_model *rg_model_from_proto(rg_arena *arena, const rg_model_origin *origin, rg_error *error);

#endif
