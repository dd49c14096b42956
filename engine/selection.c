#include "engine/selection.h"

#include "engine/language/pattern_info.h"
#include "engine/passes/pass.h"

static bool fail_unknown(rg_arena *arena, const rg_ruleset *rules, const char *name,
                         rg_error *error)
{
    rg_suggestion suggestion = {.word = name};
    for (size_t entry = 0; entry < rg_ruleset_count(rules); entry++)
        rg_suggestion_consider(&suggestion, rg_ruleset_at(rules, entry).name);
    return rg_fail(error, "no rule or pass is named '%s'%s", name,
                   rg_suggestion_text(arena, &suggestion));
}

static bool switch_named(rg_selection *selection, const rg_ruleset *rules, rg_names names, bool on,
                         rg_error *error)
{
    for (size_t i = 0; i < names.count; i++) {
        bool found = false;
        for (size_t entry = 0; entry < rg_ruleset_count(rules); entry++) {
            if (rg_streq(rg_ruleset_at(rules, entry).name, names.items[i])) {
                selection->is_on[entry] = on;
                found = true;
            }
        }
        if (!found)
            return fail_unknown(selection->arena, rules, names.items[i], error);
    }
    return true;
}

/* Keeps the order of equally large patterns. */
static void insert_by_size(rg_selection *selection, rg_candidate candidate)
{
    rg_candidates *all = &selection->candidates;
    rg_vec_push(selection->arena, all, candidate);
    size_t at = all->count - 1;
    for (; at > 0 && all->items[at - 1].clause->size < candidate.clause->size; at--)
        all->items[at] = all->items[at - 1];
    all->items[at] = candidate;
}

bool rg_selection_make(rg_selection *selection, rg_arena *arena, const rg_ruleset *rules,
                       const rg_engine_options *options, rg_error *error)
{
    *selection = (rg_selection){arena, .by_schema.arena = arena};
    selection->is_on = RG_NEW_ARRAY(arena, bool, rg_ruleset_count(rules));
    memset(selection->is_on, options->only.count == 0, rg_ruleset_count(rules));
    selection->target =
        rg_ruleset_choose_target(rules, arena, options->target ? options->target : "onnx", error);
    if (!selection->target || !switch_named(selection, rules, options->only, true, error) ||
        !switch_named(selection, rules, options->skip, false, error))
        return false;

    for (size_t i = 0; i < rules->rules.count; i++) {
        const rg_rule *rule = rules->rules.items[i];
        if (!selection->is_on[rg_pass_count + i] || rule->change)
            continue;
        selection->has_phase[rule->phase] = true;
        for (size_t j = 0; j < rule->cases.count; j++) {
            insert_by_size(selection, (rg_candidate){rule->cases.items[j], rg_pass_count + i});
            if (rule->phase == RG_PHASE_LOWER)
                rg_vec_push(arena, &selection->lowerings, rule->cases.items[j]);
        }
    }
    return true;
}

const rg_candidates *rg_selection_candidates(rg_selection *selection, const rg_node *node)
{
    void **slot = rg_map_slot(&selection->by_schema, RG_KEY(node->schema));
    if (*slot)
        return *slot;
    rg_candidates *found = *slot = RG_NEW(selection->arena, rg_candidates);
    for (size_t i = 0; node->schema && i < selection->candidates.count; i++)
        if (rg_pattern_may_start_at(selection->candidates.items[i].clause, node->domain,
                                    node->op_type))
            rg_vec_push(selection->arena, found, selection->candidates.items[i]);
    return found;
}
