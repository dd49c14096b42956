#include "engine/match/prefilter.h"

#include "engine/language/pattern_root.h"
#include "ops/op.h"

/* After this many steps the answer is "perhaps", which also bounds the recursion. */
enum { MOST_STEPS = 400 };

static bool may_match(int *steps, const rg_caller *in, const rg_expr *expr, const rg_value *value);

static bool is_operator(const rg_node *node, const char *op_type)
{
    return node && rg_streq(node->op_type, op_type);
}

static bool name_may_match(int *steps, const rg_caller *in, int slot, const rg_value *value)
{
    if (in->clause->bindings[slot])
        return may_match(steps, in, in->clause->bindings[slot]->items[1], value);
    return !in->call || slot >= in->call->count ||
           may_match(steps, in->outer, in->call->items[slot], value);
}

static bool form_may_match(int *steps, const rg_caller *in, const rg_expr *call,
                           const rg_value *value)
{
    for (size_t i = 0; i < call->define->clauses.count; i++) {
        const rg_clause *form = call->define->clauses.items[i];
        if (may_match(steps, &(rg_caller){form, call, in}, rg_expr_last(form->pattern), value))
            return true;
    }
    return false;
}

/* The place past the last input stands for an absent one. */
static bool may_match_any_input(int *steps, const rg_caller *in, const rg_expr *expr,
                                const rg_node *node)
{
    for (int i = 0; i <= node->input_count; i++)
        if (may_match(steps, in, expr, rg_node_input(node, i)))
            return true;
    return false;
}

static bool call_may_match(int *steps, const rg_caller *in, const rg_expr *call,
                           const rg_node *node)
{
    int first = call->kind == RG_EXPR_ANY_OPERATOR;
    if (!node || !(first ? rg_op_call_may_be(in->clause, call, node->domain, node->op_type)
                         : is_operator(node, call->name)))
        return false;
    bool is_placed = !rg_node_has(node, RG_COMMUTATIVE);
    for (int i = first; i < call->positional; i++) {
        const rg_expr *item = call->items[i];
        is_placed &= item->kind != RG_EXPR_STAR;
        if (item->kind != RG_EXPR_STAR &&
            !(is_placed ? may_match(steps, in, item, rg_node_input(node, i - first))
                        : may_match_any_input(steps, in, item, node)))
            return false;
    }
    return true;
}

/* Whether an operand may lie within `depth` nodes of a chain that ends in `node`. */
static bool may_lie_in_chain(int *steps, const rg_caller *in, const rg_expr *operand,
                             const rg_node *node, int depth)
{
    for (int i = 0; i < node->input_count; i++) {
        const rg_value *input = node->inputs[i].value;
        if (may_match(steps, in, operand, input) ||
            (depth > 1 && input && is_operator(input->producer, node->op_type) &&
             may_lie_in_chain(steps, in, operand, input->producer, depth - 1)))
            return true;
    }
    return false;
}

static bool arithmetic_may_match(int *steps, const rg_caller *in, const rg_expr *expr,
                                 const rg_node *node)
{
    if (!is_operator(node, rg_expr_operator(expr)))
        return false;
    const rg_expr *operands[RG_LONGEST_CHAIN];
    bool is_chain = expr->kind == RG_EXPR_ADD || expr->kind == RG_EXPR_MULTIPLY;
    int count = is_chain ? rg_chain_operands(expr, operands) : expr->count;
    for (int i = 0; i < count; i++)
        if (!(is_chain ? may_lie_in_chain(steps, in, operands[i], node, count - 1)
                       : may_match(steps, in, expr->items[i], rg_node_input(node, i))))
            return false;
    return true;
}

static bool may_match(int *steps, const rg_caller *in, const rg_expr *expr, const rg_value *value)
{
    if (++*steps > MOST_STEPS)
        return true;
    const rg_node *node = value ? value->producer : NULL;
    switch (expr->kind) {
    case RG_EXPR_INTEGER:
    case RG_EXPR_REAL:
    case RG_EXPR_ROUGHLY:
        return !value || value->fact.constant || value->fact.contents;
    case RG_EXPR_NAME:
        return name_may_match(steps, in, expr->slot, value);
    case RG_EXPR_CHOICE:
        return may_match(steps, in, expr->items[0], value) ||
               may_match(steps, in, expr->items[1], value);
    case RG_EXPR_FORM:
        return form_may_match(steps, in, expr, value);
    case RG_EXPR_OPERATOR:
    case RG_EXPR_ANY_OPERATOR:
        return call_may_match(steps, in, expr, node);
    default:
        return !expr->is_pattern || !rg_expr_operator(expr) ||
               arithmetic_may_match(steps, in, expr, node);
    }
}

bool rg_pattern_may_match(const rg_clause *clause, const rg_node *node)
{
    const rg_expr *root = rg_expr_last(clause->pattern);
    while (root->kind == RG_EXPR_LIST || root->kind == RG_EXPR_STAR)
        root = root->items[0];
    /* Nothing here tells one output from another. */
    for (int i = 0, steps = 0; i < node->output_count; i++)
        if (node->outputs[i])
            return may_match(&steps, &(rg_caller){clause}, root, node->outputs[i]);
    return false;
}
