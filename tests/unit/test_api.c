/* What regraft.h promises to programs and the command cannot show. */
#include "tests/unit/support/testing.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/call.h"

typedef struct fixture {
    rg_model *model;
    rg_rules *rules;
    char folder[32], output[64];
} fixture;

static int set_up(void **state)
{
    fixture *f = *state = test_malloc(sizeof *f);
    *f = (fixture){.folder = "/tmp/regraft-XXXXXX"};
    assert_non_null(mkdtemp(f->folder));
    snprintf(f->output, sizeof f->output, "%s/out.onnx", f->folder);
    assert_null(rg_model_load("examples/tiny_bert.onnx", &f->model));
    assert_null(rg_rules_new(NULL, &f->rules));
    return 0;
}

/* Fails if a test has left any file behind. */
static int tear_down(void **state)
{
    fixture *f = *state;
    rg_model_free(f->model);
    rg_rules_free(f->rules);
    int result = rmdir(f->folder);
    test_free(f);
    return result;
}

static void assert_fails(rg_error *error, rg_status status, const char *cause)
{
    assert_int_equal(rg_error_status(error), status);
    assert_contains(rg_error_message(error), cause);
    rg_error_free(error);
}

static void a_failure_hands_out_nothing(void **state)
{
    const fixture *f = *state;
    rg_model *model = f->model;
    assert_fails(rg_model_load(f->output, &model), RG_STATUS_INVALID, f->output);
    assert_null(model);

    rg_report *report = *state;
    rg_optimize_options options = {sizeof options, .target = "abacus"};
    assert_fails(rg_optimize(f->model, f->rules, &options, &report), RG_STATUS_INVALID, "abacus");
    assert_null(report);
    assert_null(rg_optimize(f->model, f->rules, NULL, NULL));
}

static void a_report_outlives_the_model_and_the_rules(void **state)
{
    fixture *f = *state;
    rg_report *report;
    rg_optimize_options options = {sizeof options, .target = "onnxruntime",
                                   .only = (const char *const[]){"div-to-alpha", NULL}};
    assert_null(rg_optimize(f->model, f->rules, &options, &report));
    rg_model_free(f->model);
    rg_rules_free(f->rules);
    f->model = NULL;
    f->rules = NULL;

    const rg_rule_count *rule = rg_report_rule(report, 0);
    assert_string_equal(rule->name, "div-to-alpha");
    assert_int_equal(rule->fired, 2); /* the scale of the scores, in two layers */
    assert_string_equal(rg_report_operator(report, 0)->name, "Add");

    rg_buffer *text;
    assert_null(rg_report_render(report, RG_REPORT_HTML, &text));
    assert_contains(text->data, "FusedMatMul");
    rg_buffer_free(text);
    assert_null(rg_report_render(report, RG_REPORT_JSON, &text));
    rg_report_free(report);
    assert_contains(text->data, "\"bytes\": null");
    rg_buffer_free(text);
}

static void what_rules_declare_and_explain_outlives_them(void **state)
{
    fixture *f = *state;
    assert_null(rg_rules_add_text(f->rules, "mine.yaml",
                                  "- operator: acme.Weigh(x, along=0)\n"
                                  "  means: Softmax(x, axis=along)\n"
                                  "- target: acme\n"
                                  "  operators: {acme.Weigh: [f32]}\n"
                                  "- rule: mine\n"
                                  "  match: Softmax(x, axis=k)\n"
                                  "  emit: acme.Weigh(x, along=k)\n"));
    rg_optimize_options options = {sizeof options, .target = "acme",
                                   .only = (const char *const[]){"mine", NULL}};
    rg_explanation *explanation;
    rg_rule_tests *tests;
    assert_null(rg_explain(f->model, f->rules, "mine", NULL, &options, &explanation));
    assert_null(rg_rules_test(f->rules, NULL, &tests));
    assert_null(rg_optimize(f->model, f->rules, &options, NULL));
    rg_rules_free(f->rules);
    f->rules = NULL;

    rg_buffer *text;
    assert_null(rg_model_show(f->model, &text));
    assert_contains(text->data, " = acme.Weigh(");
    assert_contains(text->data, "along=3)");
    rg_buffer_free(text);
    assert_string_equal(rg_explanation_at(explanation, 0)->text, "Softmax(x, axis=k)");
    assert_contains(rg_explanation_at(explanation, 0)->nodes[1], "layer.1");
    rg_explanation_free(explanation);
    assert_string_equal(rg_rule_tests_at(tests, 0)->file, "mine.yaml");
    assert_int_equal(rg_rule_tests_at(tests, 0)->outcome, RG_TEST_FAILED); /* it has no example */
    rg_rule_tests_free(tests);
}

static void edits_are_made_together_or_not_at_all(void **state)
{
    const fixture *f = *state;
    const int64_t ones[] = {1, 1, 1, 1};
    rg_optimize_options options = {
        sizeof options,
        .opset = 12,
        .verify = RG_VERIFY_MODEL,
        .outputs = (const char *const[]){"softmax1", NULL},
        .shapes = (const rg_input_shape[]){{"input_ids", 2, (const int64_t[]){-1, 4}}, {0}},
        .labels = (const rg_axis_label[]){{"input_ids", 0, "N"}, {0}},
        .set_arrays = (const rg_array[]){{"attention_mask", 7, 2, (int64_t[]){1, 4}, ones}, {0}},
        .rename = (const rg_assignment[]){{"softmax1", "input_ids"}, {0}},
    };
    rg_buffer *before, *after;
    assert_null(rg_model_show(f->model, &before));
    assert_fails(rg_optimize(f->model, f->rules, &options, NULL), RG_STATUS_INVALID, "two inputs");
    assert_null(rg_model_show(f->model, &after));
    assert_string_equal(after->data, before->data);
    rg_buffer_free(before);
    rg_buffer_free(after);

    options.rename = (const rg_assignment[]){{"softmax1", "weights"}, {0}};
    assert_null(rg_optimize(f->model, f->rules, &options, NULL));
    assert_null(rg_model_describe(f->model, NULL, &after));
    assert_contains(after->data, "opset 12\n"
                                 "Inputs      input_ids  i64[N,4]\n"
                                 "Outputs     weights    f32[N,2,4,4]\n");
    rg_buffer_free(after);
}

static void a_rule_set_is_refused_after_a_failure(void **state)
{
    const fixture *f = *state;
    assert_fails(rg_rules_add(f->rules, f->output), RG_STATUS_INVALID, f->output);
    assert_fails(rg_optimize(f->model, f->rules, NULL, NULL), RG_STATUS_INVALID, "rule set");
}

static bool always(void *context)
{
    (void)context;
    return true;
}

static void work_can_be_cancelled(void **state)
{
    const fixture *f = *state;
    rg_save_options saving = {sizeof saving, .monitor.is_cancelled = always};
    assert_fails(rg_model_save(f->model, f->output, &saving), RG_STATUS_CANCELLED, "cancel");
    rg_optimize_options options = {sizeof options, .monitor.is_cancelled = always};
    assert_fails(rg_optimize(f->model, f->rules, &options, NULL), RG_STATUS_CANCELLED, "cancel");
}

static void options_may_be_older_or_newer(void **state)
{
    const fixture *f = *state;
    rg_optimize_options older = {offsetof(rg_optimize_options, monitor),
                                 .monitor.is_cancelled = always};
    assert_null(rg_optimize(f->model, f->rules, &older, NULL));

    struct {
        rg_optimize_options known;
        size_t added;
    } newer = {{sizeof newer}};
    assert_null(rg_optimize(f->model, f->rules, &newer.known, NULL));
    newer.added = 1;
    assert_fails(rg_optimize(f->model, f->rules, &newer.known, NULL), RG_STATUS_INVALID, "newer");
    newer.known.size = 0;
    assert_fails(rg_optimize(f->model, f->rules, &newer.known, NULL), RG_STATUS_INVALID, "size");
}

static void a_model_goes_through_memory(void **state)
{
    const fixture *f = *state;
    rg_buffer *first, *second;
    rg_model *copy;
    assert_null(rg_model_save_memory(f->model, NULL, &first));
    assert_null(rg_model_load_memory(first->data, first->size, NULL, &copy));
    assert_null(rg_model_save_memory(copy, NULL, &second));
    rg_model_free(copy);
    assert_int_equal(second->size, first->size);
    assert_memory_equal(second->data, first->data, first->size);
    assert_fails(rg_model_load_memory(first->data, 100, NULL, &copy), RG_STATUS_INVALID, "memory");
    rg_buffer_free(first);
    rg_buffer_free(second);
}

static void outputs_outlive_the_model_and_wrong_arrays_are_refused(void **state)
{
    fixture *f = *state;
    const int64_t sizes[] = {1, 2}, ones[] = {1, 1};
    rg_array inputs[] = {
        {"input_ids", 7, 2, sizes, ones}, {"attention_mask", 7, 2, sizes, ones}, {0}};
    rg_run_options options = {sizeof options, .inputs = inputs};
    rg_outputs *outputs;
    assert_null(rg_run(f->model, &options, &outputs));

    inputs[0].data = NULL;
    assert_fails(rg_run(f->model, &options, NULL), RG_STATUS_INVALID,
                 "'input_ids': it has no data");
    inputs[0].sizes = (const int64_t[]){1, -2};
    assert_fails(rg_run(f->model, &options, NULL), RG_STATUS_INVALID, "negative");
    inputs[0].rank = 33;
    assert_fails(rg_run(f->model, &options, NULL), RG_STATUS_INVALID, "axes");
    inputs[0].type = -1;
    assert_fails(rg_run(f->model, &options, NULL), RG_STATUS_INVALID, "element types");
    options.input_folder = f->folder;
    assert_fails(rg_run(f->model, &options, NULL), RG_STATUS_INVALID, "both");

    rg_model_free(f->model);
    f->model = NULL;
    const rg_array *hidden = rg_outputs_at(outputs, 0);
    assert_string_equal(hidden->name, "last_hidden_state");
    assert_int_equal(hidden->sizes[1], 2);
    assert_true(*(const float *)hidden->data != 0);
    rg_outputs_free(outputs);
}

/* Stands for another runtime, whose outputs last only until its next call. */
static const char *run_and_keep(void *context, const rg_model *model, const rg_array *inputs,
                                const rg_array **outputs)
{
    rg_outputs **kept = context;
    rg_outputs_free(*kept);
    rg_run_options options = {sizeof options, .inputs = inputs};
    rg_error_free(rg_run(model, &options, kept));
    if (!*kept)
        return "refused";
    *outputs = rg_outputs_at(*kept, 0);
    return NULL;
}

static void another_runtime_can_run_the_models(void **state)
{
    const fixture *f = *state;
    rg_outputs *kept = NULL;
    rg_verify_options options = {sizeof options, .run = run_and_keep, .run_context = &kept};
    rg_verification *verification;
    assert_null(rg_verify(f->model, f->model, &options, &verification));
    assert_non_null(kept);
    assert_null(verification->difference);
    assert_true(rg_verification_output(verification, 0)->agrees);
    rg_verification_free(verification);
    rg_outputs_free(kept);
}

static bool exhaust_memory(rg_call *call, void *subject)
{
    RG_NEW(rg_call_result_arena(call), int);
    rg_alloc(subject ? subject : call->scratch, SIZE_MAX, 2);
    return true;
}

static void running_out_of_memory_is_an_error(void **state)
{
    assert_fails(rg_call_run(*state, exhaust_memory, *state), RG_STATUS_MEMORY, "memory");
    assert_fails(rg_call_run(*state, exhaust_memory, NULL), RG_STATUS_MEMORY, "memory");
    assert_ptr_equal(uselocale((locale_t)0), LC_GLOBAL_LOCALE);
}

static bool measure_characters(rg_call *call, void *width)
{
    (void)call;
    *(size_t *)width = MB_CUR_MAX;
    return true;
}

static void calls_run_in_the_c_locale(void **state)
{
    (void)state;
    size_t width = 0;
    assert_non_null(setlocale(LC_ALL, "C.UTF-8"));
    assert_null(rg_call_run(NULL, measure_characters, &width));
    assert_int_equal(width, 1);
    assert_true(MB_CUR_MAX > 1);
    setlocale(LC_ALL, "C");
}

#define API_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(a_failure_hands_out_nothing),
        API_TEST(a_report_outlives_the_model_and_the_rules),
        API_TEST(what_rules_declare_and_explain_outlives_them),
        API_TEST(edits_are_made_together_or_not_at_all),
        API_TEST(a_rule_set_is_refused_after_a_failure),
        API_TEST(work_can_be_cancelled),
        API_TEST(options_may_be_older_or_newer),
        API_TEST(a_model_goes_through_memory),
        API_TEST(outputs_outlive_the_model_and_wrong_arrays_are_refused),
        API_TEST(another_runtime_can_run_the_models),
        ARENA_TEST(running_out_of_memory_is_an_error),
        cmocka_unit_test(calls_run_in_the_c_locale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
