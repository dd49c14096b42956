#include "verify/rewrites/stand_in.h"

#include <math.h>

#include "base/map.h"
#include "base/random.h"
#include "ir/elements.h"

enum { SAMPLE_SIZE = 64 };

static void fill_floats(rg_tensor *tensor, const rg_tensor *weight, rg_random *random)
{
    bool is_signed = false;
    for (int64_t i = 0; i < rg_min(weight->count, SAMPLE_SIZE); i++)
        is_signed |= rg_tensor_real(weight, i) < 0;
    int64_t longest = 1;
    for (int i = 0; i < tensor->rank; i++)
        longest = rg_max(longest, tensor->dims[i]);
    double size = 1.5 / sqrt(fmax((double)tensor->count / (double)longest, 1));

    double run[RG_RUN];
    for (int64_t start = 0; start < tensor->count; start += RG_RUN) {
        int64_t count = rg_min(RG_RUN, tensor->count - start);
        for (int64_t i = 0; i < count; i++)
            run[i] = size * rg_random_uniform(random, is_signed ? -1 : 0.2, 1);
        rg_store_reals(tensor, start, 1, count, run);
    }
}

const rg_tensor *rg_random_stand_in(rg_arena *arena, const rg_tensor *weight, rg_ints dims,
                                    uint64_t seed)
{
    rg_tensor *tensor = rg_tensor_new(arena, weight->dtype, dims);
    rg_random random = {rg_hash(&seed, sizeof seed, 0)};
    if (rg_dtype_is_float(weight->dtype)) {
        fill_floats(tensor, weight, &random);
        return tensor;
    }
    int bits = rg_dtype_bits(weight->dtype);
    int64_t bound = weight->dtype == RG_BOOL ? 2 : bits <= 8 ? 1 << bits : RG_LEAST_SHRUNK_SIZE;
    for (int64_t i = 0; i < tensor->count; i++)
        rg_tensor_set_int(tensor, i, rg_random_below(&random, bound));
    return tensor;
}

const rg_tensor *rg_cropped_stand_in(rg_arena *arena, const rg_tensor *weight, rg_ints dims)
{
    if (rg_ints_equal(dims, rg_tensor_dims(weight)))
        return weight;
    rg_tensor *tensor = rg_tensor_new(arena, weight->dtype, dims);
    size_t size = rg_dtype_size(weight->dtype);
    for (int64_t at = 0; at < tensor->count; at++) {
        int64_t from = 0, rest = at, stride = 1;
        for (int axis = dims.count; axis-- > 0; rest /= dims.items[axis]) {
            from += rest % dims.items[axis] * stride;
            stride *= weight->dims[axis];
        }
        if (weight->packed)
            ((uint8_t *)tensor->data)[at] = (uint8_t)rg_tensor_code(weight, from);
        else
            rg_tensor_read(weight, from, 1, (char *)tensor->data + (size_t)at * size);
    }
    return tensor;
}
