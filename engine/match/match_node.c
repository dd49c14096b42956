/* Matching of nodes: operator calls with their inputs and parameters, and arithmetic. A pattern is
 * closed: what it does not name must be absent or hold its default. */
#include "engine/match/goal.h"
#include "engine/match/parameters.h"
#include "ir/print.h"
#include "ops/op.h"

/* A node that an operator call is being matched with. */
typedef struct visit {
    rg_infer in;
    int positional; /* how many of its inputs the call takes by position */
} visit;

static bool is_matchable(rg_attempt *attempt, const rg_node *node)
{
    if (!node->schema || node->is_invalid || node->is_disputed || node->subgraphs.count)
        return false;
    if (!node->op)
        return *node->domain || !rg_op_find(node->domain, node->op_type);
    return rg_node_means_newest(attempt, node);
}

static bool pursue_inside(rg_attempt *attempt, const rg_node *node, const rg_goal *inner)
{
    rg_vec_push(attempt->arena, &attempt->matched, (rg_node *)node);
    if (rg_pursue(attempt, inner))
        return true;
    attempt->matched.count--;
    return false;
}

/* ---- Parameters ---- */

static bool is_named(const rg_expr *call, const char *name)
{
    for (int i = call->positional; i < call->count; i++)
        if (call->items[i]->kind == RG_EXPR_KEYWORD && rg_streq(call->items[i]->name, name))
            return true;
    return false;
}

static rg_object unnamed_parameters(rg_attempt *attempt, const rg_expr *call, const visit *v)
{
    const rg_node *node = v->in.node;
    RG_VEC(rg_parameter) rest = {0};
    for (const rg_attr *attr = node->attrs.items;
         attr && attr < node->attrs.items + node->attrs.count; attr++) {
        const rg_attr_schema *schema = rg_schema_attr(node->schema, attr->name);
        bool is_default = schema && schema->has_default && rg_attr_equal(attr, &schema->fallback);
        if (!is_default && !is_named(call, attr->name))
            rg_vec_push(attempt->arena, &rest, (rg_parameter){attr->name, attr});
    }
    for (int i = v->positional; i < node->input_count; i++) {
        const char *name = rg_schema_input(node->schema, i)->name;
        if (node->inputs[i].value && !is_named(call, name))
            rg_vec_push(attempt->arena, &rest, (rg_parameter){name, NULL, node->inputs[i].value});
    }
    return (rg_object){RG_PARAMETERS, (int)rest.count, .parameters = rest.items};
}

static bool pursue_rest(rg_attempt *attempt, const rg_goal *goal, visit *v)
{
    rg_object rest = unnamed_parameters(attempt, goal->expr, v);
    if (goal->at < goal->expr->count) {
        rg_goal sub = rg_subgoal(goal, goal->expr->items[goal->at]->items[0], rest);
        return rg_pursue(attempt, &sub);
    }
    for (int i = 0; i < rest.count; i++) {
        const char *name = rest.parameters[i].name;
        if (!rg_parameter_is_default(&v->in, name, rg_parameter_value(&v->in, name)))
            return rg_mismatch(attempt, goal,
                               rg_sprintf(attempt->arena, "the node also has '%s'", name));
    }
    return rg_pursue(attempt, goal->next);
}

/* The keywords of the call `expr`, from `at` on, match the node of the visit `data`. */
static bool pursue_keywords(rg_attempt *attempt, const rg_goal *goal)
{
    visit *v = (visit *)goal->data;
    const rg_expr *keyword = goal->at < goal->expr->count ? goal->expr->items[goal->at] : NULL;
    if (!keyword || keyword->kind == RG_EXPR_REST)
        return pursue_rest(attempt, goal, v);

    rg_goal rest = *goal;
    rest.at++;
    if (keyword->items[0]->kind == RG_EXPR_WILDCARD)
        return rg_pursue(attempt, &rest);
    rg_goal sub = rg_subgoal(goal, keyword->items[0], rg_parameter_value(&v->in, keyword->name));
    sub.site = (rg_site){.axis_rank = rg_parameter_axis_rank(v->in.node, keyword->name),
                         .precision = rg_parameter_precision(&v->in, keyword->name)};
    sub.next = &rest;
    return rg_pursue(attempt, &sub);
}

/* Most attempts fail on an input, before they need the node's parameters. */
static bool pursue_parameters(rg_attempt *attempt, const rg_goal *goal)
{
    visit v = *(const visit *)goal->data;
    v.in = rg_infer_begin(v.in.node, attempt->arena, attempt->ignored);
    rg_goal keywords = *goal;
    keywords.pursue = pursue_keywords;
    keywords.data = &v;
    return pursue_keywords(attempt, &keywords);
}

/* ---- Calls ---- */

static int count_runs(const rg_expr *call)
{
    int runs = 0;
    for (int i = 0; i < call->positional; i++)
        runs += call->items[i]->kind == RG_EXPR_STAR;
    return runs;
}

/* Whether the call picks one operand from among any number. */
static bool picks_operand(const rg_expr *call)
{
    int fixed = call->positional - count_runs(call) - (call->kind == RG_EXPR_ANY_OPERATOR);
    return fixed > 0 && count_runs(call) > 1;
}

/* Each reader of a node may go through all its operands, and so may each operand that is picked.
 * On a very wide node that would take quadratic time. */
static bool is_too_wide(const rg_attempt *attempt, const rg_goal *goal, const rg_node *node)
{
    enum { WIDE = 256 };
    int64_t repeats = picks_operand(goal->expr) ? node->input_count : 1;
    if (node != attempt->root && goal->subject.kind == RG_TENSOR)
        repeats = rg_max(repeats, goal->subject.value->use_count);
    return node->input_count > WIDE && node->input_count * repeats > (int64_t)WIDE * WIDE;
}

/* The inputs that a call takes by position, after the operator's name for Op(...). */
static rg_object positional_inputs(rg_attempt *attempt, const rg_expr *call, visit *v)
{
    const rg_node *node = v->in.node;
    int named = call->kind == RG_EXPR_ANY_OPERATOR, count = -named;
    bool takes_all = node->schema->input_count > 0 &&
                     node->schema->inputs[node->schema->input_count - 1].arity == RG_VARIADIC;
    for (int i = 0; i < call->positional; i++) {
        takes_all |= call->items[i]->kind == RG_EXPR_STAR;
        count += call->items[i]->kind != RG_EXPR_STAR;
    }
    v->positional = takes_all ? (int)rg_max(count, node->input_count) : count;

    rg_object *items = RG_NEW_ARRAY(attempt->arena, rg_object, named + v->positional);
    if (named)
        items[0] = rg_object_of_text(
            rg_str_of(rg_op_spelling(attempt->arena, node->domain, node->op_type)));
    for (int i = 0; i < v->positional; i++)
        items[named + i] = rg_object_of_value(rg_node_input(node, i));
    return (rg_object){RG_LIST, named + v->positional, .items = items};
}

/* `Add(..)` and `Mul(..)` are the way to ask for one order, as `+` and `*` take either. */
static bool takes_either_order(const rg_expr *call, const rg_node *node)
{
    return call->kind == RG_EXPR_OPERATOR && call->positional == 2 && node->input_count == 2 &&
           rg_node_has(node, RG_COMMUTATIVE) && !rg_node_is(node, "Add") &&
           !rg_node_is(node, "Mul");
}

bool rg_pursue_node(rg_attempt *attempt, const rg_goal *goal)
{
    const rg_expr *call = goal->expr;
    const rg_node *node = goal->data;
    if (call->kind == RG_EXPR_OPERATOR &&
        !(rg_streq(node->op_type, call->name) && rg_streq(node->domain, call->domain)))
        return rg_mismatch(attempt, goal, NULL);
    if (!is_matchable(attempt, node))
        return rg_mismatch(attempt, goal,
                           node->is_disputed
                               ? "runtimes differ on what the node gives"
                               : "the node is invalid, or its opset gives it another meaning");

    if (is_too_wide(attempt, goal, node))
        return rg_mismatch(attempt, goal, "the node has too many operands");

    visit v = {.in.node = node};
    rg_goal keywords = {pursue_parameters,      goal->next, goal->scope, call, goal->subject,
                        .at = call->positional, .data = &v};
    rg_goal inputs = {
        rg_pursue_items, &keywords, goal->scope, call, positional_inputs(attempt, call, &v),
        {.reader = node}};
    if (pursue_inside(attempt, node, &inputs))
        return true;
    if (!takes_either_order(call, node))
        return false;
    const rg_object *given = inputs.subject.items, swapped[2] = {given[1], given[0]};
    inputs.subject.items = RG_COPY_ARRAY(attempt->arena, rg_object, swapped, 2);
    return pursue_inside(attempt, node, &inputs);
}

static const rg_node *sole_producer(rg_object subject)
{
    const rg_node *node = subject.kind == RG_TENSOR ? subject.value->producer : NULL;
    for (int i = 1; node && i < node->output_count; i++)
        if (node->outputs[i])
            return NULL;
    return node;
}

/* ---- Arithmetic ---- */

static const rg_node *arithmetic_node(rg_attempt *attempt, const rg_goal *goal)
{
    const rg_node *node = sole_producer(goal->subject);
    bool fits = node && rg_node_is(node, rg_expr_operator(goal->expr));
    return fits && is_matchable(attempt, node) ? node : NULL;
}

/* The operands in the set `at`, of the chain `data`, make up `subject` in some order and grouping.
 */
static bool pursue_chain(rg_attempt *attempt, const rg_goal *goal)
{
    const rg_expr *const *operands = goal->data;
    unsigned all = (unsigned)goal->at;
    if (__builtin_popcount(all) == 1) {
        rg_goal sub = rg_subgoal(goal, operands[__builtin_ctz(all)], goal->subject);
        return rg_pursue(attempt, &sub);
    }
    const rg_node *node = arithmetic_node(attempt, goal);
    if (!node)
        return rg_mismatch(attempt, goal, NULL);

    for (unsigned part = 1; part < all; part++) {
        if (part & ~all)
            continue;
        rg_goal sides[2] = {*goal, *goal};
        for (int i = 0; i < 2; i++) {
            sides[i].subject = rg_object_of_value(node->inputs[i].value);
            sides[i].site = (rg_site){.reader = node};
            sides[i].at = (int)(i == 0 ? part : all & ~part);
        }
        /* The side with the first operand goes first, so that names are bound as they are written.
         */
        int first = (part & all & -all) == 0;
        sides[first].next = &sides[!first];
        if (pursue_inside(attempt, node, &sides[first]))
            return true;
    }
    return false;
}

static bool pursue_arithmetic(rg_attempt *attempt, const rg_goal *goal)
{
    const rg_expr *expr = goal->expr, *operands[RG_LONGEST_CHAIN];
    if (expr->kind == RG_EXPR_ADD || expr->kind == RG_EXPR_MULTIPLY) {
        rg_goal chain = *goal;
        chain.pursue = pursue_chain;
        chain.at = (1 << rg_chain_operands(expr, operands)) - 1;
        chain.data = operands;
        return rg_pursue(attempt, &chain);
    }
    const rg_node *node = arithmetic_node(attempt, goal);
    if (!node)
        return rg_mismatch(attempt, goal, NULL);
    rg_goal sides[2];
    for (int i = 0; i < expr->count; i++) {
        sides[i] = rg_subgoal(goal, expr->items[i], rg_object_of_value(node->inputs[i].value));
        sides[i].site = (rg_site){.reader = node};
        sides[i].next = i + 1 < expr->count ? &sides[i + 1] : goal->next;
    }
    return pursue_inside(attempt, node, &sides[0]);
}

/* Why a call misses a node of its own operator that has several outputs; otherwise NULL. */
static const char *advise_on_outputs(rg_attempt *attempt, const rg_goal *goal)
{
    const rg_node *node = goal->subject.kind == RG_TENSOR ? goal->subject.value->producer : NULL;
    if (!attempt->watcher || !node || goal->expr->kind != RG_EXPR_OPERATOR ||
        !rg_streq(node->op_type, goal->expr->name))
        return NULL;
    return rg_sprintf(attempt->arena, "the node has %d outputs; name them, as in `%s = %s(...)`",
                      node->output_count,
                      node->output_count == 2   ? "a, b"
                      : node->output_count == 3 ? "a, b, c"
                                                : "a, *rest",
                      rg_op_spelling(attempt->arena, node->domain, node->op_type));
}

bool rg_pursue_operator(rg_attempt *attempt, const rg_goal *goal)
{
    bool is_number = goal->subject.kind == RG_INTEGER || goal->subject.kind == RG_REAL;
    if (rg_expr_operator(goal->expr)) /* a number is compared with what the arithmetic comes to */
        return (is_number ? rg_pursue_literal : pursue_arithmetic)(attempt, goal);
    rg_goal node = *goal;
    node.data = sole_producer(goal->subject);
    bool is_call = goal->expr->kind == RG_EXPR_OPERATOR || goal->expr->kind == RG_EXPR_ANY_OPERATOR;
    return node.data && is_call ? rg_pursue_node(attempt, &node)
                                : rg_mismatch(attempt, goal, advise_on_outputs(attempt, goal));
}
