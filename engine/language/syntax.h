/* The syntax tree of the expression language, a subset of Python's. One grammar serves patterns,
 * guards, replacements and examples; resolve.h then decides what each name and call means. */
#ifndef RG_ENGINE_LANGUAGE_SYNTAX_H
#define RG_ENGINE_LANGUAGE_SYNTAX_H

#include "engine/language/source.h"

/* Limits on one scalar. They bound every recursion over a tree. */
enum { RG_MAX_EXPR_DEPTH = 100, RG_MAX_EXPR_COUNT = 2000 };

/* The comments list the `items`. */
typedef enum rg_expr_kind {
    RG_EXPR_BLOCK,  /* the statements */
    RG_EXPR_ASSIGN, /* target, value */
    RG_EXPR_INTEGER,
    RG_EXPR_REAL,
    RG_EXPR_STRING,
    RG_EXPR_NAME,
    RG_EXPR_LIST,          /* the elements, with brackets or without */
    RG_EXPR_COMPREHENSION, /* element, target, list, and perhaps a condition */
    RG_EXPR_CALL,          /* the arguments: `positional` of them, then keywords, then a rest */
    RG_EXPR_STAR,          /* *operand */
    RG_EXPR_KEYWORD,       /* name=operand */
    RG_EXPR_REST,          /* **operand */
    RG_EXPR_INDEX,         /* list, index */
    RG_EXPR_SLICE,         /* list, start, stop; a bound is NULL when left out */
    RG_EXPR_NEGATE,
    RG_EXPR_ROUGHLY,
    RG_EXPR_NOT,
    RG_EXPR_ADD,
    RG_EXPR_SUBTRACT,
    RG_EXPR_MULTIPLY,
    RG_EXPR_DIVIDE,
    RG_EXPR_FLOOR_DIVIDE,
    RG_EXPR_REMAINDER,
    RG_EXPR_CHOICE,
    RG_EXPR_EQUAL,
    RG_EXPR_UNEQUAL,
    RG_EXPR_LESS,
    RG_EXPR_AT_MOST,
    RG_EXPR_GREATER,
    RG_EXPR_AT_LEAST,
    RG_EXPR_IN,
    RG_EXPR_NOT_IN,
    RG_EXPR_AND,
    RG_EXPR_OR,
    RG_EXPR_IF, /* value, condition, otherwise */

    /* What resolving turns names and calls into. */
    RG_EXPR_WILDCARD,
    RG_EXPR_NONE,
    RG_EXPR_DTYPE,
    RG_EXPR_OPERATOR,
    RG_EXPR_ANY_OPERATOR, /* Op(name, inputs...) */
    RG_EXPR_FORM,
    RG_EXPR_FUNCTION,
    RG_EXPR_BUILTIN,
    RG_EXPR_SAMPLE, /* in examples: f32[2,3], const(...), default(...); left as parsed inside */
} rg_expr_kind;

typedef struct rg_expr {
    rg_expr_kind kind;
    rg_span span;
    struct rg_expr **items;
    int count, positional;
    const char *name; /* of a name, call or keyword; a string's text; an operator's type */
    bool is_pattern;  /* it is matched part by part; otherwise it is computed and compared */
    union {
        int64_t integer; /* also an element type */
        double real;
        int slot; /* of a name, in its clause */
        const char *domain;
        const struct rg_define *define;
        const struct rg_builtin *builtin;
    };
} rg_expr;

/* Parses statements separated by newlines or semicolons into a block, or returns NULL. */
rg_expr *rg_parse(rg_arena *arena, rg_span span, rg_error *error);

static inline const rg_expr *rg_expr_last(const rg_expr *block)
{
    return block->items[block->count - 1];
}

/* The standard operator that an arithmetic sign stands for between tensors, or NULL. */
const char *rg_expr_operator(const rg_expr *expr);

#endif
