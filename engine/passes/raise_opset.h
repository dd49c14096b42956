/* Raises a model's standard opset. Signatures say most of what changes between two versions of an
 * operator; a short table says the rest, and whatever neither can carry over is refused by name. */
#ifndef RG_ENGINE_PASSES_RAISE_OPSET_H
#define RG_ENGINE_PASSES_RAISE_OPSET_H

#include "engine/edit/editor.h"

/* Whether the model may be raised or lowered to `opset` at all. */
bool rg_opset_is_reachable(const rg_model *model, int64_t opset, rg_error *error);

/* Raises the model, its subgraphs and its functions. A failure leaves it half done. */
bool rg_raise_opset(rg_editor *editor, int64_t opset, rg_error *error);

#endif
