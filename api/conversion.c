#include "api/conversion.h"

#include "api/arrays.h"
#include "api/watch.h"
#include "engine/language/rule.h"
#include "ir/print.h"
#include "verify/narrow/conversion.h"

typedef struct narrow_type {
    rg_dtype dtype;
    int first_opset;
    double tolerance; /* by default */
} narrow_type;

static const narrow_type narrow_types[] = {{RG_F16, 8, 0.05}, {RG_BF16, 13, 0.2}};

static const struct {
    const char *reason, *detail;
} hazard_texts[RG_HAZARD_COUNT] = {
    [RG_HAZARD_OPERATOR] = {"operator", "the target cannot run it in that type"},
    [RG_HAZARD_QUANTIZED] = {"quantized", "it belongs to a quantized layer"},
    [RG_HAZARD_SIZES] = {"sizes", "it computes with sizes or other integers"},
    [RG_HAZARD_JUMP] = {"jump", "one rounding could make a later result jump"},
    [RG_HAZARD_ANGLE] = {"angle", "it computes an angle"},
    [RG_HAZARD_EPSILON] = {"epsilon", "an epsilon would be lost"},
    [RG_HAZARD_MASK] = {"mask", "it holds a mask that is too negative"},
    [RG_HAZARD_OVERFLOW] = {"overflow", "its numbers could overflow"},
    [RG_HAZARD_UNDERFLOW] = {"underflow", "its numbers would vanish"},
    [RG_HAZARD_NOT_RUN] = {"not-run", "no input reached it"},
    [RG_HAZARD_TOLERANCE] = {"tolerance", "the error would pass the tolerance"},
    [RG_HAZARD_CASTS] = {"casts", "that saves Casts"},
};

static const narrow_type *type_named(const char *name)
{
    for (size_t i = 0; i < RG_COUNT(narrow_types); i++)
        if (rg_streq(name, rg_dtype_name(narrow_types[i].dtype)))
            return &narrow_types[i];
    return NULL;
}

bool rg_check_conversion(rg_call *call, const rg_model *model, const rg_optimize_options *options)
{
    if (!options->dtype)
        return (!options->convert_io && options->tolerance == 0) ||
               rg_fail(call->error, "%s means nothing without a dtype to convert to",
                       options->convert_io ? "converting inputs and outputs" : "a tolerance");
    const narrow_type *type = type_named(options->dtype);
    if (!type)
        return rg_fail(call->error, "a model can be converted to f16 or bf16, not '%s'",
                       rg_escape(call->scratch, options->dtype));
    if (!isfinite(options->tolerance) || options->tolerance < 0)
        return rg_fail(call->error, "the tolerance must be a number above 0");
    if (options->exact)
        return rg_fail(call->error, "a conversion to %s cannot be exact", options->dtype);
    long long opset = options->opset ? options->opset : rg_opsets_version(&model->opsets, "");
    return opset >= type->first_opset ||
           rg_fail(call->error, "converting to %s needs opset %d or later, not %lld",
                   options->dtype, type->first_opset, opset);
}

static const char *keep(const rg_report *report, const char *text)
{
    return rg_strdup(report->arena, rg_str_of(text));
}

static void note_outputs(rg_report *report, const rg_graph *graph, const rg_deviation *deviations)
{
    for (size_t i = 0; i < graph->outputs.count; i++)
        rg_vec_push(
            report->arena, &report->output_errors,
            (rg_output_error){.name = keep(report, graph->outputs.items[i]->use.value->name),
                              .absolute = deviations[i].absolute,
                              .relative = deviations[i].relative,
                              .bound = RG_ERROR_MARGIN * deviations[i].relative});
}

static void note_kept(rg_report *report, rg_wide_node wide)
{
    const rg_node *node = wide.node;
    rg_vec_push(report->arena, &report->kept,
                (rg_kept_node){
                    .node = keep(report, rg_node_label(node)),
                    .op = keep(report, rg_op_spelling(report->arena, node->domain, node->op_type)),
                    .reason = hazard_texts[wide.why.hazard].reason,
                    .detail = hazard_texts[wide.why.hazard].detail,
                    .magnitude = wide.why.magnitude});
}

bool rg_convert(rg_call *call, rg_model *model, const rg_ruleset *rules,
                const rg_optimize_options *options, rg_report *report)
{
    if (!options->dtype)
        return true;
    double start = rg_now();
    const narrow_type *type = type_named(options->dtype);
    rg_watch watch = {"converting", options->monitor};
    rg_narrowing_options narrowing = {
        .dtype = type->dtype,
        .converts_io = options->convert_io,
        .tolerance = options->tolerance > 0 ? options->tolerance : type->tolerance,
        .target = rg_ruleset_choose_target(rules, call->scratch, report->target, call->error),
        .progress = rg_watch_relay,
        .context = &watch};
    if (options->check_inputs || options->check_input_folder) {
        narrowing.feed = rg_feed_of_options(call, model->graph, options->check_inputs,
                                            options->check_input_folder);
        if (!narrowing.feed)
            return false;
    }
    rg_narrowing done;
    if (!rg_narrow_model(model, &narrowing, call->scratch, &done, call->error))
        return rg_fail_within(call->error, "converting to %s", options->dtype);

    rg_conversion *conversion = RG_NEW(report->arena, rg_conversion);
    *conversion = (rg_conversion){.dtype = rg_dtype_name(type->dtype),
                                  .tolerance = narrowing.tolerance,
                                  .trials = done.trials,
                                  .inputs_are_generated = !narrowing.feed,
                                  .converted = done.narrow_nodes,
                                  .casts = done.casts,
                                  .weight_bytes_before = done.bytes_before,
                                  .weight_bytes_after = done.bytes_after};
    report->conversion = conversion;
    note_outputs(report, model->graph, done.deviations);
    for (size_t i = 0; i < done.wide_nodes.count; i++)
        note_kept(report, done.wide_nodes.items[i]);
    report->seconds[RG_TIME_CONVERTING] = rg_now() - start;
    return true;
}

const rg_conversion *rg_report_conversion(const rg_report *report)
{
    return report->conversion;
}

const rg_output_error *rg_report_output_error(const rg_report *report, size_t index)
{
    return index < report->output_errors.count ? &report->output_errors.items[index] : NULL;
}

const rg_kept_node *rg_report_kept(const rg_report *report, size_t index)
{
    return index < report->kept.count ? &report->kept.items[index] : NULL;
}
