/* Lowers a model's standard opset. First, rules spell out the nodes that the older opset cannot say
 * in one: those of phase `lower` that are on, and then two shipped packs. Then every node is
 * carried down. Each rewrite goes before the judge, and what is left over is refused by name. */
#ifndef RG_ENGINE_LOWER_OPSET_H
#define RG_ENGINE_LOWER_OPSET_H

#include "engine/edit/editor.h"
#include "engine/selection.h"

/* Counts in `tallies`, by entry of the rule set. A failure leaves the model half done. */
bool rg_lower_opset(rg_editor *editor, rg_selection *selection, rg_tally *tallies, int64_t opset,
                    rg_error *error);

#endif
