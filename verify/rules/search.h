/* Looks for a graph on which a rule is wrong, beyond its examples.
 *
 * The search mutates an example (mutation.h) and gives the rule each valid result. Where the rule
 * fires, the values must agree, and that graph is mutated further. So the search spreads as far as
 * the pattern and the guards admit. It is seeded by the example's text. */
#ifndef RG_VERIFY_RULES_SEARCH_H
#define RG_VERIFY_RULES_SEARCH_H

#include "verify/rules/example.h"

/* Makes up to `tries` graphs. The mark's variations are those on which the rule fired. */
rg_mark rg_search_from(rg_examiner *examiner, const rg_rule *rule, const rg_example *example,
                       size_t tries);

#endif
