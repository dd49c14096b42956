#include "api/render/spelling.h"

/* The bytes in the character at `at`, or 0 if there is none: table 3-7 of the Unicode Standard. */
static int character_length(const unsigned char *at)
{
    if (at[0] < 0x80)
        return 1;
    int length = at[0] < 0xC2 || at[0] > 0xF4 ? 0 : at[0] < 0xE0 ? 2 : at[0] < 0xF0 ? 3 : 4;
    int least = at[0] == 0xE0 ? 0xA0 : at[0] == 0xF0 ? 0x90 : 0x80;
    int most = at[0] == 0xED ? 0x9F : at[0] == 0xF4 ? 0x8F : 0xBF;
    for (int i = 1; i < length; i++, least = 0x80, most = 0xBF)
        if (at[i] < least || at[i] > most)
            return 0;
    return length;
}

const char *rg_as_utf8(rg_arena *arena, const char *string)
{
    rg_text text = {.arena = arena};
    for (const char *at = string; *at;) {
        int length = character_length((const unsigned char *)at);
        if (!length) {
            rg_text_printf(&text, "%.*s\\x%02x", (int)(at - string), string, (unsigned char)*at);
            string = at + 1;
        }
        at += length ? length : 1;
    }
    if (!text.length)
        return string;
    rg_text_add(&text, string);
    return rg_text_string(&text);
}

void rg_text_add_html(rg_text *page, const char *string)
{
    for (const char *at = rg_as_utf8(page->arena, string); *at;) {
        size_t plain = strcspn(at, "&<>\"'\n");
        rg_text_add_escaped(page, (rg_str){at, plain});
        at += plain;
        if (*at)
            rg_text_printf(page, "&#%d;", *at++);
    }
}

void rg_text_add_element(rg_text *page, const char *tag, const char *string)
{
    rg_text_printf(page, "<%s>", tag);
    rg_text_add_html(page, string);
    rg_text_printf(page, "</%.*s>", (int)strcspn(tag, " "), tag);
}
