/* What the IR's `origin` fields point at. Origins are shared by clones, and never change.
 *
 *   rg_model     rg_model_origin       rg_node      NodeProto
 *   rg_graph     rg_graph_origin       rg_attr      AttributeProto
 *   rg_function  FunctionProto         rg_opset     OperatorSetIdProto
 *   rg_output    ValueInfoProto        rg_tensor    private to tensor_proto.c
 *   rg_value     ValueInfoProto; `initializer_origin` is a TensorProto or a SparseTensorProto */
#ifndef RG_ONNX_IO_ORIGIN_H
#define RG_ONNX_IO_ORIGIN_H

#include "ir/attr.h"
#include "onnx_io/model_file.h"
#include "onnx_io/wire.h"

/* What rg_onnx_prepare_write has been told. */
typedef struct rg_next_write {
    rg_head_start *head_start; /* or NULL */
    rg_onnx_weights weights;
} rg_next_write;

typedef struct rg_model_origin {
    const Onnx__ModelProto *proto; /* with external tensors turned into raw_data */
    const rg_input_file *file;     /* NULL for a model in memory */
    rg_input_files inputs;         /* that file and the data files, sorted */
    bool has_external_data, has_initializers_first;
    uint64_t size;
    const char *path;
    double seconds;
    rg_next_write *next_write; /* the one thing here that changes */
} rg_model_origin;

typedef struct rg_graph_origin {
    const Onnx__GraphProto *proto; /* NULL for a function's body */
    Onnx__ValueInfoProto **value_info;
    size_t value_info_count;
    bool *is_loose; /* for each entry: it is no value's origin, being stale or a repetition */
} rg_graph_origin;

/* The IR's spelling of a domain. */
static inline const char *rg_domain_from_proto(const char *domain)
{
    return !domain || rg_streq(domain, "ai.onnx") ? "" : domain;
}

/* Some writers leave the type out, and then the field that is present tells. */
static inline rg_attr_kind rg_attr_kind_from_proto(const Onnx__AttributeProto *proto)
{
    if (proto->type) {
        bool is_modelled = (unsigned)proto->type <= RG_ATTR_STRINGS ||
                           proto->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__GRAPHS;
        return is_modelled ? (rg_attr_kind)proto->type : RG_ATTR_OPAQUE;
    }
    const bool is_present[] = {
        [RG_ATTR_FLOAT] = proto->has_f,     [RG_ATTR_INT] = proto->has_i,
        [RG_ATTR_STRING] = proto->has_s,    [RG_ATTR_TENSOR] = proto->t,
        [RG_ATTR_GRAPH] = proto->g,         [RG_ATTR_FLOATS] = proto->n_floats,
        [RG_ATTR_INTS] = proto->n_ints,     [RG_ATTR_STRINGS] = proto->n_strings,
        [RG_ATTR_GRAPHS] = proto->n_graphs,
    };
    for (size_t kind = 0; kind < RG_COUNT(is_present); kind++)
        if (is_present[kind])
            return (rg_attr_kind)kind;
    return RG_ATTR_OPAQUE;
}

#endif
