#include "verify/inputs/sizes.h"

#include <math.h>

#include "ops/interpreter/interpreter.h"
#include "verify/inputs/draw.h"

enum { MOST_SINGLED_OUT = 4, MOST_EMPTIED = 4, NOT_CHOSEN = -1 };
enum { LEAST_LANDMARK = 4, LEAST_JOINT_LANDMARK = 16, FURTHEST_LANDMARK = 1 << 20 };
enum { LONG_AXIS = 128, MOST_LONE_AXES = 16 };

/* What an attempt does with its unit. An axis that it leaves out stays small. */
typedef enum placement {
    INNER_MULTIPLES, /* distinct ones, for the axes that come first in no input */
    INNER_EQUALS,    /* one multiple for all of those */
    INNER_UNITS,
    ALL_MULTIPLES,
    ALL_UNITS,
    SINGLE_UNIT, /* and one more for each further axis */
    PLACEMENTS = SINGLE_UNIT + MOST_SINGLED_OUT,
} placement;

/* The first two units are 1 and each axis's own scale. */
enum { SCALED_ATTEMPT = PLACEMENTS, FIRST_LISTED_UNIT = 2 };

/* ---- The ladder ---- */

static rg_ladder *ladder_without_units(rg_arena *arena, const rg_model *model, rg_named_sizes fixed,
                                       rg_error *error)
{
    rg_ladder *ladder = RG_NEW(arena, rg_ladder);
    ladder->values = rg_model_values(arena, model);
    return rg_axes_find(arena, model, fixed, &ladder->axes, error) ? ladder : NULL;
}

rg_ladder *rg_ladder_new(rg_arena *arena, const rg_model *model, rg_named_sizes fixed,
                         rg_error *error)
{
    static const int64_t usual_units[] = {2, 4, 6, 16, 32, 64, 224};
    rg_ladder *ladder = ladder_without_units(arena, model, fixed, error);
    if (!ladder)
        return NULL;
    ladder->units = rg_model_sizes(arena, model);
    for (size_t i = 0; i < RG_COUNT(usual_units); i++)
        rg_numbers_add(arena, &ladder->units, usual_units[i]);
    ladder->attempt_count = PLACEMENTS * (FIRST_LISTED_UNIT + (int)ladder->units.count);
    return ladder;
}

static bool is_misdeclared(const rg_ladder *ladder, const rg_axis_name *name)
{
    const rg_axes *axes = &ladder->axes;
    const char *found = rg_dim_name(rg_dim_resolve(axes->model->dims, name->size));
    return !name->is_fixed && !name->is_formula && !(found && rg_streq(found, name->name));
}

/* A condition may ask that two axes be long at once. */
static bool has_two_long_axes(const rg_ladder *ladder)
{
    for (size_t i = 1; i < ladder->landmarks.count; i++)
        if (ladder->landmarks.items[i].axis != ladder->landmarks.items[0].axis)
            return ladder->landmarks.items[i].size >= LEAST_JOINT_LANDMARK;
    return false;
}

int rg_ladder_variants(const rg_ladder *ladder, rg_sizing sizing)
{
    int count = 0;
    for (size_t i = 0; i < ladder->axes.all.count; i++) {
        const rg_axis *axis = ladder->axes.all.items[i];
        count += sizing == RG_SIZES_ONE || (sizing == RG_SIZES_EMPTY && rg_axis_is_free(axis)) ||
                 (sizing == RG_SIZES_FOLLOWERS_ONE && rg_dim_is_known(axis->leader)) ||
                 (sizing == RG_SIZES_LEADERS_ONE && axis->leader.kind == RG_DIM_SYMBOLIC) ||
                 (sizing == RG_SIZES_APART && axis->by_name.kind == RG_DIM_SYMBOLIC &&
                  !rg_dim_is_known(axis->leader));
    }
    for (size_t i = 0; sizing == RG_SIZES_DECLARED && i < ladder->axes.names.count; i++)
        count += is_misdeclared(ladder, ladder->axes.names.items[i]);
    if (sizing == RG_SIZES_LANDMARK)
        return (int)ladder->landmarks.count;
    if (sizing == RG_SIZES_ALL_LONG)
        return has_two_long_axes(ladder);
    return sizing == RG_SIZES_EMPTY ? (int)rg_min(count, MOST_EMPTIED)
                                    : count || rg_sizing_is_usual(sizing);
}

bool rg_rung_next(const rg_ladder *ladder, rg_rung *rung, int last)
{
    if (rung->sizing == RG_SIZES_EMPTY)
        return rung->variant + ++rung->retry < rg_ladder_variants(ladder, RG_SIZES_EMPTY);
    return rg_sizing_is_usual(rung->sizing) && ++rung->attempt <= last &&
           rung->attempt < ladder->attempt_count;
}

/* ---- Choosing ---- */

static int64_t small_size(rg_rung rung, size_t place)
{
    static const int64_t rising[] = {2, 3, 5, 4, 7}, falling[] = {3, 7, 2, 5, 4};
    return (rung.sizing == RG_SIZES_FALLING ? falling : rising)[place % RG_COUNT(rising)];
}

static int64_t unit_of(const rg_sizes *sizes, const rg_axis *axis, size_t place)
{
    int index = sizes->rung.attempt / PLACEMENTS;
    placement how = (placement)(sizes->rung.attempt % PLACEMENTS);
    if (index < FIRST_LISTED_UNIT)
        return index && axis ? axis->scale : 1;
    bool is_left_out = how >= SINGLE_UNIT ? place != (size_t)(how - SINGLE_UNIT)
                                          : how <= INNER_UNITS && axis && axis->is_first;
    return is_left_out ? 1 : sizes->ladder->units.items[index - FIRST_LISTED_UNIT];
}

/* `axis` is NULL for a dimension that nothing is known of. */
static int64_t free_size(const rg_sizes *sizes, const rg_axis *axis, size_t place)
{
    rg_rung rung = sizes->rung;
    placement how = (placement)(rung.attempt % PLACEMENTS);
    int64_t unit = unit_of(sizes, axis, place);
    if (rung.sizing == RG_SIZES_EMPTY && axis &&
        ((int)place == rung.variant || (int)place == rung.variant + rung.retry))
        return 0;
    if (rung.sizing == RG_SIZES_ONE)
        return axis && axis->is_cache ? 0 : unit;
    if (rung.stretch && unit == 1 && axis && !axis->is_first)
        return rung.stretch * small_size(rung, place);
    if (how == INNER_MULTIPLES || how == ALL_MULTIPLES)
        return unit * small_size(rung, place);
    return how == INNER_EQUALS || unit == 1 ? unit * small_size(rung, 1) : unit;
}

/* A run for each of very many axes would take quadratic time, so the later ones grow together. */
static bool share_landmarks(const rg_axis *a, const rg_axis *b)
{
    return a == b || (rg_axis_is_free(a) && rg_axis_is_free(b) && a->place >= MOST_LONE_AXES &&
                      b->place >= MOST_LONE_AXES);
}

static int64_t landmark_size(const rg_sizes *sizes, const rg_axis *axis, size_t place)
{
    rg_landmark landmark = sizes->ladder->landmarks.items[sizes->rung.variant];
    int64_t unit = unit_of(sizes, axis, place);
    if (share_landmarks(landmark.axis, axis))
        return landmark.is_least ? (landmark.size + unit - 1) / unit * unit : landmark.size;

    /* A batch of one saves work, unless the model was found to need equal axes. */
    bool is_spared = landmark.size >= LONG_AXIS && axis->is_first && !landmark.axis->is_first &&
                     sizes->rung.attempt % PLACEMENTS == INNER_MULTIPLES;
    return is_spared ? unit : free_size(sizes, axis, place);
}

static int64_t furthest_size(const rg_sizes *sizes, const rg_axis *axis)
{
    for (size_t i = 0; i < sizes->ladder->landmarks.count; i++)
        if (share_landmarks(sizes->ladder->landmarks.items[i].axis, axis))
            return sizes->ladder->landmarks.items[i].size;
    return free_size(sizes, axis, axis->place);
}

static int64_t choose(const rg_sizes *sizes, const rg_axis *axis)
{
    rg_sizing sizing = sizes->rung.sizing;
    bool has_leader = rg_dim_is_known(axis->leader);
    if (sizing == RG_SIZES_FOLLOWERS_ONE && has_leader)
        return 1;
    if (sizing == RG_SIZES_LEADERS_ONE && !rg_dim_is_number(axis->leader) &&
        (has_leader || !rg_dim_is_known(axis->by_name)))
        return has_leader ? free_size(sizes, axis, 0) : 1;

    rg_dim tie = axis->by_name;
    if (!rg_dim_is_known(tie) || (sizing == RG_SIZES_APART && !rg_dim_is_number(tie)))
        tie = sizing == RG_SIZES_ONE && rg_dim_is_number(axis->leader) ? RG_UNKNOWN_DIM
                                                                       : axis->leader;
    tie = rg_sizes_evaluate(sizes, tie);
    if (rg_dim_is_number(tie))
        return rg_max(tie.number, 0);
    if (sizing == RG_SIZES_ALL_LONG)
        return furthest_size(sizes, axis);
    return (sizing == RG_SIZES_LANDMARK ? landmark_size : free_size)(sizes, axis, axis->place);
}

/* Sizes are chosen when they are first asked for, since one may follow another. */
static rg_dim size_of_symbol(void *context, rg_dim symbol)
{
    const rg_sizes *sizes = context;
    const rg_axis *axis = rg_axis_of(&sizes->ladder->axes, symbol);
    if (!axis)
        return RG_UNKNOWN_DIM;
    int64_t *size = &sizes->by_axis[axis->index];
    if (*size == NOT_CHOSEN) {
        *size = 1; /* names and operators may tie in opposite directions */
        *size = choose(sizes, axis);
        if (sizes->chosen)
            rg_vec_push(sizes->arena, sizes->chosen, axis);
    }
    return rg_dim_of(*size);
}

rg_sizes rg_sizes_choose(rg_arena *arena, const rg_ladder *ladder, rg_rung rung)
{
    int64_t *by_axis = RG_NEW_ARRAY(arena, int64_t, ladder->axes.all.count);
    for (size_t i = 0; i < ladder->axes.all.count; i++)
        by_axis[i] = NOT_CHOSEN;
    return (rg_sizes){.ladder = ladder, .arena = arena, .rung = rung, .by_axis = by_axis};
}

rg_sizes rg_sizes_usual(rg_arena *arena, const rg_ladder *ladder)
{
    bool has_strides = false;
    for (size_t i = 0; i < ladder->axes.all.count; i++)
        has_strides |= ladder->axes.all.items[i]->scale > 1;
    return rg_sizes_choose(arena, ladder, (rg_rung){.attempt = has_strides ? SCALED_ATTEMPT : 0});
}

rg_dim rg_sizes_evaluate(const rg_sizes *sizes, rg_dim dim)
{
    rg_dims *dims = sizes->ladder->axes.model->dims;
    if (dim.kind != RG_DIM_SYMBOLIC)
        return dim;
    if (rg_axis_of(&sizes->ladder->axes, dim))
        return size_of_symbol((void *)sizes, dim);
    return rg_dim_substitute(dims, rg_dim_resolve(dims, dim), size_of_symbol, (void *)sizes);
}

/* Of the value, or of what is made from it. */
static rg_shape first_known_shape(const rg_value *value)
{
    while (!rg_shape_has_rank(value->fact.type.shape) && value->uses && value->uses->user &&
           rg_node_output(value->uses->user, 0))
        value = value->uses->user->outputs[0];
    return value->fact.type.shape;
}

/* Unknown unless the axis goes by its declared name. */
static rg_dim size_by_name(const rg_sizes *sizes, const rg_value *input, int at)
{
    rg_shape declared = input->declared.shape;
    const rg_axis_name *name =
        at < declared.rank ? rg_axis_name_of(&sizes->ladder->axes, declared.dims[at]) : NULL;
    if (name && sizes->rung.sizing == RG_SIZES_DECLARED && is_misdeclared(sizes->ladder, name))
        return rg_dim_of(small_size(sizes->rung, name->index));
    return name && (name->is_fixed || input->fact.type.kind != RG_KIND_TENSOR)
               ? rg_sizes_evaluate(sizes, name->size)
               : RG_UNKNOWN_DIM;
}

rg_ints rg_sizes_of_input(const rg_sizes *sizes, const rg_value *input)
{
    static const int ranks[] = {3, 2, 4, 1, 0};
    rg_rung rung = sizes->rung;
    if (input->initializer)
        return rg_tensor_dims(input->initializer);
    rg_shape shape = rung.attempt % PLACEMENTS == INNER_EQUALS ? first_known_shape(input)
                                                               : input->fact.type.shape;
    if (!rg_shape_has_rank(shape)) {
        int rank = ranks[(rung.attempt + (rung.sizing == RG_SIZES_FALLING)) % RG_COUNT(ranks)];
        shape = rg_shape_new(sizes->arena, (int)rg_max(rank, input->fact.least_rank));
    }
    int64_t *dims = RG_NEW_ARRAY(sizes->arena, int64_t, shape.rank);
    for (int i = 0; i < shape.rank; i++) {
        rg_dim dim = size_by_name(sizes, input, i);
        dim = rg_dim_is_number(dim) ? dim : rg_sizes_evaluate(sizes, shape.dims[i]);
        dims[i] = rg_dim_is_number(dim) ? rg_max(dim.number, 0)
                                        : free_size(sizes, NULL, (size_t)(shape.rank - i));
    }
    return (rg_ints){dims, shape.rank};
}

static void describe_size(rg_text *list, const char *name, rg_dim size)
{
    rg_list_add(list, rg_sprintf(list->arena, "%s=%lld", rg_escape(list->arena, name),
                                 (long long)size.number));
}

void rg_sizes_describe(const rg_sizes *sizes, rg_text *list)
{
    const rg_axes *axes = &sizes->ladder->axes;
    for (size_t i = 0; i < axes->names.count; i++)
        if (axes->names.items[i]->is_fixed)
            describe_size(list, axes->names.items[i]->name, axes->names.items[i]->size);
    for (size_t i = 0; i < axes->all.count; i++) {
        const rg_axis *axis = axes->all.items[i];
        rg_dim size = rg_sizes_evaluate(sizes, axis->symbol);
        if (rg_dim_name(axis->symbol) &&
            !rg_dim_equal(size, rg_sizes_evaluate(sizes, axis->by_name)))
            describe_size(list, rg_dim_name(axis->symbol), size);
    }
    if (sizes->rung.sizing == RG_SIZES_DECLARED)
        rg_list_add(list, "other sizes for the axes that were inferred to depend on these");
}

/* ---- Plausibility ---- */

static rg_dim evaluate_symbol(void *sizes, rg_dim symbol)
{
    return rg_sizes_evaluate(sizes, symbol);
}

/* Evaluating makes a symbol equal what it was found to, but cannot make an operation do so. */
static bool keeps_lessons(const rg_sizes *sizes)
{
    rg_dims *dims = sizes->ladder->axes.model->dims;
    for (size_t i = 0; i < rg_dims_learned_count(dims); i++) {
        rg_lesson lesson = rg_dims_lesson(dims, i);
        rg_dim subject = rg_dim_substitute(dims, lesson.subject, evaluate_symbol, (void *)sizes);
        rg_dim value = rg_sizes_evaluate(sizes, lesson.value);
        if (lesson.kind == RG_LESSON_EQUALS ? rg_dim_differs(dims, subject, value)
                                            : rg_dim_less(dims, subject, value))
            return false;
    }
    return true;
}

/* A size that the graph computes has no value where it divides by 0. */
static bool has_values(const rg_sizes *sizes, rg_shape list)
{
    for (int i = 0; i < list.rank; i++)
        if (rg_dim_is_known(list.dims[i]) &&
            !rg_dim_is_number(rg_sizes_evaluate(sizes, list.dims[i])))
            return false;
    return true;
}

bool rg_sizes_are_plausible(const rg_sizes *sizes)
{
    for (size_t i = 0; i < sizes->ladder->values.count; i++) {
        const rg_value *value = sizes->ladder->values.items[i];
        int64_t least = rg_sizing_is_usual(sizes->rung.sizing) && rg_value_is_output(value);
        rg_shape shape = value->fact.type.shape;
        if (value->is_input &&
            !(has_values(sizes, shape) && has_values(sizes, rg_value_contents(value))))
            return false;
        for (int j = 0; j < shape.rank; j++) {
            rg_dim dim = rg_sizes_evaluate(sizes, shape.dims[j]);
            if (rg_dim_is_number(dim) && dim.number < least && !rg_dim_is_number(shape.dims[j]))
                return false;
        }
    }
    return keeps_lessons(sizes);
}

/* ---- Landmarks ---- */

/* The usual sizes, none of them chosen yet. Only those of the last use need to be forgotten. */
static const rg_sizes *fresh_probe(rg_ladder *ladder)
{
    rg_arena *arena = ladder->axes.arena;
    if (!ladder->probe) {
        ladder->probe = RG_NEW(arena, rg_sizes);
        *ladder->probe = rg_sizes_usual(arena, ladder);
        ladder->probe->chosen = RG_NEW(arena, rg_axis_list);
    }
    rg_axis_list *chosen = ladder->probe->chosen;
    while (chosen->count)
        ladder->probe->by_axis[chosen->items[--chosen->count]->index] = NOT_CHOSEN;
    return ladder->probe;
}

static rg_axis_list free_axes_behind(rg_ladder *ladder, rg_dim size)
{
    const rg_sizes *probe = fresh_probe(ladder);
    rg_sizes_evaluate(probe, size);
    rg_axis_list found = {0};
    for (size_t i = 0; i < probe->chosen->count; i++)
        if (rg_axis_is_free(probe->chosen->items[i]))
            rg_vec_push(probe->arena, &found, probe->chosen->items[i]);
    return found;
}

static bool reaches(rg_ladder *ladder, const rg_axis *axis, int64_t own, rg_dim size,
                    int64_t number)
{
    const rg_sizes *probe = fresh_probe(ladder);
    probe->by_axis[axis->index] = own;
    rg_vec_push(probe->arena, probe->chosen, axis);
    size = rg_sizes_evaluate(probe, size);
    return rg_dim_is_number(size) && size.number >= number;
}

/* The least size of the axis at which `size` reaches `number`; 0 if any does, or none. */
static int64_t solve(rg_ladder *ladder, const rg_axis *axis, rg_dim size, int64_t number)
{
    int64_t low = 1, high = FURTHEST_LANDMARK;
    if (reaches(ladder, axis, low, size, number) || !reaches(ladder, axis, high, size, number))
        return 0;
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        *(reaches(ladder, axis, middle, size, number) ? &high : &low) = middle;
    }
    return high;
}

/* The largest come first, and push out the smallest of their axis. */
static void add_landmark(rg_ladder *ladder, rg_landmark landmark)
{
    enum { MOST_PER_AXIS = 16 };
    size_t at = 0, own = 0, smallest = 0;
    for (size_t i = 0; i < ladder->landmarks.count; i++) {
        rg_landmark other = ladder->landmarks.items[i];
        bool is_own = share_landmarks(other.axis, landmark.axis);
        if (is_own && other.size == landmark.size)
            return;
        at += other.size >= landmark.size;
        own += is_own;
        smallest = is_own ? i : smallest;
    }
    if (landmark.size < LEAST_LANDMARK || (own == MOST_PER_AXIS && at > smallest))
        return;
    size_t end = own == MOST_PER_AXIS ? smallest : ladder->landmarks.count;
    if (own < MOST_PER_AXIS)
        rg_vec_push(ladder->axes.arena, &ladder->landmarks, landmark);
    memmove(&ladder->landmarks.items[at + 1], &ladder->landmarks.items[at],
            (end - at) * sizeof landmark);
    ladder->landmarks.items[at] = landmark;
}

/* A round size is likelier to suit the strides. */
static int64_t well_past(int64_t size)
{
    int64_t step = size >= 32 ? 32 : size >= 8 ? 4 : 1;
    return (size + step) / step * step;
}

void rg_ladder_add_long_axis(rg_ladder *ladder, const rg_axis *axis, int64_t size)
{
    if (rg_axis_is_free(axis))
        add_landmark(ladder, (rg_landmark){axis, well_past(size), true});
}

void rg_ladder_add_landmarks(rg_ladder *ladder, rg_dim size, int64_t number)
{
    rg_axis_list axes = free_axes_behind(ladder, size);
    for (size_t i = 0; i < axes.count; i++) {
        const rg_axis *axis = axes.items[i];
        int64_t on = solve(ladder, axis, size, number);
        int64_t above = on ? rg_max(solve(ladder, axis, size, number + 1), on + 1) : 0;
        if (above < LEAST_LANDMARK)
            continue;
        rg_ladder_add_long_axis(ladder, axis, above);
        add_landmark(ladder, (rg_landmark){axis, above});
        add_landmark(ladder, (rg_landmark){axis, on});
        add_landmark(ladder, (rg_landmark){axis, on - 1});
    }
}

/* ---- Cost ---- */

/* An empty axis counts as one element, since kernels still walk along the others. */
static double element_count(const rg_sizes *sizes, const rg_value *value)
{
    rg_shape shape = value ? value->fact.type.shape : (rg_shape){0};
    double guess = (double)free_size(sizes, NULL, 1);
    double count = value && !rg_shape_has_rank(shape) ? pow(guess, 4) : 1;
    for (int i = 0; i < shape.rank; i++) {
        rg_dim dim = rg_sizes_evaluate(sizes, shape.dims[i]);
        count *= fmax(rg_dim_is_number(dim) ? fabs((double)dim.number) : guess, 1);
    }
    return count;
}

typedef struct estimate {
    const rg_sizes *sizes;
    double work;
} estimate;

static void add_work(void *context, rg_node *node)
{
    estimate *e = context;
    double result = element_count(e->sizes, rg_node_output(node, 0));
    bool is_heavy = rg_node_has(node, RG_HEAVY);
    e->work +=
        rg_work_of_counts(node, is_heavy ? element_count(e->sizes, rg_node_input(node, 0)) : 0,
                          is_heavy ? element_count(e->sizes, rg_node_input(node, 1)) : 0, result);
    for (int i = 1; i < node->output_count; i++)
        e->work += element_count(e->sizes, node->outputs[i]);
}

double rg_sizes_work(const rg_sizes *sizes)
{
    estimate e = {sizes};
    for (size_t i = 0; i < sizes->ladder->values.count; i++)
        if (!sizes->ladder->values.items[i]->producer)
            e.work += element_count(sizes, sizes->ladder->values.items[i]);
    rg_graph_walk(sizes->ladder->axes.model->graph, add_work, &e);
    return e.work;
}

double rg_usual_work(const rg_model *model)
{
    const rg_ladder *ladder = ladder_without_units(model->arena, model, (rg_named_sizes){0}, NULL);
    rg_sizes sizes = rg_sizes_usual(model->arena, ladder);
    return rg_sizes_work(&sizes);
}
