#include "engine/changes.h"

#include "engine/edit/journal.h"
#include "engine/language/pattern_root.h"
#include "engine/passes/pass.h"
#include "engine/rewrite/apply.h"
#include "ir/clone.h"
#include "ir/names.h"
#include "ir/sort.h"
#include "ops/propagate.h"

static void list_nodes(rg_editor *editor, const rg_graph *graph, rg_nodes *nodes)
{
    RG_EACH_NODE (node, graph) {
        for (size_t i = 0; i < node->subgraphs.count; i++)
            list_nodes(editor, node->subgraphs.items[i], nodes);
        rg_editor_set_place(editor, node, nodes->count);
        rg_vec_push(editor->arena, nodes, node);
    }
}

static bool fires_at(rg_editor *editor, const rg_rule *rule, rg_node *node)
{
    for (size_t i = 0; node->is_linked && node->schema && i < rule->cases.count; i++)
        if (rg_pattern_may_start_at(rule->cases.items[i], node->domain, node->op_type) &&
            rg_try_case(editor, rule->cases.items[i], node, RG_APPLY_COMMIT, &(rg_budget){0}))
            return true;
    return false;
}

/* Returns how often it fired. */
static size_t apply_everywhere(rg_editor *editor, const rg_rule *rule, size_t entry)
{
    rg_nodes nodes = {0};
    size_t fired = 0;
    rg_model_infer(editor->model);
    list_nodes(editor, editor->model->graph, &nodes);
    for (size_t i = 0; i < nodes.count; i++) {
        rg_journal_next_by(editor->journal, entry);
        fired += fires_at(editor, rule, nodes.items[i]);
        rg_arena_clear(editor->scratch);
    }
    return fired;
}

static bool tidy_up(rg_editor *editor, rg_error *error)
{
    rg_graph_compact(editor->model->graph);
    if (!rg_graph_sort(editor->model->graph, error))
        return false;
    rg_model_assign_names(editor->model);
    return true;
}

bool rg_make_changes(rg_editor *editor, const rg_ruleset *rules, const rg_selection *selection,
                     rg_assessor assessor, rg_tally *tallies, rg_error *error)
{
    bool done = true;
    for (size_t i = 0; done && i < rules->rules.count; i++) {
        const rg_rule *rule = rules->rules.items[i];
        size_t entry = rg_pass_count + i;
        if (!rule->change || !selection->is_on[entry])
            continue;
        rg_arena *arena = rg_arena_child(editor->arena);
        const rg_model *before = assessor.accepts ? rg_clone_model(arena, editor->model) : NULL;
        tallies[entry].fired = apply_everywhere(editor, rule, entry);
        if (tallies[entry].fired)
            done = tidy_up(editor, error) &&
                   (!assessor.accepts ||
                    assessor.accepts(assessor.context, rule, before, editor->model, error));
        rg_model_forget(editor->model);
        editor->finiteness.known.count = editor->rough_finiteness.known.count = 0;
        rg_arena_free(arena);
    }
    return done;
}
