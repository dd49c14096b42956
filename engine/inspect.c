#include "engine/inspect.h"

#include "engine/match/match.h"
#include "engine/match/prefilter.h"
#include "ir/print.h"

typedef struct inspection {
    rg_editor *editor;
    rg_selection *selection;
    rg_tally *tallies;
} inspection;

static bool tell_watcher(rg_attempt *attempt, const rg_scope *scope, void *context)
{
    (void)scope, (void)context;
    if (attempt->watcher && attempt->watcher->fired)
        attempt->watcher->fired(attempt->watcher->context, attempt);
    return true;
}

static bool matches(const inspection *self, const rg_clause *clause, rg_node *node,
                    rg_continuation then)
{
    rg_editor *editor = self->editor;
    rg_error ignored;
    rg_attempt attempt = {.arena = editor->scratch,
                          .dims = editor->model->dims,
                          .target = self->selection->target,
                          .watcher = editor->watcher,
                          .ignored = &ignored,
                          .editor = editor,
                          .clause = clause,
                          .root = node};
    bool found = (attempt.watcher || rg_pattern_may_match(clause, node)) &&
                 rg_match_clause(&attempt, &(rg_values){0}, then);
    rg_arena_clear(editor->scratch);
    return found;
}

/* ---- Warnings ---- */

/* "why; first at MatMul 'name' of i32[3,4], i32[4,5]" */
static const char *describe(rg_arena *arena, const rg_rule *rule, const rg_node *node)
{
    rg_text text = {.arena = arena};
    rg_text_printf(&text, "%s; first at %s", rule->warning,
                   rg_op_spelling(arena, node->domain, node->op_type));
    if (node->name && *node->name)
        rg_text_printf(&text, " '%s'", rg_escape(arena, node->name));
    const char *separator = " of ";
    for (int i = 0; i < node->input_count; i++) {
        if (!node->inputs[i].value)
            continue;
        rg_text_add(&text, separator);
        rg_type_print(&text, node->inputs[i].value->fact.type);
        separator = ", ";
    }
    return rg_text_string(&text);
}

static void warn_at(void *context, rg_node *node)
{
    const inspection *self = context;
    const rg_candidates *candidates = rg_selection_candidates(self->selection, node);
    for (size_t i = 0; i < candidates->count; i++) {
        const rg_clause *clause = candidates->items[i].clause;
        rg_tally *tally = &self->tallies[candidates->items[i].entry];
        if (clause->rule->warning && matches(self, clause, node, (rg_continuation){tell_watcher}) &&
            tally->fired++ == 0)
            tally->warning = describe(self->editor->arena, clause->rule, node);
    }
}

void rg_find_warnings(rg_editor *editor, rg_selection *selection, rg_tally *tallies)
{
    rg_graph_walk(editor->model->graph, warn_at, &(inspection){editor, selection, tallies});
}

/* ---- Patterns to keep ---- */

static bool keep_matched(rg_attempt *attempt, const rg_scope *scope, void *kept)
{
    for (size_t i = 0; i < attempt->matched.count; i++)
        rg_map_put(kept, RG_KEY(attempt->matched.items[i]), attempt->clause->rule);
    return tell_watcher(attempt, scope, NULL);
}

static void keep_at(void *context, rg_node *node)
{
    const inspection *self = context;
    const rg_candidates *candidates = rg_selection_candidates(self->selection, node);
    rg_operator_bits producers = self->editor->watcher ? UINT64_MAX : rg_producer_bits(node);
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->items[i].producers & producers &&
            candidates->items[i].clause->rule->keeping)
            matches(self, candidates->items[i].clause, node,
                    (rg_continuation){keep_matched, &self->editor->kept});
}

void rg_find_kept(rg_editor *editor, rg_selection *selection)
{
    if (editor->kept.arena)
        rg_arena_free(editor->kept.arena);
    editor->kept = (rg_map){rg_arena_child(editor->arena)};
    rg_graph_walk(editor->model->graph, keep_at, &(inspection){editor, selection});
}
