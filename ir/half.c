#include "ir/half.h"

#include "base/simd.h"

enum { DOUBLE_MANTISSA = 52, DOUBLE_BIAS = 1023, SIGN_SHIFT = 48, SIGN = 0x8000 };

static inline uint64_t bits_of(double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static inline double number_of(uint64_t bits)
{
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

/* The fields move to where a double has them. That reads a subnormal as if it had a leading one,
 * and infinity as the power of two above the largest number. */
RG_WIDE_LOOPS
static void decode(rg_minifloat format, const void *codes, int64_t count, double *numbers)
{
    int shift = DOUBLE_MANTISSA - format.mantissa_bits;
    uint64_t rebias = (uint64_t)(DOUBLE_BIAS - format.bias) << DOUBLE_MANTISSA;
    double least = rg_power_of_two(1 - format.bias), beyond = rg_power_of_two(format.bias + 1);
    for (int64_t i = 0; i < count; i++) {
        uint16_t code;
        memcpy(&code, (const char *)codes + 2 * i, sizeof code);
        double size = number_of(((uint64_t)(code & (SIGN - 1)) << shift) + rebias);
        double special = size == beyond ? INFINITY : NAN;
        size = size < least ? 2 * size - least : size >= beyond ? special : size;
        numbers[i] = size * number_of(bits_of(1) | (uint64_t)(code & SIGN) << SIGN_SHIFT);
    }
}

/* Adding a power of two whose last place is the format's leaves the rounded mantissa in the low
 * bits of the sum. Its leading one, and any carry, spill into the exponent field. */
RG_WIDE_LOOPS
static void encode(rg_minifloat format, const double *numbers, int64_t count, void *codes)
{
    int shift = DOUBLE_MANTISSA - format.mantissa_bits;
    double least = rg_power_of_two(1 - format.bias), beyond = rg_power_of_two(format.bias + 1);
    double to_last_place = rg_power_of_two(shift), quiet_nan = 1.5 * beyond;
    for (int64_t i = 0; i < count; i++) {
        double size = fabs(numbers[i]);
        size = size < beyond ? size : size == size ? beyond : quiet_nan;
        double power = number_of(bits_of(size > least ? size : least) & bits_of(INFINITY));
        double rounder = power * to_last_place;
        uint16_t code = (uint16_t)(((bits_of(power) - bits_of(least)) >> shift) +
                                   (bits_of(size + rounder) - bits_of(rounder)) +
                                   (bits_of(numbers[i]) >> SIGN_SHIFT & SIGN));
        memcpy((char *)codes + 2 * i, &code, sizeof code);
    }
}

void rg_decode_halves(rg_minifloat format, const void *codes, int64_t count, double *numbers)
{
    decode(format, codes, count, numbers);
}

void rg_encode_halves(rg_minifloat format, const double *numbers, int64_t count, void *codes)
{
    encode(format, numbers, count, codes);
}
