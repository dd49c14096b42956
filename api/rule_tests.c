#include "api/rules.h"
#include "api/watch.h"
#include "verify/rules/suite.h"

enum { DEFAULT_TRIES = 5000 };

struct rg_rule_tests {
    rg_arena *arena;
    RG_VEC(rg_rule_test) tests;
};

typedef struct testing {
    const rg_rules *rules;
    const rg_test_options *options;
    rg_rule_tests **tests;
} testing;

static rg_rule_test publish(rg_arena *arena, const rg_suite_entry *entry)
{
    static const rg_test_outcome outcomes[] = {[RG_GRADE_PASSED] = RG_TEST_PASSED,
                                               [RG_GRADE_FAILED] = RG_TEST_FAILED,
                                               [RG_GRADE_UNCHECKED] = RG_TEST_UNCHECKED};
    const char *details = entry->mark.details;
    return (rg_rule_test){
        .rule = rg_strdup(arena, rg_str_of(entry->owner)),
        .kind = entry->kind,
        .text = rg_span_line(arena, entry->span),
        .file = rg_strdup(arena, rg_str_of(entry->span.source->file->name)),
        .line = rg_span_place(entry->span).line,
        .outcome = outcomes[entry->mark.grade],
        .detail = details ? rg_strdup(arena, rg_str_of(details)) : NULL,
        .variations = entry->mark.variations,
    };
}

static bool test(rg_call *call, void *arguments)
{
    const testing *job = arguments;
    rg_test_options options;
    const rg_ruleset *set = rg_rules_unwrap(job->rules, call->error);
    if (!set || !rg_call_read_options(call, job->options, &options, sizeof options))
        return false;

    rg_watch watch = {"testing", options.monitor};
    rg_suite_options running = {.only = rg_names_of(options.only),
                                .tests_guards = options.guards,
                                .save = options.save,
                                .progress = rg_watch_relay,
                                .context = &watch,
                                .tries = options.tries ? rg_max(options.tries, 0) : DEFAULT_TRIES};
    rg_suite_entries entries = {0};
    if (!rg_suite_run(set, &running, call->scratch, &entries, call->error))
        return false;

    rg_arena *arena = rg_call_result_arena(call);
    rg_rule_tests *tests = RG_NEW(arena, rg_rule_tests);
    tests->arena = arena;
    for (size_t i = 0; i < entries.count; i++)
        rg_vec_push(arena, &tests->tests, publish(arena, &entries.items[i]));
    *job->tests = tests;
    return true;
}

rg_error *rg_rules_test(const rg_rules *rules, const rg_test_options *options,
                        rg_rule_tests **tests)
{
    *tests = NULL;
    return rg_call_run(NULL, test, &(testing){rules, options, tests});
}

void rg_rule_tests_free(rg_rule_tests *tests)
{
    if (tests)
        rg_arena_free(tests->arena);
}

const rg_rule_test *rg_rule_tests_at(const rg_rule_tests *tests, size_t index)
{
    return index < tests->tests.count ? &tests->tests.items[index] : NULL;
}
