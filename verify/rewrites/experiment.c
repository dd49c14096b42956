#include "verify/rewrites/experiment.h"

#include <math.h>

#include "verify/rewrites/input_sets.h"

/* An experiment may cost a few usual runs and this much more. What does not fit is left out. */
enum { USUAL_RUNS = 3, SPARE_WORK = 1 << 20, WORK_PER_RUN = 1 << 10 };

typedef struct experiment {
    const rg_pairing *pairing;
    rg_arena *arena;
    rg_set_maker set_maker;
    double work, budget;
    int attempt;          /* the first on the ladder that is not known to be rejected */
    bool has_run;         /* on a feed that the old side accepted */
    bool *is_informative; /* for each output: it was not all NaN on some feed */
    double magnitude;     /* of the largest output element that has been noticed, up to 1 */
    const char *rejection;
    rg_check_result result; /* has a reason once there is no point in going on */
} experiment;

/* A result of few elements may lie all in a function's tail, where even the float64 run cancels to
 * 0 and so cannot measure the error. Other feeds tell how large the results usually are. */
static bool is_imperceptible(const experiment *e, const rg_trial *trial)
{
    for (size_t i = 0; trial->outputs && i < e->pairing->before->graph->outputs.count; i++) {
        rg_difference difference = trial->outputs[i];
        if (!rg_difference_agrees(difference) &&
            (isinf(difference.excess) || difference.absolute > 1e-13 * e->magnitude))
            return false;
    }
    return trial->outputs != NULL;
}

static void note_trial(experiment *e, const rg_trial *trial, const rg_input_set_feed *feed)
{
    if (trial->outcome == RG_TRIAL_DIFFERS && !is_imperceptible(e, trial)) {
        rg_text text = {.arena = e->arena};
        rg_text_add(&text, trial->reason);
        rg_input_set_describe(&text, feed);
        e->result = (rg_check_result){RG_REFUTED, "it changes the result", rg_text_string(&text)};
    } else if (trial->outcome == RG_TRIAL_REJECTED) {
        if (!e->rejection)
            e->rejection = rg_strdup(e->arena, rg_str_of(trial->reason));
    } else {
        e->has_run = true;
        for (size_t i = 0; i < e->pairing->before->graph->outputs.count; i++) {
            e->is_informative[i] |= !trial->outputs[i].is_all_nan;
            e->magnitude = fmin(fmax(e->magnitude, trial->outputs[i].magnitude), 1);
        }
    }
}

/* False if the old side rejects it. */
static bool try_feed(experiment *e, const rg_input_set *set, rg_binding binding, int repeat)
{
    rg_arena *arena = rg_arena_child(e->arena);
    rg_input_set_feed feed = rg_input_set_draw(arena, &e->set_maker, set, binding, repeat);
    rg_trial trial = {0};
    rg_error error;
    rg_pairing pairing = *e->pairing;
    pairing.only_overflow = set->aim == RG_AIM_OVERFLOW; /* so it can refute, but not verify */
    if (!rg_trial_run(&pairing, feed.data, arena, &trial, &error))
        e->result = (rg_check_result){RG_UNCHECKED, "it cannot be evaluated",
                                      rg_strdup(e->arena, rg_str_of(error.message))};
    else if (!pairing.only_overflow || trial.outcome == RG_TRIAL_DIFFERS)
        note_trial(e, &trial, &feed);
    rg_arena_free(arena);
    return trial.outcome != RG_TRIAL_REJECTED;
}

/* Returns whether the old side accepts these sizes. */
static bool try_binding(experiment *e, const rg_input_set *set, rg_binding binding)
{
    double work = rg_binding_work(&binding) + WORK_PER_RUN;
    if (!rg_binding_is_roomy(&binding) || e->work + work > e->budget)
        return false;
    e->work += work;

    if (!try_feed(e, set, binding, 0))
        return false;
    int repeats = rg_input_set_repeats(&e->set_maker, set, &binding);
    for (int repeat = 1; repeat < repeats && !e->result.reason; repeat++)
        try_feed(e, set, binding, repeat);
    return true;
}

static void run_input_set(experiment *e, const rg_input_set *set)
{
    const rg_ladder *ladder = &e->set_maker.ladder;
    if (!rg_set_maker_needs(&e->set_maker, set))
        return;
    if (rg_sizing_has_ones(set->sizing)) {
        try_binding(e, set, (rg_binding){ladder, set->sizing});
        return;
    }
    for (int attempt = e->attempt; attempt < ladder->attempt_count; attempt++) {
        bool had_run = e->has_run;
        if (try_binding(e, set, (rg_binding){ladder, set->sizing, attempt})) {
            e->attempt = had_run ? e->attempt : attempt;
            return;
        }
    }
}

static bool is_informative(const experiment *e)
{
    for (size_t i = 0; i < e->pairing->before->graph->outputs.count; i++)
        if (!e->is_informative[i])
            return false;
    return true;
}

rg_check_result rg_experiment(const rg_pairing *pairing, bool only_finite, rg_arena *arena)
{
    experiment e = {pairing, arena, rg_set_maker_new(arena, pairing->before, pairing->after),
                    .is_informative =
                        RG_NEW_ARRAY(arena, bool, pairing->before->graph->outputs.count)};
    e.set_maker.only_finite = only_finite;
    e.budget = USUAL_RUNS * rg_binding_work(&(rg_binding){&e.set_maker.ladder}) + SPARE_WORK;
    const rg_value *obstacle = rg_set_maker_obstacle(&e.set_maker);
    if (obstacle)
        return (rg_check_result){RG_UNCHECKED, "an input of its type cannot be made up",
                                 rg_type_string(arena, obstacle->fact.type)};

    for (size_t i = 0; i < rg_input_set_count && !e.result.reason; i++)
        run_input_set(&e, &rg_input_sets[i]);
    if (e.result.reason)
        return e.result;
    if (!e.has_run)
        return (rg_check_result){RG_UNCHECKED, "no valid inputs were found", e.rejection};
    return is_informative(&e) ? (rg_check_result){RG_VERIFIED}
                              : (rg_check_result){RG_UNCHECKED, "the result is always NaN"};
}
