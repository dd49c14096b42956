#include "engine/lower_opset.h"

#include "engine/host.h"
#include "engine/passes/carry_down.h"
#include "engine/passes/pass.h"
#include "engine/passes/respelling.h"
#include "engine/rewrite/apply.h"
#include "ir/sort.h"
#include "ops/propagate.h"

/* A rule may emit what another must spell out in turn, but not without end. */
enum { MOST_ROUNDS = 8 };

/* Each keeps closer to the node's own form than the next. */
static const char *const PACKS[] = {"older-opsets", "primitive-math"};

typedef struct opset_lowering {
    rg_editor *editor;
    rg_selection *selection;
    rg_tally *tallies;
    size_t entry; /* of the pass, which is credited with what the packs do */
    int64_t opset;
    rg_ruleset *packs; /* loaded when first needed */
    rg_judge judge;
    rg_error *error;
    bool has_failed;
} opset_lowering;

/* ---- Spelling out ---- */

static bool try_case(opset_lowering *l, const rg_clause *clause, size_t entry, rg_node *node)
{
    const rg_rule *rule = clause->rule;
    rg_journal_next_by(l->editor->journal, entry);
    bool fired = rule->phase == RG_PHASE_LOWER && !rule->warning && !rule->keeping &&
                 rg_try_case(l->editor, clause, node, RG_APPLY_COMMIT, &(rg_budget){0});
    l->tallies[entry].fired += fired;
    return fired;
}

static bool try_chosen_rules(opset_lowering *l, rg_node *node)
{
    const rg_candidates *candidates = rg_selection_candidates(l->selection, node);
    for (size_t i = 0; i < candidates->count; i++)
        if (try_case(l, candidates->items[i].clause, candidates->items[i].entry, node))
            return true;
    return false;
}

static bool load_packs(opset_lowering *l)
{
    l->packs = rg_ruleset_create(l->editor->arena, rg_engine_host(), RG_NO_BUILTIN_RULES, l->error);
    for (size_t i = 0; l->packs && i < RG_COUNT(PACKS); i++)
        if (!rg_ruleset_add_pack(l->packs, PACKS[i], l->error))
            return false;
    return l->packs != NULL;
}

static bool judge_as_pass(void *context, const rg_rewrite *rewrite)
{
    const rg_judge *judge = context;
    rg_rewrite renamed = *rewrite;
    renamed.rule = rg_lower_opset_pass.name;
    return !judge->accepts || judge->accepts(judge->context, &renamed);
}

/* The caller's rule set lacks these rules, so neither its judge nor its watcher hears their names.
 */
static void try_packs(opset_lowering *l, rg_node *node)
{
    l->has_failed = l->has_failed || (!l->packs && !load_packs(l));
    const struct rg_watcher *watcher = l->editor->watcher;
    l->editor->watcher = NULL;
    l->editor->judge = (rg_judge){judge_as_pass, &l->judge};
    bool fired = l->has_failed;
    for (size_t i = 0; !fired && i < l->packs->rules.count; i++) {
        const rg_clauses *cases = &l->packs->rules.items[i]->cases;
        for (size_t j = 0; !fired && j < cases->count; j++)
            fired = try_case(l, cases->items[j], l->entry, node);
    }
    l->editor->watcher = watcher;
    l->editor->judge = l->judge;
}

static void list_node(void *nodes, rg_node *node)
{
    rg_vec_push(node->graph->model->arena, (rg_nodes *)nodes, node);
}

/* A rewrite may remove any node before it, so the list is made beforehand. */
static rg_nodes nodes_of(const rg_graph *graph)
{
    rg_nodes nodes = {0};
    rg_graph_walk(graph, list_node, &nodes);
    return nodes;
}

static bool infer_anew(const opset_lowering *l)
{
    rg_model *model = l->editor->model;
    if (!rg_graph_sort(model->graph, l->error))
        return false;
    rg_model_forget(model);
    rg_model_infer(model);
    return true;
}

static bool spell_out(opset_lowering *l)
{
    size_t changes = SIZE_MAX;
    for (int round = 0; round < MOST_ROUNDS && changes != l->editor->changes; round++) {
        changes = l->editor->changes;
        rg_nodes nodes = nodes_of(l->editor->model->graph);
        for (size_t i = 0; i < nodes.count; i++) {
            rg_node *node = nodes.items[i];
            if (node->is_linked && !rg_can_carry_down(l->editor, node, l->opset, &(rg_error){0}) &&
                !try_chosen_rules(l, node))
                try_packs(l, node);
            rg_arena_clear(l->editor->scratch);
        }
        if (l->has_failed || !infer_anew(l))
            return false;
    }
    return true;
}

/* ---- Carrying down ---- */

static bool carry_scope(opset_lowering *l, const rg_graph *graph, rg_opsets *opsets)
{
    if (rg_opsets_version(opsets, "") > l->opset)
        rg_opsets_set_standard(opsets, l->opset);
    rg_nodes nodes = nodes_of(graph);
    for (size_t i = 0; i < nodes.count; i++) {
        rg_node *node = nodes.items[i];
        if (!node->is_linked)
            continue;
        rg_journal_next_by(l->editor->journal, l->entry);
        rg_carried carried = rg_carry_down(l->editor, node, l->error);
        if (carried == RG_NOT_CARRIED)
            return rg_fail_within(l->error, "%s '%s' cannot be lowered to opset %lld",
                                  node->op_type, rg_escape(l->editor->scratch, rg_node_label(node)),
                                  (long long)l->opset);
        l->tallies[l->entry].fired += carried == RG_CARRIED_ANEW;
        rg_arena_clear(l->editor->scratch);
    }
    return true;
}

/* ---- The IR version ---- */

static bool has_old_type(const rg_value *value)
{
    rg_type type = value->fact.type;
    return type.dtype <= RG_BF16 && type.kind != RG_KIND_OTHER &&
           type.kind != RG_KIND_OPTIONAL_TENSOR && type.kind != RG_KIND_OPTIONAL_SEQUENCE;
}

static bool has_old_types(const rg_graph *graph)
{
    bool are_old = true;
    for (size_t i = 0; i < graph->inputs.count; i++)
        are_old &= has_old_type(graph->inputs.items[i]);
    for (size_t i = 0; i < graph->initializers.count; i++)
        are_old &= has_old_type(graph->initializers.items[i]);
    RG_EACH_NODE (node, graph) {
        for (int i = 0; i < node->output_count; i++)
            are_old &= !node->outputs[i] || has_old_type(node->outputs[i]);
        for (size_t i = 0; i < node->subgraphs.count; i++)
            are_old &= has_old_types(node->subgraphs.items[i]);
    }
    return are_old;
}

/* A tool that stops at an opset also refuses the IR versions that came after it. */
static void lower_ir_version(rg_model *model, int64_t opset)
{
    enum { IR_VERSION_OF_OLDEST = 6 };
    static const int first_opsets[] = {12, 15, 19, 21, 23, 24, 25}; /* of the later versions */
    int64_t version = IR_VERSION_OF_OLDEST;
    for (size_t i = 0; i < RG_COUNT(first_opsets); i++)
        version += opset >= first_opsets[i];
    if (model->functions.count == 0 && has_old_types(model->graph))
        model->ir_version = rg_min(model->ir_version, version);
}

static bool lower(opset_lowering *l)
{
    rg_model *model = l->editor->model;
    if (!infer_anew(l) || !spell_out(l) || !carry_scope(l, model->graph, &model->opsets))
        return false;
    for (size_t i = 0; i < model->functions.count; i++)
        if (!carry_scope(l, model->functions.items[i]->body, &model->functions.items[i]->opsets))
            return false;
    rg_graph_compact(model->graph);
    lower_ir_version(model, l->opset);
    rg_model_bind(model);
    l->editor->changes++;
    return rg_graph_sort(model->graph, l->error);
}

bool rg_lower_opset(rg_editor *editor, rg_selection *selection, rg_tally *tallies, int64_t opset,
                    rg_error *error)
{
    opset_lowering l = {.editor = editor,
                        .selection = selection,
                        .tallies = tallies,
                        .entry = rg_pass_entry(&rg_lower_opset_pass),
                        .opset = opset,
                        .judge = editor->judge,
                        .error = error};

    /* The older opset leaves no choice, whatever the constants that it takes. */
    int64_t growth_limit = editor->growth_limit;
    editor->growth_limit = INT64_MAX;
    bool done = lower(&l);
    editor->growth_limit = growth_limit;
    return done;
}
