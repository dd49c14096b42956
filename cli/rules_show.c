#include "cli/selection.h"

static cli_exit show_rule(const cli_args *args)
{
    rg_rules *rules;
    rg_buffer *text = NULL;
    rg_error *error = cli_load_rules(args, &rules);
    if (!error)
        error = rg_rules_show(rules, args->operands.items[0], &text);
    if (!error)
        cli_write(stdout, text->data);
    rg_buffer_free(text);
    rg_rules_free(rules);
    return cli_conclude(error);
}

const cli_command cli_rules_show = {
    .name = "rules show",
    .operands = "RULE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Print a rule as YAML, with the definitions that it uses",
    .options = CLI_OPTIONS(CLI_RULE_SET_OPTIONS),
    .examples = CLI_WORDS("div-to-alpha", "Scaled", "my-rule --rules mine.yaml"),
    .run = show_rule,
};
