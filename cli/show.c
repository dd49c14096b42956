#include "cli/command.h"

static cli_exit show(const cli_args *args)
{
    rg_model *model;
    rg_buffer *text = NULL;
    rg_error *error = rg_model_load(cli_model_path(args, 0), &model);
    if (!error)
        error = rg_model_show(model, &text);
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
    .summary = "Print a model's graph in the syntax of rules",
    .examples = CLI_WORDS("model.onnx", "model.onnx | grep MatMul"),
    .run = show,
};
