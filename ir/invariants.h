/* Checks the invariants of ir/graph.h that hold between any two edits. Names and the order of the
 * nodes are only restored for writing, and ir/check.h checks those. */
#ifndef RG_IR_INVARIANTS_H
#define RG_IR_INVARIANTS_H

#include "ir/graph.h"

/* Each says which invariant is broken, or gives NULL. The first takes time only for the node's own
 * inputs and outputs, and the second covers subgraphs too. */
const char *rg_node_violation(const rg_node *node);
const char *rg_graph_violation(const rg_graph *graph);

/* Aborts on a violation. Like `assert`, it is compiled out of a release build. */
#ifdef NDEBUG
#define RG_ASSERT_SOUND(violation) ((void)0)
#else
#define RG_ASSERT_SOUND(violation) rg_abort_on(violation, __FILE__, __LINE__)
#endif

void rg_abort_on(const char *violation, const char *file, int line);

#endif
