/* The rules that change values on purpose. They come before every pass and every other rule, and
 * all facts are forgotten after each, so that no later rewrite rests on the old values.
 *
 * Such a rule is tried once at each node that it finds, and never at one that it has made: to
 * double a weight until nothing changes would have no end. */
#ifndef RG_ENGINE_CHANGES_H
#define RG_ENGINE_CHANGES_H

#include "engine/edit/editor.h"
#include "engine/selection.h"

/* Applies those that are on, in the order of loading. Fails if the assessor says no. */
bool rg_make_changes(rg_editor *editor, const rg_ruleset *rules, const rg_selection *selection,
                     rg_assessor assessor, rg_tally *tallies, rg_error *error);

#endif
