/* The weights that lead a rewritten model's file.
 *
 * Protobuf's writers put a graph's nodes before its initializers, so no weight would have a place
 * until the last node was final. Its readers must take fields in any order. So we put the
 * initializers first, and the large ones first of all, where they can be written early. */
#ifndef RG_ONNX_IO_LEADING_H
#define RG_ONNX_IO_LEADING_H

#include "ir/graph.h"
#include "onnx_io/wire.h"

/* In bytes: a large weight, and the large weights of a graph for which any of this is done. */
enum { RG_LEAST_LEADING = 1 << 15, RG_LEAST_LEAD = 1 << 22 };

typedef struct rg_weight_order {
    rg_values initializers;
    size_t leading;   /* the first so many are large, and were read from a file or are deferred */
    bool comes_first; /* before the nodes; otherwise the order is the graph's own */
} rg_weight_order;

rg_weight_order rg_order_weights(rg_arena *arena, const rg_graph *graph);

/* Makes the message pack its initializers before all else. */
void rg_pack_initializers_first(rg_arena *arena, Onnx__GraphProto *proto);

/* Whether the bytes of a model were packed so. */
bool rg_has_initializers_first(rg_str model);

#endif
