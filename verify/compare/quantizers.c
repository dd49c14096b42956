#include "verify/compare/quantizers.h"

#include <math.h>

#include "base/select.h"

typedef struct rg_quantizer_input {
    const rg_tensor *tensor;
    double small; /* the size of a smallish element */
} rg_quantizer_input;

static bool is_quantizer(const rg_node *node)
{
    return rg_streq(node->op_type, "QuantizeLinear") || rg_node_is(node, "DynamicQuantizeLinear");
}

static bool hides_quantizer(const rg_node *node)
{
    return !is_quantizer(node) &&
           (strstr(node->op_type, "Quantize") || strstr(node->op_type, "QLinear"));
}

bool rg_quantizers_can_follow(rg_arena *scratch, const rg_model *before, const rg_model *after)
{
    bool has_quantizer = false;
    rg_map hidden = {scratch};
    RG_EACH_NODE (node, before->graph) {
        has_quantizer |= is_quantizer(node);
        if (hides_quantizer(node))
            rg_map_put(&hidden, rg_str_of(node->op_type), node);
    }
    RG_EACH_NODE (node, after->graph)
        if (hides_quantizer(node) && !rg_map_get(&hidden, rg_str_of(node->op_type)))
            return false;
    return has_quantizer;
}

/* The lower quartile of a sample, so that masks do not count. */
static double small_size(const rg_tensor *tensor)
{
    enum { SAMPLE_SIZE = 128 };
    double sizes[SAMPLE_SIZE];
    rg_random random = {0};
    int64_t count = 0;
    for (int i = 0; i < SAMPLE_SIZE; i++) {
        sizes[count] = fabs(rg_tensor_real(tensor, rg_random_below(&random, tensor->count)));
        count += sizes[count] > 0;
    }
    return count ? rg_select(sizes, count, count / 4) : 0;
}

static bool is_alike(rg_quantizer_input logged, const rg_tensor *tensor)
{
    double tolerance = sqrt(rg_dtype_epsilon(logged.tensor->dtype)) / 4;
    double ours[RG_RUN], theirs[RG_RUN];
    for (int64_t start = 0; start < tensor->count; start += RG_RUN) {
        int64_t count = rg_min(RG_RUN, tensor->count - start);
        rg_load_reals(logged.tensor, start, 1, count, theirs);
        rg_load_reals(tensor, start, 1, count, ours);
        for (int64_t i = 0; i < count; i++)
            if (fabs(ours[i] - theirs[i]) > tolerance * (fabs(theirs[i]) + 4 * logged.small) ||
                isfinite(ours[i]) != isfinite(theirs[i]))
                return false;
    }
    return true;
}

/* In a float64 run, the scale goes back to the type of the logged input too. */
static bool adopt(const rg_node *node, const rg_tensor *logged, rg_datum *inputs, rg_arena *scratch)
{
    rg_dtype dtype = inputs[0].tensor->dtype;
    bool is_widened = dtype == RG_F64 && logged->dtype != RG_F64;
    dtype = is_widened ? logged->dtype : dtype;
    inputs[0] = rg_datum_of(rg_tensor_convert(scratch, logged, dtype));
    if (is_widened && node->input_count > 1 && inputs[1].tensor)
        inputs[1] = rg_datum_of(rg_tensor_convert(scratch, inputs[1].tensor, dtype));
    return is_widened;
}

bool rg_quantizers_follow(void *context, const rg_node *node, rg_datum *inputs, rg_arena *scratch)
{
    rg_quantizer_log *log = context;
    const rg_tensor *tensor = is_quantizer(node) && node->input_count ? inputs[0].tensor : NULL;
    if (!tensor || !tensor->count || !rg_dtype_is_arithmetic_float(tensor->dtype))
        return false;
    if (!log->is_closed) {
        rg_vec_push(log->arena, &log->inputs,
                    (rg_quantizer_input){rg_tensor_copy(log->arena, tensor), small_size(tensor)});
        return false;
    }
    bool has_peer = false;
    for (size_t i = 0; i < log->inputs.count; i++) {
        rg_quantizer_input logged = log->inputs.items[i];
        if (!rg_ints_equal(rg_tensor_dims(logged.tensor), rg_tensor_dims(tensor)))
            continue;
        has_peer = true;
        if (is_alike(logged, tensor))
            return adopt(node, logged.tensor, inputs, scratch);
    }
    log->is_lost |= !log->has_strayed && !has_peer;
    log->has_strayed = true;
    return false;
}
