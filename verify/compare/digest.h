/* Hashes that tell whether two models compute something in the same way, whatever its name. */
#ifndef RG_VERIFY_COMPARE_DIGEST_H
#define RG_VERIFY_COMPARE_DIGEST_H

#include "ir/graph.h"

/* Of the type, the shape and every element. */
uint64_t rg_tensor_digest(const rg_tensor *tensor, uint64_t seed);

typedef struct rg_digester {
    rg_map digests; /* from values to their uint64_t */
    rg_map opaque;  /* the values that count by their names, and not by how they are computed */
} rg_digester;

/* Digests each value of a sorted graph, and then the graph: that is, how it computes its outputs
 * from its inputs and from the values around it, which must have been digested before. */
uint64_t rg_graph_digest(rg_digester *digester, const rg_graph *graph);

/* Of a value whose graph has been digested, or of NULL. */
uint64_t rg_value_digest(rg_digester *digester, const rg_value *value);

#endif
