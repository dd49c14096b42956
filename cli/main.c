#include <errno.h>
#include <string.h>

#include "base/system/terminal.h"
#include "cli/command.h"

extern const cli_command cli_optimize;

static bool is_word(const char *word, const char *expected)
{
    return word && strcmp(word, expected) == 0;
}

/* How many leading words agree with the command's name, and whether they are all of it. */
static int match_name(const cli_command *command, char **words, bool *is_whole)
{
    const char *name = command->name;
    int count = 0;
    for (; *name && words[count]; count++) {
        size_t length = strcspn(name, " ");
        if (strlen(words[count]) != length || strncmp(words[count], name, length) != 0)
            break;
        name += length + (name[length] == ' ');
    }
    *is_whole = !*name;
    return count;
}

static cli_exit run_command(const cli_command *command, char **words)
{
    cli_args args;
    cli_exit status = CLI_DONE;
    if (!cli_parse(command, words, &args))
        status = CLI_UNUSABLE;
    else if (args.wants_help)
        cli_print_help(command);
    else
        status = command->run(&args);
    cli_args_free(&args);
    return status;
}

static bool is_help(const char *word)
{
    return is_word(word, "--help") || is_word(word, "-h") || is_word(word, "help");
}

/* Other optimizers take their files with no command before them. */
static bool looks_like_a_model(const char *word)
{
    return strpbrk(word, "./\\") && word[0] != '-';
}

static cli_exit suggest_optimize(char **words)
{
    const char *output = is_word(words[1], "-o") ? words[2] : words[1];
    return cli_misuse(&cli_optimize, "a command comes first, as in 'regraft optimize %s %s'",
                      words[0], output && output[0] != '-' ? output : "OUT.onnx");
}

static cli_exit dispatch(char **words)
{
    if (is_word(words[0], "--version")) {
        printf("regraft %s\n", rg_version());
        return CLI_DONE;
    }
    bool wants_help = is_help(words[0]);
    words += wants_help;

    const cli_command *relative = NULL; /* one whose first word was given */
    for (const cli_command *const *command = cli_commands; *command; command++) {
        bool is_whole;
        int count = match_name(*command, words, &is_whole);
        if (is_whole)
            return run_command(*command, wants_help ? (char *[]){"--help", NULL} : words + count);
        if (count && !relative)
            relative = *command;
    }

    wants_help |= relative && is_help(words[1]);
    if (wants_help || !words[0]) {
        cli_print_overview(wants_help ? stdout : stderr);
        return wants_help ? CLI_DONE : CLI_UNUSABLE;
    }
    if (relative)
        return cli_misuse(NULL, "'%s' needs a known second word, as in 'regraft %s'", words[0],
                          relative->name);
    if (looks_like_a_model(words[0]))
        return suggest_optimize(words);
    return cli_misuse(NULL, "unknown command '%s'", words[0]);
}

int main(int argc, char **argv)
{
    argv = rg_command_start(argv);
    if (!argv) {
        cli_say(CLI_RED, "error", "out of memory");
        return CLI_UNUSABLE;
    }
    cli_exit status = dispatch(argv + (argc > 0));
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_say(CLI_RED, "error", "standard output: %s", strerror(errno));
        status = CLI_UNUSABLE;
    }
    return (int)status;
}
