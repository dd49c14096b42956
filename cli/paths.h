/* Tells when two paths on a command line mean one file, however they are spelled. */
#ifndef RG_CLI_PATHS_H
#define RG_CLI_PATHS_H

#include "base/system/paths.h"
#include "cli/command.h"

/* Also for a file that is yet to be made. */
bool cli_is_same_file(const char *a, const char *b);

/* It is one of the files that `sources` name, or a YAML file in one of their folders. */
bool cli_is_rule_file(const char *path, cli_list sources);

/* What is written there would mix with what is printed. */
bool cli_is_stdout(const char *path);

#endif
