/* The command's tables, written to stdout for other programs. This runs at build time only. */
#ifndef RG_CLI_DESCRIBE_DESCRIBE_H
#define RG_CLI_DESCRIBE_DESCRIBE_H

#include "cli/command.h"

#define EACH_COMMAND(command)                                             \
    for (const cli_command *const *command##_at = cli_commands, *command; \
         (command = *command##_at); command##_at++)

#define EACH_OPTION(option, command)                                         \
    for (const cli_option *const *option##_at = (command)->options, *option; \
         option##_at && (option = *option##_at); option##_at++)

void describe_manual(void);

/* Copies a shell's script, with the table in place of the line "@TABLE@". */
void describe_completion(FILE *script);

#endif
