/* Scaled dot-product attention and rotary embeddings, apart from any one operator's signature. */
#ifndef RG_OPS_KERNELS_ATTENTION_H
#define RG_OPS_KERNELS_ATTENTION_H

#include "ops/eval.h"

/* ---- Heads ----
 * A tensor of [batch, heads, tokens, size], or of [batch, tokens, heads * size]. */

enum { RG_BATCH_AXIS, RG_HEADS_AXIS, RG_TOKENS_AXIS, RG_SIZE_AXIS };

/* The input's shape in the first form. `attribute` counts the heads of one in the second. */
bool rg_heads_infer(rg_infer *in, int index, const char *attribute, rg_shape *shape);

/* A view of either form. The elements of one token's head are contiguous. */
typedef struct rg_heads {
    const rg_tensor *tensor;
    int64_t batch, count, tokens, size;
    int64_t offset, batch_stride, head_stride, token_stride;
} rg_heads;

/* `count` serves only a tensor of rank 3. */
rg_heads rg_heads_of(const rg_tensor *tensor, int64_t count);

/* The tokens of `past`, if there is one, and then those of `recent`, in the type `dtype`. They are
 * also stored in `present`, unless that is NULL. */
rg_heads rg_heads_append(rg_arena *arena, const rg_tensor *past, rg_heads recent,
                         rg_tensor *present, rg_dtype dtype);

/* Checks that queries, keys and values belong together, and shares what is known of their sizes.
 * The inputs `past` and `past + 1` are the caches, which lengthen `k` and `v`; -1 for none. */
bool rg_heads_unify(rg_infer *in, rg_shape q, rg_shape k, rg_shape v, int past);

/* The second form of a shape in the first, with heads of `size` elements. */
rg_shape rg_heads_merged(rg_infer *in, rg_shape shape, rg_dim size);

/* ---- Attention ---- */

/* Numbered as ONNX's qk_matmul_output_mode. */
typedef enum rg_score_stage { RG_SCALED, RG_CAPPED, RG_MASKED, RG_NORMALIZED } rg_score_stage;

/* y = softmax(cap(scale * q·kᵀ) + mask)·v. A query that sees no key gives zeros, or NaN. */
typedef struct rg_attention {
    rg_heads q, k, v, y; /* of one accumulator type; consecutive heads of q share one of k and v */
    double scale;
    double softcap; /* 0 for none */

    /* NULL, or it broadcasts to [batch, heads, queries, keys]. A bool says which keys are seen, and
     * a number is added. If `mask_may_be_short`, keys beyond its last axis are not seen. */
    const rg_tensor *mask;
    bool mask_may_be_short;
    bool blind_gives_nan;

    /* Query i stands at position `past + i`. With `key_counts`, one for each batch entry, later
     * keys are not seen, and the last query stands at the last key that is. */
    int64_t past;
    const int64_t *key_counts;
    int64_t left, right; /* how far a query sees from its position; -1 for no limit */

    rg_tensor *scores; /* NULL, or [batch, heads, queries, keys] to receive `stage` */
    rg_score_stage stage;
} rg_attention;

/* What an Attention node asks for. q, k and v are its inputs as they are, without the cache, and y
 * is not set. */
bool rg_attention_of(rg_eval *ev, rg_attention *attention);

/* The same for onnxruntime's MultiHeadAttention, without its bias; for its GroupQueryAttention; and
 * for its Attention, whose heads are parts of `packed`, the projected input. */
bool rg_multi_head_of(rg_eval *ev, rg_attention *attention);
bool rg_grouped_of(rg_eval *ev, rg_attention *attention);
bool rg_projected_of(rg_eval *ev, const rg_tensor *packed, rg_attention *attention);

/* The keys that a query may see, whatever the mask holds. `to` is past the last. */
typedef struct rg_key_range {
    int64_t from, to;
} rg_key_range;

rg_key_range rg_keys_in_reach(const rg_attention *attention, int64_t batch, int64_t token);

bool rg_attend(rg_eval *ev, const rg_attention *attention);

/* ---- Rotary embeddings ---- */

/* Rotates `pairs` pairs at the start of each head, and copies the rest. A pair is two neighbours if
 * `interleaved`, and otherwise two elements `pairs` apart. */
typedef struct rg_rotation {
    rg_heads x;
    const rg_tensor *cos, *sin; /* rows of `pairs` or more elements */
    const int64_t *rows;        /* for each token of each batch entry; all in range */
    int64_t pairs;
    bool interleaved;
} rg_rotation;

/* What ONNX's RotaryEmbedding asks for, and onnxruntime's. A position outside the caches fails. */
bool rg_rotation_of(rg_eval *ev, rg_rotation *rotation);
bool rg_contrib_rotation_of(rg_eval *ev, rg_rotation *rotation);

/* `y` is laid out as x is. */
void rg_rotate(rg_arena *arena, const rg_rotation *rotation, rg_tensor *y);

/* A past is read only through the present that the node writes, so that output must stay. */
bool rg_attention_has_past(const rg_node *node);

#endif
