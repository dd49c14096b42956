/* TypeProto to rg_type and back. */
#ifndef RG_ONNX_IO_TYPE_PROTO_H
#define RG_ONNX_IO_TYPE_PROTO_H

#include "ir/type.h"
#include "onnx_io/wire.h"

/* `proto` may be NULL. Placeholders for sizes, and ranks above RG_MAX_RANK, read as unknown. */
rg_type rg_type_from_proto(rg_arena *arena, rg_dims *dims, const Onnx__TypeProto *proto);

/* `origin` itself if it says `type`. Otherwise a message that keeps all of `origin` that still
 * applies, or NULL when too little is known to write one. */
Onnx__TypeProto *rg_type_to_proto(rg_arena *arena, rg_dims *dims, rg_type type,
                                  const Onnx__TypeProto *origin);

/* Whether it is the type of a tensor with a negative size on that axis. */
bool rg_type_proto_is_negative(const Onnx__TypeProto *proto, int axis);

#endif
