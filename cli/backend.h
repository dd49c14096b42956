/* The option that chooses where models run, and the lines that say where they did. */
#ifndef RG_CLI_BACKEND_H
#define RG_CLI_BACKEND_H

#include "cli/command.h"

extern const cli_option cli_backend_option;

rg_backend cli_backend(const cli_args *args);

/* Prints nothing for NULL. */
void cli_print_placement(const rg_placement *placement);

#endif
