/* The standard Attention and RotaryEmbedding, over the kernels of ops/kernels/attention.h. */
#include "ops/kernels/attention.h"

#include <math.h>

#include "ops/kernels/accumulator.h"
#include "ops/require.h"

/* ---- Attention ---- */

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };
enum { Y, PRESENT_KEY, PRESENT_VALUE, SCORES };
enum { SHORT_MASKS_SINCE = 24 };

static bool check_options(rg_infer *in)
{
    int64_t stage = rg_infer_int(in, "qk_matmul_output_mode", 0);
    if (stage < RG_SCALED || stage > RG_NORMALIZED)
        return rg_infer_fail(in, "qk_matmul_output_mode is not 0, 1, 2 or 3");
    if (rg_infer_int(in, "left_window_size", -1) < -1 ||
        rg_infer_int(in, "right_window_size", -1) < -1)
        return rg_infer_fail(in, "a window size is below -1");
    if (rg_infer_has_input(in, PAST_KEY) != rg_infer_has_input(in, PAST_VALUE))
        return rg_infer_fail(in, "past_key and past_value must be given together");
    if (rg_infer_has_input(in, PAST_KEY) && rg_infer_has_input(in, KEY_COUNTS))
        return rg_infer_fail(in, "nonpad_kv_seqlen cannot be given with past_key");

    rg_shape q = rg_infer_shape(in, Q);
    return !rg_shape_has_rank(q) || (rg_infer_require_rank(in, K, q.rank, q.rank) &&
                                     rg_infer_require_rank(in, V, q.rank, q.rank));
}

static bool infer_operands(rg_infer *in, rg_shape *q, rg_shape *k, rg_shape *v)
{
    return rg_heads_infer(in, Q, "q_num_heads", q) && rg_heads_infer(in, K, "kv_num_heads", k) &&
           rg_heads_infer(in, V, "kv_num_heads", v) && rg_heads_unify(in, *q, *k, *v, PAST_KEY) &&
           RG_REQUIRE_SHAPE(in, KEY_COUNTS, &q->dims[RG_BATCH_AXIS]);
}

static bool check_mask(rg_infer *in, rg_shape scores)
{
    rg_shape mask = rg_infer_shape(in, MASK), allowed = rg_shape_copy(in->arena, scores);
    if (in->schema->since >= SHORT_MASKS_SINCE && rg_shape_has_rank(mask) && mask.rank > 0 &&
        !rg_dim_less(in->dims, scores.dims[3], mask.dims[mask.rank - 1]))
        allowed.dims[3] = RG_UNKNOWN_DIM;
    return rg_require_broadcast_to(in, mask, allowed, "attn_mask");
}

/* The shape of the result, in the form that the queries have. */
static rg_shape result_shape(rg_infer *in, rg_shape q, rg_dim size)
{
    rg_shape given = rg_infer_shape(in, Q), y = rg_shape_copy(in->arena, q);
    if (!rg_shape_has_rank(given))
        return given;
    y.dims[RG_SIZE_AXIS] = size;
    return given.rank == 4 ? y : rg_heads_merged(in, q, size);
}

static bool infer_attention(rg_infer *in)
{
    rg_shape q, k, v;
    if (!check_options(in) || !infer_operands(in, &q, &k, &v))
        return false;
    rg_shape scores = rg_shape_copy(in->arena, q);
    scores.dims[3] = k.dims[RG_TOKENS_AXIS];
    return check_mask(in, scores) &&
           rg_infer_set_shape(in, Y, result_shape(in, q, v.dims[RG_SIZE_AXIS])) &&
           rg_infer_set_shape(in, PRESENT_KEY, k) && rg_infer_set_shape(in, PRESENT_VALUE, v) &&
           rg_infer_set_shape(in, SCORES, scores);
}

/* All keys or values, those of the cache first, in the accumulator type. Fills their output. */
static rg_heads with_past(rg_eval *ev, rg_heads heads, int past_index, int present_index,
                          rg_dtype dtype)
{
    return rg_heads_append(ev->in->arena, rg_eval_input(ev, past_index), heads,
                           rg_eval_output(ev, present_index), dtype);
}

bool rg_attention_of(rg_eval *ev, rg_attention *attention)
{
    rg_infer *in = ev->in;
    const rg_tensor *past = rg_eval_input(ev, PAST_KEY), *counts = rg_eval_input(ev, KEY_COUNTS);
    rg_heads q = rg_heads_of(rg_eval_input(ev, Q), rg_infer_int(in, "q_num_heads", 0));
    *attention = (rg_attention){
        .q = q,
        .k = rg_heads_of(rg_eval_input(ev, K), rg_infer_int(in, "kv_num_heads", 0)),
        .v = rg_heads_of(rg_eval_input(ev, V), rg_infer_int(in, "kv_num_heads", 0)),
        .scale = rg_infer_float(in, "scale", 1 / sqrt((double)q.size)),
        .softcap = rg_infer_float(in, "softcap", 0),
        .mask = rg_eval_input(ev, MASK),
        .mask_may_be_short = in->schema->since >= SHORT_MASKS_SINCE,
        .past = past ? past->dims[RG_TOKENS_AXIS] : 0,
        .key_counts = counts ? counts->data : NULL,
        .left = rg_infer_int(in, "left_window_size", -1),
        .right = rg_infer_int(in, "is_causal", 0) ? 0 : rg_infer_int(in, "right_window_size", -1),
        .scores = rg_eval_output(ev, SCORES),
        .stage = (rg_score_stage)rg_infer_int(in, "qk_matmul_output_mode", 0),
    };
    for (int64_t i = 0; counts && i < counts->count; i++)
        if (attention->key_counts[i] < 0 || attention->key_counts[i] > attention->k.tokens)
            return rg_eval_fail(ev, "nonpad_kv_seqlen is %lld, and there are %lld keys",
                                (long long)attention->key_counts[i],
                                (long long)attention->k.tokens);
    if (attention->scale <= 0 || attention->softcap < 0)
        return rg_eval_unsupported(ev, "runtimes disagree unless scale and softcap are positive");
    return true;
}

/* The softmax always runs in f64, which serves any softmax_precision. */
static bool eval_attention(rg_eval *ev)
{
    rg_attention attention;
    if (!rg_attention_of(ev, &attention))
        return false;

    rg_arena *arena = ev->in->arena;
    rg_tensor *y = rg_accumulator_output(arena, rg_eval_output(ev, Y));
    attention.q.tensor = rg_accumulator_input(arena, attention.q.tensor);
    attention.k = with_past(ev, attention.k, PAST_KEY, PRESENT_KEY, y->dtype);
    attention.v = with_past(ev, attention.v, PAST_VALUE, PRESENT_VALUE, y->dtype);
    attention.y = rg_heads_of(y, attention.q.count);
    if (!rg_attend(ev, &attention))
        return false;
    rg_accumulator_finish(y, rg_eval_output(ev, Y));
    return true;
}

/* ---- RotaryEmbedding ---- */

enum { X, COS, SIN, POSITIONS };

static bool infer_rotary_embedding(rg_infer *in)
{
    int cache_rank = rg_infer_has_input(in, POSITIONS) ? 2 : 3;
    rg_shape x;
    if (!rg_heads_infer(in, X, "num_heads", &x) || !rg_infer_require_rank(in, POSITIONS, 2, 2) ||
        !rg_infer_require_rank(in, COS, cache_rank, cache_rank))
        return false;
    if (rg_shape_differs(in->dims, rg_infer_shape(in, COS), rg_infer_shape(in, SIN)))
        return rg_infer_fail(in, "cos_cache and sin_cache differ in shape");

    int64_t given = rg_infer_int(in, "rotary_embedding_dim", 0);
    rg_dim rotated = given ? rg_dim_of(given) : x.dims[RG_SIZE_AXIS];
    if (rg_dim_less(in->dims, x.dims[RG_SIZE_AXIS], rotated))
        return rg_infer_fail(in, "rotary_embedding_dim exceeds the head size");

    /* The positions, or else the caches, have an entry for each token. */
    rg_shape tokens = rg_shape_new(in->arena, 2), entries = rg_shape_new(in->arena, 2);
    for (int axis = 0; axis < 2; axis++) {
        tokens.dims[axis] = x.dims[axis ? RG_TOKENS_AXIS : RG_BATCH_AXIS];
        entries.dims[axis] = rg_input_dim(in, cache_rank == 2 ? POSITIONS : COS, axis);
    }
    rg_dim covered = rg_dim_mul(in->dims, rg_input_dim(in, COS, cache_rank - 1), rg_dim_of(2));
    return rg_infer_unify(in, &rotated, covered, "the rotated size and twice the caches' width") &&
           rg_require_broadcast_to(in, entries, tokens, "the table of positions") &&
           rg_infer_same_shape(in);
}

bool rg_rotation_of(rg_eval *ev, rg_rotation *rotation)
{
    const rg_tensor *cosines = rg_eval_input(ev, COS), *positions = rg_eval_input(ev, POSITIONS);
    rg_heads x = rg_heads_of(rg_eval_input(ev, X), rg_infer_int(ev->in, "num_heads", 0));
    const int64_t *entries = (positions ? positions : cosines)->dims;
    int64_t *rows = RG_NEW_ARRAY(ev->in->arena, int64_t, x.batch * x.tokens);
    for (int64_t at = 0; at < x.batch * x.tokens; at++) {
        int64_t entry = at / x.tokens % entries[0] * entries[1] + at % entries[1];
        rows[at] = positions ? rg_tensor_int(positions, entry) : entry;
        if (positions && (rows[at] < 0 || rows[at] >= cosines->dims[0]))
            return rg_eval_fail(ev, "position %lld is outside caches of %lld rows",
                                (long long)rows[at], (long long)cosines->dims[0]);
    }
    *rotation = (rg_rotation){
        .x = x,
        .cos = cosines,
        .sin = rg_eval_input(ev, SIN),
        .rows = rows,
        .pairs = cosines->dims[cosines->rank - 1],
        .interleaved = rg_infer_int(ev->in, "interleaved", 0) != 0,
    };
    return true;
}

static bool eval_rotary_embedding(rg_eval *ev)
{
    rg_rotation rotation;
    if (!rg_rotation_of(ev, &rotation))
        return false;
    rg_rotate(ev->in->arena, &rotation, rg_eval_output(ev, 0));
    return true;
}

const rg_op rg_attention_ops[] = {
    {"Attention", .traits = RG_PURE | RG_HEAVY, .infer = infer_attention,
     .needs_all_outputs = rg_attention_has_past, .eval = eval_attention},
    {"RotaryEmbedding", .traits = RG_PURE, .infer = infer_rotary_embedding,
     .eval = eval_rotary_embedding},
    {0},
};
