/* onnxruntime's operators on quantized activations. They get types and shapes, and are not
 * evaluated. Each operand is followed by its scale and its zero point. */
#include "ops/geometry/product.h"
#include "ops/geometry/window.h"
#include "ops/kernels/attention.h"
#include "ops/require.h"

enum { PORTS_PER_OPERAND = 3 };

static bool infer_binary(rg_infer *in)
{
    rg_shape y;
    return rg_infer_broadcast(in, rg_infer_shape(in, 0), rg_infer_shape(in, PORTS_PER_OPERAND),
                              &y) &&
           rg_infer_set_shape(in, 0, y);
}

static bool infer_where(rg_infer *in)
{
    rg_shape y;
    return rg_infer_broadcast(in, rg_infer_shape(in, 0), rg_infer_shape(in, 1), &y) &&
           rg_infer_broadcast(in, y, rg_infer_shape(in, 1 + PORTS_PER_OPERAND), &y) &&
           rg_infer_set_shape(in, 0, y);
}

/* An empty operand may have any other sizes, so only sizes on which all agree are taken. */
static bool infer_concat(rg_infer *in)
{
    enum { FIRST = 2 };
    rg_shape y = rg_infer_shape(in, FIRST);
    int axis;
    if (!rg_shape_has_rank(y))
        return true;
    if (!rg_infer_axis(in, rg_infer_int(in, "axis", 0), y.rank, &axis))
        return false;
    rg_dim total = rg_dim_of(0);
    for (int i = FIRST; i < in->node->input_count; i += PORTS_PER_OPERAND) {
        rg_shape part = rg_infer_shape(in, i);
        if (part.rank != y.rank)
            return true;
        total = rg_dim_add(in->dims, total, part.dims[axis]);
        y = rg_shape_copy(in->arena, rg_shape_common(in->arena, y, part));
    }
    y.dims[axis] = total;
    return rg_infer_set_shape(in, 0, y);
}

static bool has_channels_last(const rg_infer *in)
{
    return rg_infer_int(in, "channels_last", 0) != 0;
}

static bool infer_pool(rg_infer *in)
{
    if (has_channels_last(in) || rg_infer_int(in, "ceil_mode", 0))
        return true;
    return rg_window_infer(in, rg_input_dim(in, 0, 1));
}

static bool infer_global_pool(rg_infer *in)
{
    rg_shape y = rg_shape_copy(in->arena, rg_infer_shape(in, 0));
    for (int axis = 2; axis < y.rank; axis++)
        y.dims[axis - has_channels_last(in)] = rg_dim_of(1);
    return rg_infer_set_shape(in, 0, y);
}

/* Without a zero point for it, the result is left in floats. */
static bool infer_gemm(rg_infer *in)
{
    enum { A, B = PORTS_PER_OPERAND, Y_ZERO = 8 };
    rg_shape y;
    return rg_infer_require_rank(in, B, 2, 2) &&
           rg_infer_set_dtype(
               in, 0, rg_infer_has_input(in, Y_ZERO) ? rg_infer_dtype(in, Y_ZERO) : RG_F32) &&
           (rg_infer_shape(in, A).rank != 2 ||
            (rg_product_infer(in, rg_infer_shape(in, A), rg_layout_of_a(in), rg_infer_shape(in, B),
                              rg_layout_of_b(in), &y) &&
             rg_infer_set_shape(in, 0, y)));
}

static bool infer_attention(rg_infer *in)
{
    enum { INPUT, WEIGHT };
    rg_shape y = rg_shape_new(in->arena, 3);
    rg_dim depth = RG_UNKNOWN_DIM;
    y.dims[2] = rg_dim_floor_div(in->dims, rg_input_dim(in, WEIGHT, 1), rg_dim_of(3));
    return RG_REQUIRE_SHAPE(in, INPUT, &y.dims[0], &y.dims[1], &depth) &&
           rg_infer_set_shape(in, 0, y);
}

#define MS "com.microsoft"
enum { QUANTIZED = RG_PURE | RG_QUANTIZATION };
static const rg_window_kind pool = {0};

const rg_op rg_qlinear_ops[] = {
    {"QLinearAdd", MS, QUANTIZED, .infer = infer_binary},
    {"QLinearMul", MS, QUANTIZED, .infer = infer_binary},
    {"QLinearWhere", MS, QUANTIZED, .infer = infer_where},
    {"QLinearSigmoid", MS, QUANTIZED, .infer = rg_infer_same_shape},
    {"QLinearLeakyRelu", MS, QUANTIZED, .infer = rg_infer_same_shape},
    {"QLinearSoftmax", MS, QUANTIZED, .infer = rg_infer_same_shape},
    {"QLinearConcat", MS, QUANTIZED, .infer = infer_concat},
    {"QLinearAveragePool", MS, QUANTIZED, .infer = infer_pool,
     .default_ints = rg_window_default_ints, .detail = &pool},
    {"QLinearGlobalAveragePool", MS, QUANTIZED, .infer = infer_global_pool},
    {"QGemm", MS, QUANTIZED | RG_HEAVY, .infer = infer_gemm},
    {"QAttention", MS, QUANTIZED | RG_HEAVY, .infer = infer_attention,
     .needs_all_outputs = rg_attention_has_past},
    {0},
};
