/* Writes one node in an older version of its operator. Signatures say most of how, and a short
 * table says the rest. Whatever takes more than one node is left to rules. */
#ifndef RG_ENGINE_PASSES_CARRY_DOWN_H
#define RG_ENGINE_PASSES_CARRY_DOWN_H

#include "engine/edit/editor.h"

/* Whether `opset` has the node as it is, or can say the same in one node. `why_not` says why not.
 */
bool rg_can_carry_down(rg_editor *editor, rg_node *node, int64_t opset, rg_error *why_not);

typedef enum rg_carried {
    RG_NOT_CARRIED,
    RG_CARRIED_AS_IT_IS, /* it need only be bound again */
    RG_CARRIED_ANEW,     /* another node has taken its place, with the judge's leave */
} rg_carried;

/* Takes a node, which is still bound to its own version, to the opset that its graph now has. */
rg_carried rg_carry_down(rg_editor *editor, rg_node *node, rg_error *error);

#endif
