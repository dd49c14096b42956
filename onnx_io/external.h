/* Reads external data. A model is somebody else's file, so its locations must not lead out of its
 * own folder. */
#ifndef RG_ONNX_IO_EXTERNAL_H
#define RG_ONNX_IO_EXTERNAL_H

#include "onnx_io/origin.h"

/* Maps the data files, records them in `origin`, and turns each external tensor of `proto` into one
 * whose raw_data points into them. Locations are relative to `folder`, which may be NULL. */
bool rg_external_resolve(rg_arena *arena, Onnx__ModelProto *proto, const char *folder,
                         rg_model_origin *origin, rg_error *error);

#endif
