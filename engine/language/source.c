#include "engine/language/source.h"

#include <ctype.h>

rg_span rg_span_of(const rg_source *source)
{
    return (rg_span){source, 0, (int)strlen(source->text)};
}

rg_str rg_span_text(rg_span span)
{
    return (rg_str){span.source->text + span.start, (size_t)(span.end - span.start)};
}

static rg_str skip_space(rg_str text)
{
    while (text.length && isspace((unsigned char)*text.data))
        text = (rg_str){text.data + 1, text.length - 1};
    return text;
}

const char *rg_span_line(rg_arena *arena, rg_span span)
{
    rg_text line = {.arena = arena};
    for (rg_str rest = skip_space(rg_span_text(span)); rest.length;) {
        size_t word = 0;
        while (word < rest.length && !isspace((unsigned char)rest.data[word]))
            word++;
        rg_text_add(&line, line.length ? " " : "");
        rg_text_add_escaped(&line, (rg_str){rest.data, word});
        rest = skip_space((rg_str){rest.data + word, rest.length - word});
    }
    return rg_text_string(&line);
}

bool rg_span_reads(rg_span span, rg_str text)
{
    rg_str a = skip_space(rg_span_text(span)), b = skip_space(text);
    while (a.length && b.length && *a.data == *b.data) {
        a = skip_space((rg_str){a.data + 1, a.length - 1});
        b = skip_space((rg_str){b.data + 1, b.length - 1});
    }
    return a.length == 0 && b.length == 0;
}

typedef struct cursor {
    const char *at, *line_start, *end;
    int line, column;
} cursor;

static void step(cursor *c)
{
    char passed = *c->at++;
    if (passed == '\n' || (passed == '\r' && (c->at == c->end || *c->at != '\n')))
        *c = (cursor){c->at, c->at, c->end, c->line + 1, 0};
    else if (c->at == c->end || (*c->at & 0xC0) != 0x80) /* not inside a UTF-8 sequence */
        c->column++;
}

static cursor seek(const rg_rule_file *file, int line, int column)
{
    cursor c = {file->text.data, file->text.data, file->text.data + file->text.length};
    while (c.at < c.end && (c.line < line || (c.line == line && c.column < column)))
        step(&c);
    return c;
}

/* Unquoting and folding only drop characters or change white space, so the text's visible
 * characters can be found in the file one after the other. */
static cursor follow(cursor c, const char *text, int offset)
{
    for (int i = 0; i <= offset && text[i]; i++) {
        if (isspace((unsigned char)text[i]))
            continue;
        cursor found = c;
        while (found.at < found.end && *found.at != text[i])
            step(&found);
        if (found.at == found.end)
            break;
        c = found;
        if (i < offset)
            step(&c);
    }
    return c;
}

rg_place rg_span_place(rg_span span)
{
    const rg_source *source = span.source;
    cursor c = source->is_block ? seek(source->file, source->line + 1, 0)
                                : seek(source->file, source->line, source->column);
    c = follow(c, source->text, span.start);
    const char *end = c.line_start;
    while (end < c.end && *end != '\n' && *end != '\r')
        end++;
    return (rg_place){c.line + 1, c.column + 1, {c.line_start, (size_t)(end - c.line_start)}};
}

bool rg_span_fail(rg_arena *arena, rg_error *error, rg_span span, const char *format, ...)
{
    enum { LONGEST_SHOWN = 400 };
    rg_text cause = {.arena = arena}, text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    rg_text_vprintf(&cause, format, arguments);
    va_end(arguments);

    rg_place place = rg_span_place(span);
    rg_text_printf(&text, "%s:%d:%d: ", rg_escape(arena, span.source->file->name), place.line,
                   place.column);
    rg_text_add_escaped(&text, rg_text_str(&cause));
    if (place.whole_line.length > 0 && place.whole_line.length <= LONGEST_SHOWN) {
        rg_text_add(&text, "\n  ");
        char *line = rg_strdup(arena, place.whole_line);
        for (char *tab = line; (tab = strchr(tab, '\t'));)
            *tab = ' '; /* one column, as the caret counts */
        rg_text_add_escaped(&text, (rg_str){line, place.whole_line.length});
        rg_text_printf(&text, "\n  %*s", place.column, "^");
    }
    return rg_fail(error, "%s", rg_text_string(&text));
}
