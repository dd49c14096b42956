/* RNN, GRU and LSTM: one loop over directions and time, and a cell for each. All work in f64.
 * DynamicQuantizeLSTM is an LSTM with quantized weights, which quantizes what it multiplies them
 * by. */
#include <string.h>

#include "base/vec.h"
#include "ops/kernels/accumulator.h"
#include "ops/kernels/gemm.h"
#include "ops/kernels/scalar.h"
#include "ops/require.h"

enum { X, W, R, B, LENGTHS, INITIAL_H, INITIAL_C, P, W_SCALE, W_ZERO, R_SCALE, R_ZERO };
enum { Y, Y_H, Y_C };
enum { FORWARD, REVERSE, BIDIRECTIONAL };
enum { MOST_ACTIVATIONS = 3 };

typedef struct activation {
    const char *name;
    rg_formula formula; /* with the default parameters */
    int parameter_count;
    enum { PLAIN, AFFINE, SCALED } form; /* f(x), a * f(x) + b, or a * f(b * x) */
} activation;

/* One direction of a running layer. Matrices have a row for each batch entry. */
typedef struct layer {
    const rg_infer *in;
    int64_t batch, hidden, width; /* the width of all gates together */
    activation activations[MOST_ACTIVATIONS];
    double clip;
    rg_matrix recurrence; /* Rᵀ */
    const double *input_bias, *recurrent_bias, *peepholes;
    rg_tensor *h, *c;
    rg_tensor *gates;   /* holds x·Wᵀ + Wb when a step begins */
    rg_tensor *product; /* scratch, as wide as the gates */
    rg_tensor *reset;   /* scratch, as wide as h */
} layer;

typedef struct cell {
    int gate_count;
    const char *activations[MOST_ACTIVATIONS]; /* the defaults */
    void (*step)(const layer *);               /* advances h and c */
    bool is_quantized;                         /* W and R are then stored transposed */
} cell;

static bool is_quantized(const rg_infer *in)
{
    return ((const cell *)in->node->op->detail)->is_quantized;
}

/* ---- Inference ---- */

static bool set_dims(rg_infer *in, int index, int rank, const rg_dim *dims)
{
    return rg_infer_set_shape(in, index,
                              (rg_shape){rank, RG_COPY_ARRAY(in->arena, rg_dim, dims, rank)});
}

static bool require_weights(rg_infer *in, int index, rg_dim *ways, rg_dim *width, rg_dim *depth)
{
    return is_quantized(in) ? RG_REQUIRE_SHAPE(in, index, ways, depth, width)
                            : RG_REQUIRE_SHAPE(in, index, ways, width, depth);
}

static bool infer_recurrent(rg_infer *in)
{
    const cell *kind = in->node->op->detail;
    int direction;
    if (!rg_require_choice(in, "direction", "forward, reverse, bidirectional", &direction))
        return false;
    rg_dim hidden = rg_infer_given(in, "hidden_size")
                        ? rg_dim_of(rg_infer_int(in, "hidden_size", 0))
                        : rg_input_dim(in, R, kind->is_quantized ? 1 : 2);
    rg_dim width = rg_dim_mul(in->dims, hidden, rg_dim_of(kind->gate_count));
    rg_dim biases = rg_dim_add(in->dims, width, width);
    rg_dim peepholes = rg_dim_mul(in->dims, hidden, rg_dim_of(3));
    rg_dim ways = rg_dim_of(direction == BIDIRECTIONAL ? 2 : 1), steps = {0}, batch = {0},
           size = {0};

    bool batch_first = rg_infer_int(in, "layout", 0) != 0;
    rg_dim *outer = batch_first ? &batch : &ways, *inner = batch_first ? &ways : &batch;
    return RG_REQUIRE_SHAPE(in, X, batch_first ? &batch : &steps, batch_first ? &steps : &batch,
                            &size) &&
           require_weights(in, W, &ways, &width, &size) &&
           require_weights(in, R, &ways, &width, &hidden) &&
           RG_REQUIRE_SHAPE(in, B, &ways, &biases) && RG_REQUIRE_SHAPE(in, LENGTHS, &batch) &&
           RG_REQUIRE_SHAPE(in, INITIAL_H, outer, inner, &hidden) &&
           RG_REQUIRE_SHAPE(in, INITIAL_C, outer, inner, &hidden) &&
           RG_REQUIRE_SHAPE(in, P, &ways, &peepholes) &&
           set_dims(in, Y, 4,
                    batch_first ? (rg_dim[]){batch, steps, ways, hidden}
                                : (rg_dim[]){steps, ways, batch, hidden}) &&
           set_dims(in, Y_H, 3, (rg_dim[]){*outer, *inner, hidden}) &&
           set_dims(in, Y_C, 3, (rg_dim[]){*outer, *inner, hidden});
}

/* ---- Activations ---- */

static const activation *find_activation(rg_str name)
{
    static const activation known[] = {
        {"Relu", {RG_FN_RELU}},
        {"Tanh", {RG_FN_TANH}},
        {"Sigmoid", {RG_FN_SIGMOID}},
        {"Softsign", {RG_FN_SOFTSIGN}},
        {"Softplus", {RG_FN_SOFTPLUS}},
        {"LeakyRelu", {RG_FN_LEAKY_RELU, 0.01f}, 1},
        {"ThresholdedRelu", {RG_FN_THRESHOLDED_RELU, 1}, 1},
        {"Elu", {RG_FN_ELU, 1}, 1},
        {"HardSigmoid", {RG_FN_HARD_SIGMOID, 0.2f, 0.5}, 2},
        {"Affine", {RG_FN_COPY, 1, 0}, 2, AFFINE},
        {"ScaledTanh", {RG_FN_TANH, 1, 1}, 2, SCALED},
    };
    for (size_t i = 0; i < RG_COUNT(known); i++)
        if (name.length == strlen(known[i].name) &&
            !strncasecmp(name.data, known[i].name, name.length))
            return &known[i];
    return NULL;
}

static void take_parameter(const rg_attr *list, int *taken, double *parameter)
{
    if (list && *taken < list->floats.count)
        *parameter = list->floats.items[(*taken)++];
}

/* The lists run through the directions, and each activation takes the parameters that it needs. */
static bool read_activations(rg_eval *ev, int way, activation *chosen)
{
    const cell *kind = ev->in->node->op->detail;
    const rg_attr *names = rg_infer_attr(ev->in, "activations");
    int count = 0, alphas = 0, betas = 0;
    while (count < MOST_ACTIVATIONS && kind->activations[count])
        count++;
    if (names && names->strings.count < (way + 1) * count)
        return rg_eval_fail(ev, "activations needs %d names for each direction", count);

    for (int i = 0; i < (way + 1) * count; i++) {
        const activation *found = find_activation(names ? names->strings.items[i]
                                                        : rg_str_of(kind->activations[i % count]));
        if (!found)
            return rg_eval_unsupported(ev, "activation %d is not one that ONNX lists", i);
        rg_formula *formula = &chosen[i % count].formula;
        chosen[i % count] = *found;
        if (found->parameter_count > 0)
            take_parameter(rg_infer_attr(ev->in, "activation_alpha"), &alphas, &formula->a);
        if (found->parameter_count > 1)
            take_parameter(rg_infer_attr(ev->in, "activation_beta"), &betas, &formula->b);
    }
    return true;
}

static double activate(const activation *f, double x)
{
    double y = rg_real_apply(f->formula, f->form == SCALED ? f->formula.b * x : x, 0);
    return f->form == PLAIN ? y : f->formula.a * y + (f->form == AFFINE ? f->formula.b : 0);
}

static double gate(const layer *run, int which, double x)
{
    return activate(&run->activations[which], rg_clamp(x, -run->clip, run->clip));
}

/* ---- Quantization ---- */

/* The left operand of a product, as the node multiplies it. */
static const rg_tensor *as_multiplied(const rg_infer *in, rg_arena *arena, const rg_tensor *x)
{
    if (!is_quantized(in))
        return x;
    rg_quantized q = rg_accumulator_quantize_dynamically(
        arena, rg_tensor_convert(arena, x, rg_infer_dtype(in, X)));
    double *xs = q.codes->data;
    for (int64_t i = 0; i < x->count; i++)
        xs[i] = (xs[i] - q.zero_point) * q.scale;
    return q.codes;
}

/* W or R as [ways, width, depth]. A scale serves a direction, or one of its columns. */
static const rg_tensor *read_weights(rg_eval *ev, int index, int scale_index)
{
    const rg_tensor *given = rg_eval_input(ev, index);
    if (!is_quantized(ev->in))
        return rg_tensor_convert(ev->in->arena, given, RG_F64);
    const rg_tensor *scale = rg_eval_input(ev, scale_index);
    const rg_tensor *zero = rg_eval_input(ev, scale_index + 1);
    int64_t ways = given->dims[0], depth = given->dims[1], width = given->dims[2];
    if (zero->count != scale->count || (scale->count != ways && scale->count != ways * width)) {
        rg_eval_fail(ev, "a scale or zero point does not fit its weights");
        return NULL;
    }
    rg_tensor *weights = rg_tensor_new(ev->in->arena, RG_F64, RG_INTS(ways, width, depth));
    for (int64_t row = 0; row < ways * width; row++) {
        int64_t way = row / width, at = scale->count == ways ? way : row;
        double step = rg_tensor_real(scale, at), offset = rg_tensor_real(zero, at);
        double *reals = (double *)weights->data + row * depth;
        rg_load_reals(given, way * depth * width + row % width, width, depth, reals);
        for (int64_t i = 0; i < depth; i++)
            reals[i] = (reals[i] - offset) * step;
    }
    return weights;
}

/* What entries that have ended add to the range of h depends on whether Y is written. */
static bool has_lengths(const rg_node *node)
{
    return rg_node_input(node, LENGTHS) != NULL;
}

/* ---- Cells ---- */

static double *row_of(const rg_tensor *matrix, int64_t row)
{
    return (double *)matrix->data + row * matrix->dims[1];
}

/* sums += state·Rᵀ + Rb, for `count` gates from `first`. */
static void add_recurrence(const layer *run, const rg_tensor *state, int first, int count,
                           const rg_tensor *sums)
{
    int64_t from = first * run->hidden, n = count * run->hidden;
    rg_matrix weights = run->recurrence;
    weights.offset += from * weights.column_stride;
    rg_gemm_run(&(rg_gemm){run->batch,
                           n,
                           run->hidden,
                           {state, 0, run->hidden, 1},
                           weights,
                           {sums, from, run->width, 1},
                           .accumulates = true});
    for (int64_t row = 0; row < run->batch; row++)
        for (int64_t i = from; i < from + n; i++)
            row_of(sums, row)[i] += run->recurrent_bias[i];
}

static void step_rnn(const layer *run)
{
    add_recurrence(run, run->h, 0, 1, run->gates);
    double *h = run->h->data, *sums = run->gates->data;
    for (int64_t i = 0; i < run->h->count; i++)
        h[i] = gate(run, 0, sums[i]);
}

static void step_gru(const layer *run)
{
    int64_t n = run->hidden;
    bool resets_last = rg_infer_int(run->in, "linear_before_reset", 0) != 0;
    add_recurrence(run, run->h, 0, 2, run->gates);
    for (int64_t row = 0; row < run->batch; row++) {
        double *reset = row_of(run->gates, row) + n;
        for (int64_t i = 0; i < n; i++) {
            reset[i] = gate(run, 0, reset[i]);
            row_of(run->reset, row)[i] = reset[i] * row_of(run->h, row)[i];
        }
    }
    rg_accumulator_clear(run->product);
    add_recurrence(run, resets_last ? run->h : run->reset, 2, 1, run->product);
    for (int64_t row = 0; row < run->batch; row++) {
        double *gates = row_of(run->gates, row), *h = row_of(run->h, row);
        for (int64_t i = 0; i < n; i++) {
            double recalled =
                row_of(run->product, row)[2 * n + i] * (resets_last ? gates[n + i] : 1);
            double update = gate(run, 0, gates[i]);
            h[i] = (1 - update) * gate(run, 1, gates[2 * n + i] + recalled) + update * h[i];
        }
    }
}

static double peep(const layer *run, int64_t at, double c)
{
    return run->peepholes ? run->peepholes[at] * c : 0;
}

/* As in onnxruntime, `clip` bounds the gates and not the cell state. */
static void step_lstm(const layer *run)
{
    int64_t n = run->hidden;
    bool coupled = rg_infer_int(run->in, "input_forget", 0) != 0;
    rg_arena *scratch = rg_arena_child(run->in->arena);
    add_recurrence(run, as_multiplied(run->in, scratch, run->h), 0, 4, run->gates);
    rg_arena_free(scratch);
    for (int64_t row = 0; row < run->batch; row++) {
        double *gates = row_of(run->gates, row), *h = row_of(run->h, row), *c = row_of(run->c, row);
        for (int64_t i = 0; i < n; i++) {
            double input = gate(run, 0, gates[i] + peep(run, i, c[i]));
            double forget =
                coupled ? 1 - input : gate(run, 0, gates[2 * n + i] + peep(run, 2 * n + i, c[i]));
            c[i] = forget * c[i] + input * gate(run, 1, gates[3 * n + i]);
            double output = gate(run, 0, gates[n + i] + peep(run, n + i, c[i]));
            h[i] = output * activate(&run->activations[2], c[i]);
        }
    }
}

/* ---- The loop ---- */

typedef struct sequences {
    rg_eval *ev;
    bool batch_first;
    int64_t steps, batch, ways, *lengths;
    const rg_tensor *x, *w, *r;
    rg_tensor *projected; /* x·Wᵀ of the current direction, with a row for each of x */
} sequences;

static int64_t state_row(const sequences *all, int way, int64_t entry)
{
    return all->batch_first ? entry * all->ways + way : way * all->batch + entry;
}

static int64_t input_row(const sequences *all, int64_t time, int64_t entry)
{
    return all->batch_first ? entry * all->steps + time : time * all->batch + entry;
}

static int64_t output_row(const sequences *all, int64_t time, int way, int64_t entry)
{
    return all->batch_first ? input_row(all, time, entry) * all->ways + way
                            : time * all->ways * all->batch + state_row(all, way, entry);
}

static rg_tensor *new_zeros(rg_arena *arena, int64_t rows, int64_t columns)
{
    rg_tensor *matrix = rg_tensor_new(arena, RG_F64, RG_INTS(rows, columns));
    rg_accumulator_clear(matrix);
    return matrix;
}

static rg_tensor *initial_state(const sequences *all, int index, int way, int64_t hidden)
{
    const rg_tensor *given = rg_eval_input(all->ev, index);
    rg_tensor *state = new_zeros(all->ev->in->arena, all->batch, hidden);
    for (int64_t entry = 0; given && entry < all->batch; entry++)
        rg_load_reals(given, state_row(all, way, entry) * hidden, 1, hidden, row_of(state, entry));
    return state;
}

static layer begin_layer(const sequences *all, int way)
{
    rg_arena *arena = all->ev->in->arena;
    const rg_tensor *bias = rg_eval_input(all->ev, B), *peepholes = rg_eval_input(all->ev, P);
    int64_t width = all->r->dims[1], hidden = all->r->dims[2], size = all->x->dims[2];
    const double *biases = bias ? rg_tensor_reals(arena, bias) + 2 * width * way
                                : RG_NEW_ARRAY(arena, double, 2 * width);
    rg_gemm_run(&(rg_gemm){all->steps * all->batch,
                           width,
                           size,
                           {all->x, 0, size, 1},
                           {all->w, way * width * size, 1, size},
                           {all->projected, 0, width, 1}});
    return (layer){
        .in = all->ev->in,
        .batch = all->batch,
        .hidden = hidden,
        .width = width,
        .clip = rg_infer_float(all->ev->in, "clip", INFINITY),
        .recurrence = {all->r, way * width * hidden, 1, hidden},
        .input_bias = biases,
        .recurrent_bias = biases + width,
        .peepholes = peepholes ? rg_tensor_reals(arena, peepholes) + 3 * hidden * way : NULL,
        .h = initial_state(all, INITIAL_H, way, hidden),
        .c = initial_state(all, INITIAL_C, way, hidden),
        .gates = new_zeros(arena, all->batch, width),
        .product = new_zeros(arena, all->batch, width),
        .reset = new_zeros(arena, all->batch, hidden),
    };
}

static void store_row(const sequences *all, int index, int64_t row, const rg_tensor *state,
                      int64_t entry)
{
    rg_tensor *output = rg_eval_output(all->ev, index);
    if (output)
        rg_store_reals(output, row * state->dims[1], 1, state->dims[1], row_of(state, entry));
}

/* Entries whose sequence has ended are stepped with the rest, and no longer stored. */
static void advance(const sequences *all, const layer *run, int way, bool reversed, int64_t step)
{
    for (int64_t entry = 0; entry < all->batch; entry++) {
        int64_t left = all->lengths[entry] - 1 - step;
        const double *from =
            row_of(all->projected, input_row(all, reversed && left >= 0 ? left : step, entry));
        for (int64_t i = 0; i < run->width; i++)
            row_of(run->gates, entry)[i] = from[i] + run->input_bias[i];
    }
    const cell *kind = run->in->node->op->detail;
    kind->step(run);
    for (int64_t entry = 0; entry < all->batch; entry++) {
        int64_t left = all->lengths[entry] - 1 - step;
        if (left >= 0)
            store_row(all, Y, output_row(all, reversed ? left : step, way, entry), run->h, entry);
        if (left == 0) {
            store_row(all, Y_H, state_row(all, way, entry), run->h, entry);
            store_row(all, Y_C, state_row(all, way, entry), run->c, entry);
        }
    }
}

static bool read_lengths(sequences *all)
{
    const rg_tensor *given = rg_eval_input(all->ev, LENGTHS);
    all->lengths = RG_NEW_ARRAY(all->ev->in->arena, int64_t, all->batch);
    for (int64_t entry = 0; entry < all->batch; entry++) {
        int64_t length = all->lengths[entry] = given ? rg_tensor_int(given, entry) : all->steps;
        if (length < 0 || length > all->steps)
            return rg_eval_fail(all->ev, "a sequence has length %lld, and there are %lld steps",
                                (long long)length, (long long)all->steps);
        if (length < all->steps && is_quantized(all->ev->in))
            return rg_eval_unsupported(all->ev, "regraft evaluates it only on whole sequences");
    }
    return true;
}

static bool eval_recurrent(rg_eval *ev)
{
    rg_arena *arena = ev->in->arena;
    sequences all = {
        .ev = ev,
        .batch_first = rg_infer_int(ev->in, "layout", 0) != 0,
        .x = as_multiplied(ev->in, arena, rg_tensor_convert(arena, rg_eval_input(ev, X), RG_F64)),
        .w = read_weights(ev, W, W_SCALE),
        .r = read_weights(ev, R, R_SCALE),
    };
    if (!all.w || !all.r)
        return false;
    all.steps = all.x->dims[all.batch_first];
    all.batch = all.x->dims[!all.batch_first];
    all.ways = all.r->dims[0];
    double rows = (double)all.steps * (double)all.batch;
    double products = rg_gemm_steps(RG_F64, all.w->count + all.r->count, 1);
    if (!rg_eval_spend(ev, (double)all.steps + rows * ((double)all.r->dims[1] + products)))
        return false;
    all.projected = new_zeros(arena, all.steps * all.batch, all.r->dims[1]);
    if (!read_lengths(&all))
        return false;

    /* Steps beyond a sequence's end, and the last state of an empty one, are zero. */
    for (int index = Y; index <= Y_C; index++)
        if (rg_eval_output(ev, index))
            rg_accumulator_clear(rg_eval_output(ev, index));
    bool reversed = rg_str_is(rg_infer_string(ev->in, "direction", ""), "reverse");
    for (int way = 0; way < all.ways; way++) {
        layer run = begin_layer(&all, way);
        if (!read_activations(ev, way, run.activations))
            return false;
        for (int64_t step = 0; step < all.steps; step++)
            advance(&all, &run, way, reversed || way == 1, step);
    }
    return true;
}

static const cell rnn = {1, {"Tanh"}, step_rnn};
static const cell gru = {3, {"Sigmoid", "Tanh"}, step_gru};
static const cell lstm = {4, {"Sigmoid", "Tanh", "Tanh"}, step_lstm};
static const cell quantized_lstm = {
    4, {"Sigmoid", "Tanh", "Tanh"}, step_lstm, .is_quantized = true};

#define RECURRENT \
    .traits = RG_PURE | RG_HEAVY, .since = 7, .infer = infer_recurrent, .eval = eval_recurrent

const rg_op rg_recurrent_ops[] = {
    {"RNN", RECURRENT, .detail = &rnn},
    {"GRU", RECURRENT, .detail = &gru},
    {"LSTM", RECURRENT, .detail = &lstm},
    {"DynamicQuantizeLSTM", "com.microsoft", RG_PURE | RG_HEAVY | RG_QUANTIZATION | RG_RANKS,
     .infer = infer_recurrent, .eval = eval_recurrent, .needs_all_outputs = has_lengths,
     .detail = &quantized_lstm},
    {0},
};
