/* The options that choose rules, a target and sizes, which several commands share. */
#ifndef RG_CLI_SELECTION_H
#define RG_CLI_SELECTION_H

#include "cli/surgery.h"

extern const cli_option cli_rules_option, cli_no_builtin_rules_option;
extern const cli_option cli_target_option, cli_only_option, cli_skip_option;
extern const cli_option cli_opset_option, cli_growth_option, cli_exact_option;

/* For a command's CLI_OPTIONS: which rules are loaded, and then how they are applied. */
#define CLI_RULE_SET_OPTIONS &cli_rules_option, &cli_no_builtin_rules_option
#define CLI_SELECTION_OPTIONS                                                     \
    &cli_target_option, CLI_RULE_SET_OPTIONS, &cli_only_option, &cli_skip_option, \
        CLI_SURGERY_OPTIONS, &cli_opset_option, &cli_growth_option, &cli_exact_option

/* `*rules` is to be freed even after a failure. */
rg_error *cli_load_rules(const cli_args *args, rg_rules **rules);

/* For the commands that only run models: `*rules` is NULL unless the option is given. */
extern const cli_option cli_declarations_option;
rg_error *cli_load_declarations(const cli_args *args, rg_rules **rules);

/* Complains and returns false on bad usage. Either way `options`, which borrows from `args`, is to
 * be freed. */
bool cli_options_read(const cli_args *args, rg_optimize_options *options);
void cli_options_free(rg_optimize_options *options);

#endif
