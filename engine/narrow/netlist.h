/* A model as conversion to a 16-bit float sees it. Each node is narrow or wide as a whole, and each
 * f32 tensor is a net that joins the port which gives it to the ports which read it. A net whose
 * ends differ needs one Cast.
 *
 * The inputs and outputs of a subgraph count as ports of the node that owns it. */
#ifndef RG_ENGINE_NARROW_NETLIST_H
#define RG_ENGINE_NARROW_NETLIST_H

#include "engine/language/target.h"
#include "ir/graph.h"

typedef struct rg_terminal {
    rg_node *node; /* NULL for a constant, and for the model's own inputs and outputs */
    bool follows;  /* the port has its node's type; any other port stays f32 */
    rg_use *use;   /* NULL at the end that gives the value */
} rg_terminal;

typedef struct rg_net {
    rg_value *value;           /* NULL for a value that is no f32 tensor */
    const rg_tensor *constant; /* if it is one that may be stored in either type */
    rg_terminal source;
    RG_VEC(rg_terminal) readers; /* in order; Shape and Size take any type, and are left out */
} rg_net;

/* What a node could be, as far as its operator and the target decide. */
typedef enum rg_choice {
    RG_CHOICE_NO_FLOATS,
    RG_CHOICE_WIDE_ONLY,
    RG_CHOICE_EITHER,
} rg_choice;

typedef struct rg_netlist {
    rg_model *model;
    rg_dtype dtype;     /* the narrow one */
    rg_nodes nodes;     /* in order, each before those of its subgraphs */
    rg_choice *choices; /* by node id */
    rg_net *nets;       /* by value id */
    size_t net_count;
} rg_netlist;

/* The model is sorted, bound and inferred. With `converts_io`, its own ports follow, and are
 * narrow.
 */
rg_netlist rg_netlist_of(rg_arena *arena, rg_model *model, const rg_target *target, rg_dtype dtype,
                         bool converts_io);

/* NULL unless the value, which may be NULL, is an f32 tensor. */
const rg_net *rg_net_of(const rg_netlist *netlist, const rg_value *value);

/* A constant so large that a wide node had better read it through a Cast than keep it in f32. */
bool rg_net_is_weight(const rg_net *net);
bool rg_node_reads_weight(const rg_netlist *netlist, const rg_node *node);

#define RG_EACH_NET(net, netlist)                                                                  \
    for (const rg_net *net = (netlist)->nets; net < (netlist)->nets + (netlist)->net_count; net++) \
        if (net->value)

#endif
