/* The values of the options that give sizes: --dim NAME=N, --shape INPUT=1x3x224x224, and a number
 * of bytes. Each parser complains and returns NULL or false on bad usage. */
#ifndef RG_CLI_DIMS_H
#define RG_CLI_DIMS_H

#include "cli/command.h"

/* These lists end in an entry without a name. */
rg_axis_size *cli_dims_parse(const cli_args *args, const cli_option *option);
void cli_dims_free(rg_axis_size *dims);

rg_input_shape *cli_shapes_parse(const cli_args *args, const cli_option *option);
void cli_shapes_free(rg_input_shape *shapes);

/* Such as 4096, 64K, 10MB or 1GiB, all in powers of 1024. `*bytes` stays if it was not given. */
bool cli_bytes_parse(const cli_args *args, const cli_option *option, int64_t *bytes);

/* A positive number, likewise. */
bool cli_number_parse(const cli_args *args, const cli_option *option, int *number);

#endif
