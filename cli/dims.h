/* The values of a --dim option: NAME=N. */
#ifndef RG_CLI_DIMS_H
#define RG_CLI_DIMS_H

#include "cli/command.h"

/* A list that ends in an entry without a name. Complains and returns NULL on bad usage. */
rg_axis_size *cli_dims_parse(const cli_args *args, const cli_option *option);
void cli_dims_free(rg_axis_size *dims);

#endif
