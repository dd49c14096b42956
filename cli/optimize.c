#include <stdlib.h>
#include <string.h>

#include "base/system/process.h"
#include "base/system/terminal.h"
#include "cli/backend.h"
#include "cli/conversion.h"
#include "cli/paths.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/selection.h"
#include "cli/summary.h"
#include "cli/verdicts.h"

static const cli_option output_option = {
    .name = "--output",
    .letter = "-o",
    .value = "OUT.onnx",
    .help = "Where to write the result; it may be the input,\n"
            "or - for standard output",
};

static const cli_option weights_option = {
    .name = "--weights",
    .value = "WHERE",
    .choices = CLI_WORDS("auto", "inline", "external", "keep"), /* as rg_weights orders them */
    .help = "inline: in the model file\n"
            "external: in one data file beside it\n"
            "keep: unchanged ones stay in the input's data files\n"
            "auto (the default): external if the input's are,\n"
            "or if the model would pass 2 GB; otherwise inline",
};

static const cli_option verify_option = {
    .name = "--verify",
    .value = "WHAT",
    .choices = CLI_WORDS("rewrites", "off", "model"), /* as rg_verify_level orders them */
    .help = "rewrites (the default): check each rewrite,\n"
            "and replay the passes and the inferred shapes\n"
            "model: also compare the whole result with the input,\n"
            "and write nothing if they differ\n"
            "off: check nothing",
};

static const cli_option inputs_option = {
    .name = "--inputs",
    .value = "PATH",
    .help = "Compare the whole result with the input on these,\n"
            "and run --dtype on them:\n"
            "a .npz file, or a folder as for `regraft run`",
};

static const cli_option strict_option = {
    .name = "--strict",
    .help = "Write nothing if a rewrite is refuted or unchecked",
};

static rg_error *rewrite(const cli_args *args, rg_optimize_options options, rg_model *model,
                         const rg_rules *rules, rg_report **report)
{
    cli_bar bar = cli_bar_start();
    options.verify = (rg_verify_level)cli_choice(args, &verify_option);
    options.check_input_folder = cli_value(args, &inputs_option);
    options.strict = cli_has(args, &strict_option);
    options.backend = cli_backend(args);
    options.monitor = cli_bar_monitor(&bar);
    rg_error *error = rg_optimize(model, rules, &options, report);
    cli_bar_erase(&bar);
    return error;
}

static void warn_of_rules(const rg_report *report)
{
    const rg_rule_count *rule;
    for (size_t i = 0; (rule = rg_report_rule(report, i)); i++) {
        if (rule->warning)
            cli_say(CLI_YELLOW, "warning", "%s, %zu node%s: %s", rule->name, rule->fired,
                    rule->fired == 1 ? "" : "s", rule->warning);
        if (rule->loops)
            cli_say(CLI_YELLOW, "warning",
                    "%s is in a loop of rules, which was stopped; the result is valid all the same",
                    rule->name);
    }
}

static rg_save_options save_options(const cli_args *args)
{
    return (rg_save_options){.size = sizeof(rg_save_options),
                             .weights = (rg_weights)cli_choice(args, &weights_option),
                             .monitor.is_cancelled = rg_is_interrupted};
}

static rg_error *save(const cli_args *args, rg_model *model, const char *path, rg_report *report)
{
    rg_save_options options = save_options(args);
    options.report = report;
    bool takes_stdout = cli_is_stdout(path);
    rg_hold_interrupts();
    rg_error *error = rg_model_save(model, path, &options);
    rg_release_interrupts();
    if (takes_stdout)
        rg_divert_stdout(); /* so that nothing follows the model */
    return error;
}

typedef struct rule_loading {
    const cli_args *args;
    rg_rules **rules;
    rg_error *error;
} rule_loading;

static void load_rules(void *context)
{
    rule_loading *job = context;
    job->error = cli_load_rules(job->args, job->rules);
}

/* Side by side, since each takes a good part of a short run. A fault in the rules is told first. */
static rg_error *load(const cli_args *args, const char *input, const char *output, rg_rules **rules,
                      rg_model **model)
{
    rule_loading job = {args, rules};
    rg_thread thread = {load_rules, &job};
    bool has_thread = rg_core_count() > 1 && rg_thread_start(&thread);
    rg_error *error = rg_model_load(input, model);
    rg_save_options saving = save_options(args);
    if (!error)
        error = rg_model_prepare_save(*model, output, &saving);
    if (has_thread)
        rg_thread_join(&thread);
    else
        load_rules(&job);
    if (job.error)
        rg_error_free(error);
    return job.error ? job.error : error;
}

static cli_exit optimize_file(const cli_args *args, const rg_optimize_options *options,
                              const char *input, const char *output)
{
    double start = rg_now();
    rg_rules *rules = NULL;
    rg_model *model = NULL;
    rg_report *report = NULL;

    rg_error *error = load(args, input, output, &rules, &model);
    if (!error)
        error = cli_check_report_files(args, model);
    if (!error)
        error = rewrite(args, *options, model, rules, &report);
    if (!error)
        error = save(args, model, output, report);
    if (!error) {
        warn_of_rules(report);
        cli_warn_of_refutations(report);
        cli_print_placement(rg_report_placement(report));
        cli_print_summary(&(cli_summary){report, output, rg_now() - start});
    }
    cli_exit status = error ? cli_conclude(error) : cli_write_reports(args, report);
    rg_report_free(report);
    rg_model_free(model);
    rg_rules_free(rules);
    return status;
}

static cli_exit optimize(const cli_args *args)
{
    const char *named = cli_value(args, &output_option), *second = args->operands.items[1];
    if (named && second)
        return cli_misuse(args->command, "the output is named twice: '%s' and '%s'", second, named);
    if (!named && !second)
        return cli_misuse(args->command, "the output is not named: add -o OUT.onnx");
    const char *input = cli_model_path(args, 0), *output = named ? named : second;
    if (strcmp(output, "-") == 0)
        output = RG_STDOUT;
    if (cli_is_rule_file(output, cli_values(args, &cli_rules_option)))
        return cli_misuse(args->command, "the output '%s' would replace a rule file", output);
    if (!cli_check_reports(args, input, output))
        return CLI_UNUSABLE;
    /* Short of running the whole model, a thread for each core costs more than it saves,
     * and so does handing each check's memory back to the system. */
    if (cli_choice(args, &verify_option) != RG_VERIFY_MODEL && !cli_has(args, &inputs_option) &&
        !cli_has(args, &cli_dtype_option)) {
        rg_default_variable("OPENBLAS_NUM_THREADS", "1");
        rg_memory_keep_freed();
    }

    rg_optimize_options options;
    cli_exit status = CLI_UNUSABLE;
    if (cli_options_read(args, &options) && cli_conversion_read(args, &options))
        status = optimize_file(args, &options, input, output);
    cli_options_free(&options);
    return status;
}

const cli_command cli_optimize = {
    .name = "optimize",
    .operands = "IN.onnx [-o] OUT.onnx",
    .least_operands = 1,
    .most_operands = 2,
    .summary = "Write a simpler model that computes the same thing",
    .options = CLI_OPTIONS(&output_option, CLI_SELECTION_OPTIONS, CLI_CONVERSION_OPTIONS,
                           &verify_option, &inputs_option, &cli_backend_option, &strict_option,
                           &weights_option, &cli_report_option),
    .examples =
        CLI_WORDS("model.onnx -o optimized.onnx", "model.onnx optimized.onnx --target onnxruntime",
                  "model.onnx out.onnx --rules mine.yaml --skip div-to-alpha"),
    .run = optimize,
};
