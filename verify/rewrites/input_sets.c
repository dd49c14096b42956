#include "verify/rewrites/input_sets.h"

#include <math.h>

#include "ir/print.h"
#include "ops/interpreter/fact_check.h"

enum { SEQUENCE_LENGTH = 3, MOST_BOUNDS = 16, SIDES = 4, ENOUGH_ELEMENTS = 24, MOST_REPEATS = 8 };

/* The most telling come first, since a costly check stops early. */
const rg_input_set rg_input_sets[] = {
    {RG_AIM_ANYTHING, RG_SIZES_RISING, {1, 9, RG_PAD_RIGHT}},
    {RG_AIM_ANYTHING, RG_SIZES_FALLING, {4, 1000, RG_PAD_LEFT, "larger numbers"}},
    {RG_AIM_ARITHMETIC,
     RG_SIZES_RISING,
     {1, 9, RG_PAD_RIGHT, "positive numbers", .is_positive = true}},
    {RG_AIM_ANYTHING, RG_SIZES_ONE, {1, 9, RG_PAD_NOTHING}},
    {RG_AIM_ARITHMETIC,
     RG_SIZES_RISING,
     {1, 2, RG_PAD_NOTHING, "a NaN in each input", .has_nan = true}},
    {RG_AIM_ARITHMETIC, RG_SIZES_RISING, {0.02, 2, RG_PAD_LEFT, "small numbers"}},
    {RG_AIM_ARITHMETIC, RG_SIZES_FALLING, {2, 30, RG_PAD_RIGHT}},
    {RG_AIM_BOUNDS, RG_SIZES_RISING, {1, INT64_MAX, RG_PAD_RIGHT}},
    {RG_AIM_INFINITY, RG_SIZES_RISING, {1, 9, RG_PAD_NOTHING, "infinities"}},
    {RG_AIM_MASKS, RG_SIZES_RISING, {1, 9, RG_PAD_RIGHT, "-inf in masks"}},
    {RG_AIM_ANYTHING, RG_SIZES_LONG, {1, 9, RG_PAD_RIGHT}},
    {RG_AIM_ANYTHING, RG_SIZES_FOLLOWERS_ONE, {1, 9, RG_PAD_RIGHT}},
    {RG_AIM_ANYTHING, RG_SIZES_LEADERS_ONE, {1, 9, RG_PAD_RIGHT}},
    {RG_AIM_OVERFLOW, RG_SIZES_RISING, {1, 9, RG_PAD_NOTHING, "very large numbers"}},
};

const size_t rg_input_set_count = RG_COUNT(rg_input_sets);

/* ---- What the two sides do ---- */

static bool compares(const rg_node *node)
{
    static const char *const names[] = {
        "Clip",    "Min",         "Max",    "Equal",          "Less",
        "Greater", "LessOrEqual", "Shrink", "GreaterOrEqual", "ThresholdedRelu"};
    for (size_t i = 0; i < RG_COUNT(names); i++)
        if (rg_node_is(node, names[i]))
            return true;
    return false;
}

static void add_bound(rg_arena *arena, rg_set_maker *set_maker, double bound)
{
    for (size_t i = 0; i < set_maker->bounds.count; i++)
        if (set_maker->bounds.items[i] == bound)
            return;
    if (fabs(bound) < 0x1p62 && set_maker->bounds.count < MOST_BOUNDS)
        rg_vec_push(arena, &set_maker->bounds, bound);
}

static void note_bounds(rg_arena *arena, rg_set_maker *set_maker, const rg_node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        const rg_tensor *tensor = node->inputs[i].value ? node->inputs[i].value->initializer : NULL;
        if (tensor && tensor->count && rg_dtype_is_number(tensor->dtype))
            add_bound(arena, set_maker, rg_tensor_real(tensor, 0));
    }
    for (size_t i = 0; i < node->attrs.count; i++)
        if (node->attrs.items[i].kind == RG_ATTR_FLOAT)
            add_bound(arena, set_maker, node->attrs.items[i].f);
}

/* Whether the value is added to the scores of an attention, as a mask is. */
static bool shifts_scores(const rg_value *value)
{
    RG_EACH_USE (use, value) {
        const rg_node *user = use->user;
        const rg_port *port =
            user ? rg_schema_input(user->schema, (int)(use - user->inputs)) : NULL;
        if (port && (rg_streq(port->name, "attn_mask") || rg_streq(port->name, "attention_bias")))
            return true;
        if (user && rg_node_is(user, "Softmax") && value->producer)
            return true;
        if (user && (rg_node_is(user, "Add") || (rg_node_is(user, "Cast") && value->producer)) &&
            user->outputs[0] && shifts_scores(user->outputs[0]))
            return true;
    }
    return false;
}

static void survey(rg_arena *arena, rg_set_maker *set_maker, const rg_model *model)
{
    RG_EACH_NODE (node, model->graph) {
        set_maker->computes |= !rg_node_has(node, RG_MOVES_DATA);
        set_maker->mixes |= !rg_node_has(node, RG_MOVES_DATA | RG_ELEMENTWISE);
        if (compares(node))
            note_bounds(arena, set_maker, node);
    }
}

rg_set_maker rg_set_maker_new(rg_arena *arena, const rg_model *before, const rg_model *after)
{
    rg_set_maker set_maker = {rg_ladder_of(arena, before), rg_roles_find(arena, before)};
    add_bound(arena, &set_maker, 0);
    survey(arena, &set_maker, before);
    survey(arena, &set_maker, after);
    for (size_t i = 0; i < before->graph->inputs.count; i++)
        set_maker.has_masks |= shifts_scores(before->graph->inputs.items[i]);
    return set_maker;
}

/* A rule that fires without knowing a type claims to hold for any that its nodes take. */
static rg_dtype dtype_for(const rg_value *input)
{
    const rg_node *reader = input->uses ? input->uses->user : NULL;
    if (input->fact.type.dtype || !reader)
        return input->fact.type.dtype ? input->fact.type.dtype : RG_F32;

    const rg_port *port = rg_schema_input(reader->schema, (int)(input->uses - reader->inputs));
    for (int i = 0; port->group >= 0 && i < reader->input_count; i++) {
        const rg_value *other = reader->inputs[i].value;
        if (other && other->fact.type.dtype &&
            rg_schema_input(reader->schema, i)->group == port->group)
            return other->fact.type.dtype;
    }
    return port->dtypes & rg_dtypes_of(RG_F32) || !port->dtypes
               ? RG_F32
               : (rg_dtype)__builtin_ctzll(port->dtypes);
}

const rg_value *rg_set_maker_obstacle(const rg_set_maker *set_maker)
{
    const rg_values *inputs = &set_maker->ladder.model->graph->inputs;
    for (size_t i = 0; i < inputs->count; i++) {
        rg_dtype dtype = dtype_for(inputs->items[i]);
        if (inputs->items[i]->fact.type.kind == RG_KIND_OTHER ||
            !(rg_dtype_is_number(dtype) || dtype == RG_STRING))
            return inputs->items[i];
    }
    return NULL;
}

/* Which infinities in a sum meet and cancel depends on its order, which a rule may change. */
bool rg_set_maker_needs(const rg_set_maker *set_maker, const rg_input_set *set)
{
    if (set_maker->only_finite && (set->aim == RG_AIM_INFINITY || set->style.has_nan))
        return false;
    return rg_ladder_needs(&set_maker->ladder, set->sizing) &&
           (set->aim == RG_AIM_ANYTHING || set_maker->computes) &&
           (set->aim != RG_AIM_MASKS || set_maker->has_masks) &&
           ((set->aim != RG_AIM_INFINITY && set->aim != RG_AIM_OVERFLOW) || !set_maker->mixes);
}

int rg_input_set_repeats(const rg_set_maker *set_maker, const rg_input_set *set,
                         const rg_binding *binding)
{
    const rg_model *model = set_maker->ladder.model;
    int64_t largest = 0;
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        int64_t count;
        if (rg_element_count(rg_binding_dims(binding, model->arena, model->graph->inputs.items[i]),
                             &count))
            largest = rg_max(largest, count);
    }
    if (!largest || rg_sizing_has_ones(set->sizing))
        return 1;
    if (set->aim == RG_AIM_BOUNDS)
        return (int)((SIDES * (int64_t)set_maker->bounds.count - 1) / largest + 1);
    return (int)rg_min((ENOUGH_ELEMENTS - 1) / largest + 1, MOST_REPEATS);
}

/* ---- Feeds ---- */

typedef struct maker {
    rg_arena *arena;
    const rg_set_maker *set_maker;
    const rg_input_set *set;
    int repeat;
    rg_input_set_feed feed;
} maker;

static int64_t index_bound(const maker *m, const rg_role *role)
{
    int64_t least = role->bounds.count ? INT64_MAX : 1;
    for (size_t i = 0; i < role->bounds.count; i++) {
        rg_dim bound = rg_binding_evaluate(&m->feed.binding, role->bounds.items[i]);
        least = rg_min(least, rg_dim_is_number(bound) ? bound.number : 1);
    }
    return rg_max(least, 1);
}

/* Elements take turns to lie below, on and above each bound, or to stay as they are. */
static void seek_bounds(maker *m, rg_tensor *tensor)
{
    double unit = rg_dtype_is_float(tensor->dtype) ? 0 : 1;
    for (int64_t i = 0; i < tensor->count; i++) {
        size_t turn = (size_t)(m->repeat * tensor->count + i);
        double bound = m->set_maker->bounds.items[turn / SIDES % m->set_maker->bounds.count];
        double reach = bound == 0 ? 1 : fabs(bound) / 2;
        double step = unit + rg_random_uniform(&m->feed.drawer.random, 0, reach);
        double number = bound + ((double)(turn % SIDES) - 1) * step;
        if (turn % SIDES < SIDES - 1 && isfinite(rg_round_to(tensor->dtype, number)))
            rg_tensor_set_real(tensor, i, number);
    }
}

static void add_infinities(maker *m, rg_tensor *tensor)
{
    int64_t first = rg_random_below(&m->feed.drawer.random, rg_max(tensor->count, 1));
    for (int64_t i = 0; i < rg_min(tensor->count, 2); i++)
        rg_tensor_set_real(tensor, (first + i) % tensor->count,
                           (i + m->repeat) % 2 ? -INFINITY : INFINITY);
}

/* Of both signs, and enough to overflow an f32 exponential, an f64 one, and a square. */
static void enlarge(maker *m, rg_tensor *tensor)
{
    const double sizes[] = {100, 1000, 4 * sqrt(rg_dtype_largest(tensor->dtype))};
    size_t turn = (size_t)rg_random_below(&m->feed.drawer.random, 2 * RG_COUNT(sizes));
    for (int64_t i = 0; i < tensor->count; i++, turn++)
        rg_tensor_set_real(tensor, i, sizes[turn % RG_COUNT(sizes)] * (turn % 2 ? -1 : 1));
}

/* The last key of every row is hidden, and in the first row all are. */
static void hide_keys(rg_tensor *mask)
{
    int64_t length = mask->rank ? mask->dims[mask->rank - 1] : 1;
    for (int64_t i = 0; i < mask->count; i++)
        if (i < length || (length > 1 && i % length == length - 1))
            rg_tensor_set_real(mask, i, -INFINITY);
}

static const rg_tensor *make_tensor(maker *m, const rg_value *input)
{
    const rg_binding *binding = &m->feed.binding;
    const rg_role *role = &m->set_maker->roles[input->id];
    rg_tensor *tensor =
        rg_tensor_new(m->arena, dtype_for(input), rg_binding_dims(binding, m->arena, input));
    rg_draw(&m->feed.drawer, tensor, role->kind, index_bound(m, role));
    rg_aim aim = role->kind == RG_USE_DATA ? m->set->aim : RG_AIM_ANYTHING;
    if (aim == RG_AIM_BOUNDS && rg_dtype_is_number(tensor->dtype) && tensor->dtype != RG_BOOL)
        seek_bounds(m, tensor);
    if (aim == RG_AIM_INFINITY && rg_dtype_is_arithmetic_float(tensor->dtype))
        add_infinities(m, tensor);
    if (aim == RG_AIM_OVERFLOW && rg_dtype_is_arithmetic_float(tensor->dtype))
        enlarge(m, tensor);
    if (m->set->aim == RG_AIM_MASKS && rg_dtype_is_arithmetic_float(tensor->dtype) &&
        shifts_scores(input))
        hide_keys(tensor);

    for (int64_t i = 0; input->fact.contents && i < tensor->count; i++) {
        rg_dim known = rg_binding_evaluate(binding, input->fact.contents[i]);
        if (rg_dim_is_number(known))
            rg_tensor_set_int(tensor, i, known.number);
    }
    return tensor;
}

static rg_datum make_input(maker *m, const rg_value *input)
{
    rg_kind kind = input->fact.type.kind;
    if (kind != RG_KIND_SEQUENCE && kind != RG_KIND_OPTIONAL_SEQUENCE)
        return rg_datum_of(make_tensor(m, input));
    const rg_tensor **items = RG_NEW_ARRAY(m->arena, const rg_tensor *, SEQUENCE_LENGTH);
    for (int i = 0; i < SEQUENCE_LENGTH; i++)
        items[i] = make_tensor(m, input);
    return (rg_datum){RG_DATUM_SEQUENCE, .items = items, SEQUENCE_LENGTH, items[0]->dtype};
}

rg_input_set_feed rg_input_set_draw(rg_arena *arena, const rg_set_maker *set_maker,
                                    const rg_input_set *set, rg_binding binding, int repeat)
{
    int64_t seed[] = {set - rg_input_sets, binding.attempt, repeat};
    bool is_tame = binding.attempt % 4 >= 2; /* it may be the integers that are rejected */
    rg_drawer drawer = {set->style, {rg_hash(seed, sizeof seed, 0)}, is_tame, binding.attempt};
    drawer.style.is_positive |= !set_maker->computes; /* as good, and quicker to draw */
    maker m = {arena, set_maker, set, repeat, {NULL, binding, drawer}};
    const rg_values *inputs = &set_maker->ladder.model->graph->inputs;
    rg_datum *data = RG_NEW_ARRAY(arena, rg_datum, inputs->count);
    for (size_t i = 0; i < inputs->count; i++)
        data[i] = make_input(&m, inputs->items[i]);
    m.feed.data = data;
    return m.feed;
}

void rg_input_set_describe(rg_text *text, const rg_input_set_feed *feed)
{
    const rg_values *inputs = &feed->binding.ladder->model->graph->inputs;
    for (size_t i = 0; i < inputs->count; i++) {
        rg_text_printf(text, "\ninput '%s': %s", rg_escape(text->arena, inputs->items[i]->name),
                       rg_datum_describe(text->arena, feed->data[i]));
        if (feed->data[i].tensor) {
            rg_text_add(text, " = ");
            rg_print_tensor(text, feed->data[i].tensor);
        }
    }
    rg_text list = {.arena = text->arena};
    rg_binding_describe(&feed->binding, &list);
    rg_drawer_describe(&feed->drawer, &list);
    if (list.length)
        rg_text_printf(text, "\nwith %s", rg_text_string(&list));
}
