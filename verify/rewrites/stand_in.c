#include "verify/rewrites/stand_in.h"

#include <math.h>

#include "base/map.h"
#include "base/random.h"
#include "base/simd.h"
#include "base/vec.h"
#include "ir/elements.h"

enum { SAMPLE_SIZE = 64 };

RG_WIDE_LOOPS
static unsigned oddities_in(const double *run, int64_t count)
{
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++)
        found |= (run[i] < 0 ? RG_HAS_NEGATIVE : 0L) | (run[i] == 0 ? RG_HAS_ZERO : 0L) |
                 (run[i] == INFINITY ? RG_HAS_INFINITY : 0L) |
                 (run[i] == -INFINITY ? RG_HAS_MINUS_INFINITY : 0L) |
                 (run[i] != run[i] ? RG_HAS_NAN : 0L);
    return (unsigned)found;
}

unsigned rg_weight_oddities(const rg_tensor *weight)
{
    int64_t total = weight->count < RG_LEAST_DEFERRED ? weight->count : SAMPLE_SIZE;
    unsigned found = 0;
    double run[RG_RUN];
    for (int64_t start = 0; rg_dtype_is_number(weight->dtype) && start < total; start += RG_RUN) {
        int64_t count = rg_min(RG_RUN, total - start);
        rg_load_reals(weight, start, 1, count, run);
        found |= oddities_in(run, count);
    }
    return found;
}

static void plant_oddities(rg_tensor *tensor, unsigned oddities)
{
    const double elements[] = {-1, 0, INFINITY, -INFINITY, NAN};
    int64_t at = tensor->count;
    if (rg_dtype_is_float(tensor->dtype))
        oddities &= ~(unsigned)RG_HAS_NEGATIVE; /* half of them are already */
    for (size_t i = 0; i < RG_COUNT(elements) && at > 1; i++)
        if (oddities >> i & 1)
            rg_tensor_set_real(tensor, --at, elements[i]);
}

/* Positive if the weight is, as a variance must be. */
static void fill_floats(rg_tensor *tensor, bool is_signed, rg_random *random)
{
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

static void fill_integers(rg_tensor *tensor, rg_random *random)
{
    int bits = rg_dtype_bits(tensor->dtype);
    int64_t bound = tensor->dtype == RG_BOOL ? 2 : bits <= 8 ? 1 << bits : RG_LEAST_SHRUNK_SIZE;
    for (int64_t i = 0; i < tensor->count; i++)
        rg_tensor_set_int(tensor, i, rg_random_below(random, bound));
}

const rg_tensor *rg_random_stand_in(rg_arena *arena, const rg_tensor *weight, rg_ints dims,
                                    uint64_t seed)
{
    rg_tensor *tensor = rg_tensor_new(arena, weight->dtype, dims);
    rg_random random = {rg_hash(&seed, sizeof seed, 0)};
    unsigned oddities = rg_weight_oddities(weight);
    if (rg_dtype_is_float(weight->dtype))
        fill_floats(tensor, oddities & RG_HAS_NEGATIVE, &random);
    else
        fill_integers(tensor, &random);
    plant_oddities(tensor, oddities);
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

bool rg_weight_is_fill(const rg_tensor *weight)
{
    double run[RG_RUN], first = weight->count ? rg_tensor_real(weight, 0) : 0;
    for (int64_t start = 0; start < weight->count; start += RG_RUN) {
        int64_t count = rg_min(RG_RUN, weight->count - start);
        rg_load_reals(weight, start, 1, count, run);
        for (int64_t i = 0; i < count; i++)
            if (run[i] != first)
                return false;
    }
    return true;
}

typedef struct extremes {
    double least, greatest;
} extremes;

static extremes extremes_of(const rg_tensor *tensor)
{
    extremes found = {INFINITY, -INFINITY};
    double run[RG_RUN];
    for (int64_t start = 0; start < tensor->count; start += RG_RUN) {
        int64_t count = rg_min(RG_RUN, tensor->count - start);
        rg_load_reals(tensor, start, 1, count, run);
        for (int64_t i = 0; i < count; i++) {
            found.least = run[i] < found.least ? run[i] : found.least;
            found.greatest = run[i] > found.greatest ? run[i] : found.greatest;
        }
    }
    return found;
}

const rg_tensor *rg_marked_stand_in(rg_arena *arena, const rg_tensor *weight, rg_ints dims)
{
    const rg_tensor *corner = rg_cropped_stand_in(arena, weight, dims);
    if (corner == weight || corner->count < 3 || !rg_dtype_is_number(weight->dtype))
        return corner;
    extremes whole = extremes_of(weight), part = extremes_of(corner);
    rg_tensor *tensor = rg_tensor_copy(arena, corner);
    int64_t at = tensor->count;
    if (whole.greatest > part.greatest)
        rg_tensor_set_real(tensor, --at, whole.greatest);
    if (whole.least < part.least)
        rg_tensor_set_real(tensor, --at, whole.least);
    return tensor;
}
