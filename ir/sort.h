/* Dependency order. */
#ifndef RG_IR_SORT_H
#define RG_IR_SORT_H

#include "ir/graph.h"

/* Puts every node after those that it reads from, in subgraphs too. A graph that is in order stays
 * as it is. Fails on a cycle, naming a node on it. */
bool rg_graph_sort(rg_graph *graph, rg_error *error);

#endif
