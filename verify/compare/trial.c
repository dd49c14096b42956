#include "verify/compare/trial.h"

#include <math.h>

#include "verify/compare/fused.h"
#include "verify/compare/quantizers.h"
#include "verify/inputs/feed.h"

/* One sample of an element's error can be small by luck. */
enum { MOST_NEARBY_SAMPLES = 5, MOST_SHAKEN_SAMPLES = 3 };

typedef struct trial_run {
    const rg_pairing *pairing;
    rg_interpret_options running;
    const rg_datum *feed;
    rg_arena *arena;
    rg_error *error;
    size_t count; /* of outputs */
    rg_datum *before, *after;
    rg_noise *noises;
    bool is_noise_unknown;
    rg_quantizer_log *quantizers; /* while they are kept in step */
} trial_run;

/* ---- Pairing ---- */

/* Maps the names of `values` to their places in that array. */
static rg_map index_by_name(rg_arena *arena, rg_values values)
{
    rg_map index = {.arena = arena};
    for (size_t i = 0; i < values.count; i++)
        if (values.items[i]->name)
            rg_map_put(&index, rg_str_of(values.items[i]->name), &values.items[i]);
    return index;
}

/* `data`, which has an entry for each of `from`, with an entry for each of `to`. */
static rg_datum *rearrange(rg_arena *arena, const rg_datum *data, rg_values from, rg_values to)
{
    rg_map index = index_by_name(arena, from);
    rg_datum *result = RG_NEW_ARRAY(arena, rg_datum, to.count);
    for (size_t i = 0; i < to.count; i++) {
        const rg_value *value = to.items[i];
        rg_value **named = value->name ? rg_map_get(&index, rg_str_of(value->name)) : NULL;
        if (named)
            result[i] = data[named - from.items];
        else if (i < from.count && !(value->is_input && value->initializer))
            result[i] = data[i];
    }
    return result;
}

rg_datum *rg_pairing_feed(const rg_pairing *pairing, const rg_datum *feed, rg_arena *arena)
{
    return rearrange(arena, feed, pairing->before->graph->inputs, pairing->after->graph->inputs);
}

/* ---- Runs ---- */

rg_interpret_options rg_pairing_options(const rg_pairing *pairing, rg_interpret_options running,
                                        const rg_model *model, bool widen)
{
    running.widen = widen;
    if (widen || model != pairing->before)
        running.most_unforeseen = 0;
    if (widen || (pairing->before_on_cpu && model == pairing->before))
        running.executor = NULL;
    return running;
}

/* NULL on failure. */
static rg_datum *run(const trial_run *c, const rg_model *model, const rg_datum *feed, bool widen,
                     rg_arena *results)
{
    rg_interpret_options options = rg_pairing_options(c->pairing, c->running, model, widen);
    options.check_facts &= !widen && model == c->pairing->before;
    options.work = widen || model != c->pairing->before ? NULL : options.work;
    options.finish = widen ? NULL : options.finish;
    rg_executor fused = rg_fused_shaker(options.shaker);
    options.executor = options.shaker ? &fused : options.executor;
    rg_datum *outputs = RG_NEW_ARRAY(results, rg_datum, model->graph->outputs.count);
    rg_runner outside = c->pairing->runner;
    bool done = outside.run && !widen
                    ? outside.run(outside.context, model != c->pairing->before, feed, outputs,
                                  results, c->error)
                    : rg_interpret(model, feed, outputs, &options, results, c->error);
    return done ? outputs : NULL;
}

/* Nearly the same problem, in which everything rounds differently. NULL without float inputs. */
static rg_datum *jitter(const trial_run *c, uint64_t seed, rg_arena *arena)
{
    size_t count = c->pairing->before->graph->inputs.count;
    rg_datum *feed = RG_COPY_ARRAY(arena, rg_datum, c->feed, count);
    rg_random random = {seed};
    bool has_floats = false;
    for (size_t i = 0; i < count; i++) {
        if (!feed[i].tensor || !rg_dtype_is_arithmetic_float(feed[i].tensor->dtype))
            continue;
        rg_tensor *tensor = rg_tensor_copy(arena, feed[i].tensor);
        double reach = RG_JITTER * rg_dtype_epsilon(tensor->dtype);
        for (int64_t at = 0; at < tensor->count; at++) {
            double number = rg_tensor_real(tensor, at);
            if (number != rint(number)) /* masks and counts are exact */
                rg_tensor_set_real(tensor, at,
                                   number * rg_random_uniform(&random, 1 - reach, 1 + reach));
        }
        feed[i].tensor = tensor;
        has_floats = true;
    }
    return has_floats ? feed : NULL;
}

static bool sample_noise(trial_run *c, const rg_datum *feed, const rg_datum *rounded,
                         rg_arena *arena)
{
    const rg_datum *exact = rounded ? run(c, c->pairing->before, feed, true, arena) : NULL;
    for (size_t i = 0; exact && i < c->count; i++)
        rg_noise_add(c->arena, &c->noises[i], rounded[i], exact[i]);
    return exact != NULL;
}

static bool sample_noise_nearby(trial_run *c, int sample)
{
    rg_arena *arena = rg_arena_child(c->arena);
    const rg_datum *feed = jitter(c, (uint64_t)sample, arena);
    bool sampled =
        feed && sample_noise(c, feed, run(c, c->pairing->before, feed, false, arena), arena);
    rg_arena_free(arena);
    return sampled;
}

/* Where a function is flat, as Erf is in its tails, all nearby inputs round alike. */
static bool sample_noise_shaken(trial_run *c, int sample)
{
    rg_arena *arena = rg_arena_child(c->arena);
    trial_run shaken = *c;
    shaken.running.shaker = &(rg_random){(uint64_t)sample};
    const rg_datum *outputs = run(&shaken, c->pairing->before, c->feed, true, arena);
    for (size_t i = 0; outputs && i < c->count; i++)
        if (c->noises[i].samples)
            rg_noise_add(c->arena, &c->noises[i], outputs[i], c->noises[i].exact);
    rg_arena_free(arena);
    return outputs != NULL;
}

/* ---- Judging ---- */

static double tolerance_of(const trial_run *c, const rg_tensor *output)
{
    bool is_rough = c->is_noise_unknown && output;
    return fmax(c->pairing->tolerance, is_rough ? sqrt(rg_dtype_epsilon(output->dtype)) : 0);
}

/* Returns whether all that differs may be rounding. */
static bool judge(const trial_run *c, rg_trial *trial)
{
    bool may_be_rounding = true;
    trial->outcome = RG_TRIAL_AGREES;
    trial->reason = NULL;
    for (size_t i = 0; i < c->count; i++) {
        rg_difference difference = trial->outputs[i] =
            c->pairing->is_exact ? rg_compare_bits(c->arena, c->before[i], c->after[i])
                                 : rg_compare(c->arena, c->before[i], c->after[i], &c->noises[i],
                                              tolerance_of(c, c->before[i].tensor));
        const char *name = c->pairing->before->graph->outputs.items[i]->use.value->name;
        name = name ? rg_sprintf(c->arena, "'%s'", rg_escape(c->arena, name))
                    : rg_sprintf(c->arena, "%zu", i);
        if (!rg_difference_agrees(difference)) {
            may_be_rounding &= difference.may_be_rounding;
            if (trial->outcome != RG_TRIAL_DIFFERS)
                trial->reason = rg_sprintf(c->arena, "output %s: %s", name, difference.where);
            trial->outcome = RG_TRIAL_DIFFERS;
        } else if (difference.is_all_nan && trial->outcome == RG_TRIAL_AGREES) {
            trial->outcome = RG_TRIAL_ALL_NAN;
            trial->reason = rg_sprintf(c->arena, "output %s is all NaN", name);
        }
    }
    return trial->outcome == RG_TRIAL_DIFFERS && may_be_rounding;
}

/* The first float64 run shows nothing of the roundings inside a node, however large they are. So
 * each further kind of sample is taken once, and again while a difference may yet be rounding. */
static bool judge_against_more_noise(trial_run *c, rg_trial *trial)
{
    c->error->fault = RG_FAULT_NONE;
    judge(c, trial);
    bool is_in_doubt = trial->outcome == RG_TRIAL_DIFFERS;
    for (int i = 1; is_in_doubt && i <= MOST_NEARBY_SAMPLES && sample_noise_nearby(c, i); i++)
        is_in_doubt = judge(c, trial);
    is_in_doubt = trial->outcome == RG_TRIAL_DIFFERS && c->error->fault != RG_FAULT_CANCELLED;
    for (int i = 1; is_in_doubt && i <= MOST_SHAKEN_SAMPLES && sample_noise_shaken(c, i); i++)
        is_in_doubt = judge(c, trial);
    return c->error->fault != RG_FAULT_CANCELLED;
}

static bool judge_against_noise(trial_run *c, rg_trial *trial)
{
    trial->outputs = RG_NEW_ARRAY(c->arena, rg_difference, c->count);
    c->noises = RG_NEW_ARRAY(c->arena, rg_noise, c->count);
    judge(c, trial);
    if (trial->outcome != RG_TRIAL_DIFFERS)
        return true;

    /* Even when one output is plainly wrong, the others deserve their allowance. */
    bool needs_noise = false;
    for (size_t i = 0; i < c->count; i++)
        needs_noise |= trial->outputs[i].may_be_rounding;
    if (!needs_noise)
        return true;
    if (!sample_noise(c, c->feed, c->before, c->arena)) {
        c->is_noise_unknown = c->pairing->runner.run && c->error->fault != RG_FAULT_CANCELLED;
        if (c->is_noise_unknown) {
            judge(c, trial);
            return true;
        }
        if (c->error->fault == RG_FAULT_INVALID)
            c->error->fault = RG_FAULT_UNSUPPORTED;
        return rg_fail_within(c->error, "%s; the float64 run that could explain it failed",
                              trial->reason);
    }

    return judge_against_more_noise(c, trial);
}

/* The old output, but for the elements that overflow in the new one. One that is near the type's
 * limit may do so by rounding alone. */
static rg_datum keep_overflows(rg_arena *arena, rg_datum before, rg_datum after)
{
    const rg_tensor *older = before.tensor, *newer = after.tensor;
    if (!older || !newer || !rg_dtype_is_arithmetic_float(older->dtype) ||
        newer->dtype != older->dtype || newer->count != older->count)
        return before;
    rg_tensor *kept = rg_tensor_copy(arena, older);
    double limit = rg_dtype_largest(older->dtype) / 2;
    for (int64_t i = 0; i < kept->count; i++)
        if (fabs(rg_tensor_real(older, i)) < limit && !isfinite(rg_tensor_real(newer, i)))
            rg_tensor_set_real(kept, i, rg_tensor_real(newer, i));
    return rg_datum_of(kept);
}

/* A model that rejects its data ends the trial, and is no failure of the trial's. */
static bool end_if_rejected(const trial_run *c, rg_trial *trial, rg_trial_outcome outcome,
                            const char *words)
{
    trial->outcome = outcome;
    trial->reason = rg_sprintf(c->arena, "%s%s", words, c->error->message);
    return c->error->fault == RG_FAULT_INVALID;
}

static bool run_contest(trial_run *c, rg_trial *trial)
{
    const rg_pairing *pairing = c->pairing;
    *trial = (rg_trial){0};
    c->before = run(c, pairing->before, c->feed, false, c->arena);
    if (!c->before)
        return end_if_rejected(c, trial, RG_TRIAL_REJECTED, "");
    if (c->quantizers)
        c->quantizers->is_closed = true;
    c->after = run(c, pairing->after, rg_pairing_feed(pairing, c->feed, c->arena), false, c->arena);
    if (!c->after)
        return end_if_rejected(c, trial, RG_TRIAL_DIFFERS, "the new graph fails: ");

    if (c->quantizers && c->quantizers->is_lost)
        return true;

    c->after = rearrange(c->arena, c->after, rg_output_values(c->arena, pairing->after->graph),
                         rg_output_values(c->arena, pairing->before->graph));
    for (size_t i = 0; pairing->only_overflow && i < c->count; i++)
        c->after[i] = keep_overflows(c->arena, c->before[i], c->after[i]);
    return judge_against_noise(c, trial);
}

/* Whether the outputs are further apart than rounding alone would leave them, and yet that may be
 * all the quantizers' doing. */
static bool is_blurred(const trial_run *c, const rg_trial *trial)
{
    bool is_far = false;
    for (size_t i = 0; trial->outputs && i < c->count; i++) {
        if (isinf(trial->outputs[i].excess))
            return false;
        is_far |= trial->outputs[i].relative > 1e-4;
    }
    return is_far && c->pairing->has_quantizers;
}

static bool run_in_step(trial_run c, rg_trial *trial)
{
    rg_quantizer_log log = {.arena = rg_arena_child(c.arena)};
    c.quantizers = c.running.amend_context = &log;
    c.running.work = NULL;
    c.running.amend = rg_quantizers_follow;
    rg_trial in_step;
    bool done = run_contest(&c, &in_step);
    if (done && in_step.outputs)
        *trial = in_step;
    rg_arena_free(log.arena);
    return done;
}

static void note_random(void *context, rg_node *node)
{
    *(bool *)context |= rg_node_is_random(node);
}

static bool has_random_nodes(const rg_model *model)
{
    bool found = false;
    rg_graph_walk(model->graph, note_random, &found);
    for (size_t i = 0; i < model->functions.count; i++)
        rg_graph_walk(model->functions.items[i]->body, note_random, &found);
    return found;
}

bool rg_trial_run(const rg_pairing *pairing, const rg_datum *feed, rg_arena *arena, rg_trial *trial,
                  rg_error *error)
{
    trial_run c = {
        pairing, pairing->running, feed, arena, error, pairing->before->graph->outputs.count};
    if (!run_contest(&c, trial) || (is_blurred(&c, trial) && !run_in_step(c, trial)))
        return false;
    if (trial->outcome != RG_TRIAL_DIFFERS || !has_random_nodes(pairing->before))
        return true;

    /* Random values may have been renamed. Any way of matching up the draws under which the
     * outputs agree shows that they have one distribution. */
    rg_trial in_order;
    c.running.draw_in_order = true;
    if (!run_contest(&c, &in_order))
        return false;
    if (in_order.outcome == RG_TRIAL_AGREES || in_order.outcome == RG_TRIAL_ALL_NAN)
        *trial = in_order;
    return true;
}
