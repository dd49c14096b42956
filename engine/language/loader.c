#include "engine/language/loader.h"

#include <ctype.h>
#include <stdlib.h>

bool rg_yaml_is_empty(const rg_yaml *node)
{
    return !node || (node->kind == RG_YAML_TEXT && !*node->source->text);
}

bool rg_require_text(rg_loader *l, const rg_yaml *node)
{
    if (node->kind == RG_YAML_MAPPING)
        return RG_FAIL_AT(l, node, "expected text; remove the space after the colon, or quote it");
    return node->kind == RG_YAML_TEXT ||
           RG_FAIL_AT(l, node, "expected text, found a list; text that starts with [ needs quotes");
}

bool rg_require_keys(rg_loader *l, const rg_yaml *mapping, const char *const *known)
{
    if (mapping->kind != RG_YAML_MAPPING)
        return RG_FAIL_AT(l, mapping, "expected keys such as '%s:'", known[0]);
    for (size_t i = 0; i < mapping->items.count; i += 2) {
        const rg_yaml *key = mapping->items.items[i];
        rg_suggestion suggestion = {.word = key->source->text};
        const char *const *candidate = known;
        while (*candidate && !rg_streq(*candidate, suggestion.word))
            candidate++;
        if (*candidate)
            continue;
        suggestion.known.arena = l->arena;
        for (candidate = known; *candidate; candidate++)
            rg_suggestion_consider(&suggestion, *candidate);
        return RG_FAIL_AT(l, key, "unknown key '%s'%s", suggestion.word,
                          rg_suggestion_text(l->arena, &suggestion));
    }
    return true;
}

bool rg_read_texts(rg_loader *l, const rg_yaml *node, rg_sources *texts)
{
    if (rg_yaml_is_empty(node))
        return true;
    size_t count = node->kind == RG_YAML_LIST ? node->items.count : 1;
    for (size_t i = 0; i < count; i++) {
        const rg_yaml *item = node->kind == RG_YAML_LIST ? node->items.items[i] : node;
        if (!rg_require_text(l, item))
            return false;
        rg_vec_push(l->arena, texts, item->source);
    }
    return true;
}

bool rg_read_prose(rg_loader *l, const rg_yaml *node, const char **prose)
{
    rg_str text = rg_str_of(node ? node->source->text : "");
    while (text.length && isspace((unsigned char)text.data[text.length - 1]))
        text.length--;
    *prose = rg_strdup(l->arena, text);
    return !node || rg_require_text(l, node);
}

bool rg_read_doc(rg_loader *l, const rg_yaml *entry, const char **doc)
{
    return rg_read_prose(l, rg_yaml_get(entry, "doc"), doc);
}

bool rg_read_block(rg_loader *l, const rg_yaml *mapping, const char *key, rg_expr **block)
{
    const rg_yaml *node = rg_yaml_get(mapping, key);
    if (!node)
        return RG_FAIL_AT(l, mapping, "'%s' is missing", key);
    return rg_require_text(l, node) &&
           (*block = rg_parse(l->arena, rg_span_of(node->source), l->error)) != NULL;
}

bool rg_read_guards(rg_loader *l, const rg_yaml *node, rg_exprs *guards)
{
    rg_sources texts = {0};
    if (!rg_read_texts(l, node, &texts))
        return false;
    for (size_t i = 0; i < texts.count; i++) {
        const rg_expr *block = rg_parse(l->arena, rg_span_of(texts.items[i]), l->error);
        if (!block)
            return false;
        for (int j = 0; j < block->count; j++)
            rg_vec_push(l->arena, guards, block->items[j]);
    }
    return true;
}

bool rg_read_count(rg_loader *l, const rg_yaml *node, size_t *count)
{
    const char *digits = node->source->text;
    *count = strtoul(digits, NULL, 10);
    return (*digits && strlen(digits) < 10 && !digits[strspn(digits, "0123456789")]) ||
           RG_FAIL_AT(l, node, "expected a whole number");
}

bool rg_require_list(rg_loader *l, const rg_yaml *node, const char *first_key)
{
    return rg_yaml_is_empty(node) || node->kind == RG_YAML_LIST ||
           RG_FAIL_AT(l, node, "expected a list of entries that start with '- %s:'", first_key);
}

bool rg_read_name(rg_loader *l, const rg_yaml *node, const char **name, rg_span *span)
{
    if (!rg_require_text(l, node))
        return false;
    *name = node->source->text;
    *span = rg_span_of(node->source);
    const char *c = *name;
    while ((unsigned char)*c > ' ' && *c != ',')
        c++;
    return (**name && !*c) || RG_FAIL_AT(l, node, "a name is one word, without commas");
}

bool rg_read_clauses(rg_loader *l, const rg_yaml *list, rg_clauses *clauses,
                     const char *const *keys,
                     bool (*read)(rg_loader *, const rg_yaml *, rg_clause *))
{
    if (list->kind != RG_YAML_LIST || list->items.count == 0)
        return RG_FAIL_AT(l, list, "expected a list of entries that start with '- %s:'", keys[0]);
    for (size_t i = 0; i < list->items.count; i++) {
        rg_vec_push(l->arena, clauses, RG_NEW(l->arena, rg_clause));
        if (!rg_require_keys(l, list->items.items[i], keys) ||
            !read(l, list->items.items[i], rg_vec_last(clauses)))
            return false;
    }
    return true;
}

bool rg_may_replace(rg_loader *l, rg_span earlier, rg_span span, const char *name)
{
    if (earlier.source->file->is_shipped && !span.source->file->is_shipped)
        return true;
    return rg_span_fail(l->arena, l->error, span, "'%s' is defined already, at %s:%d", name,
                        earlier.source->file->name, rg_span_place(earlier).line);
}
