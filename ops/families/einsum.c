/* Einsum, as a chain of matrix products from left to right. */
#include "ops/geometry/einsum.h"

#include "ops/geometry/product.h"
#include "ops/kernels/accumulator.h"
#include "ops/kernels/walk.h"

/* A letter's label is its ASCII code. The axes of an ellipsis take the labels below the letters,
 * its last axis the highest, so ascending order is that of an implicit output. */
enum { ELLIPSIS_END = RG_MAX_RANK, LABELS = 'z' + 1 };

typedef struct labels {
    int count;
    unsigned char items[LABELS];
} labels;

typedef struct equation {
    labels *inputs, output;
    rg_dim sizes[LABELS];
    int uses[LABELS];
} equation;

/* ---- Parsing and inference ---- */

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* Reads a term up to the next other character. Its ellipsis, if any, stands for `hidden` axes. */
static bool parse_term(const char **cursor, int hidden, labels *term)
{
    bool has_ellipsis = false;
    term->count = 0;
    while (term->count <= RG_MAX_RANK) {
        if (is_letter(**cursor)) {
            term->items[term->count++] = (unsigned char)*(*cursor)++;
        } else if (!has_ellipsis && strncmp(*cursor, "...", 3) == 0) {
            for (int label = ELLIPSIS_END - hidden; label < ELLIPSIS_END; label++)
                term->items[term->count++] = (unsigned char)label;
            has_ellipsis = true;
            *cursor += 3;
        } else {
            return true;
        }
    }
    return false;
}

static bool parse_input(rg_infer *in, const char **cursor, int index, labels *term)
{
    int rank = rg_infer_shape(in, index).rank;
    const char *ahead = *cursor;
    if (parse_term(&ahead, 0, term) && term->count <= rank &&
        parse_term(cursor, rank - term->count, term) && term->count == rank)
        return true;
    return rg_infer_fail(in, "the equation does not describe input %d, of rank %d", index, rank);
}

/* A label's sizes broadcast between terms, and are equal within one. */
static bool add_sizes(rg_infer *in, equation *parsed, const labels *term, rg_shape shape)
{
    for (int axis = 0; axis < term->count; axis++) {
        int label = term->items[axis];
        const unsigned char *first = memchr(term->items, label, (size_t)term->count);
        rg_dim size = shape.dims[axis];
        rg_shape merged = {1, &size};
        if (!rg_infer_unify(in, &size, shape.dims[first - term->items], "the axes of a diagonal") ||
            (parsed->uses[label]++ &&
             !rg_infer_broadcast(in, merged, (rg_shape){1, &parsed->sizes[label]}, &merged)))
            return false;
        parsed->sizes[label] = merged.dims[0];
    }
    return true;
}

static bool parse_output(rg_infer *in, const char *cursor, equation *parsed)
{
    labels *output = &parsed->output;
    int hidden = 0;
    for (int label = 0; label < LABELS; label++) {
        hidden += label < ELLIPSIS_END && parsed->uses[label];
        if (label < ELLIPSIS_END ? parsed->uses[label] > 0 : parsed->uses[label] == 1)
            output->items[output->count++] = (unsigned char)label;
    }
    if (*cursor == '\0')
        return true;

    bool is_valid = strncmp(cursor, "->", 2) == 0;
    if (is_valid) {
        cursor += 2;
        is_valid = parse_term(&cursor, hidden, output) && *cursor == '\0';
    }
    for (int axis = 0; is_valid && axis < output->count; axis++)
        is_valid = parsed->uses[output->items[axis]] &&
                   !memchr(output->items, output->items[axis], (size_t)axis);
    return is_valid || rg_infer_fail(in, "the equation does not end in a valid output");
}

static const char *without_spaces(rg_arena *arena, rg_str text)
{
    char *kept = RG_NEW_ARRAY(arena, char, text.length + 1), *end = kept;
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] != ' ')
            *end++ = text.data[i];
    return kept;
}

/* Every input has a rank. */
static bool parse(rg_infer *in, equation *parsed)
{
    const char *cursor = without_spaces(in->arena, rg_infer_string(in, "equation", ""));
    *parsed = (equation){.inputs = RG_NEW_ARRAY(in->arena, labels, in->node->input_count)};
    for (int i = 0; i < in->node->input_count; i++) {
        if (i > 0 && *cursor++ != ',')
            return rg_infer_fail(in, "the equation has no term for input %d", i);
        if (!parse_input(in, &cursor, i, &parsed->inputs[i]) ||
            !add_sizes(in, parsed, &parsed->inputs[i], rg_infer_shape(in, i)))
            return false;
    }
    return parse_output(in, cursor, parsed);
}

static bool has_ranks(const rg_infer *in)
{
    for (int i = 0; i < in->node->input_count; i++)
        if (!rg_shape_has_rank(rg_infer_shape(in, i)))
            return false;
    return true;
}

const rg_ints *rg_einsum_subscripts(rg_infer *in)
{
    equation parsed;
    if (!has_ranks(in) || !parse(in, &parsed))
        return NULL;
    int count = in->node->input_count;
    rg_ints *terms = RG_NEW_ARRAY(in->arena, rg_ints, count + 1);
    for (int i = 0; i <= count; i++) {
        const labels *term = i < count ? &parsed.inputs[i] : &parsed.output;
        int64_t *items = RG_NEW_ARRAY(in->arena, int64_t, term->count);
        for (int axis = 0; axis < term->count; axis++)
            items[axis] = term->items[axis];
        terms[i] = (rg_ints){items, term->count};
    }
    return terms;
}

static bool infer_einsum(rg_infer *in)
{
    if (!has_ranks(in))
        return true;
    equation parsed;
    if (!parse(in, &parsed))
        return false;
    rg_shape shape = rg_shape_new(in->arena, parsed.output.count);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = parsed.sizes[parsed.output.items[axis]];
    return rg_infer_set_shape(in, 0, shape);
}

/* ---- Evaluation ---- */

/* A tensor addressed by labels. The stride is 0 for a label along which it does not vary. */
typedef struct labelled_tensor {
    const rg_tensor *tensor;
    int64_t strides[LABELS];
} labelled_tensor;

typedef struct contraction {
    rg_arena *arena;
    rg_eval *ev;
    const rg_dim *sizes;
    int wanted[LABELS]; /* by the output and by the factors still to come */
} contraction;

static labelled_tensor factor_of(const rg_tensor *tensor, const labels *term)
{
    labelled_tensor result = {.tensor = tensor};
    int64_t strides[RG_MAX_RANK];
    rg_strides(rg_tensor_dims(tensor), strides);
    for (int axis = 0; axis < term->count; axis++)
        result.strides[term->items[axis]] += tensor->dims[axis] == 1 ? 0 : strides[axis];
    return result;
}

static rg_ints dims_of(const contraction *state, const labels *order)
{
    int64_t *dims = RG_NEW_ARRAY(state->arena, int64_t, order->count);
    for (int axis = 0; axis < order->count; axis++)
        dims[axis] = state->sizes[order->items[axis]].number;
    return (rg_ints){dims, order->count};
}

/* A row-major copy with these labels for axes, among which are all that the factor has. */
static rg_tensor *arrange(const contraction *state, const labelled_tensor *from,
                          const labels *order)
{
    rg_tensor *to = rg_tensor_new(state->arena, from->tensor->dtype, dims_of(state, order));
    int64_t strides[RG_MAX_RANK];
    for (int axis = 0; axis < order->count; axis++)
        strides[axis] = from->strides[order->items[axis]];
    rg_walk walk;
    rg_walk_init(&walk, rg_tensor_dims(to), INT64_MAX);
    rg_walk_add_broadcast(&walk, rg_tensor_dims(to));
    rg_walk_add(&walk, 0, strides);
    rg_walk_copy(&walk, to, from->tensor);
    return to;
}

typedef enum role { BATCH, ROWS, INNER, COLUMNS, ABSENT } role;

static role role_of(bool in_a, bool in_b, bool wanted)
{
    if (!in_a && !in_b)
        return ABSENT;
    return !wanted ? INNER : !in_b ? ROWS : !in_a ? COLUMNS : BATCH;
}

/* The labels of every role but one, in the order of the roles. False if they are too many. */
static bool order_without(const role *roles, role left_out, labels *order)
{
    order->count = 0;
    for (role next = BATCH; next < ABSENT; next++)
        for (int label = 0; next != left_out && label < LABELS; label++)
            if (roles[label] == next)
                order->items[order->count++] = (unsigned char)label;
    return order->count <= RG_MAX_RANK;
}

/* Replaces `a` by its product with `b`, summed over the labels that are no longer wanted. */
static bool contract(const contraction *state, labelled_tensor *a, const labelled_tensor *b)
{
    role roles[LABELS];
    int64_t sizes[ABSENT] = {1, 1, 1, 1};
    for (int label = 0; label < LABELS; label++) {
        role it = roles[label] =
            role_of(a->strides[label], b->strides[label], state->wanted[label]);
        if (it != ABSENT && !rg_checked_mul(sizes[it], state->sizes[label].number, &sizes[it]))
            return false;
    }
    labels left, right, result;
    if (!order_without(roles, COLUMNS, &left) || !order_without(roles, ROWS, &right) ||
        !order_without(roles, INNER, &result))
        return false;

    double rows = (double)sizes[ROWS], inner = (double)sizes[INNER];
    double elements = rows * inner + (rows + inner) * (double)sizes[COLUMNS];
    if (!rg_eval_spend(state->ev, (double)sizes[BATCH] * elements))
        return false;

    const rg_tensor *a_matrices = arrange(state, a, &left), *b_matrices = arrange(state, b, &right);
    rg_tensor *y = rg_tensor_new(state->arena, a->tensor->dtype, dims_of(state, &result));
    rg_product product =
        rg_product_of(RG_INTS(sizes[BATCH], sizes[ROWS], sizes[INNER]), (rg_layout){0},
                      RG_INTS(sizes[BATCH], sizes[INNER], sizes[COLUMNS]), (rg_layout){0});
    *a = factor_of(y, &result);
    return rg_product_run(state->ev, &product, a_matrices, b_matrices, y);
}

static void count_wanted(contraction *state, const labelled_tensor *by, int change)
{
    for (int label = 0; label < LABELS; label++)
        state->wanted[label] += by->strides[label] ? change : 0;
}

/* Sums over the labels that only this factor has, so that they do not inflate a product. */
static bool sum_own_labels(const contraction *state, labelled_tensor *own)
{
    for (int label = 0; label < LABELS; label++)
        if (own->strides[label] && !state->wanted[label])
            return contract(
                state, own,
                &(labelled_tensor){rg_tensor_from_real(state->arena, own->tensor->dtype, 1)});
    return true;
}

static bool multiply_all(contraction *state, labelled_tensor *factors, int count)
{
    for (int i = 0; i < count; i++) {
        count_wanted(state, &factors[i], -1);
        if (!sum_own_labels(state, &factors[i]))
            return false;
        count_wanted(state, &factors[i], 1);
    }
    count_wanted(state, &factors[0], -1);
    for (int i = 1; i < count; i++) {
        count_wanted(state, &factors[i], -1);
        if (!contract(state, &factors[0], &factors[i]))
            return false;
    }
    return true;
}

static bool eval_einsum(rg_eval *ev)
{
    equation parsed;
    if (!parse(ev->in, &parsed))
        return false;
    int count = ev->in->node->input_count;
    contraction state = {.arena = ev->in->arena, .ev = ev, .sizes = parsed.sizes};
    labelled_tensor *factors = RG_NEW_ARRAY(state.arena, labelled_tensor, count);
    for (int i = 0; i < count; i++) {
        const rg_tensor *input = rg_accumulator_input(state.arena, rg_eval_input(ev, i));
        if (input->count == 0) { /* every sum is empty, or the output is */
            rg_accumulator_clear(rg_eval_output(ev, 0));
            return true;
        }
        factors[i] = factor_of(input, &parsed.inputs[i]);
        count_wanted(&state, &factors[i], 1);
    }
    for (int axis = 0; axis < parsed.output.count; axis++)
        state.wanted[parsed.output.items[axis]]++;

    if (!multiply_all(&state, factors, count))
        return rg_eval_unsupported(ev, "an intermediate product is too large");
    rg_accumulator_finish(arrange(&state, &factors[0], &parsed.output), rg_eval_output(ev, 0));
    return true;
}

const rg_op rg_einsum_ops[] = {
    {"Einsum", .traits = RG_PURE | RG_HEAVY, .infer = infer_einsum, .eval = eval_einsum},
    {0},
};
