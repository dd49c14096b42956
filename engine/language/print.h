/* Prints entries of a rule set as their files have them. */
#ifndef RG_ENGINE_LANGUAGE_PRINT_H
#define RG_ENGINE_LANGUAGE_PRINT_H

#include "base/text.h"
#include "engine/language/ruleset.h"

/* A rule or a definition, and then the definitions that it uses, each under a comment that says
 * where it is from. A pass has only its description. Fails, with a suggestion, on any other name.
 */
bool rg_ruleset_show(const rg_ruleset *set, const char *name, rg_text *text, rg_error *error);

#endif
