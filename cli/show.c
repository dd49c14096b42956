#include "cli/command.h"

static const cli_option listing_option = {
    .name = "--listing",
    .value = "HOW",
    .choices = CLI_WORDS("short", "full", "none"), /* as rg_listing_style orders them */
    .help = "short (the default): short names, and constants\n"
            "where they are read\n"
            "full: the file's own names, and every constant\n"
            "none: only the overview",
};

static cli_exit show(const cli_args *args)
{
    rg_describe_options options = {sizeof options,
                                   (rg_listing_style)cli_choice(args, &listing_option)};
    rg_model *model;
    rg_buffer *text = NULL;
    rg_error *error = rg_model_load(cli_model_path(args, 0), &model);
    if (!error)
        error = rg_model_describe(model, &options, &text);
    if (!error)
        cli_write(stdout, text->data);
    rg_buffer_free(text);
    rg_model_free(model);
    return cli_conclude(error);
}

const cli_command cli_show = {
    .name = "show",
    .operands = "MODEL.onnx",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Print a model's interface, size, operators and nodes",
    .options = CLI_OPTIONS(&listing_option),
    .examples = CLI_WORDS("model.onnx --listing none", "model.onnx | grep MatMul"),
    .run = show,
};
