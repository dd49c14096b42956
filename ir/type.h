/* What is known about a value before the model runs. Zeroed, each struct here knows nothing. */
#ifndef RG_IR_TYPE_H
#define RG_IR_TYPE_H

#include "ir/dim.h"
#include "ir/tensor.h"

/* Shapes are immutable once shared, so they are passed and stored by value. */
typedef struct rg_shape {
    int rank;
    rg_dim *dims; /* NULL when the rank is unknown */
} rg_shape;

typedef enum rg_kind {
    RG_KIND_UNKNOWN,
    RG_KIND_TENSOR,
    RG_KIND_SEQUENCE, /* of tensors */
    RG_KIND_OPTIONAL_TENSOR,
    RG_KIND_OPTIONAL_SEQUENCE,
    RG_KIND_OTHER, /* maps, sparse tensors and deeper nestings: carried, not understood */
} rg_kind;

/* `dtype` and `shape` describe the tensor, or every tensor inside. */
typedef struct rg_type {
    rg_kind kind;
    rg_dtype dtype;
    rg_shape shape;
} rg_type;

/* Integer and bool tensors of up to this many elements carry symbolic contents. */
enum { RG_MAX_CONTENTS = 64 };

typedef struct rg_fact {
    rg_type type;
    const rg_tensor *constant; /* the value itself, when it is always the same */
    const rg_dim *contents;    /* one per element, when the shape is static and any is known */
    int least_rank;            /* a bound that can be known when the rank is not */
} rg_fact;

static inline bool rg_shape_has_rank(rg_shape shape)
{
    return shape.dims != NULL;
}

/* Every dimension starts unknown. */
rg_shape rg_shape_new(rg_arena *arena, int rank);
rg_shape rg_shape_from_ints(rg_arena *arena, rg_ints dims);
rg_shape rg_shape_copy(rg_arena *arena, rg_shape shape);
rg_shape rg_shape_permute(rg_arena *arena, rg_shape shape, rg_ints perm);

/* Axes `from` up to, but not including, `to`, sharing the dimensions. */
rg_shape rg_shape_slice(rg_shape shape, int from, int to);
rg_shape rg_shape_concat(rg_arena *arena, rg_shape front, rg_shape back);

/* Every dimension is a number. */
bool rg_shape_is_static(rg_shape shape);

/* False unless the shape is static. */
bool rg_shape_to_ints(rg_arena *arena, rg_shape shape, rg_ints *dims);

/* The number of elements, or -1 unless the shape is static and the number fits. */
int64_t rg_shape_static_count(rg_shape shape);
rg_dim rg_shape_count(rg_dims *dims, rg_shape shape);

/* Certainly equal, and certainly different. */
bool rg_shape_equal(rg_shape a, rg_shape b);
bool rg_shape_differs(rg_dims *dims, rg_shape a, rg_shape b);

/* What holds for a value that has either of two shapes. */
rg_shape rg_shape_common(rg_arena *arena, rg_shape a, rg_shape b);

/* The same knowledge, which includes being unknown in the same places. */
bool rg_type_identical(rg_type a, rg_type b);

rg_type rg_type_of_tensor(rg_arena *arena, const rg_tensor *tensor);

/* Everything that follows from being this tensor, symbolic contents included. */
rg_fact rg_fact_of_tensor(rg_arena *arena, const rg_tensor *tensor);

/* Such as "f32[batch,3]", "i64[]" for a scalar, "f32[...]" for an unknown rank, "seq(f32[2])". */
void rg_shape_print(rg_text *text, rg_shape shape);
void rg_type_print(rg_text *text, rg_type type);
const char *rg_shape_string(rg_arena *arena, rg_shape shape);
const char *rg_type_string(rg_arena *arena, rg_type type);

bool rg_is_permutation(rg_ints perm, int rank);

#endif
