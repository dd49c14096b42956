#include "ops/interpreter/unknown.h"

#include <math.h>

/* An output that is no float flips between 0 and 1, this often for each unit of a float one. */
enum { FLIPS_PER_UNIT = 8 };

typedef struct call {
    const rg_node *node;
    const rg_datum *inputs;
    rg_arena *scratch;
    RG_VEC(const rg_tensor *) tensors; /* all that the inputs hold */
    uint64_t seed;                     /* of the identity, and of all but the floats' elements */
} call;

bool rg_node_is_unknown(const rg_node *node)
{
    return !node->callee && !(node->op && node->op->eval);
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return rg_hash(text, strlen(text), seed);
}

uint64_t rg_unknown_identity(const rg_node *node)
{
    uint64_t attrs = 0; /* in any order */
    for (size_t i = 0; i < node->attrs.count; i++)
        attrs += hash_text(node->attrs.items[i].name, rg_attr_hash(&node->attrs.items[i]));
    return hash_text(node->domain, hash_text(node->op_type, attrs));
}

static void take_tensor(call *c, const rg_tensor *tensor)
{
    c->seed = rg_hash(tensor->dims, (size_t)tensor->rank * sizeof *tensor->dims, c->seed);
    rg_vec_push(c->scratch, &c->tensors, tensor);
    if (rg_dtype_is_arithmetic_float(tensor->dtype))
        return;
    tensor = rg_tensor_ready(c->scratch, tensor);
    const rg_str *strings = tensor->dtype == RG_STRING ? tensor->data : NULL;
    for (int64_t i = 0; strings && i < tensor->count; i++)
        c->seed = rg_hash(strings[i].data, strings[i].length, c->seed);
    if (!strings)
        c->seed = rg_hash(tensor->data, rg_tensor_bytes(tensor), c->seed);
}

/* ---- Types ---- */

static const rg_fact *infer_outputs(const call *c)
{
    if (!c->node->schema)
        return NULL;
    rg_error ignored;
    rg_infer in = rg_infer_begin(c->node, c->scratch, &ignored);
    in.dims = rg_dims_new(c->scratch);
    for (int i = 0; i < c->node->input_count; i++) {
        in.inputs[i] = rg_datum_fact(c->scratch, c->inputs[i]);
        const rg_value *input = rg_node_input(c->node, i);
        if (input && in.inputs[i] && input->fact.type.dtype) /* as it was before any widening */
            in.inputs[i] =
                RG_COPY_ARRAY(c->scratch, rg_fact,
                              &((rg_fact){{in.inputs[i]->type.kind, input->fact.type.dtype,
                                           in.inputs[i]->type.shape}}),
                              1);
    }
    return rg_infer_run(&in) ? in.outputs : NULL;
}

/* That of an input's axis with the same name, or else of the first input's in the same place. */
static int64_t guess_size(const call *c, rg_dim declared, int axis)
{
    const char *name = rg_dim_name(declared);
    for (int i = 0; name && i < c->node->input_count; i++) {
        const rg_tensor *tensor = c->inputs[i].tensor;
        rg_shape shape = tensor ? c->node->inputs[i].value->fact.type.shape : (rg_shape){0};
        for (int at = 0; at < shape.rank && at < tensor->rank; at++) {
            const char *theirs = rg_dim_name(rg_dim_as_declared(shape.dims[at]));
            if (theirs && rg_streq(theirs, name))
                return tensor->dims[at];
        }
    }
    return c->tensors.count && axis < c->tensors.items[0]->rank ? c->tensors.items[0]->dims[axis]
                                                                : 2;
}

static rg_ints choose_dims(const call *c, rg_shape shape)
{
    if (!rg_shape_has_rank(shape))
        return c->tensors.count ? rg_tensor_dims(c->tensors.items[0]) : (rg_ints){0};
    int64_t *dims = RG_NEW_ARRAY(c->scratch, int64_t, shape.rank);
    for (int i = 0; i < shape.rank; i++)
        dims[i] = rg_dim_is_number(shape.dims[i]) && shape.dims[i].number >= 0
                      ? shape.dims[i].number
                      : guess_size(c, shape.dims[i], i);
    return (rg_ints){dims, shape.rank};
}

/* A map, or whatever else the interpreter cannot hold, is made a tensor of floats. */
static rg_dtype choose_dtype(const call *c, rg_type type, bool widen)
{
    rg_dtype dtype = type.kind == RG_KIND_OTHER ? RG_F32 : type.dtype;
    if (!dtype && c->tensors.count)
        dtype = c->tensors.items[0]->dtype;
    if (!rg_dtype_is_number(dtype) && dtype != RG_STRING)
        dtype = RG_F32;
    return widen && rg_dtype_is_arithmetic_float(dtype) ? RG_F64 : dtype;
}

/* ---- Elements ---- */

/* Each float of the inputs is added to one element, with a weight of its own. */
static void fill(const call *c, rg_tensor *tensor, int index)
{
    rg_random random = {rg_hash(&index, sizeof index, c->seed)};
    double *sums = RG_NEW_ARRAY(c->scratch, double, tensor->count);
    for (int64_t i = 0; i < tensor->count; i++)
        sums[i] = rg_random_uniform(&random, 0, 1);
    for (size_t k = 0; k < c->tensors.count && tensor->count; k++) {
        const rg_tensor *input = c->tensors.items[k];
        double scale = sqrt(fmin((double)tensor->count / (double)input->count, 1));
        for (int64_t i = 0; rg_dtype_is_arithmetic_float(input->dtype) && i < input->count; i++)
            sums[i % tensor->count] +=
                scale * rg_random_uniform(&random, 0.5, 1.5) * rg_tensor_real(input, i);
    }
    for (int64_t i = 0; i < tensor->count; i++) {
        bool is_odd = fmod(floor(FLIPS_PER_UNIT * asinh(sums[i])), 2) != 0;
        if (tensor->dtype == RG_STRING)
            ((rg_str *)tensor->data)[i] = rg_str_of(is_odd ? "1" : "0");
        else
            rg_tensor_set_real(tensor, i,
                               rg_dtype_is_arithmetic_float(tensor->dtype) ? sums[i] : is_odd);
    }
}

void rg_eval_unknown(const rg_node *node, const rg_datum *inputs, rg_datum *outputs, bool widen,
                     rg_arena *results)
{
    call c = {.node = node,
              .inputs = inputs,
              .scratch = rg_arena_child(results),
              .seed = rg_unknown_identity(node)};
    for (int i = 0; i < node->input_count; i++) {
        c.seed = rg_hash(&inputs[i].kind, sizeof inputs[i].kind, c.seed);
        if (inputs[i].tensor)
            take_tensor(&c, inputs[i].tensor);
        for (size_t j = 0; j < inputs[i].count; j++)
            take_tensor(&c, inputs[i].items[j]);
    }
    const rg_fact *inferred = infer_outputs(&c);
    for (int i = 0; i < node->output_count; i++) {
        const rg_value *value = node->outputs[i];
        if (!value)
            continue;
        bool has_shape = inferred && rg_shape_has_rank(inferred[i].type.shape);
        rg_type type = value->fact.type;
        rg_tensor *tensor = rg_tensor_new(
            results, choose_dtype(&c, type, widen),
            choose_dims(&c, has_shape ? inferred[i].type.shape : value->declared.shape));
        fill(&c, tensor, i);
        outputs[i] = rg_datum_of(tensor);
        if (type.kind == RG_KIND_SEQUENCE)
            outputs[i] = (rg_datum){RG_DATUM_SEQUENCE,
                                    .items = RG_COPY_ARRAY(results, const rg_tensor *, &tensor, 1),
                                    1, tensor->dtype};
    }
    rg_arena_free(c.scratch);
}
