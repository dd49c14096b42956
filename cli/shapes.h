/* The value of --shape, as people and other tools write it: x=1x3x224x224, x:1,3,224,224,
 * x=[batch, 3, ?, -1], or the sizes alone. */
#ifndef RG_CLI_SHAPES_H
#define RG_CLI_SHAPES_H

#include "cli/command.h"

/* Fills in `shapes` and `labels`. Complains and returns false on bad usage. Either way they are to
 * be freed. */
bool cli_shapes_parse(const cli_args *args, const cli_option *option, rg_optimize_options *options);
void cli_shapes_free(rg_optimize_options *options);

#endif
