/* Attention, as two products around a softmax, and rotary embeddings. Arrays of heads are
 * [batch, heads, tokens, size], and arrays of scores [batch, heads, queries, keys]. */
#include "ops/attention.h"
#include "backend_cuda/lowering.h"
#include "backend_cuda/multiply.h"
#include "ops/working.h"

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

    /* Rounded to the working type, so that a mask such as -1e9 absorbs the score. */
    rg_gpu_array bias = bias_of(w, attention, RG_DIMS(scores));
    rg_gpu_apply(w, products, (rg_formula){RG_FN_ADD}, scores, bias);
    record(w, ev, attention, RG_MASKED, products);

    rg_reduction all_unseen = {RG_FN_MIN, RG_FN_EQUAL, .axes = 1 << KEYS_AXIS};
    rg_gpu_array is_blind = rg_gpu_reduce(w, all_unseen, bias, rg_gpu_number(RG_F64, -INFINITY));
    rg_gpu_array weights = rg_gpu_softmax(w, products, KEYS_AXIS);
    rg_gpu_select(w, weights, rg_gpu_dense(w, is_blind, RG_BOOL), rg_gpu_number(RG_F64, 0),
                  weights);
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

/* The arrays stand in for the tensors of `attention`. Returns the heads of the result. */
static rg_gpu_array attend(rg_work *w, rg_eval *ev, const rg_attention *attention, rg_gpu_array q,
                           rg_gpu_array k, rg_gpu_array v)
{
    rg_dtype dtype = rg_working_dtype(q.dtype);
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
    return y;
}

/* All keys or values, those of the cache first. Counts them in `heads`, and fills their output. */
static rg_gpu_array with_past(rg_work *w, rg_eval *ev, rg_heads *heads, int past_index,
                              int present_index)
{
    rg_gpu_array all = heads_array(w, *heads);
    if (rg_eval_input(ev, past_index)) {
        rg_gpu_array recent = all, past = rg_input_array(w, ev, past_index);
        int64_t old = past.view.dims[RG_TOKENS_AXIS];
        all = rg_gpu_new(w, past.dtype,
                         RG_INTS(heads->batch, heads->count, old + heads->tokens, heads->size));
        rg_gpu_copy(w, rg_gpu_narrow(all, RG_TOKENS_AXIS, 0, old, 1), past);
        rg_gpu_copy(w, rg_gpu_narrow(all, RG_TOKENS_AXIS, old, heads->tokens, 1), recent);
        heads->tokens += old;
    }
    rg_output_set(w, ev, present_index, all);
    return all;
}

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };
enum { Y, PRESENT_KEY, PRESENT_VALUE };

static bool lower_attention(rg_work *w, rg_eval *ev)
{
    rg_attention attention;
    if (!rg_attention_of(ev, &attention))
        return false;
    rg_gpu_array k = with_past(w, ev, &attention.k, PAST_KEY, PRESENT_KEY);
    rg_gpu_array v = with_past(w, ev, &attention.v, PAST_VALUE, PRESENT_VALUE);
    rg_gpu_array y = attend(w, ev, &attention, heads_array(w, attention.q), k, v);
    rg_heads layout = rg_heads_of(rg_eval_output(ev, Y), attention.q.count);
    rg_gpu_copy(w, as_heads(rg_output_array(w, ev, Y), layout), y);
    return true;
}

/* ---- Rotary embeddings ---- */

/* Each token's row of a cache, as [batch, 1, tokens, pairs]. */
static rg_gpu_array rows_of(rg_work *w, const rg_rotation *rotation, const rg_tensor *cache)
{
    rg_heads x = rotation->x;
    rg_picks picks = rg_picks_new(w->scratch, x.batch * x.tokens, rotation->pairs);
    for (int64_t at = 0; at < picks.count; at++)
        picks.offsets[at] = rotation->rows[at] * cache->dims[cache->rank - 1];
    rg_gpu_array rows = rg_gpu_new(w, cache->dtype, RG_INTS(x.batch, 1, x.tokens, rotation->pairs));
    rg_gpu_pick(w, picks, rg_gpu_of(w, cache), rows);
    return rows;
}

/* The first or the second member of every pair. */
static rg_gpu_array members(rg_gpu_array heads, const rg_rotation *rotation, bool second)
{
    int64_t start = !second ? 0 : rotation->interleaved ? 1 : rotation->pairs;
    return rg_gpu_narrow(heads, RG_SIZE_AXIS, start, rotation->pairs, 1 + rotation->interleaved);
}

static void rotate(rg_work *w, const rg_rotation *rotation, rg_gpu_array x, rg_gpu_array y)
{
    rg_gpu_array cosines = rows_of(w, rotation, rotation->cos);
    rg_gpu_array sines = rows_of(w, rotation, rotation->sin);
    rg_gpu_copy(w, y, x);
    for (int second = 0; second < 2; second++)
        rg_gpu_apply(w, members(y, rotation, second), (rg_formula){second ? RG_FN_ADD : RG_FN_SUB},
                     rg_gpu_compute(w, RG_F64, RG_FN_MUL, cosines, members(x, rotation, second)),
                     rg_gpu_compute(w, RG_F64, RG_FN_MUL, sines, members(x, rotation, !second)));
}

static bool lower_rotary_embedding(rg_work *w, rg_eval *ev)
{
    rg_rotation rotation;
    if (!rg_rotation_of(ev, &rotation))
        return false;
    rotate(w, &rotation, heads_array(w, rotation.x),
           as_heads(rg_output_array(w, ev, 0), rotation.x));
    return true;
}

const rg_lowering rg_attention_lowerings[] = {
    {lower_attention, ~RG_INPUT(KEY_COUNTS), RG_OPERATORS("Attention")},
    {lower_rotary_embedding, RG_INPUT(0) | RG_INPUT(1) | RG_INPUT(2),
     RG_OPERATORS("RotaryEmbedding")},
    {0},
};
