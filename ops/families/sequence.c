/* Sequences and optionals. The shape in a sequence's type holds for each of its tensors. */
#include "ops/geometry/sequence.h"

static rg_type with_kind(rg_type type, rg_kind kind)
{
    type.kind = kind;
    return type;
}

/* ---- Building sequences ---- */

static bool infer_empty(rg_infer *in)
{
    return rg_infer_set_dtype(in, 0, (rg_dtype)rg_infer_int(in, "dtype", RG_F32));
}

static bool eval_empty(rg_eval *ev)
{
    ev->outputs[0] = rg_sequence_of((rg_tensors){0}, ev->in->outputs[0].type.dtype);
    return true;
}

/* The output is a sequence of what the first `count` inputs are or hold. */
static bool infer_gathered(rg_infer *in, int count)
{
    rg_type type = with_kind(rg_infer_type(in, 0), RG_KIND_SEQUENCE);
    for (int i = 1; i < count; i++) {
        rg_dtype dtype = rg_infer_dtype(in, i);
        if (dtype && type.dtype && dtype != type.dtype)
            return rg_infer_fail(in, "a sequence of %s cannot hold %s", rg_dtype_name(type.dtype),
                                 rg_dtype_name(dtype));
        type.dtype = dtype ? dtype : type.dtype;
        type.shape = rg_shape_common(in->arena, type.shape, rg_infer_shape(in, i));
    }
    return rg_infer_set_type(in, 0, type);
}

static bool infer_construct(rg_infer *in)
{
    for (int i = 0; i < in->node->input_count; i++)
        if (!rg_infer_has_input(in, i))
            return rg_infer_fail(in, "input %d is missing", i);
    return infer_gathered(in, in->node->input_count);
}

static bool output_copies(rg_eval *ev, rg_tensors parts)
{
    ev->outputs[0] =
        rg_datum_copy(ev->results, rg_sequence_of(parts, ev->in->outputs[0].type.dtype));
    return true;
}

static bool eval_construct(rg_eval *ev)
{
    rg_tensors parts = {0};
    for (int i = 0; i < ev->in->node->input_count; i++)
        rg_vec_push(ev->in->arena, &parts, rg_eval_input(ev, i));
    return output_copies(ev, parts);
}

bool rg_sequence_position(rg_eval *ev, int index, int64_t last, size_t *position)
{
    const rg_tensor *given = rg_eval_input(ev, index);
    if (given && given->count != 1)
        return rg_eval_fail(ev, "the position is not a single number");

    int64_t count = (int64_t)ev->inputs[0].count, at = given ? rg_tensor_int(given, 0) : last;
    if (at < -count || at > last || last < 0)
        return rg_eval_fail(ev, "a sequence of %lld has no position %lld", (long long)count,
                            (long long)at);
    *position = (size_t)(at < 0 ? at + count : at);
    return true;
}

static bool infer_insert(rg_infer *in)
{
    return infer_gathered(in, 2);
}

static bool eval_insert(rg_eval *ev)
{
    rg_datum old = ev->inputs[0];
    size_t at = 0;
    if (!rg_sequence_position(ev, 2, (int64_t)old.count, &at))
        return false;
    rg_tensors parts = {0};
    for (size_t i = 0; i <= old.count; i++)
        rg_vec_push(ev->in->arena, &parts,
                    i == at ? rg_eval_input(ev, 1) : old.items[i - (i > at)]);
    return output_copies(ev, parts);
}

static bool infer_erase(rg_infer *in)
{
    return infer_gathered(in, 1);
}

static bool eval_erase(rg_eval *ev)
{
    rg_datum old = ev->inputs[0];
    size_t at = 0;
    if (!rg_sequence_position(ev, 1, (int64_t)old.count - 1, &at))
        return false;
    rg_tensors parts = {0};
    for (size_t i = 0; i < old.count; i++)
        if (i != at)
            rg_vec_push(ev->in->arena, &parts, old.items[i]);
    return output_copies(ev, parts);
}

/* ---- Reading sequences ---- */

static bool infer_at(rg_infer *in)
{
    return rg_infer_set_type(in, 0, with_kind(rg_infer_type(in, 0), RG_KIND_TENSOR));
}

static bool eval_at(rg_eval *ev)
{
    size_t at = 0;
    if (!rg_sequence_position(ev, 1, (int64_t)ev->inputs[0].count - 1, &at))
        return false;
    ev->outputs[0] = rg_datum_of(rg_tensor_copy(ev->results, ev->inputs[0].items[at]));
    return true;
}

static bool infer_scalar(rg_infer *in)
{
    return rg_infer_set_shape(in, 0, rg_shape_new(in->arena, 0));
}

static bool eval_length(rg_eval *ev)
{
    rg_tensor_set_int(rg_eval_output(ev, 0), 0, (int64_t)ev->inputs[0].count);
    return true;
}

/* ---- Between tensors and sequences ---- */

static bool drops_split_axis(const rg_infer *in)
{
    return !rg_infer_has_input(in, 1) && !rg_infer_int(in, "keepdims", 1);
}

/* The standard ignores `keepdims` when `split` is given. onnxruntime heeds it beside a scalar. */
static bool split_is_disputed(rg_infer *in)
{
    return rg_infer_has_input(in, 1) && !rg_infer_int(in, "keepdims", 1) &&
           rg_infer_shape(in, 1).rank != 1;
}

/* The length that all parts have, if they have one. */
static rg_dim common_part(const rg_infer *in, rg_dim whole)
{
    if (!rg_infer_has_input(in, 1))
        return rg_dim_of(1);
    rg_shape split = rg_infer_contents(in, 1), shape = rg_infer_shape(in, 1);
    if (!rg_shape_has_rank(split) || split.rank == 0)
        return RG_UNKNOWN_DIM;

    rg_dim part = split.dims[0];
    if (shape.rank == 0) {
        bool divides = rg_dim_less(in->dims, rg_dim_of(0), part) &&
                       rg_dim_is(rg_dim_mod(in->dims, whole, part), 0);
        return divides ? part : RG_UNKNOWN_DIM;
    }
    for (int i = 1; i < split.rank; i++)
        if (!rg_dim_equal(part, split.dims[i]))
            return RG_UNKNOWN_DIM;
    return part;
}

static bool require_parts_add_up(rg_infer *in, rg_dim whole)
{
    rg_shape split = rg_infer_contents(in, 1);
    if (rg_infer_shape(in, 1).rank != 1 || !rg_shape_has_rank(split))
        return true;
    rg_dim sum = rg_dim_of(0);
    for (int i = 0; i < split.rank; i++)
        sum = rg_dim_add(in->dims, sum, split.dims[i]);
    return rg_infer_unify(in, &sum, whole, "the sum of the parts and the axis");
}

static bool infer_split(rg_infer *in)
{
    rg_type type = with_kind(rg_infer_type(in, 0), RG_KIND_SEQUENCE);
    if (!rg_infer_require_rank(in, 1, 0, 1))
        return false;
    if (!rg_shape_has_rank(type.shape))
        return rg_infer_set_type(in, 0, type);

    int axis;
    if (!rg_infer_axis(in, rg_infer_int(in, "axis", 0), type.shape.rank, &axis) ||
        !require_parts_add_up(in, type.shape.dims[axis]))
        return false;
    rg_dim part = common_part(in, type.shape.dims[axis]);
    type.shape = rg_shape_without_axis(in->arena, type.shape, axis);
    if (!drops_split_axis(in))
        type.shape = rg_shape_with_axis(in->arena, type.shape, axis, part);
    return rg_infer_set_type(in, 0, type);
}

bool rg_cuts_of(rg_eval *ev, rg_cuts *cuts)
{
    const rg_tensor *x = rg_eval_input(ev, 0), *split = rg_eval_input(ev, 1);
    *cuts = (rg_cuts){.drops_axis = drops_split_axis(ev->in)};
    if (!rg_infer_axis(ev->in, rg_infer_int(ev->in, "axis", 0), x->rank, &cuts->axis))
        return false;
    bool is_listed = split && split->rank == 1;
    int64_t chunk = split && !is_listed ? rg_tensor_int(split, 0) : 1;
    if (chunk < 1)
        return rg_eval_fail(ev, "split must be positive");

    int64_t start = 0, whole = x->dims[cuts->axis];
    enum { STEPS_PER_PIECE = 64 };
    int64_t count = is_listed ? split->count : whole / chunk;
    if (!rg_eval_spend(ev, STEPS_PER_PIECE * (double)count))
        return false;
    for (int64_t i = 0; is_listed ? i < split->count : start < whole; i++) {
        int64_t length = is_listed ? rg_tensor_int(split, i) : rg_min(chunk, whole - start);
        if (length < 0 || length > whole - start)
            return rg_eval_fail(ev, "split does not fit in an axis of %lld", (long long)whole);
        rg_vec_push(ev->in->arena, &cuts->lengths, length);
        start += length;
    }
    return start == whole || rg_eval_fail(ev, "split does not add up to %lld", (long long)whole);
}

static bool eval_split(rg_eval *ev)
{
    const rg_tensor *x = rg_eval_input(ev, 0);
    rg_cuts cuts;
    if (!rg_cuts_of(ev, &cuts))
        return false;

    rg_tensors parts = {0};
    int64_t start = 0;
    for (size_t i = 0; i < cuts.lengths.count; start += cuts.lengths.items[i++])
        rg_vec_push(ev->results, &parts,
                    cuts.drops_axis
                        ? rg_tensor_at(ev->results, x, cuts.axis, start)
                        : rg_tensor_cut(ev->results, x, cuts.axis, start, cuts.lengths.items[i]));
    ev->outputs[0] = rg_sequence_of(parts, x->dtype);
    return true;
}

static bool infer_concat(rg_infer *in)
{
    rg_type type = with_kind(rg_infer_type(in, 0), RG_KIND_TENSOR);
    if (!rg_shape_has_rank(type.shape))
        return rg_infer_set_type(in, 0, type);

    bool is_new_axis = rg_infer_int(in, "new_axis", 0);
    int axis;
    if (!rg_infer_axis(in, rg_infer_int(in, "axis", 0), type.shape.rank + is_new_axis, &axis))
        return false;
    rg_shape rest = is_new_axis ? type.shape : rg_shape_without_axis(in->arena, type.shape, axis);
    type.shape = rg_shape_with_axis(in->arena, rest, axis, RG_UNKNOWN_DIM);
    return rg_infer_set_type(in, 0, type);
}

static bool eval_concat(rg_eval *ev)
{
    if (!ev->inputs[0].count)
        return rg_eval_fail(ev, "the sequence is empty");
    ev->outputs[0] = rg_datum_of(rg_sequence_join(ev, ev->results, ev->inputs[0],
                                                  rg_infer_int(ev->in, "axis", 0),
                                                  rg_infer_int(ev->in, "new_axis", 0)));
    return ev->outputs[0].tensor != NULL;
}

/* ---- Optionals ---- */

static bool holds_something(rg_datum datum)
{
    return datum.kind == RG_DATUM_TENSOR || datum.kind == RG_DATUM_SEQUENCE;
}

/* The input's type under the kind for a tensor, or the kind for a sequence. */
static bool infer_rewrapped(rg_infer *in, rg_kind for_tensor, rg_kind for_sequence)
{
    rg_type type = rg_infer_type(in, 0);
    if (type.kind == RG_KIND_TENSOR || type.kind == RG_KIND_OPTIONAL_TENSOR)
        return rg_infer_set_type(in, 0, with_kind(type, for_tensor));
    if (type.kind == RG_KIND_SEQUENCE || type.kind == RG_KIND_OPTIONAL_SEQUENCE)
        return rg_infer_set_type(in, 0, with_kind(type, for_sequence));
    return true;
}

static bool infer_optional(rg_infer *in)
{
    return infer_rewrapped(in, RG_KIND_OPTIONAL_TENSOR, RG_KIND_OPTIONAL_SEQUENCE);
}

static bool eval_optional(rg_eval *ev)
{
    bool is_given = rg_infer_has_input(ev->in, 0);
    ev->outputs[0] =
        is_given ? rg_datum_copy(ev->results, ev->inputs[0]) : (rg_datum){.kind = RG_DATUM_NOTHING};
    return true;
}

static bool eval_has_element(rg_eval *ev)
{
    bool has = rg_infer_has_input(ev->in, 0) && holds_something(ev->inputs[0]);
    rg_tensor_set_int(rg_eval_output(ev, 0), 0, has);
    return true;
}

static bool infer_get_element(rg_infer *in)
{
    return infer_rewrapped(in, RG_KIND_TENSOR, RG_KIND_SEQUENCE);
}

static bool eval_get_element(rg_eval *ev)
{
    return holds_something(ev->inputs[0]) ? eval_optional(ev)
                                          : rg_eval_fail(ev, "the optional holds nothing");
}

#define MOVES .traits = RG_PURE | RG_MOVES_DATA

const rg_op rg_sequence_ops[] = {
    {"SequenceEmpty", MOVES, .infer = infer_empty, .eval = eval_empty},
    {"SequenceConstruct", MOVES, .infer = infer_construct, .eval = eval_construct},
    {"SequenceInsert", MOVES, .infer = infer_insert, .eval = eval_insert},
    {"SequenceErase", MOVES, .infer = infer_erase, .eval = eval_erase},
    {"SequenceAt", MOVES, .infer = infer_at, .eval = eval_at},
    {"SequenceLength", .traits = RG_PURE, .infer = infer_scalar, .eval = eval_length},
    {"SplitToSequence", MOVES, .infer = infer_split, .eval = eval_split,
     .is_disputed = split_is_disputed},
    {"ConcatFromSequence", MOVES, .infer = infer_concat, .eval = eval_concat},
    {"Optional", MOVES, .infer = infer_optional, .eval = eval_optional},
    {"OptionalHasElement", .traits = RG_PURE, .infer = infer_scalar, .eval = eval_has_element},
    {"OptionalGetElement", MOVES, .infer = infer_get_element, .eval = eval_get_element},
    {0},
};
