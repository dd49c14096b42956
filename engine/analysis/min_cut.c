/* Edmonds and Karp's maximum flow. A group is two vertices with its weight between them: each
 * member flows freely into the first, and out of the second. */
#include "engine/analysis/min_cut.h"

enum { NONE = -1 };

typedef struct rg_vertex {
    int first_edge;
    int reached_by; /* the edge, in the latest search */
} rg_vertex;

/* The reverse of edge i is edge i ^ 1. */
typedef struct rg_edge {
    int to, next;
    int64_t room;
} rg_edge;

int rg_network_add_vertex(rg_network *network)
{
    rg_vec_push(network->arena, &network->vertices, (rg_vertex){NONE, NONE});
    return (int)network->vertices.count - 1;
}

rg_network rg_network_new(rg_arena *arena)
{
    rg_network network = {arena};
    rg_network_add_vertex(&network);
    rg_network_add_vertex(&network);
    return network;
}

static void add_edge(rg_network *network, int from, int to, int64_t room)
{
    int *first = &network->vertices.items[from].first_edge;
    rg_vec_push(network->arena, &network->edges, (rg_edge){to, *first, room});
    *first = (int)network->edges.count - 1;
}

static void connect(rg_network *network, int from, int to, int64_t room)
{
    add_edge(network, from, to, room);
    add_edge(network, to, from, 0);
}

int rg_network_add_group(rg_network *network, int64_t weight)
{
    int group = rg_network_add_vertex(network);
    connect(network, group, rg_network_add_vertex(network), weight);
    return group;
}

void rg_network_join(rg_network *network, int group, int vertex)
{
    connect(network, vertex, group, INT64_MAX / 2);
    connect(network, group + 1, vertex, INT64_MAX / 2);
}

bool rg_network_is_with_source(const rg_network *network, int vertex)
{
    return vertex == RG_SOURCE || network->vertices.items[vertex].reached_by != NONE;
}

/* Searches breadth first along the edges that have room. Returns whether the sink was reached. */
static bool search(rg_network *network, int *queue)
{
    for (size_t i = 0; i < network->vertices.count; i++)
        network->vertices.items[i].reached_by = NONE;
    queue[0] = RG_SOURCE;
    for (int next = 0, count = 1; next < count; next++)
        for (int i = network->vertices.items[queue[next]].first_edge; i != NONE;
             i = network->edges.items[i].next) {
            rg_edge edge = network->edges.items[i];
            if (edge.room == 0 || rg_network_is_with_source(network, edge.to))
                continue;
            network->vertices.items[edge.to].reached_by = i;
            if (edge.to == RG_SINK)
                return true;
            queue[count++] = edge.to;
        }
    return false;
}

void rg_network_cut(rg_network *network)
{
    int *queue = RG_NEW_ARRAY(network->arena, int, network->vertices.count);
    const rg_vertex *vertices = network->vertices.items;
    rg_edge *edges = network->edges.items;
    while (search(network, queue)) {
        int last = vertices[RG_SINK].reached_by;
        int64_t flow = INT64_MAX;
        for (int i = last; i != NONE; i = vertices[edges[i ^ 1].to].reached_by)
            flow = rg_min(flow, edges[i].room);
        for (int i = last; i != NONE; i = vertices[edges[i ^ 1].to].reached_by) {
            edges[i].room -= flow;
            edges[i ^ 1].room += flow;
        }
    }
}

bool rg_network_divides(const rg_network *network, int group)
{
    return rg_network_is_with_source(network, group) &&
           !rg_network_is_with_source(network, group + 1);
}
