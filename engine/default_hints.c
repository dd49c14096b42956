#include "engine/default_hints.h"

#include "engine/passes/pass.h"
#include "engine/rewrite/apply.h"
#include "ops/op.h"

typedef struct default_site {
    rg_candidate candidate; /* without a clause for folding */
    rg_node *node;
} default_site;

typedef struct default_search {
    rg_editor editor; /* without the watcher, who must not see trials */
    rg_selection *selection;
    size_t folding; /* the entry of that pass */
    RG_VEC(default_site) sites;
} default_search;

static bool would_fold(const default_search *s, const rg_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value && !node->inputs[i].value->fact.constant)
            return false;
    return s->selection->is_on[s->folding] && node->op && node->op->eval &&
           !node->subgraphs.count && rg_node_is_pure(node) && !rg_node_has(node, RG_QUANTIZATION);
}

static bool would_change(default_search *s, default_site site)
{
    const rg_clause *clause = site.candidate.clause;
    if (!clause)
        return would_fold(s, site.node);
    rg_budget budget = {.lowerings = &s->selection->lowerings};
    bool fires = !clause->rule->warning && !clause->rule->keeping &&
                 rg_try_case(&s->editor, clause, site.node, RG_APPLY_DRY_RUN, &budget);
    rg_arena_clear(s->editor.scratch);
    return fires;
}

static void try_node(void *context, rg_node *node)
{
    default_search *s = context;
    const rg_candidates *candidates = rg_selection_candidates(s->selection, node);
    default_site site = {{.entry = s->folding}, node};
    for (size_t i = 0; !would_change(s, site); i++) {
        if (i == candidates->count)
            return;
        site.candidate = candidates->items[i];
    }
    rg_vec_push(s->editor.arena, &s->sites, site);
}

/* Has each default pass for a constant while the nodes are tried. */
static void find_sites(default_search *s)
{
    rg_model *model = s->editor.model;
    const rg_values *weights = &model->graph->initializers;
    RG_VEC(rg_fact) facts = {0};
    rg_values defaults = {0};
    for (size_t i = 0; i < weights->count; i++) {
        rg_value *weight = weights->items[i];
        if (!rg_value_has_default(weight))
            continue;
        rg_vec_push(s->editor.arena, &defaults, weight);
        rg_vec_push(s->editor.arena, &facts, weight->fact);
        weight->fact = rg_fact_of_tensor(s->editor.arena, weight->initializer);
    }
    if (defaults.count)
        rg_graph_walk(model->graph, try_node, s);
    for (size_t i = 0; i < defaults.count; i++)
        defaults.items[i]->fact = facts.items[i];
}

rg_hints rg_find_default_hints(const rg_editor *editor, const rg_ruleset *rules,
                               rg_selection *selection, rg_arena *arena)
{
    default_search s = {*editor, selection, rg_pass_entry(&rg_fold_pass)};
    s.editor.watcher = NULL;
    s.editor.rough_finiteness = (rg_finiteness){.arena = editor->arena, .skips_weights = true};
    find_sites(&s);

    /* What could happen as it is has been declined for another reason. */
    size_t *counts = RG_NEW_ARRAY(editor->arena, size_t, rg_ruleset_count(rules));
    for (size_t i = 0; i < s.sites.count; i++)
        counts[s.sites.items[i].candidate.entry] += !would_change(&s, s.sites.items[i]);

    rg_hints hints = {0};
    for (size_t i = 0; i < rg_ruleset_count(rules); i++)
        if (counts[i])
            rg_vec_push(arena, &hints,
                        (rg_hint){rg_strdup(arena, rg_str_of(rg_ruleset_at(rules, i).name)),
                                  .count = counts[i]});
    return hints;
}
