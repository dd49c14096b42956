#include "verify/rules/real_model.h"

#include "engine/optimize.h"
#include "ir/print.h"
#include "onnx_io/model_file.h"
#include "ops/declared.h"
#include "verify/changes.h"

typedef struct operator_count {
    const rg_expected_count *expected;
    size_t found;
} operator_count;

/* A path is relative to the rule file. */
static const char *locate(rg_arena *arena, const rg_source *path)
{
    const char *file = path->file->name, *slash = strrchr(file, '/');
    int folder = slash && *path->text != '/' ? (int)(slash + 1 - file) : 0;
    return rg_sprintf(arena, "%.*s%s", folder, file, path->text);
}

static void count_node(void *context, rg_node *node)
{
    operator_count *c = context;
    c->found += rg_streq(node->op_type, c->expected->op_type) &&
                rg_streq(node->domain, c->expected->domain);
}

static void compare_operators(rg_text *faults, const rg_model_test *test, const rg_model *model)
{
    for (size_t i = 0; i < test->leaves.count; i++) {
        operator_count c = {&test->leaves.items[i]};
        rg_graph_walk(model->graph, count_node, &c);
        if (c.found != c.expected->count)
            rg_text_printf(faults, "\nthe result has %zu %s, not %zu", c.found,
                           rg_op_spelling(faults->arena, c.expected->domain, c.expected->op_type),
                           c.expected->count);
    }
}

static void compare_firings(rg_text *faults, const rg_rule *rule, const rg_model_test *test,
                            const rg_checker *checker)
{
    size_t fired = 0;
    for (size_t i = 0; i < checker->log.count; i++) {
        rg_checked checked = checker->log.items[i];
        if (!rg_streq(checked.rule, rule->name))
            continue;
        if (checked.result.verdict != RG_REFUTED)
            fired++;
        else if (faults->length == 0)
            rg_text_printf(faults, "\nthe rule was refuted at %s: %s",
                           rg_escape(faults->arena, checked.node), checked.result.detail);
    }
    if (fired != test->fired)
        rg_text_printf(faults, "\nthe rule fired %zu time%s, not %zu; regraft explain tells why",
                       fired, fired == 1 ? "" : "s", test->fired);
}

rg_mark rg_examine_model(const rg_examiner *examiner, const rg_rule *rule,
                         const rg_model_test *test)
{
    rg_arena *arena = rg_arena_child(examiner->arena);
    rg_text faults = {.arena = examiner->arena};
    rg_checker checker = rg_checker_new(arena, arena);
    rg_change_check changes = {&checker};
    rg_engine_options options = {test->target ? test->target->text : NULL,
                                 .judge = rg_checker_judge(&checker),
                                 .assessor = rg_change_assessor(&changes)};
    rg_error error;
    rg_model *model = rg_onnx_read_file(arena, locate(arena, test->path), &error);
    if (model) {
        model->declared = examiner->set->declared;
        rg_model_bind(model);
    }
    if (model &&
        rg_engine_optimize(model, examiner->set, &options, arena, &(rg_outcome){0}, &error)) {
        compare_firings(&faults, rule, test, &checker);
        compare_operators(&faults, test, model);
    } else {
        rg_text_printf(&faults, "\n%s", error.message);
    }
    rg_arena_free(arena);
    return faults.length ? (rg_mark){RG_GRADE_FAILED, rg_text_string(&faults) + 1} : (rg_mark){0};
}
