#include "engine/passes/reorder.h"

#include "engine/match/draft.h"
#include "ops/axes.h"
#include "ops/propagate.h"

/* ---- Permutations ---- */

rg_ints rg_transpose_perm(rg_arena *arena, const rg_node *node)
{
    rg_ints perm;
    if (!node || !rg_node_is(node, "Transpose") || node->is_invalid || !node->outputs[0])
        return (rg_ints){0};
    rg_infer in = rg_infer_begin(node, arena, RG_NEW(arena, rg_error));
    bool is_known = rg_infer_ints(&in, "perm", &perm) &&
                    perm.count == rg_infer_shape(&in, 0).rank &&
                    rg_infer_axes(&in, perm, perm.count, &perm);
    return is_known ? perm : (rg_ints){0};
}

rg_ints rg_perm_inverse(rg_arena *arena, rg_ints perm)
{
    int64_t *places = RG_NEW_ARRAY(arena, int64_t, perm.count);
    for (int i = 0; i < perm.count; i++)
        places[perm.items[i]] = i;
    return (rg_ints){places, perm.count};
}

static bool keeps_last(rg_ints perm, int count)
{
    for (int i = (int)rg_max(perm.count - count, 0); i < perm.count; i++)
        if (perm.items[i] != i)
            return false;
    return true;
}

bool rg_perm_is_identity(rg_ints perm)
{
    return keeps_last(perm, perm.count);
}

/* The items of `list` at the places `at`, in each run of that length. */
static rg_ints gather(rg_arena *arena, rg_ints list, rg_ints at, int runs)
{
    int64_t *items = RG_NEW_ARRAY(arena, int64_t, (size_t)runs * (size_t)at.count);
    for (int i = 0; i < runs * at.count; i++)
        items[i] = list.items[i - i % at.count + at.items[i % at.count]];
    return (rg_ints){items, runs * at.count};
}

/* The permutation once some axes of its result are gone. */
static rg_ints without_axes(rg_arena *arena, rg_ints perm, rg_ints gone)
{
    int64_t *items = RG_NEW_ARRAY(arena, int64_t, perm.count);
    int count = 0;
    for (int i = 0; i < perm.count; i++) {
        int64_t axis = perm.items[i];
        bool stays = true;
        for (int j = 0; j < gone.count; j++) {
            stays &= gone.items[j] != i;
            axis -= perm.items[gone.items[j]] < perm.items[i];
        }
        if (stays)
            items[count++] = axis;
    }
    return (rg_ints){items, count};
}

/* ---- Planning ---- */

/* Whether the operand broadcasts alike in either order. */
static bool is_indifferent(const rg_value *operand, rg_ints perm)
{
    rg_shape shape = operand->fact.type.shape;
    return rg_shape_static_count(shape) == 1 || keeps_last(perm, shape.rank);
}

/* A constant is rewritten, which must not leave two large copies of it. */
static bool can_move(const rg_value *operand, rg_ints perm)
{
    enum { MOST_COPIED = 1024 };
    const rg_tensor *constant = operand->fact.constant;
    return constant ? rg_dtype_bits(constant->dtype) >= 8 &&
                          (operand->use_count == 1 || constant->count <= MOST_COPIED)
                    : operand->fact.type.shape.rank == perm.count;
}

static bool plan_operands(rg_reordering *plan, int count)
{
    int widest = 0;
    for (int i = 0; i < count && i < plan->node->input_count; i++) {
        const rg_value *operand = plan->node->inputs[i].value;
        if (!operand)
            continue;
        if (!rg_shape_has_rank(operand->fact.type.shape))
            return false;
        widest = (int)rg_max(widest, operand->fact.type.shape.rank);
        plan->is_moved[i] = !is_indifferent(operand, plan->perm);
        if (plan->is_moved[i] && !can_move(operand, plan->perm))
            return false;
    }
    return widest == plan->perm.count;
}

static void add_parameter(rg_reordering *plan, const char *name, rg_ints ints)
{
    plan->parameters[plan->parameter_count++] = (rg_attr){name, RG_ATTR_INTS, .ints = ints};
}

static bool plan_parameters(rg_reordering *plan, rg_infer *in, rg_axes axes)
{
    rg_ints perm = plan->perm, named = {0}, listed;
    if (axes.naming) {
        if (!rg_infer_ints(in, axes.naming, &named) || named.count == 0 ||
            !rg_infer_axes(in, named, perm.count, &named))
            return false;
        add_parameter(plan, axes.naming, gather(in->arena, perm, named, 1));
    }
    if (axes.listing) {
        if (!rg_infer_ints(in, axes.listing, &listed) || listed.count % perm.count != 0)
            return false;
        add_parameter(
            plan, axes.listing,
            gather(in->arena, listed, rg_perm_inverse(in->arena, perm), listed.count / perm.count));
    }
    const rg_value *result = rg_node_output(plan->node, 0);
    if (!result || !rg_shape_has_rank(result->fact.type.shape))
        return false;
    int rank = result->fact.type.shape.rank;
    plan->residual = rank < perm.count ? without_axes(in->arena, perm, named) : perm;
    return plan->residual.count == rank;
}

rg_reordering *rg_plan_reordering(rg_editor *editor, rg_node *node, rg_ints perm)
{
    rg_arena *arena = editor->scratch;
    if (!node->op || node->is_invalid || node->is_disputed)
        return NULL;
    rg_infer in = rg_infer_begin(node, arena, RG_NEW(arena, rg_error));
    rg_axes axes;
    if (!rg_infer_axes_use(&in, &axes) || !keeps_last(perm, axes.fixed))
        return NULL;
    rg_reordering *plan = RG_NEW(arena, rg_reordering);
    *plan = (rg_reordering){
        .node = node, .perm = perm, .is_moved = RG_NEW_ARRAY(arena, bool, node->input_count)};
    return plan_operands(plan, axes.operands) && plan_parameters(plan, &in, axes) ? plan : NULL;
}

/* ---- Building ---- */

static void add_node(rg_draft *draft, rg_node *node)
{
    node->marks = RG_MARK_DRAFTED;
    rg_node_bind(node);
    rg_node_infer(node, draft->arena, &(rg_error){0});
    rg_vec_push(draft->arena, &draft->nodes, node);
}

static void set_ints(rg_node *node, const char *name, rg_ints ints)
{
    ints.items = RG_COPY_ARRAY(node->graph->model->arena, int64_t, ints.items, ints.count);
    rg_node_set_attr(node, (rg_attr){name, RG_ATTR_INTS, .ints = ints});
}

static rg_value *transposed(rg_draft *draft, rg_value *value, rg_ints perm)
{
    if (rg_perm_is_identity(perm))
        return value;
    rg_node *node = rg_node_new(draft->graph, "", "Transpose", 1, 1);
    rg_node_set_input(node, 0, value);
    rg_node_add_output(node, 0, NULL);
    set_ints(node, "perm", perm);
    add_node(draft, node);
    return node->outputs[0];
}

/* A constant first gets all the axes. One that varies along a single axis needs only new sizes, and
 * the Transpose of any other is left to folding. */
static rg_value *moved_operand(rg_draft *draft, rg_value *operand, rg_ints perm)
{
    const rg_tensor *constant = operand->fact.constant;
    if (!constant)
        return transposed(draft, operand, perm);
    int64_t *sizes = RG_NEW_ARRAY(draft->arena, int64_t, perm.count);
    int long_axes = 0;
    for (int i = 0, own = constant->rank - perm.count; i < perm.count; i++, own++) {
        sizes[i] = own < 0 ? 1 : constant->dims[own];
        long_axes += sizes[i] != 1;
    }
    rg_ints dims = {sizes, perm.count};
    if (long_axes == 1)
        dims = gather(draft->arena, dims, perm, 1);
    if (long_axes == 1 || constant->rank < perm.count)
        operand = rg_draft_constant(draft, rg_tensor_view(draft->arena, constant, dims));
    return long_axes == 1 ? operand : transposed(draft, operand, perm);
}

/* A list in the type and the rank that the input at `index` has, or would have. */
static rg_value *list_input(rg_draft *draft, const rg_node *node, int index, rg_ints ints)
{
    int group = rg_schema_input(node->schema, index)->group;
    rg_dtype dtype = RG_I64;
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value && group >= 0 && rg_schema_input(node->schema, i)->group == group)
            dtype = node->inputs[i].value->fact.type.dtype;
    const rg_tensor *list = rg_tensor_from_ints(draft->arena, dtype, ints);
    const rg_value *old = rg_node_input(node, index);
    bool is_scalar = old && old->fact.type.shape.rank == 0;
    return rg_draft_constant(draft,
                             is_scalar ? rg_tensor_view(draft->arena, list, (rg_ints){0}) : list);
}

static void set_parameter(rg_draft *draft, const rg_node *old, rg_node *node, rg_attr parameter)
{
    int index = rg_schema_input_index(old->schema, parameter.name);
    if (index >= 0)
        rg_node_set_input(node, index, list_input(draft, old, index, parameter.ints));
    else if (rg_schema_attr(old->schema, parameter.name)->fallback.kind == RG_ATTR_INT)
        rg_node_set_attr(node,
                         (rg_attr){parameter.name, RG_ATTR_INT, .i = parameter.ints.items[0]});
    else
        set_ints(node, parameter.name, parameter.ints);
}

static rg_node *reordered_node(rg_draft *draft, const rg_reordering *plan)
{
    const rg_node *old = plan->node;
    int input_count = old->input_count;
    for (int i = 0; i < plan->parameter_count; i++)
        input_count = (int)rg_max(input_count,
                                  rg_schema_input_index(old->schema, plan->parameters[i].name) + 1);
    rg_node *node =
        rg_node_new(old->graph, old->domain, old->op_type, input_count, old->output_count);
    node->name = old->name;
    node->origin = old->origin;
    rg_ints inverse = rg_perm_inverse(draft->arena, plan->perm);
    for (int i = 0; i < old->input_count; i++) {
        rg_value *input = old->inputs[i].value;
        rg_node_set_input(node, i,
                          plan->is_moved[i] ? moved_operand(draft, input, inverse) : input);
    }
    for (size_t i = 0; i < old->attrs.count; i++)
        rg_node_set_attr(node, old->attrs.items[i]);
    for (int i = 0; i < plan->parameter_count; i++)
        set_parameter(draft, old, node, plan->parameters[i]);
    for (int i = 0; i < old->output_count; i++)
        if (old->outputs[i])
            rg_node_add_output(node, i, NULL);
    add_node(draft, node);
    return node;
}

/* ---- Committing ---- */

/* What a Transpose of `source` by `perm` gives, from a node that is there already or a new one. */
static rg_value *shared_transpose(rg_editor *editor, rg_value *source, rg_ints perm, rg_node *self)
{
    RG_EACH_USE (use, source)
        if (use->user && use->user != self && use->user->graph == self->graph &&
            use->user->is_linked &&
            rg_ints_equal(rg_transpose_perm(editor->scratch, use->user), perm))
            return use->user->outputs[0];
    if (source == self->inputs[0].value)
        return self->outputs[0];
    rg_draft draft = rg_draft_begin(editor->scratch, self->graph);
    rg_value *result = transposed(&draft, source, perm);
    if (draft.nodes.count)
        rg_editor_insert(editor, result->producer, self);
    return result;
}

/* Merges a Transpose with one before it, and with an equal one beside it. */
static void merge_transpose(rg_editor *editor, rg_node *node)
{
    rg_ints perm = node->is_linked ? rg_transpose_perm(editor->scratch, node) : (rg_ints){0};
    if (perm.count == 0 || rg_editor_keeper(editor, node))
        return;
    rg_value *source = node->inputs[0].value;
    rg_ints before = rg_transpose_perm(editor->scratch, source->producer);
    if (before.count) {
        perm = gather(editor->scratch, before, perm, 1);
        source = source->producer->inputs[0].value;
    }
    rg_value *merged = shared_transpose(editor, source, perm, node);
    if (merged == node->outputs[0])
        return;
    rg_editor_replace(editor, node->outputs[0], merged);
    rg_editor_collect(editor, node);
}

static void commit(rg_editor *editor, rg_draft *draft, const rg_rewrite *rewrite)
{
    rg_nodes around = {0};
    rg_draft_keep_constants(draft, &rewrite->to);
    for (size_t i = 0; i < draft->nodes.count; i++) {
        rg_editor_insert(editor, draft->nodes.items[i], rewrite->root);
        rg_vec_push(editor->scratch, &around, draft->nodes.items[i]);
    }
    for (size_t i = 0; i < rewrite->from.count; i++) {
        RG_EACH_USE (use, rewrite->from.items[i])
            if (use->user)
                rg_vec_push(editor->scratch, &around, use->user);
        rg_editor_replace(editor, rewrite->from.items[i], rewrite->to.items[i]);
    }
    rg_editor_collect(editor, rewrite->root);
    for (size_t i = 0; i < around.count; i++)
        merge_transpose(editor, around.items[i]);
    rg_journal_next(editor->journal);
}

static bool redo(rg_editor *editor, rg_node *root, const void *first)
{
    const rg_reordering *plan =
        rg_plan_reordering(editor, root, ((const rg_reordering *)first)->perm);
    return plan && rg_reorder(editor, plan);
}

bool rg_reorder(rg_editor *editor, const rg_reordering *plan)
{
    rg_arena *arena = editor->scratch;
    rg_node *old = plan->node;
    rg_draft draft = rg_draft_begin(arena, old->graph);
    rg_rewrite rewrite = {
        .rule = plan->pass, .root = old, .target = editor->target, .redo = redo, .plan = plan};
    const rg_node *node = reordered_node(&draft, plan);
    for (int i = 0; i < old->output_count; i++)
        if (old->outputs[i] && rg_value_is_needed(old->outputs[i])) {
            rg_vec_push(arena, &rewrite.from, old->outputs[i]);
            rg_vec_push(arena, &rewrite.to, transposed(&draft, node->outputs[i], plan->residual));
        }
    rg_vec_push(arena, &rewrite.matched, old);
    rewrite.added = draft.nodes;
    bool is_accepted =
        !editor->judge.accepts || editor->judge.accepts(editor->judge.context, &rewrite);
    if (is_accepted)
        commit(editor, &draft, &rewrite);
    else
        rg_draft_discard(&draft);
    return is_accepted;
}
