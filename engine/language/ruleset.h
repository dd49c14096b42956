/* A rule set: rules, definitions and targets loaded from YAML. Once loaded it is never modified by
 * optimizing, so threads may share it. docs/rules.md describes the language. */
#ifndef RG_ENGINE_LANGUAGE_RULESET_H
#define RG_ENGINE_LANGUAGE_RULESET_H

#include "base/arena.h"
#include "base/span.h"
#include "engine/language/host.h"

typedef struct rg_ruleset rg_ruleset;

/* Which of the shipped rules a new set has. Every set has the shipped targets and definitions. */
typedef enum rg_builtin_rules { RG_NO_BUILTIN_RULES, RG_BUILTIN_RULES } rg_builtin_rules;

/* Alive as long as `arena`. The host is that of engine/host.h. */
rg_ruleset *rg_ruleset_create(rg_arena *arena, rg_language_host host, rg_builtin_rules builtin,
                              rg_error *error);

/* Adds a file, the .yaml and .yml files of a folder, or a shipped pack. An error gives
 * file:line:column, then the line and a caret on lines of their own, with control characters
 * escaped already. After one the set must not be used. */
bool rg_ruleset_add_path(rg_ruleset *set, const char *path, rg_error *error);

/* The shipped pack, even where a file has its name. */
bool rg_ruleset_add_pack(rg_ruleset *set, const char *name, rg_error *error);

/* `name` stands for the file in messages. The text is copied. */
bool rg_ruleset_add_text(rg_ruleset *set, const char *name, rg_str text, rg_error *error);

/* The operators that the set declares, for rg_model_declare. */
const struct rg_declared *rg_ruleset_declared(const rg_ruleset *set);

/* The passes, then the rules in the order of loading. */
size_t rg_ruleset_count(const rg_ruleset *set);
rg_ruleset_entry rg_ruleset_at(const rg_ruleset *set, size_t index);

#endif
