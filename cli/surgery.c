#include "cli/surgery.h"

#include <stdlib.h>
#include <string.h>

#include "cli/dims.h"
#include "cli/shapes.h"

const cli_option cli_dim_option = {
    .name = "--dim",
    .value = "NAME=N",
    .repetition = CLI_REPEATED,
    .help = "Pin a symbolic axis to one size; may be repeated",
};

const cli_option cli_shape_option = {
    .name = "--shape",
    .value = "INPUT=1x3x224x224",
    .repetition = CLI_REPEATED,
    .help = "Pin an input's shape; ? leaves an axis as it is,\n"
            "and a word names it; may be repeated",
};

const cli_option cli_set_option = {
    .name = "--set",
    .value = "INPUT=VALUE",
    .repetition = CLI_REPEATED,
    .help = "Make an input a constant, such as 16000, true, [1,2]\n"
            "or FILE.npy; may be repeated",
};

const cli_option cli_freeze_option = {
    .name = "--freeze-defaults",
    .help = "Make every input that has an initializer a constant",
};

const cli_option cli_from_option = {
    .name = "--from",
    .value = "NAME,...",
    .repetition = CLI_COMMA_LIST,
    .help = "Cut the graph: these values become the inputs",
};

const cli_option cli_to_option = {
    .name = "--to",
    .value = "NAME,...",
    .repetition = CLI_COMMA_LIST,
    .help = "Cut the graph: these values become the outputs;\n"
            "... stands for the model's own",
};

const cli_option cli_rename_option = {
    .name = "--rename",
    .value = "OLD=NEW",
    .repetition = CLI_REPEATED,
    .help = "Rename an input or an output; may be repeated",
};

const cli_option cli_last_position_option = {
    .name = "--last-position",
    .value = "OUTPUT,...",
    .repetition = CLI_COMMA_LIST,
    .help = "Keep only the last token of these outputs, such as\n"
            "a decoder's logits",
};

static bool read_assignments(const cli_args *args, const cli_option *option,
                             const rg_assignment **list)
{
    cli_list given = cli_values(args, option);
    rg_assignment *pairs = cli_new_list(given.count, sizeof *pairs);
    *list = pairs;
    for (size_t i = 0; i < given.count; i++) {
        const char *text = given.items[i], *equals = strchr(text, '=');
        if (!equals || equals == text || !equals[1]) {
            cli_misuse(args->command, "%s needs %s, not '%s'", option->name, option->value, text);
            return false;
        }
        pairs[i] = (rg_assignment){cli_copy(text, (size_t)(equals - text)), equals + 1};
    }
    return true;
}

static void free_assignments(const rg_assignment *list)
{
    for (const rg_assignment *pair = list; pair && pair->name; pair++)
        free((char *)pair->name);
    free((void *)list);
}

bool cli_surgery_read(const cli_args *args, rg_optimize_options *options)
{
    options->inputs = cli_values(args, &cli_from_option).items;
    options->outputs = cli_values(args, &cli_to_option).items;
    options->last_position = cli_values(args, &cli_last_position_option).items;
    options->freeze_defaults = cli_has(args, &cli_freeze_option);
    options->dims = cli_dims_parse(args, &cli_dim_option);
    return options->dims && cli_shapes_parse(args, &cli_shape_option, options) &&
           read_assignments(args, &cli_set_option, &options->set) &&
           read_assignments(args, &cli_rename_option, &options->rename);
}

void cli_surgery_free(rg_optimize_options *options)
{
    cli_dims_free((rg_axis_size *)options->dims);
    cli_shapes_free(options);
    free_assignments(options->set);
    free_assignments(options->rename);
}
