/* Jansson gives NULL when memory runs out, and json_pack then fails too, so that a failure anywhere
 * reaches the root. An arena's failure must not jump past Jansson's values, which would leak. */
#include <jansson.h>
#include <math.h>

#include "api/render/render.h"
#include "api/render/spelling.h"

/* It changes only if a field is removed or changes its meaning. */
enum { SCHEMA_VERSION = 1 };

typedef struct respelling {
    rg_arena *arena;
    const char *text;
} respelling;

static bool respell(void *context)
{
    respelling *job = context;
    job->text = rg_as_utf8(job->arena, job->text);
    return true;
}

static json_t *string(rg_arena *arena, const char *text)
{
    if (!text)
        return json_null();
    respelling job = {arena, text};
    rg_error ignored;
    return rg_arena_guard(arena, respell, &job, &ignored) ? json_string(job.text) : NULL;
}

static json_t *integer(uint64_t number)
{
    return json_integer((json_int_t)number);
}

/* Takes over both, and gives the array back or NULL. */
static json_t *append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *strings(rg_arena *arena, const char *const *texts)
{
    json_t *list = json_array();
    for (; *texts; texts++)
        list = append(list, string(arena, *texts));
    return list;
}

static json_t *file(rg_arena *arena, const char *path, uint64_t bytes, size_t nodes,
                    uint64_t arithmetic, uint64_t moved)
{
    return json_pack("{so so so so so}", "path", string(arena, path), "bytes",
                     bytes ? integer(bytes) : json_null(), "nodes", integer(nodes), "arithmetic",
                     integer(arithmetic), "bytes_moved", integer(moved));
}

static json_t *seconds(const rg_report *report)
{
    json_t *phases = json_object();
    for (rg_timing phase = 0; phase < RG_TIME_COUNT; phase++)
        json_object_set_new(phases, rg_timing_names[phase], json_real(report->seconds[phase]));
    if (json_object_size(phases) == RG_TIME_COUNT)
        return phases;
    json_decref(phases);
    return NULL;
}

static json_t *operators(rg_arena *arena, const rg_report *report)
{
    json_t *list = json_array();
    const rg_operator_count *op;
    for (size_t i = 0; (op = rg_report_operator(report, i)); i++)
        list = append(list, json_pack("{so so so}", "name", string(arena, op->name), "before",
                                      integer(op->before), "after", integer(op->after)));
    return list;
}

static json_t *rule(rg_arena *arena, const rg_report_entry *entry)
{
    const rg_rule_info *info = &entry->info;
    // clang-format off
    return json_pack("{so so so so so sb so so so so so}",
        "name", string(arena, info->name),
        "doc", string(arena, info->doc),
        "file", string(arena, info->file),
        "line", info->file ? integer((uint64_t)info->line) : json_null(),
        "fired", integer(entry->count.fired),
        "loops", entry->count.loops,
        "warning", string(arena, entry->count.warning),
        "changes", string(arena, entry->count.changes),
        "verified", integer(entry->verdicts[RG_VERDICT_VERIFIED]),
        "refuted", integer(entry->verdicts[RG_VERDICT_REFUTED]),
        "unchecked", integer(entry->verdicts[RG_VERDICT_UNCHECKED]));
    // clang-format on
}

static json_t *hints(rg_arena *arena, const rg_report *report,
                     const rg_rule_hint *(*hint_at)(const rg_report *, size_t))
{
    json_t *list = json_array();
    const rg_rule_hint *hint;
    for (size_t i = 0; (hint = hint_at(report, i)); i++)
        list = append(list, json_pack("{so so so so}", "rule", string(arena, hint->rule), "target",
                                      string(arena, hint->target), "opset",
                                      hint->opset ? json_integer(hint->opset) : json_null(),
                                      "count", integer(hint->count)));
    return list;
}

static json_t *nodes(rg_arena *arena, rg_noted_nodes noted)
{
    json_t *list = json_array();
    for (size_t i = 0; i < noted.count; i++) {
        const rg_noted_node *node = &noted.items[i];
        list = append(list, json_pack("{so so so}", "op", string(arena, node->op), "name",
                                      string(arena, node->name), "outputs",
                                      strings(arena, node->outputs)));
    }
    return list;
}

static json_t *rewrite(rg_arena *arena, const rg_report_event *event)
{
    rg_rewrite_verdict check = event->verdict ? *event->verdict : (rg_rewrite_verdict){0};
    // clang-format off
    return json_pack("{so so so so so so so}",
        "rule", string(arena, event->entry->info.name),
        "node", string(arena, check.node),
        "verdict", string(arena, event->verdict ? rg_verdict_names[check.verdict] : NULL),
        "reason", string(arena, check.reason),
        "detail", string(arena, check.detail),
        "removed", nodes(arena, event->removed),
        "added", nodes(arena, event->added));
    // clang-format on
}

static json_t *verification(rg_arena *arena, const rg_verification *result)
{
    if (!result)
        return json_null();
    json_t *outputs = json_array();
    const rg_output_comparison *output;
    for (size_t i = 0; (output = rg_verification_output(result, i)); i++)
        outputs =
            append(outputs, json_pack("{so sf sf}", "name", string(arena, output->name), "absolute",
                                      output->absolute, "relative", output->relative));
    return json_pack("{so so so}", "trials", integer(result->trials), "outputs", outputs, "notes",
                     result->notes ? string(arena, result->notes) : json_null());
}

static json_t *finite_real(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

static json_t *changes(rg_arena *arena, const rg_report *report)
{
    json_t *list = json_array();
    const rg_output_change *change;
    for (size_t i = 0; (change = rg_report_output_change(report, i)); i++)
        list = append(list, json_pack("{so so so so}", "rule", string(arena, change->rule), "name",
                                      string(arena, change->name), "absolute",
                                      finite_real(change->absolute), "relative",
                                      finite_real(change->relative)));
    return list;
}

static json_t *replay(const rg_replay *covered)
{
    if (!covered)
        return json_null();
    // clang-format off
    return json_pack("{so so so so so}",
        "size_sets", integer(covered->size_sets),
        "shapes_checked", integer(covered->shapes_checked),
        "shapes_unchecked", integer(covered->shapes_unchecked),
        "replacements_checked", integer(covered->replacements_checked),
        "replacements_unchecked", integer(covered->replacements_unchecked));
    // clang-format on
}

static json_t *placement(rg_arena *arena, const rg_placement *where)
{
    if (!where)
        return json_null();
    return json_pack("{so so so so}", "device", string(arena, where->device), "on_device",
                     integer(where->on_device), "on_cpu", integer(where->on_cpu), "cpu_operators",
                     strings(arena, where->cpu_operators));
}

static json_t *output_error(rg_arena *arena, const rg_output_error *output)
{
    return json_pack("{so sf sf sf}", "name", string(arena, output->name), "absolute",
                     output->absolute, "relative", output->relative, "bound", output->bound);
}

static json_t *kept_node(rg_arena *arena, const rg_kept_node *kept)
{
    return json_pack("{so so ss ss so}", "node", string(arena, kept->node), "op",
                     string(arena, kept->op), "reason", kept->reason, "detail", kept->detail,
                     "magnitude", kept->magnitude > 0 ? json_real(kept->magnitude) : json_null());
}

static json_t *conversion(rg_arena *arena, const rg_report *report)
{
    const rg_conversion *done = report->conversion;
    if (!done)
        return json_null();
    json_t *outputs = json_array(), *kept = json_array();
    for (size_t i = 0; i < report->output_errors.count; i++)
        outputs = append(outputs, output_error(arena, &report->output_errors.items[i]));
    for (size_t i = 0; i < report->kept.count; i++)
        kept = append(kept, kept_node(arena, &report->kept.items[i]));
    // clang-format off
    return json_pack("{ss sf so sb so so so so so so}",
        "dtype", done->dtype,
        "tolerance", done->tolerance,
        "trials", integer(done->trials),
        "inputs_are_generated", done->inputs_are_generated,
        "converted", integer(done->converted),
        "casts", integer(done->casts),
        "weight_bytes_before", integer(done->weight_bytes_before),
        "weight_bytes_after", integer(done->weight_bytes_after),
        "outputs", outputs,
        "kept", kept);
    // clang-format on
}

static json_t *document(rg_arena *arena, const rg_report *report)
{
    json_t *rules = json_array(), *rewrites = json_array();
    for (size_t i = 0; i < report->entries.count; i++)
        rules = append(rules, rule(arena, report->entries.items[i]));
    for (size_t i = 0; i < report->events.count; i++)
        rewrites = append(rewrites, rewrite(arena, &report->events.items[i]));

    const rg_totals *totals = &report->totals;
    // clang-format off
    return json_pack("{si ss so so so so so so so so so so so so so so}",
        "schema", SCHEMA_VERSION,
        "regraft", rg_version(),
        "target", string(arena, report->target),
        "before", file(arena, report->input, totals->bytes_before, totals->nodes_before,
                       totals->arithmetic_before, totals->moved_before),
        "after", file(arena, report->output, totals->bytes_after, totals->nodes_after,
                      totals->arithmetic_after, totals->moved_after),
        "seconds", seconds(report),
        "replay", replay(report->replay),
        "verification", verification(arena, report->verification),
        "changes", changes(arena, report),
        "conversion", conversion(arena, report),
        "placement", placement(arena, report->placement),
        "operators", operators(arena, report),
        "rules", rules,
        "hints", hints(arena, report, rg_report_hint),
        "default_hints", hints(arena, report, rg_report_default_hint),
        "rewrites", rewrites);
    // clang-format on
}

static void release(void *root)
{
    json_decref(root);
}

bool rg_render_json(rg_text *text, const rg_report *report)
{
    json_t *root = document(text->arena, report);
    rg_arena_defer(text->arena, release, root);
    size_t style = JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6);
    size_t size = root ? json_dumpb(root, NULL, 0, style) : 0;
    char *bytes = rg_alloc_raw(text->arena, size, 1);
    if (!size || json_dumpb(root, bytes, size, style) != size)
        return false;
    rg_text_add_bytes(text, bytes, size);
    rg_text_add(text, "\n");
    return true;
}
