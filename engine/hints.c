#include "engine/hints.h"

#include <stdlib.h>

#include "engine/language/pattern_info.h"
#include "engine/passes/raise_opset.h"
#include "ops/schema.h"

typedef struct hint_search {
    rg_editor editor; /* without the watcher, who must not see trials */
    rg_arena *arena;
    rg_hints hints;
    const rg_selection *selection;
    bool *is_runnable; /* by opset */
    rg_map in_vain;    /* the cases for which every opset has been tried, to no avail */
} hint_search;

static bool would_fire(hint_search *s, const rg_target *target, rg_held_back site)
{
    rg_budget budget = {.lowerings = &s->selection->lowerings};
    s->editor.target = target;
    bool fires = rg_try_case(&s->editor, site.clause, site.node, RG_APPLY_DRY_RUN, &budget);
    rg_arena_clear(s->editor.scratch);
    return fires;
}

static bool is_same(rg_hint a, rg_hint b)
{
    return rg_streq(a.rule, b.rule) && a.opset == b.opset &&
           (a.target && b.target ? rg_streq(a.target, b.target) : a.target == b.target);
}

static void count_hint(hint_search *s, rg_hint hint)
{
    for (size_t i = 0; i < s->hints.count; i++)
        if (is_same(s->hints.items[i], hint)) {
            s->hints.items[i].count++;
            return;
        }
    hint.rule = rg_strdup(s->arena, rg_str_of(hint.rule));
    hint.target = hint.target ? rg_strdup(s->arena, rg_str_of(hint.target)) : NULL;
    hint.count = 1;
    rg_vec_push(s->arena, &s->hints, hint);
}

static bool emits_declared(const hint_search *s, const rg_ruleset *rules, const rg_clause *clause)
{
    return rg_declared_calls(s->editor.scratch, rules, &clause->rule->cases).count > 0;
}

static rg_release last_release(const rg_target *target)
{
    rg_release last = target->release;
    for (rg_release next; (next = rg_target_next_release(target, last)).order;)
        last = next;
    return last;
}

static bool has_helped(const hint_search *s, const rg_target *target, rg_held_back site)
{
    for (size_t i = 0; i < s->hints.count; i++)
        if (is_same(s->hints.items[i], (rg_hint){site.clause->rule->name, .target = target->name}))
            return true;
    return false;
}

/* Hints at the target, or else at the first of its later releases that would do. */
static bool try_releases(hint_search *s, const rg_target *target, const rg_target *chosen,
                         rg_held_back site)
{
    rg_release last = last_release(target);
    bool has_later = last.order > target->release.order;
    if (has_later && !has_helped(s, target, site) &&
        !would_fire(s, rg_target_at(s->editor.arena, target, last), site))
        return false;
    while (target == chosen || !would_fire(s, target, site)) {
        rg_release next = rg_target_next_release(target, target->release);
        if (!next.order)
            return false;
        target = rg_target_at(s->editor.arena, target, next);
    }
    count_hint(s, (rg_hint){site.clause->rule->name, .target = target->name});
    return true;
}

/* A target that extends the chosen one keeps the release that was asked for. */
static const rg_target *in_place_of(const hint_search *s, const rg_target *chosen,
                                    const rg_target *target)
{
    if (rg_streq(target->family, chosen->family))
        return chosen;
    return rg_target_extends(target, chosen) && chosen->release.order > target->release.order
               ? rg_target_at(s->editor.arena, target, chosen->release)
               : target;
}

/* Only targets that extend the chosen one are worth a hint, unless the rule is for operators of the
 * user's own. Those may also be waiting for a target that is yet to be written. */
static bool try_targets(hint_search *s, const rg_ruleset *rules, const rg_target *chosen,
                        rg_held_back site)
{
    bool is_own = emits_declared(s, rules, site.clause);
    for (size_t i = 0; i < rules->targets.count; i++) {
        const rg_target *target = rules->targets.items[i];
        if ((is_own || rg_target_extends(target, chosen)) &&
            try_releases(s, in_place_of(s, chosen, target), chosen, site))
            return true;
    }
    if (!is_own || !would_fire(s, NULL, site))
        return false;
    count_hint(s, (rg_hint){site.clause->rule->name});
    return true;
}

static rg_opset *standard_opset(const rg_model *model)
{
    for (size_t i = 0; i < model->opsets.count; i++)
        if (!*model->opsets.items[i].domain)
            return &model->opsets.items[i];
    return NULL;
}

/* The graph's nodes stay bound to their own versions, while new ones take the opset on trial. */
static bool would_fire_in(hint_search *s, int64_t version, rg_held_back site)
{
    rg_opset *opset = standard_opset(s->editor.model);
    int64_t own = opset->version;
    if (version <= own || !s->is_runnable[version])
        return false;
    opset->version = version;
    bool fires = would_fire(s, s->selection->target, site);
    opset->version = own;
    return fires;
}

/* Layers are alike. So the opset that an earlier site of the rule needed is the first to try, and
 * where none helped an earlier site, the others are tried only if the highest does. 0 for none. */
static int64_t find_opset(hint_search *s, rg_held_back site, int64_t own, int64_t newest)
{
    for (size_t i = 0; i < s->hints.count; i++) {
        rg_hint hint = s->hints.items[i];
        if (rg_streq(hint.rule, site.clause->rule->name) && would_fire_in(s, hint.opset, site))
            return hint.opset;
    }
    while (!s->is_runnable[newest])
        newest--;
    if (rg_map_get(&s->in_vain, RG_KEY(site.clause)) && !would_fire_in(s, newest, site))
        return 0;
    for (int64_t version = own + 1; version <= newest; version++)
        if (would_fire_in(s, version, site))
            return version;
    rg_map_put(&s->in_vain, RG_KEY(site.clause), site.clause);
    return 0;
}

static bool try_opsets(hint_search *s, rg_held_back site)
{
    const rg_opset *own = standard_opset(s->editor.model);
    int64_t newest = rg_schema_newest_opset("");
    if (!own || !rg_opset_is_reachable(s->editor.model, newest, &(rg_error){0}))
        return false;
    int64_t opset = find_opset(s, site, own->version, newest);
    if (opset)
        count_hint(s, (rg_hint){site.clause->rule->name, .opset = (int)opset});
    return opset != 0;
}

/* Opsets from the earliest, then targets; within each, the rules that would do most. */
static int compare_hints(const void *first, const void *second)
{
    const rg_hint *a = first, *b = second;
    int order = a->opset && b->opset ? a->opset - b->opset : b->opset - a->opset;
    order = order ? order : strcmp(a->target ? a->target : "", b->target ? b->target : "");
    order = order ? order : (a->count < b->count) - (a->count > b->count);
    return order ? order : strcmp(a->rule, b->rule);
}

rg_hints rg_find_hints(rg_editor *editor, const rg_ruleset *rules, const rg_selection *selection,
                       const rg_held_backs *sites, rg_arena *arena)
{
    hint_search s = {
        .editor = *editor, .arena = arena, .selection = selection, .in_vain.arena = editor->arena};
    s.editor.watcher = NULL;
    int newest = rg_schema_newest_opset("");
    s.is_runnable = RG_NEW_ARRAY(editor->arena, bool, newest + 1);
    for (int opset = 0; sites->count && opset <= newest; opset++)
        s.is_runnable[opset] = rg_is_runnable_in(&selection->survey, opset);
    s.editor.rough_finiteness = (rg_finiteness){.arena = editor->arena, .skips_weights = true};

    /* Only one rule could fire at a node, so each node gives one hint of each kind. */
    const rg_node *has_target = NULL, *has_opset = NULL;
    for (size_t i = 0; i < sites->count; i++) {
        rg_held_back site = sites->items[i];
        if (site.node->is_linked && has_target != site.node &&
            try_targets(&s, rules, selection->target, site))
            has_target = site.node;
        if (site.node->is_linked && has_opset != site.node && try_opsets(&s, site))
            has_opset = site.node;
    }
    if (s.hints.count)
        qsort(s.hints.items, s.hints.count, sizeof *s.hints.items, compare_hints);
    return s.hints;
}
