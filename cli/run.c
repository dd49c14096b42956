#include "cli/backend.h"
#include "cli/progress.h"
#include "cli/selection.h"

static const cli_option inputs_option = {
    .name = "--inputs",
    .value = "PATH",
    .help = "A .npz file, or a folder with input_N.pb or NAME.npy\n"
            "for each input",
};

static const cli_option outputs_option = {
    .name = "--outputs",
    .value = "DIR",
    .help = "Where to write output_N.pb; made if it is missing",
};

static const cli_option check_shapes_option = {
    .name = "--check-shapes",
    .help = "Fail if a value contradicts the type or shape\n"
            "that regraft inferred for it",
};

static cli_exit run(const cli_args *args)
{
    const char *inputs = cli_value(args, &inputs_option);
    const char *outputs = cli_value(args, &outputs_option);
    if (!inputs || !outputs)
        return cli_misuse(args->command, "add %s", inputs ? "--outputs DIR" : "--inputs PATH");

    const char *path = cli_model_path(args, 0);
    rg_rules *rules;
    rg_model *model = NULL;
    rg_error *error = cli_load_declarations(args, &rules);
    if (!error)
        error = rg_model_load(path, &model);
    if (error) {
        rg_rules_free(rules);
        return cli_conclude(error);
    }

    cli_bar bar = cli_bar_start();
    rg_run_options options = {.size = sizeof options,
                              .input_folder = inputs,
                              .output_folder = outputs,
                              .check_shapes = cli_has(args, &check_shapes_option),
                              .monitor = cli_bar_monitor(&bar),
                              .backend = cli_backend(args),
                              .rules = rules};
    rg_outputs *result;
    error = rg_run(model, &options, &result);
    cli_bar_erase(&bar);
    if (!error)
        cli_print_placement(rg_outputs_placement(result));
    rg_outputs_free(result);
    rg_model_free(model);
    rg_rules_free(rules);
    return cli_conclude_about(path, error);
}

const cli_command cli_run = {
    .name = "run",
    .operands = "MODEL.onnx --inputs PATH --outputs DIR",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Compute a model's outputs",
    .options = CLI_OPTIONS(&inputs_option, &outputs_option, &check_shapes_option,
                           &cli_declarations_option, &cli_backend_option),
    .examples = CLI_WORDS("model.onnx --inputs test_data_set_0 --outputs results"),
    .run = run,
};
