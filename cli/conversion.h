/* The options that convert a model to a 16-bit float, and what the summary says of it. */
#ifndef RG_CLI_CONVERSION_H
#define RG_CLI_CONVERSION_H

#include "cli/command.h"

extern const cli_option cli_dtype_option, cli_convert_io_option, cli_tolerance_option;

#define CLI_CONVERSION_OPTIONS &cli_dtype_option, &cli_convert_io_option, &cli_tolerance_option

/* Complains and returns false on bad usage. */
bool cli_conversion_read(const cli_args *args, rg_optimize_options *options);

/* Prints nothing unless the model was converted. */
void cli_print_conversion(const rg_report *report);

#endif
