/* Where a piece of a rule stands in its file, and errors that point there. */
#ifndef RG_ENGINE_LANGUAGE_SOURCE_H
#define RG_ENGINE_LANGUAGE_SOURCE_H

#include "engine/language/suggestion.h"

typedef struct rg_rule_file {
    const char *name;
    rg_str text;
    bool is_shipped;
    bool is_builtin; /* shipped, and not a pack */
} rg_rule_file;

/* One YAML scalar: its text after unquoting and folding, and where it starts (from 0). */
typedef struct rg_source {
    const rg_rule_file *file;
    const char *text;
    int line, column;
    bool is_block; /* it starts at the | or > of a block */
} rg_source;

typedef struct rg_span {
    const rg_source *source;
    int start, end; /* in the source's text */
} rg_span;

/* The lines of a whole entry. */
typedef struct rg_extent {
    const rg_source *start;
    int last_line;
} rg_extent;

typedef struct rg_place {
    int line, column; /* from 1, and in characters */
    rg_str whole_line;
} rg_place;

rg_span rg_span_of(const rg_source *source);
rg_str rg_span_text(rg_span span);
rg_place rg_span_place(rg_span span);

/* Its text on one line, with control characters escaped. */
const char *rg_span_line(rg_arena *arena, rg_span span);

/* Whether that is its text, white space aside. */
bool rg_span_reads(rg_span span, rg_str text);

/* Fails with "file:line:column: message", then the line and a caret under the place. */
bool rg_span_fail(rg_arena *arena, rg_error *error, rg_span span, const char *format, ...)
    RG_PRINTF(4, 5);

#endif
