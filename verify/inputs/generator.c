#include "verify/inputs/generator.h"

#include "verify/inputs/feed.h"

enum { SEQUENCE_LENGTH = 3, MOST_FLAGS = 4, ENOUGH_ELEMENTS = 24, MOST_REPEATS = 8 };
enum { MOST_TABLE_REPEATS = 32 };

/* ---- The sets ---- */

/* The most telling come first, since a costly check stops early. */
const rg_input_set rg_input_sets[] = {
    {RG_AIM_ANYTHING, RG_SIZES_RISING, {1, 9, RG_PAD_RIGHT}},
    {RG_AIM_ANYTHING, RG_SIZES_FALLING, {4, 1000, RG_PAD_LEFT}, "larger numbers", true},
    {RG_AIM_ARITHMETIC, RG_SIZES_RISING, {1, 9, RG_PAD_RIGHT, true}, "positive numbers", true},
    {RG_AIM_ANYTHING, RG_SIZES_ONE, {1, 9, RG_PAD_NOTHING}},
    {RG_AIM_NAN, RG_SIZES_RISING, {1, 2, RG_PAD_NOTHING}, "a NaN in each input"},
    {RG_AIM_ARITHMETIC, RG_SIZES_RISING, {0.02, 2, RG_PAD_LEFT}, "small numbers"},
    {RG_AIM_BOUNDS, RG_SIZES_RISING, {1, INT64_MAX, RG_PAD_RIGHT}, "numbers around the thresholds"},
    {RG_AIM_PADDING, RG_SIZES_RISING, {1, 9, RG_PAD_RIGHT}, "a row that is all padding"},
    {RG_AIM_SCORES, RG_SIZES_RISING, {1, 9, RG_PAD_RIGHT}, "-inf in masks"},
    {RG_AIM_TIES, RG_SIZES_FALLING, {2, 30, RG_PAD_RIGHT}, "ties"},
    {RG_AIM_TABLES, RG_SIZES_RISING, {1, 9, RG_PAD_NOTHING}, "indices across the table"},
    {RG_AIM_NEGATIVE, RG_SIZES_RISING, {1, 9, RG_PAD_NOTHING}, "negative indices"},
    {RG_AIM_INFINITY, RG_SIZES_RISING, {1, 9, RG_PAD_NOTHING}, "infinities"},
    {RG_AIM_ANYTHING, RG_SIZES_FOLLOWERS_ONE, {1, 9, RG_PAD_RIGHT}},
    {RG_AIM_ANYTHING, RG_SIZES_LEADERS_ONE, {1, 9, RG_PAD_RIGHT}},
    {RG_AIM_ANYTHING, RG_SIZES_APART, {1, 9, RG_PAD_RIGHT}},
    {RG_AIM_ANYTHING, RG_SIZES_DECLARED, {1, 9, RG_PAD_RIGHT}},
    {RG_AIM_ANYTHING, RG_SIZES_EMPTY, {1, 9, RG_PAD_NOTHING}},
    {RG_AIM_OVERFLOW, RG_SIZES_RISING, {1, 9, RG_PAD_NOTHING}, "very large numbers"},
    {RG_AIM_LARGE, RG_SIZES_RISING, {1, 9, RG_PAD_NOTHING}, "very large numbers"},
    {RG_AIM_BRANCHES, RG_SIZES_RISING, {1, 9, RG_PAD_RIGHT}, "numbers on one side of a threshold"},
    {RG_AIM_ANYTHING, RG_SIZES_LANDMARK, {1, 9, RG_PAD_NOTHING}},
    {RG_AIM_ONE_SIGN, RG_SIZES_RISING, {1, 9, RG_PAD_NOTHING}, "negative numbers and equal bools"},
    {RG_AIM_ANYTHING, RG_SIZES_ALL_LONG, {1, 9, RG_PAD_NOTHING}},
};

const size_t rg_input_set_count = RG_COUNT(rg_input_sets);

static bool is_optional(const rg_value *input)
{
    return input->declared.kind == RG_KIND_OPTIONAL_TENSOR ||
           input->declared.kind == RG_KIND_OPTIONAL_SEQUENCE;
}

static bool is_flag(const rg_input_survey *input)
{
    return rg_input_is_fed(input->input) &&
           (is_optional(input->input) || input->settings.count ||
            (input->dtype == RG_BOOL && rg_shape_static_count(input->input->fact.type.shape) == 1));
}

static bool can_make(const rg_input_survey *input)
{
    return input->input->fact.type.kind != RG_KIND_OTHER && !input->input->is_sparse &&
           (rg_dtype_is_number(input->dtype) || input->dtype == RG_STRING);
}

static bool is_drawn(const rg_input_survey *input)
{
    return rg_input_is_required(input->input) && !input->input->fact.contents;
}

bool rg_generator_make(rg_arena *arena, const rg_model *model, rg_generator_options options,
                       rg_generator *generator, rg_error *error)
{
    *generator = (rg_generator){.seed = options.seed, .floats = options.floats};
    if (!rg_survey_make(arena, model, options.other, options.fixed, &generator->survey, error))
        return false;
    rg_survey_follow(arena, &generator->survey, options.leads);
    for (size_t i = 0; i < generator->survey.input_count; i++) {
        const rg_input_survey *input = &generator->survey.inputs[i];
        const rg_value *value = input->input;
        generator->flag_count += is_flag(input);
        generator->can_tame |= rg_dtype_is_integer(input->dtype) || value->initializer ||
                               input->role->kind != RG_USE_DATA;
        if (rg_input_is_required(value) && !can_make(input))
            return rg_fail_as(error, RG_FAULT_UNSUPPORTED, "cannot make up input '%s' of type %s",
                              rg_escape(arena, value->name ? value->name : "?"),
                              rg_type_string(arena, value->fact.type));
    }
    return true;
}

/* Which infinities in a sum meet and cancel depends on its order, which a rule may change. */
static bool suits_the_nodes(const rg_generator *generator, rg_aim aim)
{
    const rg_survey *survey = &generator->survey;
    if ((aim == RG_AIM_INFINITY || aim == RG_AIM_NAN) && generator->floats == RG_ONLY_FINITE)
        return false;
    if (aim == RG_AIM_INFINITY && generator->floats == RG_NO_INFINITY)
        return true; /* where an input expects them */
    bool is_pointwise = !survey->mixes && generator->floats != RG_NO_INFINITY;
    if (aim == RG_AIM_INFINITY || aim == RG_AIM_OVERFLOW || aim == RG_AIM_LARGE)
        return survey->computes && is_pointwise == (aim != RG_AIM_LARGE);
    return aim == RG_AIM_BRANCHES ? survey->branches : aim < RG_AIM_ARITHMETIC || survey->computes;
}

static bool suits_the_input(const rg_generator *generator, rg_aim aim, const rg_input_survey *input)
{
    const rg_survey *survey = &generator->survey;
    if (aim == RG_AIM_ONE_SIGN && !(input->dtype == RG_BOOL ? survey->mixes : survey->maximizes))
        return false;
    return rg_aim_suits(aim, input) &&
           (aim != RG_AIM_INFINITY || generator->floats == RG_ANY_FLOAT || input->may_be_infinite);
}

int rg_generator_variants(const rg_generator *generator, const rg_input_set *set)
{
    bool suits = set->aim == RG_AIM_ANYTHING;
    for (size_t i = 0; i < generator->survey.input_count; i++) {
        const rg_input_survey *input = &generator->survey.inputs[i];
        suits |= is_drawn(input) && suits_the_input(generator, set->aim, input) &&
                 (generator->survey.computes || input->role->kind == RG_USE_INDEX);
    }
    return suits && suits_the_nodes(generator, set->aim)
               ? rg_ladder_variants(generator->survey.ladder, set->sizing)
               : 0;
}

static int64_t index_bound(const rg_sizes *sizes, const rg_role *role, bool is_tame)
{
    int64_t least = role->bounds.count ? INT64_MAX : 1;
    for (size_t i = 0; i < role->bounds.count; i++) {
        rg_dim bound = rg_sizes_evaluate(sizes, role->bounds.items[i]);
        least = rg_min(least, rg_dim_is_number(bound) ? bound.number : is_tame ? 1 : 2);
    }
    return rg_max(least, 1);
}

int rg_generator_repeats(const rg_generator *generator, const rg_input_set *set,
                         const rg_sizes *sizes, bool is_cheap)
{
    int64_t repeats = set == rg_input_sets ? 1 << rg_min(generator->flag_count, MOST_FLAGS) : 1;
    int64_t largest = 0, count;
    for (size_t i = 0; i < generator->survey.input_count; i++) {
        const rg_input_survey *input = &generator->survey.inputs[i];
        if (!is_drawn(input) || !rg_aim_suits(set->aim, input) ||
            !rg_element_count(rg_sizes_of_input(sizes, input->input), &count) || !count)
            continue;
        largest = rg_max(largest, count);
        repeats = rg_max(repeats, rg_aim_repeats(set->aim, input, count));
        if (is_cheap && set->aim == RG_AIM_TABLES)
            repeats = rg_max(repeats, rg_min(index_bound(sizes, input->role, false) / count + 1,
                                             MOST_TABLE_REPEATS));
    }
    if (is_cheap && largest && rg_sizing_is_usual(set->sizing))
        repeats = rg_max(repeats, rg_min((ENOUGH_ELEMENTS - 1) / largest + 1, MOST_REPEATS));
    return (int)repeats;
}

/* ---- Feeds ---- */

typedef struct feed_maker {
    rg_arena *arena;
    const rg_generator *generator;
    rg_draw_order order;
    rg_drawer drawer;
    int flags_seen;
    bool has_override;
    rg_text settings;
} feed_maker;

static bool next_flag(feed_maker *m)
{
    return !(m->order.turn >> m->flags_seen++ % MOST_FLAGS & 1);
}

/* Near the default and of its sign, so that a variance stays one and a network stays scaled. */
static void vary_floats(feed_maker *m, rg_tensor *tensor, const rg_tensor *fallback)
{
    for (int64_t i = 0; i < tensor->count; i++) {
        double usual = rg_tensor_real(fallback, i);
        double factor = rg_random_uniform(&m->drawer.random, 0.5, 1.5);
        rg_tensor_set_real(tensor, i, factor * (usual == 0 ? 0.1 : usual));
    }
}

/* Such an integer may choose a branch, as a sample rate does, so it is often on or just above. */
static void use_setting(const feed_maker *m, const rg_numbers *settings, rg_tensor *tensor)
{
    size_t turn = (size_t)m->order.turn / 2;
    rg_tensor_set_int(tensor, 0,
                      settings->items[turn % settings->count] + (turn / settings->count % 3 == 2));
}

static void draw(feed_maker *m, const rg_input_survey *input, rg_tensor *tensor)
{
    rg_aim aim = m->order.set->aim;
    rg_aiming aiming = {.input = input,
                        .random = &m->drawer.random,
                        .repeat = m->order.repeat,
                        .rows = index_bound(m->order.sizes, input->role, m->order.is_tame)};
    rg_draw(&m->drawer, tensor, input->role->kind, aiming.rows);
    if (input->settings.count && next_flag(m))
        use_setting(m, &input->settings, tensor);
    if (suits_the_input(m->generator, aim, input) &&
        !(m->order.is_tame && input->role->kind == RG_USE_SMALL))
        rg_aim_tensor(aim, &aiming, tensor);
}

static const rg_tensor *make_tensor(feed_maker *m, const rg_input_survey *input)
{
    const rg_value *value = input->input;
    rg_tensor *tensor =
        rg_tensor_new(m->arena, input->dtype, rg_sizes_of_input(m->order.sizes, value));
    bool is_mask = input->role->kind == RG_USE_MASK || input->role->kind == RG_USE_BIAS_MASK;
    if (input->dtype == RG_BOOL && tensor->count == 1 && !is_mask)
        rg_tensor_set_int(tensor, 0, next_flag(m));
    else if (rg_dtype_is_float(input->dtype) && value->initializer && !is_mask)
        vary_floats(m, tensor, value->initializer);
    else
        draw(m, input, tensor);

    for (int64_t i = 0; value->fact.contents && i < tensor->count; i++) {
        rg_dim known = rg_sizes_evaluate(m->order.sizes, value->fact.contents[i]);
        if (rg_dim_is_number(known))
            rg_tensor_set_int(tensor, i, known.number);
    }
    if (input->settings.count)
        rg_list_add(&m->settings, rg_sprintf(m->arena, "%s=%lld",
                                             rg_escape(m->arena, value->name ? value->name : "?"),
                                             (long long)rg_tensor_int(tensor, 0)));
    return tensor;
}

static bool wants_override(const feed_maker *m, const rg_input_survey *input)
{
    if (!rg_input_is_fed(input->input) || !can_make(input))
        return false;
    bool is_harmless = rg_dtype_is_float(input->dtype) && input->role->kind == RG_USE_DATA;
    return (is_flag(input) && !(m->order.is_tame && input->settings.count)) ||
           (m->order.set->overrides && (is_harmless || !m->order.is_tame));
}

static rg_datum make_input(feed_maker *m, const rg_input_survey *input)
{
    bool is_required = rg_input_is_required(input->input);
    if (!is_required && !wants_override(m, input))
        return (rg_datum){0};
    m->has_override |= !is_required;

    rg_kind kind = input->input->fact.type.kind;
    if (is_optional(input->input) && !next_flag(m))
        return (rg_datum){.kind = RG_DATUM_NOTHING};
    if (kind != RG_KIND_SEQUENCE && kind != RG_KIND_OPTIONAL_SEQUENCE)
        return rg_datum_of(make_tensor(m, input));

    int length = SEQUENCE_LENGTH + (m->order.set->sizing == RG_SIZES_FALLING);
    const rg_tensor **items = RG_NEW_ARRAY(m->arena, const rg_tensor *, length);
    for (int i = 0; i < length; i++)
        items[i] = make_tensor(m, input);
    return (rg_datum){RG_DATUM_SEQUENCE, .items = items, length, input->dtype};
}

static const char *describe(const feed_maker *m)
{
    rg_text text = {.arena = m->arena};
    rg_mask_side padding = m->drawer.has_mask ? m->drawer.style.padding : RG_PAD_NOTHING;
    rg_sizes_describe(m->order.sizes, &text);
    rg_list_add(&text, rg_text_string(&m->settings));
    if (m->drawer.has_floats || m->order.set->aim != RG_AIM_ANYTHING)
        rg_list_add(&text, m->order.set->words);
    if (padding)
        rg_list_add(&text, padding == RG_PAD_LEFT ? "padded on the left" : "padded on the right");
    rg_list_add(&text, m->has_override ? "initializers overridden" : NULL);
    return rg_text_string(&text);
}

rg_inputs rg_inputs_generate(rg_arena *arena, const rg_generator *generator, rg_draw_order order)
{
    const int64_t seed[] = {order.set_number, order.sizes->rung.attempt, order.sizes->rung.variant,
                            order.repeat};
    feed_maker m = {.arena = arena,
                    .generator = generator,
                    .order = order,
                    .drawer = {.style = order.set->style,
                               .random = {rg_hash(seed, sizeof seed, generator->seed)},
                               .is_tame = order.is_tame,
                               .turn = order.sizes->rung.attempt + order.turn + 1},
                    .settings = {.arena = arena}};
    m.drawer.style.is_positive |= !generator->survey.computes; /* as good, and quicker to draw */
    rg_datum *feed = RG_NEW_ARRAY(arena, rg_datum, generator->survey.input_count);
    for (size_t i = 0; i < generator->survey.input_count; i++)
        feed[i] = make_input(&m, &generator->survey.inputs[i]);
    return (rg_inputs){feed, describe(&m)};
}

rg_inputs rg_inputs_usual(rg_arena *arena, const rg_generator *generator)
{
    rg_sizes sizes = rg_sizes_usual(arena, generator->survey.ladder);
    return rg_inputs_generate(arena, generator,
                              (rg_draw_order){.set = rg_input_sets, .sizes = &sizes});
}
