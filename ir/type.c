#include "ir/type.h"

#include "ir/elements.h"

rg_shape rg_shape_new(rg_arena *arena, int rank)
{
    return (rg_shape){rank, RG_NEW_ARRAY(arena, rg_dim, rank)};
}

rg_shape rg_shape_from_ints(rg_arena *arena, rg_ints dims)
{
    rg_shape shape = rg_shape_new(arena, dims.count);
    for (int i = 0; i < dims.count; i++)
        shape.dims[i] = rg_dim_of(dims.items[i]);
    return shape;
}

rg_shape rg_shape_copy(rg_arena *arena, rg_shape shape)
{
    if (rg_shape_has_rank(shape))
        shape.dims = RG_COPY_ARRAY(arena, rg_dim, shape.dims, shape.rank);
    return shape;
}

rg_shape rg_shape_permute(rg_arena *arena, rg_shape shape, rg_ints perm)
{
    rg_shape permuted = rg_shape_new(arena, perm.count);
    for (int i = 0; i < perm.count; i++)
        permuted.dims[i] = shape.dims[perm.items[i]];
    return permuted;
}

rg_shape rg_shape_slice(rg_shape shape, int from, int to)
{
    return rg_shape_has_rank(shape) ? (rg_shape){to - from, shape.dims + from} : shape;
}

rg_shape rg_shape_concat(rg_arena *arena, rg_shape front, rg_shape back)
{
    if (!rg_shape_has_rank(front) || !rg_shape_has_rank(back))
        return (rg_shape){0};
    rg_shape both = rg_shape_new(arena, front.rank + back.rank);
    memcpy(both.dims, front.dims, (size_t)front.rank * sizeof(rg_dim));
    memcpy(both.dims + front.rank, back.dims, (size_t)back.rank * sizeof(rg_dim));
    return both;
}

bool rg_shape_is_static(rg_shape shape)
{
    for (int i = 0; i < shape.rank; i++)
        if (!rg_dim_is_number(shape.dims[i]))
            return false;
    return rg_shape_has_rank(shape);
}

bool rg_shape_to_ints(rg_arena *arena, rg_shape shape, rg_ints *dims)
{
    if (!rg_shape_is_static(shape))
        return false;
    int64_t *items = RG_NEW_ARRAY(arena, int64_t, shape.rank);
    for (int i = 0; i < shape.rank; i++)
        items[i] = shape.dims[i].number;
    *dims = (rg_ints){items, shape.rank};
    return true;
}

int64_t rg_shape_static_count(rg_shape shape)
{
    int64_t count = 1;
    if (!rg_shape_is_static(shape))
        return -1;
    for (int i = 0; i < shape.rank; i++)
        if (shape.dims[i].number < 0 || !rg_checked_mul(count, shape.dims[i].number, &count))
            return -1;
    return count;
}

rg_dim rg_shape_count(rg_dims *dims, rg_shape shape)
{
    rg_dim count = rg_shape_has_rank(shape) ? rg_dim_of(1) : RG_UNKNOWN_DIM;
    for (int i = 0; i < shape.rank; i++)
        count = rg_dim_mul(dims, count, shape.dims[i]);
    return count;
}

static bool same_rank(rg_shape a, rg_shape b)
{
    return rg_shape_has_rank(a) && rg_shape_has_rank(b) && a.rank == b.rank;
}

bool rg_shape_equal(rg_shape a, rg_shape b)
{
    if (!same_rank(a, b))
        return false;
    for (int i = 0; i < a.rank; i++)
        if (!rg_dim_equal(a.dims[i], b.dims[i]))
            return false;
    return true;
}

bool rg_shape_differs(rg_dims *dims, rg_shape a, rg_shape b)
{
    if (!same_rank(a, b))
        return rg_shape_has_rank(a) && rg_shape_has_rank(b);
    for (int i = 0; i < a.rank; i++)
        if (rg_dim_differs(dims, a.dims[i], b.dims[i]))
            return true;
    return false;
}

rg_shape rg_shape_common(rg_arena *arena, rg_shape a, rg_shape b)
{
    if (!same_rank(a, b))
        return (rg_shape){0};
    rg_shape common = rg_shape_new(arena, a.rank);
    for (int i = 0; i < a.rank; i++)
        if (rg_dim_equal(a.dims[i], b.dims[i]))
            common.dims[i] = a.dims[i];
    return common;
}

bool rg_type_identical(rg_type a, rg_type b)
{
    if (a.kind != b.kind || a.dtype != b.dtype)
        return false;
    if (!same_rank(a.shape, b.shape))
        return !rg_shape_has_rank(a.shape) && !rg_shape_has_rank(b.shape);
    for (int i = 0; i < a.shape.rank; i++) {
        rg_dim x = a.shape.dims[i], y = b.shape.dims[i];
        if (!rg_dim_equal(x, y) && (rg_dim_is_known(x) || rg_dim_is_known(y)))
            return false;
    }
    return true;
}

rg_type rg_type_of_tensor(rg_arena *arena, const rg_tensor *tensor)
{
    return (rg_type){RG_KIND_TENSOR, tensor->dtype,
                     rg_shape_from_ints(arena, rg_tensor_dims(tensor))};
}

rg_fact rg_fact_of_tensor(rg_arena *arena, const rg_tensor *tensor)
{
    rg_fact fact = {.type = rg_type_of_tensor(arena, tensor), .constant = tensor};
    if (tensor->count > RG_MAX_CONTENTS ||
        !(rg_dtype_is_integer(tensor->dtype) || tensor->dtype == RG_BOOL))
        return fact;

    rg_dim *contents = RG_NEW_ARRAY(arena, rg_dim, tensor->count);
    for (int64_t i = 0; i < tensor->count; i++) {
        int64_t number = rg_tensor_int(tensor, i);
        if (number >= 0 || tensor->dtype != RG_U64)
            contents[i] = rg_dim_of(number);
    }
    fact.contents = contents;
    return fact;
}

void rg_shape_print(rg_text *text, rg_shape shape)
{
    rg_text_add(text, rg_shape_has_rank(shape) ? "[" : "[...");
    for (int i = 0; i < shape.rank; i++) {
        rg_text_add(text, i ? "," : "");
        rg_dim_print(text, shape.dims[i]);
    }
    rg_text_add(text, "]");
}

void rg_type_print(rg_text *text, rg_type type)
{
    static const char *const around[][2] = {
        [RG_KIND_TENSOR] = {"", ""},
        [RG_KIND_SEQUENCE] = {"seq(", ")"},
        [RG_KIND_OPTIONAL_TENSOR] = {"optional(", ")"},
        [RG_KIND_OPTIONAL_SEQUENCE] = {"optional(seq(", "))"},
    };
    if (type.kind == RG_KIND_UNKNOWN || type.kind == RG_KIND_OTHER) {
        rg_text_add(text, type.kind == RG_KIND_OTHER ? "other" : "?");
        return;
    }
    rg_text_printf(text, "%s%s", around[type.kind][0], rg_dtype_name(type.dtype));
    rg_shape_print(text, type.shape);
    rg_text_add(text, around[type.kind][1]);
}

const char *rg_shape_string(rg_arena *arena, rg_shape shape)
{
    rg_text text = {.arena = arena};
    rg_shape_print(&text, shape);
    return rg_text_string(&text);
}

const char *rg_type_string(rg_arena *arena, rg_type type)
{
    rg_text text = {.arena = arena};
    rg_type_print(&text, type);
    return rg_text_string(&text);
}

bool rg_is_permutation(rg_ints perm, int rank)
{
    uint64_t seen = 0;
    if (perm.count != rank || rank > RG_MAX_RANK)
        return false;
    for (int i = 0; i < rank; i++) {
        if (perm.items[i] < 0 || perm.items[i] >= rank || seen >> perm.items[i] & 1)
            return false;
        seen |= (uint64_t)1 << perm.items[i];
    }
    return true;
}
