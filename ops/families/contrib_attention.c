/* onnxruntime's attention operators and its RotaryEmbedding, over the kernels of
 * ops/kernels/attention.h.
 *
 * Their many modes for serving (padding lengths, shared buffers, packed batches, quantized caches)
 * get shapes where that is certain, and are not evaluated. */
#include <math.h>

#include "ops/geometry/product.h"
#include "ops/kernels/accumulator.h"
#include "ops/kernels/attention.h"
#include "ops/kernels/formula.h"
#include "ops/require.h"

/* ---- What they share ---- */

static bool is_among(const char *name, const char *const *names)
{
    while (*names && !rg_streq(*names, name))
        names++;
    return *names != NULL;
}

/* The record's `detail` lists the optional inputs, outputs and attributes that it understands. */
static const char *strange_parameter(const rg_infer *in)
{
    const rg_node *node = in->node;
    const char *const *understood = node->op->detail;
    for (size_t i = 0; i < node->attrs.count; i++) {
        const rg_attr *attr = &node->attrs.items[i];
        const rg_attr_schema *schema = rg_schema_attr(in->schema, attr->name);
        bool is_default = schema->has_default ? rg_attr_equal(attr, &schema->fallback)
                                              : attr->kind == RG_ATTR_INT && attr->i == 0;
        if (!schema->is_required && !is_default && !is_among(attr->name, understood))
            return attr->name;
    }
    for (int i = 0; i < node->input_count + node->output_count; i++) {
        int output = i - node->input_count;
        const rg_port *port = output < 0 ? &in->schema->inputs[i] : &in->schema->outputs[output];
        bool is_there = output < 0 ? rg_infer_has_input(in, i) : rg_infer_has_output(in, output);
        if (is_there && port->arity == RG_OPTIONAL && !is_among(port->name, understood))
            return port->name;
    }
    return NULL;
}

static bool is_understood(rg_eval *ev)
{
    const char *name = strange_parameter(ev->in);
    return !name || rg_eval_unsupported(ev, "regraft does not evaluate it with '%s'", name);
}

static int bias_index(const rg_infer *in)
{
    return rg_schema_input_index(in->schema, "attention_bias");
}

/* Only its batch and head axes broadcast. */
static bool check_attention_bias(rg_infer *in, rg_shape q, rg_dim keys)
{
    rg_dim batch = RG_UNKNOWN_DIM, heads = RG_UNKNOWN_DIM;
    rg_shape scores = rg_shape_copy(in->arena, q);
    scores.dims[3] = keys;
    return RG_REQUIRE_SHAPE(in, bias_index(in), &batch, &heads, &scores.dims[2], &scores.dims[3]) &&
           rg_require_broadcast_to(in, rg_infer_shape(in, bias_index(in)), scores,
                                   "attention_bias");
}

/* A scale of 0 stands for the default. */
static rg_attention attention_over(const rg_eval *ev, const rg_heads heads[3], bool is_causal)
{
    double scale = rg_infer_float(ev->in, "scale", 0);
    return (rg_attention){
        .q = heads[0],
        .k = heads[1],
        .v = heads[2],
        .scale = scale != 0 ? scale : 1 / sqrt((double)heads[0].size),
        .mask = rg_eval_input(ev, bias_index(ev->in)),
        .blind_gives_nan = true,
        .left = -1,
        .right = is_causal ? 0 : -1,
    };
}

static bool attend(rg_eval *ev, rg_attention attention)
{
    rg_arena *arena = ev->in->arena;
    rg_tensor *y = rg_accumulator_output(arena, rg_eval_output(ev, 0));
    attention.q.tensor = rg_accumulator_input(arena, attention.q.tensor);
    attention.k.tensor = rg_accumulator_input(arena, attention.k.tensor);
    attention.v.tensor = rg_accumulator_input(arena, attention.v.tensor);
    attention.y = rg_heads_of(y, attention.q.count);
    if (!rg_attend(ev, &attention))
        return false;
    rg_accumulator_finish(y, rg_eval_output(ev, 0));
    return true;
}

/* ---- MultiHeadAttention ---- */

enum { Q, K, V, BIAS, PAST_KEY = 6 };
enum { PRESENT_KEY = 1 };

static bool has_rank_3_or_4(const rg_infer *in, int index)
{
    return rg_infer_shape(in, index).rank == 3 || rg_infer_shape(in, index).rank == 4;
}

static bool has_separate_operands(const rg_infer *in)
{
    return rg_infer_shape(in, Q).rank == 3 && has_rank_3_or_4(in, K) && has_rank_3_or_4(in, V);
}

static bool infer_multi_head(rg_infer *in)
{
    rg_shape q, k, v;
    if (!has_separate_operands(in))
        return true;
    if (!rg_heads_infer(in, Q, "num_heads", &q) || !rg_heads_infer(in, K, "num_heads", &k) ||
        !rg_heads_infer(in, V, "num_heads", &v))
        return false;
    if (strange_parameter(in))
        return rg_infer_set_shape(in, 0, rg_heads_merged(in, q, v.dims[RG_SIZE_AXIS]));

    int rank = rg_infer_shape(in, K).rank;
    rg_dim sizes = rg_dim_add(in->dims, q.dims[RG_SIZE_AXIS], q.dims[RG_SIZE_AXIS]);
    rg_dim biases = rg_dim_mul(in->dims, q.dims[RG_HEADS_AXIS],
                               rg_dim_add(in->dims, sizes, v.dims[RG_SIZE_AXIS]));
    return rg_infer_require_rank(in, V, rank, rank) && RG_REQUIRE_SHAPE(in, BIAS, &biases) &&
           rg_infer_unify(in, &k.dims[RG_HEADS_AXIS], q.dims[RG_HEADS_AXIS], "the head counts") &&
           rg_heads_unify(in, q, k, v, PAST_KEY) &&
           check_attention_bias(in, q, k.dims[RG_TOKENS_AXIS]) &&
           rg_infer_set_shape(in, 0, rg_heads_merged(in, q, v.dims[RG_SIZE_AXIS])) &&
           (rank == 4 ||
            (rg_infer_set_shape(in, PRESENT_KEY, k) && rg_infer_set_shape(in, PRESENT_KEY + 1, v)));
}

/* The bias lists those of the queries, the keys and the values in turn. */
static rg_heads biased_operand(rg_eval *ev, int index)
{
    rg_arena *arena = ev->in->arena;
    const rg_tensor *x = rg_eval_input(ev, index), *bias = rg_eval_input(ev, BIAS);
    if (bias) {
        rg_tensor *part = rg_tensor_view(arena, bias, rg_tensor_dims(bias));
        part->count = x->dims[2];
        part->dims = &x->dims[2];
        part->data = (char *)bias->data +
                     index * rg_eval_input(ev, Q)->dims[2] * (int64_t)rg_dtype_size(bias->dtype);
        rg_tensor *sum = rg_tensor_new(arena, x->dtype, rg_tensor_dims(x));
        rg_apply((rg_formula){RG_FN_ADD}, x, part, sum);
        x = sum;
    }
    return rg_heads_of(x, rg_infer_int(ev->in, "num_heads", 0));
}

/* onnxruntime ignores a past that has no present, and parts of the bias beside split keys. */
static bool has_plain_cache(const rg_infer *in)
{
    int ports = rg_infer_has_input(in, PAST_KEY) + rg_infer_has_input(in, PAST_KEY + 1);
    int presents = rg_infer_has_output(in, PRESENT_KEY) + rg_infer_has_output(in, PRESENT_KEY + 1);
    if (rg_infer_shape(in, K).rank == 4)
        return ports + presents == 0 && !rg_infer_has_input(in, BIAS);
    return ports == 0 || ports + presents == 4;
}

bool rg_multi_head_of(rg_eval *ev, rg_attention *attention)
{
    if (!is_understood(ev))
        return false;
    if (!has_separate_operands(ev->in) || !has_plain_cache(ev->in))
        return rg_eval_unsupported(ev, "regraft does not evaluate it with these operands");

    rg_heads heads[3];
    for (int i = Q; i <= V; i++)
        heads[i] = rg_heads_of(rg_eval_input(ev, i), rg_infer_int(ev->in, "num_heads", 0));
    *attention = attention_over(ev, heads, false);
    return true;
}

/* The caches are the inputs `past` and `past + 1`. */
static bool attend_after_past(rg_eval *ev, rg_attention attention, int past)
{
    rg_dtype dtype = rg_accumulator_dtype(rg_eval_input(ev, Q)->dtype);
    for (int i = 0; i < 2; i++) {
        rg_heads *heads = i ? &attention.v : &attention.k;
        *heads = rg_heads_append(ev->in->arena, rg_eval_input(ev, past + i), *heads,
                                 rg_eval_output(ev, PRESENT_KEY + i), dtype);
    }
    return attend(ev, attention);
}

static bool eval_multi_head(rg_eval *ev)
{
    rg_attention attention;
    if (!rg_multi_head_of(ev, &attention))
        return false;
    attention.q = biased_operand(ev, Q);
    attention.k = biased_operand(ev, K);
    attention.v = biased_operand(ev, V);
    return attend_after_past(ev, attention, PAST_KEY);
}

/* ---- Attention, which also projects its input ---- */

enum { INPUT, WEIGHTS, PROJECTION_BIAS };

/* How many columns of the weights give the queries, the keys and the values. */
static bool read_widths(rg_infer *in, rg_dim widths[3])
{
    rg_ints given = {0};
    int64_t heads = rg_infer_int(in, "num_heads", 0);
    rg_dim all = rg_input_dim(in, WEIGHTS, 1), sum = rg_dim_of(0);
    if (rg_infer_ints(in, "qkv_hidden_sizes", &given) &&
        (given.count != 3 || given.items[Q] != given.items[K]))
        return rg_infer_fail(in, "qkv_hidden_sizes is not three sizes, the first two equal");
    for (int i = Q; i <= V; i++) {
        widths[i] =
            given.count ? rg_dim_of(given.items[i]) : rg_dim_floor_div(in->dims, all, rg_dim_of(3));
        sum = rg_dim_add(in->dims, sum, widths[i]);
        if (heads < 1 ||
            (rg_dim_is_number(widths[i]) && (widths[i].number < 0 || widths[i].number % heads)))
            return rg_infer_fail(in, "the hidden sizes do not divide into num_heads");
    }
    return rg_infer_unify(in, &sum, all, "the hidden sizes' sum and the weights' columns") &&
           RG_REQUIRE_SHAPE(in, PROJECTION_BIAS, &sum);
}

static bool infer_projected(rg_infer *in)
{
    rg_shape y = rg_shape_new(in->arena, 3), q = rg_shape_new(in->arena, 4);
    rg_dim depth = RG_UNKNOWN_DIM, columns = RG_UNKNOWN_DIM, widths[3] = {0};
    if (!RG_REQUIRE_SHAPE(in, INPUT, &y.dims[0], &y.dims[1], &depth) ||
        !RG_REQUIRE_SHAPE(in, WEIGHTS, &depth, &columns) || !read_widths(in, widths))
        return false;
    y.dims[2] = widths[V];
    q.dims[RG_BATCH_AXIS] = y.dims[0];
    q.dims[RG_HEADS_AXIS] = rg_dim_of(rg_infer_int(in, "num_heads", 0));
    q.dims[RG_TOKENS_AXIS] = y.dims[1];
    return (strange_parameter(in) || check_attention_bias(in, q, y.dims[1])) &&
           rg_infer_set_shape(in, 0, y);
}

bool rg_projected_of(rg_eval *ev, const rg_tensor *packed, rg_attention *attention)
{
    rg_dim widths[3] = {0};
    if (!is_understood(ev) || !read_widths(ev->in, widths))
        return false;
    rg_heads heads[3];
    for (int i = Q; i <= V; i++) {
        heads[i] = rg_heads_of(packed, rg_infer_int(ev->in, "num_heads", 0));
        heads[i].size = heads[i].head_stride = widths[i].number / heads[i].count;
        heads[i].offset = i * widths[Q].number;
    }
    *attention = attention_over(ev, heads, false);
    return true;
}

static bool eval_projected(rg_eval *ev)
{
    rg_arena *arena = ev->in->arena;
    const rg_tensor *x = rg_accumulator_input(arena, rg_eval_input(ev, INPUT));
    const rg_tensor *w = rg_accumulator_input(arena, rg_eval_input(ev, WEIGHTS));
    rg_tensor *packed = rg_tensor_new(arena, x->dtype, RG_INTS(x->dims[0], x->dims[1], w->dims[1]));
    rg_attention attention;
    if (!rg_projected_of(ev, packed, &attention))
        return false;

    rg_product product =
        rg_product_of(rg_tensor_dims(x), (rg_layout){0}, rg_tensor_dims(w), (rg_layout){0});
    if (!rg_product_run(ev, &product, x, w, packed))
        return false;
    if (rg_eval_input(ev, PROJECTION_BIAS))
        rg_accumulator_add(packed, 1, rg_eval_input(ev, PROJECTION_BIAS));
    return attend(ev, attention);
}

/* ---- GroupQueryAttention ---- */

enum { GROUPED_PAST_KEY = 3, LAST_KEYS = 5, TOTAL_LENGTH };

/* The query holds the heads of the queries, the keys and the values in turn. */
static bool infer_packed_grouped(rg_infer *in)
{
    rg_shape y = rg_shape_copy(in->arena, rg_infer_shape(in, Q));
    int64_t heads = rg_infer_int(in, "num_heads", 0), shared = rg_infer_int(in, "kv_num_heads", 0);
    if (y.rank != 3 || rg_min(heads, shared) < 1 || rg_max(heads, shared) > INT32_MAX)
        return true;
    rg_dim size = rg_dim_floor_div(in->dims, y.dims[2], rg_dim_of(heads + 2 * shared));
    y.dims[2] = rg_dim_mul(in->dims, size, rg_dim_of(heads));
    return rg_infer_set_shape(in, 0, y);
}

/* A past that has room for the total length is a buffer, and the present then has its size. */
static bool infer_grouped_present(rg_infer *in, int index, rg_shape recent)
{
    rg_shape total = rg_infer_dims(in, "total_sequence_length");
    rg_shape present = rg_shape_copy(in->arena, recent);
    rg_dim past = rg_infer_has_input(in, GROUPED_PAST_KEY + index)
                      ? rg_input_dim(in, GROUPED_PAST_KEY + index, RG_TOKENS_AXIS)
                      : rg_dim_of(0);
    present.dims[RG_TOKENS_AXIS] =
        total.rank == 1 ? rg_dim_max(in->dims, total.dims[0], past) : RG_UNKNOWN_DIM;
    return rg_infer_set_shape(in, PRESENT_KEY + index, present);
}

static bool infer_grouped(rg_infer *in)
{
    rg_shape q, k, v;
    if (!rg_infer_has_input(in, K))
        return infer_packed_grouped(in);
    if (strange_parameter(in))
        return rg_infer_same_shape(in);
    return (rg_infer_has_input(in, V) || rg_infer_fail(in, "key is given without value")) &&
           rg_infer_require_rank(in, Q, 3, 3) && rg_infer_require_rank(in, K, 3, 3) &&
           rg_infer_require_rank(in, V, 3, 3) && rg_heads_infer(in, Q, "num_heads", &q) &&
           rg_heads_infer(in, K, "kv_num_heads", &k) && rg_heads_infer(in, V, "kv_num_heads", &v) &&
           rg_heads_unify(in, q, k, v, GROUPED_PAST_KEY) &&
           rg_infer_unify(in, &v.dims[RG_SIZE_AXIS], q.dims[RG_SIZE_AXIS], "the head sizes") &&
           infer_grouped_present(in, 0, k) && infer_grouped_present(in, 1, v) &&
           rg_infer_same_shape(in);
}

static bool holds_only(const rg_tensor *tensor, int64_t number)
{
    for (int64_t i = 0; i < tensor->count; i++)
        if (rg_tensor_int(tensor, i) != number)
            return false;
    return true;
}

bool rg_grouped_of(rg_eval *ev, rg_attention *attention)
{
    if (!is_understood(ev))
        return false;
    if (!rg_eval_input(ev, K))
        return rg_eval_unsupported(ev, "regraft does not evaluate it with packed operands");
    rg_heads heads[3];
    for (int i = Q; i <= V; i++)
        heads[i] = rg_heads_of(rg_eval_input(ev, i),
                               rg_infer_int(ev->in, i == Q ? "num_heads" : "kv_num_heads", 0));
    const rg_tensor *past = rg_eval_input(ev, GROUPED_PAST_KEY);
    int64_t tokens = heads[Q].tokens, keys = tokens + (past ? past->dims[RG_TOKENS_AXIS] : 0);
    const rg_tensor *last_keys = rg_eval_input(ev, LAST_KEYS);
    if (last_keys->count != heads[Q].batch)
        return rg_eval_fail(ev, "seqlens_k does not have one element for each batch entry");
    for (int64_t i = 0; heads[K].tokens == tokens && tokens > 0 && i < last_keys->count; i++)
        if (rg_tensor_int(last_keys, i) < 0 || rg_tensor_int(last_keys, i) >= keys)
            return rg_eval_fail(ev, "seqlens_k lies outside the keys");
    if (heads[K].tokens != tokens || !holds_only(rg_eval_input(ev, TOTAL_LENGTH), keys) ||
        !holds_only(rg_eval_input(ev, LAST_KEYS), keys - 1))
        return rg_eval_unsupported(ev, "regraft evaluates it only on whole sequences");

    rg_ints q = RG_INTS(heads[Q].batch, heads[Q].count, tokens, heads[Q].size);
    *attention = attention_over(ev, heads, rg_infer_int(ev->in, "causal", 1) != 0);
    attention->past = keys - tokens;
    return check_attention_bias(ev->in, rg_shape_from_ints(ev->in->arena, q), rg_dim_of(keys));
}

static bool eval_grouped(rg_eval *ev)
{
    rg_attention attention;
    return rg_grouped_of(ev, &attention) && attend_after_past(ev, attention, GROUPED_PAST_KEY);
}

/* ---- RotaryEmbedding ---- */

enum { X, POSITIONS, COS, SIN };

static bool infer_rotary(rg_infer *in)
{
    rg_dim rows = RG_UNKNOWN_DIM, pairs = RG_UNKNOWN_DIM;
    return rg_infer_require_rank(in, X, 3, 4) && rg_infer_require_rank(in, POSITIONS, 0, 2) &&
           RG_REQUIRE_SHAPE(in, COS, &rows, &pairs) && RG_REQUIRE_SHAPE(in, SIN, &rows, &pairs) &&
           rg_infer_same_shape(in);
}

/* The positions are a table with one for each token, or else the first token's alone. */
static int64_t *read_positions(rg_eval *ev, const rg_heads *x)
{
    const rg_tensor *positions = rg_eval_input(ev, POSITIONS);
    bool is_table = positions->rank == 2;
    if (is_table ? positions->dims[0] != x->batch || positions->dims[1] != x->tokens
                 : positions->count != 1) {
        rg_eval_fail(ev, "position_ids has neither one element nor one for each token");
        return NULL;
    }
    int64_t *rows = RG_NEW_ARRAY(ev->in->arena, int64_t, x->batch * x->tokens + 1);
    for (int64_t at = 0; at < x->batch * x->tokens; at++) {
        int64_t given = rg_tensor_int(positions, is_table ? at : 0);
        int64_t later = is_table ? 0 : at % x->tokens;
        if (given < 0 || given >= rg_eval_input(ev, COS)->dims[0] - later) {
            rg_eval_fail(ev, "a position is outside the caches");
            return NULL;
        }
        rows[at] = given + later;
    }
    return rows;
}

bool rg_contrib_rotation_of(rg_eval *ev, rg_rotation *rotation)
{
    if (!is_understood(ev))
        return false;
    const rg_tensor *x = rg_eval_input(ev, X), *cosines = rg_eval_input(ev, COS);
    int64_t width = x->dims[x->rank - 1], given = rg_infer_int(ev->in, "rotary_embedding_dim", 0);
    int64_t rotated = given ? given : 2 * cosines->dims[1];
    if (rotated < 2 || rotated % 2 || rotated / 2 > cosines->dims[1] || rotated > width)
        return rg_eval_fail(ev, "the rotated size does not fit the input and the caches");
    if (rotated / 2 < cosines->dims[1]) /* onnxruntime reads them as if they were packed */
        return rg_eval_unsupported(ev, "caches wider than the rotated size cannot be evaluated");
    int64_t heads = given ? rg_infer_int(ev->in, "num_heads", 0) : width / rotated;
    if (x->rank == 3 && (heads < 1 || width % heads || width / heads < rotated))
        return rg_eval_fail(ev, "the hidden size does not divide into heads");

    *rotation = (rg_rotation){
        .x = rg_heads_of(x, heads),
        .cos = cosines,
        .sin = rg_eval_input(ev, SIN),
        .pairs = rotated / 2,
        .interleaved = rg_infer_int(ev->in, "interleaved", 0) != 0,
    };
    rotation->rows = read_positions(ev, &rotation->x);
    return rotation->rows != NULL;
}

static bool eval_rotary(rg_eval *ev)
{
    rg_rotation rotation = {0};
    if (!rg_contrib_rotation_of(ev, &rotation))
        return false;
    rg_rotate(ev->in->arena, &rotation, rg_eval_output(ev, 0));
    return true;
}

#define UNDERSTANDS(...) .detail = ((const char *const[]){__VA_ARGS__, NULL})

const rg_op rg_contrib_attention_ops[] = {
    {"MultiHeadAttention", "com.microsoft", RG_PURE | RG_HEAVY, .infer = infer_multi_head,
     .needs_all_outputs = rg_attention_has_past, .eval = eval_multi_head,
     UNDERSTANDS("key", "value", "bias", "attention_bias", "past_key", "past_value", "present_key",
                 "present_value", "scale", "mask_filter_value")},
    {"Attention", "com.microsoft", RG_PURE | RG_HEAVY, .infer = infer_projected,
     .needs_all_outputs = rg_attention_has_past, .eval = eval_projected,
     UNDERSTANDS("bias", "attention_bias", "qkv_hidden_sizes", "scale", "mask_filter_value")},
    {"GroupQueryAttention", "com.microsoft", RG_PURE | RG_HEAVY, .infer = infer_grouped,
     .needs_all_outputs = rg_attention_has_past, .eval = eval_grouped,
     UNDERSTANDS("key", "value", "attention_bias", "past_key", "past_value", "present_key",
                 "present_value", "scale", "causal")},
    {"RotaryEmbedding", "com.microsoft", RG_PURE, .infer = infer_rotary, .eval = eval_rotary,
     UNDERSTANDS("num_heads", "rotary_embedding_dim", "interleaved")},
    {0},
};
