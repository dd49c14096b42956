/* Type and shape inference for one node: what a record's `infer` sees and may say.
 *
 * Before `infer` runs, the node has been checked against its signature: required inputs and
 * attributes are there, attributes have the right kinds, and element types are allowed and agree.
 * Outputs have the kind and element type that the signature implies.
 *
 * `infer` fails only when the node is certainly invalid. It says nothing where it knows nothing,
 * and all that it says must hold for every run in which the node succeeds. */
#ifndef RG_OPS_INFER_H
#define RG_OPS_INFER_H

#include "ops/op.h"

struct rg_infer {
    const rg_node *node;
    const rg_schema *schema;
    const rg_fact **inputs; /* one for each of the node's; NULL where absent */
    rg_fact *outputs;       /* one for each of the node's */
    int *input_ranks; /* for each input of unknown rank: the rank that the node needs, or -1 */
    rg_arena *arena;  /* temporary; the caller copies what it keeps */
    rg_dims *dims;
    rg_error *error;
    bool may_learn; /* the node runs whenever the model does, so its requirements always hold */
    bool widen;     /* a float64 run: f16, bf16 and f32 are all taken to be f64 */
};

/* ---- Running inference ---- */

/* A context over the facts that the node's inputs have now. The node must be bound to a schema. */
rg_infer rg_infer_begin(const rg_node *node, rg_arena *arena, rg_error *error);

/* Checks the signature, then runs the record's `infer` if there is one. */
bool rg_infer_run(rg_infer *in);

/* See `is_disputed` in ops/op.h. */
bool rg_infer_is_disputed(rg_infer *in);

/* ---- Inputs ---- */

bool rg_infer_has_input(const rg_infer *in, int index);
bool rg_infer_has_output(const rg_infer *in, int index);

/* Each gives "unknown" or NULL for an absent input. */
rg_type rg_infer_type(const rg_infer *in, int index);
rg_dtype rg_infer_dtype(const rg_infer *in, int index);
rg_shape rg_infer_shape(const rg_infer *in, int index);
const rg_tensor *rg_infer_constant(const rg_infer *in, int index);

/* The elements of an integer input as a list, some perhaps unknown. It has no rank when their
 * number is unknown. */
rg_shape rg_infer_contents(const rg_infer *in, int index);

/* ---- Parameters ----
 * A parameter is addressed by its name in the signature, whether this version has it as an
 * attribute or as an input. The signature's default, or the record's, fills in for an absent one.
 */

/* Whether the node itself gives the parameter. */
bool rg_infer_given(const rg_infer *in, const char *name);

/* The attribute or the signature's default, or NULL. */
const rg_attr *rg_infer_attr(const rg_infer *in, const char *name);

/* Attributes only. `otherwise` serves when there is no value, as in versions that lack it. */
int64_t rg_infer_int(const rg_infer *in, const char *name, int64_t otherwise);
double rg_infer_float(const rg_infer *in, const char *name, double otherwise);
rg_str rg_infer_string(const rg_infer *in, const char *name, const char *otherwise);

/* An attribute or a constant input. False when there is no value or it is not known;
 * rg_infer_given tells which. */
bool rg_infer_ints(rg_infer *in, const char *name, rg_ints *ints);
bool rg_infer_real(const rg_infer *in, const char *name, double *number);

/* As rg_infer_ints, but symbolic, in the manner of rg_infer_contents. */
rg_shape rg_infer_dims(rg_infer *in, const char *name);

/* Makes axes non-negative. Fails on one that is out of range or repeated. */
bool rg_infer_axis(rg_infer *in, int64_t axis, int rank, int *normal);
bool rg_infer_axes(rg_infer *in, rg_ints axes, int rank, rg_ints *normal);

/* ---- Requirements ---- */

bool rg_infer_fail(rg_infer *in, const char *format, ...) RG_PRINTF(2, 3);

/* Fails if the input is there and certainly has a rank outside [least, most]. */
bool rg_infer_require_rank(rg_infer *in, int index, int least, int most);

/* The operator needs *dim == other. Fails if they certainly differ, naming `what` ("the inner
 * dimensions"); otherwise learns the equality and leaves the more informative of the two in *dim.
 */
bool rg_infer_unify(rg_infer *in, rg_dim *dim, rg_dim other, const char *what);

/* The operator fails if this size is 0. */
void rg_infer_require_positive(rg_infer *in, rg_dim size);

/* NumPy broadcasting. The result has no rank if either shape has none. */
bool rg_infer_broadcast(rg_infer *in, rg_shape a, rg_shape b, rg_shape *result);

/* ---- Outputs ----
 * These ignore an output that the node does not have, and return true unless a shape is invalid. */

bool rg_infer_set_shape(rg_infer *in, int index, rg_shape shape);
bool rg_infer_set_dtype(rg_infer *in, int index, rg_dtype dtype);
bool rg_infer_set_type(rg_infer *in, int index, rg_type type);

/* After the shape and element type. Ignored unless the output is a small, static integer or bool
 * tensor with as many elements as the list has. */
bool rg_infer_set_contents(rg_infer *in, int index, rg_shape list);

/* An `infer` for operators whose first output has the shape of their first input. */
bool rg_infer_same_shape(rg_infer *in);

#endif
