#include "engine/language/document.h"

#include <yaml.h>

#include "base/map.h"

enum { DEEPEST_NESTING = 16, MOST_KEYS = 1000 };

typedef struct reader {
    rg_arena *arena;
    const rg_rule_file *file;
    rg_error *error;
    yaml_parser_t parser;
    yaml_event_t event;
    rg_map anchors;
    int last_line;
} reader;

static void close_reader(void *resource)
{
    reader *r = resource;
    yaml_event_delete(&r->event);
    yaml_parser_delete(&r->parser);
}

static rg_source *source_at(const reader *r, yaml_mark_t mark, const char *text)
{
    rg_source source = {r->file, text, (int)mark.line, (int)mark.column};
    return RG_COPY_ARRAY(r->arena, rg_source, &source, 1);
}

static bool fail_here(const reader *r, const char *message)
{
    return rg_span_fail(r->arena, r->error, rg_span_of(source_at(r, r->event.start_mark, "")), "%s",
                        message);
}

static bool has_no_break_space(rg_str text)
{
    for (size_t i = 1; i < text.length; i++)
        if (memcmp(text.data + i - 1, "\xC2\xA0", 2) == 0)
            return true;
    return false;
}

/* What usually lies behind libyaml's complaint in a rule file. */
static const char *hint_for(const char *problem, rg_span span)
{
    rg_str text = span.source->file->text, line = rg_span_place(span).whole_line;
    if (has_no_break_space(text))
        return "; the file has no-break spaces, which YAML does not take for spaces";
    if (line.length && *line.data == '`')
        return "; delete the Markdown fence";
    if (strstr(problem, "expected ',' or ']'"))
        return "; square brackets cannot stand in a [...] list, so write one `- item` a line";
    if (strstr(problem, "mapping values are not allowed"))
        return "; remove the space after the colon, or quote the text";
    if (strstr(problem, "expected '-' indicator") || strstr(problem, "expected key"))
        return "; check the indentation, and quote text that starts with [ or a quote";
    if (strstr(problem, "cannot start any token") || strstr(problem, "tab character"))
        return "; indent with spaces, not tabs";
    return "";
}

static bool fail_to_parse(const reader *r)
{
    if (r->parser.error == YAML_MEMORY_ERROR)
        return rg_fail_as(r->error, RG_FAULT_MEMORY, "out of memory");
    yaml_mark_t mark = r->parser.problem_mark;
    if (r->parser.error == YAML_READER_ERROR) /* which has an offset and no mark */
        for (size_t i = 0; i < r->parser.problem_offset && i < r->file->text.length; i++)
            mark = r->file->text.data[i] == '\n' ? (yaml_mark_t){.line = mark.line + 1}
                                                 : (yaml_mark_t){0, mark.line, mark.column + 1};
    const char *problem = r->parser.problem;
    rg_span span = rg_span_of(source_at(r, mark, ""));
    return rg_span_fail(r->arena, r->error, span, "not valid %s: %s%s",
                        r->parser.error == YAML_READER_ERROR ? "UTF-8 text" : "YAML", problem,
                        hint_for(problem, span));
}

static bool next_event(reader *r)
{
    yaml_event_delete(&r->event);
    if (!yaml_parser_parse(&r->parser, &r->event))
        return fail_to_parse(r);
    yaml_mark_t end = r->event.end_mark; /* a | block ends where the next line starts */
    if (r->event.type == YAML_SCALAR_EVENT || r->event.type == YAML_ALIAS_EVENT)
        r->last_line = (int)end.line - (end.column == 0);
    return true;
}

const rg_yaml *rg_yaml_get(const rg_yaml *mapping, const char *key)
{
    for (size_t i = 0; i + 1 < mapping->items.count; i += 2)
        if (rg_streq(mapping->items.items[i]->source->text, key))
            return mapping->items.items[i + 1];
    return NULL;
}

static bool has_open_parenthesis(const rg_yaml *node)
{
    int open = 0;
    for (const char *c = node->source->text; *c; c++)
        open += (*c == '(') - (*c == ')');
    return open > 0;
}

static void add_to_flow_list(reader *r, rg_yaml *list, const rg_yaml *item)
{
    enum { LONGEST_JOINED = 4096 };
    const rg_yaml *last = list->items.count ? rg_vec_last(&list->items) : NULL;
    if (!last || item->kind != RG_YAML_TEXT || strlen(last->source->text) > LONGEST_JOINED ||
        !has_open_parenthesis(last)) {
        rg_vec_push(r->arena, &list->items, item);
        return;
    }
    rg_source *source = RG_COPY_ARRAY(r->arena, rg_source, last->source, 1);
    source->text = rg_sprintf(r->arena, "%s, %s", last->source->text, item->source->text);
    rg_vec_last(&list->items) = RG_COPY_ARRAY(r->arena, rg_yaml, &(rg_yaml){.source = source}, 1);
}

static void merge(reader *r, rg_yaml *mapping, const rg_yaml *other)
{
    for (size_t i = 0; i + 1 < other->items.count; i += 2) {
        const char *key = other->items.items[i]->source->text;
        if (!rg_yaml_get(mapping, key)) {
            rg_vec_push(r->arena, &mapping->items, other->items.items[i]);
            rg_vec_push(r->arena, &mapping->items, other->items.items[i + 1]);
        }
    }
}

static bool finish_mapping(reader *r, rg_yaml *mapping)
{
    rg_yaml written = *mapping;
    const rg_yaml *inherited = rg_yaml_get(&written, "<<");
    mapping->items.count = 0;
    for (size_t i = 0; i + 1 < written.items.count; i += 2) {
        const rg_yaml *key = written.items.items[i], *value = written.items.items[i + 1];
        rg_span span = rg_span_of(key->source);
        if (key->kind != RG_YAML_TEXT || i / 2 >= MOST_KEYS)
            return rg_span_fail(r->arena, r->error, span, "expected at most %d keys, all text",
                                MOST_KEYS);
        if (rg_yaml_get(mapping, key->source->text))
            return rg_span_fail(r->arena, r->error, span, "the key '%s' is given twice",
                                key->source->text);
        if (rg_streq(key->source->text, "<<") && value->kind == RG_YAML_MAPPING)
            continue;
        rg_vec_push(r->arena, &mapping->items, key);
        rg_vec_push(r->arena, &mapping->items, value);
    }
    if (inherited && inherited->kind == RG_YAML_MAPPING)
        merge(r, mapping, inherited);
    return true;
}

static const rg_yaml *read_node(reader *r, int depth);

static bool read_items(reader *r, rg_yaml *node, int depth, bool is_flow_list)
{
    if (depth > DEEPEST_NESTING)
        return fail_here(r, "the file nests too deeply");
    while (next_event(r)) {
        if (r->event.type == YAML_SEQUENCE_END_EVENT || r->event.type == YAML_MAPPING_END_EVENT)
            return node->kind == RG_YAML_LIST || finish_mapping(r, node);
        const rg_yaml *item = read_node(r, depth + 1);
        if (!item)
            return false;
        if (is_flow_list)
            add_to_flow_list(r, node, item);
        else
            rg_vec_push(r->arena, &node->items, item);
    }
    return false;
}

static bool read_text(reader *r, rg_source *source)
{
    const char *tag = (const char *)r->event.data.scalar.tag;
    if (tag && *tag == '!') /* which would drop the negation in `! is_float(x)` */
        return fail_here(r, "YAML reads ! as the start of a tag; write not");
    rg_str text = {(const char *)r->event.data.scalar.value, r->event.data.scalar.length};
    source->text = rg_strdup(r->arena, text);
    source->is_block = r->event.data.scalar.style == YAML_LITERAL_SCALAR_STYLE ||
                       r->event.data.scalar.style == YAML_FOLDED_SCALAR_STYLE;
    return strlen(source->text) == text.length || fail_here(r, "the text holds a NUL character");
}

static const rg_yaml *read_node(reader *r, int depth)
{
    /* Every kind of event that starts a node has its anchor first. */
    const char *anchor = (const char *)r->event.data.alias.anchor;
    anchor = anchor ? rg_strdup(r->arena, rg_str_of(anchor)) : "";
    if (r->event.type == YAML_ALIAS_EVENT) {
        const rg_yaml *earlier = rg_map_get(&r->anchors, rg_str_of(anchor));
        if (!earlier)
            fail_here(r, "no anchor has this name; text that starts with * needs quotes");
        return earlier;
    }

    rg_yaml *node = RG_NEW(r->arena, rg_yaml);
    rg_source *source = source_at(r, r->event.start_mark, "");
    node->source = source;
    if (r->event.type != YAML_SCALAR_EVENT)
        node->kind = r->event.type == YAML_SEQUENCE_START_EVENT ? RG_YAML_LIST : RG_YAML_MAPPING;
    bool is_flow_list = node->kind == RG_YAML_LIST &&
                        r->event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    if (!(node->kind == RG_YAML_TEXT ? read_text(r, source)
                                     : read_items(r, node, depth, is_flow_list)))
        return NULL;
    node->last_line = r->last_line;
    if (*anchor)
        rg_map_put(&r->anchors, rg_str_of(anchor), node);
    return node;
}

static bool read_documents(reader *r, rg_yaml *documents)
{
    while (next_event(r)) {
        if (r->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (r->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const rg_yaml *root = next_event(r) ? read_node(r, 0) : NULL;
        if (!root)
            return false;
        rg_vec_push(r->arena, &documents->items, root);
    }
    return false;
}

const rg_yaml *rg_yaml_read(rg_arena *arena, const rg_rule_file *file, rg_error *error)
{
    rg_arena *scratch = rg_arena_child(arena);
    reader *r = RG_NEW(scratch, reader);
    *r = (reader){arena, file, error, .anchors.arena = scratch};
    if (!yaml_parser_initialize(&r->parser)) {
        rg_fail_as(error, RG_FAULT_MEMORY, "out of memory");
        return NULL;
    }
    rg_arena_defer(scratch, close_reader, r);
    yaml_parser_set_encoding(&r->parser, YAML_UTF8_ENCODING); /* places are counted in it */
    yaml_parser_set_input_string(&r->parser, (const unsigned char *)file->text.data,
                                 file->text.length);

    rg_yaml *documents = RG_NEW(arena, rg_yaml);
    documents->kind = RG_YAML_LIST;
    bool done = read_documents(r, documents);
    rg_arena_free(scratch);
    return done ? documents : NULL;
}
