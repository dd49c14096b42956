/* The table that the completion scripts beside this file look words up in. A line is KEY:WORDS.
 * A key is what has been typed of a command's name, alone or followed by an option that takes a
 * value. Among the words, @files, @folders and @rules stand for what the script must list. */
#include <string.h>

#include "cli/describe/describe.h"

static int first_word_length(const cli_command *command)
{
    return (int)strcspn(command->name, " ");
}

static bool share_first_word(const cli_command *a, const cli_command *b)
{
    return b && strncmp(a->name, b->name, (size_t)first_word_length(a) + 1) == 0;
}

static void write_first_words(void)
{
    const cli_command *previous = NULL;
    fputs(":", stdout);
    EACH_COMMAND (command) {
        if (!share_first_word(command, previous))
            printf("%.*s ", first_word_length(command), command->name);
        previous = command;
    }
    puts("--help --version");
}

static void write_second_words(const cli_command *first)
{
    int length = first_word_length(first);
    printf("%.*s:", length, first->name);
    EACH_COMMAND (command)
        if (share_first_word(first, command))
            printf("%s ", command->name + length + 1);
    puts("--help");
}

static void write_lookups(const char *placeholder)
{
    if (strstr(placeholder, "FILE") || strstr(placeholder, ".onnx"))
        fputs("@files ", stdout);
    else if (strstr(placeholder, "DIR"))
        fputs("@folders ", stdout);
    if (strstr(placeholder, "RULE"))
        fputs("@rules ", stdout);
}

static void write_values(const cli_command *command, const char *spelling, const cli_option *option)
{
    if (!spelling || !option->value)
        return;
    printf("%s %s:", command->name, spelling);
    write_lookups(option->value);
    const char *const *words = option->choices ? option->choices : option->hints;
    for (; words && *words; words++)
        printf("%s ", *words);
    putchar('\n');
}

static void write_command(const cli_command *command)
{
    printf("%s:", command->name);
    write_lookups(command->operands);
    EACH_OPTION (option, command)
        printf("%s ", option->name);
    puts("--help");
    EACH_OPTION (option, command) {
        write_values(command, option->name, option);
        write_values(command, option->letter, option);
    }
}

static void write_table(void)
{
    const cli_command *previous = NULL;
    write_first_words();
    EACH_COMMAND (command) {
        if (strchr(command->name, ' ') && !share_first_word(command, previous))
            write_second_words(command);
        write_command(command);
        previous = command;
    }
}

void describe_completion(FILE *script)
{
    for (char line[256]; fgets(line, sizeof line, script);) {
        if (strcmp(line, "@TABLE@\n") == 0)
            write_table();
        else
            fputs(line, stdout);
    }
}
