#include "cli/command.h"

#include <string.h>

enum { HELP_COLUMN = 26 };

static void print_heading(FILE *stream, const char *heading)
{
    fprintf(stream, "\n%s%s%s\n", cli_style(stream, CLI_BOLD), heading,
            cli_style(stream, CLI_PLAIN));
}

static void print_example(FILE *stream, const cli_command *command, const char *example)
{
    fprintf(stream, "  regraft %s%s%s\n", command->name, *example ? " " : "", example);
}

static void print_option(const cli_option *option)
{
    int column =
        printf("  %s%s%s %s", option->letter ? option->letter : "", option->letter ? ", " : "",
               option->name, option->value ? option->value : "");
    for (const char *line = option->help; *line; column = 0) {
        int length = (int)strcspn(line, "\n");
        printf("%*s %.*s\n", column < HELP_COLUMN ? HELP_COLUMN - column : 0, "", length, line);
        line += length + (line[length] == '\n');
    }
}

void cli_print_help(const cli_command *command)
{
    printf("%s.\n", command->summary);
    print_heading(stdout, "Usage");
    printf("  regraft %s%s%s%s\n", command->name, *command->operands ? " " : "", command->operands,
           command->options ? " [OPTION]..." : "");
    if (command->options) {
        print_heading(stdout, "Options");
        for (const cli_option *const *option = command->options; *option; option++)
            print_option(*option);
    }
    print_heading(stdout, "Examples");
    for (const char *const *example = command->examples; *example; example++)
        print_example(stdout, command, *example);
}

void cli_print_overview(FILE *stream)
{
    fprintf(stream, "regraft %s.\n", cli_purpose);
    print_heading(stream, "Usage");
    fputs("  regraft COMMAND [ARGUMENT]...\n"
          "  regraft COMMAND --help\n"
          "  regraft --version\n",
          stream);
    print_heading(stream, "Commands");
    for (const cli_command *const *command = cli_commands; *command; command++)
        fprintf(stream, "  %-12s %s\n", (*command)->name, (*command)->summary);
    print_heading(stream, "Examples");
    for (const cli_command *const *command = cli_commands; *command; command++)
        print_example(stream, *command, (*command)->examples[0]);
    print_heading(stream, "Exit status");
    for (int status = 0; cli_exit_meanings[status]; status++)
        fprintf(stream, "  %d  %s\n", status, cli_exit_meanings[status]);
}
