/* Single elements in device memory, converted as ir/elements.h converts them. An element travels as
 * its bits, in the low end of a uint64_t. Compiles as C and as CUDA. */
#ifndef RG_BACKEND_CUDA_ELEMENTS_H
#define RG_BACKEND_CUDA_ELEMENTS_H

#include "backend_cuda/launch.h"

RG_SCALAR uint64_t rg_load_bits(const rg_launch_operand *from, int64_t at)
{
    switch (from->data ? from->size : 0) {
    case 1:
        return ((const uint8_t *)from->data)[at];
    case 2:
        return ((const uint16_t *)from->data)[at];
    case 4:
        return ((const uint32_t *)from->data)[at];
    case 8:
        return ((const uint64_t *)from->data)[at];
    default:
        return from->bits;
    }
}

RG_SCALAR void rg_store_bits(const rg_launch_operand *to, int64_t at, uint64_t bits)
{
    if (to->size == 1)
        ((uint8_t *)to->data)[at] = (uint8_t)bits;
    else if (to->size == 2)
        ((uint16_t *)to->data)[at] = (uint16_t)bits;
    else if (to->size == 4)
        ((uint32_t *)to->data)[at] = (uint32_t)bits;
    else
        ((uint64_t *)to->data)[at] = bits;
}

RG_SCALAR rg_minifloat rg_half_format(rg_dtype dtype)
{
    rg_minifloat f16 = RG_MINIFLOAT_F16, bf16 = RG_MINIFLOAT_BF16;
    return dtype == RG_F16 ? f16 : bf16;
}

/* For integers and bools. */
RG_SCALAR int64_t rg_bits_as_int(rg_dtype dtype, uint64_t bits)
{
    switch (dtype) {
    case RG_BOOL:
        return bits != 0;
    case RG_I8:
        return (int8_t)bits;
    case RG_I16:
        return (int16_t)bits;
    case RG_I32:
        return (int32_t)bits;
    default:
        return (int64_t)bits;
    }
}

RG_SCALAR double rg_bits_as_real(rg_dtype dtype, uint64_t bits)
{
    uint32_t low = (uint32_t)bits;
    float single;
    double real;
    switch (dtype) {
    case RG_F32:
        memcpy(&single, &low, sizeof single);
        return single;
    case RG_F64:
        memcpy(&real, &bits, sizeof real);
        return real;
    case RG_F16:
    case RG_BF16:
        return rg_minifloat_decode(rg_half_format(dtype), low);
    case RG_U64:
        return (double)bits;
    default:
        return (double)rg_bits_as_int(dtype, bits);
    }
}

RG_SCALAR uint64_t rg_real_as_bits(rg_dtype dtype, double real)
{
    float single = (float)real;
    uint32_t low;
    uint64_t bits;
    switch (dtype) {
    case RG_F32:
        memcpy(&low, &single, sizeof low);
        return low;
    case RG_F64:
        memcpy(&bits, &real, sizeof bits);
        return bits;
    case RG_F16:
    case RG_BF16:
        return rg_minifloat_encode(rg_half_format(dtype), real, false);
    case RG_BOOL:
        return real != 0;
    default:
        return (uint64_t)rg_truncate_real(real);
    }
}

RG_SCALAR uint64_t rg_int_as_bits(rg_dtype dtype, int64_t integer)
{
    switch (dtype) {
    case RG_F32: /* by way of a double it would be rounded twice */
        return rg_real_as_bits(dtype, (float)integer);
    case RG_F64:
    case RG_F16:
    case RG_BF16:
    case RG_BOOL:
        return rg_real_as_bits(dtype, (double)integer);
    default:
        return (uint64_t)integer;
    }
}

#endif
