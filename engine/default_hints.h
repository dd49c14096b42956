/* Finds the rewrites that only an overridable initializer holds back. */
#ifndef RG_ENGINE_DEFAULT_HINTS_H
#define RG_ENGINE_DEFAULT_HINTS_H

#include "engine/edit/editor.h"
#include "engine/selection.h"

/* The rules, and folding, that would fire at once if the model's defaults were constants. They are
 * tried on the optimized model, which stays as it is. The hints are allocated in `arena`. */
rg_hints rg_find_default_hints(const rg_editor *editor, const rg_ruleset *rules,
                               rg_selection *selection, rg_arena *arena);

#endif
