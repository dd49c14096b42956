#include "engine/language/pattern_root.h"

#include "ops/schema.h"

/* Every node has the top bit, so a pattern that asks nothing of its producers meets them all. */
static const rg_operator_bits EVERY_NODE = (rg_operator_bits)1 << 63, ANYTHING = UINT64_MAX;

/* No node has this bit. It keeps a rule that a guard or a keyword rules out in the index, for
 * whoever asks why it did not fire. */
static const rg_operator_bits NO_NODE = (rg_operator_bits)1 << 62;

/* After this many steps the answer is "anything", which also bounds the recursion. */
enum { MOST_STEPS = 1000 };

typedef struct root_query {
    const char *domain, *op_type;
    int steps;
} root_query;

static rg_operator_bits bit_of(const char *op_type)
{
    return (rg_operator_bits)1 << rg_hash(op_type, strlen(op_type), 0) % 62;
}

rg_operator_bits rg_producer_bits(const rg_node *node)
{
    rg_operator_bits bits = EVERY_NODE;
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value && node->inputs[i].value->producer)
            bits |= bit_of(node->inputs[i].value->producer->op_type);
    return bits;
}

/* ---- Op(name, ...) ---- */

static bool is_name(const rg_expr *expr, int slot)
{
    return expr->kind == RG_EXPR_NAME && expr->slot == slot;
}

/* The list of a guard `name in [...]`, which may stand in a function of that name; or NULL. */
static const rg_expr *list_tested_by(const rg_expr *guard, int slot)
{
    if (guard->kind == RG_EXPR_FUNCTION && guard->count == 1 && is_name(guard->items[0], slot)) {
        const rg_expr *body = guard->define->clauses.items[0]->result;
        return body->count == 1 ? list_tested_by(body->items[0], 0) : NULL;
    }
    bool tests = guard->kind == RG_EXPR_IN && is_name(guard->items[0], slot);
    return tests && guard->items[1]->kind == RG_EXPR_LIST ? guard->items[1] : NULL;
}

static bool may_list(const rg_expr *list, const char *op_type)
{
    for (int i = 0; i < list->count; i++)
        if (list->items[i]->kind != RG_EXPR_STRING || rg_streq(list->items[i]->name, op_type))
            return true;
    return false;
}

bool rg_op_call_may_be(const rg_clause *clause, const rg_expr *call, const char *domain,
                       const char *op_type)
{
    const rg_expr *name = call->items[0];
    for (size_t i = 0; name->kind == RG_EXPR_NAME && !*domain && i < clause->guards.count; i++) {
        const rg_expr *list = list_tested_by(clause->guards.items[i], name->slot);
        if (list)
            return may_list(list, op_type);
    }
    return true;
}

/* A keyword that is given a number needs a parameter of that name, in some version. */
static bool may_have_keywords(const root_query *query, const rg_expr *call)
{
    int count;
    const rg_schema *versions = rg_schema_versions(query->domain, query->op_type, &count);
    for (int i = call->positional; versions && i < call->count; i++) {
        const rg_expr *keyword = call->items[i];
        bool is_met =
            keyword->kind != RG_EXPR_KEYWORD || keyword->items[0]->kind != RG_EXPR_INTEGER;
        for (int j = 0; !is_met && j < count; j++)
            is_met = rg_schema_attr(&versions[j], keyword->name) ||
                     rg_schema_input_index(&versions[j], keyword->name) >= 0;
        if (!is_met)
            return false;
    }
    return true;
}

/* ---- Heads ---- */

/* A head is what a pattern comes to once its names, forms and choices have been followed. */
typedef rg_operator_bits head_visitor(root_query *query, const rg_caller *in, const rg_expr *head);

static rg_operator_bits over_heads(root_query *query, const rg_caller *in, const rg_expr *expr,
                                   head_visitor *visit)
{
    if (++query->steps > MOST_STEPS)
        return ANYTHING;
    rg_operator_bits bits = 0;
    switch (expr->is_pattern ? expr->kind : RG_EXPR_NONE) {
    case RG_EXPR_CHOICE:
        return over_heads(query, in, expr->items[0], visit) |
               over_heads(query, in, expr->items[1], visit);
    case RG_EXPR_NAME:
        if (in->clause->bindings[expr->slot])
            return over_heads(query, in, in->clause->bindings[expr->slot]->items[1], visit);
        return in->call && expr->slot < in->call->count
                   ? over_heads(query, in->outer, in->call->items[expr->slot], visit)
                   : ANYTHING;
    case RG_EXPR_FORM:
        for (size_t i = 0; i < expr->define->clauses.count; i++) {
            const rg_clause *form = expr->define->clauses.items[i];
            bits |=
                over_heads(query, &(rg_caller){form, expr, in}, rg_expr_last(form->pattern), visit);
        }
        return bits;
    default:
        return visit(query, in, expr);
    }
}

static const char *operator_of(const rg_expr *head)
{
    return head->kind == RG_EXPR_OPERATOR ? head->name : rg_expr_operator(head);
}

static rg_operator_bits operand_bits(root_query *query, const rg_caller *in, const rg_expr *head)
{
    (void)query, (void)in;
    return head->is_pattern && operator_of(head) ? bit_of(operator_of(head)) : ANYTHING;
}

/* Every operand has to match, so the choosiest one speaks for all. */
static rg_operator_bits choosiest(root_query *query, const rg_caller *in,
                                  const rg_expr *const *operands, int count)
{
    rg_operator_bits best = ANYTHING;
    for (int i = 0; i < count; i++) {
        rg_operator_bits bits = over_heads(query, in, operands[i], operand_bits);
        best = __builtin_popcountll(bits) < __builtin_popcountll(best) ? bits : best;
    }
    return best;
}

static rg_operator_bits arithmetic_bits(root_query *query, const rg_caller *in, const rg_expr *head)
{
    if (head->kind != RG_EXPR_ADD && head->kind != RG_EXPR_MULTIPLY)
        return choosiest(query, in, (const rg_expr *const *)head->items, head->count);
    const rg_expr *operands[RG_LONGEST_CHAIN];
    int count = rg_chain_operands(head, operands);
    return count > 2 ? bit_of(query->op_type) : choosiest(query, in, operands, count);
}

static rg_operator_bits root_bits(root_query *query, const rg_caller *in, const rg_expr *head)
{
    if (!head->is_pattern)
        return 0;
    const rg_expr *const *items = (const rg_expr *const *)head->items;
    switch (head->kind) {
    case RG_EXPR_LIST:
    case RG_EXPR_STAR:
        return over_heads(query, in, items[0], root_bits);
    case RG_EXPR_OPERATOR:
        return rg_streq(head->name, query->op_type) && rg_streq(head->domain, query->domain)
                   ? choosiest(query, in, items, head->positional)
                   : 0;
    case RG_EXPR_ANY_OPERATOR:
        return rg_op_call_may_be(in->clause, head, query->domain, query->op_type) &&
                       may_have_keywords(query, head)
                   ? choosiest(query, in, items + 1, head->positional - 1)
                   : NO_NODE;
    default:
        if (!operator_of(head))
            return ANYTHING;
        return !*query->domain && rg_streq(operator_of(head), query->op_type)
                   ? arithmetic_bits(query, in, head)
                   : 0;
    }
}

rg_operator_bits rg_pattern_producers(const rg_clause *clause, const char *domain,
                                      const char *op_type)
{
    return over_heads(&(root_query){domain, op_type}, &(rg_caller){clause},
                      rg_expr_last(clause->pattern), root_bits);
}

bool rg_pattern_may_start_at(const rg_clause *clause, const char *domain, const char *op_type)
{
    return rg_pattern_producers(clause, domain, op_type) != 0;
}
