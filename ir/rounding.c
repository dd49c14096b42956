#include "ir/rounding.h"

#include "base/simd.h"
#include "ir/elements.h"

enum { PIECE = 1 << 15 };

typedef struct rounding_loss {
    rg_dtype dtype;
    double epsilon, least_normal, largest_finite;
    double largest, worst; /* element, and loss */
    bool stays_finite, is_close_to_each;
} rounding_loss;

/* Only an element outside the normal range can lose more than half an epsilon. Nearly all lie in
 * it, and this loop is one that compilers vectorize. */
RG_WIDE_LOOPS
static bool scan_run(rounding_loss *s, const double *run, int64_t count)
{
    double largest = s->largest, least_normal = s->least_normal, strays = 0;
#pragma omp simd reduction(max : largest) reduction(+ : strays)
    for (int64_t i = 0; i < count; i++) {
        double size = fabs(run[i]);
        largest = size > largest ? size : largest;
        strays += size >= least_normal || size == 0 ? 0.0 : 1.0; /* NaN too */
    }
    s->largest = largest;
    return strays == 0 && largest <= s->largest_finite;
}

RG_WIDE_LOOPS
static void round_run(rounding_loss *s, const double *run, int64_t count)
{
    double room[RG_RUN], kept[RG_RUN];
    rg_tensor rounded = {s->dtype, .count = count, .data = room};
    rg_store_reals(&rounded, 0, 1, count, run);
    rg_load_reals(&rounded, 0, 1, count, kept);
    double worst = s->worst, epsilon = s->epsilon, infinite = 0, far = 0;
#pragma omp simd reduction(max : worst) reduction(+ : infinite, far)
    for (int64_t i = 0; i < count; i++) {
        double lost = fabs(kept[i] - run[i]);
        infinite += fabs(kept[i]) < INFINITY ? 0.0 : 1.0;
        far += lost <= epsilon * fabs(run[i]) ? 0.0 : 1.0;
        worst = lost > worst ? lost : worst;
    }
    s->stays_finite &= infinite == 0;
    s->is_close_to_each &= far == 0;
    s->worst = worst;
}

static double least_normal_of(rg_dtype dtype)
{
    return ldexp(1, 1 - ilogb(rg_dtype_largest(dtype)));
}

rg_rounding rg_survey_rounding(rg_arena *scratch, const rg_tensor *exact, rg_dtype dtype)
{
    double epsilon = rg_dtype_epsilon(dtype);
    rounding_loss s = {.dtype = dtype,
                       .epsilon = epsilon,
                       .least_normal = least_normal_of(dtype),
                       .largest_finite = rg_dtype_largest(dtype),
                       .stays_finite = true,
                       .is_close_to_each = true};
    double *piece = rg_alloc_raw(scratch, (size_t)rg_min(PIECE, exact->count), sizeof *piece);
    for (int64_t start = 0; start < exact->count; start += PIECE) {
        int64_t count = rg_min(PIECE, exact->count - start);
        rg_tensor_read(exact, start, count, piece);
        for (int64_t at = 0; at < count; at += RG_RUN)
            if (!scan_run(&s, piece + at, rg_min(RG_RUN, count - at)))
                round_run(&s, piece + at, rg_min(RG_RUN, count - at));
    }
    return (rg_rounding){s.stays_finite, s.is_close_to_each, s.worst <= epsilon * s.largest};
}

static int64_t channel_of(const rg_tensor *tensor, rg_ints factors, int64_t at)
{
    int64_t channel = 0, stride = 1;
    for (int back = 1; back <= factors.count; back++) {
        int64_t size = tensor->dims[tensor->rank - back], own = factors.items[factors.count - back];
        channel += own == 1 ? 0 : at % size * stride;
        stride *= own;
        at /= size;
    }
    return channel;
}

bool rg_channel_underflows(rg_arena *scratch, const rg_tensor *exact, rg_ints factors,
                           rg_dtype dtype)
{
    enum { ZERO, TINY, NORMAL };
    int64_t channels = 0, normal = 0;
    rg_element_count(factors, &channels);
    uint8_t *largest = RG_NEW_ARRAY(scratch, uint8_t, channels);
    double run[RG_RUN], least_normal = least_normal_of(dtype);
    for (int64_t start = 0; start < exact->count && normal < channels; start += RG_RUN) {
        int64_t count = rg_min(RG_RUN, exact->count - start);
        rg_load_reals(exact, start, 1, count, run);
        for (int64_t i = 0; i < count; i++) {
            uint8_t *known = &largest[channel_of(exact, factors, start + i)];
            uint8_t size = fabs(run[i]) >= least_normal ? NORMAL : run[i] != 0 ? TINY : ZERO;
            normal += size == NORMAL && *known != NORMAL;
            *known = size > *known ? size : *known;
        }
    }
    return channels && memchr(largest, TINY, (size_t)channels);
}
