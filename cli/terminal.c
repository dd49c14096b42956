#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>

#include "base/system/terminal.h"
#include "base/system/utf8.h"

enum { WIDEST_COLUMN = 48 };

static bool wants_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    if ((refusal && *refusal) || (terminal && strcmp(terminal, "dumb") == 0))
        return false;
    return rg_is_terminal(stream);
}

const char *cli_style(FILE *stream, cli_colour colour)
{
    static const char *const sequences[] = {
        [CLI_PLAIN] = "\033[0m",  [CLI_BOLD] = "\033[1m",   [CLI_DIM] = "\033[2m",
        [CLI_RED] = "\033[1;31m", [CLI_GREEN] = "\033[32m", [CLI_YELLOW] = "\033[33m",
    };
    return wants_colour(stream) ? sequences[colour] : "";
}

/* `newline` and `tab` are written in place of those characters. */
static void write_tamed(FILE *stream, const char *text, const char *newline, char tab)
{
    for (const char *end = text + strlen(text); text < end;) {
        rg_character next = rg_character_at(text, (size_t)(end - text));
        if (rg_is_printable(next))
            fwrite(text, 1, next.length, stream);
        else if (*text == '\n')
            fputs(newline, stream);
        else
            putc(*text == '\t' ? tab : '?', stream);
        text += next.length;
    }
}

void cli_write(FILE *stream, const char *text)
{
    write_tamed(stream, text, "\n", '\t');
}

void cli_write_hanging(FILE *stream, const char *text)
{
    write_tamed(stream, text, "\n    ", '\t');
    putc('\n', stream);
}

/* One column for each UTF-8 character. */
static int count_columns(const char *text)
{
    int columns = 0;
    for (const char *end = text + strlen(text); text < end && columns < WIDEST_COLUMN; columns++)
        text += rg_character_at(text, (size_t)(end - text)).length;
    return columns;
}

void cli_write_cell(FILE *stream, const char *text, int width)
{
    write_tamed(stream, text, " ", ' ');
    for (int column = count_columns(text); column < width; column++)
        putc(' ', stream);
}

int cli_widen(int width, const char *text)
{
    int columns = count_columns(text);
    return columns > width ? columns : width;
}

void cli_vsay(cli_colour colour, const char *label, const char *format, va_list arguments)
{
    char message[4096];
    vsnprintf(message, sizeof message, format, arguments);
    fflush(stdout);
    fprintf(stderr, "regraft: %s%s:%s ", cli_style(stderr, colour), label,
            cli_style(stderr, CLI_PLAIN));
    cli_write(stderr, message);
    putc('\n', stderr);
}

void cli_say(cli_colour colour, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cli_vsay(colour, label, format, arguments);
    va_end(arguments);
}

cli_exit cli_conclude(rg_error *error)
{
    return cli_conclude_about(NULL, error);
}

cli_exit cli_conclude_about(const char *subject, rg_error *error)
{
    if (!error)
        return CLI_DONE;
    cli_say(CLI_RED, "error", "%s%s%s", subject ? subject : "", subject ? ": " : "",
            rg_error_message(error));
    rg_status status = rg_error_status(error);
    rg_error_free(error);
    return status == RG_STATUS_REFUTED       ? CLI_REFUTED
           : status == RG_STATUS_UNSUPPORTED ? CLI_IMPOSSIBLE
                                             : CLI_UNUSABLE;
}

void *cli_resize(void *items, size_t count, size_t size)
{
    size_t bytes;
    void *resized = __builtin_mul_overflow(count, size, &bytes) ? NULL : realloc(items, bytes);
    if (!resized) {
        cli_say(CLI_RED, "error", "out of memory");
        exit(CLI_UNUSABLE);
    }
    return resized;
}
