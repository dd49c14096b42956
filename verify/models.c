#include "verify/models.h"

#include <math.h>

#include "ir/clone.h"
#include "ops/propagate.h"
#include "verify/compare/culprit.h"
#include "verify/inputs/feed.h"

typedef struct model_checker {
    const rg_check_options *options;
    rg_pairing pairing;
    rg_arena *arena;   /* for the result */
    rg_arena *scratch; /* for the check */
    rg_equivalence *result;
    rg_error *error;
    bool *is_informative;  /* for each output: it was not all NaN in some trial */
    const char *rejection; /* of the first feed that the old model rejected */
    size_t trial, trial_count, runs, last_done;
} model_checker;

/* ---- Interfaces ---- */

/* The first name among `wanted` that is not among `present`, or NULL. */
static const char *first_missing(rg_arena *arena, rg_values wanted, rg_values present,
                                 bool (*matters)(const rg_value *))
{
    rg_map names = {.arena = arena};
    for (size_t i = 0; i < present.count; i++)
        rg_map_put(&names, rg_str_of(present.items[i]->name), present.items[i]);
    for (size_t i = 0; i < wanted.count; i++)
        if ((!matters || matters(wanted.items[i])) &&
            !rg_map_get(&names, rg_str_of(wanted.items[i]->name)))
            return rg_escape(arena, wanted.items[i]->name);
    return NULL;
}

/* How the inputs and outputs differ, or NULL. */
static const char *compare_interfaces(const model_checker *c)
{
    const rg_graph *graphs[] = {c->pairing.before->graph, c->pairing.after->graph};
    for (int side = 0; side < 2; side++) {
        const rg_graph *one = graphs[side], *other = graphs[!side];
        const char *input =
            first_missing(c->scratch, one->inputs, other->inputs, rg_input_is_required);
        const char *output = first_missing(c->scratch, rg_output_values(c->scratch, one),
                                           rg_output_values(c->scratch, other), NULL);
        if (input || output)
            return rg_sprintf(c->arena, "only the %s model has the %s '%s'",
                              side ? "second" : "first", input ? "input" : "output",
                              input ? input : output);
    }
    return NULL;
}

/* ---- Trials ---- */

/* A trial usually runs each model once. Any further runs hold the bar still. */
static bool report_progress(void *context, size_t done, size_t total)
{
    enum { STEPS = 100 };
    model_checker *c = context;
    const rg_interpret_options *running = &c->options->running;
    c->runs += done < c->last_done;
    c->last_done = done;
    size_t within = c->runs < 2 ? c->runs * STEPS + done * STEPS / (total + 1) : 2 * STEPS;
    return !running->progress || running->progress(running->context, c->trial * 2 * STEPS + within,
                                                   c->trial_count * 2 * STEPS);
}

static const char *keep(const model_checker *c, const char *text)
{
    return text ? rg_strdup(c->arena, rg_str_of(text)) : NULL;
}

static void note_outputs(model_checker *c, const rg_difference *differences)
{
    const rg_graph *graph = c->pairing.before->graph;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        if (i == c->result->outputs.count)
            rg_vec_push(c->arena, &c->result->outputs,
                        (rg_output_check){keep(c, graph->outputs.items[i]->use.value->name)});
        rg_output_check *output = &c->result->outputs.items[i];
        output->absolute = fmax(output->absolute, differences[i].absolute);
        output->relative = fmax(output->relative, differences[i].relative);
        output->agrees = rg_difference_agrees(differences[i]);
        c->is_informative[i] |= !differences[i].is_all_nan;
    }
}

static bool explain(model_checker *c, const rg_trial *trial, rg_inputs inputs, rg_arena *arena)
{
    rg_equivalence *result = c->result;
    const char *culprit =
        c->pairing.runner.run ? NULL : rg_find_culprit(&c->pairing, inputs.feed, arena);
    rg_text text = {.arena = c->arena};
    rg_text_add(&text, trial->reason);
    if (culprit)
        rg_text_printf(&text, "\nfirst shared value that differs: %s", culprit);
    if (*inputs.description)
        rg_text_printf(&text, "\ninputs: %s", inputs.description);
    result->difference = rg_text_string(&text);
    if (!trial->outputs)
        result->outputs.count = 0;
    return !c->options->save_inputs || rg_feed_write(arena, c->pairing.before->graph, inputs.feed,
                                                     c->options->save_inputs, c->error);
}

static bool try_feed(model_checker *c, rg_inputs inputs, rg_arena *arena)
{
    rg_trial trial;
    c->runs = c->last_done = 0;
    if (!rg_trial_run(&c->pairing, inputs.feed, arena, &trial, c->error))
        return false;
    if (trial.outcome == RG_TRIAL_REJECTED) {
        c->rejection = c->rejection ? c->rejection : keep(c, trial.reason);
        return true;
    }
    c->result->trials++;
    if (trial.outputs)
        note_outputs(c, trial.outputs);
    return trial.outcome != RG_TRIAL_DIFFERS || explain(c, &trial, inputs, arena);
}

static bool try_given_feed(model_checker *c)
{
    c->trial_count = 1;
    return try_feed(c, (rg_inputs){(rg_datum *)c->options->feed, ""}, c->scratch) &&
           (c->result->trials ||
            rg_fail(c->error, "the first model rejects the inputs: %s", c->rejection));
}

/* Climbs the ladder of attempts until the old model accepts one. Only the first has wild numbers,
 * which a model that computes sizes from them, as speech synthesis does, could take hours over. */
static bool run_trial(model_checker *c, const rg_input_options *plan)
{
    enum { MOST_UNFORESEEN = 1 << 22 };
    size_t accepted = c->result->trials;
    for (int attempt = 0; attempt < plan->attempt_count && c->result->trials == accepted;
         attempt++) {
        rg_arena *arena = rg_arena_child(c->scratch);
        rg_inputs inputs = rg_inputs_generate(arena, plan, (int)c->trial, attempt);
        c->pairing.running.most_unforeseen = attempt == 0 ? MOST_UNFORESEEN : 0;
        if (inputs.feed && !try_feed(c, inputs, arena))
            return false;
        rg_arena_free(arena);
    }
    return true;
}

static bool try_generated_feeds(model_checker *c)
{
    rg_input_options plan;
    if (!rg_input_options_make(c->scratch, c->pairing.before, c->options->sizes,
                               c->options->running.seed, &plan, c->error))
        return false;
    c->trial_count = (size_t)plan.trial_count;
    for (; c->trial < c->trial_count && !c->result->difference; c->trial++)
        if (!run_trial(c, &plan))
            return false;
    return c->result->trials ||
           rg_fail_as(c->error, RG_FAULT_UNSUPPORTED,
                      "the first model rejects all the inputs that were tried, so give it sizes "
                      "or inputs of your own: %s",
                      c->rejection ? c->rejection : "they are too large");
}

/* ---- The check ---- */

static const rg_model *prepare(model_checker *c, const rg_model *model, const char *which)
{
    if (c->pairing.runner.run) {
        rg_model *inferred = rg_clone_model(c->scratch, model);
        rg_model_bind(inferred);
        rg_model_infer(inferred);
        return inferred;
    }
    const rg_model *copy = rg_runnable_copy(c->scratch, model, c->error);
    if (!copy)
        rg_fail_within(c->error, "the %s model", which);
    return copy;
}

static bool check(model_checker *c, const rg_model *before, const rg_model *after)
{
    c->pairing.before = prepare(c, before, "first");
    c->pairing.after = c->pairing.before ? prepare(c, after, "second") : NULL;
    if (!c->pairing.after)
        return false;
    c->result->difference = compare_interfaces(c);
    if (c->result->difference)
        return true;

    c->is_informative = RG_NEW_ARRAY(c->scratch, bool, before->graph->outputs.count);
    if (!(c->options->feed ? try_given_feed(c) : try_generated_feeds(c)))
        return false;
    for (size_t i = 0; !c->result->difference && i < c->result->outputs.count; i++)
        if (!c->is_informative[i])
            return rg_fail_as(c->error, RG_FAULT_UNSUPPORTED,
                              "output '%s' is all NaN on every input that was tried, which shows "
                              "nothing",
                              rg_escape(c->scratch, c->result->outputs.items[i].name));
    return true;
}

bool rg_check_models(const rg_model *before, const rg_model *after, const rg_check_options *options,
                     rg_arena *arena, rg_equivalence *result, rg_error *error)
{
    *result = (rg_equivalence){0};
    model_checker c = {
        options,
        {.tolerance = options->tolerance, .running = options->running, .runner = options->runner},
        arena,
        rg_arena_child(arena),
        result,
        error};
    c.pairing.before_on_cpu = options->before_on_cpu;
    c.pairing.running.progress = report_progress;
    c.pairing.running.context = &c;
    bool done = check(&c, before, after);
    rg_arena_free(c.scratch);
    return done;
}
