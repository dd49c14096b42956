#include "verify/inputs/survey.h"

#include <math.h>

#include "ir/elements.h"
#include "ops/op.h"

enum { LARGEST_SETTING = 1 << 18 };

/* A rule that fires without knowing a type claims to hold for any that its nodes take. */
static rg_dtype dtype_for(const rg_value *input)
{
    const rg_node *reader = input->uses ? input->uses->user : NULL;
    if (input->initializer)
        return input->initializer->dtype;
    const rg_port *port = reader && reader->schema
                              ? rg_schema_input(reader->schema, (int)(input->uses - reader->inputs))
                              : NULL;
    if (input->fact.type.dtype || !port)
        return input->fact.type.dtype ? input->fact.type.dtype : RG_F32;

    for (int i = 0; port->group >= 0 && i < reader->input_count; i++) {
        const rg_value *other = reader->inputs[i].value;
        const rg_port *theirs = rg_schema_input(reader->schema, i);
        if (other && other->fact.type.dtype && theirs && theirs->group == port->group)
            return other->fact.type.dtype;
    }
    return port->dtypes & rg_dtypes_of(RG_F32) || !port->dtypes
               ? RG_F32
               : (rg_dtype)__builtin_ctzll(port->dtypes);
}

static void survey_nodes(rg_survey *survey, const rg_model *model)
{
    RG_EACH_NODE (node, model->graph) {
        survey->computes |= !rg_node_has(node, RG_MOVES_DATA);
        survey->mixes |= !rg_node_has(node, RG_MOVES_DATA | RG_ELEMENTWISE);
        survey->maximizes |= rg_node_is(node, "ReduceMax") || rg_node_is(node, "MaxPool") ||
                             rg_node_is(node, "GlobalMaxPool");
        survey->branches |= node->subgraphs.count > 0;
    }
}

/* ---- Elements ---- */

static void add_bounds(rg_arena *arena, rg_input_survey *input, rg_threshold_list thresholds)
{
    bool is_single = rg_dtype_is_integer(input->dtype) && !input->input->fact.contents &&
                     rg_shape_static_count(input->input->fact.type.shape) == 1;
    for (size_t i = 0; i < thresholds.count; i++) {
        rg_threshold threshold = thresholds.items[i];
        bool is_setting =
            threshold.kind == RG_THRESHOLD_EXACT && fabs(threshold.number) <= LARGEST_SETTING;
        if (is_setting && is_single && input->role->kind <= RG_USE_SMALL)
            rg_numbers_add(arena, &input->settings, llround(threshold.number));
        if (threshold.kind == RG_THRESHOLD_EXACT && threshold.number >= 0 &&
            input->role->kind == RG_USE_INDEX)
            rg_numbers_add(arena, &input->odd_rows, llround(threshold.number));

        /* An integer that may decide a size is not made large on a hunch. */
        if (threshold.kind != RG_THRESHOLD_TABLE &&
            (is_setting || input->role->kind != RG_USE_SMALL || rg_dtype_is_float(input->dtype)))
            rg_threshold_add(arena, &input->bounds, threshold);
    }
}

static bool is_tested_for_infinity(const rg_value *input)
{
    RG_EACH_USE (use, input)
        if (use->user && rg_node_is(use->user, "IsInf"))
            return true;
    return false;
}

/* The row with the largest difference, or -1. */
static int64_t oddest_row(const rg_tensor *a, const rg_tensor *b)
{
    double ours[RG_RUN], theirs[RG_RUN], largest = 0;
    int64_t at = -1;
    for (int64_t start = 0; start < a->count; start += RG_RUN) {
        int64_t count = rg_min(RG_RUN, a->count - start);
        rg_load_reals(a, start, 1, count, ours);
        rg_load_reals(b, start, 1, count, theirs);
        for (int64_t i = 0; i < count; i++) {
            if (fabs(ours[i] - theirs[i]) > largest) {
                largest = fabs(ours[i] - theirs[i]);
                at = start + i;
            }
        }
    }
    return at < 0 ? -1 : at / (a->count / a->dims[0]);
}

/* A few tokens cannot visit a whole vocabulary, but the two tables tell where to look. */
static void add_odd_rows(rg_arena *arena, rg_input_survey *input, rg_threshold_list ours,
                         rg_threshold_list theirs)
{
    for (size_t i = 0; i < ours.count; i++) {
        for (size_t j = 0; ours.items[i].table && j < theirs.count; j++) {
            const rg_tensor *a = ours.items[i].table, *b = theirs.items[j].table;
            int64_t row = b && a != b && rg_ints_equal(rg_tensor_dims(a), rg_tensor_dims(b))
                              ? oddest_row(a, b)
                              : -1;
            if (row >= 0)
                rg_numbers_add(arena, &input->odd_rows, row);
        }
    }
}

/* ---- The other model ---- */

static void match_symbols(rg_map *symbols, rg_shape theirs, rg_shape ours)
{
    for (int i = 0; theirs.rank == ours.rank && i < ours.rank; i++)
        if (theirs.dims[i].kind == RG_DIM_SYMBOLIC)
            rg_map_put(symbols, RG_KEY(theirs.dims[i].polynomial), &ours.dims[i]);
}

static rg_dim our_symbol(void *symbols, rg_dim symbol)
{
    const rg_dim *ours = rg_map_get(symbols, RG_KEY(symbol.polynomial));
    return ours ? *ours : RG_UNKNOWN_DIM;
}

static void survey_other(rg_arena *arena, rg_survey *survey, const rg_thresholds *ours,
                         const rg_model *other)
{
    rg_thresholds theirs = rg_thresholds_find(arena, other);
    rg_map by_name = {arena}, symbols = {arena};
    for (size_t i = 0; i < survey->input_count; i++)
        if (survey->inputs[i].input->name)
            rg_map_put(&by_name, rg_str_of(survey->inputs[i].input->name), &survey->inputs[i]);

    for (size_t i = 0; i < other->graph->inputs.count; i++) {
        const rg_value *twin = other->graph->inputs.items[i];
        rg_input_survey *input = twin->name ? rg_map_get(&by_name, rg_str_of(twin->name)) : NULL;
        if (!input)
            continue;
        input->may_be_infinite |= is_tested_for_infinity(twin);
        add_bounds(arena, input, theirs.by_value[twin->id]);
        add_odd_rows(arena, input, ours->by_value[input->input->id], theirs.by_value[twin->id]);
        match_symbols(&symbols, twin->fact.type.shape, input->input->fact.type.shape);
        match_symbols(&symbols, rg_value_contents(twin), rg_value_contents(input->input));
    }
    rg_dims *dims = survey->ladder->axes.model->dims;
    for (size_t i = 0; i < theirs.sizes.count; i++) {
        rg_dim size = rg_dim_resolve(other->dims, theirs.sizes.items[i].size);
        rg_ladder_add_landmarks(survey->ladder, rg_dim_substitute(dims, size, our_symbol, &symbols),
                                theirs.sizes.items[i].number);
    }
    survey_nodes(survey, other);
}

bool rg_survey_make(rg_arena *arena, const rg_model *model, const rg_model *other,
                    rg_named_sizes fixed, rg_survey *survey, rg_error *error)
{
    const rg_values *inputs = &model->graph->inputs;
    *survey = (rg_survey){.ladder = rg_ladder_new(arena, model, fixed, error),
                          .inputs = RG_NEW_ARRAY(arena, rg_input_survey, inputs->count),
                          .input_count = inputs->count};
    if (!survey->ladder)
        return false;

    const rg_role *roles = rg_roles_find(arena, model);
    rg_thresholds thresholds = rg_thresholds_find(arena, model);
    for (size_t i = 0; i < inputs->count; i++) {
        const rg_value *input = inputs->items[i];
        survey->inputs[i] = (rg_input_survey){.input = input,
                                              .role = &roles[input->id],
                                              .dtype = dtype_for(input),
                                              .may_be_infinite = is_tested_for_infinity(input)};
        add_bounds(arena, &survey->inputs[i], thresholds.by_value[input->id]);
        if (survey->inputs[i].dtype == RG_STRING)
            survey->inputs[i].words = rg_words_find(arena, model, other);
    }
    for (size_t i = 0; i < thresholds.sizes.count; i++)
        rg_ladder_add_landmarks(survey->ladder, thresholds.sizes.items[i].size,
                                thresholds.sizes.items[i].number);
    survey_nodes(survey, model);
    if (other)
        survey_other(arena, survey, &thresholds, other);
    for (size_t i = 0; i < inputs->count; i++)
        rg_threshold_add(arena, &survey->inputs[i].bounds, (rg_threshold){RG_THRESHOLD_EXACT, 0});
    return true;
}

void rg_survey_follow(rg_arena *arena, rg_survey *survey, rg_leads leads)
{
    rg_threshold_list thresholds = {0};
    const rg_axes *axes = &survey->ladder->axes;
    for (size_t i = 0; i < leads.count; i++) {
        double number = leads.items[i];
        rg_threshold_add(arena, &thresholds, (rg_threshold){RG_THRESHOLD_EXACT, number});
        if (number != rint(number) || number < 1 || number > LARGEST_SETTING)
            continue;
        for (size_t j = 0; j < axes->all.count; j++) {
            rg_ladder_add_landmarks(survey->ladder, axes->all.items[j]->symbol, (int64_t)number);
            rg_ladder_add_long_axis(survey->ladder, axes->all.items[j],
                                    RG_SURPLUS * (int64_t)number);
        }
    }
    for (size_t i = 0; i < survey->input_count; i++)
        add_bounds(arena, &survey->inputs[i], thresholds);
}
