/* Constant folding.
 *
 * A node whose result would make the file larger stays, and is marked as foldable. A later node
 * that makes something small of it is then folded together with all that it depends on: its cone.
 * Evaluation is in the model's own types, so a folded value is what a run would have computed. */
#include "engine/passes/pass.h"
#include "engine/rewrite/cost.h"
#include "engine/rewrite/exactness.h"
#include "ops/eval.h"
#include "ops/interpreter/deferred.h"

enum {
    LARGEST_CONE = 256,         /* nodes */
    MOST_WORKSPACE = 256 << 20, /* bytes of a cone's intermediate results */
    NODE_BYTES = 64,            /* less than a node takes up in an exported file */
    MOST_SHARERS = 64,
};

/* ---- Values that inference has worked out ---- */

static bool has_known_elements(rg_arena *arena, const rg_fact *fact, rg_ints *elements)
{
    int64_t count = rg_shape_static_count(fact->type.shape);
    *elements = (rg_ints){0};
    if (fact->type.kind != RG_KIND_TENSOR || !rg_dtype_is_number(fact->type.dtype))
        return false;
    return count == 0 ||
           (fact->contents &&
            rg_shape_to_ints(arena, (rg_shape){(int)count, (rg_dim *)fact->contents}, elements));
}

static rg_value *inferred_constant(rg_editor *editor, const rg_value *value)
{
    rg_ints elements, dims;
    if (!value || !value->uses || value->is_pinned ||
        !has_known_elements(editor->scratch, &value->fact, &elements))
        return NULL;
    rg_shape_to_ints(editor->scratch, value->fact.type.shape, &dims);
    rg_tensor *tensor = rg_tensor_new(editor->model->arena, value->fact.type.dtype, dims);
    rg_store_ints(tensor, 0, 1, elements.count, elements.items);
    return rg_editor_constant(editor, tensor, NULL);
}

static bool fold_inferred(rg_editor *editor, rg_node *node)
{
    rg_value **constants = RG_NEW_ARRAY(editor->scratch, rg_value *, node->output_count);
    bool found = false;
    for (int i = 0; i < node->output_count; i++)
        found |= (constants[i] = inferred_constant(editor, node->outputs[i])) != NULL;
    if (found)
        rg_editor_replace_node(editor, node, constants);
    return found;
}

/* ---- Cones ---- */

typedef struct cone {
    rg_arena *arena;
    rg_nodes nodes;  /* in dependency order */
    rg_map seen;     /* nodes */
    rg_map computed; /* from values to their data */
} cone;

static bool can_evaluate(const rg_node *node)
{
    return node->op && node->op->eval && !node->is_disputed && !node->subgraphs.count &&
           rg_node_is_pure(node) && !rg_node_has(node, RG_QUANTIZATION);
}

static bool reads_constants(const rg_node *node, unsigned or_marked)
{
    for (int i = 0; i < node->input_count; i++) {
        const rg_value *input = node->inputs[i].value;
        if (input && !input->fact.constant &&
            !(input->producer && input->producer->marks & or_marked && !input->is_pinned))
            return false;
    }
    return true;
}

/* Recurses no deeper than a cone is large. */
static bool gather(cone *c, rg_node *node)
{
    if (rg_map_get(&c->seen, RG_KEY(node)))
        return true;
    rg_map_put(&c->seen, RG_KEY(node), node);
    if (c->seen.count > LARGEST_CONE || !reads_constants(node, RG_MARK_FOLDABLE))
        return false;
    for (int i = 0; i < node->input_count; i++) {
        const rg_value *input = node->inputs[i].value;
        if (input && !input->fact.constant && !gather(c, input->producer))
            return false;
    }
    rg_vec_push(c->arena, &c->nodes, node);
    return true;
}

/* The bytes of a node's tensors, or -1 unless all have a static size. */
static int64_t output_bytes(const rg_node *node)
{
    int64_t total = 0;
    for (int i = 0; i < node->output_count; i++) {
        int64_t bytes = node->outputs[i] ? rg_value_bytes(node->outputs[i]) : 0;
        if (bytes < 0 || !rg_checked_add(total, bytes, &total))
            return -1;
    }
    return total;
}

/* A size that only the data tells, as NonZero's, is bounded when the data is in the file. */
static bool is_bounded_by_inputs(const rg_node *node)
{
    for (int i = 0; i < node->output_count; i++) {
        const rg_value *output = node->outputs[i];
        if (output && output->fact.type.kind == RG_KIND_TENSOR &&
            rg_shape_is_static(output->fact.type.shape) && rg_value_bytes(output) < 0)
            return false;
    }
    return reads_constants(node, 0);
}

static bool fits_workspace(const cone *c)
{
    int64_t left = MOST_WORKSPACE;
    for (size_t i = 0; i < c->nodes.count; i++) {
        int64_t bytes = output_bytes(c->nodes.items[i]);
        if (bytes < 0 && !is_bounded_by_inputs(c->nodes.items[i]))
            return false;
        left -= i + 1 < c->nodes.count ? rg_max(bytes, 0) : 0;
        if (left < 0)
            return false;
    }
    return true;
}

/* ---- The size guard ---- */

/* Whether all readers of a weight can be folded, and make no more of it than it is: no one of them
 * frees it, but together they do. */
static bool is_shared_out(const rg_value *weight)
{
    int64_t left = weight && weight->fact.constant ? rg_value_bytes(weight) : -1;
    if (left < 0 || weight->use_count > MOST_SHARERS)
        return false;
    RG_EACH_USE (use, weight) {
        if (!use->user || !can_evaluate(use->user) || !reads_constants(use->user, 0))
            return false;
        int64_t bytes = output_bytes(use->user);
        if (bytes < 0 || bytes > left)
            return false;
        left -= bytes;
    }
    return true;
}

/* By the sizes in `results` if it is given, and otherwise by those that were inferred. */
static bool stays_small(rg_editor *editor, rg_node *node, const rg_datum *results, int64_t limit)
{
    rg_draft draft = rg_draft_begin(editor->scratch, node->graph);
    rg_values from = {0};
    for (int i = 0; i < node->output_count; i++) {
        rg_value *output = node->outputs[i];
        if (!output || !rg_value_is_needed(output))
            continue;
        if (output->fact.type.kind != RG_KIND_TENSOR || output->is_pinned)
            return false;
        rg_value *constant = RG_NEW(editor->scratch, rg_value);
        constant->graph = editor->model->graph;
        constant->fact.type =
            results ? rg_type_of_tensor(editor->scratch, results[i].tensor) : output->fact.type;
        if (!results && rg_value_bytes(constant) < 0)
            continue;
        rg_vec_push(editor->scratch, &from, output);
        rg_vec_push(editor->scratch, &draft.constants, constant);
    }
    rg_cost cost = rg_cost_of(&draft, &from, &draft.constants);
    return cost.bytes + cost.nodes * NODE_BYTES <= limit || is_shared_out(rg_node_input(node, 0));
}

/* ---- Evaluating ---- */

static rg_datum *evaluate_node(cone *c, const rg_node *node, rg_arena *results)
{
    rg_datum *inputs = RG_NEW_ARRAY(c->arena, rg_datum, node->input_count);
    rg_datum *outputs = RG_NEW_ARRAY(c->arena, rg_datum, node->output_count);
    for (int i = 0; i < node->input_count; i++) {
        const rg_value *input = node->inputs[i].value;
        if (input)
            inputs[i] = input->fact.constant ? rg_datum_of(input->fact.constant)
                                             : *(rg_datum *)rg_map_get(&c->computed, RG_KEY(input));
    }
    rg_error ignored;
    rg_eval_options options = {.only_agreed = true};
    bool done = rg_eval_node(node, inputs, outputs, options, results, &ignored);
    for (int i = 0; i < node->input_count; i++)
        if (inputs[i].tensor)
            rg_model_release(node->graph->model, inputs[i].tensor);
    if (!done)
        return NULL;
    for (int i = 0; i < node->output_count; i++)
        rg_map_put(&c->computed, RG_KEY(node->outputs[i]), &outputs[i]);
    return outputs;
}

static rg_datum *evaluate_cone(cone *c, const rg_node *tip, rg_arena *results)
{
    for (size_t i = 0; i + 1 < c->nodes.count; i++)
        if (!evaluate_node(c, c->nodes.items[i], c->arena))
            return NULL;
    return evaluate_node(c, tip, results);
}

/* Takes over `storage`, which holds the results. Each initializer needs storage of its own. */
static void replace_by_results(rg_editor *editor, rg_node *node, const rg_datum *results,
                               rg_arena *storage)
{
    rg_value **constants = RG_NEW_ARRAY(editor->scratch, rg_value *, node->output_count);
    bool copies = node->output_count > 1;
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i] || !node->outputs[i]->uses)
            continue;
        rg_arena *own = copies ? rg_arena_child(editor->model->arena) : storage;
        const rg_tensor *tensor = results[i].tensor;
        constants[i] =
            rg_editor_constant(editor, copies ? rg_tensor_copy(own, tensor) : tensor, own);
    }
    if (copies)
        rg_arena_free(storage);
    rg_editor_replace_node(editor, node, constants);
}

/* The results of the cone's tip, if every node of it can be deferred. */
static const rg_tensor **defer_cone(const cone *c)
{
    rg_map deferred = {.arena = c->arena};
    const rg_tensor **results = NULL;
    for (size_t at = 0; at < c->nodes.count; at++) {
        const rg_node *node = c->nodes.items[at];
        const rg_tensor **inputs = RG_NEW_ARRAY(c->arena, const rg_tensor *, node->input_count);
        for (int i = 0; i < node->input_count; i++) {
            const rg_value *input = node->inputs[i].value;
            if (input)
                inputs[i] = input->fact.constant ? input->fact.constant
                                                 : rg_map_get(&deferred, RG_KEY(input));
        }
        if (!(results = rg_defer_node(node, inputs, false, c->arena)))
            return NULL;
        for (int i = 0; i < node->output_count; i++)
            rg_map_put(&deferred, RG_KEY(node->outputs[i]), results[i]);
    }
    return results;
}

static bool fold_deferred(rg_editor *editor, rg_node *node, const cone *c)
{
    const rg_tensor **results = defer_cone(c);
    if (!results)
        return false;
    rg_value **constants = RG_NEW_ARRAY(editor->scratch, rg_value *, node->output_count);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]->uses)
            constants[i] = rg_editor_constant(editor, results[i], NULL);
    rg_editor_replace_node(editor, node, constants);
    return true;
}

static bool fold_cone(rg_editor *editor, rg_node *node, int64_t limit)
{
    cone c = {editor->scratch, .seen.arena = editor->scratch, .computed.arena = editor->scratch};
    if (!gather(&c, node) || !fits_workspace(&c))
        return false;
    node->marks |= RG_MARK_FOLDABLE;
    if (!stays_small(editor, node, NULL, limit))
        return false;
    if (fold_deferred(editor, node, &c))
        return true;

    rg_arena *storage = rg_arena_child(editor->model->arena);
    const rg_datum *results = evaluate_cone(&c, node, storage);
    if (!results || (output_bytes(node) < 0 && !stays_small(editor, node, results, limit))) {
        rg_arena_free(storage);
        return false;
    }
    replace_by_results(editor, node, results, storage);
    return true;
}

static bool is_exact_enough(const rg_editor *editor, const rg_node *node)
{
    bool must_be_exact = editor->sensitivity.exactness == RG_EXACT_EVERYWHERE;
    for (int i = 0; i < node->output_count; i++)
        must_be_exact |= rg_is_ahead_of_jump(&editor->sensitivity, node->outputs[i]);
    return !must_be_exact || rg_fold_is_exact(node);
}

static size_t fold(rg_editor *editor, rg_node *node)
{
    node->marks &= ~RG_MARK_FOLDABLE;
    if (node->is_invalid || !node->op || rg_node_is(node, "Constant") || rg_node_only_names(node) ||
        rg_node_is_unused(node))
        return 0;
    if (!is_exact_enough(editor, node))
        return fold_inferred(editor, node);
    if (rg_node_is(node, "Identity") && reads_constants(node, 0)) { /* without a copy */
        rg_editor_replace_node(editor, node, &(rg_value *){rg_node_input(node, 0)});
        return 1;
    }
    return fold_inferred(editor, node) ||
           (reads_constants(node, RG_MARK_FOLDABLE) && can_evaluate(node) &&
            fold_cone(editor, node, editor->growth_limit));
}

/* ---- Large folds ----
 * Those that are left in the end are made all together or not at all. With only some of them made,
 * a second run would make some more. */

typedef struct backlog {
    rg_arena *arena;
    int64_t largest; /* bytes of one node's results */
    rg_nodes tips;
    int64_t bytes;
} backlog;

static bool is_waiting(const backlog *b, const rg_node *node)
{
    return node && node->marks & RG_MARK_FOLDABLE && output_bytes(node) >= 0 &&
           output_bytes(node) <= b->largest;
}

/* A tip's result would stay in the file, as something reads it that would not be folded. */
static void note_tip(void *context, rg_node *node)
{
    backlog *b = context;
    bool is_tip = false;
    for (int i = 0; i < node->output_count && is_waiting(b, node); i++)
        for (const rg_use *use = node->outputs[i] ? node->outputs[i]->uses : NULL; use;
             use = use->next)
            is_tip |= !is_waiting(b, use->user);
    if (!is_tip)
        return;
    rg_vec_push(b->arena, &b->tips, node);
    b->bytes = rg_min(b->bytes + output_bytes(node), INT64_MAX / 2);
}

static size_t fold_backlog(rg_editor *editor)
{
    /* These folds raise the limit by a hundredth, which must not bring another within it. */
    int64_t limit = editor->file_growth_limit;
    backlog b = {.arena = editor->scratch, .largest = limit + limit / 50};
    rg_graph_walk(editor->model->graph, note_tip, &b);
    size_t folded = 0;
    for (size_t i = 0; i < b.tips.count && limit > 0 && b.bytes <= limit; i++) {
        rg_node *tip = b.tips.items[i];
        folded += tip->is_linked && !rg_editor_keeper(editor, tip) && fold_cone(editor, tip, limit);
    }
    rg_arena_clear(editor->scratch);
    return folded;
}

const rg_pass rg_fold_pass = {
    .name = "fold-constants",
    .doc = "Computes what depends on constants and known sizes alone, unless the file would grow.",
    .visit = fold,
    .settled = fold_backlog,
};
