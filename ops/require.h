/* Requirements that many records make of their inputs and attributes, built on ops/infer.h. */
#ifndef RG_OPS_REQUIRE_H
#define RG_OPS_REQUIRE_H

#include "ops/infer.h"

/* Unknown when the input is absent, or is not known to have that axis. */
rg_dim rg_input_dim(const rg_infer *in, int index, int axis);

/* The input, if it is there, has `rank` axes, and each is unified with what `dims` points at. */
bool rg_require_shape(rg_infer *in, int index, int rank, rg_dim *const *dims);

/* RG_REQUIRE_SHAPE(in, 0, &batch, &size) */
#define RG_REQUIRE_SHAPE(in, index, ...)                                              \
    rg_require_shape(in, index, sizeof((rg_dim *[]){__VA_ARGS__}) / sizeof(rg_dim *), \
                     (rg_dim *[]){__VA_ARGS__})

/* Fails, naming `what`, if `shape` certainly does not broadcast to `to`. */
bool rg_require_broadcast_to(rg_infer *in, rg_shape shape, rg_shape to, const char *what);

/* Finds a string attribute among `choices`, such as "up, down". Without a value it is the first. */
bool rg_require_choice(rg_infer *in, const char *name, const char *choices, int *choice);

#endif
