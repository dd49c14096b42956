#include "verify/changes.h"

#include "engine/language/rule.h"
#include "ir/clone.h"
#include "ops/propagate.h"
#include "verify/narrow/deviation.h"
#include "verify/narrow/samples.h"

static const rg_model *inferred_copy(rg_arena *arena, const rg_model *model)
{
    rg_model *copy = rg_clone_model(arena, model);
    rg_model_bind(copy);
    rg_model_infer(copy);
    return copy;
}

/* Inputs go by name, since an old model lists its weights among them and a rule may drop one. */
static const rg_datum *feed_for(rg_arena *arena, const rg_graph *graph, const rg_graph *fed,
                                const rg_datum *feed)
{
    rg_map by_name = {arena};
    for (size_t i = 0; i < fed->inputs.count; i++)
        rg_map_put(&by_name, rg_str_of(fed->inputs.items[i]->name), &feed[i]);
    rg_datum *own = RG_NEW_ARRAY(arena, rg_datum, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const rg_datum *datum = rg_map_get(&by_name, rg_str_of(graph->inputs.items[i]->name));
        own[i] = datum ? *datum : (rg_datum){0};
    }
    return own;
}

/* One for each output, or NULL. */
static const rg_deviation *measure(const rg_change_check *check, rg_arena *arena,
                                   const rg_model *before, const rg_model *after, rg_error *error)
{
    rg_samples samples = {.progress = check->progress, .context = check->context};
    const rg_datum *given =
        check->feed ? feed_for(arena, before->graph, check->fed, check->feed) : NULL;
    if (!rg_samples_take(arena, before, given, &samples, error))
        return NULL;
    rg_deviation *deviations = RG_NEW_ARRAY(arena, rg_deviation, before->graph->outputs.count);
    for (size_t run = 0; run < samples.runs.count; run++) {
        rg_arena *own = rg_arena_child(arena);
        rg_sample sample = samples.runs.items[run];
        const rg_datum *outputs = rg_samples_rerun(
            own, &samples, after, feed_for(own, after->graph, before->graph, sample.feed), error);
        if (!outputs) {
            if (error->fault == RG_FAULT_INVALID)
                rg_fail_as(error, RG_FAULT_REFUTED, "the model no longer runs: %s",
                           rg_strdup(own, rg_str_of(error->message)));
            return NULL;
        }
        for (size_t i = 0; i < before->graph->outputs.count; i++)
            rg_deviation_add(own, &deviations[i], sample.outputs[i], outputs[i]);
        rg_arena_free(own);
    }
    return deviations;
}

static void set_verdicts(rg_checker *checker, const rg_rule *rule, rg_check_result result)
{
    for (size_t i = 0; i < checker->log.count; i++)
        if (rg_streq(checker->log.items[i].rule, rule->name))
            checker->log.items[i].result = result;
}

static bool judge_outputs(rg_change_check *check, const rg_rule *rule, const rg_graph *graph,
                          const rg_deviation *deviations, rg_error *error)
{
    rg_arena *arena = check->checker->log_arena;
    double tolerance = check->ignores_tolerance ? 0 : rule->tolerance;
    bool is_verified = tolerance > 0;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const char *name = graph->outputs.items[i]->use.value->name;
        rg_deviation found = deviations[i];
        if (found.is_spoiled)
            return rg_fail_as(error, RG_FAULT_REFUTED, "output '%s' becomes NaN or infinite",
                              rg_escape(arena, name));
        if (tolerance > 0 && found.relative > tolerance)
            return rg_fail_as(error, RG_FAULT_REFUTED,
                              "output '%s' changes by up to %.2g, and the rule's tolerance is %g",
                              rg_escape(arena, name), found.relative, tolerance);
        is_verified &= found.was_number || !found.was_nan;
        rg_vec_push(arena, &check->measured,
                    (rg_measured_change){.rule = rg_strdup(arena, rg_str_of(rule->name)),
                                         .output = rg_strdup(arena, rg_str_of(name)),
                                         .absolute = found.absolute,
                                         .relative = found.relative});
    }
    if (is_verified)
        set_verdicts(check->checker, rule, (rg_check_result){RG_VERIFIED});
    return true;
}

/* As with any rewrite, what cannot be evaluated is made all the same, and stays unchecked. */
static bool leave_unchecked(rg_change_check *check, const rg_rule *rule, const rg_error *error)
{
    if (error->fault != RG_FAULT_UNSUPPORTED)
        return false;
    check->obstacle = rg_strdup(check->checker->log_arena, rg_str_of(error->message));
    set_verdicts(check->checker, rule,
                 (rg_check_result){RG_UNCHECKED, "the model cannot be run to measure the change",
                                   check->obstacle});
    return true;
}

bool rg_check_change(rg_change_check *check, const rg_rule *rule, const rg_model *before,
                     const rg_model *after, rg_error *error)
{
    rg_arena *arena = rg_arena_child(check->checker->arena);
    check->changed = inferred_copy(check->checker->arena, after);
    const rg_deviation *deviations =
        measure(check, arena, inferred_copy(arena, before), check->changed, error);
    bool passes = deviations ? judge_outputs(check, rule, before->graph, deviations, error)
                             : leave_unchecked(check, rule, error);
    rg_arena_free(arena);
    return passes || rg_fail_within(error, "after the rule %s", rule->name);
}

static bool accepts(void *check, const rg_rule *rule, const rg_model *before, const rg_model *after,
                    rg_error *error)
{
    return rg_check_change(check, rule, before, after, error);
}

rg_assessor rg_change_assessor(rg_change_check *check)
{
    return (rg_assessor){accepts, check};
}
