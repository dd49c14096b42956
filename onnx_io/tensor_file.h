/* The inputs and outputs of a run as files: ONNX's test-data format, and NumPy's.
 * What is read lives in `arena`, aligned and unpacked. Errors name the file. */
#ifndef RG_ONNX_IO_TENSOR_FILE_H
#define RG_ONNX_IO_TENSOR_FILE_H

#include "ops/eval.h"

/* A TensorProto, SequenceProto or OptionalProto. The file does not say which, so `kind` does;
 * RG_KIND_UNKNOWN means a tensor. An empty sequence has an unknown element type. */
bool rg_datum_read_pb(rg_arena *arena, const char *path, rg_kind kind, rg_datum *datum,
                      rg_error *error);

/* For RG_KIND_UNKNOWN the datum's own kind decides. The file appears whole or not at all. */
bool rg_datum_write_pb(rg_arena *scratch, const char *path, const char *name, rg_kind kind,
                       rg_datum datum, rg_error *error);

/* A .npy file of numbers, booleans or fixed-width strings. */
const rg_tensor *rg_tensor_read_npy(rg_arena *arena, const char *path, rg_error *error);

/* The same from memory. The error gives the cause alone. */
const rg_tensor *rg_tensor_parse_npy(rg_arena *arena, rg_str bytes, rg_error *error);

typedef struct rg_named_tensor {
    const char *name;
    const rg_tensor *tensor;
} rg_named_tensor;

typedef RG_VEC(rg_named_tensor) rg_named_tensors;

/* All the arrays of a .npz file, compressed or not. */
bool rg_tensors_read_npz(rg_arena *arena, const char *path, rg_named_tensors *tensors,
                         rg_error *error);

#endif
