#include "engine/match/evaluate.h"

#include "engine/match/draft.h"
#include "engine/match/emit.h"

enum { LONGEST_LIST = 1 << 20 };

typedef RG_VEC(rg_object) objects;

static bool is_known(rg_object object)
{
    return object.kind != RG_UNKNOWN;
}

/* ---- Lists ---- */

static bool append_all(rg_attempt *attempt, objects *list, rg_object more)
{
    if (more.kind != RG_LIST || list->count + (size_t)more.count > LONGEST_LIST ||
        !rg_attempt_spend(attempt, more.count))
        return false;
    for (int i = 0; i < more.count; i++)
        rg_vec_push(attempt->arena, list, more.items[i]);
    return true;
}

rg_object rg_evaluate_all(rg_attempt *attempt, const rg_scope *scope, rg_expr *const *exprs,
                          int count)
{
    objects list = {0};
    for (int i = 0; i < count; i++) {
        bool is_run = exprs[i]->kind == RG_EXPR_STAR;
        rg_object item = rg_evaluate(attempt, scope, is_run ? exprs[i]->items[0] : exprs[i]);
        if (!is_known(item) ||
            !append_all(attempt, &list, is_run ? item : rg_object_of_list(&item, 1)))
            return RG_UNKNOWN_OBJECT;
    }
    return rg_object_of_list(list.items, (int)list.count);
}

/* Gives a name, or a list of names with at most one *run, its value. */
static bool assign(const rg_scope *scope, const rg_expr *target, rg_object value)
{
    if (target->kind == RG_EXPR_NAME)
        scope->slots[target->slot] = value;
    if (target->kind != RG_EXPR_LIST)
        return is_known(value);

    int spare = value.kind == RG_LIST ? value.count - target->count : -2, at = 0;
    for (int i = 0; i < target->count && spare >= -1; i++) {
        const rg_expr *item = target->items[i];
        if (item->kind == RG_EXPR_STAR) {
            assign(scope, item->items[0], rg_object_of_list(value.items + at, spare + 1));
            at += spare + 1;
            spare = 0;
        } else if (at == value.count || !assign(scope, item, value.items[at++])) {
            return false;
        }
    }
    return spare == 0;
}

static rg_object comprehend(rg_attempt *attempt, const rg_scope *outer, const rg_expr *expr)
{
    rg_scope scope = {outer->clause, RG_COPY_ARRAY(attempt->arena, rg_object, outer->slots,
                                                   outer->clause->names.count)};
    rg_object source = rg_evaluate(attempt, outer, expr->items[2]);
    objects list = {0};
    for (int i = 0; source.kind == RG_LIST && i < source.count; i++) {
        rg_truth wanted = assign(&scope, expr->items[1], source.items[i]) ? RG_TRUE : RG_MAYBE;
        if (wanted == RG_TRUE && expr->count > 3)
            wanted = rg_object_truth(attempt->dims, rg_evaluate(attempt, &scope, expr->items[3]));
        if (wanted == RG_MAYBE)
            return RG_UNKNOWN_OBJECT;
        if (wanted == RG_TRUE)
            rg_vec_push(attempt->arena, &list, rg_evaluate(attempt, &scope, expr->items[0]));
    }
    return source.kind == RG_LIST ? rg_object_of_list(list.items, (int)list.count)
                                  : RG_UNKNOWN_OBJECT;
}

/* A list of indices gathers, which composes permutations. */
static rg_object index_list(rg_attempt *attempt, rg_object list, rg_object index)
{
    int64_t at;
    if (list.kind == RG_LIST && index.kind == RG_LIST) {
        rg_object *items = RG_NEW_ARRAY(attempt->arena, rg_object, index.count);
        for (int i = 0; i < index.count; i++)
            items[i] = index_list(attempt, list, index.items[i]);
        return rg_object_of_list(items, index.count);
    }
    if (list.kind != RG_LIST || !rg_object_to_int(index, &at) || at < -list.count ||
        at >= list.count)
        return RG_UNKNOWN_OBJECT;
    return list.items[at < 0 ? at + list.count : at];
}

static rg_object slice_list(rg_attempt *attempt, const rg_scope *scope, const rg_expr *expr)
{
    rg_object list = rg_evaluate(attempt, scope, expr->items[0]);
    int64_t bounds[2] = {0, list.count};
    for (int i = 0; i < 2; i++) {
        const rg_expr *bound = expr->items[1 + i];
        if (list.kind != RG_LIST ||
            (bound && !rg_object_to_int(rg_evaluate(attempt, scope, bound), &bounds[i])))
            return RG_UNKNOWN_OBJECT;
        bounds[i] =
            bounds[i] < 0 ? rg_max(bounds[i] + list.count, 0) : rg_min(bounds[i], list.count);
    }
    int count = (int)rg_max(bounds[1] - bounds[0], 0);
    return rg_object_of_list(count ? list.items + bounds[0] : NULL, count);
}

/* ---- Arithmetic ---- */

static double calculate_reals(rg_expr_kind sign, double a, double b)
{
    switch (sign) {
    case RG_EXPR_ADD:
        return a + b;
    case RG_EXPR_SUBTRACT:
        return a - b;
    case RG_EXPR_MULTIPLY:
        return a * b;
    case RG_EXPR_DIVIDE:
        return b == 0 ? NAN : a / b;
    default:
        return b == 0 ? NAN : sign == RG_EXPR_FLOOR_DIVIDE ? floor(a / b) : a - b * floor(a / b);
    }
}

rg_object rg_calculate(rg_attempt *attempt, rg_expr_kind sign, rg_object a, rg_object b)
{
    static rg_dim (*const on_integers[])(rg_dims *, rg_dim, rg_dim) = {
        [RG_EXPR_ADD] = rg_dim_add,       [RG_EXPR_SUBTRACT] = rg_dim_sub,
        [RG_EXPR_MULTIPLY] = rg_dim_mul,  [RG_EXPR_FLOOR_DIVIDE] = rg_dim_floor_div,
        [RG_EXPR_REMAINDER] = rg_dim_mod,
    };
    if (a.kind == RG_INTEGER && b.kind == RG_INTEGER && on_integers[sign])
        return rg_object_of_dim(on_integers[sign](attempt->dims, a.integer, b.integer));
    double x, y;
    if (rg_object_to_real(a, &x) && rg_object_to_real(b, &y))
        return rg_object_of_real(calculate_reals(sign, x, y));
    objects list = {0};
    if (sign == RG_EXPR_ADD && append_all(attempt, &list, a) && append_all(attempt, &list, b))
        return rg_object_of_list(list.items, (int)list.count);
    return RG_UNKNOWN_OBJECT;
}

static rg_object do_arithmetic(rg_attempt *attempt, const rg_scope *scope, const rg_expr *expr)
{
    rg_object operands = rg_evaluate_all(attempt, scope, expr->items, expr->count);
    if (!is_known(operands))
        return operands;
    rg_object first = operands.items[0], last = operands.items[operands.count - 1];
    if (first.kind == RG_TENSOR || last.kind == RG_TENSOR)
        return rg_emit_arithmetic(attempt, expr, operands);
    if (expr->kind == RG_EXPR_NEGATE)
        return rg_calculate(attempt, RG_EXPR_MULTIPLY, first, rg_object_of_int(-1));
    return rg_calculate(attempt, expr->kind, first, last);
}

/* ---- Tests ---- */

static bool is_part(rg_str part, rg_str whole)
{
    for (size_t at = 0; at + part.length <= whole.length; at++)
        if (rg_str_equal(part, (rg_str){whole.data + at, part.length}))
            return true;
    return false;
}

static rg_truth is_member(rg_dims *dims, rg_object item, rg_object list)
{
    if (item.kind == RG_TEXT && list.kind == RG_TEXT)
        return is_part(item.text, list.text);
    rg_truth absent = list.kind == RG_LIST ? RG_TRUE : RG_MAYBE;
    for (int i = 0; list.kind == RG_LIST && i < list.count; i++)
        absent = rg_truth_and(absent, rg_truth_not(rg_object_equal(dims, item, list.items[i])));
    return rg_truth_not(absent);
}

static rg_truth compare(rg_dims *dims, rg_expr_kind sign, rg_object a, rg_object b)
{
    switch (sign) {
    case RG_EXPR_EQUAL:
        return rg_object_equal(dims, a, b);
    case RG_EXPR_UNEQUAL:
        return rg_truth_not(rg_object_equal(dims, a, b));
    case RG_EXPR_LESS:
        return rg_object_less(dims, a, b);
    case RG_EXPR_AT_MOST:
        return rg_truth_not(rg_object_less(dims, b, a));
    case RG_EXPR_GREATER:
        return rg_object_less(dims, b, a);
    case RG_EXPR_AT_LEAST:
        return rg_truth_not(rg_object_less(dims, a, b));
    default:
        return sign == RG_EXPR_IN ? is_member(dims, a, b) : rg_truth_not(is_member(dims, a, b));
    }
}

/* `and` and `or` give one of their operands, as in Python. Either can decide an unknown other. */
static rg_object connect(rg_attempt *attempt, const rg_scope *scope, const rg_expr *expr)
{
    rg_truth decisive = expr->kind == RG_EXPR_OR;
    rg_object first = rg_evaluate(attempt, scope, expr->items[0]);
    rg_truth truth = rg_object_truth(attempt->dims, first);
    if (truth == decisive)
        return first;
    rg_object second = rg_evaluate(attempt, scope, expr->items[1]);
    if (truth != RG_MAYBE)
        return second;
    int64_t answer;
    bool decides = rg_object_to_int(second, &answer) && answer == decisive;
    return decides ? second : RG_UNKNOWN_OBJECT;
}

static rg_object choose_by_test(rg_attempt *attempt, const rg_scope *scope, const rg_expr *expr)
{
    rg_truth truth = rg_object_truth(attempt->dims, rg_evaluate(attempt, scope, expr->items[1]));
    return truth == RG_MAYBE ? RG_UNKNOWN_OBJECT
                             : rg_evaluate(attempt, scope, expr->items[truth ? 0 : 2]);
}

static rg_object choose_first_known(rg_attempt *attempt, const rg_scope *scope, const rg_expr *expr)
{
    size_t mark = attempt->draft ? attempt->draft->nodes.count : 0;
    rg_object first = rg_evaluate(attempt, scope, expr->items[0]);
    if (is_known(first) && first.kind != RG_DEFERRED)
        return first;
    if (attempt->draft)
        rg_draft_roll_back(attempt->draft, mark);
    return rg_evaluate(attempt, scope, expr->items[1]);
}

/* ---- Calls and statements ---- */

static rg_object call_function(rg_attempt *attempt, const rg_define *define, rg_object arguments)
{
    rg_scope scope = rg_scope_new(attempt, define->clauses.items[0]);
    for (int i = 0; i < arguments.count; i++)
        scope.slots[i] = arguments.items[i];
    rg_object result = rg_evaluate(attempt, &scope, scope.clause->result);
    if (is_known(result) || define->builds)
        return result;
    return (rg_object){RG_DEFERRED, arguments.count, .items = arguments.items, .function = define};
}

/* The argument's nodes are drafted only for the question, so no target need have them. */
static rg_object ask_of_computed(rg_attempt *attempt, const rg_scope *scope, const rg_expr *expr)
{
    const rg_attempt outer = *attempt;
    rg_draft own = rg_draft_begin(attempt->arena, attempt->root->graph);
    rg_draft *draft = attempt->draft = outer.draft ? outer.draft : &own;
    size_t mark = draft->nodes.count;
    attempt->target = NULL;
    attempt->watcher = NULL;
    rg_object answer = rg_evaluate_all(attempt, scope, expr->items, expr->count);
    if (is_known(answer)) {
        rg_object *arguments = RG_COPY_ARRAY(attempt->arena, rg_object, answer.items, answer.count);
        if (arguments[0].kind == RG_TENSOR && draft->nodes.count > mark)
            arguments[0].value = rg_draft_settle(draft, arguments[0].value, attempt->ignored);
        answer = expr->builtin->call(attempt, arguments, answer.count);
    }
    rg_draft_roll_back(draft, mark);
    rg_draft_discard(&own);
    attempt->draft = outer.draft;
    attempt->target = outer.target;
    attempt->watcher = outer.watcher;
    return answer;
}

static rg_object call(rg_attempt *attempt, const rg_scope *scope, const rg_expr *expr)
{
    if (expr->kind == RG_EXPR_BUILTIN && expr->builtin->reads_elements && attempt->root &&
        expr->items[0]->kind != RG_EXPR_NAME)
        return ask_of_computed(attempt, scope, expr);
    rg_object arguments = rg_evaluate_all(attempt, scope, expr->items, expr->count);
    if (!is_known(arguments))
        return arguments;
    if (expr->kind == RG_EXPR_FORM)
        return rg_emit_form(attempt, expr->define, arguments);
    if (expr->kind == RG_EXPR_FUNCTION)
        return call_function(attempt, expr->define, arguments);
    if (arguments.count < expr->builtin->least || arguments.count > expr->builtin->most)
        return RG_UNKNOWN_OBJECT;
    for (int i = 0; i < arguments.count; i++)
        if (arguments.items[i].kind == RG_LIST &&
            !rg_attempt_spend(attempt, arguments.items[i].count))
            return RG_UNKNOWN_OBJECT;
    return expr->builtin->call(attempt, arguments.items, arguments.count);
}

static rg_object run_line(rg_attempt *attempt, const rg_scope *scope, const rg_expr *line)
{
    const rg_expr *target = line->items[0], *source = line->items[1];
    bool is_node = source->kind == RG_EXPR_OPERATOR || source->kind == RG_EXPR_ANY_OPERATOR;
    rg_object value = is_node && target->kind == RG_EXPR_LIST
                          ? rg_emit_operator(attempt, scope, source, target)
                          : rg_evaluate(attempt, scope, source);
    return assign(scope, target, value) ? value : RG_UNKNOWN_OBJECT;
}

static rg_object run_block(rg_attempt *attempt, const rg_scope *scope, const rg_expr *block)
{
    rg_object value = RG_NONE_OBJECT;
    for (int i = 0; i < block->count && is_known(value); i++)
        value = rg_evaluate(attempt, scope, block->items[i]);
    return value;
}

static rg_object evaluate_leaf(const rg_scope *scope, const rg_expr *expr)
{
    switch (expr->kind) {
    case RG_EXPR_INTEGER:
        return rg_object_of_int(expr->integer);
    case RG_EXPR_REAL:
        return rg_object_of_real(expr->real);
    case RG_EXPR_STRING:
        return rg_object_of_text(rg_str_of(expr->name));
    case RG_EXPR_DTYPE:
        return rg_object_of_dtype((rg_dtype)expr->integer);
    case RG_EXPR_NONE:
    case RG_EXPR_WILDCARD:
        return RG_NONE_OBJECT;
    case RG_EXPR_NAME: /* unbound when it stands in a choice that was not taken */
        return scope->slots[expr->slot].kind ? scope->slots[expr->slot] : RG_NONE_OBJECT;
    default:
        return RG_UNKNOWN_OBJECT;
    }
}

static rg_object evaluate(rg_attempt *attempt, const rg_scope *scope, const rg_expr *expr)
{
    switch (expr->kind) {
    case RG_EXPR_BLOCK:
        return run_block(attempt, scope, expr);
    case RG_EXPR_ASSIGN:
        return run_line(attempt, scope, expr);
    case RG_EXPR_LIST:
        return rg_evaluate_all(attempt, scope, expr->items, expr->count);
    case RG_EXPR_COMPREHENSION:
        return comprehend(attempt, scope, expr);
    case RG_EXPR_SLICE:
        return slice_list(attempt, scope, expr);
    case RG_EXPR_ROUGHLY:
        return rg_evaluate(attempt, scope, expr->items[0]);
    case RG_EXPR_NOT:
        return rg_object_of_truth(rg_truth_not(
            rg_object_truth(attempt->dims, rg_evaluate(attempt, scope, expr->items[0]))));
    case RG_EXPR_AND:
    case RG_EXPR_OR:
        return connect(attempt, scope, expr);
    case RG_EXPR_IF:
        return choose_by_test(attempt, scope, expr);
    case RG_EXPR_CHOICE:
        return choose_first_known(attempt, scope, expr);
    case RG_EXPR_OPERATOR:
    case RG_EXPR_ANY_OPERATOR:
        return rg_emit_operator(attempt, scope, expr, NULL);
    case RG_EXPR_SAMPLE:
        return attempt->draft->sample(attempt, expr);
    case RG_EXPR_FORM:
    case RG_EXPR_FUNCTION:
    case RG_EXPR_BUILTIN:
        return call(attempt, scope, expr);
    default:
        break;
    }
    if (expr->kind == RG_EXPR_NEGATE ||
        (expr->kind >= RG_EXPR_ADD && expr->kind <= RG_EXPR_REMAINDER))
        return do_arithmetic(attempt, scope, expr);
    if (expr->count != 2)
        return evaluate_leaf(scope, expr);

    rg_object a = rg_evaluate(attempt, scope, expr->items[0]);
    rg_object b = rg_evaluate(attempt, scope, expr->items[1]);
    return expr->kind == RG_EXPR_INDEX
               ? index_list(attempt, a, b)
               : rg_object_of_truth(compare(attempt->dims, expr->kind, a, b));
}

rg_object rg_evaluate(rg_attempt *attempt, const rg_scope *scope, const rg_expr *expr)
{
    attempt->depth++;
    rg_object value = rg_attempt_step(attempt) ? evaluate(attempt, scope, expr) : RG_UNKNOWN_OBJECT;
    attempt->depth--;
    return value;
}
