#include "ir/elements.h"

#include "ir/half.h"

/* The types that C has, each as X(dtype, C type). Data may be unaligned, hence memcpy. */
#define NATIVE_SIGNED(X) X(RG_I8, int8_t) X(RG_I16, int16_t) X(RG_I32, int32_t) X(RG_I64, int64_t)
#define NATIVE_UNSIGNED(X) \
    X(RG_U8, uint8_t) X(RG_U16, uint16_t) X(RG_U32, uint32_t) X(RG_U64, uint64_t)
#define NATIVE_INTEGERS(X) NATIVE_SIGNED(X) NATIVE_UNSIGNED(X)
#define NATIVE_FLOATS(X) X(RG_F32, float) X(RG_F64, double)

/* The stride of 1 stands apart so that the compiler vectorizes it. */
#define EACH_ELEMENT(statement)                                         \
    if (stride == 1)                                                    \
        for (int64_t i = 0, at = start; i < count; i++, at++) {         \
            statement;                                                  \
        }                                                               \
    else                                                                \
        for (int64_t i = 0, at = start; i < count; i++, at += stride) { \
            statement;                                                  \
        }

#define LOAD(dtype, type)                                                                      \
    case dtype:                                                                                \
        EACH_ELEMENT(type item; memcpy(&item, bytes + at * (int64_t)sizeof item, sizeof item); \
                     to[i] = (lane)item)                                                       \
        return;

#define STORE(dtype, type)                                                          \
    case dtype:                                                                     \
        EACH_ELEMENT(type item = (type)from[i];                                     \
                     memcpy(bytes + at * (int64_t)sizeof item, &item, sizeof item)) \
        return;

unsigned rg_tensor_code(const rg_tensor *tensor, int64_t at)
{
    const uint8_t *bytes = tensor->data;
    int bits = rg_dtype_bits(tensor->dtype);
    unsigned mask = (1u << bits) - 1;
    if (!tensor->packed)
        return bytes[at] & mask;

    int64_t first = at * bits / 8, shift = at * bits % 8;
    unsigned pair = bytes[first] | (shift + bits > 8 ? (unsigned)bytes[first + 1] << 8 : 0);
    return pair >> shift & mask;
}

static int64_t narrow_integer(const rg_tensor *tensor, int64_t at)
{
    if (!rg_dtype_is_number(tensor->dtype))
        return 0;
    int64_t code = rg_tensor_code(tensor, at);
    int64_t sign = (int64_t)rg_dtype_is_signed(tensor->dtype) << (rg_dtype_bits(tensor->dtype) - 1);
    return (code ^ sign) - sign;
}

static void load_minifloats(const rg_tensor *from, int64_t start, int64_t stride, int64_t count,
                            double *to)
{
    const rg_minifloat format = *rg_dtype_minifloat(from->dtype);
    const char *bytes = from->data;
    if (rg_dtype_bits(from->dtype) == 16 && stride == 1) {
        rg_decode_halves(format, bytes + 2 * start, count, to);
    } else if (rg_dtype_bits(from->dtype) == 16) {
        EACH_ELEMENT(uint16_t code; memcpy(&code, bytes + 2 * at, 2);
                     to[i] = rg_minifloat_decode(format, code))
    } else {
        EACH_ELEMENT(to[i] = rg_minifloat_decode(format, rg_tensor_code(from, at)))
    }
}

/* Reads the next elements of a deferred tensor into `room`, which has space for RG_RUN. */
static rg_tensor next_run(const rg_tensor *from, int64_t start, int64_t stride, int64_t count,
                          int64_t *room)
{
    rg_tensor run = {from->dtype, .count = stride == 1 ? rg_min(count, RG_RUN) : 1, .data = room};
    rg_tensor_read(from, start, run.count, room);
    return run;
}

#define LOAD_DEFERRED(load)                                                                \
    for (int64_t done = 0, room[RG_RUN]; done < count;) {                                  \
        rg_tensor run = next_run(from, start + done * stride, stride, count - done, room); \
        load(&run, 0, 1, run.count, to + done);                                            \
        done += run.count;                                                                 \
    }

void rg_load_reals(const rg_tensor *from, int64_t start, int64_t stride, int64_t count, double *to)
{
    if (from->recipe) {
        LOAD_DEFERRED(rg_load_reals)
        return;
    }
    typedef double lane;
    const char *bytes = from->data;
    switch (from->dtype) {
        NATIVE_FLOATS(LOAD)
        NATIVE_INTEGERS(LOAD)
    default:
        if (rg_dtype_is_float(from->dtype))
            load_minifloats(from, start, stride, count, to);
        else if (!rg_dtype_is_number(from->dtype)) /* as an invalid model may ask */
            EACH_ELEMENT(to[i] = NAN)
        else
            EACH_ELEMENT(to[i] = (double)rg_tensor_int(from, at))
    }
}

void rg_load_ints(const rg_tensor *from, int64_t start, int64_t stride, int64_t count, int64_t *to)
{
    if (from->recipe) {
        LOAD_DEFERRED(rg_load_ints)
        return;
    }
    typedef int64_t lane;
    const char *bytes = from->data;
    switch (from->dtype) {
        NATIVE_INTEGERS(LOAD)
    case RG_BOOL:
        EACH_ELEMENT(to[i] = bytes[at] != 0)
        return;
    default:
        if (rg_dtype_is_float(from->dtype))
            EACH_ELEMENT(to[i] = rg_truncate_real(rg_tensor_real(from, at)))
        else
            EACH_ELEMENT(to[i] = narrow_integer(from, at))
    }
}

static void store_minifloats(rg_tensor *to, int64_t start, int64_t stride, int64_t count,
                             const double *from)
{
    const rg_minifloat format = *rg_dtype_minifloat(to->dtype);
    uint8_t *bytes = to->data;
    if (rg_dtype_bits(to->dtype) == 16 && stride == 1) {
        rg_encode_halves(format, from, count, bytes + 2 * start);
    } else if (rg_dtype_bits(to->dtype) == 16) {
        EACH_ELEMENT(uint16_t code = (uint16_t)rg_minifloat_encode(format, from[i], false);
                     memcpy(bytes + 2 * at, &code, 2))
    } else {
        EACH_ELEMENT(bytes[at] = (uint8_t)rg_minifloat_encode(format, from[i], true))
    }
}

void rg_store_reals(rg_tensor *to, int64_t start, int64_t stride, int64_t count, const double *from)
{
    uint8_t *bytes = to->data;
    switch (to->dtype) {
        NATIVE_FLOATS(STORE)
    case RG_BOOL:
        EACH_ELEMENT(bytes[at] = from[i] != 0)
        return;
    default:
        if (rg_dtype_is_float(to->dtype))
            store_minifloats(to, start, stride, count, from);
        else
            EACH_ELEMENT(rg_tensor_set_int(to, at, rg_truncate_real(from[i])))
    }
}

void rg_store_ints(rg_tensor *to, int64_t start, int64_t stride, int64_t count, const int64_t *from)
{
    uint8_t *bytes = to->data;
    switch (to->dtype) {
        NATIVE_FLOATS(STORE)
        NATIVE_INTEGERS(STORE)
    case RG_BOOL:
        EACH_ELEMENT(bytes[at] = from[i] != 0)
        return;
    default:
        if (rg_dtype_is_float(to->dtype))
            EACH_ELEMENT(rg_tensor_set_real(to, at, (double)from[i]))
        else
            EACH_ELEMENT(bytes[at] = (uint8_t)(from[i] & ((1 << rg_dtype_bits(to->dtype)) - 1)))
    }
}

double rg_tensor_real(const rg_tensor *tensor, int64_t at)
{
    if (tensor->dtype == RG_F32 && tensor->data) { /* by far the most common */
        float single;
        memcpy(&single, (const char *)tensor->data + at * (int64_t)sizeof single, sizeof single);
        return single;
    }
    double number;
    rg_load_reals(tensor, at, 1, 1, &number);
    return number;
}

int64_t rg_tensor_int(const rg_tensor *tensor, int64_t at)
{
    int64_t number;
    rg_load_ints(tensor, at, 1, 1, &number);
    return number;
}

void rg_tensor_set_real(rg_tensor *tensor, int64_t at, double number)
{
    rg_store_reals(tensor, at, 1, 1, &number);
}

void rg_tensor_set_int(rg_tensor *tensor, int64_t at, int64_t number)
{
    rg_store_ints(tensor, at, 1, 1, &number);
}

double *rg_tensor_reals(rg_arena *arena, const rg_tensor *tensor)
{
    double *numbers = rg_alloc_raw(arena, (size_t)tensor->count, sizeof(double));
    rg_load_reals(tensor, 0, 1, tensor->count, numbers);
    return numbers;
}

int64_t *rg_tensor_ints(rg_arena *arena, const rg_tensor *tensor)
{
    int64_t *numbers = rg_alloc_raw(arena, (size_t)tensor->count, sizeof(int64_t));
    rg_load_ints(tensor, 0, 1, tensor->count, numbers);
    return numbers;
}

void rg_convert_elements(const rg_tensor *from, rg_tensor *to)
{
    bool as_reals =
        rg_dtype_is_float(from->dtype) || (from->dtype == RG_U64 && rg_dtype_is_float(to->dtype));
    for (int64_t start = 0; start < from->count; start += RG_RUN) {
        int64_t count = rg_min(RG_RUN, from->count - start);
        if (as_reals) {
            double run[RG_RUN];
            rg_load_reals(from, start, 1, count, run);
            rg_store_reals(to, start, 1, count, run);
        } else {
            int64_t run[RG_RUN];
            rg_load_ints(from, start, 1, count, run);
            rg_store_ints(to, start, 1, count, run);
        }
    }
}

double rg_round_to(rg_dtype dtype, double number)
{
    int64_t storage = 0;
    rg_tensor one = {.dtype = dtype, .count = 1, .data = &storage};
    rg_tensor_set_real(&one, 0, number);
    return rg_tensor_real(&one, 0);
}
