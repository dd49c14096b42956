/* Attributes of nodes. The kinds are numbered as in ONNX. */
#ifndef RG_IR_ATTR_H
#define RG_IR_ATTR_H

#include "ir/tensor.h"

typedef enum rg_attr_kind {
    RG_ATTR_OPAQUE, /* any other kind: its value is known to onnx_io alone */
    RG_ATTR_FLOAT,
    RG_ATTR_INT,
    RG_ATTR_STRING,
    RG_ATTR_TENSOR,
    RG_ATTR_GRAPH,
    RG_ATTR_FLOATS,
    RG_ATTR_INTS,
    RG_ATTR_STRINGS,
    RG_ATTR_GRAPHS = 10,
} rg_attr_kind;

typedef struct rg_floats {
    const float *items;
    int count;
} rg_floats;

typedef struct rg_strs {
    const rg_str *items;
    int count;
} rg_strs;

typedef struct rg_graphs {
    struct rg_graph **items;
    int count;
} rg_graphs;

typedef struct rg_attr {
    const char *name;
    rg_attr_kind kind;
    const char *reference; /* in a function: the caller's attribute that supplies the value */
    union {
        float f;
        int64_t i;
        rg_str s;
        const rg_tensor *tensor;
        struct rg_graph *graph;
        rg_floats floats;
        rg_ints ints;
        rg_strs strings;
        rg_graphs graphs;
    };
    const void *origin;
} rg_attr;

/* Certainly the same value, bit for bit. False for graphs, references and opaque attributes. */
bool rg_attr_equal(const rg_attr *a, const rg_attr *b);

/* Equal for equal values. */
uint64_t rg_attr_hash(const rg_attr *attr);

#endif
