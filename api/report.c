#include "api/report.h"

#include <stdlib.h>

#include "api/verdicts.h"
#include "engine/language/rule.h"
#include "ir/print.h"
#include "onnx_io/model_file.h"

const char *const rg_timing_names[] = {"reading",   "rewriting",  "checking",
                                       "verifying", "converting", "writing"};

const char *const rg_verdict_names[] = {[RG_VERDICT_UNCHECKED] = "unchecked",
                                        [RG_VERDICT_VERIFIED] = "verified",
                                        [RG_VERDICT_REFUTED] = "refuted"};

static const char *keep(const rg_report *report, const char *text)
{
    return text ? rg_strdup(report->arena, rg_str_of(text)) : NULL;
}

/* ---- Operators ---- */

typedef struct census {
    rg_report *report;
    rg_arena *scratch;
    bool is_after;
} census;

static rg_operator_count *operator_row(rg_report *report, rg_str name)
{
    void **slot = rg_map_slot(&report->operators_by_name, name);
    if (!*slot) {
        rg_operator_count *row = RG_NEW(report->arena, rg_operator_count);
        row->name = rg_strdup(report->arena, name);
        rg_vec_push(report->arena, &report->operators, row);
        *slot = row;
    }
    return *slot;
}

static void count_node(void *context, rg_node *node)
{
    const census *self = context;
    const char *name = rg_op_spelling(self->scratch, node->domain, node->op_type);
    rg_operator_count *row = operator_row(self->report, rg_str_of(name));
    ++*(self->is_after ? &row->after : &row->before);
    ++*(self->is_after ? &self->report->totals.nodes_after : &self->report->totals.nodes_before);
}

static void count_operators(rg_report *report, const rg_model *model, bool is_after)
{
    census self = {report, rg_arena_child(report->arena), is_after};
    rg_graph_walk(model->graph, count_node, &self);
    for (size_t i = 0; i < model->functions.count; i++)
        rg_graph_walk(model->functions.items[i]->body, count_node, &self);
    rg_arena_free(self.scratch);
}

static int compare_names(const void *a, const void *b)
{
    const rg_operator_count *const *left = a, *const *right = b;
    return strcmp((*left)->name, (*right)->name);
}

/* ---- Rules and their rewrites ---- */

typedef struct compiler {
    rg_report *report;
    const rg_ruleset *rules;
    rg_report_entry *entries; /* one for each of the rule set's */
    rg_map entries_by_name;
    size_t next_verdict;
} compiler;

static rg_report_entry *entry_named(const compiler *c, const char *name)
{
    return rg_map_get(&c->entries_by_name, rg_str_of(name));
}

static void add_event(compiler *c, rg_report_entry *entry, bool has_verdict, rg_change change)
{
    const rg_rewrite_verdict *verdict =
        has_verdict ? &c->report->verdicts.items[c->next_verdict++] : NULL;
    if (verdict)
        entry->verdicts[verdict->verdict]++;
    entry->removed += change.removed.count;
    entry->added += change.added.count;
    entry->snapshot = entry->snapshot ? entry->snapshot : change.snapshot;
    rg_vec_push(c->report->arena, &c->report->events,
                (rg_report_event){entry, verdict, change.removed, change.added});
}

static void add_refutations(compiler *c)
{
    const rg_rewrite_verdict *next;
    while ((next = rg_report_verdict(c->report, c->next_verdict)) &&
           next->verdict == RG_VERDICT_REFUTED)
        add_event(c, entry_named(c, next->rule), true, (rg_change){0});
}

/* The journal and the checker's log are both in order, and both list what rules have changed. */
static void add_events(compiler *c, const rg_journal *journal)
{
    for (size_t i = 0; i < journal->changes.count; i++) {
        rg_change change = journal->changes.items[i];
        rg_report_entry *entry = &c->entries[change.entry];
        bool is_judged = rg_ruleset_at(c->rules, change.entry).is_judged;
        if (is_judged)
            add_refutations(c);
        add_event(c, entry, is_judged, change);
    }
    add_refutations(c);
}

static void list_entry(compiler *c, size_t index)
{
    rg_report *report = c->report;
    rg_report_entry *entry = &c->entries[index];
    rg_ruleset_entry source = rg_ruleset_at(c->rules, index);
    if (!entry->count.fired && !entry->verdicts[RG_VERDICT_REFUTED])
        return;
    entry->info = (rg_rule_info){keep(report, source.name), keep(report, source.doc),
                                 keep(report, source.file), source.line};
    entry->count.name = entry->info.name;
    const rg_rule *rule = rg_ruleset_rule(c->rules, source.name);
    entry->count.changes = keep(report, rule ? rule->change : NULL);
    rg_vec_push(report->arena, &report->entries, entry);
    if (entry->count.fired)
        rg_vec_push(report->arena, &report->fired, &entry->count);
}

static void compile_rules(rg_report *report, const rg_run_record *record)
{
    size_t count = rg_ruleset_count(record->rules);
    compiler c = {report,
                  record->rules,
                  RG_NEW_ARRAY(report->arena, rg_report_entry, count),
                  {rg_arena_child(report->arena)}};
    for (size_t i = 0; i < count; i++)
        rg_map_put(&c.entries_by_name, rg_str_of(rg_ruleset_at(c.rules, i).name), &c.entries[i]);
    for (size_t i = 0; i < record->outcome.tallies.count; i++) {
        rg_tally tally = record->outcome.tallies.items[i];
        entry_named(&c, tally.name)->count =
            (rg_rule_count){.fired = tally.fired, .loops = tally.loops, .warning = tally.warning};
    }
    for (size_t i = 0; i < record->checker.log.count; i++)
        rg_vec_push(report->arena, &report->verdicts, rg_verdict_of(&record->checker.log.items[i]));
    add_events(&c, &record->journal);
    for (size_t i = 0; i < count; i++)
        list_entry(&c, i);
    rg_arena_free(c.entries_by_name.arena);
}

/* ---- The report ---- */

rg_report *rg_report_begin(rg_arena *arena, const rg_model *model, const char *target)
{
    rg_onnx_source source = rg_onnx_source_of(model);
    rg_report *report = RG_NEW(arena, rg_report);
    *report = (rg_report){arena, .totals.bytes_before = source.size,
                          .seconds[RG_TIME_READING] = source.seconds,
                          .operators_by_name = {.arena = arena}};
    report->input = keep(report, source.path);
    report->target = keep(report, target ? target : "onnx");
    count_operators(report, model, false);
    return report;
}

static void compile_hints(rg_report *report, const rg_hints *hints)
{
    for (size_t i = 0; i < hints->count; i++) {
        rg_hint hint = hints->items[i];
        rg_vec_push(report->arena, &report->hints,
                    (rg_rule_hint){hint.rule, keep(report, hint.target),
                                   hint.target ? 0 : hint.opset, hint.count});
    }
}

static void compile_changes(rg_report *report, const rg_measured_changes *measured)
{
    for (size_t i = 0; i < measured->count; i++) {
        rg_measured_change change = measured->items[i];
        rg_vec_push(report->arena, &report->changes,
                    (rg_output_change){.rule = change.rule,
                                       .name = change.output,
                                       .absolute = change.absolute,
                                       .relative = change.relative});
    }
}

/* JSON's integers are signed. */
static uint64_t saturated(double estimate)
{
    return estimate < 0x1p63 ? (uint64_t)estimate : INT64_MAX;
}

static const rg_replay *publish_replay(rg_arena *arena, const rg_replay_result *result)
{
    rg_replay replay = {
        .size_sets = result->size_sets,
        .shapes_checked = result->shapes.all - result->shapes.unchecked,
        .shapes_unchecked = result->shapes.unchecked,
        .replacements_checked = result->replacements.all - result->replacements.unchecked,
        .replacements_unchecked = result->replacements.unchecked,
    };
    return RG_COPY_ARRAY(arena, rg_replay, &replay, 1);
}

void rg_report_finish(rg_report *report, const rg_model *model, rg_run_record *record)
{
    count_operators(report, model, true);
    if (report->operators.count)
        qsort(report->operators.items, report->operators.count, sizeof *report->operators.items,
              compare_names);
    report->totals.arithmetic_before = saturated(record->outcome.work_before.arithmetic);
    report->totals.arithmetic_after = saturated(record->outcome.work_after.arithmetic);
    report->totals.moved_before = saturated(record->outcome.work_before.bytes);
    report->totals.moved_after = saturated(record->outcome.work_after.bytes);
    rg_journal_finish(&record->journal);
    compile_rules(report, record);
    compile_hints(report, &record->outcome.hints);
    compile_changes(report, &record->changes.measured);
    if (!record->checker.is_off)
        report->replay = publish_replay(report->arena, &record->replay);
    for (size_t i = 0; i < record->outcome.default_hints.count; i++) {
        rg_hint hint = record->outcome.default_hints.items[i];
        rg_vec_push(report->arena, &report->default_hints,
                    (rg_rule_hint){hint.rule, .count = hint.count});
    }
}

static bool keep_output(void *context)
{
    rg_report *report = context;
    report->output = keep(report, report->output);
    return true;
}

void rg_report_note_output(rg_report *report, const char *path, uint64_t bytes, double seconds)
{
    report->totals.bytes_after = bytes;
    report->seconds[RG_TIME_WRITING] = seconds;
    report->output = path;
    /* The model has been saved, so lack of memory for its name must not fail the call. */
    if (!rg_arena_guard(report->arena, keep_output, report, &(rg_error){0}))
        report->output = NULL;
}

void rg_report_free(rg_report *report)
{
    if (report)
        rg_arena_free(report->arena);
}

const rg_totals *rg_report_totals(const rg_report *report)
{
    return &report->totals;
}

const rg_operator_count *rg_report_operator(const rg_report *report, size_t index)
{
    return index < report->operators.count ? report->operators.items[index] : NULL;
}

const rg_rule_count *rg_report_rule(const rg_report *report, size_t index)
{
    return index < report->fired.count ? report->fired.items[index] : NULL;
}

const rg_rewrite_verdict *rg_report_verdict(const rg_report *report, size_t index)
{
    return index < report->verdicts.count ? &report->verdicts.items[index] : NULL;
}

const rg_output_change *rg_report_output_change(const rg_report *report, size_t index)
{
    return index < report->changes.count ? &report->changes.items[index] : NULL;
}

const rg_rule_hint *rg_report_hint(const rg_report *report, size_t index)
{
    return index < report->hints.count ? &report->hints.items[index] : NULL;
}

const rg_rule_hint *rg_report_default_hint(const rg_report *report, size_t index)
{
    return index < report->default_hints.count ? &report->default_hints.items[index] : NULL;
}

const rg_verification *rg_report_verification(const rg_report *report)
{
    return report->verification;
}

const rg_replay *rg_report_replay(const rg_report *report)
{
    return report->replay;
}

const rg_placement *rg_report_placement(const rg_report *report)
{
    return report->placement;
}
