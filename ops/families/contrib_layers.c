/* Whole layers that onnxruntime's tools leave in published transformers and diffusion models. They
 * get types and shapes. Only BERT's embedding, which a rule emits, is evaluated too. */
#include "ops/eval.h"
#include "ops/kernels/reduction.h"
#include "ops/require.h"

/* ---- BERT's embedding ---- */

enum { IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, GAMMA, BETA, MASK, POSITION_IDS };
enum { OUTPUT, MASK_INDEX, SUM };

static bool infer_embedding(rg_infer *in)
{
    rg_shape y = rg_shape_new(in->arena, 3);
    rg_dim words = RG_UNKNOWN_DIM;
    return RG_REQUIRE_SHAPE(in, IDS, &y.dims[0], &y.dims[1]) &&
           RG_REQUIRE_SHAPE(in, WORDS, &words, &y.dims[2]) && rg_infer_set_shape(in, OUTPUT, y) &&
           rg_infer_set_shape(in, MASK_INDEX, rg_shape_slice(y, 0, 1)) &&
           rg_infer_set_shape(in, SUM, y);
}

static bool infer_float_embedding(rg_infer *in)
{
    rg_dim batch = RG_UNKNOWN_DIM, tokens = RG_UNKNOWN_DIM, width = RG_UNKNOWN_DIM;
    rg_dim places = RG_UNKNOWN_DIM, segments = RG_UNKNOWN_DIM, words = RG_UNKNOWN_DIM;
    rg_dim batch_or_one = RG_UNKNOWN_DIM;
    if (rg_infer_has_input(in, SEGMENT_IDS) != rg_infer_has_input(in, SEGMENTS))
        return rg_infer_fail(in, "segment_ids and segment_embedding go together");
    return RG_REQUIRE_SHAPE(in, IDS, &batch, &tokens) &&
           RG_REQUIRE_SHAPE(in, SEGMENT_IDS, &batch, &tokens) &&
           RG_REQUIRE_SHAPE(in, MASK, &batch, &tokens) &&
           RG_REQUIRE_SHAPE(in, POSITION_IDS, &batch_or_one, &tokens) &&
           RG_REQUIRE_SHAPE(in, WORDS, &words, &width) &&
           RG_REQUIRE_SHAPE(in, POSITIONS, &places, &width) &&
           RG_REQUIRE_SHAPE(in, SEGMENTS, &segments, &width) &&
           RG_REQUIRE_SHAPE(in, GAMMA, &width) && RG_REQUIRE_SHAPE(in, BETA, &width) &&
           infer_embedding(in);
}

/* Adds the token's row of a table to `sum`. Without ids, its place in the sequence picks the row.
 */
static bool add_row(rg_eval *ev, int table_index, int ids_index, int64_t token, double *sum)
{
    const rg_tensor *table = rg_eval_input(ev, table_index), *ids = rg_eval_input(ev, ids_index);
    if (!table)
        return true;
    int64_t row =
        ids ? rg_tensor_int(ids, token % ids->count) : token % rg_eval_input(ev, IDS)->dims[1];
    if (row < 0 || row >= table->dims[0])
        return rg_eval_fail(ev, "an id is out of its table's range");
    for (int64_t i = 0; i < table->dims[1]; i++)
        sum[i] += rg_tensor_real(table, row * table->dims[1] + i);
    return true;
}

static void count_unmasked(const rg_tensor *mask, rg_tensor *counts)
{
    for (int64_t entry = 0; counts && entry < counts->count; entry++) {
        int64_t count = 0;
        for (int64_t i = 0; mask && i < mask->dims[1]; i++)
            count += rg_tensor_int(mask, entry * mask->dims[1] + i) == 1;
        rg_tensor_set_int(counts, entry, count);
    }
}

static bool eval_embedding(rg_eval *ev)
{
    const rg_tensor *ids = rg_eval_input(ev, IDS), *places = rg_eval_input(ev, POSITION_IDS);
    const rg_tensor *gamma = rg_eval_input(ev, GAMMA), *beta = rg_eval_input(ev, BETA);
    if (places && places->dims[0] != 1 && places->dims[0] != ids->dims[0])
        return rg_eval_fail(ev, "position_ids has another batch than input_ids");
    count_unmasked(rg_eval_input(ev, MASK), rg_eval_output(ev, MASK_INDEX));

    int64_t width = gamma->count;
    double *row = RG_NEW_ARRAY(ev->in->arena, double, width);
    double epsilon = rg_infer_float(ev->in, "epsilon", 0);
    for (int64_t token = 0; token < ids->count && width > 0; token++) {
        memset(row, 0, (size_t)width * sizeof *row);
        if (!add_row(ev, WORDS, IDS, token, row) ||
            !add_row(ev, POSITIONS, POSITION_IDS, token, row) ||
            !add_row(ev, SEGMENTS, SEGMENT_IDS, token, row))
            return false;
        if (rg_eval_output(ev, SUM))
            rg_store_reals(rg_eval_output(ev, SUM), token * width, 1, width, row);
        rg_moments moments = rg_moments_of(row, width, true);
        double gain = 1 / sqrt(moments.variance + epsilon);
        for (int64_t i = 0; i < width; i++)
            row[i] =
                (row[i] - moments.mean) * gain * rg_tensor_real(gamma, i) + rg_tensor_real(beta, i);
        rg_store_reals(rg_eval_output(ev, OUTPUT), token * width, 1, width, row);
    }
    return true;
}

/* ---- Diffusion models ---- */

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
    {"EmbedLayerNormalization", MS, RG_PURE, .infer = infer_float_embedding,
     .eval = eval_embedding},
    {"QEmbedLayerNormalization", MS, RG_PURE | RG_QUANTIZATION, .infer = infer_embedding},
    {"GroupNorm", MS, RG_PURE, .infer = rg_infer_same_shape},
    {"SkipGroupNorm", MS, RG_PURE, .infer = infer_skip_group_norm},
    {"BiasAdd", MS, RG_PURE, .infer = rg_infer_same_shape},
    {"BiasSplitGelu", MS, RG_PURE, .infer = infer_split_gelu},
    {"MoE", MS, RG_PURE | RG_HEAVY | RG_RANKS, .infer = rg_infer_same_shape},
    {"QMoE", MS, RG_PURE | RG_HEAVY | RG_RANKS | RG_QUANTIZATION, .infer = rg_infer_same_shape},
    {0},
};
