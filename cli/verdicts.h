/* What `regraft optimize` says about the checks of its rewrites. */
#ifndef RG_CLI_VERDICTS_H
#define RG_CLI_VERDICTS_H

#include "api/regraft.h"

/* To stderr: the refuted rewrites, with a counter-example for the first of each rule. */
void cli_warn_of_refutations(const rg_report *report);

/* To stdout: how many rewrites had each verdict, and why. Nothing if there were none. */
void cli_print_verdicts(const rg_report *report);

/* Such as "The models agree on 9 sets of inputs.", and then what that does not cover. */
void cli_print_agreement(const char *opening, const rg_verification *verification);

#endif
