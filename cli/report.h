/* --report: files whose endings say their formats. */
#ifndef RG_CLI_REPORT_H
#define RG_CLI_REPORT_H

#include "cli/command.h"

extern const cli_option cli_report_option;

/* Before the work: complains, and returns false, if a file has no known ending. */
bool cli_check_reports(const cli_args *args);

cli_exit cli_write_reports(const cli_args *args, const rg_report *report);

#endif
