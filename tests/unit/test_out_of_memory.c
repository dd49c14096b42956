/* Each public call, with its Nth allocation failing for many N: it gives its usual result or
 * RG_STATUS_MEMORY, and leaks nothing. This program's malloc is also that of every library in it.
 * REGRAFT_FAULTS sets how many N are tried for each call. */
#include "tests/unit/support/testing.h"

#include <errno.h>
#include <stdlib.h>

#include "api/regraft.h"
#include "base/map.h"
#include "base/text.h"
#include "tests/unit/support/folder.h"

/* ---- An allocator that fails on demand ---- */

#ifndef __has_feature
#define __has_feature(name) 0 // NOLINT(bugprone-reserved-identifier)
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define REAL(name) "__interceptor_" name
#else
#define REAL(name) "__libc_" name
#endif

void *real_malloc(size_t size) __asm__(REAL("malloc"));
void *real_calloc(size_t count, size_t size) __asm__(REAL("calloc"));
void *real_realloc(void *memory, size_t size) __asm__(REAL("realloc"));

/* The sanitizer's start-up allocates too, before instrumented code can run. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

static _Thread_local struct {
    bool is_counting;
    long count, first_failing, last_failing;
} faults;

static UNCHECKED bool fails(void)
{
    if (!faults.is_counting || ++faults.count < faults.first_failing ||
        faults.count > faults.last_failing)
        return false;
    errno = ENOMEM;
    return true;
}

RG_API UNCHECKED void *malloc(size_t size)
{
    return fails() ? NULL : real_malloc(size);
}

RG_API UNCHECKED void *calloc(size_t nmemb, size_t size)
{
    return fails() ? NULL : real_calloc(nmemb, size);
}

RG_API UNCHECKED void *realloc(void *ptr, size_t size)
{
    return fails() ? NULL : real_realloc(ptr, size);
}

/* Allocations fail only during the call. */
#define FAULTY(call) (faults.is_counting = true, stop_counting(call))

static rg_error *stop_counting(rg_error *error)
{
    faults.is_counting = false;
    return error;
}

/* ---- The calls ---- */

/* Has a function, a loop, a branch, products, and nodes that fold and that rules rewrite. */
static const char model_path[] = "tests/fuzz/inputs/optimize/mixed.onnx";

typedef struct job {
    const rg_rules *rules;
    const char *folder, *output;
    rg_model *model;   /* loaded anew for each call */
    rg_report *report; /* of an earlier run */
    uint64_t digest;   /* of the call's result */
} job;

static void digest(job *j, rg_buffer *buffer)
{
    if (buffer)
        j->digest = rg_hash(buffer->data, buffer->size, 0);
    rg_buffer_free(buffer);
}

static void digest_model(job *j, rg_model *model)
{
    rg_buffer *bytes;
    assert_null(rg_model_save_memory(model, NULL, &bytes));
    digest(j, bytes);
}

static rg_error *load(job *j)
{
    rg_model *model;
    rg_error *error = FAULTY(rg_model_load(model_path, &model));
    if (model)
        digest_model(j, model);
    rg_model_free(model);
    return error;
}

static rg_error *show(job *j)
{
    rg_buffer *text;
    rg_error *error = FAULTY(rg_model_show(j->model, &text));
    digest(j, text);
    return error;
}

static rg_error *save(job *j)
{
    rg_save_options options = {sizeof options, .weights = RG_WEIGHTS_EXTERNAL};
    rg_error *error = FAULTY(rg_model_save(j->model, j->output, &options));
    rg_model *saved;
    assert_null(rg_model_load(j->output, &saved)); /* the old one, if this call failed */
    digest_model(j, saved);
    rg_model_free(saved);
    return error;
}

static rg_error *load_and_test_rules(job *j)
{
    rg_rules *rules;
    rg_rule_tests *tests = NULL;
    rg_rules_options options = {sizeof options, .no_builtin_rules = true};
    rg_error *error = FAULTY(rg_rules_new(&options, &rules));
    error = error ? error : FAULTY(rg_rules_add(rules, "tests/fuzz/inputs/rules/mixed.yaml"));
    rg_test_options testing = {.size = sizeof testing, .tries = 40};
    error = error ? error : FAULTY(rg_rules_test(rules, &testing, &tests));
    for (size_t i = 0; tests && rg_rule_tests_at(tests, i); i++)
        j->digest += rg_rule_tests_at(tests, i)->outcome == RG_TEST_PASSED;
    rg_rule_tests_free(tests);
    rg_rules_free(rules);
    return error;
}

static rg_error *optimize(job *j)
{
    rg_report *report;
    rg_error *error = FAULTY(rg_optimize(j->model, j->rules, NULL, &report));
    if (!error)
        digest_model(j, j->model);
    rg_report_free(report);
    return error;
}

static rg_error *explain(job *j)
{
    rg_explanation *explanation;
    rg_error *error =
        FAULTY(rg_explain(j->model, j->rules, "merge-casts", NULL, NULL, &explanation));
    while (explanation && rg_explanation_at(explanation, j->digest))
        j->digest++;
    rg_explanation_free(explanation);
    return error;
}

static rg_error *render(job *j)
{
    rg_buffer *text;
    rg_error *error = FAULTY(rg_report_render(j->report, RG_REPORT_JSON, &text));
    digest(j, text);
    return error;
}

static rg_error *run(job *j)
{
    static const float x[2 * 16] = {1, 2, 3};
    rg_array inputs[] = {{"x", 1, 2, (const int64_t[]){2, 16}, x}, {0}};
    rg_outputs *outputs;
    rg_error *error = FAULTY(
        rg_run(j->model, &(rg_run_options){sizeof(rg_run_options), .inputs = inputs}, &outputs));
    if (outputs)
        j->digest = rg_hash(rg_outputs_at(outputs, 0)->data, sizeof x, 0);
    rg_outputs_free(outputs);
    return error;
}

static rg_error *verify(job *j)
{
    rg_model *other;
    assert_null(rg_model_load(model_path, &other));
    rg_verification *verification;
    rg_error *error = FAULTY(rg_verify(j->model, other, NULL, &verification));
    if (verification)
        j->digest = verification->difference ? 0 : verification->trials;
    rg_verification_free(verification);
    rg_model_free(other);
    return error;
}

/* ---- The test ---- */

typedef rg_error *call(job *j);

/* False if the call ran out of memory. */
static bool attempt(call *work, job *j, long first_failing, long last_failing)
{
    faults.count = 0;
    faults.first_failing = first_failing;
    faults.last_failing = last_failing;
    j->digest = 0;
    assert_null(rg_model_load(model_path, &j->model));
    rg_error *error = work(j);
    rg_model_free(j->model);
    if (error && rg_error_status(error) != RG_STATUS_MEMORY)
        fail_msg("allocation %ld failed: %s", first_failing, rg_error_message(error));
    rg_error_free(error);
    return !error;
}

/* In turn, memory runs out for one allocation, and for good. */
static void starve(call *work, job *j)
{
    const char *wanted = getenv("REGRAFT_FAULTS");
    long tries = wanted ? strtol(wanted, NULL, 10) : 40, failures = 0;
    assert_true(attempt(work, j, 0, 0)); /* opens the libraries that it needs */
    assert_true(attempt(work, j, 0, 0));
    long total = faults.count;
    uint64_t usual = j->digest;
    int files = count_files(j->folder);
    assert_int_not_equal(usual, 0);

    for (long i = 0, count = rg_min(tries, total); i < count; i++) {
        long n = 1 + i * (total - 1) / (count - 1);
        if (!attempt(work, j, n, i % 2 ? total : n))
            failures++;
        else if (j->digest != usual)
            fail_msg("allocation %ld failed, and the result is another", n);
        assert_int_equal(count_files(j->folder), files);
    }
    assert_true(failures > rg_min(tries, total) / 2);
}

static void starve_call(void **state)
{
    rg_arena *arena = rg_arena_new();
    rg_rules *rules;
    assert_null(rg_rules_new(NULL, &rules));
    job j = {rules, make_folder(arena)};
    j.output = rg_sprintf(arena, "%s/out.onnx", j.folder);
    assert_null(rg_model_load(model_path, &j.model));
    assert_null(rg_optimize(j.model, rules, NULL, &j.report));
    rg_model_free(j.model);

    starve((call *)*state, &j);
    rg_report_free(j.report);
    rg_rules_free(rules);
    rg_arena_free(arena);
}

#define STARVE(work)                                        \
    {                                                       \
#work, starve_call, .initial_state = (void *)(work) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        STARVE(load),     STARVE(show),    STARVE(save),   STARVE(load_and_test_rules),
        STARVE(optimize), STARVE(explain), STARVE(render), STARVE(run),
        STARVE(verify),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
