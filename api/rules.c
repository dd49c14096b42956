#include "api/rules.h"

#include "base/vec.h"
#include "engine/host.h"
#include "engine/language/print.h"
#include "ir/clone.h"
#include "ops/declared.h"

struct rg_rules {
    rg_arena *arena;
    rg_ruleset *set;
    RG_VEC(rg_rule_info) infos;
    bool is_broken;
};

const rg_ruleset *rg_rules_unwrap(const rg_rules *rules, rg_error *error)
{
    if (!rules->is_broken)
        return rules->set;
    rg_fail(error, "the rule set cannot be used, because adding to it failed");
    return NULL;
}

const rg_model *rg_model_with_rules(rg_call *call, const rg_model *model, const rg_rules *rules)
{
    if (!rules)
        return model;
    const rg_ruleset *set = rg_rules_unwrap(rules, call->error);
    if (!set)
        return NULL;
    rg_model *copy = rg_clone_model(call->scratch, model);
    rg_model_declare(copy, rg_ruleset_declared(set));
    return copy;
}

/* All anew, since a user's rule takes the place of a shipped one with its name. */
static void describe_entries(rg_rules *rules)
{
    memset(&rules->infos, 0, sizeof rules->infos);
    for (size_t i = 0; i < rg_ruleset_count(rules->set); i++) {
        rg_ruleset_entry entry = rg_ruleset_at(rules->set, i);
        rg_vec_push(rules->arena, &rules->infos,
                    (rg_rule_info){entry.name, entry.doc, entry.file, entry.line});
    }
}

typedef struct creating {
    const rg_rules_options *options;
    rg_rules **rules;
} creating;

static bool create(rg_call *call, void *arguments)
{
    const creating *job = arguments;
    rg_rules_options options;
    if (!rg_call_read_options(call, job->options, &options, sizeof options))
        return false;

    rg_arena *arena = rg_call_result_arena(call);
    rg_rules *rules = RG_NEW(arena, rg_rules);
    rules->arena = arena;
    rg_builtin_rules builtin = options.no_builtin_rules ? RG_NO_BUILTIN_RULES : RG_BUILTIN_RULES;
    rules->set = rg_ruleset_create(arena, rg_engine_host(), builtin, call->error);
    if (!rules->set)
        return false;
    describe_entries(rules);
    *job->rules = rules;
    return true;
}

rg_error *rg_rules_new(const rg_rules_options *options, rg_rules **rules)
{
    *rules = NULL;
    return rg_call_run(NULL, create, &(creating){options, rules});
}

void rg_rules_free(rg_rules *rules)
{
    if (rules)
        rg_arena_free(rules->arena);
}

typedef struct adding {
    rg_rules *rules;
    const char *name;
    const char *text; /* NULL when the name is a path */
} adding;

static bool add(rg_call *call, void *arguments)
{
    const adding *job = arguments;
    rg_ruleset *set = job->rules->set;
    if (!rg_rules_unwrap(job->rules, call->error))
        return false;
    if (job->text ? !rg_ruleset_add_text(set, job->name, rg_str_of(job->text), call->error)
                  : !rg_ruleset_add_path(set, job->name, call->error))
        return false;
    describe_entries(job->rules);
    return true;
}

static rg_error *add_or_break(rg_rules *rules, const char *name, const char *text)
{
    rg_error *error = rg_call_run(rules->arena, add, &(adding){rules, name, text});
    rules->is_broken = error != NULL;
    return error;
}

rg_error *rg_rules_add(rg_rules *rules, const char *path)
{
    return add_or_break(rules, path, NULL);
}

rg_error *rg_rules_add_text(rg_rules *rules, const char *name, const char *text)
{
    return add_or_break(rules, name, text ? text : "");
}

const rg_rule_info *rg_rules_at(const rg_rules *rules, size_t index)
{
    return index < rules->infos.count ? &rules->infos.items[index] : NULL;
}

typedef struct rule_listing {
    const rg_rules *rules;
    const char *name;
    rg_buffer **text;
} rule_listing;

static bool show(rg_call *call, void *arguments)
{
    const rule_listing *job = arguments;
    const rg_ruleset *set = rg_rules_unwrap(job->rules, call->error);
    rg_text text = {.arena = rg_call_result_arena(call)};
    if (!set || !rg_ruleset_show(set, job->name, &text, call->error))
        return false;
    *job->text = rg_call_result_buffer(call, rg_text_str(&text));
    return true;
}

rg_error *rg_rules_show(const rg_rules *rules, const char *name, rg_buffer **text)
{
    *text = NULL;
    return rg_call_run(NULL, show, &(rule_listing){rules, name, text});
}

rg_names rg_names_of(const char *const *items)
{
    rg_names names = {items};
    while (items && items[names.count])
        names.count++;
    return names;
}
