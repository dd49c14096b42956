#include "cli/dims.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *cli_parse_size(const char *text, int64_t *size)
{
    if (!isdigit((unsigned char)*text))
        return NULL;
    char *end;
    errno = 0;
    *size = strtoll(text, &end, 10);
    return errno ? NULL : end;
}

char *cli_copy(const char *text, size_t length)
{
    return memcpy(cli_new_list(length, 1), text, length);
}

/* Copies the name, which may itself hold '=', and returns what follows it; or NULL. */
static const char *parse_name(const char *text, const char **name)
{
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        return NULL;
    *name = cli_copy(text, (size_t)(equals - text));
    return equals + 1;
}

void *cli_new_list(size_t count, size_t size)
{
    return memset(cli_resize(NULL, count + 1, size), 0, (count + 1) * size);
}

static bool parse_dim(const char *text, rg_axis_size *dim)
{
    text = parse_name(text, &dim->name);
    text = text ? cli_parse_size(text, &dim->size) : NULL;
    return text && !*text;
}

rg_axis_size *cli_dims_parse(const cli_args *args, const cli_option *option)
{
    cli_list given = cli_values(args, option);
    rg_axis_size *dims = cli_new_list(given.count, sizeof *dims);
    for (size_t i = 0; i < given.count; i++) {
        if (!parse_dim(given.items[i], &dims[i])) {
            cli_misuse(args->command, "%s needs a name and a size, as in batch=1, not '%s'",
                       option->name, given.items[i]);
            cli_dims_free(dims);
            return NULL;
        }
    }
    return dims;
}

void cli_dims_free(rg_axis_size *dims)
{
    for (const rg_axis_size *dim = dims; dim && dim->name; dim++)
        free((char *)dim->name);
    free(dims);
}

static bool parse_bytes(const char *text, int64_t *bytes)
{
    static const char prefixes[] = "KMG";
    text = cli_parse_size(text, bytes);
    if (!text)
        return false;
    const char *prefix = *text ? strchr(prefixes, toupper((unsigned char)*text)) : NULL;
    int64_t unit = prefix ? INT64_C(1024) << 10 * (prefix - prefixes) : 1;
    text += prefix != NULL;
    return (!*text || strcasecmp(text, "B") == 0 || (prefix && strcasecmp(text, "iB") == 0)) &&
           !__builtin_mul_overflow(*bytes, unit, bytes);
}

bool cli_bytes_parse(const cli_args *args, const cli_option *option, int64_t *bytes)
{
    const char *text = cli_value(args, option);
    if (!text || parse_bytes(text, bytes))
        return true;
    cli_misuse(args->command, "%s needs a size, as in 4096 or 10M, not '%s'", option->name, text);
    return false;
}

bool cli_number_parse(const cli_args *args, const cli_option *option, int *number)
{
    const char *text = cli_value(args, option);
    if (!text)
        return true;
    int64_t value;
    const char *rest = cli_parse_size(text, &value);
    if (rest && !*rest && value > 0 && !__builtin_add_overflow(value, 0, number))
        return true;
    cli_misuse(args->command, "%s needs a number above 0, not '%s'", option->name, text);
    return false;
}
