#include "engine/language/lexer.h"

#include <ctype.h>

static char char_at(const rg_lexer *lexer, int at)
{
    return at < lexer->end ? lexer->token.source->text[at] : (char)0;
}

/* In UTF-8, these bytes start the curly quotes, dashes and spaces that word processors put in. */
static bool is_typographic(char c)
{
    return c == '\xC2' || c == '\xE2';
}

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '.' ||
           ((unsigned char)c >= 0x80 && !is_typographic(c));
}

static int skip_blanks(const rg_lexer *lexer, int at, bool newlines_too)
{
    for (bool in_comment = false; at < lexer->end; at++) {
        char c = char_at(lexer, at);
        in_comment = c == '#' || (in_comment && c != '\n');
        if (c == '\n' ? !newlines_too : !in_comment && !isspace((unsigned char)c))
            break;
    }
    return at;
}

static int end_of_word(const rg_lexer *lexer, int at, bool is_number)
{
    for (;; at++) {
        char c = char_at(lexer, at);
        bool is_exponent_sign =
            is_number && (c == '-' || c == '+') && tolower(char_at(lexer, at - 1)) == 'e';
        if (!is_word_char(c) && !is_exponent_sign)
            return at;
    }
}

static rg_token_kind scan_string(rg_lexer *lexer, char quote)
{
    for (int at = lexer->token.end; at < lexer->end && char_at(lexer, at) != '\n'; at++) {
        if (char_at(lexer, at) == quote) {
            lexer->token.end = at + 1;
            return RG_TOKEN_STRING;
        }
    }
    return RG_TOKEN_STRAY;
}

static rg_token_kind scan(rg_lexer *lexer, char c, char next)
{
    if (c == ';' || c == '\n')
        return RG_TOKEN_BREAK;
    if (c == '"' || c == '\'')
        return scan_string(lexer, c);
    if (is_word_char(c)) {
        bool is_number = isdigit((unsigned char)(c == '.' ? next : c));
        lexer->token.end = end_of_word(lexer, lexer->token.end, is_number);
        return is_number ? RG_TOKEN_NUMBER : RG_TOKEN_WORD;
    }
    if (is_typographic(c)) {
        while ((char_at(lexer, lexer->token.end) & 0xC0) == 0x80)
            lexer->token.end++;
        return RG_TOKEN_TYPOGRAPHIC;
    }
    if ((next == '=' && strchr("=!<>", c)) || (next == c && strchr("*/", c))) {
        lexer->token.end++;
        return RG_TOKEN_SIGN;
    }
    lexer->open_brackets += (c == '(' || c == '[') - (c == ')' || c == ']');
    return strchr("()[],:=+-*/%|~<>", c) ? RG_TOKEN_SIGN : RG_TOKEN_STRAY;
}

void rg_lexer_next(rg_lexer *lexer)
{
    /* A statement goes on inside brackets, and on a line that starts with a choice's bar. */
    int at = skip_blanks(lexer, lexer->token.end, true);
    if (lexer->open_brackets <= 0 && char_at(lexer, at) != '|')
        at = skip_blanks(lexer, lexer->token.end, false);

    lexer->token.start = at;
    lexer->token.end = at + (at < lexer->end);
    lexer->kind =
        at < lexer->end ? scan(lexer, char_at(lexer, at), char_at(lexer, at + 1)) : RG_TOKEN_END;
}

rg_lexer rg_lexer_start(rg_span span)
{
    rg_lexer lexer = {.token = {span.source, span.start, span.start}, .end = span.end};
    rg_lexer_next(&lexer);
    return lexer;
}
