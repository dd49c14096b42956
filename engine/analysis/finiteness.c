#include "engine/analysis/finiteness.h"

#include <stdatomic.h>

#include "base/parallel.h"
#include "base/simd.h"
#include "ir/elements.h"
#include "ops/infer.h"
#include "ops/interpreter/deferred.h"

enum {
    ZERO = RG_MAY_BE_ZERO,
    NEGATIVE = RG_MAY_BE_NEGATIVE,
    LOW = RG_MAY_BE_MINUS_INFINITY,
    HIGH = RG_MAY_BE_INFINITY,
    NOT_A_NUMBER = RG_MAY_BE_NAN,
    SPECIAL = RG_MAY_BE_SPECIAL,
    FINITE = ZERO | NEGATIVE,
    ANYTHING = FINITE | SPECIAL,
    IS_KNOWN = 128,
};

static uint8_t *slot_of(rg_finiteness *f, const rg_value *value)
{
    while (f->known.count <= value->id)
        rg_vec_push(f->arena, &f->known, 0);
    return &f->known.items[value->id];
}

/* ---- Constants ---- */

static unsigned kind_of(double x)
{
    return (x == 0 ? ZERO : 0) | (x < 0 ? NEGATIVE : 0) | (x == -INFINITY ? LOW : 0) |
           (x == INFINITY ? HIGH : 0) | (x != x ? NOT_A_NUMBER : 0);
}

RG_WIDE_LOOPS
static bool are_finite(const double *run, int64_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++)
        sum += run[i] - run[i];
    return sum == 0;
}

/* The same by their bits, which keeps up with the memory that a model's weights are read from. */
RG_WIDE_LOOPS
static bool are_finite_floats(const char *bytes, int64_t count)
{
    enum { EXPONENT = 0x7f800000 };
    uint32_t highest = 0;
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, bytes + 4 * i, sizeof bits);
        highest = (bits & EXPONENT) > highest ? bits & EXPONENT : highest;
    }
    return highest != EXPONENT;
}

typedef struct weight_scan {
    const rg_tensor *tensor;
    bool wants_signs; /* and zeros */
    atomic_uint kinds;
} weight_scan;

static void scan_weight(void *context, int64_t first, int64_t total)
{
    weight_scan *scan = context;
    const rg_tensor *tensor = scan->tensor;
    if (!scan->wants_signs && tensor->dtype == RG_F32 && tensor->data &&
        are_finite_floats((const char *)tensor->data + 4 * first, total))
        return;
    unsigned kinds = 0;
    double run[RG_RUN];
    for (int64_t start = first; start < first + total; start += RG_RUN) {
        int64_t count = rg_min(RG_RUN, first + total - start);
        rg_load_reals(tensor, start, 1, count, run);
        for (int64_t i = !scan->wants_signs && are_finite(run, count) ? count : 0; i < count; i++)
            kinds |= kind_of(run[i]);
    }
    scan->kinds |= kinds;
}

static unsigned kinds_in(const rg_finiteness *f, const rg_model *model, const rg_tensor *tensor)
{
    enum { GRAIN = 1 << 20 };
    bool is_weight = tensor->count > RG_RUN;
    if (is_weight && (f->skips_weights || !rg_dtype_is_float(tensor->dtype)))
        return FINITE;
    weight_scan scan = {rg_deferred_source(tensor), !is_weight, is_weight ? FINITE : 0};
    rg_parallel_for(scan.tensor->count, GRAIN, scan_weight, &scan);
    rg_model_release(model, scan.tensor);
    return scan.kinds;
}

/* ---- Operators ---- */

/* A node, and what its first two inputs and all its float inputs together may be. */
typedef struct operation {
    rg_infer in;
    unsigned x, y, all;
} operation;

static unsigned negated(unsigned x)
{
    return (x & (ZERO | NOT_A_NUMBER)) | NEGATIVE | (x & LOW ? HIGH : 0) | (x & HIGH ? LOW : 0);
}

static unsigned sum_of(unsigned x, unsigned y)
{
    bool cancels = (x & LOW && y & HIGH) || (x & HIGH && y & LOW);
    return ((x | y) & (SPECIAL | NEGATIVE)) | (x & y & ZERO) | ((x | y) & NEGATIVE ? ZERO : 0) |
           (cancels ? NOT_A_NUMBER : 0);
}

static unsigned bounded(operation *o)
{
    return o->all & SPECIAL ? ANYTHING : FINITE;
}

static unsigned add(operation *o)
{
    return sum_of(o->x, o->y);
}

static unsigned subtract(operation *o)
{
    return sum_of(o->x, negated(o->y));
}

static unsigned negate(operation *o)
{
    return negated(o->x);
}

static unsigned absolute(operation *o)
{
    return (o->x | (o->x & LOW ? HIGH : 0)) & ~(unsigned)(NEGATIVE | LOW);
}

static unsigned multiply(operation *o)
{
    bool squares = rg_node_input(o->in.node, 0) == rg_node_input(o->in.node, 1);
    return o->all & SPECIAL ? ANYTHING : ZERO | (squares ? 0 : o->all & NEGATIVE);
}

static unsigned divide(operation *o)
{
    unsigned divisor = o->in.node->input_count == 1 ? o->x : o->y;
    return o->all & SPECIAL || divisor & ZERO ? ANYTHING : o->all;
}

static unsigned root(operation *o)
{
    return o->x & NEGATIVE ? ANYTHING : o->x;
}

static unsigned logarithm(operation *o)
{
    return o->x ? ANYTHING : FINITE;
}

static unsigned exponential(operation *o)
{
    return ZERO | HIGH | (o->x & NOT_A_NUMBER);
}

static unsigned power(operation *o)
{
    double exponent;
    if (!rg_infer_real(&o->in, "Y", &exponent) || !isfinite(exponent) || o->x & SPECIAL)
        return ANYTHING;
    if (exponent >= 0 && exponent == rint(exponent))
        return fmod(exponent, 2) == 0 ? ZERO : FINITE;
    return o->x ? ANYTHING : ZERO;
}

static unsigned total(operation *o)
{
    return ZERO | sum_of(o->x, o->x);
}

/* The mean of nothing is NaN. */
static unsigned mean(operation *o)
{
    rg_shape shape = rg_infer_shape(&o->in, 0);
    rg_ints axes;
    if (!rg_shape_has_rank(shape) || !rg_infer_ints(&o->in, "axes", &axes) || !axes.count ||
        !rg_infer_axes(&o->in, axes, shape.rank, &axes))
        return ANYTHING;
    for (int i = 0; i < axes.count; i++)
        if (!rg_dim_less(o->in.dims, rg_dim_of(0), shape.dims[axes.items[i]]))
            return ANYTHING;
    return total(o);
}

static unsigned normalize(operation *o)
{
    return rg_infer_float(&o->in, "epsilon", 0) > 0 ? bounded(o) : ANYTHING;
}

static unsigned softmax(operation *o)
{
    return ZERO | (o->x & SPECIAL ? NOT_A_NUMBER : 0);
}

/* A float from outside its range becomes an infinity, or a NaN where the type has none. */
static unsigned convert(operation *o)
{
    return rg_dtype_is_arithmetic_float(o->in.node->outputs[0]->fact.type.dtype) ? o->x | ZERO
                                                                                 : ANYTHING;
}

static unsigned choose(operation *o)
{
    return o->all;
}

static const struct transfer {
    const char *op_type;
    unsigned (*result)(operation *o);
} transfers[] = {
    {"Abs", absolute},
    {"Add", add},
    {"Cast", convert},
    {"CastLike", convert},
    {"Clip", choose},
    {"Cos", bounded},
    {"CumSum", total},
    {"DequantizeLinear", bounded},
    {"Div", divide},
    {"EmbedLayerNormalization", normalize},
    {"Erf", bounded},
    {"Exp", exponential},
    {"FastGelu", bounded},
    {"Gelu", bounded},
    {"LayerNormalization", normalize},
    {"Log", logarithm},
    {"Max", choose},
    {"Min", choose},
    {"Mul", multiply},
    {"Neg", negate},
    {"Pow", power},
    {"QuickGelu", bounded},
    {"RMSNormalization", normalize},
    {"Range", bounded},
    {"Reciprocal", divide},
    {"ReduceMean", mean},
    {"ReduceSum", total},
    {"Relu", bounded},
    {"RotaryEmbedding", bounded},
    {"Sigmoid", bounded},
    {"Sin", bounded},
    {"SkipLayerNormalization", normalize},
    {"SkipSimplifiedLayerNormalization", normalize},
    {"Softmax", softmax},
    {"Sqrt", root},
    {"Sub", subtract},
    {"Tanh", bounded},
};

/* ---- Values ---- */

static unsigned recalled(rg_finiteness *f, const rg_value *value)
{
    return value ? *slot_of(f, value) & ANYTHING : 0;
}

/* Where(IsNaN(p), c, p) has none of p's NaNs. */
static bool guards_against_nan(const rg_node *node)
{
    const rg_node *test = rg_node_is(node, "Where") ? rg_node_input(node, 0)->producer : NULL;
    return test && rg_node_is(test, "IsNaN") && rg_node_input(test, 0) == rg_node_input(node, 2);
}

static unsigned selected(rg_finiteness *f, operation *o)
{
    const rg_node *node = o->in.node;
    if (guards_against_nan(node))
        return o->y | (recalled(f, rg_node_input(node, 2)) & ~(unsigned)NOT_A_NUMBER);
    const rg_attr *fill = rg_node_attr(node, "value");
    unsigned own = !fill                          ? 0
                   : fill->kind == RG_ATTR_TENSOR ? kinds_in(f, node->graph->model, fill->tensor)
                                                  : kind_of(fill->f);
    return o->all | own | (rg_node_has(node, RG_MOVES_DATA) ? 0 : ZERO);
}

static unsigned transferred(rg_finiteness *f, operation *o)
{
    const rg_node *node = o->in.node;
    for (size_t i = 0; i < RG_COUNT(transfers); i++)
        if (rg_streq(node->op_type, transfers[i].op_type))
            return transfers[i].result(o);
    if (rg_node_only_selects(node))
        return selected(f, o);
    return rg_node_has(node, RG_HEAVY) ? bounded(o) : ANYTHING;
}

static unsigned kinds_of_result(rg_finiteness *f, const rg_node *node, rg_dtype dtype)
{
    if (!node->op || node->is_invalid || node->subgraphs.count ||
        (dtype == RG_F16 && !rg_node_only_selects(node)))
        return ANYTHING;
    rg_arena *scratch = rg_arena_child(f->arena);
    rg_error ignored;
    operation o = {.in = rg_infer_begin(node, scratch, &ignored),
                   .x = recalled(f, rg_node_input(node, 0)),
                   .y = recalled(f, rg_node_input(node, 1))};
    for (int i = 0; i < node->input_count; i++)
        if (!rg_dtype_is_integer(rg_infer_dtype(&o.in, i)) && rg_infer_dtype(&o.in, i) != RG_BOOL)
            o.all |= recalled(f, rg_node_input(node, i));
    unsigned kinds = transferred(f, &o);
    rg_arena_free(scratch);
    return kinds;
}

static bool follows_from_inputs(const rg_value *value)
{
    rg_dtype dtype = value->fact.type.dtype;
    return value->producer && !value->fact.constant && rg_dtype_is_float(dtype);
}

static unsigned kinds_of(rg_finiteness *f, const rg_value *value)
{
    rg_dtype dtype = value->fact.type.dtype;
    if (follows_from_inputs(value))
        return kinds_of_result(f, value->producer, dtype);
    if (value->fact.constant && rg_dtype_is_number(dtype))
        return kinds_in(f, value->graph->model, value->fact.constant);
    return dtype == RG_BOOL ? ZERO : rg_dtype_is_integer(dtype) ? FINITE : ANYTHING;
}

unsigned rg_finiteness_of(rg_finiteness *f, const rg_value *value)
{
    rg_arena *scratch = rg_arena_child(f->arena);
    RG_VEC(const rg_value *) pending = {0};
    rg_vec_push(scratch, &pending, value);
    while (pending.count) {
        const rg_value *next = rg_vec_last(&pending);
        size_t count = pending.count;
        for (int i = 0; follows_from_inputs(next) && i < next->producer->input_count; i++) {
            const rg_value *input = next->producer->inputs[i].value;
            if (input && !*slot_of(f, next) && !*slot_of(f, input))
                rg_vec_push(scratch, &pending, input);
        }
        if (pending.count > count)
            continue;
        unsigned kinds = *slot_of(f, next) ? recalled(f, next) : kinds_of(f, next);
        *slot_of(f, next) = (uint8_t)(kinds | IS_KNOWN);
        pending.count--;
    }
    rg_arena_free(scratch);
    return recalled(f, value);
}

void rg_finiteness_replace(rg_finiteness *f, const rg_value *from, const rg_value *to)
{
    if (f->known.count == 0)
        return;
    unsigned kinds = rg_finiteness_of(f, from) | IS_KNOWN;
    uint8_t *slot = slot_of(f, to);
    *slot = (uint8_t)(*slot ? *slot & kinds : kinds);
}
