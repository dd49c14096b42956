#include "ops/propagate.h"

#include "ops/body_inputs.h"
#include "ops/empty_axes.h"

/* Both describe the same size. Of equally good ones the old stays, so that refining ends. */
static rg_dim better_dim(rg_dims *dims, rg_dim older, rg_dim newer)
{
    older = rg_dim_resolve(dims, older);
    newer = rg_dim_resolve(dims, newer);
    if (!rg_dim_is_known(newer) || rg_dim_is_number(older))
        return older;
    bool improves = !rg_dim_is_known(older) || rg_dim_is_simpler(newer, older);
    return improves ? newer : older;
}

/* Returns whether *old changed. A list of another length is taken for a contradiction, and ignored.
 */
static bool refine_list(rg_model *model, rg_shape *older, rg_shape newer, bool name_unknowns)
{
    bool changed = !rg_shape_has_rank(*older) && rg_shape_has_rank(newer);
    if (changed)
        *older = rg_shape_new(model->arena, newer.rank);
    bool comparable = rg_shape_has_rank(newer) && newer.rank == older->rank;
    for (int i = 0; i < older->rank; i++) {
        rg_dim best =
            better_dim(model->dims, older->dims[i], comparable ? newer.dims[i] : older->dims[i]);
        if (!rg_dim_is_known(best) && name_unknowns)
            best = rg_dim_fresh(model->dims);
        if (!rg_dim_is_known(best) || rg_dim_equal(best, older->dims[i]))
            continue;
        if (!changed)
            *older = rg_shape_copy(model->arena, *older);
        older->dims[i] = best;
        changed = true;
    }
    return changed;
}

static bool refine_contents(rg_model *model, rg_fact *fact, rg_fact known)
{
    int64_t count = rg_shape_static_count(fact->type.shape);
    if (count < 0 || count > RG_MAX_CONTENTS)
        return false;
    rg_shape older = {fact->contents ? (int)count : 0, (rg_dim *)fact->contents}, newer = {0};
    if (known.contents && rg_shape_static_count(known.type.shape) == count)
        newer = (rg_shape){(int)count, (rg_dim *)known.contents};
    bool changed = refine_list(model, &older, newer, false);
    fact->contents = older.dims;
    return changed;
}

bool rg_value_refine(rg_value *value, rg_fact known)
{
    rg_model *model = value->graph->model;
    rg_type *type = &value->fact.type, before = *type;
    type->kind = type->kind ? type->kind : known.type.kind;
    type->dtype = type->dtype ? type->dtype : known.type.dtype;
    /* The tensors of a sequence need not agree where the dimension is unknown. */
    bool changed = refine_list(model, &type->shape, known.type.shape, type->kind == RG_KIND_TENSOR);
    changed |= refine_contents(model, &value->fact, known);
    changed |= known.least_rank > value->fact.least_rank;
    value->fact.least_rank = (int)rg_max(value->fact.least_rank, known.least_rank);
    return changed || type->kind != before.kind || type->dtype != before.dtype;
}

static rg_type without_names(rg_arena *arena, rg_type type)
{
    type.shape = rg_shape_copy(arena, type.shape);
    for (int i = 0; i < type.shape.rank; i++)
        if (!rg_dim_is_number(type.shape.dims[i]))
            type.shape.dims[i] = RG_UNKNOWN_DIM;
    return type;
}

static rg_shape with_own_symbols(const rg_value *input, rg_shape shape)
{
    rg_model *model = input->graph->model;
    shape = rg_shape_copy(model->arena, shape);
    for (int i = 0; i < shape.rank; i++)
        if (rg_dim_name(shape.dims[i]))
            shape.dims[i] = rg_dim_of_axis(model->dims, shape.dims[i],
                                           rg_sprintf(model->arena, "%s[%d]", input->name, i));
    return shape;
}

void rg_value_infer(rg_value *value)
{
    rg_arena *arena = value->graph->model->arena;
    const rg_tensor *constant = rg_value_fixed_initializer(value);
    if (constant) {
        value->fact = rg_fact_of_tensor(arena, constant);
        return;
    }
    rg_type type = value->declared;
    if (type.kind != RG_KIND_TENSOR) /* one name serves for tensors of several sizes */
        type = without_names(arena, type);
    else if (value->is_input && !value->graph->model->has_one_size_per_name)
        type.shape = with_own_symbols(value, type.shape);
    if (value->initializer && !value->is_input)
        type = rg_type_of_tensor(arena, value->initializer);
    rg_value_refine(value, (rg_fact){.type = type});
}

static rg_type declared_type(const rg_value *value)
{
    if (value->declared.kind || !rg_value_is_output(value))
        return value->declared;
    RG_EACH_USE (use, value)
        if (!use->user)
            return ((const rg_output *)use)->declared;
    return value->declared;
}

static rg_type without_shape(rg_type type)
{
    return (rg_type){type.kind, type.dtype};
}

static bool adopt(const rg_node *node, rg_value *output, rg_fact inferred)
{
    bool changed = rg_value_refine(output, inferred);
    if (inferred.constant && !output->fact.constant && !output->is_pinned) {
        /* Inference may have made the tensor itself, in scratch memory. */
        rg_arena *arena = node->graph->model->arena;
        const rg_attr *attr = node->attrs.count ? &node->attrs.items[0] : NULL;
        bool lasts = attr && attr->kind == RG_ATTR_TENSOR && attr->tensor == inferred.constant;
        output->fact = rg_fact_of_tensor(arena, lasts ? inferred.constant
                                                      : rg_tensor_copy(arena, inferred.constant));
        changed = true;
    }
    /* Runtimes refuse a file whose declared element types are wrong, but not a stale shape. */
    if (!output->fact.type.dtype)
        changed |= rg_value_refine(output, (rg_fact){.type = without_shape(declared_type(output))});
    return changed;
}

/* A node in the graph tells the ranks of its inputs. One that is only proposed may not assume them.
 */
static bool settle_input_ranks(rg_infer *in)
{
    for (int i = 0; i < in->node->input_count; i++) {
        rg_value *input = in->node->inputs[i].value;
        if (in->input_ranks[i] < 0)
            continue;
        if (!in->node->is_linked)
            return rg_infer_fail(in, "the rank of input %d is not known", i);
        if (input->graph == in->node->graph)
            rg_value_refine(input,
                            (rg_fact){.type = {RG_KIND_TENSOR, input->fact.type.dtype,
                                               rg_shape_new(in->arena, in->input_ranks[i])}});
    }
    return true;
}

/* What was learned of a size under its earlier expression holds for the present one too. */
static void equate_with_earlier(const rg_infer *in)
{
    for (int i = 0; i < in->node->output_count; i++) {
        const rg_value *output = in->node->outputs[i];
        rg_type earlier = output ? output->fact.type : (rg_type){0};
        rg_shape now = in->outputs[i].type.shape;
        if (earlier.kind != RG_KIND_TENSOR || earlier.shape.rank != now.rank)
            continue;
        for (int axis = 0; axis < now.rank; axis++)
            if (!rg_dim_equal(earlier.shape.dims[axis], now.dims[axis]))
                rg_dims_learn_equal(in->dims, earlier.shape.dims[axis], now.dims[axis]);
    }
}

static bool always_runs(const rg_node *node)
{
    return node->is_linked && !node->graph->owner && !node->graph->function;
}

/* The nodes of `teacher` teach equalities too, unless it is NULL. */
static rg_inferred infer_node(rg_node *node, const rg_graph *teacher, rg_arena *scratch,
                              rg_error *error)
{
    rg_infer in = rg_infer_begin(node, scratch, error);
    in.may_learn = always_runs(node) || node->graph == teacher;
    node->is_invalid = node->schema && !(rg_infer_run(&in) && settle_input_ranks(&in));
    node->is_disputed = node->schema && !node->is_invalid && rg_infer_is_disputed(&in);
    if (in.may_learn && !node->is_invalid)
        equate_with_earlier(&in);

    bool changed = false;
    for (int i = 0; i < node->output_count; i++) {
        rg_fact fact = node->is_invalid ? (rg_fact){0} : in.outputs[i];
        if (node->is_disputed)
            fact = (rg_fact){.type = without_shape(fact.type)};
        changed |= node->outputs[i] && adopt(node, node->outputs[i], fact);
    }
    return node->is_invalid ? RG_INFERRED_INVALID : changed ? RG_INFERRED_MORE : RG_INFERRED_SAME;
}

rg_inferred rg_node_infer(rg_node *node, rg_arena *scratch, rg_error *error)
{
    return infer_node(node, NULL, scratch, error);
}

/* A body's declared inputs often describe only one trip, so its owner tells their ranks. */
static void infer_input(rg_graph *graph, int index, rg_arena *scratch)
{
    rg_value *input = graph->inputs.items[index];
    if (!graph->owner || rg_value_fixed_initializer(input)) {
        rg_value_infer(input);
        return;
    }
    rg_type type = without_shape(input->declared);
    int rank = rg_body_first_rank(graph, index);
    if (rank >= 0 && type.kind == RG_KIND_TENSOR && !input->varies_in_rank)
        type.shape = rg_shape_new(scratch, rank);
    rg_value_refine(input, (rg_fact){.type = type});
}

static void infer_deeply(rg_node *node, const rg_graph *teacher, rg_arena *scratch);

static void infer_graph(rg_graph *graph, const rg_graph *teacher, rg_arena *scratch)
{
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.items[i]->is_removed)
            infer_input(graph, (int)i, scratch);
    for (size_t i = 0; i < graph->initializers.count; i++)
        if (!graph->initializers.items[i]->is_removed &&
            !graph->initializers.items[i]->fact.constant)
            rg_value_infer(graph->initializers.items[i]);
    RG_EACH_NODE (node, graph)
        infer_deeply(node, teacher, scratch);
}

static void forget_graph(const rg_graph *graph)
{
    for (size_t i = 0; i < graph->inputs.count; i++)
        graph->inputs.items[i]->fact = (rg_fact){0};
    RG_EACH_NODE (node, graph) {
        for (int i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                node->outputs[i]->fact = (rg_fact){0};
        for (size_t i = 0; i < node->subgraphs.count; i++)
            forget_graph(node->subgraphs.items[i]);
    }
}

/* Returns whether there are any that a trip does not hand on with the rank that they had. */
static bool find_varying_ranks(const rg_graph *body)
{
    bool found = false;
    for (size_t i = 0; i < body->inputs.count; i++) {
        rg_value *input = body->inputs.items[i];
        const rg_value *next = rg_body_next_value(body, (int)i);
        rg_shape shape = input->fact.type.shape;
        if (!next || input->varies_in_rank || !rg_shape_has_rank(shape) ||
            (rg_shape_has_rank(next->fact.type.shape) && next->fact.type.shape.rank == shape.rank))
            continue;
        input->varies_in_rank = found = true;
    }
    return found;
}

static void infer_body(rg_graph *body, rg_arena *scratch)
{
    for (infer_graph(body, NULL, scratch); find_varying_ranks(body);
         infer_graph(body, NULL, scratch))
        forget_graph(body);
}

static void infer_rounds(rg_graph *graph, rg_arena *scratch)
{
    enum { MOST_ROUNDS = 4 };
    const rg_dims *dims = graph->model->dims;
    size_t learned = SIZE_MAX;
    for (int round = 0; round < MOST_ROUNDS && learned != rg_dims_learned_count(dims); round++) {
        learned = rg_dims_learned_count(dims);
        infer_graph(graph, graph, scratch);
    }
}

/* What a branch requires holds only while it runs. So it goes into the facts of the branch's own
 * values, and is then forgotten. */
static void infer_branch(rg_graph *branch, rg_arena *scratch)
{
    size_t learned = rg_dims_learned_count(branch->model->dims);
    infer_rounds(branch, scratch);
    rg_dims_forget_since(branch->model->dims, learned);
}

static void infer_deeply(rg_node *node, const rg_graph *teacher, rg_arena *scratch)
{
    bool has_branches = always_runs(node) && rg_node_is(node, "If");
    for (size_t i = 0; i < node->subgraphs.count; i++)
        (has_branches ? infer_branch : infer_body)(node->subgraphs.items[i], scratch);

    rg_error ignored;
    rg_arena *arena = rg_arena_child(scratch);
    infer_node(node, teacher, arena, &ignored);
    rg_arena_free(arena);
}

void rg_node_infer_deeply(rg_node *node, rg_arena *scratch)
{
    infer_deeply(node, NULL, scratch);
}

void rg_model_infer_rounds(rg_model *model)
{
    infer_rounds(model->graph, model->arena);
}

void rg_model_infer(rg_model *model)
{
    const rg_values *inputs = &model->graph->inputs;
    bool is_from_scratch = inputs->count && !inputs->items[0]->fact.type.kind;
    rg_model_infer_rounds(model);
    if (is_from_scratch)
        rg_model_rule_out_empty_axes(model);
}

static void forget_varying_ranks(void *context, rg_node *node)
{
    (void)context;
    for (size_t i = 0; i < node->subgraphs.count; i++)
        for (size_t j = 0; j < node->subgraphs.items[i]->inputs.count; j++)
            node->subgraphs.items[i]->inputs.items[j]->varies_in_rank = false;
}

void rg_model_forget(rg_model *model)
{
    rg_dims_forget(model->dims);
    forget_graph(model->graph);
    rg_graph_walk(model->graph, forget_varying_ranks, NULL);
}
