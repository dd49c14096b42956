/* The driver. A sweep visits every node in dependency order, and visits at once the nodes that a
 * change queues. Sweeps repeat until one changes nothing, and then the next phase's rules join in.
 *
 * A second run must change nothing. So all that decides a rewrite, the limit on growth included,
 * follows from the graph as it is, and the last sweep works from facts that are inferred anew. */
#include "engine/optimize.h"

#include "engine/changes.h"
#include "engine/default_hints.h"
#include "engine/hints.h"
#include "engine/inspect.h"
#include "engine/language/pattern_root.h"
#include "engine/lower_opset.h"
#include "engine/passes/correct_declarations.h"
#include "engine/passes/pass.h"
#include "engine/passes/raise_opset.h"
#include "engine/rewrite/apply.h"
#include "engine/rewrite/cost.h"
#include "engine/selection.h"
#include "ir/invariants.h"
#include "ir/names.h"
#include "ir/sort.h"
#include "ops/propagate.h"

enum { FUEL_PER_NODE = 8, LEAST_FUEL = 64, VISITS_PER_REPORT = 16 };

/* Rules that loop have the queue to themselves, so they are the ones that fire on this much. */
enum { LAST_FUEL = 16 };

typedef struct suspect {
    bool fired, spent; /* on the last of the fuel */
} suspect;

typedef struct driver {
    rg_editor editor;
    const rg_engine_options *options;
    rg_selection selection;
    rg_budget budget;
    size_t full_fuel;
    bool ran_out_of_fuel;
    rg_phase phase;
    bool is_opening;   /* the phase's first sweep: earlier rules have been tried on every node */
    bool holds_rules;  /* only the passes run */
    rg_tally *tallies; /* by entry of the rule set */
    suspect *suspects; /* likewise */
    rg_nodes sweep;
    RG_VEC(rg_lesson) bounds; /* that have been forgotten */
    rg_held_backs held_back;  /* in the latest sweep */
    size_t visits, learned, changes_when_fresh;
    size_t changes_when_surveyed;
    rg_workload work_before;
    rg_error *error;
} driver;

#define AUDIT(d, event, ...)                                                                     \
    ((d)->editor.auditor ? (d)->editor.auditor->event((d)->editor.auditor->context, __VA_ARGS__) \
                         : (void)0)

/* The journal credits what is done next to this entry of the rule set. */
static rg_editor *editor_for(driver *d, size_t entry)
{
    rg_journal_next_by(d->editor.journal, entry);
    d->editor.author = (rg_author){d->tallies[entry].name, entry >= rg_pass_count};
    return &d->editor;
}

/* A case that is held back is tried only on fresh facts, as in the last sweep, to give hints. */
static bool is_active(const driver *d, const rg_candidate *candidate, bool is_new)
{
    const rg_rule *rule = candidate->clause->rule;
    bool waits = candidate->is_held_back && !d->editor.watcher;
    if (rule->warning || rule->keeping || (waits && d->changes_when_fresh != d->editor.changes))
        return false;
    rg_phase phase = waits ? RG_PHASE_FINISH : rule->phase;
    return d->is_opening && !is_new ? phase == d->phase : phase <= d->phase;
}

static void infer_again(driver *d, rg_node *node)
{
    rg_error ignored;
    node->marks &= ~RG_MARK_STALE;
    rg_inferred inferred = rg_node_infer(node, d->editor.scratch, &ignored);
    AUDIT(d, inferred_node, node);
    if (inferred != RG_INFERRED_MORE)
        return;
    d->changes_when_surveyed = SIZE_MAX;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            rg_editor_touch_readers(&d->editor, node->outputs[i]);
}

static bool try_passes(driver *d, rg_node *node)
{
    bool may_replace = !rg_editor_keeper(&d->editor, node) || rg_node_is_unused(node);
    for (size_t i = 0; i < rg_pass_count && node->is_linked && may_replace; i++) {
        bool is_on = d->selection.is_on[i] && rg_passes[i]->visit;
        size_t fired = is_on ? rg_passes[i]->visit(editor_for(d, i), node) : 0;
        d->tallies[i].fired += fired;
        if (fired && node->is_linked)
            AUDIT(d, edited, d->editor.author, node);
    }
    return !node->is_linked;
}

/* Merging two outputs leaves an Identity, which a rule about any operator would turn back into a
 * copy of its input's producer. */
static bool would_undo_merge(const rg_clause *clause, const rg_node *node)
{
    return rg_node_only_names(node) && rg_pattern_may_start_at(clause, "", "");
}

/* Free rewrites cannot loop by themselves, so their rules stay on. The one that spent the last unit
 * does not, so this happens finitely often. */
static void stop_loops(driver *d)
{
    for (size_t i = 0; i < d->selection.candidates.count; i++) {
        size_t entry = d->selection.candidates.items[i].entry;
        d->tallies[entry].loops = d->suspects[entry].fired;
        d->selection.is_on[entry] &= !d->suspects[entry].spent;
    }
    d->budget.fuel = d->full_fuel;
    d->ran_out_of_fuel = true;
}

static void note_firing(driver *d, size_t entry, size_t fuel_before)
{
    d->tallies[entry].fired++;
    if (fuel_before > LAST_FUEL)
        return;
    d->suspects[entry].fired = true;
    d->suspects[entry].spent |= d->budget.fuel < fuel_before;
    if (d->budget.fuel == 0)
        stop_loops(d);
}

static void try_rules(driver *d, rg_node *node, bool is_new)
{
    const rg_candidates *candidates = rg_selection_candidates(&d->selection, node);
    rg_operator_bits producers = d->editor.watcher ? UINT64_MAX : rg_producer_bits(node);
    for (size_t i = 0; i < candidates->count; i++) {
        const rg_candidate *candidate = &candidates->items[i];
        if (!(candidate->producers & producers) || !d->selection.is_on[candidate->entry] ||
            !is_active(d, candidate, is_new) || would_undo_merge(candidate->clause, node))
            continue;
        size_t fuel = d->budget.fuel;
        d->budget.lacked_operator = false;
        if (rg_try_case(editor_for(d, candidate->entry), candidate->clause, node, RG_APPLY_COMMIT,
                        &d->budget)) {
            note_firing(d, candidate->entry, fuel);
            return;
        }
        if (d->budget.lacked_operator)
            rg_vec_push(d->editor.arena, &d->held_back, (rg_held_back){candidate->clause, node});
    }
}

static bool visit(driver *d, rg_node *node, size_t pending)
{
    node->marks &= ~RG_MARK_QUEUED;
    RG_ASSERT_SOUND(rg_node_violation(node)); /* a change queues every node that it rewires */
    if (!node->is_linked)
        return true;
    bool is_stale = node->marks & RG_MARK_STALE;
    if (is_stale || node->subgraphs.count)
        infer_again(d, node);
    if (!try_passes(d, node) && !d->holds_rules)
        try_rules(d, node, is_stale);
    rg_arena_clear(d->editor.scratch);

    const rg_engine_options *options = d->options;
    return d->visits++ % VISITS_PER_REPORT != 0 || !options->progress ||
           options->progress(options->progress_context, d->visits, pending) ||
           rg_fail_as(d->error, RG_FAULT_CANCELLED, "cancelled");
}

static void enlist(driver *d, rg_graph *graph)
{
    for (size_t i = 0; i < rg_pass_count; i++)
        if (d->selection.is_on[i] && rg_passes[i]->before_sweep && rg_passes[i]->phase <= d->phase)
            d->tallies[i].fired += rg_passes[i]->before_sweep(editor_for(d, i), graph);
    RG_EACH_NODE (node, graph) {
        for (size_t i = 0; i < node->subgraphs.count; i++)
            enlist(d, node->subgraphs.items[i]);
        node->marks |= RG_MARK_QUEUED;
        rg_editor_set_place(&d->editor, node, d->sweep.count);
        rg_vec_push(d->editor.arena, &d->sweep, node);
    }
}

static void set_default_growth_limits(rg_editor *editor)
{
    enum { LEAST = 4 << 10, MOST = 64 << 10 };
    const rg_values *constants = &editor->model->graph->initializers;
    int64_t bytes = 0;
    for (size_t i = 0; i < constants->count && bytes < INT64_MAX / 2; i++)
        bytes +=
            constants->items[i]->is_removed ? 0 : rg_max(rg_value_bytes(constants->items[i]), 0);
    editor->growth_limit = rg_max(LEAST, rg_min(bytes / 1000, MOST));
    editor->file_growth_limit = bytes / 100;
}

static void update_facts(driver *d)
{
    rg_model *model = d->editor.model;
    if (d->learned != rg_dims_learned_count(model->dims)) {
        rg_model_infer(model);
        d->changes_when_surveyed = SIZE_MAX;
        AUDIT(d, inferred_model, model);
    }
    d->learned = rg_dims_learned_count(model->dims);
}

/* Works out what a sweep asks of the whole graph, unless the last one left it as it was. */
static void survey(driver *d)
{
    if (d->changes_when_surveyed == d->editor.changes)
        return;
    d->changes_when_surveyed = d->editor.changes;
    if (!d->options->growth_limit)
        set_default_growth_limits(&d->editor);
    rg_sensitivity_survey(&d->editor.sensitivity, d->editor.model);
    rg_find_kept(&d->editor, &d->selection);
}

static bool sweep(driver *d)
{
    rg_model *model = d->editor.model;
    update_facts(d);
    survey(d);
    d->sweep.count = 0;
    if (!d->is_opening)
        d->held_back.count = 0;
    enlist(d, model->graph);
    d->editor.queue.count = 0;
    for (size_t i = 0; i < d->sweep.count; i++) {
        if (!visit(d, d->sweep.items[i], d->sweep.count - i))
            return false;
        for (size_t next = 0; next < d->editor.queue.count; next++)
            if (!visit(d, d->editor.queue.items[next], d->sweep.count - i))
                return false;
        d->editor.queue.count = 0;
    }
    rg_graph_compact(model->graph);
    RG_ASSERT_SOUND(rg_graph_violation(model->graph));
    return true;
}

/* Hints speak of the model as it was given, whose nodes may have shown that an axis is not empty.
 */
static void keep_bounds(driver *d)
{
    const rg_dims *dims = d->editor.model->dims;
    for (size_t i = 0; i < rg_dims_learned_count(dims); i++) {
        rg_lesson lesson = rg_dims_lesson(dims, i);
        if (lesson.kind == RG_LESSON_REACHES && rg_dim_name(lesson.subject))
            rg_vec_push(d->editor.arena, &d->bounds, lesson);
    }
}

static void forget_facts(driver *d)
{
    keep_bounds(d);
    rg_model_forget(d->editor.model);
    d->editor.finiteness.known.count = d->editor.rough_finiteness.known.count = 0;
    d->learned = SIZE_MAX;
    d->changes_when_fresh = d->editor.changes;
}

static bool has_last_changes(driver *d)
{
    size_t changes = d->editor.changes;
    for (size_t i = 0; i < rg_pass_count && d->phase >= RG_PHASE_FINISH; i++)
        if (d->selection.is_on[i] && rg_passes[i]->settled)
            d->tallies[i].fired += rg_passes[i]->settled(editor_for(d, i));
    return changes != d->editor.changes;
}

/* From the last phases on, only a sweep on fresh facts can be the one that changes nothing. */
static bool run_phase(driver *d)
{
    for (d->is_opening = d->phase > 0;; d->is_opening = false) {
        size_t changes = d->editor.changes;
        if (!sweep(d))
            return false;
        if (changes != d->editor.changes && d->options->swept)
            d->options->swept(d->editor.model);
        bool wants_fresh =
            d->phase >= RG_PHASE_FINISH && d->changes_when_fresh != d->editor.changes;
        if (changes == d->editor.changes && !wants_fresh && !has_last_changes(d))
            return true;
        if (!rg_graph_sort(d->editor.model->graph, d->error))
            return false;
        if (wants_fresh)
            forget_facts(d);
    }
}

static bool run_phases(driver *d)
{
    for (d->phase = 0; d->phase < RG_PHASE_COUNT; d->phase++) {
        bool is_needed =
            d->phase == 0 || d->phase == RG_PHASE_FINISH || d->selection.has_phase[d->phase];
        if (is_needed && !run_phase(d))
            return false;
    }
    return true;
}

/* It is no pass or rule, so the journal leaves it out. */
static bool raise_opset(driver *d)
{
    d->editor.journal = NULL;
    bool is_raised = rg_require_runnable_in(&d->selection.survey, d->options->opset, d->error) &&
                     rg_raise_opset(&d->editor, d->options->opset, d->error);
    d->editor.journal = d->options->journal;
    if (is_raised)
        rg_selection_survey(&d->selection, d->editor.model);
    return is_raised;
}

/* The passes go first, since what they fold or drop need not be carried down. Rules would bring in
 * more of the model's own opset. */
static bool lower_opset(driver *d)
{
    d->holds_rules = true;
    if (!run_phase(d))
        return false;
    d->holds_rules = false;
    d->editor.author = (rg_author){rg_lower_opset_pass.name, .is_rule = true};
    if (!rg_lower_opset(&d->editor, &d->selection, d->tallies, d->options->opset, d->error))
        return false;
    forget_facts(d);
    rg_selection_survey(&d->selection, d->editor.model);
    return true;
}

static bool run(driver *d, const rg_ruleset *rules)
{
    d->editor.target = d->selection.target;
    if (!rg_make_changes(&d->editor, rules, &d->selection, d->options->assessor, d->tallies,
                         d->error))
        return false;
    for (size_t i = 0; i < rg_pass_count; i++)
        if (d->selection.is_on[i] && rg_passes[i]->start)
            d->tallies[i].fired += rg_passes[i]->start(editor_for(d, i));
    rg_selection_survey(&d->selection, d->editor.model);
    /* Inlining may only now have given the model its opset. */
    int64_t opset = d->options->opset;
    bool lowers = opset && opset < rg_opsets_version(&d->editor.model->opsets, "");
    if (opset &&
        !(rg_opset_is_reachable(d->editor.model, opset, d->error) && (lowers || raise_opset(d))))
        return false;
    d->budget.fuel = d->full_fuel = LEAST_FUEL + FUEL_PER_NODE * d->editor.model->node_count;
    d->budget.lowerings = &d->selection.lowerings;
    d->editor.auditor = d->options->auditor;
    update_facts(d);
    d->work_before = rg_model_work(d->editor.model, d->editor.scratch);
    if ((lowers && !lower_opset(d)) || !run_phases(d))
        return false;
    AUDIT(d, finished, d->editor.model);
    d->editor.auditor = NULL;
    rg_find_warnings(&d->editor, &d->selection, d->tallies);
    if (d->editor.changes) {
        rg_model_assign_names(d->editor.model);
        rg_correct_declarations(d->editor.model);
    }
    for (size_t i = 0; i < rg_pass_count; i++)
        if (d->selection.is_on[i] && rg_passes[i]->finish)
            d->tallies[i].fired += rg_passes[i]->finish(editor_for(d, i));
    return true;
}

static void report(driver *d, const rg_ruleset *rules, rg_arena *arena, rg_outcome *outcome)
{
    *outcome = (rg_outcome){.ran_out_of_fuel = d->ran_out_of_fuel,
                            .work_before = d->work_before,
                            .work_after = rg_model_work(d->editor.model, d->editor.scratch)};
    for (size_t i = 0; i < d->bounds.count; i++)
        rg_dims_learn_least(d->editor.model->dims, d->bounds.items[i].subject,
                            d->bounds.items[i].value.number);
    outcome->hints = rg_find_hints(&d->editor, rules, &d->selection, &d->held_back, arena);
    outcome->default_hints = rg_find_default_hints(&d->editor, rules, &d->selection, arena);
    for (size_t i = 0; i < rg_ruleset_count(rules); i++) {
        rg_tally tally = d->tallies[i];
        if (tally.fired == 0)
            continue;
        tally.name = rg_strdup(arena, rg_str_of(tally.name));
        tally.warning = tally.warning ? rg_strdup(arena, rg_str_of(tally.warning)) : NULL;
        rg_vec_push(arena, &outcome->tallies, tally);
    }
}

bool rg_engine_optimize(rg_model *model, const rg_ruleset *rules, const rg_engine_options *options,
                        rg_arena *arena, rg_outcome *outcome, rg_error *error)
{
    rg_arena *own = rg_arena_child(model->arena);
    driver d = {
        .options = options,
        .editor = {.model = model,
                   .growth_limit = rg_max(options->growth_limit, 0),
                   .judge = options->judge,
                   .watcher = options->watcher,
                   .journal = options->journal,
                   .arena = own,
                   .scratch = rg_arena_child(own),
                   .expressions = {own},
                   .weights = {own},
                   .distinct_weights = {own},
                   .sensitivity = {options->exactness, own},
                   .finiteness = {own},
                   .rough_finiteness = {own, .skips_weights = true}},
        .tallies = RG_NEW_ARRAY(own, rg_tally, rg_ruleset_count(rules)),
        .suspects = RG_NEW_ARRAY(own, suspect, rg_ruleset_count(rules)),
        .learned = SIZE_MAX,
        .error = error,
    };
    for (size_t i = 0; i < rg_ruleset_count(rules); i++)
        d.tallies[i].name = rg_ruleset_at(rules, i).name;
    bool done = rg_selection_make(&d.selection, own, rules, options, error) &&
                (!options->opset || rg_opset_is_reachable(model, options->opset, error)) &&
                rg_model_operate(model, &options->surgery, error) && run(&d, rules);
    if (done)
        report(&d, rules, arena, outcome);
    rg_arena_free(own);
    return done;
}
