/* From a `- rule:` entry to a rule, as yet unresolved. */
#include <stdlib.h>

#include "engine/language/loader.h"
#include "engine/language/resolve.h"

static bool read_case(rg_loader *l, const rg_yaml *mapping, rg_clause *clause)
{
    return rg_read_block(l, mapping, "match", &clause->pattern) &&
           rg_read_guards(l, rg_yaml_get(mapping, "where"), &clause->guards) &&
           (!rg_yaml_get(mapping, "emit") || rg_read_block(l, mapping, "emit", &clause->result));
}

/* Either each case has a replacement, or the rule has `warn` or `keep` and none does. */
static bool read_message(rg_loader *l, const rg_yaml *entry, rg_rule *rule)
{
    const rg_yaml *warn = rg_yaml_get(entry, "warn"), *keep = rg_yaml_get(entry, "keep");
    const rg_yaml *cases = rg_yaml_get(entry, "cases");
    if (warn && keep)
        return RG_FAIL_AT(l, keep, "a rule has either 'warn' or 'keep'");
    for (size_t i = 0; i < rule->cases.count; i++) {
        const rg_yaml *mapping = cases ? cases->items.items[i] : entry;
        if (!warn && !keep && !rule->cases.items[i]->result)
            return RG_FAIL_AT(l, mapping, "'emit' is missing");
        if ((warn || keep) && rule->cases.items[i]->result)
            return RG_FAIL_AT(l, mapping, "a rule with '%s' changes nothing, so it has no 'emit'",
                              warn ? "warn" : "keep");
    }
    return (!warn || rg_read_prose(l, warn, &rule->warning)) &&
           (!keep || rg_read_prose(l, keep, &rule->keeping));
}

static bool read_cases(rg_loader *l, const rg_yaml *entry, rg_rule *rule)
{
    static const char *const keys[] = {"match", "where", "emit", NULL};
    const rg_yaml *cases = rg_yaml_get(entry, "cases");
    if (!cases) {
        rg_vec_push(l->arena, &rule->cases, RG_NEW(l->arena, rg_clause));
        return read_case(l, entry, rule->cases.items[0]);
    }
    for (const char *const *key = keys; *key; key++)
        if (rg_yaml_get(entry, *key))
            return RG_FAIL_AT(l, rg_yaml_get(entry, *key), "'%s' belongs in one of the cases",
                              *key);
    return rg_read_clauses(l, cases, &rule->cases, keys, read_case);
}

static bool read_phase(rg_loader *l, const rg_yaml *node, rg_phase *phase)
{
    static const char *const names[] = {"clean",    "recognize", "economize",
                                        "simplify", "finish",    "lower"};
    const char *name = node ? node->source->text : names[RG_PHASE_SIMPLIFY];
    for (*phase = 0; *phase < RG_PHASE_COUNT; ++*phase)
        if (rg_streq(name, names[*phase]))
            return true;
    return RG_FAIL_AT(l, node,
                      "the phases are clean, recognize, economize, simplify, finish and lower");
}

static bool read_flag(rg_loader *l, const rg_yaml *node, bool *flag)
{
    const char *text = node ? node->source->text : "false";
    *flag = !*text || strcasecmp(text, "true") == 0 || strcasecmp(text, "yes") == 0;
    return *flag || strcasecmp(text, "false") == 0 || strcasecmp(text, "no") == 0 ||
           RG_FAIL_AT(l, node, "expected true or false");
}

static bool read_tolerance(rg_loader *l, const rg_yaml *node, double *tolerance)
{
    if (!node)
        return true;
    char *end;
    *tolerance = strtod(node->source->text, &end);
    return (!*end && *tolerance > 0 && *tolerance < 1) ||
           RG_FAIL_AT(l, node, "expected a relative error between 0 and 1");
}

static bool read_change(rg_loader *l, const rg_yaml *entry, rg_rule *rule)
{
    static const char *const barred[] = {"warn", "keep", "phase", "enabling", "exact", NULL};
    const rg_yaml *changes = rg_yaml_get(entry, "changes");
    if (!changes)
        return true;
    for (const char *const *key = barred; *key; key++)
        if (rg_yaml_get(entry, *key))
            return RG_FAIL_AT(l, rg_yaml_get(entry, *key),
                              "a rule with 'changes' is applied once, before all others, so it "
                              "has no '%s'",
                              *key);
    if (!rg_read_prose(l, changes, &rule->change))
        return false;
    const char *text = rule->change ? rule->change : "";
    return (*text && strcasecmp(text, "true") != 0 && strcasecmp(text, "false") != 0 &&
            strcasecmp(text, "yes") != 0 && strcasecmp(text, "no") != 0) ||
           RG_FAIL_AT(l, changes, "expected a few words that say what the rule changes");
}

static bool read_leaves(rg_loader *l, const rg_yaml *mapping, rg_model_test *test)
{
    if (!rg_yaml_is_empty(mapping) && mapping->kind != RG_YAML_MAPPING)
        return RG_FAIL_AT(l, mapping, "expected lines such as 'Erf: 0'");
    for (size_t i = 0; mapping && i < mapping->items.count; i += 2) {
        const rg_source *key = mapping->items.items[i]->source;
        rg_expected_count expected;
        rg_split_spelling(l->arena, rg_str_of(key->text), &expected.domain, &expected.op_type);
        if (!rg_require_operator(l->set, l->arena, rg_span_of(key), key->text, l->error) ||
            !rg_read_count(l, mapping->items.items[i + 1], &expected.count))
            return false;
        rg_vec_push(l->arena, &test->leaves, expected);
    }
    return true;
}

static bool read_model(rg_loader *l, const rg_yaml *mapping, rg_rule *rule)
{
    static const char *const keys[] = {"path", "target", "fired", "leaves", NULL};
    if (!rg_require_keys(l, mapping, keys))
        return false;
    const rg_yaml *path = rg_yaml_get(mapping, "path"), *fired = rg_yaml_get(mapping, "fired");
    const rg_yaml *target = rg_yaml_get(mapping, "target");
    if (!path || !fired)
        return RG_FAIL_AT(l, mapping, "'%s' is missing", path ? "fired" : "path");
    rg_vec_push(l->arena, &rule->models,
                (rg_model_test){path->source, target ? target->source : NULL});
    rg_model_test *test = &rg_vec_last(&rule->models);
    return rg_require_text(l, path) && rg_read_count(l, fired, &test->fired) &&
           read_leaves(l, rg_yaml_get(mapping, "leaves"), test);
}

static bool read_models(rg_loader *l, const rg_yaml *list, rg_rule *rule)
{
    bool done = rg_require_list(l, list, "path");
    for (size_t i = 0; done && list && i < list->items.count; i++)
        done = read_model(l, list->items.items[i], rule);
    return done;
}

static bool add_rule(rg_loader *l, rg_rule *rule)
{
    for (size_t i = 0; i < l->set->host.pass_count; i++)
        if (rg_streq(l->set->host.pass_at(i).name, rule->name))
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
        if (is_users || !rg_may_replace(l, (*earlier)->span, rule->span, rule->name))
            return is_users;
        memmove(earlier, earlier + 1, (--l->set->rules.count - i) * sizeof(rg_rule *));
        l->set->resolved_rules -= i < l->set->resolved_rules;
    }
    rg_vec_push(l->arena, &l->set->rules, rule);
    return true;
}

bool rg_read_rule(rg_loader *l, const rg_yaml *entry)
{
    static const char *const keys[] = {
        "rule",     "doc",   "match",     "where",   "emit",  "warn",  "keep",   "cases", "phase",
        "enabling", "exact", "tolerance", "changes", "fires", "skips", "models", NULL};
    rg_rule *rule = RG_NEW(l->arena, rg_rule);
    rule->extent = (rg_extent){entry->source, entry->last_line};
    return rg_require_keys(l, entry, keys) &&
           rg_read_name(l, rg_yaml_get(entry, "rule"), &rule->name, &rule->span) &&
           rg_read_doc(l, entry, &rule->doc) && read_cases(l, entry, rule) &&
           read_message(l, entry, rule) && read_change(l, entry, rule) &&
           read_phase(l, rg_yaml_get(entry, "phase"), &rule->phase) &&
           read_flag(l, rg_yaml_get(entry, "enabling"), &rule->is_enabling) &&
           read_flag(l, rg_yaml_get(entry, "exact"), &rule->is_exact) &&
           read_tolerance(l, rg_yaml_get(entry, "tolerance"), &rule->tolerance) &&
           rg_read_texts(l, rg_yaml_get(entry, "fires"), &rule->fires) &&
           rg_read_texts(l, rg_yaml_get(entry, "skips"), &rule->skips) &&
           read_models(l, rg_yaml_get(entry, "models"), rule) && add_rule(l, rule);
}
