#include "ir/dtype.h"

#include <float.h>

typedef enum category { OTHER, BOOLEAN, SIGNED, UNSIGNED, FLOAT } category;

typedef struct description {
    const char *name;
    category category;
    int bits;
    rg_minifloat minifloat;
} description;

static const description descriptions[RG_DTYPE_COUNT] = {
    [RG_DTYPE_UNKNOWN] = {.name = "?"},
    [RG_STRING] = {.name = "string"},
    [RG_C64] = {.name = "c64", .bits = 64},
    [RG_C128] = {.name = "c128", .bits = 128},
    [RG_BOOL] = {"bool", BOOLEAN, .bits = 8},
    [RG_I2] = {"i2", SIGNED, .bits = 2},
    [RG_I4] = {"i4", SIGNED, .bits = 4},
    [RG_I8] = {"i8", SIGNED, .bits = 8},
    [RG_I16] = {"i16", SIGNED, .bits = 16},
    [RG_I32] = {"i32", SIGNED, .bits = 32},
    [RG_I64] = {"i64", SIGNED, .bits = 64},
    [RG_U2] = {"u2", UNSIGNED, .bits = 2},
    [RG_U4] = {"u4", UNSIGNED, .bits = 4},
    [RG_U8] = {"u8", UNSIGNED, .bits = 8},
    [RG_U16] = {"u16", UNSIGNED, .bits = 16},
    [RG_U32] = {"u32", UNSIGNED, .bits = 32},
    [RG_U64] = {"u64", UNSIGNED, .bits = 64},
    [RG_F64] = {"f64", FLOAT, .bits = 64},
    [RG_F32] = {"f32", FLOAT, .bits = 32},
    [RG_F16] = {"f16", FLOAT, 16, RG_MINIFLOAT_F16},
    [RG_BF16] = {"bf16", FLOAT, 16, RG_MINIFLOAT_BF16},
    [RG_F8E4M3FN] = {"f8e4m3fn", FLOAT, 8, {4, 3, 7, RG_SPECIALS_NAN}},
    [RG_F8E4M3FNUZ] = {"f8e4m3fnuz", FLOAT, 8, {4, 3, 8, RG_SPECIALS_NAN_FOR_MINUS_ZERO}},
    [RG_F8E5M2] = {"f8e5m2", FLOAT, 8, {5, 2, 15, RG_SPECIALS_IEEE}},
    [RG_F8E5M2FNUZ] = {"f8e5m2fnuz", FLOAT, 8, {5, 2, 16, RG_SPECIALS_NAN_FOR_MINUS_ZERO}},
    [RG_F8E8M0] = {"f8e8m0", FLOAT, 8, {8, 0, 127, RG_SPECIALS_POWERS_OF_TWO}},
    [RG_F6E2M3] = {"f6e2m3", FLOAT, 6, {2, 3, 1, RG_SPECIALS_NONE}},
    [RG_F6E3M2] = {"f6e3m2", FLOAT, 6, {3, 2, 3, RG_SPECIALS_NONE}},
    [RG_F4E2M1] = {"f4e2m1", FLOAT, 4, {2, 1, 1, RG_SPECIALS_NONE}},
};

static const description *describe(rg_dtype dtype)
{
    return &descriptions[(unsigned)dtype < RG_DTYPE_COUNT ? dtype : RG_DTYPE_UNKNOWN];
}

const char *rg_dtype_name(rg_dtype dtype)
{
    return describe(dtype)->name;
}

rg_dtype rg_dtype_named(rg_str name)
{
    for (int dtype = 1; name.length > 1 && dtype < RG_DTYPE_COUNT; dtype++)
        if (name.data[0] == descriptions[dtype].name[0] &&
            rg_str_is(name, descriptions[dtype].name))
            return (rg_dtype)dtype;
    return RG_DTYPE_UNKNOWN;
}

int rg_dtype_bits(rg_dtype dtype)
{
    return describe(dtype)->bits;
}

size_t rg_dtype_size(rg_dtype dtype)
{
    return dtype == RG_STRING ? sizeof(rg_str) : (size_t)(describe(dtype)->bits + 7) / 8;
}

bool rg_dtype_is_float(rg_dtype dtype)
{
    return describe(dtype)->category == FLOAT;
}

bool rg_dtype_is_integer(rg_dtype dtype)
{
    return rg_dtype_is_signed(dtype) || describe(dtype)->category == UNSIGNED;
}

bool rg_dtype_is_signed(rg_dtype dtype)
{
    return describe(dtype)->category == SIGNED;
}

bool rg_dtype_is_number(rg_dtype dtype)
{
    return describe(dtype)->category != OTHER;
}

bool rg_dtype_is_arithmetic_float(rg_dtype dtype)
{
    return rg_dtype_is_float(dtype) && rg_dtype_bits(dtype) >= 16;
}

double rg_dtype_epsilon(rg_dtype dtype)
{
    const rg_minifloat *format = rg_dtype_minifloat(dtype);
    if (format)
        return rg_power_of_two(-format->mantissa_bits);
    return dtype == RG_F32 ? FLT_EPSILON : dtype == RG_F64 ? DBL_EPSILON : 0;
}

const rg_minifloat *rg_dtype_minifloat(rg_dtype dtype)
{
    const rg_minifloat *format = &describe(dtype)->minifloat;
    return format->exponent_bits ? format : NULL;
}

double rg_dtype_largest(rg_dtype dtype)
{
    const rg_minifloat *format = rg_dtype_minifloat(dtype);
    if (format)
        return rg_minifloat_decode(*format, rg_minifloat_largest(*format));
    return dtype == RG_F32 ? FLT_MAX : DBL_MAX;
}
