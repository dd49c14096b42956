#include "verify/compare/experiment.h"

#include <limits.h>
#include <math.h>

enum { WORK_PER_RUN = 1 << 10, CHEAP_WORK = 1 << 14, COSTLY_WORK = 1 << 22 };
enum { REJECTION_DISCOUNT = 16, FEW_ATTEMPTS = 3, DRAWS_PER_SHAPE = 4 };

/* A model that computes sizes from numbers, as speech synthesis does, could take hours over wild
 * ones. This limits its results. */
enum { MOST_UNFORESEEN = 1 << 22 };

typedef struct search {
    rg_experiment *e;
    const rg_generator *generator;
    rg_error *error;
    double work, budget;
    double last_work; /* of the last feed, as it was measured if that is more than was estimated */
    int attempt;      /* the first on the ladder that was accepted */
    int set_number, turn;
    bool has_failed;
    bool has_gone_far; /* a landmark has been reached */
} search;

/* ---- One feed ---- */

/* A result of few elements may lie all in a function's tail, where even the float64 run cancels to
 * 0 and so cannot measure the error. Other feeds tell how large the results usually are. */
static bool is_imperceptible(const rg_experiment *e, rg_difference difference)
{
    return isfinite(difference.excess) && difference.absolute <= 1e-13 * e->magnitude;
}

static bool note_outputs(rg_experiment *e, const rg_difference *differences, bool is_telling)
{
    bool differs = false;
    size_t count = e->pairing->before->graph->outputs.count;
    for (size_t i = 0; i < count; i++) {
        rg_difference found = differences[i];
        rg_output_record *output = &e->outputs[i];
        output->absolute = fmax(output->absolute, found.absolute);
        output->relative = fmax(output->relative, found.relative);
        output->differs = !rg_difference_agrees(found) && !is_imperceptible(e, found);
        output->has_numbers |= is_telling && !found.is_all_nan;
        output->is_clear |= is_telling && !found.is_all_nan && !found.is_drowned;
        differs |= output->differs;
    }
    for (size_t i = 0; is_telling && i < count; i++)
        e->magnitude = fmin(fmax(e->magnitude, differences[i].magnitude), 1);
    return differs;
}

/* A feed that is not telling can show a difference, but not its absence. */
static void note_trial(rg_experiment *e, const rg_trial *trial, rg_inputs inputs, bool is_telling)
{
    if (trial->outcome == RG_TRIAL_REJECTED) {
        if (!e->rejection)
            e->rejection = rg_strdup(e->arena, rg_str_of(trial->reason));
        return;
    }
    bool differs = !trial->outputs || note_outputs(e, trial->outputs, is_telling);
    e->trials += differs || is_telling || e->trials;
    if (differs) {
        e->difference = *trial;
        e->witness = inputs;
    }
}

static void begin(rg_experiment *e)
{
    e->outputs = RG_NEW_ARRAY(e->arena, rg_output_record, e->pairing->before->graph->outputs.count);
}

bool rg_experiment_run_on(rg_experiment *e, const rg_datum *feed, rg_error *error)
{
    rg_trial trial;
    begin(e);
    e->step_count = 1;
    if (!rg_trial_run(e->pairing, feed, e->arena, &trial, error))
        return false;
    note_trial(e, &trial, (rg_inputs){feed, ""}, true);
    if (e->coverage)
        rg_coverage_settle(e->coverage, true);
    return true;
}

static bool is_over(const search *s)
{
    return s->has_failed || s->e->difference.reason;
}

/* Shows which of the new model's branches the same feed leads into. */
static void follow_astray(const rg_pairing *pairing, const rg_datum *feed, rg_arena *arena)
{
    rg_error ignored;
    rg_datum *outputs = RG_NEW_ARRAY(arena, rg_datum, pairing->after->graph->outputs.count);
    rg_interpret(pairing->after, rg_pairing_feed(pairing, feed, arena), outputs, &pairing->running,
                 arena, &ignored);
}

/* Returns whether the old model accepts it. Once some feed has run, one that aims at the unusual
 * and cannot be evaluated is only left out. */
static bool try_feed(search *s, rg_draw_order order, double work)
{
    rg_experiment *e = s->e;
    rg_arena *arena = rg_arena_child(e->arena);
    rg_inputs inputs = rg_inputs_generate(arena, s->generator, order);
    rg_pairing pairing = *e->pairing;
    pairing.only_overflow = order.set->aim >= RG_AIM_LARGE;
    double measured = 0;
    pairing.running.work = &measured;

    /* Kernels let empty operands pass whose other axes do not fit, which the specification does
     * not. */
    pairing.running.check_facts |= order.set->sizing == RG_SIZES_EMPTY;
    if (s->generator->can_tame && !order.is_tame)
        pairing.running.most_unforeseen = MOST_UNFORESEEN;

    rg_trial trial = {RG_TRIAL_REJECTED};
    bool is_telling = !pairing.only_overflow && order.set->sizing != RG_SIZES_EMPTY;
    bool is_usual = order.set->aim == RG_AIM_ANYTHING && rg_sizing_is_usual(order.set->sizing);
    if ((e->sampler ? e->sampler->run : rg_trial_run)(&pairing, inputs.feed, arena, &trial,
                                                      s->error)) {
        note_trial(e, &trial, inputs, is_telling);
    } else {
        s->has_failed = is_usual || !e->trials || s->error->fault != RG_FAULT_UNSUPPORTED;
        trial.outcome = RG_TRIAL_REJECTED;
    }
    if (trial.outcome == RG_TRIAL_REJECTED && e->coverage && rg_coverage_is_astray(e->coverage))
        follow_astray(&pairing, inputs.feed, arena);
    if (e->coverage)
        rg_coverage_settle(e->coverage, trial.outcome != RG_TRIAL_REJECTED && is_telling);
    if (!e->difference.reason)
        rg_arena_free(arena);
    bool is_accepted = trial.outcome != RG_TRIAL_REJECTED;
    s->last_work = fmax(measured, is_accepted ? work : work / REJECTION_DISCOUNT);
    s->work += WORK_PER_RUN + s->last_work;
    return is_accepted;
}

/* ---- Sets ---- */

static bool can_afford(search *s, const rg_sizes *sizes, double work)
{
    bool fits = s->work + work <= s->budget;
    if (!fits && sizes->rung.sizing == RG_SIZES_LANDMARK && !s->has_gone_far && !s->e->left_out) {
        rg_text text = {.arena = s->e->arena};
        rg_sizes_describe(sizes, &text);
        s->e->left_out = text.length ? rg_text_string(&text) : "longer axes";
    }
    return fits;
}

/* Returns whether the old model accepts some feed of these sizes. */
static bool try_sizes(search *s, const rg_input_set *set, const rg_sizes *sizes)
{
    double work = rg_sizes_work(sizes);
    if (!rg_sizes_are_plausible(sizes))
        return false;
    if (!can_afford(s, sizes, work)) {
        s->e->sets_left_out += s->e->trials && set->sizing < RG_SIZES_LANDMARK &&
                               sizes->rung.attempt == s->attempt && !sizes->rung.retry;
        return false;
    }
    rg_draw_order order = {
        .set = set, .set_number = s->set_number, .sizes = sizes, .turn = s->turn};
    if (!try_feed(s, order, work)) {
        order.is_tame = true;
        if (is_over(s) || !s->generator->can_tame || !try_feed(s, order, work))
            return false;
    }
    work = s->last_work;
    if (s->e->trials == 1)
        s->budget = fmax(s->budget, s->work + s->e->usual_runs * work);

    /* A graph has many landmarks, and the furthest tells the most. */
    s->has_gone_far |= set->sizing == RG_SIZES_LANDMARK;
    if (set->sizing == RG_SIZES_LANDMARK && work > COSTLY_WORK)
        s->budget = s->work + fmin((s->budget - s->work) / 2, work);

    int repeats = rg_generator_repeats(s->generator, set, sizes, work <= CHEAP_WORK);
    while (++order.repeat < repeats && !is_over(s) && can_afford(s, sizes, work)) {
        order.turn = ++s->turn;
        try_feed(s, order, work);
    }
    return true;
}

/* Many attempts give the same shapes, and only a few of those are worth new numbers. */
static bool is_new(rg_map *tried, const rg_sizes *sizes)
{
    const rg_values *inputs = &sizes->ladder->axes.model->graph->inputs;
    uint64_t key = (uint64_t)(sizes->rung.attempt % DRAWS_PER_SHAPE);
    for (size_t i = 0; i < inputs->count; i++) {
        rg_ints dims = rg_sizes_of_input(sizes, inputs->items[i]);
        key = rg_hash(dims.items, (size_t)dims.count * sizeof *dims.items, key);
    }
    for (size_t i = 0; i < sizes->ladder->axes.all.count; i++) {
        rg_dim size = rg_sizes_evaluate(sizes, sizes->ladder->axes.all.items[i]->symbol);
        key = rg_hash(&size.number, sizeof size.number, key);
    }
    void **slot = rg_map_slot(tried, RG_KEY(key));
    bool is_first = !*slot;
    *slot = tried;
    return is_first;
}

/* Only the plain sets climb the whole ladder: the others are mostly rejected for their numbers. */
static int last_attempt(const search *s, const rg_input_set *set)
{
    bool is_plain = set->aim == RG_AIM_ANYTHING || (set->aim == RG_AIM_ARITHMETIC && !s->e->trials);
    return is_plain ? INT_MAX : s->attempt + FEW_ATTEMPTS;
}

static void try_set(search *s, const rg_input_set *set, int variant)
{
    rg_arena *arena = rg_arena_child(s->e->arena);
    rg_map tried = {arena};
    bool is_first = !s->e->trials;

    /* Once some set has run, another's search may not starve the rest. */
    double limit = is_first ? INFINITY : s->work + (s->budget - s->work) / 4;
    const rg_ladder *ladder = s->generator->survey.ladder;
    rg_rung rung = {
        .sizing = set->sizing, .attempt = s->attempt, .variant = variant, .stretch = set->stretch};
    do {
        rg_sizes sizes = rg_sizes_choose(arena, ladder, rung);
        if ((rung.attempt == s->attempt || is_new(&tried, &sizes)) && try_sizes(s, set, &sizes)) {
            s->attempt = is_first ? rung.attempt : s->attempt;
            break;
        }
    } while (!is_over(s) && s->work < limit && rg_rung_next(ladder, &rung, last_attempt(s, set)));
    s->turn++;
    rg_arena_free(arena);
}

static const rg_input_set *set_at(const rg_experiment *e, size_t index)
{
    return e->sampler ? e->sampler->sets[index] : &rg_input_sets[index];
}

/* Beside tokens, floats are mostly a cache, in which special numbers tell less than padding, the
 * table and other sizes do. That matters only if the budget may not last for all sets. */
static bool can_wait(const search *s, const rg_input_set *set, double usual_work)
{
    bool has_tokens = false;
    for (size_t i = 0; i < s->generator->survey.input_count; i++)
        has_tokens |= s->generator->survey.inputs[i].role->kind == RG_USE_INDEX;
    return has_tokens && !s->e->sampler && usual_work > COSTLY_WORK &&
           set->aim != RG_AIM_ANYTHING && set->aim != RG_AIM_TABLES && set->aim != RG_AIM_PADDING;
}

static void try_variants(search *s, const rg_input_set *set, int count)
{
    bool has_switch = s->generator->survey.branches && s->generator->flag_count;
    for (int variant = 0; variant < count && !is_over(s); variant++, s->e->step++) {
        try_set(s, set, variant);
        if (has_switch && set->sizing == RG_SIZES_LANDMARK && !is_over(s))
            try_set(s, set, variant); /* it may belong to the other branch */
    }
}

bool rg_experiment_run(rg_experiment *e, const rg_generator *generator, rg_error *error)
{
    rg_sizes usual = rg_sizes_usual(e->arena, generator->survey.ladder);
    double usual_work = rg_sizes_work(&usual);
    search s = {.e = e,
                .generator = generator,
                .error = error,
                .budget = e->usual_runs * usual_work + e->spare_work};
    begin(e);
    size_t set_count = e->sampler ? e->sampler->set_count : rg_input_set_count;
    int *variants = RG_NEW_ARRAY(e->arena, int, set_count);
    for (size_t i = 0; i < set_count; i++) {
        variants[i] = rg_generator_variants(generator, set_at(e, i));
        e->step_count += (size_t)variants[i];
    }
    for (int waits = false; waits <= true; waits++)
        for (s.set_number = 0; s.set_number < (int)set_count; s.set_number++) {
            const rg_input_set *set = set_at(e, (size_t)s.set_number);
            if (can_wait(&s, set, usual_work) == waits)
                try_variants(&s, set, variants[s.set_number]);
        }
    return !s.has_failed;
}
