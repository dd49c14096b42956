/* Runs the rules that change nothing: those with `warn`, and those with `keep`. */
#ifndef RG_ENGINE_INSPECT_H
#define RG_ENGINE_INSPECT_H

#include "engine/edit/editor.h"
#include "engine/selection.h"

/* Counts the nodes that each `warn` rule matches in `tallies`, by entry of the rule set. */
void rg_find_warnings(rg_editor *editor, rg_selection *selection, rg_tally *tallies);

/* Brings `rw->kept` up to date. */
void rg_find_kept(rg_editor *editor, rg_selection *selection);

#endif
