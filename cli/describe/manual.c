/* regraft(1), in the man macros. */
#include "cli/describe/describe.h"

/* A hyphen is written as a minus, so that options can be searched for and copied. */
static void write_text(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    for (; *text; text++) {
        if (*text == '\n')
            fputs("\n.br\n\\&", stdout);
        else if (*text == '-' || *text == '\\')
            fputs(*text == '-' ? "\\-" : "\\e", stdout);
        else
            putchar(*text);
    }
    fputs(after, stdout);
}

static void write_usage(const cli_command *command)
{
    write_text("\\fBregraft ", command->name, "\\fR");
    if (*command->operands)
        write_text(" ", command->operands, "");
    puts(command->options ? " [OPTION]..." : "");
}

static void write_option(const cli_option *option)
{
    puts(".TP");
    if (option->letter)
        write_text("\\fB", option->letter, "\\fR, ");
    write_text("\\fB", option->name, "\\fR");
    if (option->value)
        write_text(" \\fI", option->value, "\\fR");
    write_text("\n\\&", option->help, "\n");
}

static void write_command(const cli_command *command)
{
    write_text(".SS ", command->name, "\n");
    write_text("", command->summary, ".\n");
    EACH_OPTION (option, command)
        write_option(option);
    puts(".PP\nFor example:\n.RS\n.nf");
    for (const char *const *example = command->examples; *example; example++) {
        write_text("regraft ", command->name, **example ? " " : "");
        write_text("", *example, "\n");
    }
    puts(".fi\n.RE");
}

void describe_manual(void)
{
    printf(".TH REGRAFT 1 \"\" \"regraft %s\"\n.ad l\n.nh\n", rg_version());
    write_text(".SH NAME\nregraft \\- ", cli_purpose, "\n");
    puts(".SH SYNOPSIS\n.nf");
    EACH_COMMAND (command)
        write_usage(command);
    puts(".fi\n.SH COMMANDS");
    EACH_COMMAND (command)
        write_command(command);
    puts(".SH EXIT STATUS");
    for (int status = 0; cli_exit_meanings[status]; status++)
        printf(".TP\n%d\n%s\n", status, cli_exit_meanings[status]);
    puts(".SH ENVIRONMENT\n"
         ".TP\n.B NO_COLOR\nTurns colour off.\n"
         ".TP\n.B OPENBLAS_NUM_THREADS\nHow many threads multiply matrices.");
}
