/* --report: files whose endings say their formats. */
#ifndef RG_CLI_REPORT_H
#define RG_CLI_REPORT_H

#include "cli/command.h"

extern const cli_option cli_report_option;

/* Before the work: complains, and returns false, if a file has no known ending or is one that the
 * command line names for another purpose. */
bool cli_check_reports(const cli_args *args, const char *input, const char *output);

/* Once the input is loaded: fails if a file is a model, or external data. */
rg_error *cli_check_report_files(const cli_args *args, const rg_model *model);

cli_exit cli_write_reports(const cli_args *args, const rg_report *report);

#endif
