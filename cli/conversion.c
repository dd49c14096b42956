#include "cli/conversion.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const cli_option cli_dtype_option = {
    .name = "--dtype",
    .value = "TYPE",
    .choices = CLI_WORDS("f16", "bf16"),
    .help = "Convert weights and arithmetic from f32 to f16 or\n"
            "bf16, except where that would spoil the result",
};

const cli_option cli_convert_io_option = {
    .name = "--convert-io",
    .help = "With --dtype, convert the inputs and outputs too",
};

const cli_option cli_tolerance_option = {
    .name = "--tolerance",
    .value = "ERROR",
    .help = "With --dtype, the relative error that an output may\n"
            "have: by default 0.05 for f16 and 0.2 for bf16",
};

bool cli_conversion_read(const cli_args *args, rg_optimize_options *options)
{
    options->dtype = cli_value(args, &cli_dtype_option);
    options->convert_io = cli_has(args, &cli_convert_io_option);
    const char *text = cli_value(args, &cli_tolerance_option);
    if (!text)
        return true;
    char *rest;
    options->tolerance = strtod(text, &rest);
    bool is_percentage = strcmp(rest, "%") == 0;
    options->tolerance /= is_percentage ? 100 : 1;
    if ((!*rest || is_percentage) && options->tolerance > 0 && isfinite(options->tolerance))
        return true;
    cli_misuse(args->command, "%s needs a number above 0, such as 0.01 or 1%%, not '%s'",
               cli_tolerance_option.name, text);
    return false;
}

/* ---- The summary ---- */

static void print_errors(const rg_report *report)
{
    int width = (int)strlen("Output");
    const rg_output_error *output;
    for (size_t i = 0; (output = rg_report_output_error(report, i)); i++)
        width = cli_widen(width, output->name);
    printf("\n%s%-*s  Absolute error  Relative error  Expect up to%s\n",
           cli_style(stdout, CLI_BOLD), width, "Output", cli_style(stdout, CLI_PLAIN));
    for (size_t i = 0; (output = rg_report_output_error(report, i)); i++) {
        cli_write_cell(stdout, output->name, width);
        printf("%16.2g%16.2g%14.2g\n", output->absolute, output->relative, output->bound);
    }
}

/* The nodes that were kept for one reason. */
typedef struct kept_group {
    const rg_kept_node *example; /* the most extreme, or else the first */
    size_t count;
} kept_group;

static bool is_more_extreme(const rg_kept_node *a, const rg_kept_node *b)
{
    return a->magnitude > 1 ? a->magnitude > b->magnitude : a->magnitude < b->magnitude;
}

static void print_group(kept_group group)
{
    printf("%6zu because %s: ", group.count, group.example->detail);
    cli_write_cell(stdout, group.example->op, 0);
    fputs(" '", stdout);
    cli_write_cell(stdout, group.example->node, 0);
    putchar('\'');
    if (group.example->magnitude > 0)
        printf(" reaches %.2g", group.example->magnitude);
    puts(group.count > 1 ? ", ..." : "");
}

static void print_kept(const rg_report *report)
{
    kept_group *groups = NULL;
    size_t count = 0;
    const rg_kept_node *kept;
    for (size_t i = 0; (kept = rg_report_kept(report, i)); i++) {
        size_t at = 0;
        while (at < count && strcmp(groups[at].example->reason, kept->reason) != 0)
            at++;
        if (at == count) {
            groups = cli_resize(groups, ++count, sizeof *groups);
            groups[at] = (kept_group){kept};
        }
        groups[at].count++;
        if (is_more_extreme(kept, groups[at].example))
            groups[at].example = kept;
    }
    fputs(count ? "Kept in f32:\n" : "", stdout);
    for (size_t i = 0; i < count; i++)
        print_group(groups[i]);
    free(groups);
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

void cli_print_conversion(const rg_report *report)
{
    const rg_conversion *done = rg_report_conversion(report);
    if (!done)
        return;
    printf("\nConverted %zu node%s to %s, with %zu Cast%s.", done->converted,
           plural(done->converted), done->dtype, done->casts, plural(done->casts));
    if (done->weight_bytes_before)
        printf(" The weights take %.2f of their size.",
               (double)done->weight_bytes_after / (double)done->weight_bytes_before);
    putchar('\n');
    print_kept(report);
    print_errors(report);
    printf("The tolerance is %g. ", done->tolerance);
    if (done->inputs_are_generated)
        printf("Measured on %zu set%s of made-up inputs; --inputs takes real ones.\n", done->trials,
               plural(done->trials));
    else
        puts("Measured on the given inputs.");
}
