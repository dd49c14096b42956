#include "api/render/card.h"

#include <stdlib.h>

#include "api/render/picture.h"
#include "api/render/spelling.h"

enum {
    MOST_LISTED = 100 /* rewrites of each verdict in a card */,
    MOST_NAMED = 12 /* nodes in a cell */
};

typedef struct card {
    const rg_report_entry *entry;
    rg_picture *before, *after; /* or NULL */
} card;

static bool needs_look(const rg_report_entry *entry)
{
    return entry->verdicts[RG_VERDICT_REFUTED] || entry->count.loops || entry->count.warning ||
           entry->count.changes;
}

static int most_telling_first(const void *a, const void *b)
{
    const rg_report_entry *x = ((const card *)a)->entry, *y = ((const card *)b)->entry;
    if (needs_look(x) != needs_look(y))
        return needs_look(x) ? -1 : 1;
    if (!x->info.file != !y->info.file)
        return x->info.file ? -1 : 1;
    if (x->removed + y->added != y->removed + x->added)
        return x->removed + y->added > y->removed + x->added ? -1 : 1;
    return strcmp(x->info.name, y->info.name);
}

/* ---- The list of rewrites ---- */

static void add_nodes(rg_text *page, rg_noted_nodes nodes)
{
    rg_text_add(page, "<td>");
    for (size_t i = 0; i < nodes.count && i < MOST_NAMED; i++) {
        rg_text_add(page, i ? ", " : "");
        rg_text_add_html(page, nodes.items[i].op);
    }
    if (nodes.count > MOST_NAMED)
        rg_text_printf(page, " and %zu more", nodes.count - MOST_NAMED);
}

static const char *place_of(const rg_report_event *event)
{
    if (event->verdict || !event->removed.count)
        return event->verdict ? event->verdict->node : "";
    const rg_noted_node *root = &event->removed.items[0];
    return *root->name || !root->outputs[0] ? root->name : root->outputs[0];
}

static void add_row(rg_text *page, const rg_report_event *event)
{
    rg_text_add(page, "<tr>");
    rg_text_add_element(page, "td", place_of(event));
    add_nodes(page, event->removed);
    add_nodes(page, event->added);
    const rg_rewrite_verdict *check = event->verdict;
    if (check) {
        const char *word = rg_verdict_names[check->verdict];
        rg_text_printf(page, "<td class=\"%s\">%s%s", word, word, check->reason ? ": " : "");
        rg_text_add_html(page, check->reason ? check->reason : "");
    }
    rg_text_add(page, "\n");
}

static void add_list(rg_text *page, const rg_report *report, const rg_report_entry *entry)
{
    size_t counts[RG_VERDICT_COUNT] = {0}, omitted = 0;
    rg_text_printf(
        page, "<details><summary>Each rewrite</summary><table>\n<tr><th>At<th>Removed<th>Added%s\n",
        entry->info.file ? "<th>Verdict" : "");
    for (size_t i = 0; i < report->events.count; i++) {
        const rg_report_event *event = &report->events.items[i];
        if (event->entry != entry)
            continue;
        if (counts[event->verdict ? event->verdict->verdict : 0]++ < MOST_LISTED)
            add_row(page, event);
        else
            omitted++;
    }
    rg_text_add(page, "</table>");
    if (omitted)
        rg_text_printf(page, "<p>The JSON report lists %zu more.</p>", omitted);
    rg_text_add(page, "</details>");
}

/* ---- A card ---- */

static void add_heading(rg_text *page, const rg_report_entry *entry)
{
    rg_text_add(page, "<header>");
    rg_text_add_element(page, "h2", entry->info.name);
    rg_text_printf(page, "<b>%zu×</b>", entry->count.fired);
    if (entry->removed || entry->added)
        rg_text_printf(page, "<b>%zu → %zu nodes</b>", entry->removed, entry->added);
    for (rg_verdict verdict = 0; verdict < (int)RG_VERDICT_COUNT; verdict++)
        if (entry->verdicts[verdict])
            rg_text_printf(page, "<b class=\"%s\">%zu %s</b>", rg_verdict_names[verdict],
                           entry->verdicts[verdict], rg_verdict_names[verdict]);
    if (entry->count.warning)
        rg_text_add_element(page, "b class=\"unchecked\"", entry->count.warning);
    if (entry->count.changes)
        rg_text_add_element(page, "b class=\"unchecked\"",
                            rg_sprintf(page->arena, "changes values: %s", entry->count.changes));
    if (entry->count.loops)
        rg_text_add(page, "<b class=\"refuted\">in a loop of rules, which was stopped</b>");
    rg_text_add_element(page, "small",
                        entry->info.file
                            ? rg_sprintf(page->arena, "%s:%d", entry->info.file, entry->info.line)
                            : "a pass of the engine");
    rg_text_add(page, "</header>");
    rg_text_add_element(page, "p", entry->info.doc ? entry->info.doc : "");
}

static void add_counter_example(rg_text *page, const rg_report *report,
                                const rg_report_entry *entry)
{
    for (size_t i = 0; entry->verdicts[RG_VERDICT_REFUTED] && i < report->events.count; i++) {
        const rg_rewrite_verdict *check = report->events.items[i].verdict;
        if (report->events.items[i].entry == entry && check->verdict == RG_VERDICT_REFUTED) {
            rg_text_add_element(page, "pre class=\"refuted\"",
                                rg_sprintf(page->arena, "Not applied at '%s':\n%s", check->node,
                                           check->detail ? check->detail : check->reason));
            return;
        }
    }
}

static void add_figure(rg_text *page, const char *caption, const rg_picture *picture,
                       bool is_laid_out)
{
    /* Side by side, a picture may shrink by a fifth; otherwise each gets a row of its own. */
    double width = 60 + (is_laid_out ? 0.8 * picture->diagram.width : 300);
    rg_text_printf(page, "<figure style=\"flex:%.0f 1 %.0fpx\"><figcaption>%s", width, width,
                   caption);
    if (picture->side->omitted_nodes)
        rg_text_printf(page, ", without %zu more nodes", picture->side->omitted_nodes);
    rg_text_add(page, "</figcaption>");
    (is_laid_out ? rg_picture_add_svg : rg_picture_add_text)(page, picture);
    rg_text_add(page, "</figure>");
}

static void add_card(rg_text *page, const rg_report *report, card content, bool is_laid_out)
{
    rg_text_add(page, "<article>");
    add_heading(page, content.entry);
    add_counter_example(page, report, content.entry);
    if (content.before) {
        rg_text_add(page, "<div class=\"pair\">");
        add_figure(page, "Before", content.before, is_laid_out);
        add_figure(page, "After", content.after, is_laid_out);
        rg_text_add(page, "</div>");
    }
    if (content.entry->removed || content.entry->info.file)
        add_list(page, report, content.entry);
    rg_text_add(page, "</article>\n");
}

void rg_add_cards(rg_text *page, const rg_report *report)
{
    rg_arena *arena = page->arena;
    size_t count = report->entries.count;
    card *cards = RG_NEW_ARRAY(arena, card, count);
    rg_diagrams diagrams = {0};
    for (size_t i = 0; i < count; i++) {
        cards[i].entry = report->entries.items[i];
        const rg_snapshot *snapshot = cards[i].entry->snapshot;
        if (!snapshot)
            continue;
        cards[i].before = rg_picture_new(arena, snapshot, &snapshot->before);
        cards[i].after = rg_picture_new(arena, snapshot, &snapshot->after);
        rg_vec_push(arena, &diagrams, &cards[i].before->diagram);
        rg_vec_push(arena, &diagrams, &cards[i].after->diagram);
    }
    qsort(cards, count, sizeof *cards, most_telling_first);

    bool is_laid_out = rg_lay_out(arena, diagrams);
    if (!count)
        rg_text_add(page, "<p>No rule fired.</p>\n");
    else if (!is_laid_out)
        rg_text_add(page, "<p>With Graphviz's <code>dot</code> on PATH, these are pictures.</p>\n");
    for (size_t i = 0; i < count; i++)
        add_card(page, report, cards[i], is_laid_out);
}
