#include "verify/rewrites/binding.h"

#include <math.h>

#include "ops/infer.h"
#include "verify/inputs/draw.h"
#include "verify/inputs/least_size.h"

enum { MOST_SIZES = 32, ATTEMPTS_PER_UNIT = 3, PRODUCTS_PER_ELEMENT = 32 };

/* ---- Numbers ---- */

void rg_numbers_add(rg_arena *arena, rg_numbers *numbers, int64_t number)
{
    size_t at = 0;
    while (at < numbers->count && numbers->items[at] < number)
        at++;
    if (at < numbers->count && numbers->items[at] == number)
        return;
    rg_vec_push(arena, numbers, number);
    memmove(&numbers->items[at + 1], &numbers->items[at],
            (numbers->count - 1 - at) * sizeof number);
    numbers->items[at] = number;
}

static rg_shape contents_of(const rg_value *value)
{
    rg_fact fact = value->fact;
    return (rg_shape){fact.contents ? (int)rg_shape_static_count(fact.type.shape) : 0,
                      (rg_dim *)fact.contents};
}

static rg_dim one(void *unused, rg_dim symbol)
{
    (void)unused, (void)symbol;
    return rg_dim_of(1);
}

/* Of 64*batch, the size is 64. */
static void add_sizes(const rg_model *model, rg_numbers *sizes, rg_shape list)
{
    for (int i = 0; i < list.rank && sizes->count < MOST_SIZES; i++) {
        rg_dim dim = rg_dim_substitute(model->dims, list.dims[i], one, NULL);
        int64_t number = rg_dim_is_number(dim) ? dim.number : 0;
        if (number > -INT32_MAX && number < INT32_MAX && (number > 1 || number < -1))
            rg_numbers_add(model->arena, sizes, number < 0 ? -number : number);
    }
}

rg_numbers rg_model_sizes(rg_arena *arena, const rg_model *model)
{
    rg_values values = rg_model_values(arena, model);
    rg_numbers sizes = {0};
    for (size_t i = 0; i < values.count; i++)
        add_sizes(model, &sizes, values.items[i]->fact.type.shape);
    RG_EACH_NODE (node, model->graph) {
        for (size_t i = 0; i < node->attrs.count; i++) {
            const rg_attr *attr = &node->attrs.items[i];
            if (attr->kind == RG_ATTR_INT && rg_attr_may_hold_sizes(attr->name))
                add_sizes(model, &sizes, (rg_shape){1, (rg_dim[]){rg_dim_of(attr->i)}});
        }
    }
    for (size_t i = 0; i < values.count; i++)
        add_sizes(model, &sizes, contents_of(values.items[i]));
    return sizes;
}

/* ---- The ladder ---- */

static size_t index_of(const rg_ladder *ladder, rg_dim symbol)
{
    size_t at = 0;
    while (at < ladder->symbols.count && !rg_dim_equal(ladder->symbols.items[at], symbol))
        at++;
    return at;
}

static rg_dim note_symbol(void *context, rg_dim symbol)
{
    rg_ladder *ladder = context;
    if (index_of(ladder, symbol) == ladder->symbols.count)
        rg_vec_push(ladder->model->arena, &ladder->symbols, symbol);
    return symbol;
}

static void note_symbols(rg_ladder *ladder, rg_shape list)
{
    rg_dims *dims = ladder->model->dims;
    for (int i = 0; i < list.rank; i++)
        rg_dim_substitute(dims, rg_dim_resolve(dims, list.dims[i]), note_symbol, ladder);
}

/* The furthest start or end with which the symbol's axis is sliced, or 0. */
static int64_t furthest_cut(const rg_ladder *ladder, rg_dim symbol)
{
    rg_arena *arena = ladder->model->arena;
    rg_numbers cuts = {0};
    RG_EACH_NODE (node, ladder->model->graph) {
        if (!rg_node_is(node, "Slice") || node->is_invalid || !rg_node_output(node, 0))
            continue;
        rg_error ignored;
        rg_infer in = rg_infer_begin(node, arena, &ignored);
        rg_shape whole = rg_infer_shape(&in, 0), part = node->outputs[0]->fact.type.shape;
        for (int i = 0; whole.rank == part.rank && i < whole.rank; i++) {
            if (rg_dim_equal(whole.dims[i], symbol) && !rg_dim_equal(part.dims[i], symbol)) {
                add_sizes(ladder->model, &cuts, rg_infer_dims(&in, "starts"));
                add_sizes(ladder->model, &cuts, rg_infer_dims(&in, "ends"));
            }
        }
    }
    return cuts.count ? rg_vec_last(&cuts) : 0;
}

/* Of two dimensions that are broadcast together, a lone symbol follows a number or an earlier one.
 */
static void pair_dims(rg_ladder *ladder, rg_dim a, rg_dim b)
{
    size_t count = ladder->symbols.count, at = index_of(ladder, a);
    bool leads = rg_dim_is_number(b) ? b.number != 1 : index_of(ladder, b) < at;
    if (at < count && leads && !rg_dim_is_number(ladder->leaders[at]))
        ladder->leaders[at] = b;
}

static void pair_shapes(rg_ladder *ladder, rg_shape a, rg_shape b)
{
    for (int i = 1; i <= a.rank && i <= b.rank; i++) {
        pair_dims(ladder, a.dims[a.rank - i], b.dims[b.rank - i]);
        pair_dims(ladder, b.dims[b.rank - i], a.dims[a.rank - i]);
    }
}

/* A Reshape of [seq, batch] to [64, batch] holds only if seq is 64, unless it is empty. */
static void balance_counts(rg_ladder *ladder, const rg_value *input, const rg_value *output)
{
    rg_dims *dims = ladder->model->dims;
    rg_dim given = rg_shape_count(dims, input->fact.type.shape);
    rg_dim wanted = rg_shape_count(dims, output->fact.type.shape);
    for (size_t i = 0; i < ladder->symbols.count && !rg_dim_equal(given, wanted); i++) {
        rg_dim symbol = ladder->symbols.items[i];
        rg_dim size = rg_dim_floor_div(dims, rg_dim_mul(dims, wanted, symbol), given);
        if (rg_dim_is_number(size) && size.number > 0)
            ladder->leaders[i] = size;
    }
}

/* A MatMul's batch axes, or those before the one that a Concat joins. */
static rg_shape leading_axes(const rg_node *node, const rg_value *operand)
{
    rg_shape shape = operand->fact.type.shape;
    const rg_attr *axis = rg_node_attr(node, "axis");
    int64_t end = axis ? axis->i : -2;
    end = end < 0 ? end + shape.rank : end;
    return rg_shape_slice(shape, 0, (int)rg_max(rg_min(end, shape.rank), 0));
}

static void find_leaders(rg_ladder *ladder, const rg_node *node)
{
    if (rg_node_is(node, "Reshape") && !node->is_invalid && node->outputs[0])
        balance_counts(ladder, node->inputs[0].value, node->outputs[0]);
    for (int i = 0; i < node->input_count; i++) {
        for (int j = 0; j < i; j++) {
            const rg_value *a = node->inputs[j].value, *b = node->inputs[i].value;
            if (a && b && rg_node_has(node, RG_ELEMENTWISE))
                pair_shapes(ladder, a->fact.type.shape, b->fact.type.shape);
            else if (a && b && rg_node_is(node, "Expand"))
                pair_shapes(ladder, a->fact.type.shape, contents_of(b));
            else if (a && b && (rg_node_is(node, "MatMul") || rg_node_is(node, "Concat")))
                pair_shapes(ladder, leading_axes(node, a), leading_axes(node, b));
        }
    }
}

rg_ladder rg_ladder_of(rg_arena *arena, const rg_model *model)
{
    rg_ladder ladder = {model, rg_model_values(arena, model),
                        .units = rg_model_sizes(arena, model)};
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        note_symbols(&ladder, model->graph->inputs.items[i]->fact.type.shape);
        note_symbols(&ladder, contents_of(model->graph->inputs.items[i]));
    }
    ladder.cuts = RG_NEW_ARRAY(arena, int64_t, ladder.symbols.count);
    ladder.scales = RG_NEW_ARRAY(arena, int64_t, ladder.symbols.count);
    for (size_t i = 0; i < ladder.symbols.count; i++) {
        ladder.cuts[i] = furthest_cut(&ladder, ladder.symbols.items[i]);
        ladder.scales[i] = rg_least_size(model, ladder.values, ladder.symbols.items[i]);
    }
    ladder.leaders = RG_NEW_ARRAY(arena, rg_dim, ladder.symbols.count);
    RG_EACH_NODE (node, model->graph)
        find_leaders(&ladder, node);

    static const int64_t usual_units[] = {1, 2, 4, 6, 16};
    for (size_t i = 0; i < RG_COUNT(usual_units); i++)
        rg_numbers_add(arena, &ladder.units, usual_units[i]);
    ladder.attempt_count = ATTEMPTS_PER_UNIT * (int)ladder.units.count;
    return ladder;
}

bool rg_ladder_needs(const rg_ladder *ladder, rg_sizing sizing)
{
    for (size_t i = 0; i < ladder->symbols.count; i++) {
        rg_dim leader = ladder->leaders[i];
        if (sizing == RG_SIZES_ONE || (sizing == RG_SIZES_LONG && ladder->cuts[i]) ||
            (sizing == RG_SIZES_FOLLOWERS_ONE && rg_dim_is_known(leader)) ||
            (sizing == RG_SIZES_LEADERS_ONE && leader.kind == RG_DIM_SYMBOLIC))
            return true;
    }
    return sizing == RG_SIZES_RISING || sizing == RG_SIZES_FALLING;
}

/* ---- Sizes ---- */

/* Each unit has three attempts: distinct multiples of it, one multiple for all, and itself. */
static int64_t size_at(const rg_binding *binding, size_t index)
{
    static const int64_t rising[] = {2, 3, 5, 4, 7}, falling[] = {3, 7, 2, 5, 4};
    const int64_t *multiples = binding->sizing == RG_SIZES_FALLING ? falling : rising;
    int64_t unit = binding->ladder->units.items[binding->attempt / ATTEMPTS_PER_UNIT];
    if (binding->sizing == RG_SIZES_ONE || (binding->attempt % ATTEMPTS_PER_UNIT == 2 && unit > 1))
        return unit;
    return unit * multiples[binding->attempt % ATTEMPTS_PER_UNIT ? 1 : index % RG_COUNT(rising)];
}

static rg_dim size_of_symbol(void *context, rg_dim symbol)
{
    const rg_binding *binding = context;
    const rg_ladder *ladder = binding->ladder;
    size_t index = index_of(ladder, symbol);
    if (index == ladder->symbols.count)
        return RG_UNKNOWN_DIM;
    rg_dim leader = ladder->leaders[index];
    bool follows = rg_dim_is_known(leader);
    if (binding->sizing == (follows ? RG_SIZES_FOLLOWERS_ONE : RG_SIZES_LEADERS_ONE))
        return rg_dim_of(1);
    if (follows && binding->sizing == RG_SIZES_LEADERS_ONE && !rg_dim_is_number(leader))
        return rg_dim_of(size_at(binding, 0));
    if (follows && binding->sizing != RG_SIZES_ONE)
        return rg_dim_is_number(leader) ? leader : size_of_symbol(context, leader);
    int64_t extra = binding->sizing == RG_SIZES_LONG ? ladder->cuts[index] : 0;
    int64_t scale = binding->attempt < ATTEMPTS_PER_UNIT ? ladder->scales[index] : 1;
    return rg_dim_of(size_at(binding, index) * scale + extra);
}

rg_dim rg_binding_evaluate(const rg_binding *binding, rg_dim dim)
{
    rg_dims *dims = binding->ladder->model->dims;
    if (dim.kind != RG_DIM_SYMBOLIC)
        return dim;
    return rg_dim_substitute(dims, rg_dim_resolve(dims, dim), size_of_symbol, (void *)binding);
}

/* Of the value, or of what is made from it. */
static rg_shape first_known_shape(const rg_value *value)
{
    while (!rg_shape_has_rank(value->fact.type.shape) && value->uses && value->uses->user &&
           rg_node_output(value->uses->user, 0))
        value = value->uses->user->outputs[0];
    return value->fact.type.shape;
}

rg_ints rg_binding_dims(const rg_binding *binding, rg_arena *arena, const rg_value *input)
{
    static const int ranks[] = {3, 2, 4, 1};
    rg_shape shape = binding->attempt % ATTEMPTS_PER_UNIT == 1 ? first_known_shape(input)
                                                               : input->fact.type.shape;
    if (!rg_shape_has_rank(shape)) {
        int rank = ranks[(binding->attempt + binding->sizing) % RG_COUNT(ranks)];
        shape = rg_shape_new(arena, (int)rg_max(rank, input->fact.least_rank));
    }
    int64_t *dims = RG_NEW_ARRAY(arena, int64_t, shape.rank);
    for (int i = 0; i < shape.rank; i++) {
        rg_dim dim = rg_binding_evaluate(binding, shape.dims[i]);
        dims[i] = rg_dim_is_number(dim) ? dim.number : size_at(binding, (size_t)(shape.rank - i));
    }
    return (rg_ints){dims, shape.rank};
}

static rg_dim evaluate_symbol(void *binding, rg_dim symbol)
{
    return rg_binding_evaluate(binding, symbol);
}

/* Evaluating makes a symbol equal what it was found to, but cannot make an operation do so. */
static bool keeps_lessons(const rg_binding *binding)
{
    rg_dims *dims = binding->ladder->model->dims;
    for (size_t i = 0; i < rg_dims_learned_count(dims); i++) {
        rg_lesson lesson = rg_dims_lesson(dims, i);
        rg_dim subject = rg_dim_substitute(dims, lesson.subject, evaluate_symbol, (void *)binding);
        rg_dim value = rg_binding_evaluate(binding, lesson.value);
        if (lesson.kind == RG_LESSON_EQUALS ? rg_dim_differs(dims, subject, value)
                                            : rg_dim_less(dims, subject, value))
            return false;
    }
    return true;
}

bool rg_binding_is_roomy(const rg_binding *binding)
{
    int64_t least = rg_sizing_has_ones(binding->sizing) ? 0 : 1;
    for (size_t i = 0; i < binding->ladder->values.count; i++) {
        rg_shape shape = binding->ladder->values.items[i]->fact.type.shape;
        for (int j = 0; j < shape.rank; j++) {
            rg_dim dim = rg_binding_evaluate(binding, shape.dims[j]);
            if (rg_dim_is_number(dim) && dim.number < least && !rg_dim_is(shape.dims[j], 0))
                return false;
        }
    }
    return keeps_lessons(binding);
}

void rg_binding_describe(const rg_binding *binding, rg_text *list)
{
    for (size_t i = 0; i < binding->ladder->symbols.count; i++) {
        rg_dim symbol = binding->ladder->symbols.items[i];
        if (rg_dim_name(symbol))
            rg_list_add(list, rg_sprintf(list->arena, "%s=%lld",
                                         rg_escape(list->arena, rg_dim_name(symbol)),
                                         (long long)rg_binding_evaluate(binding, symbol).number));
    }
}

/* ---- Cost ---- */

/* An empty axis counts as one element, since kernels still walk along the others. */
static double element_count(const rg_binding *binding, const rg_value *value)
{
    rg_shape shape = value ? value->fact.type.shape : (rg_shape){0};
    double count = value && !rg_shape_has_rank(shape) ? pow((double)size_at(binding, 1), 4) : 1;
    for (int i = 0; i < shape.rank; i++) {
        rg_dim dim = rg_binding_evaluate(binding, shape.dims[i]);
        count *= fmax(fabs((double)(rg_dim_is_number(dim) ? dim.number : size_at(binding, 1))), 1);
    }
    return count;
}

double rg_binding_work(const rg_binding *binding)
{
    double work = 0;
    for (size_t i = 0; i < binding->ladder->values.count; i++)
        work += element_count(binding, binding->ladder->values.items[i]);
    RG_EACH_NODE (node, binding->ladder->model->graph)
        if (rg_node_has(node, RG_HEAVY)) /* exact for two matrices */
            work += sqrt(element_count(binding, rg_node_input(node, 0)) *
                         element_count(binding, rg_node_input(node, 1)) *
                         element_count(binding, rg_node_output(node, 0))) /
                    PRODUCTS_PER_ELEMENT;
    return work;
}

double rg_usual_work(const rg_model *model)
{
    rg_ladder ladder = rg_ladder_of(model->arena, model);
    return rg_binding_work(&(rg_binding){&ladder});
}
