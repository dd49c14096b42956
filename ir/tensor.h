/* Tensors with known contents: weights, attributes and the values of a run.
 *
 * A tensor read from a file points into that file, so its data may be unaligned and, for types
 * narrower than a byte, packed. A deferred tensor has no data at all, but a recipe. ir/elements.h
 * and the functions here accept any tensor; code that looks at `data` needs one from rg_tensor_new
 * or rg_tensor_ready. */
#ifndef RG_IR_TENSOR_H
#define RG_IR_TENSOR_H

#include "base/arena.h"
#include "ir/dtype.h"

enum { RG_MAX_RANK = 32 };

/* A tensor with fewer elements than this is never deferred. */
enum { RG_LEAST_DEFERRED = 1 << 14 };

typedef struct rg_tensor {
    rg_dtype dtype;
    int rank;
    const int64_t *dims;
    int64_t count;      /* of elements */
    void *data;         /* row-major and little-endian; strings are rg_str */
    bool packed;        /* several elements to a byte, lowest bits first */
    const void *origin; /* see ir/graph.h */
    const struct rg_recipe *recipe;
} rg_tensor;

/* How a deferred tensor, whose type is a number of whole bytes, is made from others. */
typedef struct rg_recipe {
    /* Computes a stretch of the elements. It cannot fail, and threads may call it at once. */
    void (*read)(const rg_tensor *tensor, int64_t start, int64_t count, void *to);
    const rg_tensor *const *sources;
    int source_count;
    int depth; /* of the recipes beneath it */
} rg_recipe;

/* False when a dimension is negative or the product overflows. */
bool rg_element_count(rg_ints dims, int64_t *count);

/* The elements are not initialized. A size that overflows counts as running out of memory. */
rg_tensor *rg_tensor_new(rg_arena *arena, rg_dtype dtype, rg_ints dims);
rg_tensor *rg_tensor_from_ints(rg_arena *arena, rg_dtype dtype, rg_ints items); /* of rank 1 */
rg_tensor *rg_tensor_from_real(rg_arena *arena, rg_dtype dtype, double number); /* of rank 0 */

/* Copies a stretch of the elements of an unpacked tensor. The second uses threads where it pays. */
void rg_tensor_read(const rg_tensor *tensor, int64_t start, int64_t count, void *to);
void rg_tensor_read_parallel(const rg_tensor *tensor, int64_t start, int64_t count, void *to);

/* An aligned, unpacked copy that owns its strings. */
rg_tensor *rg_tensor_copy(rg_arena *arena, const rg_tensor *tensor);

/* The tensor itself when it is aligned and unpacked, otherwise a copy that is. */
const rg_tensor *rg_tensor_ready(rg_arena *arena, const rg_tensor *tensor);

/* The tensor itself when files store it as it is, otherwise a packed copy. */
const rg_tensor *rg_tensor_packed(rg_arena *arena, const rg_tensor *tensor);

/* A copy in another number type, converted as by ir/elements.h. */
rg_tensor *rg_tensor_convert(rg_arena *arena, const rg_tensor *tensor, rg_dtype dtype);

/* The same data under other dimensions with the same product. */
rg_tensor *rg_tensor_view(rg_arena *arena, const rg_tensor *tensor, rg_ints dims);

/* The size of `data`. */
size_t rg_tensor_bytes(const rg_tensor *tensor);

/* The same type, dimensions and bits. False for unknown element types. */
bool rg_tensor_equal(const rg_tensor *a, const rg_tensor *b);

/* Equal for equal tensors. Reads a bounded sample of the data. */
uint64_t rg_tensor_hash(const rg_tensor *tensor);

static inline rg_ints rg_tensor_dims(const rg_tensor *tensor)
{
    return (rg_ints){tensor->dims, tensor->rank};
}

/* The product of dimensions `from` up to, but not including, `to`. */
int64_t rg_tensor_extent(const rg_tensor *tensor, int from, int to);

#endif
