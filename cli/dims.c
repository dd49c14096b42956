#include "cli/dims.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Returns what follows the number, or NULL if there is none. */
static const char *parse_size(const char *text, int64_t *size)
{
    if (!isdigit((unsigned char)*text))
        return NULL;
    char *end;
    errno = 0;
    *size = strtoll(text, &end, 10);
    return errno ? NULL : end;
}

/* Copies the name, which may itself hold '=', and returns what follows it; or NULL. */
static const char *parse_name(const char *text, const char **name)
{
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        return NULL;
    size_t length = (size_t)(equals - text);
    char *copy = memcpy(cli_resize(NULL, length + 1, 1), text, length);
    copy[length] = '\0';
    *name = copy;
    return equals + 1;
}

static void *new_list(size_t count, size_t size)
{
    return memset(cli_resize(NULL, count + 1, size), 0, (count + 1) * size);
}

static bool parse_dim(const char *text, rg_axis_size *dim)
{
    text = parse_name(text, &dim->name);
    text = text ? parse_size(text, &dim->size) : NULL;
    return text && !*text;
}

rg_axis_size *cli_dims_parse(const cli_args *args, const cli_option *option)
{
    cli_list given = cli_values(args, option);
    rg_axis_size *dims = new_list(given.count, sizeof *dims);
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

/* Sizes are separated by x or, as other optimizers have it, by commas. A scalar has none. */
static bool parse_shape(const char *text, rg_input_shape *shape)
{
    text = parse_name(text, &shape->name);
    if (!text || !*text)
        return text != NULL;
    int64_t *sizes = cli_resize(NULL, strlen(text), sizeof *sizes);
    shape->sizes = sizes;
    while ((text = parse_size(text, &sizes[shape->rank++])) && *text && strchr("xX,", *text))
        text++;
    return text && !*text;
}

rg_input_shape *cli_shapes_parse(const cli_args *args, const cli_option *option)
{
    cli_list given = cli_values(args, option);
    rg_input_shape *shapes = new_list(given.count, sizeof *shapes);
    for (size_t i = 0; i < given.count; i++) {
        if (!parse_shape(given.items[i], &shapes[i])) {
            cli_misuse(args->command,
                       "%s needs an input and its sizes, as in image=1x3x224x224, not '%s'",
                       option->name, given.items[i]);
            cli_shapes_free(shapes);
            return NULL;
        }
    }
    return shapes;
}

void cli_shapes_free(rg_input_shape *shapes)
{
    for (const rg_input_shape *shape = shapes; shape && shape->name; shape++) {
        free((char *)shape->name);
        free((int64_t *)shape->sizes);
    }
    free(shapes);
}

static bool parse_bytes(const char *text, int64_t *bytes)
{
    static const char prefixes[] = "KMG";
    text = parse_size(text, bytes);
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
    const char *rest = parse_size(text, &value);
    if (rest && !*rest && value > 0 && !__builtin_add_overflow(value, 0, number))
        return true;
    cli_misuse(args->command, "%s needs a number above 0, not '%s'", option->name, text);
    return false;
}
