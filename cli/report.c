#include "cli/report.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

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

bool cli_check_reports(const cli_args *args)
{
    cli_list paths = cli_values(args, &cli_report_option);
    for (size_t i = 0; i < paths.count; i++) {
        if (!find_format(paths.items[i], &(rg_report_format){0})) {
            cli_misuse(args->command, "a report's name ends in .json or .html, unlike '%s'",
                       paths.items[i]);
            return false;
        }
    }
    return true;
}

static cli_exit write_file(const char *path, const rg_buffer *text)
{
    FILE *file = fopen(path, "wb");
    bool done = file && fwrite(text->data, 1, text->size, file) == text->size;
    if (file && fclose(file) == 0 && done)
        return CLI_DONE;
    cli_say(CLI_RED, "error", "%s: cannot write: %s", path, strerror(errno));
    return CLI_UNUSABLE;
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
        status = error ? cli_conclude(error) : write_file(paths.items[i], text);
        rg_buffer_free(text);
    }
    return status;
}
