/* Recursive descent. After the first error the lexer stands at the end, so every function winds
 * down by itself and none needs to test for failure. */
#include <errno.h>
#include <stdlib.h>

#include "base/vec.h"
#include "engine/language/lexer.h"
#include "engine/language/syntax.h"

typedef struct parser {
    rg_arena *arena;
    rg_error *error;
    rg_lexer lexer;
    int last_end; /* of the token before the current one */
    int depth, made;
    bool failed;
} parser;

typedef RG_VEC(rg_expr *) exprs;

typedef enum level { OR, AND, NOT, COMPARISON, CHOICE, SUM, PRODUCT, UNARY } level;

typedef struct infix {
    const char *sign;
    level level;
    rg_expr_kind kind;
} infix;

static const infix infixes[] = {
    {"or", OR, RG_EXPR_OR},
    {"and", AND, RG_EXPR_AND},
    {"==", COMPARISON, RG_EXPR_EQUAL},
    {"!=", COMPARISON, RG_EXPR_UNEQUAL},
    {"<", COMPARISON, RG_EXPR_LESS},
    {"<=", COMPARISON, RG_EXPR_AT_MOST},
    {">", COMPARISON, RG_EXPR_GREATER},
    {">=", COMPARISON, RG_EXPR_AT_LEAST},
    {"in", COMPARISON, RG_EXPR_IN},
    {"not", COMPARISON, RG_EXPR_NOT_IN},
    {"|", CHOICE, RG_EXPR_CHOICE},
    {"+", SUM, RG_EXPR_ADD},
    {"-", SUM, RG_EXPR_SUBTRACT},
    {"*", PRODUCT, RG_EXPR_MULTIPLY},
    {"/", PRODUCT, RG_EXPR_DIVIDE},
    {"//", PRODUCT, RG_EXPR_FLOOR_DIVIDE},
    {"%", PRODUCT, RG_EXPR_REMAINDER},
};

static rg_expr *parse_expression(parser *p);
static rg_expr *parse_level(parser *p, level lowest);

static void fail(parser *p, const char *message)
{
    if (!p->failed)
        rg_span_fail(p->arena, p->error, p->lexer.token, "%s", message);
    p->failed = true;
    p->lexer.kind = RG_TOKEN_END;
    p->lexer.token.start = p->lexer.token.end = p->lexer.end;
}

static const char *hint_at_token(const parser *p)
{
    rg_lexer ahead = p->lexer;
    rg_lexer_next(&ahead);
    if (rg_lexer_at(&p->lexer, "is") && rg_lexer_at(&ahead, "not"))
        return "; write !=, as in b != none";
    return p->lexer.kind == RG_TOKEN_TYPOGRAPHIC
               ? "; type quotes, signs and spaces in plain ASCII"
               : rg_habit_hint(p->arena, rg_span_text(p->lexer.token));
}

static void fail_expecting(parser *p, const char *what)
{
    if (p->lexer.kind == RG_TOKEN_END || p->lexer.kind == RG_TOKEN_BREAK)
        fail(p, rg_sprintf(p->arena, "expected %s, but the line ends", what));
    else
        fail(p, rg_sprintf(p->arena, "expected %s, found '%.*s'%s", what,
                           RG_STR_ARG(rg_span_text(p->lexer.token)), hint_at_token(p)));
}

static void advance(parser *p)
{
    p->last_end = p->lexer.token.end;
    rg_lexer_next(&p->lexer);
}

static bool at(const parser *p, const char *text)
{
    return rg_lexer_at(&p->lexer, text);
}

static bool accept(parser *p, const char *text)
{
    bool found = at(p, text);
    if (found)
        advance(p);
    return found;
}

static void expect(parser *p, const char *text)
{
    if (!accept(p, text))
        fail_expecting(p, rg_sprintf(p->arena, "'%s'", text));
}

/* A node that spans from `start` to the last token taken. */
static rg_expr *make(parser *p, rg_expr_kind kind, int start, rg_expr **items, size_t count)
{
    if (++p->made > RG_MAX_EXPR_COUNT)
        fail(p, rg_sprintf(p->arena, "the text has more than %d parts", RG_MAX_EXPR_COUNT));
    rg_expr *expr = RG_NEW(p->arena, rg_expr);
    expr->kind = kind;
    expr->span = (rg_span){p->lexer.token.source, start, (int)rg_max(start, p->last_end)};
    expr->items = RG_COPY_ARRAY(p->arena, rg_expr *, items, count);
    expr->count = (int)count;
    return expr;
}

static rg_expr *make_unary(parser *p, rg_expr_kind kind, int start, rg_expr *operand)
{
    return make(p, kind, start, &operand, 1);
}

static rg_expr *make_binary(parser *p, rg_expr_kind kind, rg_expr *left, rg_expr *right)
{
    return make(p, kind, left->span.start, (rg_expr *[]){left, right}, 2);
}

static rg_expr *take_token(parser *p, rg_expr_kind kind, int quotes)
{
    rg_span token = p->lexer.token;
    advance(p);
    rg_expr *expr = make(p, kind, token.start, NULL, 0);
    token.start += quotes;
    token.end -= quotes;
    expr->name = rg_strdup(p->arena, rg_span_text(token));
    return expr;
}

static rg_expr *parse_number(parser *p)
{
    const char *digits = rg_strdup(p->arena, rg_span_text(p->lexer.token));
    bool is_real = strpbrk(digits, ".eE") != NULL;
    char *end;
    errno = 0;
    double real = is_real ? strtod(digits, &end) : 0;
    int64_t integer = is_real ? 0 : strtoll(digits, &end, 10);
    if (*end || errno)
        fail(p, rg_sprintf(p->arena, *end ? "'%s' is not a number" : "%s is out of range", digits));

    rg_expr *expr = take_token(p, is_real ? RG_EXPR_REAL : RG_EXPR_INTEGER, 0);
    if (is_real)
        expr->real = real;
    else
        expr->integer = integer;
    return expr;
}

static rg_expr *parse_element(parser *p)
{
    int start = p->lexer.token.start;
    return accept(p, "*") ? make_unary(p, RG_EXPR_STAR, start, parse_level(p, CHOICE))
                          : parse_expression(p);
}

/* The rest of `first, second, ...`; `first` alone when no comma follows. */
static rg_expr *parse_tuple(parser *p, rg_expr *first, bool always_list)
{
    if (!at(p, ",") && !always_list && first->kind != RG_EXPR_STAR)
        return first;
    exprs items = {0};
    rg_vec_push(p->arena, &items, first);
    while (accept(p, ",") && !at(p, ")") && !at(p, "]"))
        rg_vec_push(p->arena, &items, parse_element(p));
    return make(p, RG_EXPR_LIST, first->span.start, items.items, items.count);
}

static rg_expr *parse_comprehension(parser *p, rg_expr *element)
{
    exprs names = {0};
    do
        rg_vec_push(p->arena, &names, parse_level(p, UNARY));
    while (accept(p, ","));
    rg_expr *items[4] = {element, names.items[0]};
    if (names.count > 1)
        items[1] = make(p, RG_EXPR_LIST, items[1]->span.start, names.items, names.count);
    expect(p, "in");
    items[2] = parse_level(p, OR);
    items[3] = accept(p, "if") ? parse_level(p, OR) : NULL;
    return make(p, RG_EXPR_COMPREHENSION, element->span.start, items, items[3] ? 4 : 3);
}

static rg_expr *parse_bracketed(parser *p, const char *closing, bool always_list)
{
    int start = p->lexer.token.start;
    advance(p);
    rg_expr *expr = make(p, RG_EXPR_LIST, start, NULL, 0);
    if (!at(p, closing)) {
        expr = parse_element(p);
        expr = accept(p, "for") ? parse_comprehension(p, expr) : parse_tuple(p, expr, always_list);
    }
    expect(p, closing);
    expr->span.start = start;
    expr->span.end = p->last_end;
    return expr;
}

static rg_expr *parse_argument(parser *p)
{
    int start = p->lexer.token.start;
    if (accept(p, "**"))
        return make_unary(p, RG_EXPR_REST, start, parse_level(p, UNARY));

    rg_lexer ahead = p->lexer;
    rg_lexer_next(&ahead);
    if (p->lexer.kind != RG_TOKEN_WORD || !rg_lexer_at(&ahead, "=")) {
        rg_expr *element = parse_element(p);
        return accept(p, "for") ? parse_comprehension(p, element) : element;
    }
    const char *name = take_token(p, RG_EXPR_NAME, 0)->name;
    advance(p);
    rg_expr *keyword = make_unary(p, RG_EXPR_KEYWORD, start, parse_expression(p));
    keyword->name = name;
    return keyword;
}

static int argument_rank(const rg_expr *argument)
{
    return argument->kind == RG_EXPR_REST ? 2 : argument->kind == RG_EXPR_KEYWORD;
}

static rg_expr *parse_call(parser *p, const rg_expr *callee)
{
    exprs arguments = {0};
    int positional = 0, reached = 0;
    while (!at(p, ")") && !p->failed) {
        rg_expr *argument = parse_argument(p);
        if (argument_rank(argument) < reached || reached == 2)
            fail(p, "inputs come first, then name=value, and a single **rest comes last");
        reached = argument_rank(argument);
        positional += reached == 0;
        rg_vec_push(p->arena, &arguments, argument);
        if (!accept(p, ","))
            break;
    }
    expect(p, ")");
    rg_expr *call = make(p, RG_EXPR_CALL, callee->span.start, arguments.items, arguments.count);
    call->name = callee->name;
    call->positional = positional;
    return call;
}

static bool at_keyword(const parser *p)
{
    static const char *const keywords[] = {"and", "or", "not", "in", "if", "else", "for"};
    for (size_t i = 0; i < RG_COUNT(keywords); i++)
        if (at(p, keywords[i]))
            return true;
    return false;
}

static rg_expr *parse_atom(parser *p)
{
    if (p->lexer.kind == RG_TOKEN_NUMBER)
        return parse_number(p);
    if (p->lexer.kind == RG_TOKEN_STRING)
        return take_token(p, RG_EXPR_STRING, 1);
    if (at(p, "(") || at(p, "["))
        return at(p, "(") ? parse_bracketed(p, ")", false) : parse_bracketed(p, "]", true);
    if (p->lexer.kind != RG_TOKEN_WORD || at_keyword(p))
        fail_expecting(p, "a value");
    rg_expr *name = take_token(p, RG_EXPR_NAME, 0);
    return accept(p, "(") ? parse_call(p, name) : name;
}

static rg_expr *parse_subscript(parser *p, rg_expr *list)
{
    rg_expr *items[3] = {list};
    if (at(p, "]"))
        items[1] = make(p, RG_EXPR_LIST, p->last_end, NULL, 0);
    else if (!at(p, ":"))
        items[1] = parse_tuple(p, parse_element(p), false);
    bool is_slice = accept(p, ":");
    if (is_slice && !at(p, "]"))
        items[2] = parse_expression(p);
    expect(p, "]");
    return make(p, is_slice ? RG_EXPR_SLICE : RG_EXPR_INDEX, list->span.start, items, 2 + is_slice);
}

static rg_expr *parse_operand(parser *p, level lowest)
{
    int start = p->lexer.token.start;
    if (lowest <= NOT && accept(p, "not"))
        return make_unary(p, RG_EXPR_NOT, start, parse_level(p, NOT));
    if (accept(p, "-"))
        return make_unary(p, RG_EXPR_NEGATE, start, parse_level(p, UNARY));
    if (accept(p, "~"))
        return make_unary(p, RG_EXPR_ROUGHLY, start, parse_level(p, UNARY));
    rg_expr *expr = parse_atom(p);
    while (accept(p, "["))
        expr = parse_subscript(p, expr);
    return expr;
}

static const infix *accept_infix(parser *p, level lowest)
{
    for (const infix *op = infixes; op < infixes + RG_COUNT(infixes); op++) {
        if (op->level < lowest || !accept(p, op->sign))
            continue;
        if (op->kind == RG_EXPR_NOT_IN)
            expect(p, "in");
        return op;
    }
    return NULL;
}

static bool descend(parser *p)
{
    if (++p->depth > RG_MAX_EXPR_DEPTH)
        fail(p, rg_sprintf(p->arena, "the text nests more than %d deep", RG_MAX_EXPR_DEPTH));
    return !p->failed;
}

static rg_expr *parse_level(parser *p, level lowest)
{
    int depth = p->depth;
    descend(p);
    rg_expr *left = parse_operand(p, lowest), *compared = NULL;
    for (const infix *op; (op = accept_infix(p, lowest)) && descend(p);) {
        rg_expr *right = parse_level(p, op->level + 1);
        if (op->level == COMPARISON && compared) /* a == b >= 3 */
            left = make_binary(p, RG_EXPR_AND, left, make_binary(p, op->kind, compared, right));
        else
            left = make_binary(p, op->kind, left, right);
        compared = op->level == COMPARISON ? right : NULL;
    }
    p->depth = depth;
    return left;
}

static rg_expr *parse_expression(parser *p)
{
    rg_expr *items[3] = {parse_level(p, OR)};
    if (!accept(p, "if"))
        return items[0];
    items[1] = parse_level(p, OR);
    expect(p, "else");
    descend(p);
    items[2] = parse_expression(p);
    p->depth--;
    return make(p, RG_EXPR_IF, items[0]->span.start, items, 3);
}

static rg_expr *parse_statement(parser *p)
{
    rg_expr *left = parse_tuple(p, parse_element(p), false);
    if (accept(p, "="))
        return make_binary(p, RG_EXPR_ASSIGN, left, parse_tuple(p, parse_element(p), false));

    /* `a, b in pairs` asks for both names at once, as it would in a for loop. */
    bool is_bare_list = left->kind == RG_EXPR_LIST && left->count > 1 &&
                        left->span.start == left->items[0]->span.start;
    if (!is_bare_list || rg_expr_last(left)->kind != RG_EXPR_IN)
        return left;
    const rg_expr *test = rg_expr_last(left);
    left->items[left->count - 1] = test->items[0];
    left->span.end = test->items[0]->span.end;
    return make_binary(p, RG_EXPR_IN, left, test->items[1]);
}

static void end_statement(parser *p)
{
    if (p->lexer.kind == RG_TOKEN_WORD && !p->lexer.token.source->is_block && !*hint_at_token(p))
        fail_expecting(p, "the end (several statements need a | block)");
    else if (p->lexer.kind != RG_TOKEN_BREAK && p->lexer.kind != RG_TOKEN_END)
        fail_expecting(p, "the end of the line");
}

rg_expr *rg_parse(rg_arena *arena, rg_span span, rg_error *error)
{
    parser p = {arena, error, rg_lexer_start(span)};
    exprs statements = {0};
    while (p.lexer.kind != RG_TOKEN_END) {
        if (p.lexer.kind == RG_TOKEN_BREAK) {
            rg_lexer_next(&p.lexer);
            continue;
        }
        rg_vec_push(arena, &statements, parse_statement(&p));
        end_statement(&p);
    }
    if (statements.count == 0)
        fail(&p, "expected an expression, but there is none");
    rg_expr *block = make(&p, RG_EXPR_BLOCK, span.start, statements.items, statements.count);
    return p.failed ? NULL : block;
}

const char *rg_expr_operator(const rg_expr *expr)
{
    switch (expr->kind) {
    case RG_EXPR_NEGATE:
        return "Neg";
    case RG_EXPR_ADD:
        return "Add";
    case RG_EXPR_SUBTRACT:
        return "Sub";
    case RG_EXPR_MULTIPLY:
        return "Mul";
    case RG_EXPR_DIVIDE:
        return "Div";
    default:
        return NULL;
    }
}
