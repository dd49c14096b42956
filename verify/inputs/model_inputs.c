#include "verify/inputs/model_inputs.h"

#include "verify/inputs/draw.h"
#include "verify/inputs/feed.h"

enum { MOST_FLAGS = 4, SEQUENCE_LENGTH = 3, MOST_GUESSED_ELEMENTS = 1 << 24 };

typedef struct trial_spec {
    int sizes; /* a variant of verify/inputs/sizes.h */
    rg_style style;
    bool overrides;
} trial_spec;

static const trial_spec recipes[] = {
    {0, {1, 9, RG_PAD_RIGHT}},
    {1, {4, 1000, RG_PAD_LEFT, "larger numbers"}, .overrides = true},
    {RG_SMALLEST_SIZES, {1, 9, RG_PAD_NOTHING}},
    {2, {1, 9, RG_PAD_RIGHT, "positive numbers", .is_positive = true}, .overrides = true},
    {3, {1, 2, RG_PAD_NOTHING, "a NaN in each input", .has_nan = true}},
};

typedef struct feed_maker {
    rg_arena *arena;
    const rg_input_options *plan;
    const trial_spec *recipe;
    rg_sizes sizes;
    rg_drawer drawer;
    int trial, flags_seen;
    bool has_override;
} feed_maker;

static bool is_flag(const rg_value *input)
{
    rg_type type = input->declared;
    return rg_input_is_fed(input) &&
           (type.kind == RG_KIND_OPTIONAL_TENSOR || type.kind == RG_KIND_OPTIONAL_SEQUENCE ||
            (type.dtype == RG_BOOL && rg_shape_static_count(type.shape) == 1));
}

/* The trials count through every combination of the first flags. */
static bool next_flag(feed_maker *m)
{
    return !(m->trial >> m->flags_seen++ % MOST_FLAGS & 1);
}

/* ---- Elements ---- */

/* Near the default and of its sign, so that a variance stays one and a network stays scaled. */
static void vary_floats(feed_maker *m, rg_tensor *tensor, const rg_tensor *fallback)
{
    for (int64_t i = 0; i < tensor->count; i++) {
        double usual = rg_tensor_real(fallback, i);
        double factor = rg_random_uniform(&m->drawer.random, 0.5, 1.5);
        rg_tensor_set_real(tensor, i, factor * (usual == 0 ? 0.1 : usual));
    }
}

static int64_t index_bound(const feed_maker *m, const rg_role *role)
{
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < role->bounds.count; i++) {
        rg_dim bound = rg_sizes_evaluate(&m->sizes, role->bounds.items[i]);
        least = rg_min(least, rg_dim_is_number(bound) ? bound.number : m->drawer.is_tame ? 1 : 2);
    }
    return role->bounds.count ? rg_max(least, 1) : 1;
}

static const rg_tensor *make_tensor(feed_maker *m, const rg_value *input, rg_dtype dtype)
{
    rg_tensor *tensor = rg_tensor_new(m->arena, dtype, rg_sizes_of_input(&m->sizes, input));
    const rg_role *role = &m->plan->roles[input->id];
    bool is_mask = role->kind == RG_USE_MASK || role->kind == RG_USE_BIAS_MASK;
    if (dtype == RG_BOOL && tensor->count == 1 && !is_mask)
        rg_tensor_set_int(tensor, 0, next_flag(m));
    else if (rg_dtype_is_float(dtype) && input->initializer && !is_mask)
        vary_floats(m, tensor, input->initializer);
    else
        rg_draw(&m->drawer, tensor, role->kind, index_bound(m, role));
    return tensor;
}

/* ---- Inputs ---- */

static rg_dtype dtype_of(const rg_value *input)
{
    return input->initializer ? input->initializer->dtype : input->declared.dtype;
}

static bool can_make(const rg_value *input)
{
    return input->declared.kind != RG_KIND_OTHER && !input->is_sparse &&
           (rg_dtype_is_number(dtype_of(input)) || dtype_of(input) == RG_STRING);
}

static bool wants_override(const feed_maker *m, const rg_value *input)
{
    if (!rg_input_is_fed(input) || !can_make(input))
        return false;
    if (is_flag(input))
        return true;
    bool is_free = rg_dtype_is_float(dtype_of(input)) && m->sizes.attempt < 2;
    return m->recipe->overrides && (is_free || !m->drawer.is_tame);
}

static rg_datum make_input(feed_maker *m, const rg_value *input)
{
    if (!rg_input_is_required(input) && !wants_override(m, input))
        return (rg_datum){0};
    m->has_override |= !rg_input_is_required(input);

    rg_kind kind = input->declared.kind;
    if ((kind == RG_KIND_OPTIONAL_TENSOR || kind == RG_KIND_OPTIONAL_SEQUENCE) && !next_flag(m))
        return (rg_datum){.kind = RG_DATUM_NOTHING};
    if (kind != RG_KIND_SEQUENCE && kind != RG_KIND_OPTIONAL_SEQUENCE)
        return rg_datum_of(make_tensor(m, input, dtype_of(input)));

    const rg_tensor **items = RG_NEW_ARRAY(m->arena, const rg_tensor *, SEQUENCE_LENGTH);
    for (int i = 0; i < SEQUENCE_LENGTH; i++)
        items[i] = make_tensor(m, input, dtype_of(input));
    return (rg_datum){RG_DATUM_SEQUENCE, .items = items, SEQUENCE_LENGTH, dtype_of(input)};
}

static double element_total(const rg_graph *graph, const rg_sizes *sizes)
{
    double total = 0;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        int64_t count;
        bool fits = rg_element_count(rg_sizes_of_input(sizes, graph->inputs.items[i]), &count);
        total += fits ? (double)count : INFINITY;
    }
    return total;
}

/* A guess may not make the inputs much larger than the model's own dimensions do. */
static bool is_affordable(const feed_maker *m)
{
    rg_sizes first = rg_sizes_choose(m->arena, m->plan->sizes, m->recipe->sizes, 0);
    return element_total(m->plan->graph, &m->sizes) <=
           element_total(m->plan->graph, &first) + MOST_GUESSED_ELEMENTS;
}

static const char *describe(const feed_maker *m)
{
    rg_text text = {.arena = m->arena};
    rg_list_add(&text, rg_sizes_describe(&m->sizes));
    rg_drawer_describe(&m->drawer, &text);
    rg_list_add(&text, m->has_override ? "initializers overridden" : NULL);
    return rg_text_string(&text);
}

rg_inputs rg_inputs_generate(rg_arena *arena, const rg_input_options *plan, int trial, int attempt)
{
    const trial_spec *r = &recipes[(size_t)trial % RG_COUNT(recipes)];
    feed_maker m = {
        arena,
        plan,
        r,
        rg_sizes_choose(arena, plan->sizes, r->sizes, attempt),
        {r->style, {rg_hash(&trial, sizeof trial, plan->seed)}, attempt > 0, attempt + trial},
        trial};
    if (!is_affordable(&m))
        return (rg_inputs){0};

    rg_datum *feed = RG_NEW_ARRAY(arena, rg_datum, plan->graph->inputs.count);
    for (size_t i = 0; i < plan->graph->inputs.count; i++)
        feed[i] = make_input(&m, plan->graph->inputs.items[i]);
    return (rg_inputs){feed, describe(&m)};
}

bool rg_input_options_make(rg_arena *arena, const rg_model *model, rg_named_sizes fixed,
                           uint64_t seed, rg_input_options *plan, rg_error *error)
{
    int flags = 0;
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const rg_value *input = model->graph->inputs.items[i];
        flags += is_flag(input);
        if (rg_input_is_required(input) && !can_make(input))
            return rg_fail_as(error, RG_FAULT_UNSUPPORTED, "cannot make up input '%s' of type %s",
                              rg_escape(arena, input->name ? input->name : "?"),
                              rg_type_string(arena, input->declared));
    }
    const rg_size_plan *sizes = rg_size_plan_new(arena, model, fixed, error);
    if (!sizes)
        return false;
    *plan = (rg_input_options){model->graph,
                               rg_roles_find(arena, model),
                               sizes,
                               seed,
                               (int)rg_max(RG_COUNT(recipes), 1 << rg_min(flags, MOST_FLAGS)),
                               rg_size_plan_attempts(sizes)};
    return true;
}
