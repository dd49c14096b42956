/* How the command speaks. Results go to stdout and messages to stderr. Colour appears only on a
 * terminal and without NO_COLOR, and other people's text cannot steer the terminal. */
#ifndef RG_CLI_TERMINAL_H
#define RG_CLI_TERMINAL_H

#include <stdarg.h>
#include <stdio.h>

#include "api/regraft.h"

#define CLI_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

typedef enum cli_exit {
    CLI_DONE,
    CLI_REFUTED,    /* a check said no */
    CLI_UNUSABLE,   /* bad usage, or an input or output that cannot be used */
    CLI_IMPOSSIBLE, /* a requested run or check could not be made */
} cli_exit;

typedef enum cli_colour { CLI_PLAIN, CLI_BOLD, CLI_DIM, CLI_RED, CLI_GREEN, CLI_YELLOW } cli_colour;

/* The escape sequence that switches `stream` to a colour, or "" where colour is not wanted. */
const char *cli_style(FILE *stream, cli_colour colour);

/* Writes text with '?' for each byte that is not UTF-8, and for each character other than newline
 * and tab that controls the terminal or the direction of text. */
void cli_write(FILE *stream, const char *text);

/* The same on one line, padded with spaces to `width` columns. */
void cli_write_cell(FILE *stream, const char *text, int width);

/* The same as cli_write, with every line but the first indented, and the last one ended. */
void cli_write_hanging(FILE *stream, const char *text);

/* The width of a column that also has to hold `text`. It stops growing at a sensible limit. */
int cli_widen(int width, const char *text);

/* Writes "regraft: LABEL: message" to stderr, as cli_write does. */
void cli_say(cli_colour colour, const char *label, const char *format, ...) CLI_PRINTF(3, 4);
void cli_vsay(cli_colour colour, const char *label, const char *format, va_list arguments)
    CLI_PRINTF(3, 0);

/* Reports and frees a library error, and gives its exit status: CLI_DONE for NULL. */
cli_exit cli_conclude(rg_error *error);

/* The same, for an error that does not name its file. */
cli_exit cli_conclude_about(const char *subject, rg_error *error);

/* realloc for an array. It ends the program when memory has run out. */
void *cli_resize(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

#endif
