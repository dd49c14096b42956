/* Divides vertices between a source and a sink at the least cost, where each group of vertices
 * costs its weight if it has members on both sides. This is a minimum cut of a hypergraph. */
#ifndef RG_ENGINE_ANALYSIS_MIN_CUT_H
#define RG_ENGINE_ANALYSIS_MIN_CUT_H

#include "base/span.h"
#include "base/vec.h"

enum { RG_SOURCE, RG_SINK };

typedef struct rg_network {
    rg_arena *arena;
    RG_VEC(struct rg_vertex) vertices;
    RG_VEC(struct rg_edge) edges;
} rg_network;

/* With the source and the sink alone. */
rg_network rg_network_new(rg_arena *arena);
int rg_network_add_vertex(rg_network *network);

/* A group without members. The weights of all groups must add up to less than 2^62. */
int rg_network_add_group(rg_network *network, int64_t weight);
void rg_network_join(rg_network *network, int group, int vertex);

/* Finds the cut. Of equally cheap ones, it is that with the fewest vertices beside the source. */
void rg_network_cut(rg_network *network);

/* After the cut. */
bool rg_network_is_with_source(const rg_network *network, int vertex);
bool rg_network_divides(const rg_network *network, int group);

#endif
