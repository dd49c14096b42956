/* From a file's YAML tree to its entries: rules, definitions, operators and targets. */
#include <ctype.h>

#include "engine/language/declaration.h"
#include "engine/language/loader.h"

/* ---- Definitions ---- */

static bool read_form(rg_loader *l, const rg_yaml *mapping, rg_clause *clause)
{
    return rg_read_block(l, mapping, "is", &clause->pattern) &&
           rg_read_guards(l, rg_yaml_get(mapping, "where"), &clause->guards) &&
           rg_read_guards(l, rg_yaml_get(mapping, "emit-if"), &clause->emit_guards);
}

static bool read_head(rg_loader *l, const rg_yaml *entry, rg_define *define)
{
    rg_expr *block;
    if (!rg_read_block(l, entry, "define", &block))
        return false;
    const rg_expr *head = define->head = block->items[0];
    bool is_head = block->count == 1 && head->kind == RG_EXPR_CALL;
    for (int i = 0; is_head && i < head->count; i++)
        is_head = head->items[i]->kind == RG_EXPR_NAME;
    if (!is_head)
        return rg_span_fail(l->arena, l->error, head->span, "expected name(parameter, ...)");

    define->name = head->name;
    define->span = head->span;
    define->is_function = !rg_yaml_get(entry, "forms");
    define->builds = rg_yaml_get(entry, "emit") != NULL;
    return (!define->is_function || define->builds) ==
               (isupper((unsigned char)*define->name) != 0) ||
           rg_span_fail(l->arena, l->error, head->span,
                        "a Capitalised name has 'forms' or 'emit', and a lower-case one has a "
                        "'value'");
}

static bool read_define(rg_loader *l, const rg_yaml *entry)
{
    const char *body = rg_yaml_get(entry, "value")  ? "value"
                       : rg_yaml_get(entry, "emit") ? "emit"
                                                    : "forms";
    static const char *const form_keys[] = {"is", "where", "emit-if", NULL};
    rg_define *define = RG_NEW(l->arena, rg_define);
    define->extent = (rg_extent){entry->source, entry->last_line};
    if (!rg_require_keys(l, entry, (const char *[]){"define", "doc", body, NULL}) ||
        !read_head(l, entry, define) || !rg_read_doc(l, entry, &define->doc))
        return false;

    const rg_define *earlier = rg_map_get(&l->set->defines_by_name, rg_str_of(define->name));
    bool is_pack = define->span.source->file->is_shipped && l->set->resolved_defines > 0;
    if (earlier && !is_pack && !rg_may_replace(l, earlier->span, define->span, define->name))
        return false;
    rg_map_put(&l->set->defines_by_name, rg_str_of(define->name), define);
    rg_vec_push(l->arena, &l->set->defines, define);

    if (!define->is_function)
        return rg_read_clauses(l, rg_yaml_get(entry, "forms"), &define->clauses, form_keys,
                               read_form);
    rg_vec_push(l->arena, &define->clauses, RG_NEW(l->arena, rg_clause));
    return rg_read_block(l, entry, body, &define->clauses.items[0]->result);
}

/* ---- Operators ---- */

static bool read_optional_block(rg_loader *l, const rg_yaml *mapping, const char *key,
                                rg_expr **block)
{
    return !rg_yaml_get(mapping, key) || rg_read_block(l, mapping, key, block);
}

static bool read_outputs(rg_loader *l, const rg_yaml *list, rg_declaration *declaration)
{
    static const char *const keys[] = {"type", "shape", NULL};
    bool done = rg_require_list(l, list, "type");
    for (size_t i = 0; done && list && i < list->items.count; i++) {
        const rg_yaml *mapping = list->items.items[i];
        rg_output_rule output = {0};
        done = rg_require_keys(l, mapping, keys) &&
               read_optional_block(l, mapping, "type", &output.type) &&
               read_optional_block(l, mapping, "shape", &output.shape);
        rg_vec_push(l->arena, &declaration->outputs, output);
    }
    return done;
}

static bool read_declaration(rg_loader *l, const rg_yaml *entry)
{
    static const char *const keys[] = {"operator", "doc", "opset", "outputs", "means", NULL};
    const rg_yaml *version = rg_yaml_get(entry, "opset");
    rg_declaration *declaration = RG_NEW(l->arena, rg_declaration);
    rg_expr *head;
    size_t opset = 1;
    if (!rg_require_keys(l, entry, keys) || !rg_read_block(l, entry, "operator", &head) ||
        (version && !rg_read_count(l, version, &opset)))
        return false;
    if (opset == 0)
        return RG_FAIL_AT(l, version, "opsets count from 1");
    declaration->head = head->count == 1 ? head->items[0] : head;
    return read_outputs(l, rg_yaml_get(entry, "outputs"), declaration) &&
           read_optional_block(l, entry, "means", &declaration->meaning.result) &&
           rg_ruleset_declare(l->set, declaration, (int)opset, l->error);
}

/* ---- Files ---- */

static bool read_version(rg_loader *l, const rg_yaml *entry)
{
    const rg_yaml *version = rg_yaml_get(entry, "version");
    if (!rg_streq(version->source->text, rg_sprintf(l->arena, "%d", RG_RULE_FORMAT_VERSION)))
        return RG_FAIL_AT(l, version, "this release reads version %d of the rule format, not '%s'",
                          RG_RULE_FORMAT_VERSION, version->source->text);
    return rg_require_keys(l, entry, (const char *[]){"version", NULL});
}

static bool read_entry(rg_loader *l, const rg_yaml *entry)
{
    static const struct {
        const char *key;
        bool (*read)(rg_loader *, const rg_yaml *);
    } kinds[] = {{"rule", rg_read_rule},
                 {"define", read_define},
                 {"operator", read_declaration},
                 {"target", rg_read_target},
                 {"version", read_version}};

    bool is_mapping = entry->kind == RG_YAML_MAPPING && entry->items.count > 0;
    const rg_yaml *first = is_mapping ? entry->items.items[0] : entry;
    rg_suggestion suggestion = {.word = first->source->text};
    for (size_t i = 0; is_mapping && i < RG_COUNT(kinds); i++) {
        if (rg_yaml_get(entry, kinds[i].key))
            return kinds[i].read(l, entry);
        rg_suggestion_consider(&suggestion, kinds[i].key);
    }
    return RG_FAIL_AT(l, first,
                      "expected an entry that starts '- rule:', '- define:', '- operator:' or "
                      "'- target:'%s",
                      rg_suggestion_text(l->arena, &suggestion));
}

bool rg_ruleset_read(rg_ruleset *set, const rg_rule_file *file, rg_error *error)
{
    rg_loader l = {set, set->arena, error};
    const rg_yaml *documents = rg_yaml_read(set->arena, file, error);
    for (size_t i = 0; documents && i < documents->items.count; i++) {
        const rg_yaml *root = documents->items.items[i];
        if (root->kind != RG_YAML_LIST && !rg_yaml_is_empty(root) && !read_entry(&l, root))
            return false;
        for (size_t j = 0; root->kind == RG_YAML_LIST && j < root->items.count; j++)
            if (!read_entry(&l, root->items.items[j]))
                return false;
    }
    return documents != NULL;
}
