#include "api/render/spelling.h"

#include "base/system/utf8.h"

const char *rg_as_utf8(rg_arena *arena, const char *string)
{
    rg_text text = {.arena = arena};
    for (const char *at = string, *end = at + strlen(at); at < end;) {
        rg_character next = rg_character_at(at, (size_t)(end - at));
        if (!next.is_valid) {
            rg_text_printf(&text, "%.*s\\x%02x", (int)(at - string), string, next.code);
            string = at + 1;
        }
        at += next.length;
    }
    if (!text.length)
        return string;
    rg_text_add(&text, string);
    return rg_text_string(&text);
}

void rg_text_add_html(rg_text *page, const char *string)
{
    for (const char *at = string; *at;) {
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
