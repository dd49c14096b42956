/* Splits an expression into tokens. */
#ifndef RG_ENGINE_LANGUAGE_LEXER_H
#define RG_ENGINE_LANGUAGE_LEXER_H

#include "engine/language/source.h"

typedef enum rg_token_kind {
    RG_TOKEN_END,
    RG_TOKEN_BREAK, /* a semicolon, or a newline that ends a statement */
    RG_TOKEN_WORD,  /* may hold dots, as in ms.FusedMatMul */
    RG_TOKEN_NUMBER,
    RG_TOKEN_STRING, /* with its quotes */
    RG_TOKEN_SIGN,
    RG_TOKEN_TYPOGRAPHIC, /* a sign that only looks like one of ours */
    RG_TOKEN_STRAY,       /* starts no token */
} rg_token_kind;

/* Copy it to look ahead. */
typedef struct rg_lexer {
    rg_token_kind kind;
    rg_span token;
    int end, open_brackets;
} rg_lexer;

/* Stands on the first token. */
rg_lexer rg_lexer_start(rg_span span);
void rg_lexer_next(rg_lexer *lexer);

/* Whether the token is that word or sign. */
static inline bool rg_lexer_at(const rg_lexer *lexer, const char *text)
{
    return lexer->token.source->text[lexer->token.start] == *text &&
           rg_str_is(rg_span_text(lexer->token), text);
}

#endif
