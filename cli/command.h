/* Commands and their options are data. Parsing, checking, --help, the manual page and shell
 * completion all follow from it, so a new command is one file that defines a cli_command, and one
 * row in commands.c. */
#ifndef RG_CLI_COMMAND_H
#define RG_CLI_COMMAND_H

#include <stdbool.h>
#include <stddef.h>

#include "cli/terminal.h"

/* A static list that ends in NULL. */
#define CLI_OPTIONS(...) ((const cli_option *const[]){__VA_ARGS__, NULL})
#define CLI_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef enum cli_repetition {
    CLI_ONCE,
    CLI_REPEATED,
    CLI_COMMA_LIST, /* repeated, and each value is split at its commas */
} cli_repetition;

typedef struct cli_option {
    const char *name;           /* "--output" */
    const char *letter;         /* "-o", or NULL */
    const char *value;          /* its name in --help; NULL for a flag */
    const char *const *choices; /* the only values allowed, the default first; or NULL */
    const char *const *hints;   /* values for a shell to offer, where others are allowed too */
    cli_repetition repetition;
    const char *help; /* lines of at most 53 columns */
} cli_option;

/* `items` ends in NULL, and is itself NULL when there are none. */
typedef struct cli_list {
    const char **items;
    size_t count;
} cli_list;

typedef struct cli_args {
    const struct cli_command *command;
    cli_list operands;
    cli_list *values; /* one list for each of the command's options */
    bool wants_help;
} cli_args;

typedef struct cli_command {
    const char *name;     /* one word, or two as in "rules list" */
    const char *operands; /* as the usage line shows them */
    size_t least_operands, most_operands;
    const char *summary;
    const cli_option *const *options; /* or NULL */
    const char *const *examples;      /* each without the leading "regraft NAME" */
    cli_exit (*run)(const cli_args *args);
} cli_command;

/* Both lists end in NULL. The purpose follows the program's name in a sentence. */
extern const cli_command *const cli_commands[];
extern const char *const cli_exit_meanings[];
extern const char cli_purpose[];

/* `words` follow the command's name and end in NULL. Complains and returns false on bad usage.
 * Either way `args` is to be freed. */
bool cli_parse(const cli_command *command, char **words, cli_args *args);
void cli_args_free(cli_args *args);

/* What was given for an option: nothing, if the command does not have it. */
cli_list cli_values(const cli_args *args, const cli_option *option);
bool cli_has(const cli_args *args, const cli_option *option);
const char *cli_value(const cli_args *args, const cli_option *option); /* or NULL */
int cli_choice(const cli_args *args, const cli_option *option);        /* an index into `choices` */

/* An operand that names a model to read, in which "-" stands for standard input. */
const char *cli_model_path(const cli_args *args, size_t index);

/* Complains, points to the --help of `command` (NULL for the program's), and gives CLI_UNUSABLE. */
cli_exit cli_misuse(const cli_command *command, const char *format, ...) CLI_PRINTF(2, 3);

void cli_print_overview(FILE *stream);
void cli_print_help(const cli_command *command);

#endif
