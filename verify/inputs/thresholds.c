#include "verify/inputs/thresholds.h"

#include <math.h>
#include <stdlib.h>

#include "ir/elements.h"
#include "ops/infer.h"
#include "verify/inputs/numbers.h"
#include "verify/inputs/roles.h"

enum { MOST_PER_VALUE = 12, MOST_LINKS = 4, MOST_CHANNELS = 4 };
enum { CROWD_OF_BOXES = 128 }; /* among which some overlap by any given share */

typedef struct tracer {
    rg_arena *arena;
    rg_thresholds found;
    rg_map seen_sizes;
    rg_map furthest; /* the largest threshold of each symbolic size */
} tracer;

/* ---- Recording ---- */

void rg_threshold_add(rg_arena *arena, rg_threshold_list *list, rg_threshold threshold)
{
    size_t weakest = 0;
    for (size_t i = list->count; i-- > 0;) {
        rg_threshold *other = &list->items[i];
        if (other->number == threshold.number && other->table == threshold.table &&
            (other->kind == RG_THRESHOLD_TABLE) == (threshold.kind == RG_THRESHOLD_TABLE)) {
            other->kind = other->kind ? other->kind : threshold.kind;
            return;
        }
        weakest = other->kind == RG_THRESHOLD_ROUGH ? i : weakest;
    }
    if (list->count == MOST_PER_VALUE) {
        if (list->items[weakest].kind > threshold.kind)
            return;
        memmove(&list->items[weakest], &list->items[weakest + 1],
                (--list->count - weakest) * sizeof threshold);
    }
    rg_vec_push(arena, list, threshold);
}

/* Either of the two may be the number. The largest integers mean "to the end". */
static void compare_sizes(tracer *t, rg_dim size, rg_dim bound)
{
    if (!rg_dim_is_number(bound)) {
        if (rg_dim_is_number(size))
            compare_sizes(t, bound, size);
        return;
    }
    if (bound.number >= INT32_MAX || bound.number <= -INT32_MAX || bound.number == 0)
        return;
    int64_t number = llabs(bound.number);
    if (rg_dim_is_number(size)) {
        int side = (size.number > number) - (size.number < number);
        t->found.sides = rg_hash(&side, sizeof side, t->found.sides);
    } else if (rg_dim_is_known(size)) {
        const int64_t key[] = {(int64_t)(uintptr_t)size.polynomial, number};
        void **slot = rg_map_slot(&t->seen_sizes, RG_KEY(key));
        if (!*slot)
            rg_vec_push(t->arena, &t->found.sizes, (rg_size_threshold){size, number});
        *slot = t;
        const int64_t *furthest = rg_map_get(&t->furthest, RG_KEY(size.polynomial));
        if (!furthest || *furthest < number)
            rg_map_put(&t->furthest, RG_KEY(size.polynomial),
                       RG_COPY_ARRAY(t->arena, int64_t, &number, 1));
    }
}

static void note_size(tracer *t, rg_dim size, rg_threshold threshold)
{
    if (threshold.kind != RG_THRESHOLD_ROUGH && fabs(threshold.number) >= 1)
        compare_sizes(t, size, rg_dim_of((int64_t)ceil(fabs(threshold.number))));
}

static void note(tracer *t, const rg_value *value, rg_threshold threshold)
{
    if (!value || value->fact.constant || !(fabs(threshold.number) < 0x1p62))
        return;
    rg_threshold_add(t->arena, &t->found.by_value[value->id], threshold);
    rg_shape contents = rg_value_contents(value);
    for (int i = 0; i < contents.rank; i++)
        if (!rg_dim_is_number(contents.dims[i]))
            note_size(t, contents.dims[i], threshold);
}

/* ---- Where they arise ---- */

const rg_tensor *rg_constant_behind(const rg_value *value)
{
    for (int links = 0; value && links < MOST_LINKS; links++) {
        const rg_tensor *tensor = value->fact.constant;
        const rg_node *node = value->producer;
        if (tensor)
            return tensor->count && rg_dtype_is_number(tensor->dtype) ? tensor : NULL;
        if (!node || !(rg_node_has(node, RG_MOVES_DATA | RG_QUANTIZATION) ||
                       rg_node_is(node, "Cast") || rg_node_is(node, "CastLike")))
            break;
        value = rg_node_input(node, 0);
    }
    return NULL;
}

static void note_for_operands(tracer *t, const rg_node *node, double number)
{
    for (int i = 0; i < node->input_count; i++)
        note(t, node->inputs[i].value, (rg_threshold){RG_THRESHOLD_EXACT, number});
}

static bool rounds(const rg_node *node)
{
    const rg_value *input = rg_node_input(node, 0), *output = rg_node_output(node, 0);
    if (!input || !output || node->input_count > 1 || !rg_node_has(node, RG_STEPS) ||
        !rg_dtype_is_float(input->fact.type.dtype))
        return false;
    return !rg_node_is(node, "Cast") || !rg_dtype_is_float(output->fact.type.dtype);
}

/* Of a comparison, a clip or a rounding. */
static void note_bounds(tracer *t, const rg_node *node)
{
    static const double ties[] = {-1.5, 2.5, 0.5, 1};
    for (size_t i = 0; rounds(node) && i < RG_COUNT(ties); i++)
        note_for_operands(t, node, ties[i]);
    for (int i = 0; i < node->input_count; i++) {
        const rg_tensor *tensor = rg_constant_behind(node->inputs[i].value);
        if (tensor) {
            note_for_operands(t, node, rg_tensor_real(tensor, tensor->count - 1));
            note_for_operands(t, node, rg_tensor_real(tensor, 0));
        }
    }
    for (size_t i = 0; i < node->attrs.count; i++)
        if (node->attrs.items[i].kind == RG_ATTR_FLOAT)
            note_for_operands(t, node, node->attrs.items[i].f);
}

/* A quotient of integers leaves 0 at the divisor, and a short integer wraps at its type's end. */
static void note_integer_steps(tracer *t, const rg_node *node)
{
    const rg_value *input = rg_node_input(node, 0), *output = rg_node_output(node, 0);
    if (!input || !output || !rg_dtype_is_integer(input->fact.type.dtype) ||
        !rg_dtype_is_integer(output->fact.type.dtype))
        return;
    rg_dtype dtype = output->fact.type.dtype;
    const rg_tensor *divisor =
        rg_node_is(node, "Div") ? rg_constant_behind(node->inputs[1].value) : NULL;
    int bits = rg_dtype_bits(dtype) - rg_dtype_is_signed(dtype);
    if (divisor)
        note(t, input, (rg_threshold){RG_THRESHOLD_EXACT, rg_tensor_real(divisor, 0)});
    if (bits <= 16 && rg_dtype_bits(dtype) < rg_dtype_bits(input->fact.type.dtype))
        note(t, input, (rg_threshold){RG_THRESHOLD_EXACT, 1 << bits});
}

/* A float of 16 bits soon runs out of whole numbers. */
static void note_short_float(tracer *t, const rg_node *node)
{
    const rg_value *input = rg_node_input(node, 0), *output = rg_node_output(node, 0);
    if (input && output && rg_dtype_is_integer(input->fact.type.dtype) &&
        (output->fact.type.dtype == RG_F16 || output->fact.type.dtype == RG_BF16))
        note(t, input,
             (rg_threshold){RG_THRESHOLD_EXACT, 2 / rg_dtype_epsilon(output->fact.type.dtype)});
}

/* Two counts that are compared start from 0, so an offset on either, as a window is, must be
 * outgrown. */
static void note_race(tracer *t, const rg_node *node)
{
    const rg_value *a = rg_node_input(node, 0), *b = rg_node_input(node, 1);
    if (a && b && rg_node_has(node, RG_STEPS) && rg_dtype_is_integer(a->fact.type.dtype) &&
        !rg_constant_behind(a) && !rg_constant_behind(b))
        note_for_operands(t, node, 0);
}

static rg_dim dim_at(rg_shape shape, int64_t axis)
{
    bool is_known = axis >= -shape.rank && axis < shape.rank;
    return is_known ? shape.dims[axis < 0 ? axis + shape.rank : axis] : RG_UNKNOWN_DIM;
}

static void note_cuts(tracer *t, rg_infer *in)
{
    rg_ints axes = {0};
    if (!rg_infer_ints(in, "axes", &axes) && rg_infer_given(in, "axes"))
        return;
    const rg_shape cuts[] = {rg_infer_dims(in, "starts"), rg_infer_dims(in, "ends")};
    for (size_t side = 0; side < RG_COUNT(cuts); side++)
        for (int i = 0; i < cuts[side].rank; i++)
            compare_sizes(t, dim_at(rg_infer_shape(in, 0), i < axes.count ? axes.items[i] : i),
                          cuts[side].dims[i]);
}

static void note_table(tracer *t, rg_infer *in)
{
    int64_t axis = rg_infer_int(in, "axis", 0);
    rg_dim rows = dim_at(rg_infer_shape(in, 0), axis);
    if (!rg_dim_is_number(rows))
        return;
    const rg_tensor *table = axis ? NULL : rg_constant_behind(rg_node_input(in->node, 0));
    bool has_rows = table && table->rank && table->dims[0] == rows.number;
    note(t, rg_node_input(in->node, 1),
         (rg_threshold){RG_THRESHOLD_TABLE, (double)rows.number, has_rows ? table : NULL});
}

/* Windows and diagonals matter once an axis is longer than they are. */
static void note_windows(tracer *t, rg_infer *in)
{
    rg_shape shape = rg_infer_shape(in, 0);
    rg_ints kernel, k;
    if (rg_node_is(in->node, "Trilu") && rg_infer_ints(in, "k", &k) && k.count == 1 &&
        k.items[0] > -INT32_MAX && k.items[0] < INT32_MAX && k.items[0] != 0)
        compare_sizes(t, dim_at(shape, k.items[0] < 0 ? -2 : -1), rg_dim_of(llabs(k.items[0]) + 1));
    if (rg_node_attr(in->node, "kernel_shape") && rg_infer_ints(in, "kernel_shape", &kernel))
        for (int i = 0; i < kernel.count; i++)
            if (!rg_dim_is_number(dim_at(shape, i - kernel.count)))
                compare_sizes(t, dim_at(shape, i - kernel.count), rg_dim_of(kernel.items[i]));
    for (size_t i = 0; i < in->node->attrs.count; i++) {
        const rg_attr *attr = &in->node->attrs.items[i];
        if (attr->kind == RG_ATTR_INT && attr->i > 0 && strstr(attr->name, "window"))
            compare_sizes(t, dim_at(shape, -2), rg_dim_of(attr->i));
    }
}

static rg_dim count_of(const rg_value *value)
{
    return rg_shape_count(value->graph->model->dims, value->fact.type.shape);
}

/* What is selected reaches a threshold only if there is much more to select from. */
static void note_selection(tracer *t, const rg_node *node)
{
    const rg_value *output = rg_node_output(node, 0);
    for (int i = 0; output && i < output->fact.type.shape.rank; i++) {
        rg_dim size = output->fact.type.shape.dims[i];
        const int64_t *furthest =
            size.kind == RG_DIM_SYMBOLIC ? rg_map_get(&t->furthest, RG_KEY(size.polynomial)) : NULL;
        if (furthest)
            compare_sizes(t, count_of(node->inputs[node->input_count - 1].value),
                          rg_dim_of(RG_SURPLUS * *furthest));
    }
}

static void note_own(tracer *t, const rg_node *node)
{
    if (rg_node_has(node, RG_ELEMENTWISE)) {
        if (rg_node_has(node, RG_STEPS | RG_LEVELS_OFF))
            note_bounds(t, node);
        note_integer_steps(t, node);
        note_short_float(t, node);
        note_race(t, node);
        return;
    }
    rg_error ignored;
    rg_infer in = rg_infer_begin(node, t->arena, &ignored);
    if (rg_node_is(node, "Slice"))
        note_cuts(t, &in);
    else if (rg_node_is(node, "Gather") || rg_node_is(node, "GatherElements"))
        note_table(t, &in);
    else if (rg_node_is(node, "NonMaxSuppression"))
        compare_sizes(t, dim_at(rg_infer_shape(&in, 0), 1), rg_dim_of(CROWD_OF_BOXES));
    else if (rg_node_is(node, "NonZero") || rg_node_is(node, "Compress"))
        note_selection(t, node);
    else
        note_windows(t, &in);
}

/* ---- Tracing them back ---- */

/* What operand `index` must be for a sum, difference, product or quotient to be `result`. An
 * unknown term is taken to be 0, and an image's first channel stands for all. NaN if there is no
 * telling. */
static double invert_arithmetic(const rg_node *node, int index, double result)
{
    const rg_tensor *tensor = rg_constant_behind(rg_node_input(node, !index));
    double other = tensor && tensor->count <= MOST_CHANNELS ? rg_tensor_real(tensor, 0) : NAN;
    if (rg_node_is(node, "Mul"))
        return result / other;
    if (rg_node_is(node, "Div"))
        return index ? other / result : result * other;
    other = isnan(other) ? 0 : other;
    if (rg_node_is(node, "Sub"))
        return index ? other - result : result + other;
    return rg_node_is(node, "Add") ? result - other : NAN;
}

static double invert(const rg_node *node, int index, double result)
{
    if (rg_node_has(node, RG_MOVES_DATA | RG_SELECTS | RG_STEPS) ||
        (rg_node_has(node, RG_EXACT) && rg_node_has(node, RG_LEVELS_OFF)) ||
        rg_node_is(node, "Relu") || rg_node_is(node, "ReduceMax") || rg_node_is(node, "ReduceMin"))
        return rg_node_is(node, "Neg") ? -result : result;
    if (rg_node_is(node, "Log"))
        return exp(result);
    if (rg_node_is(node, "Exp"))
        return log(result);
    if (rg_node_is(node, "Sigmoid") && result > 0 && result < 1)
        return log(result / (1 - result));
    if (rg_node_is(node, "Tanh") && fabs(result) < 1)
        return atanh(result);
    if (rg_node_is(node, "Sqrt"))
        return result * result;
    return node->input_count == 2 ? invert_arithmetic(node, index, result) : NAN;
}

static bool carries_numbers(const rg_node *node, int index)
{
    if (rg_node_is(node, "Range"))
        return index < 2;
    const rg_value *input = node->inputs[index].value;
    return input && input->fact.type.dtype != RG_BOOL && !rg_node_is(node, "Shape") &&
           !rg_node_is(node, "Size") && !rg_input_is_parameter(node, index) &&
           !(index == 1 && rg_node_is(node, "CastLike"));
}

/* A sum of a mask is a count, and so is a position: they grow with the axes that they span. */
static void note_span(tracer *t, const rg_node *node, rg_threshold threshold)
{
    const rg_value *input = rg_node_input(node, 0);
    if (rg_node_is(node, "CumSum")) {
        note_size(t, dim_at(input->fact.type.shape, -1), threshold);
    } else if (threshold.kind == RG_THRESHOLD_EXACT &&
               (rg_node_is(node, "ReduceSum") || rg_node_is(node, "ArgMax") ||
                rg_node_is(node, "ArgMin"))) {
        rg_dim span = rg_dim_floor_div(input->graph->model->dims, count_of(input),
                                       count_of(node->outputs[0]));
        threshold.number *= RG_SURPLUS;
        if (span.kind == RG_DIM_SYMBOLIC && fabs(threshold.number) < INT32_MAX)
            note_size(t, span, threshold);
    }
}

static void trace(tracer *t, const rg_node *node, rg_threshold threshold)
{
    const rg_value *first = rg_node_input(node, 0);
    if (first)
        note_span(t, node, threshold);
    for (int i = 0; i < node->input_count; i++) {
        if (!carries_numbers(node, i))
            continue;
        rg_threshold earlier = threshold;
        earlier.number = invert(node, i, threshold.number);
        if (earlier.number != threshold.number)
            earlier.table = NULL;
        if (isnan(earlier.number) && threshold.kind != RG_THRESHOLD_TABLE)
            earlier = (rg_threshold){RG_THRESHOLD_ROUGH, threshold.number};
        note(t, node->inputs[i].value, earlier);
        if (rg_node_is(node, "Abs"))
            note(t, first, (rg_threshold){earlier.kind, -earlier.number});
    }
}

static void pass_on(tracer *t, const rg_value *from, const rg_value *to)
{
    for (size_t i = 0; from && i < t->found.by_value[from->id].count; i++)
        note(t, to, t->found.by_value[from->id].items[i]);
}

static void visit_backwards(tracer *t, const rg_graph *graph);

/* A body's outputs are its node's, but for a Loop's condition. Its inputs come from the node's
 * last ones, where a Loop's limit stands for the count of trips. */
static void visit_body(tracer *t, const rg_node *node, const rg_graph *body)
{
    int skipped = rg_node_is(node, "Loop");
    for (int i = skipped; i < (int)body->outputs.count; i++)
        pass_on(t, rg_node_output(node, i - skipped), body->outputs.items[i]->use.value);
    visit_backwards(t, body);
    for (int i = 1; i <= (int)body->inputs.count && i <= node->input_count; i++)
        pass_on(t, body->inputs.items[body->inputs.count - (size_t)i],
                node->inputs[node->input_count - i].value);
}

static void visit_backwards(tracer *t, const rg_graph *graph)
{
    for (const rg_node *node = graph->last; node; node = node->previous) {
        for (size_t i = 0; i < node->subgraphs.count; i++)
            visit_body(t, node, node->subgraphs.items[i]);
        for (int i = 1; rg_node_has(node, RG_MOVES_DATA) && i < node->output_count; i++)
            pass_on(t, node->outputs[i], rg_node_input(node, 0));
        if (!node->op || !node->schema || node->is_invalid)
            continue;
        const rg_value *output = rg_node_output(node, 0);
        for (size_t i = 0; output && i < t->found.by_value[output->id].count; i++)
            trace(t, node, t->found.by_value[output->id].items[i]);
        note_own(t, node);
    }
}

rg_thresholds rg_thresholds_find(rg_arena *arena, const rg_model *model)
{
    tracer t = {.arena = arena,
                .found = {RG_NEW_ARRAY(arena, rg_threshold_list, model->value_count)},
                .seen_sizes = {arena},
                .furthest = {arena}};
    visit_backwards(&t, model->graph);
    return t.found;
}
