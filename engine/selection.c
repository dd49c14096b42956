#include "engine/selection.h"

#include "engine/language/pattern_info.h"
#include "engine/passes/pass.h"
#include "ir/print.h"
#include "ops/schema.h"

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

typedef struct availability {
    const rg_selection *selection;
    int64_t opset;
} availability;

/* A standard operator that the target lacks may still serve to compute a weight. */
static bool is_available(void *context, const char *domain, const char *op_type)
{
    const availability *a = context;
    if (!*domain)
        return rg_schema_find(domain, op_type, a->opset) != NULL;
    const char *spelling = rg_op_spelling(a->selection->arena, domain, op_type);
    return rg_target_listing(a->selection->target, spelling, a->opset) != NULL;
}

void rg_selection_survey(rg_selection *selection, const rg_model *model)
{
    selection->survey = rg_survey_operators(selection->arena, model, selection->target);
    selection->by_schema = (rg_map){selection->arena};
    availability a = {selection, rg_opsets_version(&model->opsets, "")};
    rg_operator_test test = {is_available, &a, .known.arena = selection->arena};
    for (size_t i = 0; i < selection->candidates.count; i++) {
        rg_candidate *candidate = &selection->candidates.items[i];
        candidate->is_held_back = candidate->clause->rule->phase != RG_PHASE_LOWER &&
                                  !rg_can_emit_with(&test, candidate->clause->result);
    }
}

const rg_candidates *rg_selection_candidates(rg_selection *selection, const rg_node *node)
{
    void **slot = rg_map_slot(&selection->by_schema, RG_KEY(node->schema));
    if (*slot)
        return *slot;
    rg_candidates *found = *slot = RG_NEW(selection->arena, rg_candidates);
    for (size_t i = 0; node->schema && i < selection->candidates.count; i++) {
        rg_candidate candidate = selection->candidates.items[i];
        candidate.producers = rg_pattern_producers(candidate.clause, node->domain, node->op_type);
        if (candidate.producers)
            rg_vec_push(selection->arena, found, candidate);
    }
    return found;
}
