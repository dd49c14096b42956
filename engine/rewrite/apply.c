#include "engine/rewrite/apply.h"

#include "engine/match/builtins/builtins.h"
#include "engine/match/evaluate.h"
#include "engine/match/match.h"
#include "engine/match/prefilter.h"
#include "engine/rewrite/cost.h"
#include "engine/rewrite/exactness.h"
#include "engine/rewrite/keep_lowered.h"
#include "engine/rewrite/saving.h"
#include "ops/op.h"

typedef struct transaction {
    rg_editor *editor;
    rg_apply_mode mode;
    rg_budget *budget;
    bool passed_prefilter;
    rg_values from, to;
    bool spends_fuel;
} transaction;

#define DECLINE(attempt, kind, ...) \
    rg_attempt_decline(attempt, kind, rg_expr_last((attempt)->clause->result), __VA_ARGS__)

static bool can_stand_for(rg_attempt *attempt, const rg_value *before, const rg_value *after)
{
    rg_type a = before->fact.type, b = after->fact.type;
    bool differs = (a.kind && b.kind && a.kind != b.kind) ||
                   (a.dtype && b.dtype && a.dtype != b.dtype) ||
                   rg_shape_differs(attempt->dims, a.shape, b.shape);
    return !differs ||
           DECLINE(attempt, RG_MISS_EMIT, "it gives %s in place of %s",
                   rg_type_string(attempt->arena, b), rg_type_string(attempt->arena, a));
}

static bool build(rg_attempt *attempt, const rg_scope *matched, transaction *t)
{
    /* The lines of `emit` assign names, and the match may yet be resumed. */
    rg_scope scope = {matched->clause, RG_COPY_ARRAY(attempt->arena, rg_object, matched->slots,
                                                     matched->clause->names.count)};
    rg_object result = rg_evaluate(attempt, &scope, scope.clause->result);
    rg_object results = t->from.count == 1 ? rg_object_of_list(&result, 1) : result;
    if (results.kind != RG_LIST || (size_t)results.count != t->from.count)
        return rg_attempt_miss(
            attempt,
            (rg_miss){RG_MISS_EMIT, NULL, rg_expr_last(scope.clause->result), &scope, result});
    t->to = (rg_values){0};
    for (int i = 0; i < results.count; i++) {
        const rg_value *before = t->from.items[i];
        rg_value *after = rg_draft_value(attempt->draft, results.items[i], before->fact.type.dtype);
        if (!after)
            return DECLINE(attempt, RG_MISS_EMIT, "it is not a tensor");
        if (!can_stand_for(attempt, before, after))
            return false;
        rg_vec_push(attempt->arena, &t->to, after);
    }
    return !rg_would_form_cycle(attempt->draft, &attempt->matched, &t->from, &t->to) ||
           DECLINE(attempt, RG_MISS_EMIT, "it would read the value that it replaces");
}

/* Why the rewrite has to keep every bit, or NULL. A backend needs its lowerings even so. */
static const char *need_for_exactness(const rg_attempt *attempt, const transaction *t)
{
    const rg_sensitivity *sensitivity = &t->editor->sensitivity;
    if (sensitivity->exactness == RG_EXACT_EVERYWHERE)
        return ", and only exact rewrites are allowed";
    if (attempt->clause->rule->phase == RG_PHASE_LOWER)
        return NULL;
    for (size_t i = 0; i < attempt->matched.count; i++)
        for (int j = 0; j < attempt->matched.items[i]->output_count; j++)
            if (rg_is_ahead_of_jump(sensitivity, attempt->matched.items[i]->outputs[j]))
                return " ahead of a jump, such as a Floor or a comparison";
    for (size_t i = 0; i < t->from.count; i++)
        if (rg_is_ahead_of_pole(sensitivity, t->from.items[i]))
            return " ahead of a Log, a root or a divisor";
    return NULL;
}

static bool is_exact_enough(rg_attempt *attempt, const transaction *t)
{
    const char *need = need_for_exactness(attempt, t);
    return !need || rg_rewrite_is_exact(attempt, &t->from, &t->to) ||
           DECLINE(attempt, RG_MISS_COST, "it may round differently%s", need);
}

static bool is_rebuilt(const rg_cost *cost, const rg_node *node)
{
    for (size_t i = 0; i < cost->coming.count; i++)
        if (rg_node_does_same(cost->coming.items[i], node))
            return true;
    return false;
}

/* A rule that recognizes a pattern does the fusing that the pattern was kept for. One that
 * economizes may give the same nodes less to do. */
static bool spares_kept(rg_attempt *attempt, const transaction *t, const rg_cost *cost)
{
    rg_phase phase = attempt->clause->rule->phase;
    if (phase == RG_PHASE_RECOGNIZE || phase == RG_PHASE_LOWER)
        return true;
    for (size_t i = 0; i < attempt->matched.count; i++) {
        const rg_node *node = attempt->matched.items[i];
        const rg_rule *keeper = rg_editor_keeper(t->editor, node);
        if (keeper && rg_map_get(&cost->removed, RG_KEY(node)) &&
            !(phase == RG_PHASE_ECONOMIZE && is_rebuilt(cost, node)))
            return DECLINE(attempt, RG_MISS_COST, "it would break up what %s keeps: %s",
                           keeper->name, keeper->keeping);
    }
    return true;
}

static bool keeps_lowered(rg_attempt *attempt, const transaction *t)
{
    if (!t->budget->lowerings || attempt->clause->rule->phase == RG_PHASE_LOWER)
        return true;
    const rg_rule *undone = rg_undone_lowering(attempt, t->budget->lowerings);
    return !undone || DECLINE(attempt, RG_MISS_COST, "it would undo %s", undone->name);
}

static bool decline_growth(rg_attempt *attempt, const rg_cost *cost)
{
    const char *cause = "";
    for (size_t i = 0; attempt->watcher && !*cause && i < attempt->matched.count; i++) {
        const rg_node *node = attempt->matched.items[i];
        if (!rg_map_get(&cost->removed, RG_KEY(node)))
            cause = rg_sprintf(attempt->arena, ", as %s '%s' is still read and so stays",
                               node->op_type, rg_escape(attempt->arena, rg_node_label(node)));
    }
    return DECLINE(attempt, RG_MISS_COST, "it would leave more %s%s; `enabling: true` allows that",
                   cost->heavy > 0 ? "products or convolutions" : "nodes", cause);
}

static bool is_cheap_enough(rg_attempt *attempt, const rg_cost *cost)
{
    const rg_rule *rule = attempt->clause->rule;
    bool must_save = rule->phase == RG_PHASE_ECONOMIZE;
    bool grows = cost->heavy > 0 || (cost->heavy == 0 && cost->nodes > 0);
    if (rule->is_enabling || rule->phase == RG_PHASE_LOWER || !(must_save || grows) ||
        rg_saves_time(&cost->going, &cost->coming, attempt->arena))
        return true;
    return must_save ? DECLINE(attempt, RG_MISS_COST, "it would not save time at every size")
                     : decline_growth(attempt, cost);
}

static bool pays(rg_attempt *attempt, transaction *t)
{
    rg_cost cost = rg_cost_of(attempt->draft, &t->from, &t->to);
    if (t->mode == RG_APPLY_REPLAY)
        return cost.bytes <= t->editor->growth_limit;
    if (cost.is_rebuild)
        return DECLINE(attempt, RG_MISS_COST, "it rebuilds what it matched");
    if (attempt->clause->rule->change)
        return t->editor->sensitivity.exactness != RG_EXACT_EVERYWHERE ||
               DECLINE(attempt, RG_MISS_COST,
                       "it changes values, and only exact rewrites are allowed");
    if (!keeps_lowered(attempt, t) || !spares_kept(attempt, t, &cost) ||
        !is_exact_enough(attempt, t))
        return false;
    if (cost.bytes > t->editor->growth_limit)
        return DECLINE(attempt, RG_MISS_COST, "it would add %lld bytes of weights",
                       (long long)cost.bytes);
    if (!is_cheap_enough(attempt, &cost))
        return false;

    t->spends_fuel = cost.heavy > 0 || cost.nodes > 0 || (cost.heavy == 0 && cost.nodes == 0);
    return true;
}

static bool passes_check(rg_attempt *attempt, transaction *t)
{
    if (attempt->assumes_finite && !rg_weights_are_finite(attempt))
        return DECLINE(attempt, RG_MISS_EMIT, "a weight before it holds a NaN or an infinity");
    if (!rg_draft_compute(attempt->draft, &t->to, attempt->ignored))
        return DECLINE(attempt, RG_MISS_EMIT, "%s", attempt->ignored->message);
    const rg_rule *rule = attempt->clause->rule;
    const rg_judge *judge = &t->editor->judge;
    rg_rewrite rewrite = {
        .rule = rule->name,
        .tolerance = fmax(rule->tolerance, attempt->roughness),
        .is_exact = rule->is_exact,
        .assumes_finite = attempt->assumes_finite,
        .changes_values = rule->change != NULL,
        .root = attempt->root,
        .matched = attempt->matched,
        .consulted = attempt->consulted,
        .added = attempt->draft->nodes,
        .from = t->from,
        .to = t->to,
        .clause = attempt->clause,
        .target = attempt->target,
    };
    return !judge->accepts || judge->accepts(judge->context, &rewrite) ||
           DECLINE(attempt, RG_MISS_CHECK, "it changes the result");
}

/* A new node is named after the matched one that it is most like, so that people can find it. */
static const char *inherited_name(const rg_attempt *attempt, const rg_node *node)
{
    const rg_node *model = attempt->root;
    for (size_t i = attempt->matched.count; i-- > 0;) {
        const rg_node *matched = attempt->matched.items[i];
        if (matched->schema == node->schema ||
            (rg_node_has(matched, RG_HEAVY) && rg_node_has(node, RG_HEAVY)))
            model = matched;
    }
    return model->name;
}

static void commit(rg_attempt *attempt, transaction *t)
{
    rg_draft *draft = attempt->draft;
    if (attempt->watcher && attempt->watcher->fired)
        attempt->watcher->fired(attempt->watcher->context, attempt);
    t->budget->fuel -= t->spends_fuel;
    rg_draft_keep_constants(draft, &t->to);
    for (size_t i = 0; i < draft->nodes.count; i++) {
        draft->nodes.items[i]->name = inherited_name(attempt, draft->nodes.items[i]);
        rg_editor_insert(t->editor, draft->nodes.items[i], attempt->root);
    }
    for (size_t i = 0; i < t->from.count; i++)
        rg_editor_replace(t->editor, t->from.items[i], t->to.items[i]);
    for (size_t i = 0; i < t->from.count; i++)
        rg_editor_collect(t->editor, t->from.items[i]->producer);
}

static bool is_needed(const rg_values *roots)
{
    for (size_t i = 0; i < roots->count; i++)
        if (roots->items[i]->uses || roots->items[i]->is_pinned)
            return true;
    return false;
}

static bool transact(rg_attempt *attempt, const rg_scope *scope, void *context)
{
    transaction *t = context;
    if (!t->passed_prefilter || !is_needed(&t->from))
        return false;
    rg_draft draft = rg_draft_begin(attempt->arena, attempt->root->graph);
    draft.keeps_nodes = attempt->clause->rule->phase == RG_PHASE_LOWER;
    attempt->draft = &draft;
    bool accepted = build(attempt, scope, t) && pays(attempt, t) &&
                    (t->mode == RG_APPLY_DRY_RUN || passes_check(attempt, t));
    t->budget->lacked_operator |= draft.lacked_operator;
    if (accepted && t->mode != RG_APPLY_DRY_RUN)
        commit(attempt, t);
    else
        rg_draft_discard(&draft);
    attempt->draft = NULL;
    return accepted;
}

bool rg_try_case(rg_editor *editor, const rg_clause *clause, rg_node *node, rg_apply_mode mode,
                 rg_budget *budget)
{
    /* A watcher is to hear why not, but sees no rewrite that would not be made without it. */
    const rg_watcher *watcher = editor->watcher;
    bool may_match = (watcher && watcher->waived) || rg_pattern_may_match(clause, node);
    if (!may_match && !watcher)
        return false;
    rg_error ignored;
    rg_attempt attempt = {.arena = editor->scratch,
                          .dims = editor->model->dims,
                          .target = editor->target,
                          .watcher = watcher,
                          .ignored = &ignored,
                          .clause = clause,
                          .root = node,
                          .is_replay = mode == RG_APPLY_REPLAY,
                          .editor = editor};
    transaction t = {
        .editor = editor, .mode = mode, .budget = budget, .passed_prefilter = may_match};
    return rg_match_clause(&attempt, &t.from, (rg_continuation){transact, &t});
}

bool rg_rewrite_repeat(const rg_rewrite *rewrite, rg_node *root, int64_t growth_limit,
                       rg_judge judge)
{
    rg_model *model = root->graph->model;
    rg_arena *arena = rg_arena_child(model->arena);
    rg_editor editor = {.model = model,
                        .target = rewrite->target,
                        .growth_limit = growth_limit,
                        .judge = judge,
                        .arena = arena,
                        .scratch = arena,
                        .sensitivity = {RG_EXACT_NOWHERE}};
    bool fired = rewrite->redo ? rewrite->redo(&editor, root, rewrite->plan)
                               : rg_try_case(&editor, rewrite->clause, root, RG_APPLY_REPLAY,
                                             &(rg_budget){0});
    rg_arena_free(arena);
    return fired;
}
