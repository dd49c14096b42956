#include "cli/selection.h"

#include "cli/dims.h"

const cli_option cli_target_option = {
    .name = "--target",
    .value = "NAME",
    .hints = CLI_WORDS("onnx", "onnxruntime", "onnxruntime-compact", "onnxruntime-cuda"),
    .help = "Which operators may be emitted: onnx (the default),\n"
            "onnxruntime, onnxruntime-compact or onnxruntime-cuda",
};

const cli_option cli_rules_option = {
    .name = "--rules",
    .value = "FILE|DIR|PACK",
    .repetition = CLI_REPEATED,
    .help = "Add rules; may be repeated",
};

const cli_option cli_declarations_option = {
    .name = "--rules",
    .value = "FILE|DIR",
    .repetition = CLI_REPEATED,
    .help = "Rule files that declare operators; may be repeated",
};

const cli_option cli_no_builtin_rules_option = {
    .name = "--no-builtin-rules",
    .help = "Drop the shipped rules; the engine's passes stay on",
};

const cli_option cli_only_option = {
    .name = "--only",
    .value = "RULE,...",
    .repetition = CLI_COMMA_LIST,
    .help = "Run only these rules and passes",
};

const cli_option cli_skip_option = {
    .name = "--skip",
    .value = "RULE,...",
    .repetition = CLI_COMMA_LIST,
    .help = "Leave out these rules and passes",
};

const cli_option cli_opset_option = {
    .name = "--opset",
    .value = "N",
    .help = "Raise or lower the model to this opset, 11 or later",
};

const cli_option cli_growth_option = {
    .name = "--growth-limit",
    .value = "BYTES",
    .help = "The most that one fold or rewrite may add to the\n"
            "file, such as 0 or 10M; by default a thousandth\n"
            "of the weights, between 4K and 64K",
};

const cli_option cli_exact_option = {
    .name = "--exact",
    .help = "Make only the rewrites and folds that keep every bit\n"
            "of the results",
};

static rg_error *load(cli_list paths, bool no_builtin_rules, rg_rules **rules)
{
    rg_rules_options options = {.size = sizeof options, .no_builtin_rules = no_builtin_rules};
    rg_error *error = rg_rules_new(&options, rules);
    for (size_t i = 0; i < paths.count && !error; i++)
        error = rg_rules_add(*rules, paths.items[i]);
    return error;
}

rg_error *cli_load_rules(const cli_args *args, rg_rules **rules)
{
    return load(cli_values(args, &cli_rules_option), cli_has(args, &cli_no_builtin_rules_option),
                rules);
}

rg_error *cli_load_declarations(const cli_args *args, rg_rules **rules)
{
    cli_list paths = cli_values(args, &cli_declarations_option);
    *rules = NULL;
    return paths.count ? load(paths, true, rules) : NULL;
}

bool cli_options_read(const cli_args *args, rg_optimize_options *options)
{
    *options = (rg_optimize_options){.size = sizeof *options,
                                     .target = cli_value(args, &cli_target_option),
                                     .only = cli_values(args, &cli_only_option).items,
                                     .skip = cli_values(args, &cli_skip_option).items,
                                     .exact = cli_has(args, &cli_exact_option)};
    if (!cli_number_parse(args, &cli_opset_option, &options->opset) ||
        !cli_bytes_parse(args, &cli_growth_option, &options->growth_limit))
        return false;
    if (cli_has(args, &cli_growth_option) && options->growth_limit == 0)
        options->growth_limit = -1;
    return cli_surgery_read(args, options);
}

void cli_options_free(rg_optimize_options *options)
{
    cli_surgery_free(options);
}
