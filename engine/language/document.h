/* YAML as a tree of text, lists and mappings. No scalar changes type, so `no` and `1e-5` stay as
 * written. libyaml's types go no further than this module. */
#ifndef RG_ENGINE_LANGUAGE_DOCUMENT_H
#define RG_ENGINE_LANGUAGE_DOCUMENT_H

#include "base/vec.h"
#include "engine/language/source.h"

typedef struct rg_yaml {
    enum { RG_YAML_TEXT, RG_YAML_LIST, RG_YAML_MAPPING } kind;
    const rg_source *source;              /* its text is empty for a list or a mapping */
    RG_VEC(const struct rg_yaml *) items; /* of a mapping: key, value, key, value, ... */
    int last_line;                        /* on which a text inside it ends */
} rg_yaml;

/* A list of the file's documents, or NULL. Aliases share their node, merge keys are applied, and
 * pieces of a flow list that YAML cut inside parentheses are joined again. */
const rg_yaml *rg_yaml_read(rg_arena *arena, const rg_rule_file *file, rg_error *error);

/* The value of a mapping's key, or NULL. */
const rg_yaml *rg_yaml_get(const rg_yaml *mapping, const char *key);

#endif
