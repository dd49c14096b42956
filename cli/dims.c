#include "cli/dims.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool parse_dim(const char *text, rg_axis_size *dim)
{
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text || !isdigit((unsigned char)equals[1]))
        return false;
    char *end;
    errno = 0;
    int64_t size = strtoll(equals + 1, &end, 10);
    if (*end || errno)
        return false;

    size_t length = (size_t)(equals - text);
    char *name = memcpy(cli_resize(NULL, length + 1, 1), text, length);
    name[length] = '\0';
    *dim = (rg_axis_size){name, size};
    return true;
}

rg_axis_size *cli_dims_parse(const cli_args *args, const cli_option *option)
{
    cli_list given = cli_values(args, option);
    rg_axis_size *dims = cli_resize(NULL, given.count + 1, sizeof *dims);
    memset(dims, 0, (given.count + 1) * sizeof *dims);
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
