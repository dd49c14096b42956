#include "ops/interpreter/deferred.h"

#include "base/simd.h"
#include "ops/geometry/view.h"
#include "ops/kernels/formula.h"

enum { DEEPEST = 6, SHORTEST_ROW = 16 };

static bool is_large(const rg_tensor *tensor)
{
    return tensor->count >= RG_LEAST_DEFERRED;
}

/* What was read from a file lasts as long as the model does, and so does what is deferred. */
static bool can_build_on(const rg_tensor *tensor)
{
    return tensor && rg_dtype_is_number(tensor->dtype) && rg_dtype_bits(tensor->dtype) % 8 == 0 &&
           (tensor->recipe ? tensor->recipe->depth < DEEPEST : tensor->origin != NULL);
}

/* `recipe` has its `read`, and starts a larger struct in the same arena. */
static const rg_tensor *defer(rg_arena *arena, rg_recipe *recipe, const rg_tensor *const *sources,
                              int count, rg_dtype dtype, rg_ints dims)
{
    recipe->sources = RG_COPY_ARRAY(arena, const rg_tensor *, sources, count);
    recipe->source_count = count;
    for (int i = 0; i < count; i++)
        if (sources[i]->recipe)
            recipe->depth = (int)rg_max(recipe->depth, sources[i]->recipe->depth + 1);

    rg_tensor header = {.dtype = dtype, .recipe = recipe};
    rg_element_count(dims, &header.count);
    const rg_tensor *tensor = rg_tensor_view(arena, &header, dims);
    return is_large(tensor) ? tensor : rg_tensor_copy(arena, tensor);
}

static bool output_dims(rg_infer *in, int index, rg_ints *dims)
{
    rg_shape shape = in->outputs[index].type.shape;
    return rg_shape_static_count(shape) > 0 && rg_shape_to_ints(in->arena, shape, dims);
}

/* ---- Views ---- */

typedef struct viewed {
    rg_recipe recipe;
    rg_view view;
} viewed;

static void read_viewed(const rg_tensor *tensor, int64_t start, int64_t count, void *to)
{
    const viewed *v = (const viewed *)tensor->recipe;
    rg_view_read(&v->view, v->recipe.sources[0], start, count, to);
}

const rg_tensor *rg_deferred_source(const rg_tensor *tensor)
{
    while (tensor->recipe && tensor->recipe->read == read_viewed)
        tensor = tensor->recipe->sources[0];
    return tensor;
}

static bool defer_views(rg_arena *arena, rg_infer *in, const rg_tensor *source,
                        const rg_tensor **outputs)
{
    const rg_view *views = can_build_on(source) && is_large(source) ? rg_output_views(in) : NULL;
    for (int i = 0; views && i < in->node->output_count; i++) {
        rg_ints dims;
        if (!rg_infer_has_output(in, i) || !output_dims(in, i, &dims))
            return false;
        viewed *v = RG_NEW(arena, viewed);
        *v = (viewed){{read_viewed}, rg_view_merged(&views[i])};
        if (source->recipe && v->view.strides[v->view.rank - 1] != 1)
            return false; /* each element would be computed on its own */
        outputs[i] = defer(arena, &v->recipe, &source, 1, source->dtype, dims);
    }
    return views != NULL;
}

/* ---- Concat ---- */

/* Each source is cut into `rows` equal rows, and a row of the result holds one of each. */
typedef struct joined {
    rg_recipe recipe;
    int64_t rows;
} joined;

static void read_joined(const rg_tensor *tensor, int64_t start, int64_t count, void *to)
{
    const joined *j = (const joined *)tensor->recipe;
    int64_t width = tensor->count / j->rows, row = start / width, skipped = start % width;
    for (char *next = to; count > 0; row++) {
        for (int i = 0; i < j->recipe.source_count && count > 0; i++) {
            const rg_tensor *part = j->recipe.sources[i];
            int64_t length = part->count / j->rows, from = rg_min(skipped, length);
            int64_t taken = rg_min(length - from, count);
            rg_tensor_read(part, row * length + from, taken, next);
            next += (size_t)taken * rg_dtype_size(part->dtype);
            skipped -= from;
            count -= taken;
        }
    }
}

static bool defer_concat(rg_arena *arena, rg_infer *in, const rg_tensor *const *parts,
                         const rg_tensor **output)
{
    int count = in->node->input_count, axis;
    rg_ints dims;
    if (!output_dims(in, 0, &dims) ||
        !rg_infer_axis(in, rg_infer_int(in, "axis", 1), dims.count, &axis))
        return false;
    for (int i = 0; i < count; i++)
        if (!can_build_on(parts[i]) || !is_large(parts[i]) || parts[i]->dtype != parts[0]->dtype ||
            rg_tensor_extent(parts[i], axis, dims.count) < SHORTEST_ROW)
            return false;
    joined *j = RG_NEW(arena, joined);
    *j = (joined){{read_joined}, rg_tensor_extent(parts[0], 0, axis)};
    *output = defer(arena, &j->recipe, parts, count, parts[0]->dtype, dims);
    return true;
}

/* ---- Gather ---- */

/* Each of the source's blocks has `choices` rows of `width`, and the result takes the same from
 * each. */
typedef struct gathered {
    rg_recipe recipe;
    const int64_t *taken;
    int64_t taken_count, choices, width;
} gathered;

static void read_gathered(const rg_tensor *tensor, int64_t start, int64_t count, void *to)
{
    const gathered *g = (const gathered *)tensor->recipe;
    int64_t row = start / g->width, from = start % g->width;
    for (char *next = to; count > 0; row++, from = 0) {
        int64_t source_row = row / g->taken_count * g->choices + g->taken[row % g->taken_count];
        int64_t length = rg_min(g->width - from, count);
        rg_tensor_read(g->recipe.sources[0], source_row * g->width + from, length, next);
        next += (size_t)length * rg_dtype_size(tensor->dtype);
        count -= length;
    }
}

static bool defer_gather(rg_arena *arena, rg_infer *in, const rg_tensor *table,
                         const rg_tensor *indices, const rg_tensor **output)
{
    int axis;
    rg_ints dims;
    if (!can_build_on(table) || !is_large(table) || !output_dims(in, 0, &dims) ||
        !rg_infer_axis(in, rg_infer_int(in, "axis", 0), table->rank, &axis))
        return false;
    int64_t choices = table->dims[axis], width = rg_tensor_extent(table, axis + 1, table->rank);
    if (width < SHORTEST_ROW)
        return false;
    int64_t *taken = RG_NEW_ARRAY(in->arena, int64_t, indices->count);
    rg_load_ints(indices, 0, 1, indices->count, taken);
    for (int64_t i = 0; i < indices->count; i++) {
        taken[i] += taken[i] < 0 ? choices : 0;
        if (taken[i] < 0 || taken[i] >= choices)
            return false;
    }
    gathered *g = RG_NEW(arena, gathered);
    *g = (gathered){.recipe.read = read_gathered,
                    .taken = RG_COPY_ARRAY(arena, int64_t, taken, indices->count),
                    .taken_count = indices->count,
                    .choices = choices,
                    .width = width};
    *output = defer(arena, &g->recipe, &table, 1, table->dtype, dims);
    return true;
}

/* ---- Products of low rank ---- */

/* The factors are in f64. The BLAS is not used, as its sums depend on the shape of the piece. */
typedef struct multiplied {
    rg_recipe recipe;
    const rg_tensor *left, *right;
} multiplied;

RG_WIDE_LOOPS static void multiply_run(const multiplied *m, int64_t row, int64_t column,
                                       int64_t length, double *restrict sums)
{
    int64_t inner = m->right->dims[0], width = m->right->dims[1];
    const double *left = (const double *)m->left->data + row * inner;
    const double *right = (const double *)m->right->data + column;
    memset(sums, 0, (size_t)length * sizeof *sums);
    for (int64_t k = 0; k < inner; k++)
        for (int64_t j = 0; j < length; j++)
            sums[j] += left[k] * right[k * width + j];
}

static void read_multiplied(const rg_tensor *tensor, int64_t start, int64_t count, void *to)
{
    const multiplied *m = (const multiplied *)tensor->recipe;
    rg_tensor output = {.dtype = tensor->dtype, .count = count, .data = to};
    double sums[RG_RUN];
    for (int64_t at = 0, width = m->right->dims[1], length; at < count; at += length) {
        int64_t column = (start + at) % width;
        length = rg_min(RG_RUN, rg_min(width - column, count - at));
        multiply_run(m, (start + at) / width, column, length, sums);
        rg_store_reals(&output, at, 1, length, sums);
    }
}

/* Only where the factors take much less room than the result, and a plain loop is quick enough. */
static bool defer_product(rg_arena *arena, const rg_tensor *left, const rg_tensor *right,
                          rg_dtype dtype, const rg_tensor **output)
{
    enum { HIGHEST_RANK = 128, LEAST_SAVING = 4 };
    if (left->rank != 2 || right->rank != 2 || !left->count || left->dims[1] > HIGHEST_RANK)
        return false;
    rg_ints dims = RG_INTS(left->dims[0], right->dims[1]);
    int64_t count;
    if (!rg_element_count(dims, &count) ||
        count < rg_max(RG_LEAST_DEFERRED, LEAST_SAVING * (left->count + right->count)))
        return false;
    multiplied *m = RG_NEW(arena, multiplied);
    *m = (multiplied){{read_multiplied},
                      rg_tensor_convert(arena, left, RG_F64),
                      rg_tensor_convert(arena, right, RG_F64)};
    *output = defer(arena, &m->recipe, (const rg_tensor *[]){m->left, m->right}, 2, dtype, dims);
    return true;
}

/* ---- Arithmetic ---- */

/* A function of the source and perhaps an operand, in double, rounded to the tensor's type. A large
 * operand is a second source, of the same shape. */
typedef struct calculated {
    rg_recipe recipe;
    rg_fn fn;
    const rg_tensor *operand; /* a small one, in f64 */
    rg_view spread;           /* the operand, broadcast */
    bool operand_is_first;
} calculated;

/* A deferred source is quicker to read all at once. The end of the output is room enough for that,
 * since the results that fill it from the front never overtake what is still to be read. */
static const rg_tensor *stage(const rg_tensor *source, int64_t start, const rg_tensor *output,
                              rg_tensor *staged)
{
    if (!source->recipe || rg_dtype_size(source->dtype) > rg_dtype_size(output->dtype))
        return source;
    *staged = (rg_tensor){.dtype = source->dtype, .count = output->count};
    staged->data = (char *)output->data + rg_tensor_bytes(output) - rg_tensor_bytes(staged);
    rg_tensor_read(source, start, output->count, staged->data);
    return staged;
}

static void read_calculated(const rg_tensor *tensor, int64_t start, int64_t count, void *to)
{
    const calculated *c = (const calculated *)tensor->recipe;
    rg_tensor output = {.dtype = tensor->dtype, .count = count, .data = to}, staged;
    const rg_tensor *source = stage(c->recipe.sources[0], start, &output, &staged);
    double own[RG_RUN], other[RG_RUN], *first = c->operand_is_first ? other : own;
    for (int64_t at = 0; at < count; at += RG_RUN) {
        int64_t length = rg_min(RG_RUN, count - at);
        rg_load_reals(source, source == &staged ? at : start + at, 1, length, own);
        if (c->operand)
            rg_view_read(&c->spread, c->operand, start + at, length, other);
        else if (c->recipe.source_count == 2)
            rg_load_reals(c->recipe.sources[1], start + at, 1, length, other);
        if (c->operand || c->recipe.source_count == 2)
            rg_apply_reals((rg_formula){c->fn}, first, first == own ? other : own, length);
        rg_store_reals(&output, at, 1, length, first);
    }
}

const rg_tensor *rg_deferred_round(rg_arena *arena, const rg_tensor *tensor, rg_dtype dtype)
{
    if (tensor->dtype == dtype)
        return tensor;
    if (tensor->dtype == RG_F64 && tensor->recipe && tensor->recipe->read == read_calculated) {
        rg_tensor *rounded = RG_COPY_ARRAY(arena, rg_tensor, tensor, 1);
        rounded->dtype = dtype;
        return rounded;
    }
    calculated *c = RG_NEW(arena, calculated);
    c->recipe.read = read_calculated;
    return defer(arena, &c->recipe, &tensor, 1, dtype, rg_tensor_dims(tensor));
}

static bool is_float_weight(const rg_tensor *tensor)
{
    return can_build_on(tensor) && is_large(tensor) && rg_dtype_is_arithmetic_float(tensor->dtype);
}

static rg_view spread_over(rg_ints dims, const rg_tensor *operand)
{
    rg_view own = rg_view_whole(rg_tensor_dims(operand)), spread = rg_view_whole(dims);
    for (int axis = 0, at = own.rank - dims.count; axis < dims.count; axis++, at++)
        spread.strides[axis] = at < 0 || own.dims[at] == 1 ? 0 : own.strides[at];
    return rg_view_merged(&spread);
}

static bool defer_binary(rg_arena *arena, rg_infer *in, rg_fn fn, const rg_tensor *const *inputs,
                         rg_dtype dtype, const rg_tensor **output)
{
    bool operand_is_first = is_large(inputs[1]);
    const rg_tensor *weight = inputs[operand_is_first], *operand = inputs[!operand_is_first];
    rg_ints dims;
    if (!is_float_weight(weight) || !output_dims(in, 0, &dims) ||
        rg_shape_static_count(in->outputs[0].type.shape) != weight->count ||
        (is_large(operand) && !(is_float_weight(operand) && operand->count == weight->count)))
        return false;
    calculated *c = RG_NEW(arena, calculated);
    *c = (calculated){
        .recipe.read = read_calculated, .fn = fn, .operand_is_first = operand_is_first};
    if (!is_large(operand)) {
        c->operand = rg_tensor_convert(arena, operand, RG_F64);
        c->spread = spread_over(dims, operand);
    }
    const rg_tensor *sources[] = {weight, operand};
    *output = defer(arena, &c->recipe, sources, is_large(operand) ? 2 : 1, dtype, dims);
    return true;
}

static bool defer_arithmetic(rg_arena *arena, rg_infer *in, const rg_tensor *const *inputs,
                             bool widen, const rg_tensor **output)
{
    static const struct {
        const char *name;
        rg_fn fn;
    } signs[] = {{"Add", RG_FN_ADD}, {"Sub", RG_FN_SUB}, {"Mul", RG_FN_MUL}, {"Div", RG_FN_DIV}};

    if (!rg_dtype_is_arithmetic_float(in->outputs[0].type.dtype))
        return false;
    rg_dtype dtype = widen ? RG_F64 : in->outputs[0].type.dtype;
    for (size_t i = 0; i < RG_COUNT(signs); i++)
        if (rg_node_is(in->node, signs[i].name))
            return defer_binary(arena, in, signs[i].fn, inputs, dtype, output);
    if (rg_node_is(in->node, "MatMul"))
        return defer_product(arena, inputs[0], inputs[1], dtype, output);
    if (!rg_node_is(in->node, "Cast") || !is_float_weight(inputs[0]))
        return false;
    *output = rg_deferred_round(arena, inputs[0], dtype);
    return true;
}

static bool defer_moves(rg_arena *arena, rg_infer *in, const rg_tensor *const *inputs,
                        const rg_tensor **outputs)
{
    if (rg_node_is(in->node, "Concat"))
        return defer_concat(arena, in, inputs, outputs);
    return defer_views(arena, in, inputs[0], outputs) ||
           (rg_node_is(in->node, "Gather") &&
            defer_gather(arena, in, inputs[0], inputs[1], outputs));
}

const rg_tensor **rg_defer_node(const rg_node *node, const rg_tensor *const *inputs, bool widen,
                                rg_arena *scratch)
{
    bool any_large = rg_node_is(node, "MatMul"); /* whose result may be */
    for (int i = 0; i < node->input_count; i++)
        any_large |= inputs[i] && is_large(inputs[i]);
    if (!any_large)
        return NULL;

    rg_error ignored;
    rg_infer in = rg_infer_begin(node, scratch, &ignored);
    rg_arena *arena = node->graph->model->arena;
    const rg_tensor **outputs = RG_NEW_ARRAY(scratch, const rg_tensor *, node->output_count);
    bool deferred =
        rg_infer_run(&in) &&
        (rg_node_has(node, RG_MOVES_DATA) ? defer_moves(arena, &in, inputs, outputs)
                                          : defer_arithmetic(arena, &in, inputs, widen, outputs));
    return deferred ? outputs : NULL;
}
