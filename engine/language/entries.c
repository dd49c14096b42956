/* From a file's YAML tree to its rules, definitions and targets. */
#include <ctype.h>
#include <stdlib.h>

#include "engine/language/declaration.h"
#include "engine/language/document.h"
#include "engine/language/program.h"
#include "engine/language/resolve.h"
#include "engine/passes/pass.h"
#include "ir/print.h"

typedef struct loader {
    rg_ruleset *set;
    rg_arena *arena;
    rg_error *error;
} loader;

#define FAIL(l, node, ...) \
    rg_span_fail((l)->arena, (l)->error, rg_span_of((node)->source), __VA_ARGS__)

/* ---- Values ---- */

static bool is_empty(const rg_yaml *node)
{
    return !node || (node->kind == RG_YAML_TEXT && !*node->source->text);
}

static bool require_text(loader *l, const rg_yaml *node)
{
    if (node->kind == RG_YAML_MAPPING)
        return FAIL(l, node, "expected text; remove the space after the colon, or quote it");
    return node->kind == RG_YAML_TEXT ||
           FAIL(l, node, "expected text, found a list; text that starts with [ needs quotes");
}

static bool require_keys(loader *l, const rg_yaml *mapping, const char *const *known)
{
    if (mapping->kind != RG_YAML_MAPPING)
        return FAIL(l, mapping, "expected keys such as '%s:'", known[0]);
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
        return FAIL(l, key, "unknown key '%s'%s", suggestion.word,
                    rg_suggestion_text(l->arena, &suggestion));
    }
    return true;
}

/* A list of texts. One text counts as a list of one. */
static bool read_texts(loader *l, const rg_yaml *node, rg_sources *texts)
{
    if (is_empty(node))
        return true;
    size_t count = node->kind == RG_YAML_LIST ? node->items.count : 1;
    for (size_t i = 0; i < count; i++) {
        const rg_yaml *item = node->kind == RG_YAML_LIST ? node->items.items[i] : node;
        if (!require_text(l, item))
            return false;
        rg_vec_push(l->arena, texts, item->source);
    }
    return true;
}

static bool read_prose(loader *l, const rg_yaml *node, const char **prose)
{
    rg_str text = rg_str_of(node ? node->source->text : "");
    while (text.length && isspace((unsigned char)text.data[text.length - 1]))
        text.length--;
    *prose = rg_strdup(l->arena, text);
    return !node || require_text(l, node);
}

static bool read_doc(loader *l, const rg_yaml *entry, const char **doc)
{
    return read_prose(l, rg_yaml_get(entry, "doc"), doc);
}

static bool read_block(loader *l, const rg_yaml *mapping, const char *key, rg_expr **block)
{
    const rg_yaml *node = rg_yaml_get(mapping, key);
    if (!node)
        return FAIL(l, mapping, "'%s' is missing", key);
    return require_text(l, node) &&
           (*block = rg_parse(l->arena, rg_span_of(node->source), l->error)) != NULL;
}

static bool read_guards(loader *l, const rg_yaml *node, rg_exprs *guards)
{
    rg_sources texts = {0};
    if (!read_texts(l, node, &texts))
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

static bool read_count(loader *l, const rg_yaml *node, size_t *count)
{
    const char *digits = node->source->text;
    *count = strtoul(digits, NULL, 10);
    return (*digits && strlen(digits) < 10 && !digits[strspn(digits, "0123456789")]) ||
           FAIL(l, node, "expected a whole number");
}

/* An absent or empty one is a list of none. */
static bool require_list(loader *l, const rg_yaml *node, const char *first_key)
{
    return is_empty(node) || node->kind == RG_YAML_LIST ||
           FAIL(l, node, "expected a list of entries that start with '- %s:'", first_key);
}

/* Names go on command lines, in lists with commas. */
static bool read_name(loader *l, const rg_yaml *node, const char **name, rg_span *span)
{
    if (!require_text(l, node))
        return false;
    *name = node->source->text;
    *span = rg_span_of(node->source);
    const char *c = *name;
    while ((unsigned char)*c > ' ' && *c != ',')
        c++;
    return (**name && !*c) || FAIL(l, node, "a name is one word, without commas");
}

static bool read_clauses(loader *l, const rg_yaml *list, rg_clauses *clauses,
                         const char *const *keys,
                         bool (*read)(loader *, const rg_yaml *, rg_clause *))
{
    if (list->kind != RG_YAML_LIST || list->items.count == 0)
        return FAIL(l, list, "expected a list of entries that start with '- %s:'", keys[0]);
    for (size_t i = 0; i < list->items.count; i++) {
        rg_vec_push(l->arena, clauses, RG_NEW(l->arena, rg_clause));
        if (!require_keys(l, list->items.items[i], keys) ||
            !read(l, list->items.items[i], rg_vec_last(clauses)))
            return false;
    }
    return true;
}

/* ---- Rules ---- */

static bool read_case(loader *l, const rg_yaml *mapping, rg_clause *clause)
{
    return read_block(l, mapping, "match", &clause->pattern) &&
           read_guards(l, rg_yaml_get(mapping, "where"), &clause->guards) &&
           (!rg_yaml_get(mapping, "emit") || read_block(l, mapping, "emit", &clause->result));
}

/* Either each case has a replacement, or the rule has a warning and none does. */
static bool read_warning(loader *l, const rg_yaml *entry, rg_rule *rule)
{
    const rg_yaml *warn = rg_yaml_get(entry, "warn"), *cases = rg_yaml_get(entry, "cases");
    for (size_t i = 0; i < rule->cases.count; i++) {
        const rg_yaml *mapping = cases ? cases->items.items[i] : entry;
        if (!warn && !rule->cases.items[i]->result)
            return FAIL(l, mapping, "'emit' is missing");
        if (warn && rule->cases.items[i]->result)
            return FAIL(l, mapping, "a rule with 'warn' changes nothing, so it has no 'emit'");
    }
    return !warn || read_prose(l, warn, &rule->warning);
}

static bool read_cases(loader *l, const rg_yaml *entry, rg_rule *rule)
{
    static const char *const keys[] = {"match", "where", "emit", NULL};
    const rg_yaml *cases = rg_yaml_get(entry, "cases");
    if (!cases) {
        rg_vec_push(l->arena, &rule->cases, RG_NEW(l->arena, rg_clause));
        return read_case(l, entry, rule->cases.items[0]);
    }
    for (const char *const *key = keys; *key; key++)
        if (rg_yaml_get(entry, *key))
            return FAIL(l, rg_yaml_get(entry, *key), "'%s' belongs in one of the cases", *key);
    return read_clauses(l, cases, &rule->cases, keys, read_case);
}

static bool read_phase(loader *l, const rg_yaml *node, rg_phase *phase)
{
    static const char *const names[] = {"clean", "recognize", "simplify", "finish", "lower"};
    const char *name = node ? node->source->text : names[RG_PHASE_SIMPLIFY];
    for (*phase = 0; *phase < RG_PHASE_COUNT; ++*phase)
        if (rg_streq(name, names[*phase]))
            return true;
    return FAIL(l, node, "the phases are clean, recognize, simplify, finish and lower");
}

static bool read_flag(loader *l, const rg_yaml *node, bool *flag)
{
    const char *text = node ? node->source->text : "false";
    *flag = !*text || strcasecmp(text, "true") == 0 || strcasecmp(text, "yes") == 0;
    return *flag || strcasecmp(text, "false") == 0 || strcasecmp(text, "no") == 0 ||
           FAIL(l, node, "expected true or false");
}

static bool read_tolerance(loader *l, const rg_yaml *node, double *tolerance)
{
    if (!node)
        return true;
    char *end;
    *tolerance = strtod(node->source->text, &end);
    return (!*end && *tolerance > 0 && *tolerance < 1) ||
           FAIL(l, node, "expected a relative error between 0 and 1");
}

static bool read_leaves(loader *l, const rg_yaml *mapping, rg_model_test *test)
{
    if (!is_empty(mapping) && mapping->kind != RG_YAML_MAPPING)
        return FAIL(l, mapping, "expected lines such as 'Erf: 0'");
    for (size_t i = 0; mapping && i < mapping->items.count; i += 2) {
        const rg_source *key = mapping->items.items[i]->source;
        rg_expected_count expected;
        rg_split_spelling(l->arena, rg_str_of(key->text), &expected.domain, &expected.op_type);
        if (!rg_require_operator(l->set, l->arena, rg_span_of(key), key->text, l->error) ||
            !read_count(l, mapping->items.items[i + 1], &expected.count))
            return false;
        rg_vec_push(l->arena, &test->leaves, expected);
    }
    return true;
}

static bool read_model(loader *l, const rg_yaml *mapping, rg_rule *rule)
{
    static const char *const keys[] = {"path", "target", "fired", "leaves", NULL};
    if (!require_keys(l, mapping, keys))
        return false;
    const rg_yaml *path = rg_yaml_get(mapping, "path"), *fired = rg_yaml_get(mapping, "fired");
    const rg_yaml *target = rg_yaml_get(mapping, "target");
    if (!path || !fired)
        return FAIL(l, mapping, "'%s' is missing", path ? "fired" : "path");
    rg_vec_push(l->arena, &rule->models,
                (rg_model_test){path->source, target ? target->source : NULL});
    rg_model_test *test = &rg_vec_last(&rule->models);
    return require_text(l, path) && read_count(l, fired, &test->fired) &&
           read_leaves(l, rg_yaml_get(mapping, "leaves"), test);
}

static bool read_models(loader *l, const rg_yaml *list, rg_rule *rule)
{
    bool done = require_list(l, list, "path");
    for (size_t i = 0; done && list && i < list->items.count; i++)
        done = read_model(l, list->items.items[i], rule);
    return done;
}

/* A user's entry takes the place of a shipped one, so that no later release can break their file
 * by shipping that name too. */
static bool may_replace(loader *l, rg_span earlier, rg_span span, const char *name)
{
    if (earlier.source->file->is_shipped && !span.source->file->is_shipped)
        return true;
    return rg_span_fail(l->arena, l->error, span, "'%s' is defined already, at %s:%d", name,
                        earlier.source->file->name, rg_span_place(earlier).line);
}

static bool add_rule(loader *l, rg_rule *rule)
{
    for (size_t i = 0; i < rg_pass_count; i++)
        if (rg_streq(rg_passes[i]->name, rule->name))
            return rg_span_fail(l->arena, l->error, rule->span,
                                "'%s' is the name of one of the engine's passes", rule->name);
    for (size_t i = 0; i < rule->cases.count; i++)
        rule->cases.items[i]->rule = rule;
    for (size_t i = 0; i < l->set->rules.count; i++) {
        rg_rule **earlier = &l->set->rules.items[i];
        if (!rg_streq((*earlier)->name, rule->name))
            continue;
        bool is_users =
            rule->span.source->file->is_shipped && !(*earlier)->span.source->file->is_shipped;
        if (is_users || !may_replace(l, (*earlier)->span, rule->span, rule->name))
            return is_users;
        memmove(earlier, earlier + 1, (--l->set->rules.count - i) * sizeof(rg_rule *));
        l->set->resolved_rules -= i < l->set->resolved_rules;
    }
    rg_vec_push(l->arena, &l->set->rules, rule);
    return true;
}

static bool read_rule(loader *l, const rg_yaml *entry)
{
    static const char *const keys[] = {"rule",  "doc",   "match",  "where",    "emit",
                                       "warn",  "cases", "phase",  "enabling", "tolerance",
                                       "fires", "skips", "models", NULL};
    rg_rule *rule = RG_NEW(l->arena, rg_rule);
    rule->extent = (rg_extent){entry->source, entry->last_line};
    return require_keys(l, entry, keys) &&
           read_name(l, rg_yaml_get(entry, "rule"), &rule->name, &rule->span) &&
           read_doc(l, entry, &rule->doc) && read_cases(l, entry, rule) &&
           read_warning(l, entry, rule) &&
           read_phase(l, rg_yaml_get(entry, "phase"), &rule->phase) &&
           read_flag(l, rg_yaml_get(entry, "enabling"), &rule->is_enabling) &&
           read_tolerance(l, rg_yaml_get(entry, "tolerance"), &rule->tolerance) &&
           read_texts(l, rg_yaml_get(entry, "fires"), &rule->fires) &&
           read_texts(l, rg_yaml_get(entry, "skips"), &rule->skips) &&
           read_models(l, rg_yaml_get(entry, "models"), rule) && add_rule(l, rule);
}

/* ---- Definitions ---- */

static bool read_form(loader *l, const rg_yaml *mapping, rg_clause *clause)
{
    return read_block(l, mapping, "is", &clause->pattern) &&
           read_guards(l, rg_yaml_get(mapping, "where"), &clause->guards) &&
           read_guards(l, rg_yaml_get(mapping, "emit-if"), &clause->emit_guards);
}

static bool read_head(loader *l, const rg_yaml *entry, rg_define *define)
{
    rg_expr *block;
    if (!read_block(l, entry, "define", &block))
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

static bool read_define(loader *l, const rg_yaml *entry)
{
    const char *body = rg_yaml_get(entry, "value")  ? "value"
                       : rg_yaml_get(entry, "emit") ? "emit"
                                                    : "forms";
    static const char *const form_keys[] = {"is", "where", "emit-if", NULL};
    rg_define *define = RG_NEW(l->arena, rg_define);
    define->extent = (rg_extent){entry->source, entry->last_line};
    if (!require_keys(l, entry, (const char *[]){"define", "doc", body, NULL}) ||
        !read_head(l, entry, define) || !read_doc(l, entry, &define->doc))
        return false;

    const rg_define *earlier = rg_map_get(&l->set->defines_by_name, rg_str_of(define->name));
    bool is_pack = define->span.source->file->is_shipped && l->set->resolved_defines > 0;
    if (earlier && !is_pack && !may_replace(l, earlier->span, define->span, define->name))
        return false;
    rg_map_put(&l->set->defines_by_name, rg_str_of(define->name), define);
    rg_vec_push(l->arena, &l->set->defines, define);

    if (!define->is_function)
        return read_clauses(l, rg_yaml_get(entry, "forms"), &define->clauses, form_keys, read_form);
    rg_vec_push(l->arena, &define->clauses, RG_NEW(l->arena, rg_clause));
    return read_block(l, entry, body, &define->clauses.items[0]->result);
}

/* ---- Operators ---- */

static bool read_optional_block(loader *l, const rg_yaml *mapping, const char *key, rg_expr **block)
{
    return !rg_yaml_get(mapping, key) || read_block(l, mapping, key, block);
}

static bool read_outputs(loader *l, const rg_yaml *list, rg_declaration *declaration)
{
    static const char *const keys[] = {"type", "shape", NULL};
    bool done = require_list(l, list, "type");
    for (size_t i = 0; done && list && i < list->items.count; i++) {
        const rg_yaml *mapping = list->items.items[i];
        rg_output_rule output = {0};
        done = require_keys(l, mapping, keys) &&
               read_optional_block(l, mapping, "type", &output.type) &&
               read_optional_block(l, mapping, "shape", &output.shape);
        rg_vec_push(l->arena, &declaration->outputs, output);
    }
    return done;
}

static bool read_declaration(loader *l, const rg_yaml *entry)
{
    static const char *const keys[] = {"operator", "doc", "opset", "outputs", "means", NULL};
    const rg_yaml *version = rg_yaml_get(entry, "opset");
    rg_declaration *declaration = RG_NEW(l->arena, rg_declaration);
    rg_expr *head;
    size_t opset = 1;
    if (!require_keys(l, entry, keys) || !read_block(l, entry, "operator", &head) ||
        (version && !read_count(l, version, &opset)))
        return false;
    if (opset == 0)
        return FAIL(l, version, "opsets count from 1");
    declaration->head = head->count == 1 ? head->items[0] : head;
    return read_outputs(l, rg_yaml_get(entry, "outputs"), declaration) &&
           read_optional_block(l, entry, "means", &declaration->meaning.result) &&
           rg_ruleset_declare(l->set, declaration, (int)opset, l->error);
}

/* ---- Targets ---- */

static bool read_dtypes(loader *l, const rg_yaml *node, rg_dtypes *dtypes)
{
    rg_sources names = {0};
    if (!read_texts(l, node, &names))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i]->text;
        rg_dtype dtype = rg_dtype_named(rg_str_of(name));
        if (!dtype && !rg_streq(name, "any"))
            return rg_span_fail(l->arena, l->error, rg_span_of(names.items[i]),
                                "'%s' is not an element type such as f32, or 'any'%s", name,
                                rg_habit_hint(l->arena, rg_str_of(name)));
        *dtypes |= dtype ? rg_dtypes_of(dtype) : ~(rg_dtypes)0;
    }
    return true;
}

static bool read_operators(loader *l, const rg_yaml *mapping, rg_target *target)
{
    if (!is_empty(mapping) && mapping->kind != RG_YAML_MAPPING)
        return FAIL(l, mapping, "expected lines such as 'Gemm: [f16, f32]'");
    for (size_t i = 0; mapping && i < mapping->items.count; i += 2) {
        const rg_source *key = mapping->items.items[i]->source;
        const char *domain, *op_type;
        rg_split_spelling(l->arena, rg_str_of(key->text), &domain, &op_type);
        rg_dtypes *dtypes = RG_NEW(l->arena, rg_dtypes);
        if (!rg_require_operator(l->set, l->arena, rg_span_of(key), key->text, l->error) ||
            !read_dtypes(l, mapping->items.items[i + 1], dtypes))
            return false;
        rg_map_put(&target->operators, rg_str_of(rg_op_spelling(l->arena, domain, op_type)),
                   dtypes);
    }
    return true;
}

static bool read_target(loader *l, const rg_yaml *entry)
{
    static const char *const keys[] = {"target", "doc", "extends", "operators", NULL};
    const rg_yaml *extends = rg_yaml_get(entry, "extends");
    rg_target *target = RG_NEW(l->arena, rg_target);
    target->operators.arena = l->arena;
    target->extends = extends ? extends->source : NULL;
    if (!require_keys(l, entry, keys) ||
        !read_name(l, rg_yaml_get(entry, "target"), &target->name, &target->span) ||
        !read_doc(l, entry, &target->doc) ||
        !read_operators(l, rg_yaml_get(entry, "operators"), target))
        return false;

    const rg_target *earlier = rg_ruleset_target(l->set, target->name);
    rg_vec_push(l->arena, &l->set->targets, target);
    return !earlier || may_replace(l, earlier->span, target->span, target->name);
}

/* ---- Files ---- */

static bool read_version(loader *l, const rg_yaml *entry)
{
    const rg_yaml *version = rg_yaml_get(entry, "version");
    if (!rg_streq(version->source->text, rg_sprintf(l->arena, "%d", RG_RULE_FORMAT_VERSION)))
        return FAIL(l, version, "this release reads version %d of the rule format, not '%s'",
                    RG_RULE_FORMAT_VERSION, version->source->text);
    return require_keys(l, entry, (const char *[]){"version", NULL});
}

static bool read_entry(loader *l, const rg_yaml *entry)
{
    static const struct {
        const char *key;
        bool (*read)(loader *, const rg_yaml *);
    } kinds[] = {{"rule", read_rule},
                 {"define", read_define},
                 {"operator", read_declaration},
                 {"target", read_target},
                 {"version", read_version}};

    bool is_mapping = entry->kind == RG_YAML_MAPPING && entry->items.count > 0;
    const rg_yaml *first = is_mapping ? entry->items.items[0] : entry;
    rg_suggestion suggestion = {.word = first->source->text};
    for (size_t i = 0; is_mapping && i < RG_COUNT(kinds); i++) {
        if (rg_yaml_get(entry, kinds[i].key))
            return kinds[i].read(l, entry);
        rg_suggestion_consider(&suggestion, kinds[i].key);
    }
    return FAIL(l, first,
                "expected an entry that starts '- rule:', '- define:', '- operator:' or "
                "'- target:'%s",
                rg_suggestion_text(l->arena, &suggestion));
}

bool rg_ruleset_read(rg_ruleset *set, const rg_rule_file *file, rg_error *error)
{
    loader l = {set, set->arena, error};
    const rg_yaml *documents = rg_yaml_read(set->arena, file, error);
    for (size_t i = 0; documents && i < documents->items.count; i++) {
        const rg_yaml *root = documents->items.items[i];
        if (root->kind != RG_YAML_LIST && !is_empty(root) && !read_entry(&l, root))
            return false;
        for (size_t j = 0; root->kind == RG_YAML_LIST && j < root->items.count; j++)
            if (!read_entry(&l, root->items.items[j]))
                return false;
    }
    return documents != NULL;
}
