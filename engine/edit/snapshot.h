/* One change to a graph in words, kept for drawing after the nodes and weights have gone. */
#ifndef RG_ENGINE_EDIT_SNAPSHOT_H
#define RG_ENGINE_EDIT_SNAPSHOT_H

#include "ir/graph.h"

typedef struct rg_snapshot_value {
    const rg_value *source; /* while the model lives */
    const char *name;       /* left for the journal to fill in */
    const char *type;       /* "" when it is not known */
    const char *elements;   /* NULL unless it is a constant; "..." for a large one */
} rg_snapshot_value;

typedef RG_VEC(rg_snapshot_value *) rg_snapshot_values;

typedef struct rg_snapshot_node {
    const char *op;
    RG_VEC(const char *) attrs;         /* such as "axis=1" */
    rg_snapshot_values inputs, outputs; /* those that are present */
    size_t omitted_inputs;
} rg_snapshot_node;

typedef struct rg_snapshot_side {
    RG_VEC(rg_snapshot_node) nodes;
    size_t omitted_nodes;
    rg_snapshot_values results; /* each one before was replaced by its counterpart after */
} rg_snapshot_side;

typedef struct rg_snapshot {
    rg_arena *arena;
    rg_snapshot_side before, after; /* readers come first in `before`, and last in `after` */
    rg_snapshot_values values;      /* each once, whichever sides it is on */
} rg_snapshot;

/* Past what a picture can show, these only count or do nothing. */
void rg_snapshot_add_node(rg_snapshot *snapshot, rg_snapshot_side *side, const rg_node *node);
void rg_snapshot_add_result(rg_snapshot *snapshot, const rg_value *before, const rg_value *after);

#endif
