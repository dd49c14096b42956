/* Whether one set of nodes would run in less time than another, whatever their dynamic sizes.
 *
 * Time is arithmetic and bytes moved, plus a small price for each node. Each symbol is tried as a
 * short axis and as a long one, in every combination. None of those may take more work, and with
 * all axes long, the saving must also pay for the nodes that are added. */
#ifndef RG_ENGINE_REWRITE_SAVING_H
#define RG_ENGINE_REWRITE_SAVING_H

#include "ir/graph.h"

/* False where that cannot be estimated. */
bool rg_saves_time(const rg_nodes *removed, const rg_nodes *added, rg_arena *scratch);

#endif
