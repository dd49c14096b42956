#include "cli/command.h"

extern const cli_command cli_explain, cli_optimize, cli_rules_list, cli_rules_show, cli_rules_test,
    cli_run, cli_show, cli_verify;

/* In the order of --help. */
const cli_command *const cli_commands[] = {
    &cli_optimize,   &cli_verify,     &cli_run,  &cli_explain, &cli_rules_list,
    &cli_rules_show, &cli_rules_test, &cli_show, NULL,
};

const char cli_purpose[] = "optimizes ONNX models with rules that you can read and add to";

const char *const cli_exit_meanings[] = {
    [CLI_DONE] = "done",
    [CLI_REFUTED] = "a check said no",
    [CLI_UNUSABLE] = "bad usage, or an input or output that cannot be used",
    [CLI_IMPOSSIBLE] = "a requested run or check was impossible",
    NULL,
};
