/* The values of the options that give sizes: --dim NAME=N, a number, and a number of bytes. Each
 * parser complains and returns NULL or false on bad usage. */
#ifndef RG_CLI_DIMS_H
#define RG_CLI_DIMS_H

#include "cli/command.h"

/* Room for `count` items and the one that ends them, all zeroed; and a copy of part of a text. */
void *cli_new_list(size_t count, size_t size);
char *cli_copy(const char *text, size_t length);

/* Returns what follows the number, or NULL if there is none. */
const char *cli_parse_size(const char *text, int64_t *size);

/* The list ends in an entry without a name. */
rg_axis_size *cli_dims_parse(const cli_args *args, const cli_option *option);
void cli_dims_free(rg_axis_size *dims);

/* Such as 4096, 64K, 10MB or 1GiB, all in powers of 1024. `*bytes` stays if it was not given. */
bool cli_bytes_parse(const cli_args *args, const cli_option *option, int64_t *bytes);

/* A positive number, likewise. */
bool cli_number_parse(const cli_args *args, const cli_option *option, int *number);

#endif
