#include "verify/narrow/samples.h"

#include "verify/compare/experiment.h"

typedef struct observer {
    const rg_samples *samples;
    rg_spread *spreads; /* or NULL */
    int64_t most_unforeseen;
} observer;

static void note_spread(rg_spread *spread, rg_datum datum)
{
    if (datum.tensor && datum.tensor->dtype == RG_F32)
        rg_spread_add(spread, datum.tensor);
    else
        spread->is_seen |= datum.kind != RG_DATUM_ABSENT;
}

/* Also lets go of the weights that the node has read, so that a run holds few at a time. */
static bool observe(void *context, const rg_value *value, rg_datum datum, rg_error *error)
{
    (void)error;
    const observer *self = context;
    if (self->spreads)
        note_spread(&self->spreads[value->id], datum);
    for (int i = 0; i < value->producer->input_count; i++) {
        const rg_value *input = value->producer->inputs[i].value;
        if (input && input->initializer)
            rg_model_release(value->graph->model, input->initializer);
    }
    return true;
}

static bool relay(void *context, size_t done, size_t total)
{
    const rg_samples *samples = ((const observer *)context)->samples;
    return !samples->progress || samples->progress(samples->context, done, total);
}

/* Random nodes draw in order, since a Cast may take over the name that would seed one. */
static const rg_datum *run(rg_arena *arena, observer *self, const rg_model *model,
                           const rg_datum *feed, rg_error *error)
{
    rg_datum *outputs = RG_NEW_ARRAY(arena, rg_datum, model->graph->outputs.count);
    rg_interpret_options options = {.draw_in_order = true,
                                    .most_unforeseen = self->most_unforeseen,
                                    .observe = observe,
                                    .progress = relay,
                                    .context = self};
    return rg_interpret(model, feed, outputs, &options, arena, error) ? outputs : NULL;
}

/* A run that fails leaves the spreads as they were. */
static bool take(rg_arena *arena, const rg_model *model, const rg_datum *feed,
                 int64_t most_unforeseen, rg_samples *samples, rg_error *error)
{
    observer self = {samples, RG_COPY_ARRAY(arena, rg_spread, samples->spreads, model->value_count),
                     most_unforeseen};
    const rg_datum *outputs = run(arena, &self, model, feed, error);
    if (!outputs)
        return false;
    for (size_t i = 0; i < model->graph->inputs.count; i++)
        note_spread(&self.spreads[model->graph->inputs.items[i]->id], feed[i]);
    samples->spreads = self.spreads;
    rg_vec_push(arena, &samples->runs, (rg_sample){feed, outputs});
    return true;
}

/* ---- Generated feeds ---- */

typedef struct sample_store {
    rg_arena *arena;
    rg_samples *samples;
} sample_store;

/* Inputs that a user might give, and not those that are made to break a rewrite. The error on
 * floats far from a model's own range would say little. The lowest ids are the special and the
 * commonest tokens, on which a language model has its largest activations. */
static const rg_input_set *const ordinary_sets[] = {
    &rg_input_sets[0],
    &(rg_input_set){RG_AIM_ANYTHING,
                    RG_SIZES_RISING,
                    {1, 16, RG_PAD_RIGHT, .limits_indices = true},
                    .stretch = 16},
    &(rg_input_set){RG_AIM_ANYTHING, RG_SIZES_FALLING, {1, 1000, RG_PAD_LEFT}},
    &(rg_input_set){RG_AIM_ARITHMETIC, RG_SIZES_RISING, {1, 9, RG_PAD_RIGHT, true}},
    &(rg_input_set){RG_AIM_ANYTHING, RG_SIZES_ONE, {1, 9, RG_PAD_NOTHING}},
    &(rg_input_set){RG_AIM_ARITHMETIC, RG_SIZES_RISING, {0.02, 2, RG_PAD_LEFT}},
    &(rg_input_set){RG_AIM_TABLES, RG_SIZES_RISING, {1, 9, RG_PAD_NOTHING}},
    &(rg_input_set){RG_AIM_BRANCHES, RG_SIZES_RISING, {1, 9, RG_PAD_RIGHT}},
};

static bool collect(const rg_pairing *pairing, const rg_datum *feed, rg_arena *arena,
                    rg_trial *trial, rg_error *error)
{
    const sample_store *self = pairing->running.context;
    const rg_graph *graph = pairing->before->graph;
    rg_arena *own = rg_arena_child(self->arena);
    rg_datum *kept = RG_NEW_ARRAY(own, rg_datum, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++)
        kept[i] = rg_datum_copy(own, feed[i]);
    if (take(own, pairing->before, kept, pairing->running.most_unforeseen, self->samples, error)) {
        *trial = (rg_trial){RG_TRIAL_AGREES,
                            .outputs = RG_NEW_ARRAY(arena, rg_difference, graph->outputs.count)};
        return true;
    }
    rg_arena_free(own);
    *trial = (rg_trial){RG_TRIAL_REJECTED, error->message};
    return error->fault == RG_FAULT_INVALID;
}

static bool take_generated(rg_arena *arena, const rg_model *model, rg_samples *samples,
                           rg_error *error)
{
    rg_pairing pairing = {model, model, .running.context = &(sample_store){arena, samples}};
    rg_experiment experiment = {.pairing = &pairing,
                                .arena = arena,
                                .sampler =
                                    &(rg_sampler){ordinary_sets, RG_COUNT(ordinary_sets), collect},
                                .usual_runs = 8,
                                .spare_work = 0x1p27};
    rg_generator generator;
    rg_generator_options options = {.floats = RG_ONLY_FINITE};
    return rg_generator_make(arena, model, options, &generator, error) &&
           rg_experiment_run(&experiment, &generator, error) &&
           (samples->runs.count ||
            rg_fail_as(error, RG_FAULT_UNSUPPORTED,
                       "the model rejects all the inputs that were tried, so give it sizes or "
                       "inputs of your own: %s",
                       experiment.rejection ? experiment.rejection
                                            : "no sizes were found that suit it"));
}

/* ---- Either kind ---- */

bool rg_samples_take(rg_arena *arena, const rg_model *model, const rg_datum *feed,
                     rg_samples *samples, rg_error *error)
{
    samples->spreads = RG_NEW_ARRAY(arena, rg_spread, model->value_count);
    return feed ? take(arena, model, feed, 0, samples, error)
                : take_generated(arena, model, samples, error);
}

const rg_datum *rg_samples_rerun(rg_arena *arena, const rg_samples *samples, const rg_model *model,
                                 const rg_datum *feed, rg_error *error)
{
    const rg_values *inputs = &model->graph->inputs;
    rg_datum *own = RG_COPY_ARRAY(arena, rg_datum, feed, inputs->count);
    for (size_t i = 0; i < inputs->count; i++) {
        rg_dtype dtype = inputs->items[i]->fact.type.dtype;
        if (feed[i].tensor && feed[i].tensor->dtype == RG_F32 && dtype && dtype != RG_F32)
            own[i] = rg_datum_of(rg_tensor_convert(arena, feed[i].tensor, dtype));
    }
    return run(arena, &(observer){samples}, model, own, error);
}
