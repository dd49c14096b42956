/* The results of `rules test` as JUnit XML, which CI servers read: a suite for each rule. */
#ifndef RG_CLI_JUNIT_H
#define RG_CLI_JUNIT_H

#include "cli/terminal.h"

cli_exit cli_write_junit(const char *path, const rg_rule_tests *tests);

#endif
