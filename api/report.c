#include "api/report.h"

#include <stdlib.h>

#include "api/verdicts.h"
#include "ir/print.h"

struct rg_report {
    rg_arena *arena;
    RG_VEC(rg_operator_count *) operators;
    rg_map operators_by_name;
    RG_VEC(rg_rule_count) rules;
    RG_VEC(rg_rewrite_verdict) verdicts;
    const rg_verification *verification;
};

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

rg_report *rg_report_begin(rg_arena *arena, const rg_model *model)
{
    rg_report *report = RG_NEW(arena, rg_report);
    *report = (rg_report){arena, .operators_by_name = {.arena = arena}};
    count_operators(report, model, false);
    return report;
}

void rg_report_finish(rg_report *report, const rg_model *model, const rg_outcome *outcome)
{
    count_operators(report, model, true);
    if (report->operators.count)
        qsort(report->operators.items, report->operators.count, sizeof *report->operators.items,
              compare_names);

    for (size_t i = 0; i < outcome->tallies.count; i++) {
        rg_tally tally = outcome->tallies.items[i];
        rg_vec_push(report->arena, &report->rules,
                    (rg_rule_count){tally.name, tally.fired, tally.loops});
    }
}

void rg_report_free(rg_report *report)
{
    if (report)
        rg_arena_free(report->arena);
}

const rg_operator_count *rg_report_operator(const rg_report *report, size_t index)
{
    return index < report->operators.count ? report->operators.items[index] : NULL;
}

const rg_rule_count *rg_report_rule(const rg_report *report, size_t index)
{
    return index < report->rules.count ? &report->rules.items[index] : NULL;
}

void rg_report_set_verdicts(rg_report *report, const rg_checker *checker)
{
    for (size_t i = 0; i < checker->log.count; i++)
        rg_vec_push(report->arena, &report->verdicts, rg_verdict_of(&checker->log.items[i]));
}

const rg_rewrite_verdict *rg_report_verdict(const rg_report *report, size_t index)
{
    return index < report->verdicts.count ? &report->verdicts.items[index] : NULL;
}

void rg_report_set_verification(rg_report *report, const rg_verification *verification)
{
    report->verification = verification;
}

const rg_verification *rg_report_verification(const rg_report *report)
{
    return report->verification;
}
