/* Somebody else's bytes as text in a document. */
#ifndef RG_API_RENDER_SPELLING_H
#define RG_API_RENDER_SPELLING_H

#include "base/text.h"

/* UTF-8, in which each byte that is no part of a character is spelled \xNN. */
const char *rg_as_utf8(rg_arena *arena, const char *string);

/* Adds it for an element's content or a quoted attribute. Control characters are spelled too. */
void rg_text_add_html(rg_text *page, const char *string);

/* Adds `<tag>string</tag>`. The tag may have attributes. */
void rg_text_add_element(rg_text *page, const char *tag, const char *string);

#endif
