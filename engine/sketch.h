/* One change to a graph in words, kept for drawing after the nodes and weights have gone. */
#ifndef RG_ENGINE_SKETCH_H
#define RG_ENGINE_SKETCH_H

#include "ir/graph.h"

typedef struct rg_sketch_value {
    const rg_value *source; /* while the model lives */
    const char *name;       /* left for the journal to fill in */
    const char *type;       /* "" when it is not known */
    const char *elements;   /* NULL unless it is a constant; "..." for a large one */
} rg_sketch_value;

typedef RG_VEC(rg_sketch_value *) rg_sketch_values;

typedef struct rg_sketch_node {
    const char *op;
    RG_VEC(const char *) attrs;       /* such as "axis=1" */
    rg_sketch_values inputs, outputs; /* those that are present */
    size_t omitted_inputs;
} rg_sketch_node;

typedef struct rg_sketch_side {
    RG_VEC(rg_sketch_node) nodes;
    size_t omitted_nodes;
    rg_sketch_values results; /* each one before was replaced by its counterpart after */
} rg_sketch_side;

typedef struct rg_sketch {
    rg_arena *arena;
    rg_sketch_side before, after; /* readers come first in `before`, and last in `after` */
    rg_sketch_values values;      /* each once, whichever sides it is on */
} rg_sketch;

/* Past what a picture can show, these only count or do nothing. */
void rg_sketch_add_node(rg_sketch *sketch, rg_sketch_side *side, const rg_node *node);
void rg_sketch_add_result(rg_sketch *sketch, const rg_value *before, const rg_value *after);

#endif
