/* Attention, as two products around a softmax, and rotary embeddings. Arrays of heads are
 * [batch, heads, tokens, size], and arrays of scores [batch, heads, queries, keys]. */
#include "ops/kernels/attention.h"
#include "backend_cuda/lowering.h"
#include "backend_cuda/multiply.h"
#include "ops/kernels/accumulator.h"

enum { KEYS_AXIS = 3 };

/* `x` holds the elements of the heads' tensor, or is laid out as that is. */
static rg_gpu_array as_heads(rg_gpu_array x, rg_heads heads)
{
    return rg_gpu_through(
        x, &(rg_view){4,
                      heads.offset,
                      {heads.batch, heads.count, heads.tokens, heads.size},
                      {heads.batch_stride, heads.head_stride, heads.token_stride, 1}});
}

static rg_gpu_array heads_array(rg_work *w, rg_heads heads)
{
    return as_heads(rg_gpu_of(w, heads.tensor), heads);
}

/* ---- Attention ---- */

/* Whether each key is within its query's reach, as [batch, 1, queries, keys]. */
static rg_gpu_array reachable(rg_work *w, const rg_attention *attention)
{
    int64_t queries = attention->q.tokens;
    rg_tensor *ends = rg_tensor_new(w->scratch, RG_I64, RG_INTS(attention->q.batch, 1, queries, 2));
    for (int64_t at = 0; at < ends->count / 2; at++) {
        rg_key_range reach = rg_keys_in_reach(attention, at / queries, at % queries);
        rg_store_ints(ends, 2 * at, 1, 2, (int64_t[]){reach.from, reach.to});
    }
    rg_gpu_array reach = rg_gpu_of(w, ends), keys = rg_gpu_range(w, attention->k.tokens);
    rg_gpu_array from = rg_gpu_narrow(reach, 3, 0, 1, 1), to = rg_gpu_narrow(reach, 3, 1, 1, 1);
    return rg_gpu_compute(w, RG_BOOL, RG_FN_AND,
                          rg_gpu_compute(w, RG_BOOL, RG_FN_GREATER_OR_EQUAL, keys, from),
                          rg_gpu_compute(w, RG_BOOL, RG_FN_LESS, keys, to));
}

/* What is added to the scores. */
static rg_gpu_array bias_of(rg_work *w, const rg_attention *attention, rg_ints dims)
{
    rg_gpu_array bias = rg_gpu_new(w, RG_F64, dims), covered = bias;
    rg_gpu_array seen = rg_gpu_number(RG_F64, 0), unseen = rg_gpu_number(RG_F64, -INFINITY);
    const rg_tensor *mask = attention->mask;
    if (mask && mask->rank > 0 && attention->mask_may_be_short)
        covered = rg_gpu_narrow(bias, KEYS_AXIS, 0,
                                rg_min(mask->dims[mask->rank - 1], attention->k.tokens), 1);
    if (mask && mask->dtype == RG_BOOL)
        rg_gpu_select(w, covered, rg_gpu_of(w, mask), seen, unseen);
    else if (mask)
        rg_gpu_copy(w, covered, rg_gpu_of(w, mask));
    rg_gpu_select(w, bias, reachable(w, attention), mask ? bias : seen, unseen);
    return bias;
}

static void record(rg_work *w, rg_eval *ev, const rg_attention *attention, rg_score_stage stage,
                   rg_gpu_array scores)
{
    if (attention->scores && attention->stage == stage)
        rg_result_set(w, ev, attention->scores,
                      rg_gpu_compute(w, attention->scores->dtype, RG_FN_COPY, scores, RG_NO_ARRAY));
}

/* Turns the products into the weights of the values, in place. */
static void weigh(rg_work *w, rg_eval *ev, const rg_attention *attention, rg_gpu_array products)
{
    rg_gpu_array scores =
        rg_gpu_compute(w, RG_F64, RG_FN_MUL, products, rg_gpu_number(RG_F64, attention->scale));
    record(w, ev, attention, RG_SCALED, scores);

    if (attention->softcap > 0) {
        rg_gpu_array cap = rg_gpu_number(RG_F64, attention->softcap);
        rg_gpu_update(w, scores, RG_FN_DIV, cap);
        rg_gpu_update(w, scores, RG_FN_TANH, RG_NO_ARRAY);
        rg_gpu_update(w, scores, RG_FN_MUL, cap);
    }
    record(w, ev, attention, RG_CAPPED, scores);

    /* Rounded to the accumulator type, so that a mask such as -1e9 absorbs the score. */
    rg_gpu_array bias = bias_of(w, attention, RG_DIMS(scores));
    rg_gpu_apply(w, products, (rg_formula){RG_FN_ADD}, scores, bias);
    record(w, ev, attention, RG_MASKED, products);

    rg_gpu_array weights = rg_gpu_softmax(w, products, KEYS_AXIS);
    if (!attention->blind_gives_nan) {
        rg_reduction all_equal = {RG_FN_MIN, RG_FN_EQUAL, .axes = 1 << KEYS_AXIS};
        rg_gpu_array is_blind = rg_gpu_reduce(w, all_equal, bias, rg_gpu_number(RG_F64, -INFINITY));
        rg_gpu_select(w, weights, rg_gpu_dense(w, is_blind, RG_BOOL), rg_gpu_number(RG_F64, 0),
                      weights);
    }
    record(w, ev, attention, RG_NORMALIZED, weights);
    rg_gpu_copy(w, products, weights);
}

/* The heads that share one of `shared` become more rows of one matrix. */
static rg_gpu_array by_shared_head(rg_work *w, rg_gpu_array x, int64_t shared, rg_dtype dtype)
{
    const int64_t *dims = x.view.dims;
    return rg_gpu_reshape(rg_gpu_dense(w, x, dtype),
                          RG_INTS(dims[0], shared, dims[1] / shared * dims[2], dims[3]));
}

/* The arrays stand in for the tensors of `attention`. The result is output 0. */
static bool attend(rg_work *w, rg_eval *ev, const rg_attention *attention, rg_gpu_array q,
                   rg_gpu_array k, rg_gpu_array v)
{
    rg_dtype dtype = rg_accumulator_dtype(q.dtype);
    rg_heads heads = attention->q;
    int64_t shared = attention->k.count;
    rg_gpu_array scores =
        rg_gpu_new(w, dtype, RG_INTS(heads.batch, heads.count, heads.tokens, attention->k.tokens));
    rg_gpu_multiply(w, scores,
                    (rg_multiplication){by_shared_head(w, q, shared, dtype),
                                        rg_gpu_dense(w, k, dtype), .b_layout.transposed = true,
                                        .alpha = 1});
    weigh(w, ev, attention, scores);

    rg_gpu_array y =
        rg_gpu_new(w, dtype, RG_INTS(heads.batch, heads.count, heads.tokens, attention->v.size));
    rg_gpu_multiply(w, y,
                    (rg_multiplication){by_shared_head(w, scores, shared, dtype),
                                        rg_gpu_dense(w, v, dtype), .alpha = 1});
    rg_heads layout = rg_heads_of(rg_eval_output(ev, 0), heads.count);
    rg_gpu_copy(w, as_heads(rg_output_array(w, ev, 0), layout), y);
    return true;
}

/* All keys or values, those of the cache first. Fills their output. */
static rg_gpu_array with_past(rg_work *w, rg_eval *ev, rg_gpu_array recent, int past_index,
                              int present_index)
{
    rg_gpu_array all = recent, past = rg_input_array(w, ev, past_index);
    if (past.dtype) {
        int64_t old = past.view.dims[RG_TOKENS_AXIS], added = recent.view.dims[RG_TOKENS_AXIS];
        all.view.dims[RG_TOKENS_AXIS] += old;
        all = rg_gpu_new(w, past.dtype, RG_DIMS(all));
        rg_gpu_copy(w, rg_gpu_narrow(all, RG_TOKENS_AXIS, 0, old, 1), past);
        rg_gpu_copy(w, rg_gpu_narrow(all, RG_TOKENS_AXIS, old, added, 1), recent);
    }
    rg_output_set(w, ev, present_index, all);
    return all;
}

/* The caches are inputs `past_index` and the next, and outputs 1 and 2. */
static bool attend_with_past(rg_work *w, rg_eval *ev, rg_attention attention,
                             const rg_gpu_array qkv[3], int past_index)
{
    rg_gpu_array k = with_past(w, ev, as_heads(qkv[1], attention.k), past_index, 1);
    rg_gpu_array v = with_past(w, ev, as_heads(qkv[2], attention.v), past_index + 1, 2);
    attention.k.tokens = k.view.dims[RG_TOKENS_AXIS];
    return attend(w, ev, &attention, as_heads(qkv[0], attention.q), k, v);
}

enum { PAST_KEY = 4, KEY_COUNTS = 6 };

static bool lower_attention(rg_work *w, rg_eval *ev)
{
    rg_attention attention;
    if (!rg_attention_of(ev, &attention))
        return false;
    rg_gpu_array qkv[] = {rg_input_array(w, ev, 0), rg_input_array(w, ev, 1),
                          rg_input_array(w, ev, 2)};
    return attend_with_past(w, ev, attention, qkv, PAST_KEY);
}

/* The bias lists those of the queries, the keys and the values in turn. */
static bool lower_multi_head(rg_work *w, rg_eval *ev)
{
    enum { BIAS = 3, MULTI_HEAD_PAST_KEY = 6 };
    rg_attention attention;
    if (!rg_multi_head_of(ev, &attention))
        return false;
    rg_gpu_array qkv[3], bias = rg_input_array(w, ev, BIAS);
    for (int i = 0; i < 3; i++) {
        qkv[i] = rg_input_array(w, ev, i);
        if (bias.dtype)
            qkv[i] = rg_gpu_compute(
                w, bias.dtype, RG_FN_ADD, qkv[i],
                rg_gpu_narrow(bias, 0, i * qkv[0].view.dims[2], qkv[i].view.dims[2], 1));
    }
    return attend_with_past(w, ev, attention, qkv, MULTI_HEAD_PAST_KEY);
}

enum { GROUPED_PAST_KEY = 3, LAST_KEYS = 5, TOTAL_LENGTH };

static bool lower_grouped(rg_work *w, rg_eval *ev)
{
    rg_attention attention;
    if (!rg_grouped_of(ev, &attention))
        return false;
    rg_gpu_array qkv[] = {rg_input_array(w, ev, 0), rg_input_array(w, ev, 1),
                          rg_input_array(w, ev, 2)};
    return attend_with_past(w, ev, attention, qkv, GROUPED_PAST_KEY);
}

static bool lower_projected(rg_work *w, rg_eval *ev)
{
    const rg_tensor *x = rg_eval_input(ev, 0), *weights = rg_eval_input(ev, 1);
    rg_dtype dtype = rg_accumulator_dtype(x->dtype);
    const rg_tensor *layout =
        rg_result_new(ev, dtype, RG_INTS(x->dims[0], x->dims[1], weights->dims[1]));
    rg_attention attention;
    if (!layout || !rg_projected_of(ev, layout, &attention))
        return false;

    rg_multiplication terms = {.alpha = 1, .beta = rg_eval_input(ev, 2) != NULL};
    terms.a = rg_gpu_dense(w, rg_gpu_of(w, x), dtype);
    terms.b = rg_gpu_dense(w, rg_gpu_of(w, weights), dtype);
    terms.c = rg_input_array(w, ev, 2);
    rg_gpu_array packed = rg_gpu_new(w, dtype, rg_tensor_dims(layout));
    rg_gpu_multiply(w, packed, terms);
    return attend(w, ev, &attention, as_heads(packed, attention.q), as_heads(packed, attention.k),
                  as_heads(packed, attention.v));
}

/* ---- Rotary embeddings ---- */

/* Each token's row of a cache, as [batch, 1, tokens, pairs]. */
static rg_gpu_array rows_of(rg_work *w, const rg_rotation *rotation, const rg_tensor *cache)
{
    rg_heads x = rotation->x;
    rg_runs runs = rg_runs_new(w->scratch, x.batch * x.tokens, rotation->pairs);
    for (int64_t at = 0; at < runs.count; at++)
        runs.offsets[at] = rotation->rows[at] * cache->dims[cache->rank - 1];
    rg_gpu_array rows = rg_gpu_new(w, cache->dtype, RG_INTS(x.batch, 1, x.tokens, rotation->pairs));
    rg_gpu_pick(w, runs, rg_gpu_of(w, cache), rows);
    return rows;
}

/* The first or the second member of every pair. */
static rg_gpu_array members(rg_gpu_array heads, const rg_rotation *rotation, bool second)
{
    int64_t start = !second ? 0 : rotation->interleaved ? 1 : rotation->pairs;
    return rg_gpu_narrow(heads, RG_SIZE_AXIS, start, rotation->pairs, 1 + rotation->interleaved);
}

static bool rotate(rg_work *w, rg_eval *ev, const rg_rotation *rotation)
{
    rg_gpu_array x = heads_array(w, rotation->x),
                 y = as_heads(rg_output_array(w, ev, 0), rotation->x);
    rg_gpu_array cosines = rows_of(w, rotation, rotation->cos);
    rg_gpu_array sines = rows_of(w, rotation, rotation->sin);
    rg_gpu_copy(w, y, x);
    for (int second = 0; second < 2; second++)
        rg_gpu_apply(w, members(y, rotation, second), (rg_formula){second ? RG_FN_ADD : RG_FN_SUB},
                     rg_gpu_compute(w, RG_F64, RG_FN_MUL, cosines, members(x, rotation, second)),
                     rg_gpu_compute(w, RG_F64, RG_FN_MUL, sines, members(x, rotation, !second)));
    return true;
}

static bool lower_rotary(rg_work *w, rg_eval *ev)
{
    rg_rotation rotation;
    return rg_rotation_of(ev, &rotation) && rotate(w, ev, &rotation);
}

static bool lower_contrib_rotary(rg_work *w, rg_eval *ev)
{
    rg_rotation rotation;
    return rg_contrib_rotation_of(ev, &rotation) && rotate(w, ev, &rotation);
}

/* Lengths and positions are checked on the host. */
const rg_lowering rg_attention_lowerings[] = {
    {lower_attention, ~RG_INPUT(KEY_COUNTS), RG_OPERATORS("Attention")},
    {lower_multi_head, RG_ALL_INPUTS, RG_OPERATORS("ms.MultiHeadAttention")},
    {lower_grouped, ~(RG_INPUT(LAST_KEYS) | RG_INPUT(TOTAL_LENGTH)),
     RG_OPERATORS("ms.GroupQueryAttention")},
    {lower_projected, RG_ALL_INPUTS, RG_OPERATORS("ms.Attention")},
    {lower_rotary, ~RG_INPUT(3), RG_OPERATORS("RotaryEmbedding")},
    {lower_contrib_rotary, ~RG_INPUT(1), RG_OPERATORS("ms.RotaryEmbedding")},
    {0},
};
