#include "verify/replay/shape_run.h"

#include "ir/print.h"
#include "ops/body_inputs.h"
#include "ops/eval.h"

static const rg_outline unknown;

static const char *run_graph(rg_shape_run *run, const rg_graph *graph);

/* ---- Outlines ---- */

static const rg_outline *stored(const rg_shape_run *run, const rg_value *value)
{
    return value->id < run->outlines.count ? run->outlines.items[value->id] : NULL;
}

static void store(rg_shape_run *run, const rg_value *value, const rg_outline *outline)
{
    while (value && run->outlines.count <= value->id)
        rg_vec_push(run->arena, &run->outlines, NULL);
    if (value)
        run->outlines.items[value->id] = outline;
}

static void store_all(rg_shape_run *run, const rg_node *node, const rg_outline *outline)
{
    for (int i = 0; i < node->output_count; i++)
        store(run, node->outputs[i], outline);
}

static const rg_outline *keep(const rg_shape_run *run, rg_outline outline)
{
    return RG_COPY_ARRAY(run->arena, rg_outline, &outline, 1);
}

/* The tensors of a sequence need not agree in their sizes. */
static const rg_outline *outline_of_type(const rg_shape_run *run, rg_type type)
{
    bool is_settled = type.kind == RG_KIND_TENSOR ? rg_shape_is_static(type.shape)
                                                  : type.kind == RG_KIND_SEQUENCE;
    if (!is_settled || !type.dtype)
        return &unknown;
    type.shape = rg_shape_copy(run->arena, type.shape);
    return keep(run, (rg_outline){.fact.type = type});
}

static const rg_outline *outline_of_tensor(const rg_shape_run *run, const rg_tensor *tensor,
                                           bool rests_on_floats)
{
    return keep(run, (rg_outline){rg_fact_of_tensor(run->arena, tensor), rests_on_floats});
}

const rg_outline *rg_shape_run_find(const rg_shape_run *run, const rg_value *value)
{
    const rg_outline *outline = stored(run, value);
    return outline ? outline : &unknown;
}

/* An initializer gets its outline when it is first read. */
static const rg_outline *read(rg_shape_run *run, const rg_value *value)
{
    if (!stored(run, value) && rg_value_fixed_initializer(value)) {
        const rg_outline *shared = run->like ? stored(run->like, value) : NULL;
        store(run, value, shared ? shared : outline_of_tensor(run, value->initializer, false));
    }
    return rg_shape_run_find(run, value);
}

/* ---- Plain nodes ---- */

static bool is_small(rg_type type)
{
    int64_t count = type.kind == RG_KIND_TENSOR ? rg_shape_static_count(type.shape) : -1;
    return count >= 0 && count <= RG_MAX_CONTENTS;
}

/* Absent, unless the kernel can have the operand for next to nothing. */
static rg_datum cheap_operand(const rg_infer *in, int index)
{
    const rg_fact *fact = in->inputs[index];
    const rg_tensor *tensor = fact->constant;
    bool lends_type = rg_node_is(in->node, "Shape") || rg_node_is(in->node, "Size");
    rg_ints dims;
    if (lends_type && rg_shape_to_ints(in->arena, fact->type.shape, &dims)) {
        rg_tensor hollow = {.dtype = fact->type.dtype,
                            .rank = dims.count,
                            .dims = dims.items,
                            .count = rg_shape_static_count(fact->type.shape)};
        return rg_datum_of(hollow.count ? RG_COPY_ARRAY(in->arena, rg_tensor, &hollow, 1)
                                        : rg_tensor_new(in->arena, hollow.dtype, dims));
    }
    bool is_read_in_place =
        tensor && tensor->data && !tensor->packed && rg_node_has(in->node, RG_MOVES_DATA);
    return tensor && (is_small(fact->type) || is_read_in_place) ? rg_datum_of(tensor)
                                                                : (rg_datum){0};
}

/* NULL unless the node is to be evaluated. A product would load the BLAS. */
static const rg_datum *cheap_operands(const rg_infer *in)
{
    const rg_node *node = in->node;
    if (!node->op || !node->op->eval || rg_node_has(node, RG_HEAVY) || !rg_node_is_pure(node))
        return NULL;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !is_small(in->outputs[i].type))
            return NULL;
    rg_datum *operands = RG_NEW_ARRAY(in->arena, rg_datum, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        if (in->inputs[i] && (operands[i] = cheap_operand(in, i)).kind == RG_DATUM_ABSENT)
            return NULL;
    return operands;
}

static bool reads_floats(const rg_shape_run *run, const rg_node *node, const rg_datum *operands)
{
    for (int i = 0; i < node->input_count; i++)
        if (operands[i].tensor && operands[i].tensor->data &&
            (rg_dtype_is_float(operands[i].tensor->dtype) ||
             stored(run, node->inputs[i].value)->rests_on_floats))
            return true;
    return false;
}

static bool evaluate(rg_shape_run *run, const rg_infer *in, const rg_datum *operands)
{
    const rg_node *node = in->node;
    rg_datum *results = RG_NEW_ARRAY(in->arena, rg_datum, node->output_count);
    if (!rg_eval_node(node, operands, results, (rg_eval_options){0}, in->arena, in->error))
        return false;
    bool rests_on_floats = reads_floats(run, node, operands);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            store(run, node->outputs[i],
                  outline_of_tensor(run, rg_tensor_copy(run->arena, results[i].tensor),
                                    rests_on_floats));
    return true;
}

/* Returns false, with the error, if the operands do not suit the node. */
static bool compute(rg_shape_run *run, const rg_node *node, rg_error *error)
{
    rg_infer in = rg_infer_begin(node, run->scratch, error);
    in.dims = run->dims;
    for (int i = 0; i < node->input_count; i++)
        in.inputs[i] = in.inputs[i] ? &stored(run, node->inputs[i].value)->fact : NULL;
    if (!rg_infer_run(&in))
        return rg_fail_within(error, "node '%s' (%s)", rg_escape(in.arena, rg_node_label(node)),
                              rg_op_spelling(in.arena, node->domain, node->op_type));
    if (rg_infer_is_disputed(&in))
        return rg_fail_as(error, RG_FAULT_UNSUPPORTED, "runtimes differ on its result");

    const rg_datum *operands = cheap_operands(&in);
    if (operands)
        return evaluate(run, &in, operands);
    run->trusts_indices |= rg_schema_input_index(node->schema, "indices") >= 0;
    for (int i = 0; i < node->output_count; i++)
        store(run, node->outputs[i], outline_of_type(run, in.outputs[i].type));
    return true;
}

static void run_plain(rg_shape_run *run, const rg_node *node)
{
    rg_error error;
    if (!compute(run, node, &error))
        store_all(run, node,
                  error.fault == RG_FAULT_INVALID
                      ? keep(run, (rg_outline){.failure =
                                                   rg_strdup(run->arena, rg_str_of(error.message))})
                      : &unknown);
    rg_arena_clear(run->scratch);
}

static bool reuse(rg_shape_run *run, const rg_node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        const rg_value *input = node->inputs[i].value;
        if (input && stored(run, input) != stored(run->like, input))
            return false;
    }
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !stored(run->like, node->outputs[i]))
            return false;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            store(run, node->outputs[i], stored(run->like, node->outputs[i]));
    return true;
}

/* ---- Subgraphs ---- */

static void forget(void *run, rg_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !rg_shape_run_find(run, node->outputs[i])->failure)
            store(run, node->outputs[i], &unknown);
}

/* The nodes of such a branch teach what they require, so one that was not run leaves it in doubt.
 */
static bool is_doubtful_branch(const rg_shape_run *run, const rg_graph *body)
{
    if (!rg_node_is(body->owner, "If") || body->owner->graph->owner)
        return false;
    RG_EACH_NODE (node, body)
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i] && !rg_outline_is_known(rg_shape_run_find(run, node->outputs[i])))
                return true;
    return false;
}

/* What was inferred in a body holds only where all of it can run. */
static const char *run_body(rg_shape_run *run, const rg_graph *body)
{
    const char *failure = run_graph(run, body);
    for (size_t i = 0; failure && i < body->inputs.count; i++)
        store(run, body->inputs.items[i], &unknown);
    if (failure || is_doubtful_branch(run, body))
        rg_graph_walk(body, forget, run);
    return failure;
}

static const rg_outline *body_output(rg_shape_run *run, const rg_graph *body, int index)
{
    const rg_value *value =
        (size_t)index < body->outputs.count ? body->outputs.items[index]->use.value : NULL;
    return value ? read(run, value) : &unknown;
}

/* The condition as 0 or 1, or -1 if it is not known. */
static int condition_of(const rg_shape_run *run, const rg_node *node)
{
    const rg_outline *outline = rg_shape_run_find(run, node->inputs[0].value);
    const rg_tensor *tensor = outline->fact.constant;
    return tensor && tensor->dtype == RG_BOOL && tensor->count == 1 ? rg_tensor_int(tensor, 0) != 0
                                                                    : -1;
}

/* A copy, since the branch may go while the node's results stay. */
static const rg_outline *handed_out(const rg_shape_run *run, const rg_outline *inner)
{
    if (inner->fact.constant && is_small(inner->fact.type))
        return outline_of_tensor(run, rg_tensor_copy(run->arena, inner->fact.constant), true);
    return outline_of_type(run, inner->fact.type);
}

static void run_if(rg_shape_run *run, const rg_node *node)
{
    int condition = condition_of(run, node);
    const rg_graph *one = rg_node_attr(node, condition ? "then_branch" : "else_branch")->graph;
    const rg_graph *other = condition < 0 ? rg_node_attr(node, "else_branch")->graph : one;
    const char *failure = run_body(run, one);
    bool other_fails = other == one ? failure != NULL : run_body(run, other) != NULL;
    if (failure || other_fails) {
        store_all(run, node,
                  failure && other_fails ? keep(run, (rg_outline){.failure = failure}) : &unknown);
        return;
    }
    for (int i = 0; i < node->output_count; i++) {
        const rg_outline *a = body_output(run, one, i), *b = body_output(run, other, i);
        store(run, node->outputs[i],
              other == one                                    ? handed_out(run, a)
              : rg_type_identical(a->fact.type, b->fact.type) ? outline_of_type(run, a->fact.type)
                                                              : &unknown);
    }
}

/* Only a Loop hands its operands to its body as they are. */
static const rg_outline *first_trip_input(rg_shape_run *run, const rg_graph *body, int index)
{
    enum { LOOP_STATE = 2 };
    const rg_value *operand = rg_node_input(body->owner, index);
    int rank = rg_body_first_rank(body, index);
    if (!rg_node_is(body->owner, "Loop"))
        return &unknown;
    if (index >= LOOP_STATE)
        return operand ? outline_of_type(run, read(run, operand)->fact.type) : &unknown;
    rg_type counter = {RG_KIND_TENSOR, body->inputs.items[index]->declared.dtype,
                       rg_shape_from_ints(run->arena, rank ? RG_INTS(1) : (rg_ints){0})};
    return rank == 0 || rank == 1 ? outline_of_type(run, counter) : &unknown;
}

static void run_bodies(rg_shape_run *run, const rg_node *node)
{
    for (size_t i = 0; i < node->subgraphs.count; i++) {
        const rg_graph *body = node->subgraphs.items[i];
        for (size_t j = 0; j < body->inputs.count; j++)
            store(run, body->inputs.items[j], first_trip_input(run, body, (int)j));
        run_body(run, body);
    }
    store_all(run, node, &unknown);
}

/* ---- Graphs ---- */

/* The first operand that has failed, or else one that is unknown, or else NULL. */
static const rg_outline *obstacle(rg_shape_run *run, const rg_node *node)
{
    const rg_outline *found = NULL;
    for (int i = 0; i < node->input_count; i++) {
        const rg_outline *operand = node->inputs[i].value ? read(run, node->inputs[i].value) : NULL;
        if (operand && !rg_outline_is_known(operand) && !(found && found->failure))
            found = operand;
    }
    return found;
}

static void run_node(rg_shape_run *run, const rg_node *node)
{
    const rg_outline *missing = obstacle(run, node);
    bool has_bodies = node->subgraphs.count && !(missing && missing->failure);
    run->steps++;
    if (has_bodies && rg_node_is(node, "If") && !node->is_invalid)
        run_if(run, node);
    else if (has_bodies)
        run_bodies(run, node);
    else if (missing || !node->schema)
        store_all(run, node, missing ? missing : &unknown);
    else if (!run->like || !reuse(run, node))
        run_plain(run, node);
}

static const char *run_graph(rg_shape_run *run, const rg_graph *graph)
{
    RG_EACH_NODE (node, graph) {
        run_node(run, node);
        for (int i = 0; i < node->output_count; i++) {
            const rg_outline *result = node->outputs[i] ? stored(run, node->outputs[i]) : NULL;
            if (result && result->failure)
                return result->failure;
            run->is_complete &= graph->owner || !result || rg_outline_is_known(result);
        }
    }
    for (size_t i = 0; i < graph->outputs.count; i++)
        body_output(run, graph, (int)i);
    return NULL;
}

rg_shape_run *rg_shape_run_new(rg_arena *arena, const rg_model *model, const rg_shape *inputs,
                               const rg_shape_run *like)
{
    rg_shape_run *run = RG_NEW(arena, rg_shape_run);
    *run = (rg_shape_run){.is_complete = true,
                          .trusts_indices = like && like->trusts_indices,
                          .arena = arena,
                          .scratch = rg_arena_child(arena),
                          .dims = rg_dims_new(arena),
                          .outlines = {RG_NEW_ARRAY(arena, const rg_outline *, model->value_count),
                                       model->value_count, model->value_count},
                          .like = like};
    for (size_t i = 0; i < model->graph->inputs.count; i++) {
        const rg_value *input = model->graph->inputs.items[i];
        rg_type type = {input->declared.kind, input->declared.dtype, inputs[i]};
        if (!rg_value_fixed_initializer(input))
            store(run, input, type.kind == RG_KIND_TENSOR ? outline_of_type(run, type) : &unknown);
    }
    run->failure = run_graph(run, model->graph);
    run->like = NULL; /* the model is about to change */
    return run;
}

/* ---- Changes ---- */

static void push_new_producers(rg_shape_run *run, const rg_node *node, rg_nodes *pending)
{
    rg_values reads = {0};
    rg_node_collect_reads(run->scratch, node, &reads);
    for (size_t i = 0; i < reads.count; i++)
        if (reads.items[i]->producer && !stored(run, reads.items[i]))
            rg_vec_push(run->arena, pending, reads.items[i]->producer);
}

/* A spliced body can make a long chain of new nodes, so this does not recurse along it. */
void rg_shape_run_repeat(rg_shape_run *run, const rg_node *node)
{
    rg_nodes pending = {0};
    push_new_producers(run, node, &pending);
    while (pending.count) {
        size_t count = pending.count;
        const rg_node *next = rg_vec_last(&pending);
        store_all(run, next, &unknown); /* so that a cycle ends */
        push_new_producers(run, next, &pending);
        if (pending.count == count)
            run_node(run, rg_vec_pop(&pending));
    }
    run_node(run, node);
}

const rg_outline *rg_shape_run_reach(rg_shape_run *run, const rg_value *value)
{
    if (value->producer && !stored(run, value))
        rg_shape_run_repeat(run, value->producer);
    return read(run, value);
}
