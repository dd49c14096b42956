#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/system/utf8.h"

static char *reserve(rg_text *text, size_t extra)
{
    size_t needed = text->length + extra + 1;
    if (needed > text->capacity) {
        size_t capacity = needed > 32 ? 2 * needed : 64;
        char *larger = rg_alloc_raw(text->arena, capacity, 1);
        if (text->length)
            memcpy(larger, text->data, text->length);
        text->data = larger;
        text->capacity = capacity;
    }
    return text->data + text->length;
}

void rg_text_add_bytes(rg_text *text, const void *bytes, size_t size)
{
    char *end = reserve(text, size);
    if (size)
        memcpy(end, bytes, size);
    end[size] = '\0';
    text->length += size;
}

void rg_text_add(rg_text *text, const char *string)
{
    rg_text_add_bytes(text, string, strlen(string));
}

void rg_text_vprintf(rg_text *text, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    int length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    if (length < 0)
        return;
    vsnprintf(reserve(text, (size_t)length), (size_t)length + 1, format, arguments);
    text->length += (size_t)length;
}

void rg_text_printf(rg_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    rg_text_vprintf(text, format, arguments);
    va_end(arguments);
}

void rg_text_add_real(rg_text *text, double number, bool single)
{
    char digits[32];
    for (int precision = 6; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (single ? strtof(digits, NULL) == (float)number : strtod(digits, NULL) == number)
            break;
    }
    rg_text_add(text, digits);
}

void rg_text_add_escaped(rg_text *text, rg_str string)
{
    size_t at = 0;
    while (at < string.length && string.data[at] >= ' ' && string.data[at] <= '~')
        at++;
    if (at)
        rg_text_add_bytes(text, string.data, at);
    while (at < string.length) {
        rg_character next = rg_character_at(string.data + at, string.length - at);
        if (rg_is_printable(next))
            rg_text_add_bytes(text, string.data + at, next.length);
        else
            rg_text_printf(text, next.code > 0xFF ? "\\u%04x" : "\\x%02x", next.code);
        at += next.length;
    }
}

const char *rg_text_string(const rg_text *text)
{
    return text->length ? text->data : "";
}

rg_str rg_text_str(const rg_text *text)
{
    return (rg_str){rg_text_string(text), text->length};
}

char *rg_strdup(rg_arena *arena, rg_str string)
{
    char *copy = rg_alloc_raw(arena, string.length + 1, 1);
    if (string.length)
        memcpy(copy, string.data, string.length);
    copy[string.length] = '\0';
    return copy;
}

const char *rg_sprintf(rg_arena *arena, const char *format, ...)
{
    rg_text text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    rg_text_vprintf(&text, format, arguments);
    va_end(arguments);
    return rg_text_string(&text);
}

bool rg_contains_in_any_case(const char *string, const char *part)
{
    for (size_t length = strlen(part); strncasecmp(string, part, length) != 0; string++)
        if (!*string)
            return false;
    return true;
}

const char *rg_escape(rg_arena *arena, const char *string)
{
    rg_text text = {.arena = arena};
    rg_text_add_escaped(&text, rg_str_of(string));
    return rg_text_string(&text);
}
