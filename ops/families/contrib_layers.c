/* Whole layers that onnxruntime's tools leave in published transformers and diffusion models. They
 * get types and shapes, and are not evaluated. */
#include "ops/require.h"

static bool infer_embedding(rg_infer *in)
{
    enum { IDS, WORDS = 2 };
    enum { OUTPUT, MASK_INDEX, SUM };
    rg_shape y = rg_shape_new(in->arena, 3);
    rg_dim words = RG_UNKNOWN_DIM;
    return RG_REQUIRE_SHAPE(in, IDS, &y.dims[0], &y.dims[1]) &&
           RG_REQUIRE_SHAPE(in, WORDS, &words, &y.dims[2]) && rg_infer_set_shape(in, OUTPUT, y) &&
           rg_infer_set_shape(in, MASK_INDEX, rg_shape_slice(y, 0, 1)) &&
           rg_infer_set_shape(in, SUM, y);
}

static bool infer_skip_group_norm(rg_infer *in)
{
    return rg_infer_same_shape(in) && rg_infer_set_shape(in, 1, rg_infer_shape(in, 0));
}

static bool infer_split_gelu(rg_infer *in)
{
    rg_shape y = rg_shape_copy(in->arena, rg_infer_shape(in, 0));
    if (y.rank != 3)
        return true;
    y.dims[2] = rg_dim_floor_div(in->dims, y.dims[2], rg_dim_of(2));
    return rg_infer_set_shape(in, 0, y);
}

#define MS "com.microsoft"

const rg_op rg_contrib_layers_ops[] = {
    {"EmbedLayerNormalization", MS, RG_PURE, .infer = infer_embedding},
    {"QEmbedLayerNormalization", MS, RG_PURE | RG_QUANTIZATION, .infer = infer_embedding},
    {"GroupNorm", MS, RG_PURE, .infer = rg_infer_same_shape},
    {"SkipGroupNorm", MS, RG_PURE, .infer = infer_skip_group_norm},
    {"BiasAdd", MS, RG_PURE, .infer = rg_infer_same_shape},
    {"BiasSplitGelu", MS, RG_PURE, .infer = infer_split_gelu},
    {"MoE", MS, RG_PURE | RG_HEAVY | RG_RANKS, .infer = rg_infer_same_shape},
    {"QMoE", MS, RG_PURE | RG_HEAVY | RG_RANKS | RG_QUANTIZATION, .infer = rg_infer_same_shape},
    {0},
};
