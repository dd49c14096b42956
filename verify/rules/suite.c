#include "verify/rules/suite.h"

#include "engine/host.h"
#include "engine/language/pattern_info.h"
#include "onnx_io/model_file.h"
#include "verify/inputs/feed.h"
#include "verify/rules/real_model.h"
#include "verify/rules/search.h"

/* An example that holds as it is written, and so can tell whether a guard is needed. */
typedef struct seen {
    const rg_rule *rule;
    const rg_example *example;
    rg_map clauses; /* that the rule leads to */
} seen;

typedef struct suite {
    rg_examiner examiner;
    const rg_suite_options *options;
    rg_suite_entries *entries;
    rg_error *error;
    RG_VEC(seen) witnesses;
    size_t tries; /* for each example of the present rule */
} suite;

static void record(suite *s, const char *owner, const char *kind, rg_span span, rg_mark mark)
{
    rg_vec_push(s->examiner.arena, s->entries, (rg_suite_entry){owner, kind, span, mark});
}

/* ---- Choosing ---- */

static bool is_added(rg_span span)
{
    return !span.source->file->is_builtin;
}

static bool is_chosen(const suite *s, const char *name, rg_span span)
{
    rg_names only = s->options->only;
    for (size_t i = 0; i < only.count; i++)
        if (rg_streq(only.items[i], name))
            return true;
    return only.count == 0 && is_added(span) == s->examiner.set->has_added_files;
}

/* ---- Examples ---- */

static rg_mark examine(suite *s, const rg_rule *rule, const rg_example *example)
{
    rg_mark mark = rg_examine(&s->examiner, rule, example, NULL);
    if (mark.grade != RG_GRADE_FAILED)
        rg_vec_push(s->examiner.arena, &s->witnesses,
                    (seen){rule, example, rg_clauses_reached(s->examiner.arena, &rule->cases)});
    if (mark.grade == RG_GRADE_PASSED)
        mark = rg_examine_variations(&s->examiner, rule, example);
    if (mark.grade == RG_GRADE_FAILED)
        return mark;

    /* Where the example itself cannot be evaluated, a graph near it may still refute the rule. */
    rg_mark found = rg_search_from(&s->examiner, rule, example, s->tries);
    if (mark.grade == RG_GRADE_UNCHECKED && found.grade != RG_GRADE_FAILED)
        return mark;
    found.variations += mark.variations;
    if (found.grade == RG_GRADE_FAILED)
        s->tries = 0; /* the other examples would lead to the same fault */
    return found;
}

static bool save(suite *s, seen w, const char *kind, size_t number)
{
    char *name = rg_strdup(s->examiner.arena, rg_str_of(w.rule->name));
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '_';
    const char *stem =
        rg_sprintf(s->examiner.arena, "%s/%s.%s-%zu", s->options->save, name, kind, number);
    const rg_model *found = rg_vec_last(s->entries).mark.counter_example;
    return rg_example_save(&s->examiner, w.rule, w.example, stem, s->error) &&
           (!found ||
            rg_onnx_write_file(found, rg_sprintf(s->examiner.arena, "%s.found.onnx", stem),
                               (rg_onnx_write_options){0}, NULL, s->error));
}

static bool run_examples(suite *s, const rg_rule *rule, const rg_sources *sources, bool fires)
{
    rg_arena *arena = s->examiner.arena;
    const char *kind = fires ? "fires" : "skips";
    for (size_t i = 0; i < sources->count; i++) {
        rg_error error;
        const rg_example *example =
            rg_example_parse(s->examiner.set, arena, rule, sources->items[i], fires, &error);
        record(s, rule->name, kind, rg_span_of(sources->items[i]),
               example ? examine(s, rule, example)
                       : (rg_mark){RG_GRADE_FAILED, rg_strdup(arena, rg_str_of(error.message))});
        if (example && s->options->save && !save(s, (seen){rule, example}, kind, i + 1))
            return false;
    }
    return true;
}

/* ---- Guards ---- */

/* Whether an example fails without the guard. Those that skip are last, and likelier to. */
static bool is_needed(suite *s, const rg_clause *owner, const rg_expr *guard)
{
    for (size_t i = s->witnesses.count; i-- > 0;) {
        seen w = s->witnesses.items[i];
        if (rg_map_get(&w.clauses, RG_KEY(owner)) &&
            rg_examine(&s->examiner, w.rule, w.example, guard).grade == RG_GRADE_FAILED)
            return true;
    }
    return false;
}

static void test_guards(suite *s, const char *name, const rg_clause *owner, const rg_exprs *guards)
{
    static const rg_mark untested = {
        RG_GRADE_FAILED,
        "no example needs this guard: add one under `skips` that it declines, or delete it"};
    for (size_t i = 0; i < guards->count; i++)
        record(s, name, "guard", guards->items[i]->span,
               is_needed(s, owner, guards->items[i]) ? (rg_mark){0} : untested);
}

static void test_clauses(suite *s, const char *name, const rg_clauses *clauses)
{
    for (size_t i = 0; s->options->tests_guards && i < clauses->count; i++) {
        test_guards(s, name, clauses->items[i], &clauses->items[i]->guards);
        test_guards(s, name, clauses->items[i], &clauses->items[i]->emit_guards);
    }
}

/* ---- Rules ---- */

static bool test_rule(suite *s, const rg_rule *rule)
{
    if (rule->fires.count == 0 && rule->models.count == 0)
        record(s, rule->name, "fires", rule->span,
               (rg_mark){RG_GRADE_FAILED, "the rule has no example under `fires`"});
    s->tries = s->options->tries / rg_max((int64_t)(rule->fires.count + rule->skips.count), 1);
    if (!run_examples(s, rule, &rule->fires, true) || !run_examples(s, rule, &rule->skips, false))
        return false;
    for (size_t i = 0; i < rule->models.count; i++)
        record(s, rule->name, "model", rg_span_of(rule->models.items[i].path),
               rg_examine_model(&s->examiner, rule, &rule->models.items[i]));
    test_clauses(s, rule->name, &rule->cases);
    return true;
}

/* A shipped definition may be there for users' rules alone, and then no example is about it. */
static bool is_only_offered(const suite *s, const rg_define *define)
{
    for (size_t i = 0; i < s->witnesses.count; i++)
        if (rg_map_get(&s->witnesses.items[i].clauses, RG_KEY(define->clauses.items[0])))
            return false;
    return !is_added(define->span);
}

static bool go_on(const suite *s, size_t done)
{
    const rg_ruleset *set = s->examiner.set;
    return !s->options->progress ||
           s->options->progress(s->options->context, done, set->rules.count + set->defines.count) ||
           rg_fail_as(s->error, RG_FAULT_CANCELLED, "cancelled");
}

bool rg_suite_run(const rg_ruleset *set, const rg_suite_options *options, rg_arena *arena,
                  rg_suite_entries *entries, rg_error *error)
{
    suite s = {{set, arena, {arena}}, options, entries, error};
    for (size_t i = 0; i < options->only.count; i++)
        if (!rg_ruleset_require_rule(set, arena, options->only.items[i], error))
            return false;
    if (options->save && !rg_make_folder(options->save, error))
        return false;

    for (size_t i = 0; i < set->rules.count; i++) {
        const rg_rule *rule = set->rules.items[i];
        if (!go_on(&s, i) || (is_chosen(&s, rule->name, rule->span) && !test_rule(&s, rule)))
            return false;
    }
    for (size_t i = 0; i < set->defines.count; i++) {
        const rg_define *define = set->defines.items[i];
        if (!go_on(&s, set->rules.count + i))
            return false;
        if (is_chosen(&s, define->name, define->span) && !is_only_offered(&s, define))
            test_clauses(&s, define->name, &define->clauses);
    }
    return entries->count > 0 || rg_fail(error, "the files hold no rule to test");
}
