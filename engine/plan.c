#include "engine/plan.h"

#include "engine/language/analysis.h"
#include "engine/passes/pass.h"

static bool switch_named(rg_plan *plan, const rg_ruleset *rules, rg_names names, bool on,
                         rg_error *error)
{
    for (size_t i = 0; i < names.count; i++) {
        rg_suggestion suggestion = {.word = names.items[i]};
        bool found = false;
        for (size_t entry = 0; entry < rg_ruleset_count(rules); entry++) {
            const char *name = rg_ruleset_at(rules, entry).name;
            rg_suggestion_consider(&suggestion, name);
            if (rg_streq(name, suggestion.word)) {
                plan->is_on[entry] = on;
                found = true;
            }
        }
        if (!found)
            return rg_fail(error, "no rule or pass is named '%s'%s", suggestion.word,
                           rg_suggestion_text(plan->arena, &suggestion));
    }
    return true;
}

/* Keeps the order of equally large patterns. */
static void insert_by_size(rg_plan *plan, rg_candidate candidate)
{
    rg_candidates *all = &plan->candidates;
    rg_vec_push(plan->arena, all, candidate);
    size_t at = all->count - 1;
    for (; at > 0 && all->items[at - 1].clause->size < candidate.clause->size; at--)
        all->items[at] = all->items[at - 1];
    all->items[at] = candidate;
}

bool rg_plan_make(rg_plan *plan, rg_arena *arena, const rg_ruleset *rules,
                  const rg_engine_options *options, rg_error *error)
{
    *plan = (rg_plan){arena, .by_schema.arena = arena};
    plan->is_on = RG_NEW_ARRAY(arena, bool, rg_ruleset_count(rules));
    memset(plan->is_on, options->only.count == 0, rg_ruleset_count(rules));
    plan->target =
        rg_ruleset_choose_target(rules, arena, options->target ? options->target : "onnx", error);
    if (!plan->target || !switch_named(plan, rules, options->only, true, error) ||
        !switch_named(plan, rules, options->skip, false, error))
        return false;

    for (size_t i = 0; i < rules->rules.count; i++) {
        const rg_rule *rule = rules->rules.items[i];
        if (!plan->is_on[rg_pass_count + i])
            continue;
        plan->has_phase[rule->phase] = true;
        for (size_t j = 0; j < rule->cases.count; j++) {
            insert_by_size(plan, (rg_candidate){rule->cases.items[j], rg_pass_count + i});
            if (rule->phase == RG_PHASE_LOWER)
                rg_vec_push(arena, &plan->lowerings, rule->cases.items[j]);
        }
    }
    return true;
}

const rg_candidates *rg_plan_candidates(rg_plan *plan, const rg_node *node)
{
    void **slot = rg_map_slot(&plan->by_schema, RG_KEY(node->schema));
    if (*slot)
        return *slot;
    rg_candidates *found = *slot = RG_NEW(plan->arena, rg_candidates);
    for (size_t i = 0; node->schema && i < plan->candidates.count; i++)
        if (rg_pattern_may_start_at(plan->candidates.items[i].clause, node->domain, node->op_type))
            rg_vec_push(plan->arena, found, plan->candidates.items[i]);
    return found;
}
