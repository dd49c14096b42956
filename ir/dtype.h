/* Element types. The numbers are ONNX's, and one that is not listed here is carried along. */
#ifndef RG_IR_DTYPE_H
#define RG_IR_DTYPE_H

#include "base/span.h"
#include "ir/minifloat.h"

typedef enum rg_dtype {
    RG_DTYPE_UNKNOWN,
    RG_F32,
    RG_U8,
    RG_I8,
    RG_U16,
    RG_I16,
    RG_I32,
    RG_I64,
    RG_STRING,
    RG_BOOL,
    RG_F16,
    RG_F64,
    RG_U32,
    RG_U64,
    RG_C64,
    RG_C128,
    RG_BF16,
    RG_F8E4M3FN,
    RG_F8E4M3FNUZ,
    RG_F8E5M2,
    RG_F8E5M2FNUZ,
    RG_U4,
    RG_I4,
    RG_F4E2M1,
    RG_F8E8M0,
    RG_U2,
    RG_I2,
    RG_F6E2M3,
    RG_F6E3M2,
    RG_DTYPE_COUNT
} rg_dtype;

/* A set of element types. */
typedef uint64_t rg_dtypes;

static inline rg_dtypes rg_dtypes_of(rg_dtype dtype)
{
    return (unsigned)dtype < 64 ? (rg_dtypes)1 << dtype : 0;
}

/* As rules and printed graphs spell it: "f32", "i64", "bool"; "?" when not known. */
const char *rg_dtype_name(rg_dtype dtype);
rg_dtype rg_dtype_named(rg_str name);

/* Bits per element in a file; 0 for strings and unknown types. */
int rg_dtype_bits(rg_dtype dtype);

/* Bytes per element of an unpacked tensor; 0 for unknown types. */
size_t rg_dtype_size(rg_dtype dtype);

bool rg_dtype_is_float(rg_dtype dtype);   /* of any width */
bool rg_dtype_is_integer(rg_dtype dtype); /* not bool */
bool rg_dtype_is_signed(rg_dtype dtype);  /* a signed integer */
bool rg_dtype_is_number(rg_dtype dtype);  /* float, integer or bool: what ir/elements.h converts */

/* f16, bf16, f32 or f64: the floats that operators compute in. */
bool rg_dtype_is_arithmetic_float(rg_dtype dtype);

/* The gap between 1 and the next float; 0 for other types. */
double rg_dtype_epsilon(rg_dtype dtype);

/* The largest finite value of a float type. */
double rg_dtype_largest(rg_dtype dtype);

/* The layout of a float narrower than f32, or NULL. */
const rg_minifloat *rg_dtype_minifloat(rg_dtype dtype);

#endif
