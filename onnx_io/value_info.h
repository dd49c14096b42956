/* Writes what a file says about values: inputs, outputs and value_info. */
#ifndef RG_ONNX_IO_VALUE_INFO_H
#define RG_ONNX_IO_VALUE_INFO_H

#include "ir/graph.h"
#include "onnx_io/origin.h"

typedef RG_VEC(Onnx__ValueInfoProto *) rg_value_infos;

/* Before IR version 4, every initializer of the main graph is among the inputs. */
rg_value_infos rg_describe_inputs(rg_arena *arena, const rg_graph *graph);
rg_value_infos rg_describe_outputs(rg_arena *arena, const rg_graph *graph);

/* The value_info of a graph or a function's body: old entries in their order, then new ones. */
rg_value_infos rg_describe_values(rg_arena *arena, const rg_graph *graph);

static inline bool rg_initializers_must_be_inputs(const rg_model *model)
{
    return model->ir_version < 4;
}

#endif
