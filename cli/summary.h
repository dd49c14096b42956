/* The table that `regraft optimize` ends with. */
#ifndef RG_CLI_SUMMARY_H
#define RG_CLI_SUMMARY_H

#include "api/regraft.h"

typedef struct cli_summary {
    const rg_report *report;
    const char *output;
    double seconds;
} cli_summary;

void cli_print_summary(const cli_summary *summary);

#endif
