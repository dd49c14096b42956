#include "engine/explain.h"
#include "api/optimize.h"
#include "api/rules.h"
#include "ir/clone.h"
#include "ops/op.h"

struct rg_explanation {
    rg_arena *arena;
    RG_VEC(rg_finding) findings;
};

typedef struct explaining {
    const rg_model *model;
    const rg_rules *rules;
    const char *rule, *at;
    const rg_optimize_options *options;
    rg_explanation **explanation;
} explaining;

static bool is_among(rg_names names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (rg_streq(names.items[i], name))
            return true;
    return false;
}

static bool require_on(rg_call *call, const explaining *job)
{
    rg_optimize_options options;
    if (!rg_call_read_options(call, job->options, &options, sizeof options))
        return false;
    rg_names only = rg_names_of(options.only), skip = rg_names_of(options.skip);
    return ((only.count == 0 || is_among(only, job->rule)) && !is_among(skip, job->rule)) ||
           rg_fail(call->error, "the options leave out %s, so there is nothing to explain",
                   job->rule);
}

typedef struct node_search {
    rg_suggestion suggestion;
    bool is_found;
} node_search;

static void consider_node(void *context, rg_node *node)
{
    node_search *s = context;
    s->is_found |= rg_node_answers_to(node, s->suggestion.word);
    if (!s->is_found)
        rg_suggestion_consider(&s->suggestion, rg_node_label(node));
}

/* Inlining and rules make new names, so the optimized model counts too. */
static bool require_node(rg_call *call, const explaining *job, const rg_model *optimized)
{
    node_search s = {.suggestion.word = job->at};
    rg_graph_walk(job->model->graph, consider_node, &s);
    rg_graph_walk(optimized->graph, consider_node, &s);
    return s.is_found || rg_fail(call->error, "the model has no node or value named '%s'%s",
                                 job->at, rg_suggestion_text(call->scratch, &s.suggestion));
}

static rg_finding publish(rg_arena *arena, const rg_sighting *sighting)
{
    const char **nodes = RG_NEW_ARRAY(arena, const char *, sighting->nodes.count + 1);
    for (size_t i = 0; i < sighting->nodes.count; i++)
        nodes[i] = rg_strdup(arena, rg_str_of(sighting->nodes.items[i]));
    const char *words = sighting->reason.words;
    return (rg_finding){
        .fired = sighting->fate == RG_FATE_FIRED,
        .nodes = nodes,
        .matched = (size_t)sighting->reason.matched,
        .file = rg_strdup(arena, rg_str_of(sighting->span.source->file->name)),
        .line = rg_span_place(sighting->span).line,
        .text = rg_span_line(arena, sighting->span),
        .reason = words ? rg_strdup(arena, rg_str_of(words)) : NULL,
    };
}

/* The engine hears only that a rewrite is refuted. The report has the inputs that show it. */
static void add_counter_example(rg_arena *arena, rg_reason *reason, const rg_report *report)
{
    const rg_rewrite_verdict *verdict;
    for (size_t i = 0; reason->kind == RG_MISS_CHECK && (verdict = rg_report_verdict(report, i));
         i++)
        if (verdict->verdict == RG_VERDICT_REFUTED &&
            rg_streq(verdict->rule, reason->tried->rule->name) &&
            rg_streq(rg_escape(arena, verdict->node), reason->node)) {
            reason->words = rg_sprintf(arena, "%s\n%s", reason->words, verdict->detail);
            return;
        }
}

static bool explain(rg_call *call, void *arguments)
{
    const explaining *job = arguments;
    const rg_ruleset *set = rg_rules_unwrap(job->rules, call->error);
    const rg_rule *rule =
        set ? rg_ruleset_require_rule(set, call->scratch, job->rule, call->error) : NULL;
    if (!rule || !require_on(call, job))
        return false;

    rg_model *copy = rg_clone_model(call->scratch, job->model);
    rg_model_bind(copy);
    rg_observer *observer = rg_observer_new(call->scratch, rule, job->at);
    const rg_report *report =
        rg_optimize_watched(call, copy, job->rules, job->options, rg_observer_watcher(observer));
    if (!report)
        return false;
    rg_sightings sightings = rg_observer_sightings(observer);
    if (job->at && sightings.count == 0 && !require_node(call, job, copy))
        return false;

    rg_arena *arena = rg_call_result_arena(call);
    rg_explanation *explanation = RG_NEW(arena, rg_explanation);
    explanation->arena = arena;
    for (size_t i = 0; i < sightings.count; i++) {
        add_counter_example(call->scratch, &sightings.items[i]->reason, report);
        rg_vec_push(arena, &explanation->findings, publish(arena, sightings.items[i]));
    }
    *job->explanation = explanation;
    return true;
}

rg_error *rg_explain(const rg_model *model, const rg_rules *rules, const char *rule, const char *at,
                     const rg_optimize_options *options, rg_explanation **explanation)
{
    *explanation = NULL;
    return rg_call_run(NULL, explain, &(explaining){model, rules, rule, at, options, explanation});
}

void rg_explanation_free(rg_explanation *explanation)
{
    if (explanation)
        rg_arena_free(explanation->arena);
}

const rg_finding *rg_explanation_at(const rg_explanation *explanation, size_t index)
{
    return index < explanation->findings.count ? &explanation->findings.items[index] : NULL;
}
