/* threads MODEL...: one thread for each model, all with one rule set. Each must get the bytes that
 * it gets afterwards on its own. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <regraft.h>

typedef struct thread_job {
    const rg_rules *rules;
    const char *path;
    rg_buffer *result;
    pthread_t thread;
} thread_job;

static void require(rg_error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", rg_error_message(error));
        exit(2);
    }
}

static void use_rules_otherwise(const rg_rules *rules, const rg_model *model)
{
    rg_explanation *explanation;
    require(rg_explain(model, rules, "div-to-alpha", NULL, NULL, &explanation));
    rg_explanation_free(explanation);

    rg_test_options options = {
        .size = sizeof options, .only = (const char *[]){"gelu", NULL}, .tries = 200};
    rg_rule_tests *tests;
    require(rg_rules_test(rules, &options, &tests));
    rg_rule_tests_free(tests);
}

static void *optimize(void *argument)
{
    thread_job *self = argument;
    rg_optimize_options options = {
        .size = sizeof options, .target = "onnxruntime", .verify = RG_VERIFY_MODEL};
    rg_model *model;
    rg_report *report;
    require(rg_model_load(self->path, &model));
    require(rg_optimize(model, self->rules, &options, &report));
    require(rg_model_save_memory(model, NULL, &self->result));
    for (rg_report_format format = RG_REPORT_JSON; format <= RG_REPORT_HTML; format++) {
        rg_buffer *text;
        require(rg_report_render(report, format, &text));
        rg_buffer_free(text);
    }
    use_rules_otherwise(self->rules, model);
    rg_report_free(report);
    rg_model_free(model);
    return NULL;
}

static bool is_same_alone(thread_job together)
{
    thread_job alone = {together.rules, together.path};
    optimize(&alone);
    bool is_same = alone.result->size == together.result->size &&
                   memcmp(alone.result->data, together.result->data, alone.result->size) == 0;
    rg_buffer_free(alone.result);
    return is_same;
}

int main(int argc, char **argv)
{
    rg_rules *rules;
    require(rg_rules_new(NULL, &rules));
    thread_job *jobs = calloc((size_t)argc, sizeof *jobs);
    for (int i = 1; i < argc; i++) {
        jobs[i] = (thread_job){rules, argv[i]};
        if (pthread_create(&jobs[i].thread, NULL, optimize, &jobs[i]) != 0)
            exit(2);
    }
    for (int i = 1; i < argc; i++)
        pthread_join(jobs[i].thread, NULL);
    for (int i = 1; i < argc; i++) {
        puts(is_same_alone(jobs[i]) ? "same" : "different");
        rg_buffer_free(jobs[i].result);
    }
    free(jobs);
    rg_rules_free(rules);
    return 0;
}
