#include <string.h>

#include "cli/selection.h"

static const char *source_of(const rg_rule_info *rule)
{
    return rule->file ? rule->file : "The engine's passes";
}

static void print_rules(const rg_rules *rules)
{
    const rg_rule_info *rule;
    int width = 0;
    for (size_t i = 0; (rule = rg_rules_at(rules, i)); i++)
        width = cli_widen(width, rule->name);

    for (size_t i = 0; (rule = rg_rules_at(rules, i)); i++) {
        if (i == 0 || strcmp(source_of(rule), source_of(rg_rules_at(rules, i - 1))) != 0) {
            printf("%s%s", i ? "\n" : "", cli_style(stdout, CLI_BOLD));
            cli_write(stdout, source_of(rule));
            printf("%s\n", cli_style(stdout, CLI_PLAIN));
        }
        fputs("  ", stdout);
        cli_write_cell(stdout, rule->name, width + 2);
        cli_write_cell(stdout, rule->doc ? rule->doc : "", 0);
        putchar('\n');
    }
}

static cli_exit list_rules(const cli_args *args)
{
    rg_rules *rules;
    rg_error *error = cli_load_rules(args, &rules);
    if (!error)
        print_rules(rules);
    rg_rules_free(rules);
    return cli_conclude(error);
}

const cli_command cli_rules_list = {
    .name = "rules list",
    .operands = "",
    .summary = "List the passes and rules that --only and --skip can name",
    .options = CLI_OPTIONS(CLI_RULE_SET_OPTIONS),
    .examples = CLI_WORDS("", "--no-builtin-rules --rules mine.yaml"),
    .run = list_rules,
};
