#include "cli/selection.h"

const cli_option cli_target_option = {
    .name = "--target",
    .value = "NAME",
    .hints = CLI_WORDS("onnx", "onnxruntime", "onnxruntime-cuda"),
    .help = "Which operators may be emitted: onnx (the default),\n"
            "onnxruntime or onnxruntime-cuda",
};

const cli_option cli_rules_option = {
    .name = "--rules",
    .value = "FILE|DIR|PACK",
    .repetition = CLI_REPEATED,
    .help = "Add rules; may be repeated",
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

rg_error *cli_load_rules(const cli_args *args, rg_rules **rules)
{
    rg_rules_options options = {.size = sizeof options,
                                .no_builtin_rules = cli_has(args, &cli_no_builtin_rules_option)};
    rg_error *error = rg_rules_new(&options, rules);
    cli_list paths = cli_values(args, &cli_rules_option);
    for (size_t i = 0; i < paths.count && !error; i++)
        error = rg_rules_add(*rules, paths.items[i]);
    return error;
}

rg_optimize_options cli_optimize_options(const cli_args *args)
{
    return (rg_optimize_options){.size = sizeof(rg_optimize_options),
                                 .target = cli_value(args, &cli_target_option),
                                 .only = cli_values(args, &cli_only_option).items,
                                 .skip = cli_values(args, &cli_skip_option).items};
}
