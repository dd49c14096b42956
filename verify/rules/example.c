#include "verify/rules/example.h"

#include <math.h>

#include "engine/match/example_model.h"
#include "engine/match/reasons.h"
#include "engine/optimize.h"
#include "ir/clone.h"
#include "ir/print.h"
#include "onnx_io/model_file.h"
#include "ops/op.h"
#include "ops/propagate.h"
#include "verify/changes.h"
#include "verify/models.h"
#include "verify/rewrites/checker.h"

enum { OLDEST_OPSET = 7 };

/* One graph, and what the rule made of it. */
typedef struct example_run {
    rg_examiner *examiner;
    const rg_rule *rule;
    const rg_example *example;
    rg_arena *arena;
    rg_error error;

    rg_model *before, *after;
    const rg_expr *waived;
    bool is_mutant;
    rg_reasons reasons;
    size_t fired;
    double tolerance;
    bool loops;
} example_run;

/* ---- Rewriting ---- */

static void note_miss(void *context, const rg_miss *miss)
{
    rg_reasons_note(&((example_run *)context)->reasons, miss);
}

static void note_firing(void *context, const rg_attempt *attempt)
{
    example_run *r = context;
    r->fired++;
    r->tolerance = fmax(r->tolerance, attempt->roughness);
}

static example_run start(rg_examiner *examiner, const rg_rule *rule, const rg_example *example)
{
    rg_arena *arena = rg_arena_child(examiner->arena);
    return (example_run){
        examiner, rule, example, arena, .reasons.arena = arena, .tolerance = rule->tolerance};
}

/* A mutant may have a jump that its author did not put there, so rounding must be minded. */
static rg_exactness exactness_of(const example_run *r)
{
    return r->is_mutant ? RG_EXACT_WHERE_SENSITIVE : RG_EXACT_NOWHERE;
}

static bool rewrite_copy(example_run *r, const rg_expr *waived)
{
    r->after = rg_clone_model(r->arena, r->before);
    rg_model_bind(r->after);
    r->waived = waived;

    rg_engine_options options = {
        .target = r->example->target->name,
        .only = {&r->rule->name, 1},
        .exactness = exactness_of(r),
        .watcher = &(rg_watcher){r->is_mutant ? NULL : note_miss, note_firing, r, waived},
    };
    rg_outcome outcome;
    if (!rg_engine_optimize(r->after, r->examiner->set, &options, r->arena, &outcome, &r->error))
        return false;
    r->loops = outcome.ran_out_of_fuel;
    return true;
}

static bool rewrite(example_run *r, rg_variation variation, const rg_expr *waived)
{
    r->before = rg_example_model(r->arena, r->example, variation, &r->error);
    return r->before && rewrite_copy(r, waived);
}

/* ---- Marks ---- */

static void print_model(rg_text *text, const char *title, const rg_model *model)
{
    rg_text_printf(text, "\n%s ", title);
    rg_print_graph(text, model->graph);
    text->data[--text->length] = '\0';
}

static rg_mark mark(const example_run *r, rg_grade grade, const char *format, ...) RG_PRINTF(3, 4);

static rg_mark mark(const example_run *r, rg_grade grade, const char *format, ...)
{
    rg_text text = {.arena = r->examiner->arena};
    va_list arguments;
    va_start(arguments, format);
    rg_text_vprintf(&text, format, arguments);
    va_end(arguments);
    if (grade == RG_GRADE_FAILED && r->after) {
        rg_model_infer(r->before);
        print_model(&text, r->fired ? "before" : "graph", r->before);
        if (r->fired && !r->loops)
            print_model(&text, "after", r->after);
    }
    return (rg_mark){grade, rg_text_string(&text)};
}

static void print_reason(rg_text *text, const rg_reason *reason)
{
    rg_span span = reason->expr->span;
    rg_text_printf(text, "\n  %s:%d  %s  %s", rg_escape(text->arena, span.source->file->name),
                   rg_span_place(span).line, rg_span_line(text->arena, span), reason->words);
}

/* The furthest reason of each case, and what `because` would call it. */
static const char *list_reasons(const example_run *r)
{
    rg_text text = {.arena = r->arena};
    for (size_t i = 0; i < r->rule->cases.count; i++) {
        const rg_reason *reason = rg_reasons_best(&r->reasons, r->rule->cases.items[i]);
        if (reason)
            print_reason(&text, reason);
        if (reason && reason->kind > RG_MISS_GUARD)
            rg_text_printf(&text, " (because %s)", rg_reason_name(r->arena, reason));
    }
    return text.length ? rg_text_string(&text)
                       : "\n  no node has the operator at the pattern's root";
}

/* ---- Values ---- */

/* Differs between two runs unless they rewrote the same graph in the same way. */
static rg_str fingerprint(const example_run *r)
{
    rg_text text = {.arena = r->arena};
    rg_text_printf(&text, "%p %d", (const void *)r->example, r->before->has_one_size_per_name);
    for (int side = 0; side < 2; side++) {
        const rg_graph *graph = (side ? r->after : r->before)->graph;
        rg_print_graph(&text, graph);
        RG_EACH_NODE (node, graph)
            rg_text_printf(&text, " %d", node->schema ? node->schema->since : 0);
        for (size_t i = 0; i < graph->initializers.count; i++)
            rg_text_printf(
                &text, " %llx",
                (unsigned long long)rg_tensor_hash(graph->initializers.items[i]->initializer));
    }
    return rg_text_str(&text);
}

/* The worst verdict that `optimize` would give one of the rewrites. */
static rg_check_result check_rewrites(example_run *r)
{
    rg_model *model = rg_clone_model(r->arena, r->before);
    rg_model_bind(model);
    rg_checker checker = rg_checker_new(r->arena, r->arena);
    rg_engine_options options = {.target = r->example->target->name,
                                 .only = {&r->rule->name, 1},
                                 .exactness = exactness_of(r),
                                 .judge = rg_checker_judge(&checker),
                                 .watcher = &(rg_watcher){.waived = r->waived}};
    rg_engine_optimize(model, r->examiner->set, &options, r->arena, &(rg_outcome){0}, &r->error);
    rg_check_result worst = {RG_VERIFIED};
    for (size_t i = 0; i < checker.log.count && worst.verdict != RG_REFUTED; i++)
        if (checker.log.items[i].result.verdict != RG_VERIFIED)
            worst = checker.log.items[i].result;
    return worst;
}

/* The rule's tolerance is for the outputs of a real model, which an example does not have. */
static rg_mark check_change(example_run *r)
{
    rg_checker checker = rg_checker_new(r->arena, r->arena);
    rg_change_check check = {&checker, .ignores_tolerance = true};
    if (!rg_check_change(&check, r->rule, r->before, r->after, &r->error))
        return mark(r, RG_GRADE_FAILED, "%s", r->error.message);
    return check.obstacle
               ? mark(r, RG_GRADE_UNCHECKED, "the values were not compared: %s", check.obstacle)
               : (rg_mark){.variations = 1};
}

/* Counts a variation if this rewrite had not been compared before. */
static rg_mark compare_values(example_run *r)
{
    if (r->loops)
        return mark(r, RG_GRADE_FAILED, "the rule keeps rewriting its own result");
    rg_str key = fingerprint(r);
    if (rg_map_get(&r->examiner->compared, key))
        return (rg_mark){0};

    if (r->rule->change) {
        rg_mark change = check_change(r);
        rg_map_put(&r->examiner->compared, key, change.variations ? r->example : NULL);
        return change;
    }

    /* The error of a `~` constant can grow in the result, as in the tail of GELU. Among thousands
     * of mutants, some have their few elements in such a place, and would refute a sound rule. */
    enum { MOST_GROWTH = 32 };
    bool is_rough_mutant = r->is_mutant && r->tolerance > r->rule->tolerance;
    if (is_rough_mutant)
        r->tolerance *= MOST_GROWTH;

    /* This check comes first, since it shows the inputs too. It is also far cheaper than that of
     * the whole models, so it has to do for a mutant. */
    rg_check_result each = is_rough_mutant ? (rg_check_result){RG_VERIFIED} : check_rewrites(r);
    if (r->is_mutant && each.verdict == RG_UNCHECKED)
        return (rg_mark){RG_GRADE_UNCHECKED};
    rg_equivalence found = {each.verdict == RG_REFUTED ? each.detail : NULL};
    if (!found.difference && (!r->is_mutant || is_rough_mutant) &&
        !rg_check_models(r->before, r->after, &(rg_check_options){.tolerance = r->tolerance},
                         r->arena, &found, &r->error))
        return mark(r, RG_GRADE_UNCHECKED, "the values were not compared: %s", r->error.message);
    if (found.difference)
        return mark(r, RG_GRADE_FAILED, "the rewrite changes the result:\n%s", found.difference);
    rg_map_put(&r->examiner->compared, key, r->example);
    return (rg_mark){.variations = 1};
}

/* ---- Examples ---- */

static rg_mark mark_firing(example_run *r)
{
    if (!r->fired)
        return mark(r, RG_GRADE_FAILED, "the rule did not fire:%s", list_reasons(r));
    rg_mark values = compare_values(r);
    rg_reasons reasons = {r->arena};
    if (values.grade == RG_GRADE_FAILED ||
        rg_example_matches(r->arena, r->example, r->after,
                           &(rg_watcher){rg_reasons_note, .context = &reasons}))
        return (rg_mark){values.grade, values.details};

    rg_text text = {.arena = r->arena};
    if (reasons.furthest.count)
        print_reason(&text, rg_reasons_best(&reasons, NULL));
    return mark(r, RG_GRADE_FAILED, "the result is not the expected one:%s", rg_text_string(&text));
}

static bool has_stated_reason(const example_run *r)
{
    rg_str stated = rg_span_text(r->example->reason);
    if (rg_reasons_include(&r->reasons, stated))
        return true;

    /* The engine does not try a case at a node that cannot be its root. */
    for (size_t i = 0; i < r->rule->cases.count; i++) {
        const rg_clause *clause = r->rule->cases.items[i];
        if (!rg_reasons_best(&r->reasons, clause) &&
            rg_span_reads(rg_expr_last(clause->pattern)->span, stated))
            return true;
    }
    return false;
}

static rg_mark mark_skipping(example_run *r)
{
    if (r->fired)
        return mark(r, RG_GRADE_FAILED, "the rule fired");
    if (!has_stated_reason(r))
        return mark(r, RG_GRADE_FAILED, "the rule did not fire, but for another reason:%s",
                    list_reasons(r));
    return (rg_mark){0};
}

rg_mark rg_examine(rg_examiner *examiner, const rg_rule *rule, const rg_example *example,
                   const rg_expr *waived)
{
    example_run r = start(examiner, rule, example);
    rg_mark result = !rewrite(&r, (rg_variation){0}, waived)
                         ? mark(&r, RG_GRADE_FAILED, "%s", r.error.message)
                     : example->expected.pattern ? mark_firing(&r)
                                                 : mark_skipping(&r);
    rg_arena_free(r.arena);
    return result;
}

rg_mark rg_examine_mutant(rg_examiner *examiner, const rg_rule *rule, const rg_example *example,
                          const rg_model *mutant)
{
    example_run r = start(examiner, rule, example);
    r.is_mutant = true;
    r.before = rg_clone_model(r.arena, mutant);
    rg_model_bind(r.before);
    rg_mark result = rewrite_copy(&r, NULL) && r.fired ? compare_values(&r) : (rg_mark){0};
    rg_arena_free(r.arena);
    return result;
}

static bool save(const example_run *r, const rg_model *model, const char *stem, const char *ending,
                 rg_error *error)
{
    return rg_onnx_write_file(model, rg_sprintf(r->arena, "%s%s", stem, ending),
                              (rg_onnx_write_options){0}, NULL, error);
}

bool rg_example_save(rg_examiner *examiner, const rg_rule *rule, const rg_example *example,
                     const char *stem, rg_error *error)
{
    example_run r = start(examiner, rule, example);
    bool done = !rewrite(&r, (rg_variation){0}, NULL) ||
                (save(&r, r.before, stem, ".onnx", error) &&
                 (!r.fired || save(&r, r.after, stem, ".after.onnx", error)));
    rg_arena_free(r.arena);
    return done;
}

/* ---- Variations ---- */

static const char *describe(rg_arena *arena, rg_variation variation)
{
    if (variation.opset)
        return rg_sprintf(arena, "in opset %d", variation.opset);
    if (variation.dtype)
        return rg_sprintf(arena, "with %s in place of f32", rg_dtype_name(variation.dtype));
    if (variation.spells_defaults)
        return "with default attributes written out";
    return variation.swaps_operands ? "with operands swapped" : "with every value an output";
}

/* A variation that cannot be built or evaluated shows nothing. To write out the defaults changes no
 * node's meaning, so there a rule that fired must fire again. */
static void vary(example_run r, rg_variation variation, rg_mark *total)
{
    rg_mark one = {0};
    bool is_built = total->grade == RG_GRADE_PASSED && rewrite(&r, variation, NULL);
    if (is_built && r.fired)
        one = compare_values(&r);
    else if (is_built && variation.spells_defaults && r.example->expected.pattern)
        one = mark_firing(&r);
    total->variations += one.variations;
    if (one.grade == RG_GRADE_FAILED) {
        total->grade = one.grade;
        total->details =
            rg_sprintf(r.examiner->arena, "%s, %s", describe(r.arena, variation), one.details);
    }
    rg_arena_free(r.arena);
}

rg_mark rg_examine_variations(rg_examiner *examiner, const rg_rule *rule, const rg_example *example)
{
    static const rg_variation others[] = {
        {.dtype = RG_F16},         {.dtype = RG_BF16},       {.dtype = RG_F64},
        {.dtype = RG_I32},         {.swaps_operands = true}, {.exports_all = true},
        {.spells_defaults = true},
    };
    rg_mark total = {0};
    for (int opset = OLDEST_OPSET; opset <= rg_schema_newest_opset(""); opset++)
        vary(start(examiner, rule, example), (rg_variation){.opset = opset}, &total);
    for (size_t i = 0; i < RG_COUNT(others); i++)
        vary(start(examiner, rule, example), others[i], &total);
    return total;
}
