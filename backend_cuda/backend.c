#include "backend_cuda/backend.h"

#include "backend_cuda/lowering.h"
#include "backend_cuda/multiply.h"
#include "ir/print.h"

struct rg_cuda {
    rg_executor executor;
    rg_arena *arena;
    rg_device *device;
    rg_memory *memory;
    rg_products products;
    rg_map lowerings;
    rg_node_tally tally;
    rg_error failure; /* the device's first */
};

/* One run of one node. */
typedef struct step {
    rg_cuda *cuda;
    const rg_node *node;
    const char *name; /* of the operator */
    const rg_datum *inputs;
    rg_datum *outputs;
    rg_arena *results, *scratch;
} step;

bool rg_cuda_is_sound(const rg_cuda *cuda, rg_error *error)
{
    if (cuda->failure.fault)
        *error = cuda->failure;
    return !cuda->failure.fault;
}

static size_t count_tensors(rg_datum datum)
{
    return datum.tensor ? 1 : datum.count;
}

static const rg_tensor *tensor_at(rg_datum datum, size_t index)
{
    return datum.tensor ? datum.tensor : datum.items[index];
}

static bool fetch(void *context, rg_datum datum, rg_error *error)
{
    rg_cuda *cuda = context;
    for (size_t i = 0; i < count_tensors(datum) && !cuda->failure.fault; i++)
        rg_memory_fetch(cuda->memory, tensor_at(datum, i), &cuda->failure);
    return rg_cuda_is_sound(cuda, error);
}

/* ---- Shape arithmetic ---- */

static bool lends_only_its_type(const rg_node *node, int input)
{
    return input == 0 ? rg_node_is(node, "Shape") || rg_node_is(node, "Size")
                      : rg_node_is(node, "CastLike");
}

static bool is_short(rg_datum datum)
{
    for (size_t i = 0; i < count_tensors(datum); i++)
        if (tensor_at(datum, i)->count > RG_MAX_CONTENTS)
            return false;
    return true;
}

static bool is_weight(const step *s, int input)
{
    const rg_value *value = rg_node_input(s->node, input);
    return value && value->initializer && value->initializer == s->inputs[input].tensor;
}

static bool is_shape_or_constant(const step *s, int input)
{
    rg_datum datum = s->inputs[input];
    if (is_weight(s, input))
        return is_short(datum);
    for (size_t i = 0; i < count_tensors(datum); i++)
        if (!rg_memory_is_shape(s->cuda->memory, tensor_at(datum, i)))
            return false;
    return true;
}

/* Needs the dimensions of the outputs. */
static bool is_shape_arithmetic(const step *s)
{
    for (int i = 0; i < s->node->output_count; i++)
        if (!is_short(s->outputs[i]))
            return false;
    for (int i = 0; i < s->node->input_count; i++)
        if (!lends_only_its_type(s->node, i) && !is_shape_or_constant(s, i))
            return false;
    return !s->node->subgraphs.count && rg_node_is_pure(s->node) && !rg_node_has(s->node, RG_HEAVY);
}

/* ---- On the device ---- */

static bool fits_device(const rg_tensor *tensor)
{
    return tensor && rg_gpu_holds(tensor->dtype) && tensor->rank <= RG_LOWERED_RANK;
}

static bool prepare_inputs(const step *s, const rg_lowering *lowering, rg_eval *ev)
{
    rg_datum *ready = RG_COPY_ARRAY(s->scratch, rg_datum, s->inputs, s->node->input_count);
    ev->inputs = ready;
    for (int i = 0; i < s->node->input_count; i++) {
        const rg_tensor *tensor = ready[i].tensor;
        bool is_operand = rg_lowering_takes_operand(lowering, i);
        if (tensor && !fits_device(tensor))
            return false;
        if (!is_operand && !fetch(s->cuda, ready[i], ev->in->error))
            return false;
        if (!is_operand && tensor)
            ready[i].tensor = rg_tensor_ready(s->scratch, tensor);
        ev->in->inputs[i] = rg_datum_fact(s->scratch, ready[i]);
    }
    return true;
}

/* A lowering makes a sequence, or a tensor from one, by itself. */
static bool prepare_outputs(rg_eval *ev)
{
    for (int i = 0; i < ev->in->node->output_count; i++) {
        rg_type type = ev->in->outputs[i].type;
        rg_ints dims;
        if (!rg_infer_has_output(ev->in, i) || type.kind == RG_KIND_SEQUENCE ||
            ev->inputs[0].kind == RG_DATUM_SEQUENCE)
            continue;
        if (type.kind != RG_KIND_TENSOR || !rg_shape_to_ints(ev->in->arena, type.shape, &dims))
            return false;
        ev->outputs[i] = rg_datum_of(rg_result_new(ev, type.dtype, dims));
        if (!fits_device(ev->outputs[i].tensor))
            return false;
    }
    return true;
}

static bool keep_weights(const step *s, const rg_lowering *lowering)
{
    for (int i = 0; i < s->node->input_count; i++) {
        const rg_tensor *tensor = s->inputs[i].tensor;
        if (rg_lowering_takes_operand(lowering, i) && !lends_only_its_type(s->node, i) &&
            is_weight(s, i) && tensor->origin && tensor->count > 1 &&
            !rg_memory_keep(s->cuda->memory, tensor, &s->cuda->failure))
            return false;
    }
    return true;
}

/* False if the node is for the host, or the device has failed. */
static bool run_on_device(const step *s)
{
    rg_cuda *cuda = s->cuda;
    const rg_lowering *lowering = rg_map_get(&cuda->lowerings, rg_str_of(s->name));
    if (!lowering || !s->node->op || !s->node->op->eval)
        return false;

    rg_error left_to_the_cpu;
    rg_infer in = rg_infer_begin(s->node, s->scratch, &left_to_the_cpu);
    in.dims = rg_dims_new(s->scratch);
    rg_eval ev = {&in, .outputs = s->outputs, .results = s->results};
    rg_work w = {cuda->device, cuda->memory, &cuda->products, s->scratch, &cuda->failure};
    return prepare_inputs(s, lowering, &ev) && rg_infer_run(&in) && prepare_outputs(&ev) &&
           !is_shape_arithmetic(s) && keep_weights(s, lowering) && lowering->lower(&w, &ev) &&
           !w.failed;
}

/* ---- On the host ---- */

static void count_on_cpu(const step *s)
{
    rg_node_tally *tally = &s->cuda->tally;
    tally->on_cpu++;
    for (size_t i = 0; i < tally->cpu_operators.count; i++)
        if (rg_streq(tally->cpu_operators.items[i], s->name))
            return;
    rg_vec_push(s->cuda->arena, &tally->cpu_operators,
                rg_strdup(s->cuda->arena, rg_str_of(s->name)));
}

static bool run_on_host(const step *s, rg_eval_options options, rg_error *error)
{
    for (int i = 0; i < s->node->input_count; i++)
        if (!lends_only_its_type(s->node, i) && !fetch(s->cuda, s->inputs[i], error))
            return false;
    if (!rg_eval_node(s->node, s->inputs, s->outputs, options, s->results, error))
        return false;

    bool is_shape = is_shape_arithmetic(s);
    for (int i = 0; is_shape && i < s->node->output_count; i++)
        for (size_t at = 0; at < count_tensors(s->outputs[i]); at++)
            rg_memory_mark_shape(s->cuda->memory, s->results, tensor_at(s->outputs[i], at));
    if (rg_node_is(s->node, "Constant"))
        return true;
    if (is_shape)
        s->cuda->tally.shape_arithmetic++;
    else
        count_on_cpu(s);
    return true;
}

/* ---- The executor ---- */

static bool eval(void *context, const rg_node *node, const rg_datum *inputs, rg_datum *outputs,
                 rg_eval_options options, rg_arena *results, rg_error *error)
{
    rg_cuda *cuda = context;
    if (!rg_cuda_is_sound(cuda, error))
        return false;

    rg_arena *scratch = rg_arena_child(results);
    const char *name = rg_op_spelling(scratch, node->domain, node->op_type);
    step s = {cuda, node, name, inputs, outputs, results, scratch};
    bool done = run_on_device(&s);
    cuda->tally.on_device += done;
    if (cuda->failure.fault)
        rg_fail_within(&cuda->failure, "node '%s' (%s)", rg_node_label(node), name);
    done = rg_cuda_is_sound(cuda, error) && (done || run_on_host(&s, options, error));
    rg_arena_free(scratch);
    return done;
}

rg_cuda *rg_cuda_new(rg_arena *arena, rg_device *device)
{
    rg_cuda *cuda = RG_NEW(arena, rg_cuda);
    *cuda = (rg_cuda){
        .executor = {eval, fetch, cuda},
        .arena = arena,
        .device = device,
        .memory = rg_memory_new(arena, device),
        .products.prepared.arena = arena,
        .lowerings = rg_lowerings_by_name(arena),
    };
    return cuda;
}

const rg_executor *rg_cuda_executor(rg_cuda *cuda)
{
    return &cuda->executor;
}

rg_node_tally rg_cuda_tally(const rg_cuda *cuda)
{
    rg_node_tally tally = cuda->tally;
    tally.library_products = cuda->products.by_library;
    tally.kernel_products = cuda->products.by_kernel;
    return tally;
}
