/* What the owner of a subgraph tells of that subgraph's inputs. */
#ifndef RG_OPS_BODY_INPUTS_H
#define RG_OPS_BODY_INPUTS_H

#include "ir/graph.h"

/* The rank that an input has on the first trip, or -1 if that is not known. */
int rg_body_first_rank(const rg_graph *body, int index);

/* The output that the input takes on the next trip, or NULL if it is not carried. */
const rg_value *rg_body_next_value(const rg_graph *body, int index);

#endif
