/* Conversions between element types. */
#include "ops/eval.h"
#include "ops/kernels/scalar.h"
#include "ops/kernels/symbolic.h"

static bool is_exact(rg_dtype dtype)
{
    return rg_dtype_is_integer(dtype) || dtype == RG_BOOL;
}

/* Exporters spell the start and step of a Range as floats cast to an integer type. */
static rg_dim whole_number(const rg_tensor *floats, int at, rg_dtype to)
{
    double x = rg_tensor_real(floats, at);
    return fabs(x) < 0x1p53 && rg_round_to(to, x) == x ? rg_dim_of((int64_t)x) : RG_UNKNOWN_DIM;
}

static bool infer_converted(rg_infer *in, rg_dtype to)
{
    rg_str mode = rg_infer_string(in, "round_mode", "up");
    if (!rg_str_is(mode, "up") && !rg_str_is(mode, "down") && !rg_str_is(mode, "nearest"))
        return rg_infer_fail(in, "round_mode is not up, down or nearest");
    if (!rg_infer_set_dtype(in, 0, to) || !rg_infer_same_shape(in))
        return false;

    rg_dtype from = rg_infer_dtype(in, 0);
    const rg_tensor *floats = rg_dtype_is_float(from) ? rg_infer_constant(in, 0) : NULL;
    if ((!is_exact(from) && !floats) || !rg_symbolic_count(in))
        return true;
    rg_shape list = rg_symbolic_operand(in, 0);
    for (int i = 0; i < list.rank; i++)
        list.dims[i] = floats ? whole_number(floats, i, to)
                              : rg_symbolic_cast(in->dims, list.dims[i], from, to);
    return rg_infer_set_contents(in, 0, list);
}

static bool read_target(rg_infer *in, rg_dtype *to)
{
    int64_t code = rg_infer_int(in, "to", 0);
    *to = (rg_dtype)code;
    return (code > 0 && code <= INT32_MAX) || rg_infer_fail(in, "`to` is not an element type");
}

static bool infer_cast(rg_infer *in)
{
    rg_dtype to;
    return read_target(in, &to) && infer_converted(in, to);
}

static bool infer_cast_like(rg_infer *in)
{
    return infer_converted(in, rg_infer_dtype(in, 1));
}

/* The power of two that an f8e8m0 takes for `x`, perhaps out of its range. */
static double round_to_power_of_two(double x, rg_str mode)
{
    if (x == 0 || !isfinite(x))
        return fabs(x);
    int exponent;
    double fraction = frexp(fabs(x), &exponent); /* in [0.5, 1) */
    bool up =
        rg_str_is(mode, "up") ? fraction > 0.5 : rg_str_is(mode, "nearest") && fraction >= 0.75;
    return ldexp(up ? 1 : 0.5, exponent);
}

/* Before opset 24, formats without a negative zero did not saturate infinities. */
static bool saturates_infinity(const rg_infer *in, rg_dtype to)
{
    return in->schema->since >= 24 || (to != RG_F8E4M3FNUZ && to != RG_F8E5M2FNUZ);
}

static void cast_to_float8(const rg_infer *in, const rg_tensor *from, rg_tensor *to)
{
    rg_minifloat format = *rg_dtype_minifloat(to->dtype);
    bool saturate = rg_infer_int(in, "saturate", 1);
    bool saturate_infinity = saturate && saturates_infinity(in, to->dtype);
    rg_str mode = rg_infer_string(in, "round_mode", "up");
    uint8_t *codes = to->data;
    for (int64_t i = 0; i < from->count; i++) {
        double x = rg_tensor_real(from, i);
        if (to->dtype == RG_F8E8M0) {
            bool in_range = fabs(x) >= 0x1p-127 && fabs(x) <= 0x1p127;
            x = in_range || saturate ? round_to_power_of_two(x, mode) : NAN;
        }
        codes[i] = (uint8_t)rg_minifloat_encode(format, x, isinf(x) ? saturate_infinity : saturate);
    }
}

/* ONNX leaves it open what a float out of an integer type's range becomes, and runtimes differ. */
static bool leaves_range(const rg_tensor *from, rg_dtype to)
{
    if (!rg_dtype_is_float(from->dtype) || !rg_dtype_is_integer(to))
        return false;
    for (int64_t i = 0; i < from->count; i++)
        if (rg_round_to(to, rg_tensor_real(from, i)) != trunc(rg_tensor_real(from, i)))
            return true;
    return false;
}

static rg_dtype target_type(const rg_infer *in)
{
    return in->node->input_count > 1 ? rg_infer_dtype(in, 1) : (rg_dtype)rg_infer_int(in, "to", 0);
}

static bool cast_is_disputed(rg_infer *in)
{
    const rg_tensor *from = rg_infer_constant(in, 0);
    return from && leaves_range(from, target_type(in));
}

/* Exported models cast out of range and discard the result, but not to types below a byte. */
static bool eval_cast(rg_eval *ev)
{
    const rg_tensor *from = rg_eval_input(ev, 0);
    rg_tensor *to = rg_eval_output(ev, 0);
    if (from->dtype == to->dtype)
        memcpy(to->data, from->data, rg_tensor_bytes(to));
    else if (!rg_dtype_is_number(from->dtype) || !rg_dtype_is_number(to->dtype))
        return rg_eval_unsupported(ev, "a cast from %s to %s cannot be evaluated",
                                   rg_dtype_name(from->dtype), rg_dtype_name(to->dtype));
    else if (rg_dtype_bits(to->dtype) < 8 && leaves_range(from, to->dtype))
        return rg_eval_unsupported(ev, "casting a float beyond the range of %s is undefined",
                                   rg_dtype_name(to->dtype));
    else if (rg_dtype_is_float(to->dtype) && rg_dtype_bits(to->dtype) == 8)
        cast_to_float8(ev->in, from, to);
    else
        rg_convert_elements(from, to);
    return true;
}

static bool cast_means_newest(rg_infer *in)
{
    return in->schema->since < 19 || saturates_infinity(in, target_type(in));
}

static bool infer_bit_cast(rg_infer *in)
{
    rg_dtype from = rg_infer_dtype(in, 0), to;
    if (!read_target(in, &to))
        return false;
    int from_bits = rg_dtype_bits(from), to_bits = rg_dtype_bits(to);
    if (!in->widen && from_bits && to_bits && from_bits != to_bits)
        return rg_infer_fail(in, "%s and %s differ in width", rg_dtype_name(from),
                             rg_dtype_name(to));
    return rg_infer_set_dtype(in, 0, to) && rg_infer_same_shape(in);
}

static bool eval_bit_cast(rg_eval *ev)
{
    const rg_tensor *from = rg_eval_input(ev, 0);
    rg_tensor *to = rg_eval_output(ev, 0);
    if (ev->in->widen && (from->dtype == RG_F64 || to->dtype == RG_F64))
        return rg_eval_unsupported(ev, "the bits of a float mean nothing in a float64 run");
    if (!rg_dtype_bits(to->dtype) || rg_dtype_bits(to->dtype) != rg_dtype_bits(from->dtype))
        return rg_eval_unsupported(ev, "the width of an element type is not known");
    memcpy(to->data, from->data, rg_tensor_bytes(to));
    return true;
}

const rg_op rg_cast_ops[] = {
    {"Cast", .traits = RG_PURE | RG_EXACT | RG_STEPS | RG_ELEMENTWISE, .since = 6,
     .infer = infer_cast, .eval = eval_cast, .means_newest = cast_means_newest,
     .is_disputed = cast_is_disputed},
    /* Not elementwise: the second input's shape plays no part. */
    {"CastLike", .traits = RG_PURE | RG_EXACT | RG_STEPS, .infer = infer_cast_like,
     .eval = eval_cast, .means_newest = cast_means_newest, .is_disputed = cast_is_disputed},
    {"BitCast", .traits = RG_PURE | RG_EXACT | RG_STEPS | RG_ELEMENTWISE, .infer = infer_bit_cast,
     .eval = eval_bit_cast},
    {0},
};
