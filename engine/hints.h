/* Finds the option that would allow a rewrite which only the target or the opset held back. It does
 * so by trying: the replacement is built and costed under each alternative, and then dropped. */
#ifndef RG_ENGINE_HINTS_H
#define RG_ENGINE_HINTS_H

#include "engine/rewrite/apply.h"
#include "engine/selection.h"

/* A case that matched at a node, and lacked an operator for its replacement. */
typedef struct rg_held_back {
    const rg_clause *clause;
    rg_node *node;
} rg_held_back;

typedef RG_VEC(rg_held_back) rg_held_backs;

/* `sites` lists those of one node together. The hints are allocated in `arena`. */
rg_hints rg_find_hints(rg_editor *editor, const rg_ruleset *rules, const rg_selection *selection,
                       const rg_held_backs *sites, rg_arena *arena);

#endif
