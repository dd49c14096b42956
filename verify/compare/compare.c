#include "verify/compare/compare.h"

#include <float.h>
#include <math.h>

#include "base/select.h"
#include "ops/interpreter/fact_check.h"

enum {
    NOISE_FACTOR = 3,   /* how much larger than the old graph's error a difference may be */
    OUTLIER_FACTOR = 8, /* how far one element may pass the allowance that holds on average */
    MASK_GAP = 1024,    /* magnitudes this far above the small ones, and above 1, are masks */
    HOPELESS = 1000,    /* an excess that further samples of the noise will not explain */
    SAMPLE_SIZE = 2048,
};

/* With more relative noise than this, even an error of 5% would be allowed. */
static const double drowning_noise = 0.05 / NOISE_FACTOR;

/* The relative error that is always allowed. A float64 run cannot measure the error of f64. */
static double floor_of(rg_dtype dtype)
{
    return dtype == RG_F64 ? 1e-10 : rg_dtype_epsilon(dtype) * (dtype == RG_F32 ? 16 : 1.5);
}

/* Below this, a type's error is absolute. */
static double smallest_normal(rg_dtype dtype)
{
    return dtype == RG_F64 ? DBL_MIN : dtype == RG_F16 ? 0x1p-14 : FLT_MIN;
}

static size_t tensor_count(rg_datum datum)
{
    return datum.kind == RG_DATUM_TENSOR ? 1 : datum.count;
}

static const rg_tensor *tensor_at(rg_datum datum, size_t index)
{
    return datum.kind == RG_DATUM_TENSOR ? datum.tensor : datum.items[index];
}

static bool same_shapes(rg_datum a, rg_datum b)
{
    bool same = a.kind == b.kind && tensor_count(a) == tensor_count(b);
    for (size_t i = 0; same && i < tensor_count(a); i++)
        same = rg_ints_equal(rg_tensor_dims(tensor_at(a, i)), rg_tensor_dims(tensor_at(b, i)));
    return same;
}

/* ---- Noise ---- */

void rg_noise_add(rg_arena *arena, rg_noise *noise, rg_datum rounded, rg_datum exact)
{
    if (!same_shapes(rounded, exact) || (noise->samples && !same_shapes(noise->exact, exact)))
        return;
    if (!noise->samples++) {
        noise->exact = exact;
        noise->squares = RG_NEW_ARRAY(arena, double *, tensor_count(exact));
    }
    for (size_t t = 0; t < tensor_count(exact); t++) {
        const rg_tensor *a = tensor_at(rounded, t), *b = tensor_at(exact, t);
        if (!rg_dtype_is_arithmetic_float(a->dtype) || !rg_dtype_is_number(b->dtype))
            continue;
        if (!noise->squares[t])
            noise->squares[t] = RG_NEW_ARRAY(arena, double, a->count);
        for (int64_t i = 0; i < a->count; i++) {
            double moved = rg_tensor_real(b, i) - rg_tensor_real(tensor_at(noise->exact, t), i);
            double error = fmax(fabs(rg_tensor_real(a, i) - rg_tensor_real(b, i)),
                                fabs(moved) / (2 * RG_JITTER));
            noise->squares[t][i] += isfinite(error * error) ? error * error : 0;
        }
    }
}

/* ---- Floats ---- */

typedef struct pair {
    const rg_tensor *before, *after, *exact; /* `exact` and `squares` may be NULL */
    const double *squares;
    int samples;
    double typical_size, typical_noise;
} pair;

static double noise_at(const pair *p, int64_t at)
{
    return p->squares ? sqrt(p->squares[at] / p->samples) : 0;
}

/* What errors are relative to. An element near zero may be a difference of typical ones. */
static double scale_of(const pair *p, double element)
{
    return fmax(fabs(element), p->typical_size);
}

/* The median of the sizes that are no masks. */
static double median_of_data(double *sizes, int64_t count)
{
    if (count == 0)
        return 0;
    double least_mask = MASK_GAP * fmax(rg_select(sizes, count, count / 20), 1);
    int64_t data = 0;
    for (int64_t i = 0; i < count; i++)
        data += sizes[i] <= least_mask;
    return rg_select(sizes, count, data / 2);
}

/* Medians, so that a few huge or ill-conditioned elements cannot excuse errors in the others. */
static void find_typical(pair *p)
{
    int64_t places[SAMPLE_SIZE] = {0}, total = p->before->count, count = 0;
    double numbers[SAMPLE_SIZE];
    rg_random random = {0};
    for (int64_t i = 0; i < rg_min(total, SAMPLE_SIZE); i++) {
        places[count] = total > SAMPLE_SIZE ? rg_random_below(&random, total) : i;
        numbers[count] = fabs(rg_tensor_real(p->before, places[count]));
        count += isfinite(numbers[count]) && numbers[count] > 0;
    }
    p->typical_size = fmax(median_of_data(numbers, count), smallest_normal(p->before->dtype));

    if (!p->exact || count == 0)
        return;
    for (int64_t i = 0; i < count; i++)
        numbers[i] = noise_at(p, places[i]) / scale_of(p, rg_tensor_real(p->before, places[i]));
    p->typical_noise = rg_select(numbers, count, count / 2);
}

static bool same_real(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

/* One element's difference over its allowance. */
static double excess_at(const pair *p, int64_t at, double before, double after, double tolerance,
                        rg_difference *total)
{
    if (same_real(before, after))
        return 0;
    if (!isfinite(before) && p->exact)
        before = rg_tensor_real(p->exact, at);
    if (!isfinite(before) || !isfinite(after)) {
        total->may_be_rounding |= !p->exact && !isfinite(before);
        return same_real(before, after) ? 0 : INFINITY;
    }

    double difference = fabs(after - before), scale = scale_of(p, before);
    total->absolute = fmax(total->absolute, difference);
    total->relative = fmax(total->relative, difference / scale);
    double noise = fmax(noise_at(p, at) / scale, p->typical_noise);
    return fmax(difference / scale - tolerance, 0) /
           (NOISE_FACTOR * noise + floor_of(p->before->dtype));
}

/* The root mean square catches a small error everywhere, and the maximum a large one anywhere. */
static double compare_floats(pair *p, double tolerance, rg_difference *total, int64_t *worst_at)
{
    find_typical(p);
    double worst = 0, squares = 0, count = (double)p->before->count;
    double before[RG_RUN], after[RG_RUN];
    for (int64_t i = 0; i < p->before->count; i++) {
        if (i % RG_RUN == 0) {
            rg_load_reals(p->before, i, 1, rg_min(RG_RUN, p->before->count - i), before);
            rg_load_reals(p->after, i, 1, rg_min(RG_RUN, p->before->count - i), after);
        }
        double excess = excess_at(p, i, before[i % RG_RUN], after[i % RG_RUN], tolerance, total);
        squares += excess * excess;
        if (excess > worst) {
            worst = excess;
            *worst_at = i;
        }
    }
    total->is_drowned |=
        p->typical_noise > fmax(drowning_noise, 8 * rg_dtype_epsilon(p->before->dtype));
    /* The mean of few elements is a rough one. */
    double excess = fmax(sqrt(squares / count) / (1 + 2 / sqrt(count)), worst / OUTLIER_FACTOR);
    total->may_be_rounding |= excess > 1 && (p->exact ? excess < HOPELESS : isfinite(excess));
    return excess;
}

/* ---- Everything else ---- */

static bool same_element(const rg_tensor *a, const rg_tensor *b, int64_t at)
{
    if (a->dtype == RG_STRING)
        return rg_str_equal(((const rg_str *)a->data)[at], ((const rg_str *)b->data)[at]);
    if (rg_dtype_is_float(a->dtype))
        return same_real(rg_tensor_real(a, at), rg_tensor_real(b, at));
    if (rg_dtype_is_number(a->dtype))
        return rg_tensor_int(a, at) == rg_tensor_int(b, at);
    size_t size = rg_dtype_size(a->dtype), offset = (size_t)at * size;
    return memcmp((const char *)a->data + offset, (const char *)b->data + offset, size) == 0;
}

static double compare_exactly(const pair *p, int64_t *first_at)
{
    for (*first_at = 0; *first_at < p->before->count; ++*first_at)
        if (!same_element(p->before, p->after, *first_at))
            return INFINITY;
    return 0;
}

static void add_element(rg_text *text, const rg_tensor *tensor, int64_t at)
{
    if (tensor->dtype == RG_STRING) {
        rg_text_add(text, "\"");
        rg_text_add_escaped(text, ((const rg_str *)tensor->data)[at]);
        rg_text_add(text, "\"");
    } else if (rg_dtype_is_float(tensor->dtype)) {
        rg_text_add_real(text, rg_tensor_real(tensor, at), tensor->dtype != RG_F64);
    } else if (rg_dtype_is_number(tensor->dtype)) {
        rg_text_printf(text, tensor->dtype == RG_U64 ? "%llu" : "%lld",
                       (long long)rg_tensor_int(tensor, at));
    } else {
        rg_text_add(text, "a complex number");
    }
}

static const char *describe_element(rg_arena *arena, const pair *p, int64_t at)
{
    rg_text text = {.arena = arena};
    int rank = p->before->rank;
    for (int axis = 0; axis < rank; axis++) {
        int64_t index = at / rg_tensor_extent(p->before, axis + 1, rank) % p->before->dims[axis];
        rg_text_printf(&text, "%s%lld%s", axis ? "," : "at [", (long long)index,
                       axis + 1 == rank ? "], " : "");
    }
    add_element(&text, p->before, at);
    rg_text_add(&text, " became ");
    add_element(&text, p->after, at);
    return rg_text_string(&text);
}

static bool is_all_nan(rg_datum datum)
{
    bool has_elements = false;
    for (size_t t = 0; t < tensor_count(datum); t++) {
        const rg_tensor *tensor = tensor_at(datum, t);
        for (int64_t i = 0; i < tensor->count; i++)
            if (!rg_dtype_is_float(tensor->dtype) || !isnan(rg_tensor_real(tensor, i)))
                return false;
        has_elements |= tensor->count > 0;
    }
    return has_elements;
}

static double leading_magnitude(const rg_tensor *tensor)
{
    enum { FEW = 16 };
    double largest = 0;
    for (int64_t i = 0; rg_dtype_is_float(tensor->dtype) && i < rg_min(tensor->count, FEW); i++)
        largest = fmax(largest, fabs(rg_tensor_real(tensor, i)));
    return largest;
}

static bool same_types(rg_datum a, rg_datum b)
{
    bool same = same_shapes(a, b);
    for (size_t i = 0; same && i < tensor_count(a); i++)
        same = tensor_at(a, i)->dtype == tensor_at(b, i)->dtype;
    return same;
}

rg_difference rg_compare(rg_arena *arena, rg_datum before, rg_datum after, const rg_noise *noise,
                         double tolerance)
{
    if (!same_types(before, after))
        return (rg_difference){INFINITY, .where = rg_sprintf(arena, "%s became %s",
                                                             rg_datum_describe(arena, before),
                                                             rg_datum_describe(arena, after))};

    rg_difference total = {.is_all_nan = is_all_nan(before)};
    for (size_t t = 0; t < tensor_count(before); t++) {
        pair p = {tensor_at(before, t), tensor_at(after, t)};
        total.magnitude = fmax(total.magnitude, leading_magnitude(p.before));
        if (rg_tensor_equal(p.before, p.after))
            continue;
        if (noise->samples && noise->squares[t])
            p = (pair){p.before, p.after, tensor_at(noise->exact, t), noise->squares[t],
                       noise->samples};

        int64_t at = 0;
        double excess = rg_dtype_is_arithmetic_float(p.before->dtype)
                            ? compare_floats(&p, tolerance, &total, &at)
                            : compare_exactly(&p, &at);
        if (excess > fmax(total.excess, 1)) {
            total.where = describe_element(arena, &p, at);
            if (before.kind == RG_DATUM_SEQUENCE)
                total.where = rg_sprintf(arena, "in tensor %zu, %s", t, total.where);
        }
        total.excess = fmax(total.excess, excess);
    }
    return total;
}

static bool same_bits(const pair *p, int64_t at)
{
    double before = rg_tensor_real(p->before, at), after = rg_tensor_real(p->after, at);
    return same_real(before, after) && (before != 0 || !signbit(before) == !signbit(after));
}

rg_difference rg_compare_bits(rg_arena *arena, rg_datum before, rg_datum after)
{
    rg_difference total = rg_compare(arena, before, after, &(rg_noise){0}, 0);
    total.may_be_rounding = false;
    for (size_t t = 0; !total.where && t < tensor_count(before); t++) {
        pair p = {tensor_at(before, t), tensor_at(after, t)};
        bool may_differ = rg_dtype_is_float(p.before->dtype) && !rg_tensor_equal(p.before, p.after);
        for (int64_t at = 0; may_differ && at < p.before->count; at++)
            if (!same_bits(&p, at))
                return (rg_difference){
                    INFINITY,
                    .where = rg_sprintf(arena, "%s, though the rule says that it is exact",
                                        describe_element(arena, &p, at))};
    }
    return total;
}
