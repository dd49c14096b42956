#include "engine/analysis/branches.h"

#include "ops/infer.h"

/* How far past the If a failure is looked for, in nodes. */
enum { REACH = 256 };

static const rg_graph *branch_of(const rg_node *node, bool condition)
{
    return rg_node_attr(node, condition ? "then_branch" : "else_branch")->graph;
}

const rg_graph *rg_decided_branch(const rg_node *node)
{
    const rg_fact *condition = &rg_node_input(node, 0)->fact;
    if (rg_shape_static_count(condition->type.shape) != 1 || !condition->contents ||
        !rg_dim_is_number(condition->contents[0]))
        return NULL;
    return branch_of(node, condition->contents[0].number != 0);
}

/* ---- Supposing that a branch is taken ---- */

typedef struct displaced {
    rg_value *value;
    rg_fact fact;
} displaced;

typedef struct supposition {
    rg_arena *arena;
    RG_VEC(displaced) before;
    rg_map changed; /* values */
    int visited;
} supposition;

static void suppose(supposition *s, rg_value *value, rg_fact fact)
{
    if (!value || value->fact.constant)
        return;
    rg_vec_push(s->arena, &s->before, (displaced){value, value->fact});
    rg_map_put(&s->changed, RG_KEY(value), value);
    value->fact = fact;
}

static bool reads_supposed(supposition *s, const rg_node *node)
{
    rg_values reads = {0};
    rg_node_collect_reads(s->arena, node, &reads);
    for (size_t i = 0; i < reads.count; i++)
        if (rg_map_get(&s->changed, RG_KEY(reads.items[i])))
            return true;
    return false;
}

/* Whether runtimes refuse what inference does. onnxruntime's Gemm takes a vector too. */
static bool is_strict(const rg_infer *in)
{
    if (strstr(in->node->op_type, "Gemm") && rg_infer_shape(in, 0).rank == 1)
        return false;
    return rg_node_has(in->node, RG_HEAVY | RG_ELEMENTWISE) || rg_node_is(in->node, "Transpose");
}

/* Infers the nodes from `first` on anew, and tells whether one of them certainly fails. */
static bool fails_from(supposition *s, const rg_node *first)
{
    for (const rg_node *node = first; node && s->visited++ < REACH; node = node->next) {
        if (!node->op || node->is_invalid || !reads_supposed(s, node))
            continue;
        const rg_graph *taken = rg_node_is(node, "If") ? rg_decided_branch(node) : NULL;
        if (taken && fails_from(s, taken->first))
            return true;
        rg_error error;
        rg_infer in = rg_infer_begin(node, s->arena, &error);
        if (!rg_infer_run(&in))
            return error.fault == RG_FAULT_INVALID && is_strict(&in);
        for (int i = 0; i < node->output_count && !rg_infer_is_disputed(&in); i++)
            suppose(s, node->outputs[i], in.outputs[i]);
    }
    return false;
}

static const rg_fact *result_of(const rg_graph *branch, int index)
{
    static const rg_fact unknown;
    const rg_value *value = branch->outputs.items[index]->use.value;
    return value ? &value->fact : &unknown;
}

static bool leads_to_failure(rg_node *node, const rg_graph *branch, rg_arena *scratch)
{
    supposition s = {.arena = scratch, .changed = {scratch}};
    for (int i = 0; i < node->output_count; i++)
        suppose(&s, node->outputs[i], (rg_fact){.type = result_of(branch, i)->type});
    bool fails = fails_from(&s, node->next);
    for (size_t i = s.before.count; i-- > 0;)
        s.before.items[i].value->fact = s.before.items[i].fact;
    return fails;
}

static bool branches_differ_in_rank(const rg_node *node)
{
    for (int i = 0; i < node->output_count; i++) {
        rg_shape a = result_of(branch_of(node, true), i)->type.shape;
        rg_shape b = result_of(branch_of(node, false), i)->type.shape;
        if (rg_shape_has_rank(a) && rg_shape_has_rank(b) && a.rank != b.rank)
            return true;
    }
    return false;
}

const rg_graph *rg_viable_branch(rg_node *node, rg_arena *scratch)
{
    if (!branches_differ_in_rank(node))
        return NULL;
    bool then_fails = leads_to_failure(node, branch_of(node, true), scratch);
    bool else_fails = leads_to_failure(node, branch_of(node, false), scratch);
    return then_fails != else_fails ? branch_of(node, else_fails) : NULL;
}
