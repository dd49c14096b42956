#include "verify/rewrites/probe.h"

#include <math.h>

#include "ir/print.h"
#include "ops/witness.h"

enum { SEQUENCE_LENGTH = 3, MOST_BOUNDS = 16 };

/* The most telling come first, since a costly check stops early. */
const rg_probe rg_probes[] = {
    {RG_SIZES_RISING, {1, 9, RG_PAD_RIGHT}},
    {RG_SIZES_FALLING, {4, 1000, RG_PAD_LEFT, "larger numbers"}},
    {RG_SIZES_RISING, {1, 9, RG_PAD_RIGHT, "positive numbers", .is_positive = true}, true},
    {RG_SIZES_ONE, {1, 9, RG_PAD_NOTHING}},
    {RG_SIZES_RISING, {1, 2, RG_PAD_NOTHING, "a NaN in each input", .has_nan = true}, true},
    {RG_SIZES_RISING, {0.02, 2, RG_PAD_LEFT, "small numbers"}, true},
    {RG_SIZES_RISING, {1, INT64_MAX, RG_PAD_RIGHT}, true, .seeks_bounds = true},
    {RG_SIZES_LONG, {1, 9, RG_PAD_RIGHT}},
};

const size_t rg_probe_count = RG_COUNT(rg_probes);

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

static void add_bound(rg_arena *arena, rg_prober *prober, double bound)
{
    if (fabs(bound) < 0x1p62 && prober->bounds.count < MOST_BOUNDS)
        rg_vec_push(arena, &prober->bounds, bound);
}

static void note_bounds(rg_arena *arena, rg_prober *prober, const rg_node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        const rg_tensor *tensor = node->inputs[i].value ? node->inputs[i].value->initializer : NULL;
        if (tensor && tensor->count && rg_dtype_is_number(tensor->dtype))
            add_bound(arena, prober, rg_tensor_real(tensor, 0));
    }
    for (size_t i = 0; i < node->attrs.count; i++)
        if (node->attrs.items[i].kind == RG_ATTR_FLOAT)
            add_bound(arena, prober, node->attrs.items[i].f);
}

static void survey(rg_arena *arena, rg_prober *prober, const rg_model *model)
{
    RG_EACH_NODE (node, model->graph) {
        prober->computes |= !rg_node_has(node, RG_MOVES_DATA);
        if (compares(node))
            note_bounds(arena, prober, node);
    }
}

rg_prober rg_prober_new(rg_arena *arena, const rg_model *before, const rg_model *after)
{
    rg_prober prober = {rg_ladder_of(arena, before), rg_roles_find(arena, before)};
    add_bound(arena, &prober, 0);
    survey(arena, &prober, before);
    survey(arena, &prober, after);
    return prober;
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

const rg_value *rg_prober_obstacle(const rg_prober *prober)
{
    const rg_values *inputs = &prober->ladder.model->graph->inputs;
    for (size_t i = 0; i < inputs->count; i++) {
        rg_dtype dtype = dtype_for(inputs->items[i]);
        if (inputs->items[i]->fact.type.kind == RG_KIND_OTHER ||
            !(rg_dtype_is_number(dtype) || dtype == RG_STRING))
            return inputs->items[i];
    }
    return NULL;
}

/* ---- Feeds ---- */

typedef struct maker {
    rg_arena *arena;
    const rg_prober *prober;
    const rg_probe *probe;
    rg_probe_feed feed;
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

/* Most elements move onto a bound, or to either side of one. */
static void seek_bounds(maker *m, rg_tensor *tensor)
{
    rg_random *random = &m->feed.drawer.random;
    double unit = rg_dtype_is_float(tensor->dtype) ? 0 : 1;
    for (int64_t i = 0; i < tensor->count; i++) {
        double bound =
            m->prober->bounds.items[rg_random_below(random, (int64_t)m->prober->bounds.count)];
        double step = unit + (bound == 0 ? 1 : fabs(bound)) * rg_random_uniform(random, 0, 0.5);
        int64_t side = rg_random_below(random, 4) - 1;
        double number = bound + (double)side * step;
        if (side < 2 && isfinite(rg_round_to(tensor->dtype, number)))
            rg_tensor_set_real(tensor, i, number);
    }
}

static const rg_tensor *make_tensor(maker *m, const rg_value *input)
{
    const rg_binding *binding = &m->feed.binding;
    const rg_role *role = &m->prober->roles[input->id];
    rg_tensor *tensor =
        rg_tensor_new(m->arena, dtype_for(input), rg_binding_dims(binding, m->arena, input));
    rg_draw(&m->feed.drawer, tensor, role->kind, index_bound(m, role));
    if (m->probe->seeks_bounds && role->kind == RG_USE_DATA && rg_dtype_is_number(tensor->dtype))
        seek_bounds(m, tensor);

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

rg_probe_feed rg_probe_draw(rg_arena *arena, const rg_prober *prober, const rg_probe *probe,
                            rg_binding binding, uint64_t seed)
{
    /* Tame integers are tried only after the first few sizes. */
    bool is_tame = binding.attempt % 4 >= 2 && binding.attempt > 1;
    rg_drawer drawer = {probe->style, {rg_hash(&seed, sizeof seed, 0)}, is_tame, binding.attempt};
    maker m = {arena, prober, probe, {NULL, binding, drawer}};
    const rg_values *inputs = &prober->ladder.model->graph->inputs;
    rg_datum *data = RG_NEW_ARRAY(arena, rg_datum, inputs->count);
    for (size_t i = 0; i < inputs->count; i++)
        data[i] = make_input(&m, inputs->items[i]);
    m.feed.data = data;
    return m.feed;
}

void rg_probe_describe(rg_text *text, const rg_probe_feed *feed)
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
