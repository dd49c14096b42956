/* Replaces calls of the model's own functions by their bodies. A call stays if that would change
 * what an operator means, or take the model past a limit; so does the function that it calls. */
#include "engine/passes/pass.h"
#include "engine/passes/splice.h"
#include "ops/op.h"

enum { MOST_ADDED_NODES = 1000000, MOST_ADDED_NAME_BYTES = 256 << 20, DEEPEST_CALLS = 64 };

/* What a graph comes to once all its calls are expanded. */
typedef struct inlined_size {
    int64_t nodes;
    int64_t names, name_bytes;
    int nesting;
    bool is_blocked; /* by recursion, a limit, or an opset that differs from the model's */
} inlined_size;

typedef struct inliner {
    rg_editor *editor;
    rg_map extents; /* by function */
    int64_t allowance, name_allowance;
    size_t inlined;
} inliner;

static bool means_same_in_model(const rg_node *node)
{
    int64_t own = rg_graph_opset(node->graph, node->domain);
    int64_t outer = rg_opsets_version(&node->graph->model->opsets, node->domain);
    return node->callee || outer == own ||
           (node->schema && node->schema == rg_schema_find(node->domain, node->op_type, outer));
}

static void include(inlined_size *whole, inlined_size part, int deeper)
{
    whole->nodes = rg_min(whole->nodes + part.nodes, MOST_ADDED_NODES + 1);
    whole->names = rg_min(whole->names + part.names, MOST_ADDED_NAME_BYTES + 1);
    whole->name_bytes = rg_min(whole->name_bytes + part.name_bytes, MOST_ADDED_NAME_BYTES + 1);
    whole->nesting = (int)rg_max(whole->nesting, part.nesting + deeper);
    whole->is_blocked |= part.is_blocked;
}

static inlined_size measure_function(inliner *in, const rg_function *function, int depth);

static inlined_size measure_node(const rg_node *node)
{
    inlined_size own = {1, 1 + node->output_count, .is_blocked = !means_same_in_model(node)};
    /* The outputs of an unknown operator's subgraph keep their names, which the caller may have. */
    own.is_blocked |= node->subgraphs.count && *node->domain;
    own.name_bytes = node->name ? (int64_t)strlen(node->name) : 0;
    for (int i = 0; i < node->output_count; i++)
        own.name_bytes += node->outputs[i] ? (int64_t)strlen(node->outputs[i]->name) : 0;
    return own;
}

/* The call's label goes before every name. */
static inlined_size measure_call(inliner *in, const rg_node *call, int depth)
{
    inlined_size body = measure_function(in, call->callee, depth);
    body.name_bytes += body.names * (int64_t)strlen(rg_node_label(call));
    return body;
}

static inlined_size measure_graph(inliner *in, const rg_graph *graph, int depth)
{
    inlined_size whole = {0};
    RG_EACH_NODE (node, graph) {
        include(&whole, measure_node(node), 0);
        if (node->callee)
            include(&whole, measure_call(in, node, depth + 1), 0);
        for (size_t i = 0; i < node->subgraphs.count; i++)
            include(&whole, measure_graph(in, node->subgraphs.items[i], depth + 1), 1);
    }
    return whole;
}

static inlined_size measure_function(inliner *in, const rg_function *function, int depth)
{
    inlined_size *known = rg_map_get(&in->extents, RG_KEY(function));
    if (known)
        return *known;
    known = RG_NEW(in->extents.arena, inlined_size);
    known->is_blocked = true; /* which is what a recursive call finds */
    rg_map_put(&in->extents, RG_KEY(function), known);
    for (size_t i = 0; i < function->opsets.count; i++) /* the first to ask decides a version */
        rg_model_import(in->editor->model, function->opsets.items[i].domain,
                        function->opsets.items[i].version);
    if (depth <= DEEPEST_CALLS)
        *known = measure_graph(in, function->body, depth);
    return *known;
}

static bool fits_signature(const rg_node *call)
{
    const rg_graph *body = call->callee->body;
    if ((size_t)call->input_count > body->inputs.count ||
        (size_t)call->output_count > body->outputs.count || call->subgraphs.count)
        return false;
    for (int i = 0; i < call->output_count; i++)
        for (size_t j = 0; j < body->inputs.count; j++)
            if (body->outputs.items[i]->use.value == body->inputs.items[j] &&
                !rg_node_input(call, (int)j))
                return false;
    return true;
}

/* Names say which call a node came from. Declared types were those of some one call, if any. */
static void localize(rg_arena *arena, const char *prefix, rg_node *node)
{
    if (node->name && *node->name)
        node->name = rg_sprintf(arena, "%s/%s", prefix, node->name);
    for (int i = 0; i < node->output_count; i++) {
        rg_value *output = node->outputs[i];
        if (!output)
            continue;
        output->name = rg_sprintf(arena, "%s/%s", prefix, output->name);
        output->declared = (rg_type){0};
        output->origin = NULL;
    }
}

/* Returns the node from which to go on: the first of the body, which may be a call itself. */
static rg_node *expand(inliner *in, rg_node *call)
{
    rg_model *model = in->editor->model;
    const rg_function *function = call->callee;
    rg_cloner cloner = {.values.arena = in->editor->scratch, .call = call};
    for (size_t i = 0; i < function->body->inputs.count; i++)
        rg_cloner_map(&cloner, function->body->inputs.items[i], rg_node_input(call, (int)i));
    rg_nodes added = rg_splice_body(in->editor, &cloner, function->body, call);
    for (size_t i = 0; i < added.count; i++) {
        localize(model->arena, rg_node_label(call), added.items[i]);
        in->name_allowance -= measure_node(added.items[i]).name_bytes;
    }
    rg_node *resume = added.count ? added.items[0] : call->next;
    rg_splice_outputs(in->editor, &cloner, function->body, call);

    in->allowance -= (int64_t)added.count;
    in->inlined++;
    rg_arena_clear(in->editor->scratch);
    return resume;
}

static bool may_expand(inliner *in, const rg_node *call, int nesting)
{
    inlined_size size = measure_call(in, call, 0);
    return !size.is_blocked && size.nodes <= in->allowance &&
           size.name_bytes <= in->name_allowance && nesting + size.nesting < RG_MAX_NESTING &&
           fits_signature(call) && !rg_node_is_unused(call);
}

static void inline_graph(inliner *in, const rg_graph *graph, int nesting)
{
    for (rg_node *node = graph->first; node;) {
        if (node->is_linked && node->callee && may_expand(in, node, nesting)) {
            node = expand(in, node);
            continue;
        }
        for (size_t i = 0; i < node->subgraphs.count; i++)
            inline_graph(in, node->subgraphs.items[i], nesting + 1);
        node = node->next;
    }
}

static size_t inline_all(rg_editor *editor)
{
    inliner in = {editor, {.arena = editor->arena}, MOST_ADDED_NODES, MOST_ADDED_NAME_BYTES};
    if (editor->model->functions.count)
        inline_graph(&in, editor->model->graph, 0);
    return in.inlined;
}

/* ---- Functions that nothing calls ---- */

typedef struct callees {
    rg_map reached;
    RG_VEC(const rg_function *) pending;
} callees;

static void note_callee(void *context, rg_node *node)
{
    callees *c = context;
    if (!node->callee || rg_map_get(&c->reached, RG_KEY(node->callee)))
        return;
    rg_map_put(&c->reached, RG_KEY(node->callee), node->callee);
    rg_vec_push(c->reached.arena, &c->pending, node->callee);
}

static bool is_reached(void *context, const rg_function *function)
{
    return rg_map_get(context, RG_KEY(function)) != NULL;
}

static size_t remove_uncalled(rg_editor *editor)
{
    callees c = {.reached.arena = editor->scratch};
    size_t before = editor->model->functions.count;
    rg_graph_walk(editor->model->graph, note_callee, &c);
    while (c.pending.count)
        rg_graph_walk(rg_vec_pop(&c.pending)->body, note_callee, &c);
    rg_model_keep_functions(editor->model, is_reached, &c.reached);
    return before - editor->model->functions.count;
}

/* What was inlined goes at once, so that raising the opset need not carry it over. */
static size_t inline_and_remove(rg_editor *editor)
{
    size_t inlined = inline_all(editor);
    return inlined + remove_uncalled(editor);
}

const rg_pass rg_inline_pass = {
    .name = "inline-functions",
    .doc = "Replaces calls of the model's functions by their bodies, and drops uncalled functions.",
    .start = inline_and_remove,
    .finish = remove_uncalled,
};
