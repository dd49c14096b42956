#include "verify/models.h"

#include "engine/passes/pass.h"
#include "ir/clone.h"
#include "ir/names.h"
#include "ir/sort.h"
#include "ops/interpreter/schedule.h"
#include "ops/propagate.h"
#include "verify/compare/culprit.h"
#include "verify/compare/discrepancies.h"
#include "verify/compare/experiment.h"
#include "verify/compare/quantizers.h"
#include "verify/compare/unknowns.h"
#include "verify/inputs/feed.h"

/* A check may cost this many usual runs and, for long axes, some seconds of work more. */
static const double usual_runs = 6, spare_work = 0x1p30;

typedef struct model_checker {
    const rg_check_options *options;
    rg_pairing pairing;
    rg_arena *arena;   /* for the result */
    rg_arena *scratch; /* for the check */
    rg_equivalence *result;
    rg_error *error;
    const rg_model *inlined[2]; /* without functions, into which nothing that reads them looks */
    rg_discrepancies discrepancies;
    rg_experiment experiment;
    const char *unknowns;         /* the operators that are taken for unknown functions, or NULL */
    size_t step, runs, last_done; /* for the progress bar */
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
    const rg_experiment *e = &c->experiment;
    c->runs = c->step == e->step ? c->runs + (done < c->last_done) : 0;
    c->step = e->step;
    c->last_done = done;
    size_t within = c->runs < 2 ? c->runs * STEPS + done * STEPS / (total + 1) : 2 * STEPS;
    return !running->progress ||
           running->progress(running->context,
                             e->step < e->step_count ? e->step * 2 * STEPS + within
                                                     : e->step_count * 2 * STEPS,
                             e->step_count * 2 * STEPS);
}

static const char *keep(const model_checker *c, const char *text)
{
    return text ? rg_strdup(c->arena, rg_str_of(text)) : NULL;
}

static void note_outputs(model_checker *c)
{
    const rg_graph *graph = c->pairing.before->graph;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        rg_output_record output = c->experiment.outputs[i];
        rg_vec_push(c->arena, &c->result->outputs,
                    (rg_output_check){.name = keep(c, graph->outputs.items[i]->use.value->name),
                                      .absolute = output.absolute,
                                      .relative = output.relative,
                                      .agrees = !output.differs});
    }
}

static bool explain_difference(model_checker *c)
{
    const rg_experiment *e = &c->experiment;
    const char *culprit =
        c->pairing.runner.run ? NULL : rg_find_culprit(&c->pairing, e->witness.feed, c->scratch);
    rg_text text = {.arena = c->arena};
    rg_text_add(&text, e->difference.reason);
    if (culprit)
        rg_text_printf(&text, "\nfirst shared value that differs: %s", culprit);
    if (*e->witness.description)
        rg_text_printf(&text, "\ninputs: %s", e->witness.description);
    c->result->difference = rg_text_string(&text);
    return !c->options->save_inputs ||
           rg_feed_write(c->scratch, c->pairing.before->graph, e->witness.feed,
                         c->options->save_inputs, c->error);
}

static bool run_experiment(model_checker *c)
{
    rg_experiment *e = &c->experiment;
    *e = (rg_experiment){.pairing = &c->pairing,
                         .arena = c->scratch,
                         .usual_runs = usual_runs,
                         .spare_work = spare_work};
    if (!c->pairing.runner.run) {
        e->coverage = rg_coverage_new(c->scratch, c->pairing.before, c->pairing.after);
        c->pairing.running.finish = rg_coverage_finish;
        c->pairing.running.finish_context = e->coverage;
    }
    if (c->options->feed)
        return rg_experiment_run_on(e, c->options->feed, c->error) &&
               (e->trials ||
                rg_fail(c->error, "the first model rejects the inputs: %s", e->rejection));

    /* Real arithmetic may be regrouped, and infinities do not survive that. */
    rg_generator generator;
    rg_generator_options options = {.other = c->inlined[1],
                                    .fixed = c->options->sizes,
                                    .seed = c->options->running.seed,
                                    .floats = RG_NO_INFINITY,
                                    .leads = rg_discrepancies_leads(c->scratch, c->discrepancies)};
    return rg_generator_make(c->scratch, c->inlined[0], options, &generator, c->error) &&
           rg_experiment_run(e, &generator, c->error) &&
           (e->trials ||
            rg_fail_as(c->error, RG_FAULT_UNSUPPORTED,
                       "the first model rejects all the inputs that were tried, so give it sizes "
                       "or inputs of your own: %s",
                       e->rejection ? e->rejection : "no sizes were found that suit it"));
}

static bool require_clear_outputs(const model_checker *c)
{
    for (size_t i = 0; i < c->result->outputs.count; i++) {
        rg_output_record output = c->experiment.outputs[i];
        if (!output.is_clear)
            return rg_fail_as(
                c->error, RG_FAULT_UNSUPPORTED,
                "output '%s' is %s on every input that was tried, which shows nothing",
                rg_escape(c->scratch, c->result->outputs.items[i].name),
                output.has_numbers ? "drowned in its own rounding error" : "all NaN");
    }
    return true;
}

static void add_note(rg_text *notes, const char *opening, const char *list)
{
    if (list)
        rg_text_printf(notes, "%s%s: %s", notes->length ? "\n" : "", opening, list);
}

static void note_gaps(model_checker *c)
{
    const rg_experiment *e = &c->experiment;
    rg_gaps gaps = e->coverage ? rg_coverage_gaps(e->coverage) : (rg_gaps){0};
    rg_unexplained unexplained = rg_discrepancies_unexplained(c->scratch, c->discrepancies);
    rg_text notes = {.arena = c->arena};
    add_note(&notes, "Taken for unknown functions, the same in both", c->unknowns);
    add_note(&notes, "Never ran, but the same in both", gaps.shared);
    add_note(&notes, "Never ran, and not compared", gaps.different);
    add_note(&notes, "Never reached, and not compared", unexplained.limits);
    add_note(&notes, "Different, but no output showed it", unexplained.others);
    add_note(&notes, "Too costly to try", e->left_out);
    if (e->sets_left_out)
        add_note(&notes, "Too costly to try",
                 rg_sprintf(c->scratch, "%zu more of the usual sets", e->sets_left_out));
    c->result->notes = notes.length ? rg_text_string(&notes) : NULL;
    c->result->unreached = keep(c, gaps.different ? gaps.different : unexplained.limits);
}

/* ---- The check ---- */

static rg_model *inferred_copy(rg_arena *arena, const rg_model *model)
{
    rg_model *copy = rg_clone_model(arena, model);
    rg_model_bind(copy);
    rg_model_infer(copy);
    return copy;
}

/* Of an inferred model, whose inputs keep their order. */
static const rg_model *inlined(rg_arena *arena, const rg_model *model)
{
    if (!model->functions.count)
        return model;
    rg_model *copy = inferred_copy(arena, model);
    rg_inline_pass.start(&(rg_editor){.model = copy,
                                      .arena = arena,
                                      .scratch = rg_arena_child(arena),
                                      .sensitivity = {RG_EXACT_NOWHERE}});
    if (!rg_graph_sort(copy->graph, &(rg_error){0}))
        return model;
    rg_graph_compact(copy->graph);
    rg_model_assign_names(copy);
    return inferred_copy(arena, copy);
}

static bool require_kernels(const model_checker *c, const rg_model *model, const char *which)
{
    rg_arena *arena = rg_arena_child(c->scratch);
    bool can_run = rg_schedule_new(arena, model, c->unknowns != NULL, c->error) != NULL;
    rg_arena_free(arena);
    return can_run || rg_fail_within(c->error, "the %s model", which);
}

static bool prepare(model_checker *c, rg_model *before, rg_model *after)
{
    rg_pairing *pairing = &c->pairing;
    pairing->before = before;
    pairing->after = after;
    if (pairing->runner.run)
        return true;
    c->unknowns = rg_match_unknowns(c->scratch, before, after);
    pairing->running.has_unknowns = c->unknowns != NULL;
    pairing->has_quantizers =
        !pairing->running.executor && rg_quantizers_can_follow(c->scratch, before, after);
    return require_kernels(c, before, "first") && require_kernels(c, after, "second");
}

static bool check(model_checker *c, const rg_model *before, const rg_model *after)
{
    if (!prepare(c, inferred_copy(c->scratch, before), inferred_copy(c->scratch, after)))
        return false;
    c->result->difference = compare_interfaces(c);
    if (c->result->difference)
        return true;

    c->inlined[0] = inlined(c->scratch, c->pairing.before);
    c->inlined[1] = inlined(c->scratch, c->pairing.after);
    c->discrepancies = rg_discrepancies_find(c->scratch, c->inlined[0], c->inlined[1]);
    const rg_experiment *e = &c->experiment;
    if (!run_experiment(c))
        return false;
    c->result->trials = e->trials;
    if (!e->difference.reason || e->difference.outputs)
        note_outputs(c);
    if (e->difference.reason)
        return explain_difference(c);
    note_gaps(c);
    return require_clear_outputs(c);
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
