#include "engine/optimize.h"
#include "api/report.h"
#include "api/rules.h"

typedef struct optimizing {
    rg_model *model;
    const rg_rules *rules;
    const rg_optimize_options *options;
    rg_report *report;
} optimizing;

static rg_names names_of(const char *const *items)
{
    rg_names names = {items};
    while (items && items[names.count])
        names.count++;
    return names;
}

static bool relay_progress(void *context, size_t done, size_t pending)
{
    const rg_optimize_options *options = context;
    if (options->on_progress)
        options->on_progress(options->context, &(rg_progress){"rewriting", done, done + pending});
    return !options->is_cancelled || !options->is_cancelled(options->context);
}

static bool optimize(rg_call *call, void *arguments)
{
    optimizing *job = arguments;
    rg_optimize_options options;
    const rg_ruleset *rules = rg_rules_unwrap(job->rules, call->error);
    if (!rules || !rg_call_read_options(call, job->options, &options, sizeof options))
        return false;

    rg_engine_options engine = {.target = options.target,
                                .only = names_of(options.only),
                                .skip = names_of(options.skip),
                                .progress = relay_progress,
                                .progress_context = &options};
    rg_arena *arena = rg_call_result_arena(call);
    rg_report *report = rg_report_begin(arena, job->model);
    rg_outcome outcome = {0};
    if (!rg_engine_optimize(job->model, rules, &engine, arena, &outcome, call->error))
        return false;
    rg_report_finish(report, job->model, &outcome);
    job->report = report;
    return true;
}

rg_error *rg_optimize(rg_model *model, const rg_rules *rules, const rg_optimize_options *options,
                      rg_report **report)
{
    optimizing job = {model, rules, options};
    rg_error *error = rg_call_run(model->arena, optimize, &job);
    if (report)
        *report = job.report;
    else
        rg_report_free(job.report);
    return error;
}
