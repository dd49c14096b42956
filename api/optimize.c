#include "api/optimize.h"

#include "api/arrays.h"
#include "api/conversion.h"
#include "api/report.h"
#include "api/rules.h"
#include "api/surgery.h"
#include "api/verdicts.h"
#include "api/verify.h"
#include "api/watch.h"
#include "ir/clone.h"
#include "onnx_io/model_file.h"
#include "ops/declared.h"
#include "ops/propagate.h"

typedef struct optimizing {
    rg_model *model;
    const rg_rules *rules;
    const rg_optimize_options *options;
    rg_report *report;
    const struct rg_watcher *watcher;
} optimizing;

static bool relay_progress(void *watch, size_t done, size_t pending)
{
    return rg_watch_relay(watch, done, done + pending);
}

typedef struct timed_judge {
    rg_judge judge;
    double *seconds;
} timed_judge;

static bool accepts_timed(void *context, const rg_rewrite *rewrite)
{
    const timed_judge *self = context;
    double start = rg_now();
    bool accepts = self->judge.accepts(self->judge.context, rewrite);
    *self->seconds += rg_now() - start;
    return accepts;
}

typedef struct timed_check {
    rg_change_check *check;
    double *seconds;
} timed_check;

static bool assess_timed(void *context, const struct rg_rule *rule, const rg_model *before,
                         const rg_model *after, rg_error *error)
{
    const timed_check *self = context;
    double start = rg_now();
    bool accepts = rg_check_change(self->check, rule, before, after, error);
    *self->seconds += rg_now() - start;
    return accepts;
}

static bool run_engine(rg_call *call, rg_model *model, rg_engine_options engine,
                       rg_run_record *record, rg_report *report)
{
    double start = rg_now(), *seconds = report->seconds;
    timed_judge timed = {rg_checker_judge(&record->checker), &seconds[RG_TIME_CHECKING]};
    engine.judge = (rg_judge){accepts_timed, &timed};
    engine.journal = &record->journal;
    timed_check assessing = {&record->changes, timed.seconds};
    if (!record->checker.is_off) {
        engine.auditor = rg_replay_auditor(call->scratch, &record->replay);
        engine.assessor = (rg_assessor){assess_timed, &assessing};
    }
    bool done = rg_engine_optimize(model, record->rules, &engine, report->arena, &record->outcome,
                                   call->error);
    seconds[RG_TIME_CHECKING] += record->replay.seconds;
    seconds[RG_TIME_REWRITING] = rg_now() - start - seconds[RG_TIME_CHECKING];
    return done && (!record->replay.contradiction ||
                    rg_fail_as(call->error, RG_FAULT_REFUTED, "the replay shows that %s",
                               record->replay.contradiction));
}

static bool verify_result(rg_call *call, const rg_model *original, const rg_model *result,
                          const rg_optimize_options *options, const rg_open_backend *backend,
                          rg_report *report)
{
    rg_verify_options verifying = {.monitor = options->monitor,
                                   .inputs = options->check_inputs,
                                   .input_folder = options->check_input_folder};
    const char *unreached;
    double start = rg_now();
    const rg_verification *verification =
        rg_verification_new(call, original, result, &verifying, backend, &unreached);
    if (!verification)
        return rg_fail_within(call->error, "comparing the model with its optimized form");
    report->verification = verification;
    report->seconds[RG_TIME_VERIFYING] = rg_now() - start;
    return !verification->difference ||
           rg_fail_as(call->error, RG_FAULT_REFUTED, "the optimized model differs: %s",
                      verification->difference);
}

static bool optimize_declared(rg_call *call, void *arguments)
{
    optimizing *job = arguments;
    rg_optimize_options options;
    const rg_ruleset *rules = rg_rules_unwrap(job->rules, call->error);
    if (!rules || !rg_call_read_options(call, job->options, &options, sizeof options))
        return false;

    if ((unsigned)options.verify > RG_VERIFY_MODEL)
        return rg_fail(call->error, "%d is not an rg_verify_level", (int)options.verify);
    if (options.strict && options.verify == RG_VERIFY_OFF)
        return rg_fail(call->error, "checks cannot be both strict and off");
    bool has_inputs = options.check_inputs || options.check_input_folder;
    if (has_inputs && options.verify == RG_VERIFY_OFF && !options.dtype)
        return rg_fail(call->error, "inputs are given for checks that are off");
    if (has_inputs && options.verify != RG_VERIFY_OFF)
        options.verify = RG_VERIFY_MODEL;
    rg_open_backend backend;
    if (!rg_check_conversion(call, job->model, &options) ||
        !rg_backend_open(call, options.backend, &backend))
        return false;
    rg_model *original =
        options.verify == RG_VERIFY_MODEL ? rg_clone_model(call->scratch, job->model) : NULL;

    rg_watch watch = {"rewriting", options.monitor};
    rg_engine_options engine = {.target = options.target,
                                .watcher = job->watcher,
                                .only = rg_names_of(options.only),
                                .skip = rg_names_of(options.skip),
                                .growth_limit = options.growth_limit,
                                .exactness =
                                    options.exact ? RG_EXACT_EVERYWHERE : RG_EXACT_WHERE_SENSITIVE,
                                .opset = options.opset,
                                .progress = relay_progress,
                                .progress_context = &watch,
                                .swept = rg_onnx_write_ahead};
    if (!rg_surgery_of_options(call, &options, &engine.surgery) ||
        (original && !rg_model_operate(original, &engine.surgery, call->error)))
        return false;
    rg_change_check changes = {.progress = rg_watch_relay,
                               .context = &(rg_watch){"measuring", options.monitor}};
    if (has_inputs && original) {
        changes.fed = original->graph;
        changes.feed = rg_feed_of_options(call, original->graph, options.check_inputs,
                                          options.check_input_folder);
        if (!changes.feed)
            return false; /* while the model is still untouched */
    }
    rg_arena *arena = rg_call_result_arena(call);
    rg_report *report = rg_report_begin(arena, job->model, options.target);
    rg_run_record record = {rules, .journal = rg_journal_new(arena, call->scratch),
                            .checker = rg_checker_new(arena, call->scratch)};
    record.checker.is_off = options.verify == RG_VERIFY_OFF;
    record.checker.running.executor = backend.executor;
    record.changes = changes;
    record.changes.checker = &record.checker;
    if (!run_engine(call, job->model, engine, &record, report) ||
        !rg_backend_is_sound(call, &backend))
        return false;
    if (options.strict && !rg_require_verified(&record.checker, call->scratch, call->error))
        return false;
    const rg_model *reference = record.changes.changed ? record.changes.changed : original;
    if (original && !verify_result(call, reference, job->model, &options, &backend, report))
        return false;
    if (!job->watcher && !rg_convert(call, job->model, rules, &options, report))
        return false;
    report->placement = rg_backend_placement(call, &backend);
    rg_report_finish(report, job->model, &record);
    job->report = report;
    return true;
}

/* The model knows the rule set's own operators only for as long as the call lasts. */
static bool optimize(rg_call *call, void *arguments)
{
    const optimizing *job = arguments;
    const rg_ruleset *rules = rg_rules_unwrap(job->rules, call->error);
    if (!rules)
        return false;
    rg_model_declare(job->model, rg_ruleset_declared(rules));
    rg_model_forget(job->model); /* what an earlier call learned, of nodes that may be gone */
    bool done = optimize_declared(call, arguments);
    rg_model_declare(job->model, NULL);
    return done;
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

const rg_report *rg_optimize_watched(rg_call *call, rg_model *model, const rg_rules *rules,
                                     const rg_optimize_options *options,
                                     const struct rg_watcher *watcher)
{
    optimizing job = {model, rules, options, .watcher = watcher};
    return optimize(call, &job) ? job.report : NULL;
}
