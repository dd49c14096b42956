/* What the C that translate.py writes needs of a GPU: its types, its memory and its conversions.
 * A register is 64 bits. as_T reads one as the type T, and from_T makes one of a T. */
#ifndef RG_TESTS_BACKEND_CUDA_PTX_MACHINE_H
#define RG_TESTS_BACKEND_CUDA_PTX_MACHINE_H

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define INTEGERS(n)                                                        \
    typedef uint##n##_t u##n;                                              \
    typedef int##n##_t s##n;                                               \
    static inline u##n as_u##n(uint64_t bits) { return (u##n)bits; }       \
    static inline u##n as_b##n(uint64_t bits) { return (u##n)bits; }       \
    static inline s##n as_s##n(uint64_t bits) { return (s##n)bits; }       \
    static inline uint64_t from_u##n(u##n number) { return number; }       \
    static inline uint64_t from_b##n(u##n number) { return number; }       \
    static inline uint64_t from_s##n(s##n number) { return (uint64_t)number; }
INTEGERS(8) INTEGERS(16) INTEGERS(32) INTEGERS(64)

typedef union { u32 bits; float number; } f32_bits;
typedef union { u64 bits; double number; } f64_bits;
static inline float as_f32(u64 bits) { return (f32_bits){(u32)bits}.number; }
static inline double as_f64(u64 bits) { return (f64_bits){bits}.number; }
static inline u64 from_f32(float x) { return isnan(x) ? INT32_MAX : (f32_bits){.number = x}.bits; }
static inline u64 from_f64(double x) { return (f64_bits){.number = x}.bits; }
static inline u64 as_pred(u64 bits) { return bits & 1; }
static inline u64 from_pred(u64 truth) { return truth & 1; }

/* A float that does not fit becomes the nearest integer that does. NaN sets the top bit alone. */
#define SATURATED(type, least, most)                                       \
    static inline type saturated_##type(double x)                          \
    {                                                                      \
        type top_bit = (type)((u64)1 << (8 * sizeof(type) - 1));           \
        return isnan(x) ? top_bit : x <= (double)(least) ? (least) : x >= (double)(most) ? (most) : (type)x; \
    }
SATURATED(s32, INT32_MIN, INT32_MAX) SATURATED(u32, 0, UINT32_MAX)
SATURATED(s64, INT64_MIN, INT64_MAX) SATURATED(u64, 0, UINT64_MAX)
    /* clang-format on */

    /* The approximate instructions see and give only a double's upper half, and flush subnormals.
     * The library's functions refine what they give, so a GPU's own approximations need not be
     * known. */
    static inline double rough(double x)
{
    return fpclassify(x) == FP_SUBNORMAL ? copysign(0, x) : as_f64(from_f64(x) >> 32 << 32);
}

/* A GPU faults on an access that is not aligned. */
static inline u64 aligned(u64 address, u64 size)
{
    if (address % size)
        abort();
    return address;
}

static inline u64 load(u64 address, size_t size)
{
    u64 bits = 0;
    memcpy(&bits, (const void *)address, size); /* NOLINT(performance-no-int-to-ptr) */
    return bits;
}

static inline void store(u64 address, size_t size, u64 bits)
{
    memcpy((void *)address, &bits, size); /* NOLINT(performance-no-int-to-ptr) */
}

#endif
