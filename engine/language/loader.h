/* Reads the values of a rule file's entries. Each function fails at the place in the file. */
#ifndef RG_ENGINE_LANGUAGE_LOADER_H
#define RG_ENGINE_LANGUAGE_LOADER_H

#include "engine/language/document.h"
#include "engine/language/rule.h"

typedef struct rg_loader {
    rg_ruleset *set;
    rg_arena *arena;
    rg_error *error;
} rg_loader;

#define RG_FAIL_AT(l, node, ...) \
    rg_span_fail((l)->arena, (l)->error, rg_span_of((node)->source), __VA_ARGS__)

bool rg_yaml_is_empty(const rg_yaml *node);
bool rg_require_text(rg_loader *l, const rg_yaml *node);
bool rg_require_keys(rg_loader *l, const rg_yaml *mapping, const char *const *known);

/* A list of texts. One text counts as a list of one. */
bool rg_read_texts(rg_loader *l, const rg_yaml *node, rg_sources *texts);

bool rg_read_prose(rg_loader *l, const rg_yaml *node, const char **prose);
bool rg_read_doc(rg_loader *l, const rg_yaml *entry, const char **doc);
bool rg_read_block(rg_loader *l, const rg_yaml *mapping, const char *key, rg_expr **block);
bool rg_read_guards(rg_loader *l, const rg_yaml *node, rg_exprs *guards);
bool rg_read_count(rg_loader *l, const rg_yaml *node, size_t *count);

/* An absent or empty one is a list of none. */
bool rg_require_list(rg_loader *l, const rg_yaml *node, const char *first_key);

/* Names go on command lines, in lists with commas. */
bool rg_read_name(rg_loader *l, const rg_yaml *node, const char **name, rg_span *span);

bool rg_read_clauses(rg_loader *l, const rg_yaml *list, rg_clauses *clauses,
                     const char *const *keys,
                     bool (*read)(rg_loader *, const rg_yaml *, rg_clause *));

/* A user's entry takes the place of a shipped one, so that no later release can break their file
 * by shipping that name too. */
bool rg_may_replace(rg_loader *l, rg_span earlier, rg_span span, const char *name);

/* Each reads an entry of its kind into the set. */
bool rg_read_rule(rg_loader *l, const rg_yaml *entry);
bool rg_read_target(rg_loader *l, const rg_yaml *entry);

#endif
