/* Matching of names, lists, choices, forms, guards and roots. */
#include "engine/edit/editor.h"
#include "engine/match/evaluate.h"
#include "engine/match/goal.h"
#include "engine/match/parameters.h"

static rg_pursuit pursue_pattern;

bool rg_pursue(rg_attempt *attempt, const rg_goal *goal)
{
    attempt->depth++;
    bool reached = rg_attempt_step(attempt) && goal->pursue(attempt, goal);
    attempt->depth--;
    return reached;
}

/* For one of many ways to go on: if it fails, its memory is given back. Whatever outlives a goal
 * and may have grown since is therefore put back as it was. */
static bool pursue_option(rg_attempt *attempt, const rg_goal *goal)
{
    rg_arena_mark mark = rg_arena_here(attempt->arena);
    rg_nodes matched = attempt->matched, consulted = attempt->consulted;
    if (rg_pursue(attempt, goal))
        return true;
    if (attempt->draft || attempt->watcher) /* either may keep something in this arena */
        return false;
    attempt->matched = matched;
    attempt->consulted = consulted;
    rg_arena_rewind(attempt->arena, mark);
    return false;
}

rg_goal rg_subgoal(const rg_goal *goal, const rg_expr *expr, rg_object subject)
{
    return (rg_goal){pursue_pattern, goal->next, goal->scope, expr, subject, goal->site};
}

bool rg_mismatch(rg_attempt *attempt, const rg_goal *goal, const char *detail)
{
    return rg_attempt_miss(attempt, (rg_miss){RG_MISS_PATTERN, .expr = goal->expr,
                                              .scope = goal->scope, goal->subject, detail});
}

static bool pursue_sub(rg_attempt *attempt, const rg_goal *goal, const rg_expr *expr,
                       rg_object subject)
{
    rg_goal sub = rg_subgoal(goal, expr, subject);
    return rg_pursue(attempt, &sub);
}

/* ---- Names ---- */

static int count_fixed(const rg_expr *list)
{
    int fixed = 0;
    for (int i = 0; i < list->count; i++)
        fixed += list->items[i]->kind != RG_EXPR_STAR;
    return fixed;
}

static rg_object outputs_of(rg_attempt *attempt, const rg_node *node, const rg_expr *names)
{
    int least = count_fixed(names);
    bool has_run = least < names->count;
    int count = (int)rg_max(node->output_count, least);
    if (!has_run && rg_node_output(node, least)) /* one too many is enough to fail */
        count = least + 1;
    while (count > least && !rg_node_output(node, count - 1))
        count--;
    if (!rg_attempt_spend(attempt, count))
        return RG_UNKNOWN_OBJECT;
    rg_object *items = RG_NEW_ARRAY(attempt->arena, rg_object, count);
    for (int i = 0; i < count; i++)
        items[i] = rg_object_of_value(rg_node_output(node, i));
    return rg_object_of_list(items, count);
}

/* The line `a, b = Split(...)` is followed once, from the first of its names to be reached. */
static bool is_followed(const rg_scope *scope, const rg_expr *line, int except)
{
    for (int slot = 0; slot < (int)scope->clause->names.count; slot++)
        if (slot != except && scope->clause->bindings[slot] == line && scope->slots[slot].kind)
            return true;
    return false;
}

static bool follow_line(rg_attempt *attempt, const rg_goal *goal, const rg_expr *line)
{
    const rg_expr *targets = line->items[0], *pattern = line->items[1];
    if (targets->kind != RG_EXPR_LIST)
        return pursue_sub(attempt, goal, pattern, goal->subject);
    if (is_followed(goal->scope, line, goal->expr->slot))
        return rg_pursue(attempt, goal->next);

    rg_object one = goal->subject;
    one = one.kind == RG_LIST && one.count > 0 ? one.items[0] : one;
    rg_goal node = rg_subgoal(goal, pattern, one);
    if (one.kind != RG_TENSOR || !one.value->producer)
        return rg_mismatch(attempt, &node, NULL);
    node.pursue = rg_pursue_node;
    node.data = one.value->producer;

    rg_goal outputs = rg_subgoal(goal, targets, outputs_of(attempt, node.data, targets));
    outputs.next = &node;
    return rg_pursue(attempt, &outputs);
}

static bool pursue_name(rg_attempt *attempt, const rg_goal *goal)
{
    rg_object *slot = &goal->scope->slots[goal->expr->slot];
    if (slot->kind != RG_UNBOUND)
        return rg_pursue_literal(attempt, goal);
    rg_object value = rg_normalize_axes(attempt->arena, goal->subject, goal->site.axis_rank);
    if (value.kind == RG_UNKNOWN)
        return rg_mismatch(attempt, goal, "its value is not known");

    *slot = value;
    const rg_expr *line = goal->scope->clause->bindings[goal->expr->slot];
    if (line ? follow_line(attempt, goal, line) : rg_pursue(attempt, goal->next))
        return true;
    *slot = (rg_object){0};
    return false;
}

/* ---- Lists ---- */

static rg_object part_of(rg_object list, int from, int to)
{
    return (rg_object){RG_LIST, to - from, .items = to > from ? list.items + from : NULL};
}

/* The one length that a run can have at the start of `subject`, or -1 if any may do. It is known
 * for a name that has a value, and for one that stands for all the outputs of a node. */
static int required_length(const rg_scope *scope, const rg_expr *run, rg_object subject)
{
    if (run->kind != RG_EXPR_NAME)
        return -1;
    if (scope->slots[run->slot].kind == RG_LIST)
        return scope->slots[run->slot].count;
    const rg_expr *line = scope->clause->bindings[run->slot];
    if (!line || line->items[0]->kind != RG_EXPR_LIST || line->items[0]->count != 1)
        return -1;
    rg_value *first =
        subject.count && subject.items[0].kind == RG_TENSOR ? subject.items[0].value : NULL;
    if (!first || !first->producer || first->producer->outputs[0] != first)
        return 0;
    int count = first->producer->output_count;
    while (!first->producer->outputs[count - 1])
        count--;
    return count;
}

bool rg_pursue_items(rg_attempt *attempt, const rg_goal *goal)
{
    const rg_expr *list = goal->expr;
    rg_object subject = goal->subject;
    int end = list->kind == RG_EXPR_LIST ? list->count : list->positional, fixed = 0, runs = 0;
    for (int i = goal->at; i < end; i++)
        *(list->items[i]->kind == RG_EXPR_STAR ? &runs : &fixed) += 1;
    if (subject.kind != RG_LIST || subject.count < fixed || (!runs && subject.count > fixed))
        return rg_mismatch(attempt, goal,
                           list->kind == RG_EXPR_LIST ? NULL : "their number differs");
    if (goal->at == end)
        return rg_pursue(attempt, goal->next);

    const rg_expr *item = list->items[goal->at];
    bool is_run = item->kind == RG_EXPR_STAR;
    int longest = is_run ? subject.count - fixed : 1;
    int shortest = is_run && runs > 1 ? 0 : longest;
    int required = shortest < longest ? required_length(goal->scope, item->items[0], subject) : -1;
    if (required >= 0)
        shortest = longest = (int)rg_min(required, longest);
    for (int length = shortest; length <= longest; length++) {
        rg_goal rest = *goal;
        rest.pursue = rg_pursue_items;
        rest.subject = part_of(subject, length, subject.count);
        rest.at++;
        rg_goal first = is_run ? rg_subgoal(goal, item->items[0], part_of(subject, 0, length))
                               : rg_subgoal(goal, item, subject.items[0]);
        first.next = &rest;
        if (pursue_option(attempt, &first))
            return true;
    }
    return false;
}

/* ---- Guards ---- */

/* Stands after a guard that binds, or a choice, to tell its own failure from that of what follows.
 */
static bool pursue_passed(rg_attempt *attempt, const rg_goal *goal)
{
    *(bool *)goal->data = true;
    return rg_pursue(attempt, goal->next);
}

static bool pursue_binding(rg_attempt *attempt, const rg_goal *goal, const rg_expr *guard,
                           rg_object *value, bool *held)
{
    *value = rg_evaluate(attempt, goal->scope, guard->items[1]);
    rg_object options = guard->kind == RG_EXPR_IN ? *value : rg_object_of_list(value, 1);
    rg_goal passed = {pursue_passed, goal->next, .data = held};
    if (options.kind == RG_TEXT) /* a text has no items to try */
        return rg_object_truth(attempt->dims, rg_evaluate(attempt, goal->scope, guard)) ==
                   RG_TRUE &&
               rg_pursue(attempt, &passed);
    for (int i = 0; options.kind == RG_LIST && i < options.count; i++) {
        rg_goal option = {pursue_pattern, &passed, goal->scope, guard->items[0], options.items[i]};
        if (pursue_option(attempt, &option))
            return true;
    }
    return false;
}

/* The guards `data`, from `at` on, hold. */
static bool pursue_guards(rg_attempt *attempt, const rg_goal *goal)
{
    const rg_exprs *guards = goal->data;
    if ((size_t)goal->at == guards->count)
        return rg_pursue(attempt, goal->next);
    const rg_expr *guard = guards->items[goal->at];
    rg_goal rest = *goal;
    rest.at++;

    rg_object value = RG_NONE_OBJECT;
    bool held = attempt->watcher && attempt->watcher->waived == guard;
    if (!held && guard->is_pattern) {
        if (pursue_binding(attempt, &(rg_goal){.next = &rest, goal->scope}, guard, &value, &held))
            return true;
    } else {
        value = held ? value : rg_evaluate(attempt, goal->scope, guard);
        held = held || rg_object_truth(attempt->dims, value) == RG_TRUE;
        if (held)
            return rg_pursue(attempt, &rest);
    }
    return !held && rg_attempt_miss(attempt, (rg_miss){RG_MISS_GUARD, .expr = guard,
                                                       .scope = goal->scope, value});
}

static rg_goal guards_goal(const rg_scope *scope, const rg_exprs *guards, const rg_goal *next)
{
    return (rg_goal){pursue_guards, next, scope, .data = guards};
}

/* ---- Forms ---- */

/* The arguments of the call `expr`, from `at` on, match the parameters in the form's scope `data`.
 * `subject` is 1 for those that the form's pattern binds, and 0 for those that its guards compute.
 */
static bool pursue_arguments(rg_attempt *attempt, const rg_goal *goal)
{
    const rg_scope *form = goal->data;
    int at = goal->at;
    while (at < goal->expr->count && form->clause->matched[at] != goal->subject.integer.number)
        at++;
    if (at == goal->expr->count)
        return rg_pursue(attempt, goal->next);

    rg_goal rest = *goal;
    rest.at = at + 1;
    rg_goal argument = rg_subgoal(goal, goal->expr->items[at],
                                  form->slots[at].kind ? form->slots[at] : RG_NONE_OBJECT);
    argument.next = &rest;
    argument.site = (rg_site){.precision = RG_F32};
    return rg_pursue(attempt, &argument);
}

/* The last form is the most general, so it is tried first. */
static bool pursue_form(rg_attempt *attempt, const rg_goal *goal)
{
    const rg_clauses *forms = &goal->expr->define->clauses;
    for (size_t i = forms->count; i-- > 0;) {
        rg_scope form = rg_scope_new(attempt, forms->items[i]);
        rg_goal computed = {pursue_arguments, goal->next,          goal->scope,
                            goal->expr,       rg_object_of_int(0), .data = &form};
        rg_goal guards = guards_goal(&form, &form.clause->guards, &computed);
        rg_goal matched = computed;
        matched.subject = rg_object_of_int(1);
        matched.next = &guards;
        rg_goal root = {pursue_pattern, &matched,  &form, rg_expr_last(form.clause->pattern),
                        goal->subject,  goal->site};
        if (rg_pursue(attempt, &root))
            return true;
    }
    return false;
}

static bool pursue_alternatives(rg_attempt *attempt, const rg_goal *goal)
{
    if (goal->expr->kind == RG_EXPR_FORM)
        return pursue_form(attempt, goal);
    return pursue_sub(attempt, goal, goal->expr->items[0], goal->subject) ||
           pursue_sub(attempt, goal, goal->expr->items[1], goal->subject);
}

/* If none of them matches, that says more than the miss of any one. */
static bool pursue_watched_alternatives(rg_attempt *attempt, const rg_goal *goal)
{
    bool held = false;
    rg_goal watched = *goal;
    watched.next = &(rg_goal){pursue_passed, goal->next, .data = &held};
    return pursue_alternatives(attempt, &watched) || (!held && rg_mismatch(attempt, goal, NULL));
}

static bool pursue_pattern(rg_attempt *attempt, const rg_goal *goal)
{
    const rg_expr *expr = goal->expr;
    if (!expr->is_pattern)
        return rg_pursue_literal(attempt, goal);
    switch (expr->kind) {
    case RG_EXPR_WILDCARD:
        return goal->subject.kind == RG_NONE && goal->site.reader
                   ? rg_mismatch(attempt, goal, "the input is absent")
                   : rg_pursue(attempt, goal->next);
    case RG_EXPR_NAME:
        return pursue_name(attempt, goal);
    case RG_EXPR_LIST:
        return rg_pursue_items(attempt, goal);
    case RG_EXPR_CHOICE:
    case RG_EXPR_FORM:
        return attempt->watcher && attempt->watcher->missed
                   ? pursue_watched_alternatives(attempt, goal)
                   : pursue_alternatives(attempt, goal);
    default:
        return rg_pursue_operator(attempt, goal);
    }
}

/* ---- Roots ---- */

static void add_candidate(rg_attempt *attempt, rg_values *found, rg_value *value)
{
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i] == value)
            return;
    if (value && !value->fact.constant)
        rg_vec_push(attempt->arena, found, value);
}

static bool stands_before(const rg_editor *editor, const rg_value *a, const rg_value *b)
{
    size_t first = rg_editor_place(editor, a->producer),
           second = rg_editor_place(editor, b->producer);
    return first != second ? first < second : a->id < b->id;
}

static void sort_by_place(const rg_editor *editor, rg_values *values)
{
    for (size_t i = 1; editor && i < values->count; i++) {
        rg_value *value = values->items[i];
        size_t at = i;
        for (; at > 0 && stands_before(editor, value, values->items[at - 1]); at--)
            values->items[at] = values->items[at - 1];
        values->items[at] = value;
    }
}

/* Values that could be a further root: those that follow closely on what is bound already. */
static rg_values nearby_values(rg_attempt *attempt, const rg_scope *scope)
{
    enum { MOST_CANDIDATES = 256 };
    rg_values found = {0};
    for (size_t slot = 0; slot < scope->clause->names.count; slot++)
        if (scope->slots[slot].kind == RG_TENSOR)
            add_candidate(attempt, &found, scope->slots[slot].value);

    size_t expanded = 0;
    for (int distance = 0; distance < scope->clause->size; distance++)
        for (size_t end = found.count; expanded < end; expanded++)
            for (rg_use *use = found.items[expanded]->uses;
                 use && found.count < MOST_CANDIDATES && rg_attempt_step(attempt); use = use->next)
                for (int i = 0;
                     use->user && i < use->user->output_count && found.count < MOST_CANDIDATES; i++)
                    add_candidate(attempt, &found, use->user->outputs[i]);
    sort_by_place(attempt->editor, &found);
    return found;
}

static bool is_root(const rg_values *roots, const rg_value *value)
{
    for (size_t i = 0; i < roots->count; i++)
        if (roots->items[i] == value)
            return true;
    return false;
}

static rg_pursuit pursue_roots;

static bool try_root(rg_attempt *attempt, const rg_goal *goal, const rg_expr *expr, rg_value *value)
{
    rg_values *roots = (rg_values *)goal->data;
    if (!value || !value->producer || value->graph != attempt->root->graph || is_root(roots, value))
        return false;
    rg_goal rest = *goal;
    rest.at++;
    rg_values earlier = *roots;
    rg_vec_push(attempt->arena, roots, value);
    if (pursue_option(attempt, &(rg_goal){pursue_pattern, &rest, goal->scope, expr,
                                          rg_object_of_value(value)}))
        return true;
    *roots = earlier;
    return false;
}

/* The roots of the line `expr`, from `at` on, are found and appended to `data`. */
static bool pursue_roots(rg_attempt *attempt, const rg_goal *goal)
{
    bool is_list = goal->expr->kind == RG_EXPR_LIST;
    if (goal->at == (is_list ? goal->expr->count : 1))
        return rg_pursue(attempt, goal->next);

    const rg_expr *root = is_list ? goal->expr->items[goal->at] : goal->expr;
    rg_object bound = root->kind == RG_EXPR_NAME ? goal->scope->slots[root->slot] : (rg_object){0};
    if (bound.kind != RG_UNBOUND)
        return bound.kind == RG_TENSOR && try_root(attempt, goal, root, bound.value);

    rg_values candidates = {attempt->root->outputs, (size_t)attempt->root->output_count};
    if (goal->at > 0)
        candidates = nearby_values(attempt, goal->scope);
    for (size_t i = 0; i < candidates.count; i++)
        if (try_root(attempt, goal, root, candidates.items[i]))
            return true;
    return goal->at > 0 && rg_mismatch(attempt, &(rg_goal){.scope = goal->scope, root},
                                       "no further node that reads the matched values does");
}

static bool pursue_continuation(rg_attempt *attempt, const rg_goal *goal)
{
    const rg_continuation *then = goal->data;
    return then->call(attempt, goal->scope, then->context);
}

bool rg_match_clause(rg_attempt *attempt, rg_values *roots, rg_continuation then)
{
    rg_scope scope = rg_scope_new(attempt, attempt->clause);
    rg_goal last = {pursue_continuation, .scope = &scope, .data = &then};
    rg_goal guards = guards_goal(&scope, &scope.clause->guards, &last);
    return rg_pursue(attempt, &(rg_goal){pursue_roots, &guards, &scope,
                                         rg_expr_last(scope.clause->pattern), .data = roots});
}

static bool pursue_nothing(rg_attempt *attempt, const rg_goal *goal)
{
    (void)attempt, (void)goal;
    return true;
}

bool rg_match_subject(rg_attempt *attempt, rg_object subject)
{
    rg_scope scope = rg_scope_new(attempt, attempt->clause);
    return rg_pursue(attempt, &(rg_goal){pursue_pattern, &(rg_goal){pursue_nothing}, &scope,
                                         rg_expr_last(scope.clause->pattern), subject});
}

bool rg_match_guards(rg_attempt *attempt, const rg_scope *scope, rg_continuation then)
{
    rg_goal last = {pursue_continuation, .scope = scope, .data = &then};
    rg_goal emit_guards = guards_goal(scope, &scope->clause->emit_guards, &last);
    rg_goal guards = guards_goal(scope, &scope->clause->guards, &emit_guards);
    return rg_pursue(attempt, &guards);
}
