/* Estimates the work of running a node: its arithmetic, and the bytes that it reads and writes.
 *
 * A view, such as Reshape, does neither. A value whose rank is unknown counts as nothing. */
#ifndef RG_ENGINE_ANALYSIS_WORK_H
#define RG_ENGINE_ANALYSIS_WORK_H

#include "ir/estimate.h"
#include "ir/graph.h"

typedef struct rg_workload {
    double arithmetic; /* operations; a product of two numbers and its addition are two */
    double bytes;
} rg_workload;

/* Without that of its subgraphs. */
rg_workload rg_node_work(const rg_node *node, const rg_symbol_sizes *sizing, rg_arena *scratch);

/* Whether the estimate rests on known operators and ranks alone. */
bool rg_node_work_is_known(const rg_node *node);

/* Of an inferred model, with each subgraph run once. A dynamic axis that comes first in an input
 * counts as 1, as a batch usually is, and any other as RG_TYPICAL_SIZE. */
enum { RG_TYPICAL_SIZE = 128 };
rg_workload rg_model_work(const rg_model *model, rg_arena *scratch);

#endif
