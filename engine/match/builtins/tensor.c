/* Built-in functions that ask about tensors, element types and operators. */
#include "engine/match/builtins/builtins.h"
#include "engine/match/draft.h"
#include "ir/elements.h"
#include "ops/op.h"

static rg_fact fact_of(rg_object object)
{
    bool is_tensor = object.kind == RG_TENSOR && object.value->fact.type.kind == RG_KIND_TENSOR;
    return is_tensor ? object.value->fact : (rg_fact){0};
}

static rg_shape shape_of(rg_object object)
{
    return fact_of(object).type.shape;
}

/* Of a tensor, or the type itself. */
static rg_dtype dtype_of(rg_object object)
{
    return object.kind == RG_TYPE ? object.dtype : fact_of(object).type.dtype;
}

RG_BUILTIN(call_rank)
{
    rg_shape shape = shape_of(arguments[0]);
    return rg_shape_has_rank(shape) ? rg_object_of_int(shape.rank) : RG_UNKNOWN_OBJECT;
}

RG_BUILTIN(call_shape)
{
    return rg_object_of_dims(attempt->arena, shape_of(arguments[0]));
}

RG_BUILTIN(call_axes)
{
    rg_shape axes = rg_shape_copy(attempt->arena, shape_of(arguments[0]));
    for (int i = 0; i < axes.rank; i++)
        axes.dims[i] = rg_dim_of(i);
    return rg_object_of_dims(attempt->arena, axes);
}

RG_BUILTIN(call_dtype)
{
    return rg_object_of_dtype(dtype_of(arguments[0]));
}

RG_BUILTIN(call_is_float)
{
    rg_dtype dtype = dtype_of(arguments[0]);
    return rg_object_of_truth(dtype ? rg_dtype_is_arithmetic_float(dtype) : RG_MAYBE);
}

RG_BUILTIN(call_is_int)
{
    rg_dtype dtype = dtype_of(arguments[0]);
    return rg_object_of_truth(dtype ? rg_dtype_is_integer(dtype) : RG_MAYBE);
}

/* An absent input counts as a constant, and a symbolic size does not. */
RG_BUILTIN(call_is_const)
{
    for (int i = 0; i < count; i++)
        if ((arguments[i].kind == RG_TENSOR && !rg_draft_is_constant(arguments[i].value)) ||
            (arguments[i].kind == RG_INTEGER && !rg_dim_is_number(arguments[i].integer)))
            return rg_object_of_truth(RG_FALSE);
    return rg_object_of_truth(RG_TRUE);
}

RG_BUILTIN(call_elements)
{
    return arguments[0].kind == RG_TENSOR
               ? rg_object_of_elements(attempt->arena, arguments[0].value)
               : RG_UNKNOWN_OBJECT;
}

RG_BUILTIN(call_scalar)
{
    if (rg_shape_static_count(shape_of(arguments[0])) != 1)
        return RG_UNKNOWN_OBJECT;
    rg_object elements = rg_object_of_elements(attempt->arena, arguments[0].value);
    return elements.kind == RG_LIST ? elements.items[0] : elements;
}

RG_BUILTIN(call_all_equal)
{
    const rg_tensor *tensor = fact_of(arguments[0]).constant;
    double wanted;
    if (!tensor || !rg_dtype_is_number(tensor->dtype) || !rg_object_to_real(arguments[1], &wanted))
        return RG_UNKNOWN_OBJECT;
    for (int64_t i = 0; i < tensor->count; i++)
        if (rg_tensor_real(tensor, i) != wanted)
            return rg_object_of_truth(RG_FALSE);
    return rg_object_of_truth(RG_TRUE);
}

/* Broadcasting the first against the second leaves the second's shape as it is. */
/* Of a tensor, or the list of sizes itself. */
static rg_shape sizes_in(const rg_attempt *attempt, rg_object object)
{
    return object.kind == RG_LIST ? rg_object_to_dims(attempt->arena, object) : shape_of(object);
}

RG_BUILTIN(call_fits)
{
    rg_shape small = sizes_in(attempt, arguments[0]), large = sizes_in(attempt, arguments[1]);
    if (!rg_shape_has_rank(small))
        return RG_UNKNOWN_OBJECT;
    if (small.rank > rg_max(large.rank, fact_of(arguments[1]).least_rank))
        return rg_object_of_truth(rg_shape_has_rank(large) ? RG_FALSE : RG_MAYBE);

    rg_truth fits = RG_TRUE;
    for (int i = 0; i < small.rank; i++) {
        rg_dim size = small.dims[i];
        rg_dim room = large.dims ? large.dims[large.rank - small.rank + i] : RG_UNKNOWN_DIM;
        if (!rg_dim_fits(attempt->dims, size, room))
            fits = rg_truth_and(fits, rg_dim_is_number(size) && rg_dim_is_number(room) ? RG_FALSE
                                                                                       : RG_MAYBE);
    }
    return rg_object_of_truth(fits);
}

/* The bits of a type's largest exact integer, and of its exponent. */
typedef struct capacity {
    int digits, exponent_bits;
    bool is_signed;
} capacity;

static capacity capacity_of(rg_dtype dtype)
{
    if (!rg_dtype_is_float(dtype)) {
        bool is_signed = rg_dtype_is_signed(dtype);
        return (capacity){dtype == RG_BOOL ? 1 : rg_dtype_bits(dtype) - is_signed, 0, is_signed};
    }
    int digits = 1 - ilogb(rg_dtype_epsilon(dtype));
    return (capacity){digits, rg_dtype_bits(dtype) - digits, true};
}

static bool is_plain_number(rg_dtype dtype)
{
    return rg_dtype_is_number(dtype) &&
           (!rg_dtype_is_float(dtype) || rg_dtype_is_arithmetic_float(dtype));
}

/* Every value of the first type is one of the second too. */
RG_BUILTIN(call_lossless)
{
    rg_dtype from = dtype_of(arguments[0]), to = dtype_of(arguments[1]);
    if (!from || !to || from == to || !is_plain_number(from) || !is_plain_number(to))
        return rg_object_of_truth(!from || !to ? RG_MAYBE : from == to);
    capacity a = capacity_of(from), b = capacity_of(to);
    return rg_object_of_truth(a.digits <= b.digits && a.exponent_bits <= b.exponent_bits &&
                              a.is_signed <= b.is_signed);
}

RG_BUILTIN(call_is_elementwise)
{
    if (arguments[0].kind != RG_TEXT)
        return RG_UNKNOWN_OBJECT;
    const char *domain, *op_type;
    rg_split_spelling(attempt->arena, arguments[0].text, &domain, &op_type);
    const rg_op *op = rg_op_find(domain, op_type);
    return rg_object_of_truth(op && op->traits & RG_ELEMENTWISE && op->traits & RG_PURE);
}

const rg_builtin rg_tensor_builtins[] = {
    {"rank", 1, 1, call_rank},
    {"shape", 1, 1, call_shape},
    {"axes", 1, 1, call_axes},
    {"dtype", 1, 1, call_dtype},
    {"is_float", 1, 1, call_is_float},
    {"is_int", 1, 1, call_is_int},
    {"is_const", 0, RG_ANY_NUMBER, call_is_const},
    {"elements", 1, 1, call_elements, .reads_elements = true},
    {"scalar", 1, 1, call_scalar, .reads_elements = true},
    {"all_equal", 2, 2, call_all_equal, .reads_elements = true},
    {"fits", 2, 2, call_fits},
    {"lossless", 2, 2, call_lossless},
    {"is_elementwise", 1, 1, call_is_elementwise},
    {0},
};
