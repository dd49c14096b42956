/* The parser behind cli/command.h. It takes no abbreviations, as getopt_long would: each one that
 * worked would have to keep working when options are added. */
#include "base/system/paths.h"
#include "cli/command.h"

#include <stdlib.h>
#include <string.h>

/* For functions that answer false to bad usage. */
#define misuse(...) (cli_misuse(__VA_ARGS__), false)

static void append(cli_list *list, const char *item)
{
    list->items = cli_resize(list->items, list->count + 2, sizeof *list->items);
    list->items[list->count++] = item;
    list->items[list->count] = NULL;
}

static size_t count_options(const cli_command *command)
{
    size_t count = 0;
    while (command->options && command->options[count])
        count++;
    return count;
}

static int find_choice(const cli_option *option, const char *value)
{
    for (int i = 0; option->choices[i]; i++)
        if (strcmp(option->choices[i], value) == 0)
            return i;
    return -1;
}

static bool refuse_choice(const cli_command *command, const cli_option *option, const char *value)
{
    char choices[256] = "";
    for (const char *const *choice = option->choices; *choice; choice++) {
        const char *separator = choice == option->choices ? "" : choice[1] ? ", " : " or ";
        size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%s%s", separator, *choice);
    }
    return misuse(command, "%s takes %s, not '%s'", option->name, choices, value);
}

static bool store(cli_args *args, size_t index, char *value)
{
    const cli_option *option = args->command->options[index];
    cli_list *list = &args->values[index];
    size_t before = list->count;
    if (before && option->value && option->repetition == CLI_ONCE)
        return misuse(args->command, "%s is given twice", option->name);
    if (option->choices && *value && find_choice(option, value) < 0)
        return refuse_choice(args->command, option, value);

    if (option->repetition == CLI_COMMA_LIST) {
        for (char *rest, *item = strtok_r(value, ", ", &rest); item;
             item = strtok_r(NULL, ", ", &rest))
            append(list, item);
    } else if (*value) {
        append(list, value);
    }
    return list->count > before ||
           misuse(args->command, "%s needs a value: %s", option->name, option->value);
}

static bool is_named(const cli_option *option, const char *name)
{
    return strcmp(option->name, name) == 0 || (option->letter && strcmp(option->letter, name) == 0);
}

/* Takes `--name`, `--name=value` or `--name value`, and leaves `*cursor` at the last word used. */
static bool take_option(cli_args *args, char ***cursor)
{
    const cli_command *command = args->command;
    char *name = **cursor, *value = strchr(name, '=');
    if (value)
        *value++ = '\0';

    for (size_t i = 0; i < count_options(command); i++) {
        const cli_option *option = command->options[i];
        if (!is_named(option, name))
            continue;
        if (!option->value)
            return value ? misuse(command, "%s takes no value", name) : store(args, i, name);
        const char *next = (*cursor)[1];
        if (!value && next && strncmp(next, "--", 2) != 0)
            value = *++*cursor;
        return store(args, i, value ? value : strchr(name, '\0'));
    }
    return misuse(command, "unknown option '%s'", name);
}

static bool check_operands(const cli_args *args)
{
    const cli_command *command = args->command;
    if (args->operands.count < command->least_operands)
        return misuse(command, "%s needs %s", command->name, command->operands);
    if (args->operands.count > command->most_operands)
        return misuse(command, "unexpected argument '%s'",
                      args->operands.items[command->most_operands]);
    return true;
}

bool cli_parse(const cli_command *command, char **words, cli_args *args)
{
    size_t option_count = count_options(command);
    *args = (cli_args){command, .values = cli_resize(NULL, option_count + 1, sizeof(cli_list))};
    memset(args->values, 0, option_count * sizeof(cli_list));

    bool options_ended = false;
    for (; *words && !args->wants_help; words++) {
        const char *word = *words;
        if (options_ended || word[0] != '-' || !word[1])
            append(&args->operands, word);
        else if (strcmp(word, "--") == 0)
            options_ended = true;
        else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
            args->wants_help = true;
        else if (!take_option(args, &words))
            return false;
    }
    return args->wants_help || check_operands(args);
}

void cli_args_free(cli_args *args)
{
    for (size_t i = 0; i < count_options(args->command); i++)
        free(args->values[i].items);
    free(args->values);
    free(args->operands.items);
}

cli_list cli_values(const cli_args *args, const cli_option *option)
{
    for (size_t i = 0; i < count_options(args->command); i++)
        if (args->command->options[i] == option)
            return args->values[i];
    return (cli_list){0};
}

bool cli_has(const cli_args *args, const cli_option *option)
{
    return cli_values(args, option).count > 0;
}

const char *cli_value(const cli_args *args, const cli_option *option)
{
    cli_list values = cli_values(args, option);
    return values.count ? values.items[0] : NULL;
}

int cli_choice(const cli_args *args, const cli_option *option)
{
    const char *value = cli_value(args, option);
    return value ? find_choice(option, value) : 0;
}

const char *cli_model_path(const cli_args *args, size_t index)
{
    const char *operand = args->operands.items[index];
    return strcmp(operand, "-") == 0 ? RG_STDIN : operand;
}

cli_exit cli_misuse(const cli_command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cli_vsay(CLI_RED, "error", format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try 'regraft %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    return CLI_UNUSABLE;
}
