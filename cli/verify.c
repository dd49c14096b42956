#include <stdlib.h>
#include <string.h>

#include "cli/backend.h"
#include "cli/dims.h"
#include "cli/progress.h"
#include "cli/selection.h"
#include "cli/shapes.h"
#include "cli/verdicts.h"

static const cli_option inputs_option = {
    .name = "--inputs",
    .value = "PATH",
    .help = "Compare on these inputs instead of generated ones:\n"
            "a .npz file, or a folder with input_N.pb or NAME.npy",
};

static const cli_option dim_option = {
    .name = "--dim",
    .value = "NAME=N",
    .repetition = CLI_REPEATED,
    .help = "Give a symbolic axis one size; may be repeated",
};

static const cli_option shape_option = {
    .name = "--shape",
    .value = "INPUT=1x3x224x224",
    .repetition = CLI_REPEATED,
    .help = "Give an input one shape; ? leaves an axis free;\n"
            "may be repeated",
};

static const cli_option save_inputs_option = {
    .name = "--save-inputs",
    .value = "DIR",
    .help = "Write the inputs on which the models differ",
};

static void print_outputs(const rg_verification *verification)
{
    int width = (int)strlen("Output");
    const rg_output_comparison *output;
    for (size_t i = 0; (output = rg_verification_output(verification, i)); i++)
        width = cli_widen(width, output->name);
    printf("%s%-*s  Absolute error  Relative error%s\n", cli_style(stdout, CLI_BOLD), width,
           "Output", cli_style(stdout, CLI_PLAIN));
    for (size_t i = 0; (output = rg_verification_output(verification, i)); i++) {
        cli_write_cell(stdout, output->name, width);
        printf("%16.2g%16.2g  %s%s%s\n", output->absolute, output->relative,
               cli_style(stdout, output->agrees ? CLI_GREEN : CLI_RED),
               output->agrees ? "agrees" : "differs", cli_style(stdout, CLI_PLAIN));
    }
    putchar('\n');
}

static void print_how_to_reproduce(const rg_verify_options *options, bool is_one_model)
{
    const char *folder = options->input_folder ? options->input_folder : options->save_inputs;
    fputs(folder ? "\nTo reproduce it, give"
                 : "\nTo reproduce it, repeat this command with --save-inputs DIR, and give",
          stdout);
    printf(" each %s to\n    regraft run MODEL.onnx --inputs ",
           is_one_model ? "--backend" : "model");
    cli_write_cell(stdout, folder ? folder : "DIR", 0);
    fputs(options->rules ? " --rules RULES" : "", stdout);
    puts(!is_one_model && options->backend == RG_BACKEND_CUDA ? " --outputs RESULTS --backend cuda"
                                                              : " --outputs RESULTS");
}

static cli_exit print_verdict(const rg_verification *verification, const rg_verify_options *options,
                              bool is_one_model)
{
    if (rg_verification_output(verification, 0))
        print_outputs(verification);
    cli_print_placement(verification->placement);
    if (!verification->difference) {
        cli_print_agreement(is_one_model ? "The backends agree" : "The models agree", verification);
        return CLI_DONE;
    }
    printf("The %s differ.\n", is_one_model ? "backends" : "models");
    cli_write(stdout, verification->difference);
    putchar('\n');
    if (verification->trials)
        print_how_to_reproduce(options, is_one_model);
    return CLI_REFUTED;
}

static cli_exit fail_on_both(const cli_args *args, rg_error *error)
{
    const char *first = args->operands.items[0], *second = args->operands.items[1];
    if (!second)
        return cli_conclude_about(first, error);
    size_t size = strlen(first) + strlen(second) + sizeof " and ";
    char *both = cli_resize(NULL, size, 1);
    snprintf(both, size, "%s and %s", first, second);
    cli_exit status = cli_conclude_about(both, error);
    free(both);
    return status;
}

static cli_exit compare(const cli_args *args, const rg_model *first, const rg_model *second,
                        const rg_optimize_options *sizes, const rg_rules *rules)
{
    cli_bar bar = cli_bar_start();
    rg_verify_options options = {.size = sizeof options,
                                 .input_folder = cli_value(args, &inputs_option),
                                 .dims = sizes->dims,
                                 .shapes = sizes->shapes,
                                 .labels = sizes->labels,
                                 .save_inputs = cli_value(args, &save_inputs_option),
                                 .monitor = cli_bar_monitor(&bar),
                                 .backend = cli_backend(args),
                                 .rules = rules};
    rg_verification *verification;
    rg_error *error = rg_verify(first, second, &options, &verification);
    cli_bar_erase(&bar);
    cli_exit status =
        error ? fail_on_both(args, error) : print_verdict(verification, &options, !second);
    rg_verification_free(verification);
    return status;
}

static cli_exit compare_files(const cli_args *args, const rg_optimize_options *sizes)
{
    rg_rules *rules;
    rg_model *first = NULL, *second = NULL;
    rg_error *error = cli_load_declarations(args, &rules);
    if (!error)
        error = rg_model_load(cli_model_path(args, 0), &first);
    if (!error && args->operands.count == 2)
        error = rg_model_load(cli_model_path(args, 1), &second);
    cli_exit status = error ? cli_conclude(error) : compare(args, first, second, sizes, rules);
    rg_model_free(second);
    rg_model_free(first);
    rg_rules_free(rules);
    return status;
}

static cli_exit verify(const cli_args *args)
{
    if (args->operands.count == 1 && cli_backend(args) == RG_BACKEND_CPU)
        return cli_misuse(args->command, "name a second model, or add --backend cuda to compare "
                                         "this one on the CPU and the GPU");
    rg_axis_size *dims = cli_dims_parse(args, &dim_option);
    rg_optimize_options sizes = {.dims = dims};
    cli_exit status = dims && cli_shapes_parse(args, &shape_option, &sizes)
                          ? compare_files(args, &sizes)
                          : CLI_UNUSABLE;
    cli_shapes_free(&sizes);
    cli_dims_free(dims);
    return status;
}

const cli_command cli_verify = {
    .name = "verify",
    .operands = "A.onnx [B.onnx]",
    .least_operands = 1,
    .most_operands = 2,
    .summary = "Check that two models, or two backends, agree",
    .options = CLI_OPTIONS(&inputs_option, &dim_option, &shape_option, &save_inputs_option,
                           &cli_declarations_option, &cli_backend_option),
    .examples = CLI_WORDS("model.onnx optimized.onnx", "model.onnx optimized.onnx --dim seq=128",
                          "model.onnx optimized.onnx --inputs test_data_set_0",
                          "model.onnx --backend cuda"),
    .run = verify,
};
