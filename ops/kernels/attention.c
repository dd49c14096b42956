#include "ops/kernels/attention.h"

#include <math.h>

#include "ops/kernels/gemm.h"
#include "ops/kernels/walk.h"
#include "ops/require.h"

/* ---- Heads ---- */

bool rg_heads_infer(rg_infer *in, int index, const char *attribute, rg_shape *shape)
{
    rg_shape given = rg_infer_shape(in, index);
    *shape = rg_shape_new(in->arena, 4);
    if (!rg_shape_has_rank(given))
        return true;
    if (given.rank != 3) {
        *shape = rg_shape_copy(in->arena, given);
        return rg_infer_require_rank(in, index, 3, 4);
    }

    int64_t count = rg_infer_int(in, attribute, 0);
    rg_dim hidden = given.dims[2];
    if (count < 1)
        return rg_infer_fail(in, "an input of rank 3 needs a positive %s", attribute);
    if (rg_dim_is_number(hidden) && hidden.number % count != 0)
        return rg_infer_fail(in, "a hidden size of %lld does not divide into %lld heads",
                             (long long)hidden.number, (long long)count);
    shape->dims[RG_BATCH_AXIS] = given.dims[0];
    shape->dims[RG_HEADS_AXIS] = rg_dim_of(count);
    shape->dims[RG_TOKENS_AXIS] = given.dims[1];
    shape->dims[RG_SIZE_AXIS] = rg_dim_floor_div(in->dims, hidden, rg_dim_of(count));
    return true;
}

static bool unify_axis(rg_infer *in, rg_shape a, rg_shape b, int axis)
{
    static const char *const what[] = {"the batch sizes", "the numbers of heads",
                                       "the numbers of keys and values", "the head sizes"};
    if (!rg_infer_unify(in, &a.dims[axis], b.dims[axis], what[axis]))
        return false;
    b.dims[axis] = a.dims[axis];
    return true;
}

/* Lengthens the shape of the keys or values by that of their cache. */
static bool add_past(rg_infer *in, int index, rg_shape present)
{
    rg_dim *dims = present.dims,
           past = rg_infer_has_input(in, index) ? RG_UNKNOWN_DIM : rg_dim_of(0);
    if (!RG_REQUIRE_SHAPE(in, index, &dims[RG_BATCH_AXIS], &dims[RG_HEADS_AXIS], &past,
                          &dims[RG_SIZE_AXIS]))
        return false;
    dims[RG_TOKENS_AXIS] = rg_dim_add(in->dims, past, dims[RG_TOKENS_AXIS]);
    return true;
}

bool rg_heads_unify(rg_infer *in, rg_shape q, rg_shape k, rg_shape v, int past)
{
    if (!unify_axis(in, k, v, RG_TOKENS_AXIS) ||
        (past >= 0 && !(add_past(in, past, k) && add_past(in, past + 1, v))))
        return false;

    rg_dim heads = q.dims[RG_HEADS_AXIS], shared = k.dims[RG_HEADS_AXIS];
    if (rg_dim_is_number(heads) && rg_dim_is_number(shared) &&
        (shared.number == 0 || heads.number % shared.number != 0))
        return rg_infer_fail(in, "%lld query heads cannot share %lld key heads",
                             (long long)heads.number, (long long)shared.number);
    return unify_axis(in, q, k, RG_BATCH_AXIS) && unify_axis(in, q, k, RG_SIZE_AXIS) &&
           unify_axis(in, k, v, RG_BATCH_AXIS) && unify_axis(in, k, v, RG_HEADS_AXIS) &&
           unify_axis(in, k, v, RG_TOKENS_AXIS);
}

rg_shape rg_heads_merged(rg_infer *in, rg_shape shape, rg_dim size)
{
    rg_shape merged = rg_shape_new(in->arena, 3);
    merged.dims[0] = shape.dims[RG_BATCH_AXIS];
    merged.dims[1] = shape.dims[RG_TOKENS_AXIS];
    merged.dims[2] = rg_dim_mul(in->dims, shape.dims[RG_HEADS_AXIS], size);
    return merged;
}

rg_heads rg_heads_of(const rg_tensor *tensor, int64_t count)
{
    bool is_split = tensor->rank == 4;
    rg_heads heads = {
        .tensor = tensor,
        .batch = tensor->dims[0],
        .count = is_split ? tensor->dims[1] : count,
        .tokens = tensor->dims[is_split ? 2 : 1],
        .size = is_split ? tensor->dims[3] : tensor->dims[2] / count,
        .batch_stride = rg_tensor_extent(tensor, 1, tensor->rank),
        .token_stride = tensor->dims[tensor->rank - 1],
    };
    heads.head_stride = is_split ? heads.tokens * heads.size : heads.size;
    return heads;
}

static int64_t start_of(const rg_heads *heads, int64_t batch, int64_t head, int64_t token)
{
    return heads->offset + batch * heads->batch_stride + head * heads->head_stride +
           token * heads->token_stride;
}

static void copy_tokens(rg_tensor *to, int64_t first_token, rg_heads from)
{
    int64_t to_strides[4],
        from_strides[] = {from.batch_stride, from.head_stride, from.token_stride, 1};
    rg_strides(rg_tensor_dims(to), to_strides);
    rg_walk walk;
    rg_walk_init(&walk, RG_INTS(from.batch, from.count, from.tokens, from.size), INT64_MAX);
    rg_walk_add(&walk, first_token * from.size, to_strides);
    rg_walk_add(&walk, from.offset, from_strides);
    rg_walk_copy(&walk, to, from.tensor);
}

rg_heads rg_heads_append(rg_arena *arena, const rg_tensor *past, rg_heads recent,
                         rg_tensor *present, rg_dtype dtype)
{
    int64_t before = past ? past->dims[RG_TOKENS_AXIS] : 0;
    if (past && !present)
        present =
            rg_tensor_new(arena, past->dtype,
                          RG_INTS(recent.batch, recent.count, before + recent.tokens, recent.size));
    if (past)
        copy_tokens(present, 0, rg_heads_of(past, recent.count));
    if (present)
        copy_tokens(present, before, recent);

    rg_heads all = present ? rg_heads_of(present, recent.count) : recent;
    if (all.tensor->dtype != dtype)
        all.tensor = rg_tensor_convert(arena, all.tensor, dtype);
    return all;
}

/* ---- Attention ---- */

/* Scores are held for this many queries at a time, so memory is linear in the keys. */
enum { QUERY_BLOCK = 256 };

/* One query's row of scores, and what is added to it. */
typedef struct query {
    int64_t batch, head, token;
    double *scores, *bias;
} query;

static int64_t mask_width(const rg_tensor *mask)
{
    return mask->rank ? mask->dims[mask->rank - 1] : 1;
}

static void load_mask(const rg_tensor *mask, const query *row, int64_t count)
{
    int64_t index[] = {row->token, row->head, row->batch}, start = 0, stride = mask_width(mask);
    for (int i = 0; i < 3 && i < mask->rank - 1; i++) {
        int64_t size = mask->dims[mask->rank - 2 - i];
        start += size == 1 ? 0 : index[i] * stride;
        stride *= size;
    }
    rg_load_reals(mask, start, mask_width(mask) != 1, count, row->bias);
    for (int64_t key = 0; mask->dtype == RG_BOOL && key < count; key++)
        row->bias[key] = row->bias[key] != 0 ? 0 : -INFINITY;
}

rg_key_range rg_keys_in_reach(const rg_attention *attention, int64_t batch, int64_t token)
{
    rg_key_range reach = {0, attention->k.tokens};
    int64_t position = attention->past + token;
    if (attention->key_counts) {
        reach.to = attention->key_counts[batch];
        position = reach.to - attention->q.tokens + token;
    }
    if (attention->left >= 0 && attention->left < position)
        reach.from = position - attention->left;
    if (attention->right >= 0 && attention->right < reach.to - position)
        reach.to = position + attention->right + 1;
    if (attention->mask && attention->mask_may_be_short)
        reach.to = rg_min(reach.to, mask_width(attention->mask));
    return reach;
}

/* Returns whether the query sees any key. */
static bool fill_bias(const rg_attention *attention, const query *row)
{
    rg_key_range reach = rg_keys_in_reach(attention, row->batch, row->token);
    int64_t keys = attention->k.tokens, from = reach.from, to = reach.to;
    if (attention->mask)
        load_mask(attention->mask, row, rg_max(to, 0));
    bool sees_any = false;
    for (int64_t key = 0; key < keys; key++) {
        row->bias[key] = key < from || key >= to ? -INFINITY : attention->mask ? row->bias[key] : 0;
        sees_any |= row->bias[key] != -INFINITY;
    }
    return sees_any;
}

static void normalize(double *scores, int64_t count)
{
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++)
        largest = scores[i] > largest ? scores[i] : largest;
    for (int64_t i = 0; i < count; i++) {
        scores[i] = exp(scores[i] - largest);
        sum += scores[i];
    }
    for (int64_t i = 0; i < count; i++)
        scores[i] /= sum;
}

static void record(const rg_attention *attention, const query *row, rg_score_stage stage)
{
    const rg_heads *q = &attention->q;
    int64_t index = (row->batch * q->count + row->head) * q->tokens + row->token;
    if (attention->scores && attention->stage == stage)
        rg_store_reals(attention->scores, index * attention->k.tokens, 1, attention->k.tokens,
                       row->scores);
}

/* Turns a row of products into the weights of the values. */
static void weigh(const rg_attention *attention, const query *row)
{
    int64_t keys = attention->k.tokens;
    double *scores = row->scores, cap = attention->softcap;
    for (int64_t key = 0; key < keys; key++)
        scores[key] *= attention->scale;
    record(attention, row, RG_SCALED);

    for (int64_t key = 0; cap > 0 && key < keys; key++)
        scores[key] = cap * tanh(scores[key] / cap);
    record(attention, row, RG_CAPPED);

    bool sees_any = fill_bias(attention, row);
    bool is_f32 = attention->q.tensor->dtype == RG_F32;
    for (int64_t key = 0; key < keys; key++) {
        double sum = scores[key] + row->bias[key];
        scores[key] = is_f32 ? (float)sum : sum; /* so a mask such as -1e9 absorbs the score */
    }
    record(attention, row, RG_MASKED);

    if (sees_any || attention->blind_gives_nan)
        normalize(scores, keys);
    else
        memset(scores, 0, (size_t)keys * sizeof *scores);
    record(attention, row, RG_NORMALIZED);
}

static rg_matrix tokens_from(const rg_heads *heads, int64_t batch, int64_t head, int64_t token)
{
    return (rg_matrix){heads->tensor, start_of(heads, batch, head, token), heads->token_stride, 1};
}

/* Serves a block of queries, of which `row` is the first. */
static void attend_block(const rg_attention *attention, query row, rg_tensor *weights)
{
    const rg_heads *q = &attention->q, *k = &attention->k, *v = &attention->v;
    int64_t count = rg_min(QUERY_BLOCK, q->tokens - row.token);
    int64_t shared = row.head / (q->count / k->count);
    rg_matrix block = {weights, 0, k->tokens, 1};
    rg_matrix keys = {k->tensor, start_of(k, row.batch, shared, 0), 1, k->token_stride};
    rg_matrix results = tokens_from(&attention->y, row.batch, row.head, row.token);

    rg_gemm_run(&(rg_gemm){count, k->tokens, q->size,
                           tokens_from(q, row.batch, row.head, row.token), keys, block});
    for (int64_t i = 0; i < count; i++, row.token++) {
        rg_load_reals(weights, i * k->tokens, 1, k->tokens, row.scores);
        weigh(attention, &row);
        rg_store_reals(weights, i * k->tokens, 1, k->tokens, row.scores);
    }
    rg_gemm_run(&(rg_gemm){count, v->size, k->tokens, block, tokens_from(v, row.batch, shared, 0),
                           results});
}

bool rg_attend(rg_eval *ev, const rg_attention *attention)
{
    rg_arena *arena = ev->in->arena;
    const rg_heads *q = &attention->q;
    int64_t keys = attention->k.tokens;
    double queries = (double)q->batch * (double)q->count * (double)q->tokens;
    double products = rg_gemm_steps(q->tensor->dtype, keys, q->size + attention->v.size);
    if (!rg_eval_spend(ev, queries * ((double)keys + 1 + products)))
        return false;
    rg_tensor *weights =
        rg_tensor_new(arena, q->tensor->dtype, RG_INTS(rg_min(QUERY_BLOCK, q->tokens), keys));
    query row = {.scores = RG_NEW_ARRAY(arena, double, keys),
                 .bias = RG_NEW_ARRAY(arena, double, keys)};
    for (row.batch = 0; row.batch < q->batch; row.batch++)
        for (row.head = 0; row.head < q->count; row.head++)
            for (row.token = 0; row.token < q->tokens; row.token += QUERY_BLOCK)
                attend_block(attention, row, weights);
    return true;
}

/* ---- Rotary embeddings ---- */

static void rotate_head(const rg_rotation *rotation, const double *cosines, const double *sines,
                        double *head)
{
    for (int64_t pair = 0; pair < rotation->pairs; pair++) {
        double *first = head + (rotation->interleaved ? 2 * pair : pair);
        double *second = first + (rotation->interleaved ? 1 : rotation->pairs);
        double real = *first, imaginary = *second;
        *first = cosines[pair] * real - sines[pair] * imaginary;
        *second = sines[pair] * real + cosines[pair] * imaginary;
    }
}

void rg_rotate(rg_arena *arena, const rg_rotation *rotation, rg_tensor *y)
{
    const rg_heads *x = &rotation->x;
    int64_t width = rotation->cos->dims[rotation->cos->rank - 1];
    double *cosines = RG_NEW_ARRAY(arena, double, rotation->pairs);
    double *sines = RG_NEW_ARRAY(arena, double, rotation->pairs);
    double *elements = RG_NEW_ARRAY(arena, double, x->size);
    for (int64_t at = 0; at < x->batch * x->tokens; at++) {
        rg_load_reals(rotation->cos, rotation->rows[at] * width, 1, rotation->pairs, cosines);
        rg_load_reals(rotation->sin, rotation->rows[at] * width, 1, rotation->pairs, sines);
        for (int64_t head = 0; head < x->count; head++) {
            int64_t start = start_of(x, at / x->tokens, head, at % x->tokens);
            rg_load_reals(x->tensor, start, 1, x->size, elements);
            rotate_head(rotation, cosines, sines, elements);
            rg_store_reals(y, start, 1, x->size, elements);
        }
    }
}

bool rg_attention_has_past(const rg_node *node)
{
    return rg_node_input(node, rg_schema_input_index(node->schema, "past_key")) ||
           rg_node_input(node, rg_schema_input_index(node->schema, "past"));
}
