#include "cli/report.h"

#include <string.h>

#include "cli/paths.h"
#include "cli/selection.h"

const cli_option cli_report_option = {
    .name = "--report",
    .value = "FILE",
    .repetition = CLI_REPEATED,
    .help = "Tell what was done, in FILE.json or as a page\n"
            "in FILE.html; may be repeated",
};

static bool find_format(const char *path, rg_report_format *format)
{
    const char *ending = strrchr(path, '.');
    *format = ending && strcasecmp(ending, ".json") == 0 ? RG_REPORT_JSON : RG_REPORT_HTML;
    return *format == RG_REPORT_JSON || (ending && strcasecmp(ending, ".html") == 0);
}

static bool check_report(const cli_args *args, const char *path, const char *input,
                         const char *output)
{
    const char *other = cli_is_same_file(path, input)    ? "the input"
                        : cli_is_same_file(path, output) ? "the output"
                        : cli_is_rule_file(path, cli_values(args, &cli_rules_option))
                            ? "a rule file"
                            : NULL;
    if (other)
        cli_misuse(args->command, "the report '%s' would replace %s", path, other);
    else if (!find_format(path, &(rg_report_format){0}))
        cli_misuse(args->command, "a report's name ends in .json or .html, unlike '%s'", path);
    else
        return true;
    return false;
}

bool cli_check_reports(const cli_args *args, const char *input, const char *output)
{
    cli_list paths = cli_values(args, &cli_report_option);
    for (size_t i = 0; i < paths.count; i++)
        if (!check_report(args, paths.items[i], input, output))
            return false;
    return true;
}

rg_error *cli_check_report_files(const cli_args *args, const rg_model *model)
{
    cli_list paths = cli_values(args, &cli_report_option);
    rg_error *error = NULL;
    for (size_t i = 0; i < paths.count && !error; i++)
        error = rg_file_check(paths.items[i], model);
    return error;
}

cli_exit cli_write_reports(const cli_args *args, const rg_report *report)
{
    cli_list paths = cli_values(args, &cli_report_option);
    cli_exit status = CLI_DONE;
    for (size_t i = 0; i < paths.count && status == CLI_DONE; i++) {
        rg_report_format format;
        find_format(paths.items[i], &format);
        rg_buffer *text;
        rg_error *error = rg_report_render(report, format, &text);
        status = cli_conclude(error ? error : rg_file_save(paths.items[i], text));
        rg_buffer_free(text);
    }
    return status;
}
