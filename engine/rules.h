/* A rule set: rules, definitions and targets loaded from YAML. Once loaded it is never modified by
 * optimizing, so threads may share it. docs/rules.md describes the language. */
#ifndef RG_ENGINE_RULES_H
#define RG_ENGINE_RULES_H

#include "base/arena.h"
#include "base/span.h"

typedef struct rg_ruleset rg_ruleset;

/* Has the shipped targets and definitions and, if `with_builtin_rules`, the shipped rules. Alive as
 * long as `arena`. */
rg_ruleset *rg_ruleset_create(rg_arena *arena, bool with_builtin_rules, rg_error *error);

/* The built-in rules of any other set come without their examples, which only tests and people
 * need. */
rg_ruleset *rg_ruleset_create_with_examples(rg_arena *arena, rg_error *error);

/* Adds a file, the .yaml and .yml files of a folder, or a shipped pack. An error gives
 * file:line:column, then the line and a caret on lines of their own, with control characters
 * escaped already. After one the set must not be used. */
bool rg_ruleset_add_path(rg_ruleset *set, const char *path, rg_error *error);

/* `name` stands for the file in messages. The text is copied. */
bool rg_ruleset_add_text(rg_ruleset *set, const char *name, rg_str text, rg_error *error);

/* The operators that the set declares, for rg_model_declare. */
const struct rg_declared *rg_ruleset_declared(const rg_ruleset *set);

/* One of the engine's own passes, or a rule. */
typedef struct rg_ruleset_entry {
    const char *name, *doc;
    const char *file; /* NULL for a pass */
    int line;
} rg_ruleset_entry;

/* The passes, then the rules in the order of loading. */
size_t rg_ruleset_count(const rg_ruleset *set);
rg_ruleset_entry rg_ruleset_at(const rg_ruleset *set, size_t index);

#endif
