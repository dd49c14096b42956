/* The page: totals and a chart of operators, beside a card for each rule. Its size depends on the
 * numbers of operators and rules, not of nodes. */
#include <math.h>
#include <stdlib.h>

#include "api/render/card.h"
#include "api/render/render.h"
#include "api/render/spelling.h"

extern const char rg_report_style[]; /* style.css */

static const char *file_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path ? path : "A model in memory";
}

static void add_head(rg_text *page, const rg_report *report)
{
    rg_text_add(page, "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
                      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                      "<meta http-equiv=\"Content-Security-Policy\" "
                      "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n");
    rg_text_add_element(page, "title",
                        rg_sprintf(page->arena, "%s: regraft", file_name(report->input)));
    rg_text_printf(page, "\n<style>\n%s</style>\n", rg_report_style);
    rg_text_add(page, "<svg class=\"shared\"><marker id=\"arrow\" refX=\"6\" refY=\"3\" "
                      "markerWidth=\"6\" markerHeight=\"6\" orient=\"auto\">"
                      "<path d=\"M0 0L6 3L0 6z\"/></marker></svg>\n<header>");
    rg_text_add_element(page, "h1", file_name(report->input));
    rg_text_printf(page, "<p>Optimized by regraft %s for the target ", rg_version());
    rg_text_add_element(page, "code", report->target);
    if (report->output) {
        rg_text_add(page, ", and written to ");
        rg_text_add_element(page, "code", file_name(report->output));
    }
    rg_text_add(page, "</p></header>\n");
}

/* ---- Totals ---- */

static const char *spell_amount(rg_arena *arena, uint64_t amount, const char *unit)
{
    int power = amount < 1000 ? 0 : (int)(log10((double)amount * 1.00005) / 3);
    return power ? rg_sprintf(arena, "%.1f %c%s", (double)amount / pow(1000, power),
                              " kMGTPE"[power], unit)
                 : rg_sprintf(arena, "%d %s", (int)amount, unit);
}

static const char *spell_seconds(rg_arena *arena, double seconds)
{
    return seconds < 1 ? rg_sprintf(arena, "%.*f ms", seconds < 0.01, seconds * 1000)
                       : rg_sprintf(arena, "%.1f s", seconds);
}

static const char *spell_change(rg_arena *arena, double before, double after, const char *less,
                                const char *more)
{
    if (before == after || !before)
        return before == after ? "unchanged" : "";
    double percent = 100 * fabs(after - before) / before;
    return rg_sprintf(arena, "%s%.*f%% %s", percent < 0.1 ? "under " : "", percent < 10,
                      fmax(percent, 0.1), after < before ? less : more);
}

/* `figure` and `note` are markup. */
static void add_total(rg_text *page, const char *title, const char *figure, const char *note)
{
    rg_text_printf(page, "<div><h2>%s</h2><p class=\"figure\">%s</p><p>%s</p></div>\n", title,
                   figure, note);
}

static void add_sizes(rg_text *page, const rg_totals *totals)
{
    rg_arena *arena = page->arena;
    add_total(
        page, "Nodes",
        rg_sprintf(arena, "<span>%zu →</span> %zu", totals->nodes_before, totals->nodes_after),
        spell_change(arena, (double)totals->nodes_before, (double)totals->nodes_after, "fewer",
                     "more"));
    const char *before = spell_amount(arena, totals->bytes_before, "B");
    if (totals->bytes_after)
        add_total(page, "Size",
                  rg_sprintf(arena, "<span>%s →</span> %s", before,
                             spell_amount(arena, totals->bytes_after, "B")),
                  spell_change(arena, (double)totals->bytes_before, (double)totals->bytes_after,
                               "smaller", "larger"));
    else
        add_total(page, "Size", before, "before optimizing");
}

static void add_estimate(rg_text *page, const char *title, uint64_t before, uint64_t after,
                         const char *unit)
{
    rg_arena *arena = page->arena;
    add_total(page, title,
              rg_sprintf(arena, "<span>%s →</span> %s", spell_amount(arena, before, unit),
                         spell_amount(arena, after, unit)),
              spell_change(arena, (double)before, (double)after, "less", "more"));
}

static void add_checks(rg_text *page, const rg_report *report)
{
    size_t counts[RG_VERDICT_COUNT] = {0};
    for (size_t i = 0; i < report->verdicts.count; i++)
        counts[report->verdicts.items[i].verdict]++;
    rg_text note = {.arena = page->arena};
    rg_text_printf(&note,
                   "<span class=\"%s\">%zu refuted</span>, <span class=\"%s\">%zu unchecked</span>",
                   counts[RG_VERDICT_REFUTED] ? "refuted" : "", counts[RG_VERDICT_REFUTED],
                   counts[RG_VERDICT_UNCHECKED] ? "unchecked" : "", counts[RG_VERDICT_UNCHECKED]);
    if (report->replay && report->replay->size_sets)
        rg_text_printf(&note, "; passes and shapes were replayed at %zu set%s of sizes",
                       report->replay->size_sets, report->replay->size_sets == 1 ? "" : "s");
    if (report->verification)
        rg_text_printf(&note, "; the whole model%s agrees on %zu set%s of inputs",
                       report->changes.count ? ", once changed," : "", report->verification->trials,
                       report->verification->trials == 1 ? "" : "s");
    if (report->verification && report->verification->notes) {
        rg_text_add(&note, ". ");
        rg_text_add_html(&note, report->verification->notes);
    }
    add_total(page, "Rewrites by rules",
              rg_sprintf(page->arena, "%zu <span>verified</span>", counts[RG_VERDICT_VERIFIED]),
              rg_text_string(&note));
}

static void add_times(rg_text *page, const rg_report *report)
{
    double total = 0;
    rg_text note = {.arena = page->arena};
    for (rg_timing phase = 0; phase < RG_TIME_COUNT; phase++) {
        total += report->seconds[phase];
        if (report->seconds[phase])
            rg_text_printf(&note, "%s<span>%s %s</span>", note.length ? ", " : "",
                           rg_timing_names[phase],
                           spell_seconds(page->arena, report->seconds[phase]));
    }
    add_total(page, "Time", spell_seconds(page->arena, total), rg_text_string(&note));
}

/* ---- The chart ---- */

static size_t larger_count(const rg_operator_count *op)
{
    return op->before > op->after ? op->before : op->after;
}

static int most_first(const void *a, const void *b)
{
    const rg_operator_count *const *left = a, *const *right = b;
    size_t x = larger_count(*left), y = larger_count(*right);
    return x != y ? (x > y ? -1 : 1) : strcmp((*left)->name, (*right)->name);
}

static void add_bar(rg_text *page, const char *style, size_t count, size_t most)
{
    if (count)
        rg_text_printf(page, "<i class=\"%s\" style=\"width:%.1f%%\"></i>", style,
                       100.0 * (double)count / (double)most);
    else
        rg_text_add(page, "<i></i>");
}

static void add_chart(rg_text *page, const rg_report *report)
{
    size_t count = report->operators.count;
    rg_operator_count **ops =
        RG_COPY_ARRAY(page->arena, rg_operator_count *, report->operators.items, count);
    qsort(ops, count, sizeof *ops, most_first);
    rg_text_add(page, "<section id=\"operators\"><h2>Operators</h2><table>\n"
                      "<tr><th><th><th class=\"before\">Before<th class=\"after\">After\n");
    for (size_t i = 0; i < count; i++) {
        rg_text_printf(page, "<tr%s>", ops[i]->before == ops[i]->after ? " class=\"same\"" : "");
        rg_text_add_element(page, "th scope=\"row\"", ops[i]->name);
        rg_text_add(page, "<td>");
        add_bar(page, "before", ops[i]->before, larger_count(ops[0]));
        add_bar(page, "after", ops[i]->after, larger_count(ops[0]));
        rg_text_printf(page, "<td>%zu<td>%zu\n", ops[i]->before, ops[i]->after);
    }
    rg_text_add(page, "</table></section>\n");
}

/* `option` is NULL where a target must be written. */
static void add_hint(rg_text *page, const char *option, rg_rule_hint hint)
{
    rg_text_add(page, "<p>");
    if (option)
        rg_text_add_element(page, "code", option);
    else
        rg_text_add(page, "A target that lists the operators to emit");
    rg_text_add(page, " would allow ");
    rg_text_add_element(page, "code", hint.rule);
    rg_text_printf(page, " %zu×</p>\n", hint.count);
}

static void add_hints(rg_text *page, const rg_report *report)
{
    if (!report->hints.count && !report->default_hints.count)
        return;
    rg_text_add(page, "<section id=\"hints\"><h2>Held back</h2>\n");
    for (size_t i = 0; i < report->default_hints.count; i++)
        add_hint(page, "--freeze-defaults", report->default_hints.items[i]);
    for (size_t i = 0; i < report->hints.count; i++) {
        rg_rule_hint hint = report->hints.items[i];
        const char *opset = hint.opset ? rg_sprintf(page->arena, "--opset %d", hint.opset) : NULL;
        add_hint(page, hint.target ? rg_sprintf(page->arena, "--target %s", hint.target) : opset,
                 hint);
    }
    rg_text_add(page, "</section>\n");
}

static void add_changes(rg_text *page, const rg_report *report)
{
    if (!report->changes.count)
        return;
    rg_text_add(page, "<section id=\"changes\"><h2>Changed on purpose</h2>\n");
    for (size_t i = 0; i < report->changes.count; i++) {
        rg_output_change change = report->changes.items[i];
        rg_text_add(page, "<p>");
        rg_text_add_element(page, "code", change.rule);
        rg_text_add(page, " changes ");
        rg_text_add_element(page, "code", change.name);
        rg_text_printf(page, " by up to %.2g (%.2g relative)</p>\n", change.absolute,
                       change.relative);
    }
    rg_text_add(page, "</section>\n");
}

static void add_conversion(rg_text *page, const rg_report *report)
{
    if (!report->conversion)
        return;
    rg_text_printf(page, "<section id=\"conversion\"><h2>Converted to %s</h2>\n",
                   report->conversion->dtype);
    for (size_t i = 0; i < report->output_errors.count; i++) {
        rg_output_error output = report->output_errors.items[i];
        rg_text_add(page, "<p>");
        rg_text_add_element(page, "code", output.name);
        rg_text_printf(page, " has a relative error of %.2g; expect up to %.2g</p>\n",
                       output.relative, output.bound);
    }
    rg_text_printf(page, "<details><summary>Kept in f32: %zu</summary>\n", report->kept.count);
    for (size_t i = 0; i < report->kept.count; i++) {
        rg_text_add(page, "<p>");
        rg_text_add_element(page, "code", report->kept.items[i].node);
        rg_text_printf(page, ", because %s</p>\n", report->kept.items[i].detail);
    }
    rg_text_add(page, "</details></section>\n");
}

void rg_render_html(rg_text *page, const rg_report *report)
{
    add_head(page, report);
    rg_text_add(page, "<section id=\"totals\">\n");
    const rg_totals *totals = &report->totals;
    add_sizes(page, totals);
    add_estimate(page, "Arithmetic", totals->arithmetic_before, totals->arithmetic_after, "op");
    add_estimate(page, "Bytes moved", totals->moved_before, totals->moved_after, "B");
    add_checks(page, report);
    add_times(page, report);
    rg_text_add(page, "</section>\n<main>\n<aside>\n");
    add_chart(page, report);
    add_changes(page, report);
    add_conversion(page, report);
    add_hints(page, report);
    rg_text_add(page, "</aside>\n<section id=\"rules\">\n");
    rg_add_cards(page, report);
    rg_text_add(page, "</section>\n</main>\n</html>\n");
}
