/* The options that change a model on purpose before it is optimized. */
#ifndef RG_CLI_SURGERY_H
#define RG_CLI_SURGERY_H

#include "cli/command.h"

extern const cli_option cli_from_option, cli_to_option, cli_rename_option, cli_set_option,
    cli_freeze_option, cli_dim_option, cli_shape_option, cli_last_position_option;

#define CLI_SURGERY_OPTIONS                                                                    \
    &cli_dim_option, &cli_shape_option, &cli_set_option, &cli_freeze_option, &cli_from_option, \
        &cli_to_option, &cli_rename_option, &cli_last_position_option

/* Fills in their fields. Complains and returns false on bad usage. Either way they are to be freed.
 */
bool cli_surgery_read(const cli_args *args, rg_optimize_options *options);
void cli_surgery_free(rg_optimize_options *options);

#endif
