/* A growing text buffer, and strings in arenas. */
#ifndef RG_BASE_TEXT_H
#define RG_BASE_TEXT_H

#include "base/arena.h"
#include "base/span.h"

/* `(rg_text){.arena = arena}` is empty. */
typedef struct rg_text {
    rg_arena *arena;
    char *data;
    size_t length, capacity;
} rg_text;

void rg_text_add(rg_text *text, const char *string);
void rg_text_add_bytes(rg_text *text, const void *bytes, size_t size);
void rg_text_printf(rg_text *text, const char *format, ...) RG_PRINTF(2, 3);
void rg_text_vprintf(rg_text *text, const char *format, va_list arguments) RG_PRINTF(2, 0);

/* The shortest decimal that reads back as `number`; as a float when `single`. */
void rg_text_add_real(rg_text *text, double number, bool single);

/* Adds somebody else's text so that it cannot steer a terminal, start a line or turn one around.
 * Such characters, and bytes that are not UTF-8, are spelled \xNN or \uNNNN. */
void rg_text_add_escaped(rg_text *text, rg_str string);

/* NUL-terminated, and valid until the text next grows. */
const char *rg_text_string(const rg_text *text);
rg_str rg_text_str(const rg_text *text);

char *rg_strdup(rg_arena *arena, rg_str string);
const char *rg_sprintf(rg_arena *arena, const char *format, ...) RG_PRINTF(2, 3);
const char *rg_escape(rg_arena *arena, const char *string);

bool rg_contains_in_any_case(const char *string, const char *part);

#endif
