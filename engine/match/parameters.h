/* A node's parameters as rules see them: by name, whether this opset has an attribute or an input,
 * with defaults filled in and axes made non-negative. */
#ifndef RG_ENGINE_MATCH_PARAMETERS_H
#define RG_ENGINE_MATCH_PARAMETERS_H

#include "engine/match/object.h"
#include "ops/infer.h"

/* Unknown for an input whose elements are; none when absent and without a default. */
rg_object rg_parameter_value(rg_infer *in, const char *name);

/* What leaving it out means, also in a version that does not have it yet. */
rg_object rg_parameter_default(rg_infer *in, const char *name);

/* Whether `value` is that default. */
bool rg_parameter_is_default(rg_infer *in, const char *name, rg_object value);

/* The rank that the parameter's axes count in: -1 if that is unknown, 0 if it holds no axes. */
int rg_parameter_axis_rank(const rg_node *node, const char *name);

/* Makes an axis or a list of axes non-negative. Unknown if that needs a rank of -1. */
rg_object rg_normalize_axes(rg_arena *arena, rg_object axes, int rank);

/* The float type that the parameter is stored in, or f64. */
rg_dtype rg_parameter_precision(const rg_infer *in, const char *name);

#endif
