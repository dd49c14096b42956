/* Every float format narrower than f32, as one encoder and one decoder over a description of the
 * format. Encoding rounds once, to nearest even. Compiles as C and as CUDA. */
#ifndef RG_IR_MINIFLOAT_H
#define RG_IR_MINIFLOAT_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define RG_SCALAR static inline __host__ __device__
#else
#define RG_SCALAR static inline
#endif

typedef enum rg_specials {
    RG_SPECIALS_IEEE,               /* the top exponent holds infinity and NaN */
    RG_SPECIALS_NAN,                /* all ones is NaN; no infinity */
    RG_SPECIALS_NAN_FOR_MINUS_ZERO, /* no infinity */
    RG_SPECIALS_NONE,               /* every code is a number */
    RG_SPECIALS_POWERS_OF_TWO,      /* no sign and no zero; all ones is NaN */
} rg_specials;

typedef struct rg_minifloat {
    int exponent_bits, mantissa_bits, bias;
    rg_specials specials;
} rg_minifloat;

/* clang-format off */
#define RG_MINIFLOAT_F16 {5, 10, 15, RG_SPECIALS_IEEE}
#define RG_MINIFLOAT_BF16 {8, 7, 127, RG_SPECIALS_IEEE}
/* clang-format on */

/* Wraps as a 64-bit integer would where the number fits one; C leaves the rest undefined. */
RG_SCALAR int64_t rg_truncate_real(double number)
{
    if (number >= 0x1p63)
        return number < 0x1p64 ? (int64_t)(uint64_t)number : INT64_MAX;
    return isnan(number) ? 0 : number < -0x1p63 ? INT64_MIN : (int64_t)number;
}

/* For the exponents of normal doubles. */
RG_SCALAR double rg_power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

RG_SCALAR uint32_t rg_minifloat_sign_bit(rg_minifloat format)
{
    return 1u << (format.exponent_bits + format.mantissa_bits);
}

/* The code of the largest finite number. */
RG_SCALAR uint32_t rg_minifloat_largest(rg_minifloat format)
{
    uint32_t all_ones = rg_minifloat_sign_bit(format) - 1;
    if (format.specials == RG_SPECIALS_IEEE)
        return all_ones - (1u << format.mantissa_bits);
    return all_ones -
           (format.specials == RG_SPECIALS_NAN || format.specials == RG_SPECIALS_POWERS_OF_TWO);
}

RG_SCALAR double rg_minifloat_decode(rg_minifloat format, uint32_t code)
{
    uint32_t sign_bit = rg_minifloat_sign_bit(format), magnitude = code & (sign_bit - 1);
    uint32_t largest = rg_minifloat_largest(format), one = 1u << format.mantissa_bits;
    double sign = code & sign_bit ? -1 : 1;
    if (format.specials == RG_SPECIALS_IEEE && magnitude == largest + 1)
        return sign * INFINITY;
    if (magnitude > largest ||
        (format.specials == RG_SPECIALS_NAN_FOR_MINUS_ZERO && code == sign_bit))
        return NAN;

    int exponent = (int)(magnitude >> format.mantissa_bits);
    bool subnormal = exponent == 0 && format.specials != RG_SPECIALS_POWERS_OF_TWO;
    uint32_t mantissa = (magnitude & (one - 1)) + (subnormal ? 0 : one);
    return sign * mantissa *
           rg_power_of_two(exponent + subnormal - format.bias - format.mantissa_bits);
}

RG_SCALAR uint32_t rg_minifloat_nan(rg_minifloat format, uint32_t sign)
{
    uint32_t sign_bit = rg_minifloat_sign_bit(format);
    switch (format.specials) {
    case RG_SPECIALS_IEEE:
        return sign | (rg_minifloat_largest(format) + 1) | (1u << format.mantissa_bits >> 1);
    case RG_SPECIALS_NAN:
        return sign | (sign_bit - 1);
    case RG_SPECIALS_POWERS_OF_TWO:
        return sign_bit - 1;
    default:
        return sign_bit;
    }
}

/* The code nearest to a magnitude, as if exponents had no upper end. */
RG_SCALAR uint32_t rg_minifloat_round(rg_minifloat format, double magnitude)
{
    bool has_subnormals = format.specials != RG_SPECIALS_POWERS_OF_TWO;
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    int exponent = (int)(bits >> 52) - 1023, lowest = has_subnormals - format.bias;
    if (exponent > 256)
        return UINT32_MAX;
    exponent = exponent < lowest ? lowest : exponent;

    /* The leading one, and any carry out of the mantissa, spill into the exponent field. */
    uint32_t code = ((uint32_t)(exponent - lowest) << format.mantissa_bits) +
                    (uint32_t)rint(magnitude * rg_power_of_two(format.mantissa_bits - exponent));
    return has_subnormals || code == 0 ? code : code - 1;
}

/* Too large a number becomes the largest finite one if `saturate`, else infinity or NaN. */
RG_SCALAR uint32_t rg_minifloat_encode(rg_minifloat format, double number, bool saturate)
{
    bool negative = signbit(number) && format.specials != RG_SPECIALS_POWERS_OF_TWO;
    uint32_t sign = negative ? rg_minifloat_sign_bit(format) : 0;
    if (isnan(number))
        return rg_minifloat_nan(format, sign);

    uint32_t code = rg_minifloat_round(format, fabs(number));
    uint32_t largest = rg_minifloat_largest(format);
    if (code == 0 && format.specials == RG_SPECIALS_NAN_FOR_MINUS_ZERO)
        return 0;
    if (code <= largest)
        return sign | code;
    if (saturate || format.specials == RG_SPECIALS_NONE)
        return sign | largest;
    return format.specials == RG_SPECIALS_IEEE ? sign | (largest + 1)
                                               : rg_minifloat_nan(format, sign);
}

#endif
