#include "ir/tensor.h"

#include "base/map.h"
#include "base/parallel.h"
#include "base/text.h"
#include "ir/elements.h"

bool rg_element_count(rg_ints dims, int64_t *count)
{
    /* Zeros are left out of the product, so that every partial product is known to fit too. */
    bool empty = false;
    *count = 1;
    for (int i = 0; i < dims.count; i++) {
        empty |= dims.items[i] == 0;
        if (dims.items[i] < 0 || !rg_checked_mul(*count, rg_max(dims.items[i], 1), count))
            return false;
    }
    *count = empty ? 0 : *count;
    return true;
}

rg_tensor *rg_tensor_new(rg_arena *arena, rg_dtype dtype, rg_ints dims)
{
    rg_tensor *tensor = RG_NEW(arena, rg_tensor);
    tensor->dtype = dtype;
    tensor->rank = dims.count;
    tensor->dims = RG_COPY_ARRAY(arena, int64_t, dims.items, dims.count);
    size_t count = rg_element_count(dims, &tensor->count) ? (size_t)tensor->count : SIZE_MAX;
    tensor->data = rg_alloc_raw(arena, count, rg_dtype_size(dtype));
    return tensor;
}

rg_tensor *rg_tensor_from_ints(rg_arena *arena, rg_dtype dtype, rg_ints items)
{
    rg_tensor *tensor = rg_tensor_new(arena, dtype, RG_INTS(items.count));
    rg_store_ints(tensor, 0, 1, items.count, items.items);
    return tensor;
}

rg_tensor *rg_tensor_from_real(rg_arena *arena, rg_dtype dtype, double number)
{
    rg_tensor *tensor = rg_tensor_new(arena, dtype, (rg_ints){0});
    rg_tensor_set_real(tensor, 0, number);
    return tensor;
}

void rg_tensor_read(const rg_tensor *tensor, int64_t start, int64_t count, void *to)
{
    size_t size = rg_dtype_size(tensor->dtype);
    if (tensor->recipe)
        tensor->recipe->read(tensor, start, count, to);
    else if (count && size)
        memcpy(to, (const char *)tensor->data + (size_t)start * size, (size_t)count * size);
}

typedef struct reading {
    const rg_tensor *tensor;
    int64_t start;
    char *to;
} reading;

static void read_share(void *context, int64_t start, int64_t count)
{
    const reading *r = context;
    rg_tensor_read(r->tensor, r->start + start, count,
                   r->to + (size_t)start * rg_dtype_size(r->tensor->dtype));
}

void rg_tensor_read_parallel(const rg_tensor *tensor, int64_t start, int64_t count, void *to)
{
    enum { GRAIN = 1 << 17 };
    rg_parallel_for(count, tensor->recipe ? GRAIN : INT64_MAX / 2, read_share,
                    &(reading){tensor, start, to});
}

rg_tensor *rg_tensor_copy(rg_arena *arena, const rg_tensor *tensor)
{
    rg_tensor *copy = rg_tensor_new(arena, tensor->dtype, rg_tensor_dims(tensor));
    if (tensor->dtype == RG_STRING) {
        const rg_str *strings = tensor->data;
        for (int64_t i = 0; i < tensor->count; i++)
            ((rg_str *)copy->data)[i] = (rg_str){rg_strdup(arena, strings[i]), strings[i].length};
    } else if (tensor->packed) {
        for (int64_t i = 0; i < tensor->count; i++)
            ((uint8_t *)copy->data)[i] = (uint8_t)rg_tensor_code(tensor, i);
    } else {
        rg_tensor_read_parallel(tensor, 0, tensor->count, copy->data);
    }
    return copy;
}

const rg_tensor *rg_tensor_ready(rg_arena *arena, const rg_tensor *tensor)
{
    size_t size = rg_dtype_size(tensor->dtype), alignment = size > 8 ? 8 : size ? size : 1;
    bool ready = tensor->data && !tensor->packed && (uintptr_t)tensor->data % alignment == 0;
    return ready ? tensor : rg_tensor_copy(arena, tensor);
}

static bool is_narrow(rg_dtype dtype)
{
    return rg_dtype_bits(dtype) % 8 != 0;
}

const rg_tensor *rg_tensor_packed(rg_arena *arena, const rg_tensor *tensor)
{
    if (tensor->packed || !is_narrow(tensor->dtype))
        return tensor->recipe ? rg_tensor_copy(arena, tensor) : tensor;

    rg_tensor *packed = RG_COPY_ARRAY(arena, rg_tensor, tensor, 1);
    packed->packed = true;
    uint8_t *bytes = packed->data = rg_alloc(arena, rg_tensor_bytes(packed) + 1, 1);
    for (int64_t i = 0, bit = 0; i < tensor->count; i++, bit += rg_dtype_bits(tensor->dtype)) {
        unsigned pair = rg_tensor_code(tensor, i) << bit % 8;
        bytes[bit / 8] |= (uint8_t)pair;
        bytes[bit / 8 + 1] |= (uint8_t)(pair >> 8);
    }
    return packed;
}

rg_tensor *rg_tensor_convert(rg_arena *arena, const rg_tensor *tensor, rg_dtype dtype)
{
    if (dtype == tensor->dtype)
        return rg_tensor_copy(arena, tensor);
    rg_tensor *converted = rg_tensor_new(arena, dtype, rg_tensor_dims(tensor));
    rg_convert_elements(tensor, converted);
    return converted;
}

rg_tensor *rg_tensor_view(rg_arena *arena, const rg_tensor *tensor, rg_ints dims)
{
    rg_tensor *view = RG_COPY_ARRAY(arena, rg_tensor, tensor, 1);
    view->rank = dims.count;
    view->dims = RG_COPY_ARRAY(arena, int64_t, dims.items, dims.count);
    view->origin = NULL;
    return view;
}

size_t rg_tensor_bytes(const rg_tensor *tensor)
{
    size_t count = (size_t)tensor->count, bits = (size_t)rg_dtype_bits(tensor->dtype);
    if (tensor->packed)
        return count / 8 * bits + (count % 8 * bits + 7) / 8;
    return count * rg_dtype_size(tensor->dtype);
}

static bool same_element(const rg_tensor *a, const rg_tensor *b, int64_t at)
{
    if (a->dtype == RG_STRING)
        return rg_str_equal(((const rg_str *)a->data)[at], ((const rg_str *)b->data)[at]);
    return rg_tensor_code(a, at) == rg_tensor_code(b, at);
}

enum { SAMPLE = 1024 };

static bool same_when_read(const rg_tensor *a, const rg_tensor *b)
{
    int64_t size = (int64_t)rg_dtype_size(a->dtype), x[SAMPLE], y[SAMPLE];
    for (int64_t at = 0; at < a->count; at += SAMPLE) {
        int64_t count = rg_min(SAMPLE, a->count - at);
        rg_tensor_read(a, at, count, x);
        rg_tensor_read(b, at, count, y);
        if (memcmp(x, y, (size_t)(count * size)) != 0)
            return false;
    }
    return true;
}

bool rg_tensor_equal(const rg_tensor *a, const rg_tensor *b)
{
    if (a->dtype != b->dtype || !rg_dtype_size(a->dtype) ||
        !rg_ints_equal(rg_tensor_dims(a), rg_tensor_dims(b)))
        return false;
    if (a->recipe || b->recipe)
        return a == b || same_when_read(a, b);
    if (a->count == 0 || a->data == b->data)
        return true;
    if (a->dtype != RG_STRING && !is_narrow(a->dtype))
        return memcmp(a->data, b->data, rg_tensor_bytes(a)) == 0;
    for (int64_t i = 0; i < a->count; i++)
        if (!same_element(a, b, i))
            return false;
    return true;
}

static uint64_t hash_element(const rg_tensor *tensor, int64_t at, uint64_t seed)
{
    if (tensor->dtype == RG_STRING) {
        rg_str string = ((const rg_str *)tensor->data)[at];
        return rg_hash(string.data, string.length, seed);
    }
    unsigned code = rg_tensor_code(tensor, at);
    return rg_hash(&code, sizeof code, seed);
}

uint64_t rg_tensor_hash(const rg_tensor *tensor)
{
    uint64_t hash = rg_hash(tensor->dims, (size_t)tensor->rank * sizeof(int64_t), tensor->dtype);
    if (tensor->dtype == RG_STRING || is_narrow(tensor->dtype)) {
        for (int64_t i = 0; i < rg_min(tensor->count, SAMPLE); i++)
            hash = hash_element(tensor, i, hash);
        return hash;
    }
    int64_t size = (int64_t)rg_dtype_size(tensor->dtype), sample[SAMPLE / sizeof(int64_t)];
    int64_t count = size ? rg_min(tensor->count, SAMPLE / size) : 0;
    rg_tensor_read(tensor, 0, count, sample);
    hash = rg_hash(sample, (size_t)(count * size), hash);
    if (count == tensor->count)
        return hash;
    rg_tensor_read(tensor, tensor->count - count, count, sample);
    return rg_hash(sample, (size_t)(count * size), hash);
}

int64_t rg_tensor_extent(const rg_tensor *tensor, int from, int to)
{
    int64_t product = 1;
    for (int axis = from; axis < to; axis++)
        product *= tensor->dims[axis];
    return product;
}
