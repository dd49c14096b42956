#include "ops/eval.h"

#include "ir/print.h"

enum { MOST_STEPS = 1 << 26 };

rg_datum rg_datum_copy(rg_arena *arena, rg_datum datum)
{
    if (datum.kind == RG_DATUM_TENSOR)
        return rg_datum_of(rg_tensor_copy(arena, datum.tensor));
    const rg_tensor **items = RG_NEW_ARRAY(arena, const rg_tensor *, datum.count);
    for (size_t i = 0; i < datum.count; i++)
        items[i] = rg_tensor_copy(arena, datum.items[i]);
    datum.items = items;
    return datum;
}

const rg_tensor *rg_eval_input(const rg_eval *ev, int index)
{
    return index >= 0 && index < ev->in->node->input_count ? ev->inputs[index].tensor : NULL;
}

rg_tensor *rg_eval_output(const rg_eval *ev, int index)
{
    return rg_infer_has_output(ev->in, index) ? (rg_tensor *)ev->outputs[index].tensor : NULL;
}

rg_tensor *rg_eval_new_output(rg_eval *ev, int index, rg_ints dims)
{
    if (!rg_infer_has_output(ev->in, index)) {
        /* Ports that can be absent take the first input's type or only one. */
        rg_dtypes allowed = rg_schema_output(ev->in->schema, index)->dtypes;
        rg_dtype dtype = __builtin_popcountll(allowed) == 1 ? (rg_dtype)__builtin_ctzll(allowed)
                                                            : rg_infer_dtype(ev->in, 0);
        return rg_tensor_new(ev->in->arena, dtype, dims);
    }
    rg_tensor *tensor = rg_tensor_new(ev->results, ev->in->outputs[index].type.dtype, dims);
    ev->outputs[index] = rg_datum_of(tensor);
    return tensor;
}

bool rg_eval_spend(rg_eval *ev, double steps)
{
    return !ev->steps_left || (*ev->steps_left -= steps) >= 0 ||
           rg_eval_unsupported(ev, "it is too costly to compute");
}

bool rg_eval_fail(rg_eval *ev, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    rg_vfail(ev->in->error, RG_FAULT_INVALID, format, arguments);
    va_end(arguments);
    return false;
}

bool rg_eval_unsupported(rg_eval *ev, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    rg_vfail(ev->in->error, RG_FAULT_UNSUPPORTED, format, arguments);
    va_end(arguments);
    return false;
}

/* An executor need not fetch an input that only lends its type, as Shape's does. */
static bool is_unfetched(const rg_tensor *tensor)
{
    return !tensor->data && !tensor->recipe && tensor->count > 0;
}

const rg_fact *rg_datum_fact(rg_arena *arena, rg_datum datum)
{
    if (datum.kind == RG_DATUM_ABSENT)
        return NULL;
    rg_fact *fact = RG_NEW(arena, rg_fact);
    if (datum.kind == RG_DATUM_TENSOR && is_unfetched(datum.tensor))
        fact->type = rg_type_of_tensor(arena, datum.tensor);
    else if (datum.kind == RG_DATUM_TENSOR)
        *fact = rg_fact_of_tensor(arena, datum.tensor);
    else if (datum.kind == RG_DATUM_SEQUENCE)
        fact->type = (rg_type){RG_KIND_SEQUENCE, datum.dtype};
    return fact;
}

static bool require_dtype(rg_eval *ev, rg_dtype dtype)
{
    /* Arithmetic is for numbers. Other records copy elements, or look at the type themselves. */
    bool computes = rg_node_has(ev->in->node, RG_ELEMENTWISE | RG_HEAVY);
    if (rg_dtype_is_number(dtype) || dtype == RG_STRING || (!computes && rg_dtype_size(dtype)))
        return true;
    return rg_eval_unsupported(ev, "element type %s cannot be evaluated", rg_dtype_name(dtype));
}

static bool prepare_inputs(rg_eval *ev, const rg_datum *inputs)
{
    rg_infer *in = ev->in;
    rg_datum *ready = RG_COPY_ARRAY(in->arena, rg_datum, inputs, in->node->input_count);
    for (int i = 0; i < in->node->input_count; i++) {
        const rg_tensor *tensor = inputs[i].tensor;
        if (tensor && !require_dtype(ev, tensor->dtype))
            return false;
        if (tensor && !is_unfetched(tensor) &&
            (tensor->packed || !tensor->data || !rg_node_has(in->node, RG_MOVES_DATA)))
            ready[i].tensor = rg_tensor_ready(in->arena, tensor);
        in->inputs[i] = rg_datum_fact(in->arena, ready[i]);
    }
    ev->inputs = ready;
    return true;
}

static bool allocate_outputs(rg_eval *ev, int64_t most_elements)
{
    /* Subgraphs decide their owner's outputs, whatever the model's facts say about them. */
    for (int i = 0; i < ev->in->node->output_count && !ev->in->node->subgraphs.count; i++) {
        rg_type type = ev->in->outputs[i].type;
        rg_ints dims;
        if (!rg_infer_has_output(ev->in, i) || type.kind != RG_KIND_TENSOR)
            continue;
        if (!require_dtype(ev, type.dtype))
            return false;
        if (most_elements && rg_shape_static_count(type.shape) > most_elements)
            return rg_eval_fail(ev, "these inputs make it %s", rg_type_string(ev->in->arena, type));
        if (rg_shape_to_ints(ev->in->arena, type.shape, &dims))
            rg_eval_new_output(ev, i, dims);
    }
    return true;
}

static double string_bytes(const rg_tensor *tensor)
{
    double total = 0;
    for (int64_t i = 0; i < tensor->count; i++)
        total += (double)((const rg_str *)tensor->data)[i].length;
    return total;
}

/* Kernels copy strings by reference, and the inputs that hold them may be freed first. */
static bool finish_outputs(rg_eval *ev)
{
    for (int i = 0; i < ev->in->node->output_count; i++) {
        rg_datum *output = &ev->outputs[i];
        if (rg_infer_has_output(ev->in, i) && output->kind == RG_DATUM_ABSENT)
            return rg_eval_unsupported(ev, "output %d cannot be evaluated", i);
        if ((output->tensor ? output->tensor->dtype : output->dtype) != RG_STRING)
            continue;
        if (output->tensor && !rg_eval_spend(ev, string_bytes(output->tensor)))
            return false;
        *output = rg_datum_copy(ev->results, *output);
    }
    return true;
}

static bool require_agreement(rg_eval *ev)
{
    return !rg_infer_is_disputed(ev->in) ||
           rg_eval_unsupported(ev, "runtimes differ on its result");
}

bool rg_eval_node(const rg_node *node, const rg_datum *inputs, rg_datum *outputs,
                  rg_eval_options options, rg_arena *results, rg_error *error)
{
    rg_arena *scratch = rg_arena_child(results);
    rg_infer in = rg_infer_begin(node, scratch, error);
    in.dims = rg_dims_new(scratch);
    in.widen = options.widen;
    for (int i = 0; i < node->output_count; i++)
        outputs[i] = (rg_datum){0};

    rg_eval ev = {&in, inputs, outputs, results, {options.seed}, options.frame};
    ev.steps_left = options.at_any_cost ? NULL : &(double){MOST_STEPS};
    bool done = node->op && node->op->eval
                    ? prepare_inputs(&ev, inputs) && rg_infer_run(&in) &&
                          (!options.only_agreed || require_agreement(&ev)) &&
                          allocate_outputs(&ev, options.most_elements) && node->op->eval(&ev) &&
                          finish_outputs(&ev)
                    : rg_eval_unsupported(&ev, "the operator cannot be evaluated");
    if (!done)
        rg_fail_within(error, "node '%s' (%s)", rg_node_label(node),
                       rg_op_spelling(scratch, node->domain, node->op_type));
    rg_arena_free(scratch);
    return done;
}
