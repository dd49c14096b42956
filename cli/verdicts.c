#include "cli/verdicts.h"

#include <stdlib.h>
#include <string.h>

#include "cli/terminal.h"

/* The rewrites of one rule that had one verdict for one reason. */
typedef struct group {
    const rg_rewrite_verdict *first;
    size_t count;
} group;

typedef struct groups {
    group *items;
    size_t count, total;
} groups;

static bool is_alike(const rg_rewrite_verdict *a, const rg_rewrite_verdict *b)
{
    return strcmp(a->rule, b->rule) == 0 && (!a->reason || strcmp(a->reason, b->reason) == 0);
}

static groups group_by_cause(const rg_report *report, rg_verdict verdict)
{
    groups all = {0};
    const rg_rewrite_verdict *rewrite;
    for (size_t i = 0; (rewrite = rg_report_verdict(report, i)); i++) {
        if (rewrite->verdict != verdict)
            continue;
        size_t at = 0;
        while (at < all.count && !is_alike(all.items[at].first, rewrite))
            at++;
        if (at == all.count) {
            all.items = cli_resize(all.items, ++all.count, sizeof(group));
            all.items[at] = (group){rewrite};
        }
        all.items[at].count++;
        all.total++;
    }
    return all;
}

void cli_warn_of_refutations(const rg_report *report)
{
    groups refuted = group_by_cause(report, RG_VERDICT_REFUTED);
    for (size_t i = 0; i < refuted.count; i++) {
        const rg_rewrite_verdict *first = refuted.items[i].first;
        size_t others = refuted.items[i].count - 1;
        char more[64] = "";
        if (others)
            snprintf(more, sizeof more, " and at %zu other node%s", others, others > 1 ? "s" : "");
        cli_say(CLI_YELLOW, "warning", "%s was refuted, and not applied, at '%s'%s", first->rule,
                first->node, more);
        fputs("    ", stderr);
        cli_write_hanging(stderr, first->detail);
    }
    free(refuted.items);
}

static void print_causes(groups causes, cli_colour colour, const char *word)
{
    for (size_t i = 0; i < causes.count; i++) {
        printf("%s  %zu %s%s: ", cli_style(stdout, colour), causes.items[i].count, word,
               cli_style(stdout, CLI_PLAIN));
        cli_write_cell(stdout, causes.items[i].first->rule, 0);
        fputs(", because ", stdout);
        cli_write_cell(stdout, causes.items[i].first->reason, 0);
        putchar('\n');
    }
}

static void print_replay(const rg_replay *replay)
{
    if (replay->size_sets == 0) {
        puts("Passes and shapes: unchecked, because no valid sizes were found");
        return;
    }
    printf(
        "Passes and shapes: %zu of %zu replacements and %zu of %zu shapes replayed, at %zu set%s "
        "of sizes\n",
        replay->replacements_checked, replay->replacements_checked + replay->replacements_unchecked,
        replay->shapes_checked, replay->shapes_checked + replay->shapes_unchecked,
        replay->size_sets, replay->size_sets == 1 ? "" : "s");
}

void cli_print_verdicts(const rg_report *report)
{
    groups verified = group_by_cause(report, RG_VERDICT_VERIFIED);
    groups refuted = group_by_cause(report, RG_VERDICT_REFUTED);
    groups unchecked = group_by_cause(report, RG_VERDICT_UNCHECKED);
    if (rg_report_verdict(report, 0) || rg_report_replay(report))
        putchar('\n');
    if (rg_report_verdict(report, 0))
        printf("Rewrites: %zu verified, %zu refuted, %zu unchecked\n", verified.total,
               refuted.total, unchecked.total);
    print_causes(refuted, CLI_RED, "refuted");
    print_causes(unchecked, CLI_YELLOW, "unchecked");
    if (rg_report_replay(report))
        print_replay(rg_report_replay(report));
    free(verified.items);
    free(refuted.items);
    free(unchecked.items);
}

void cli_print_agreement(const char *opening, const rg_verification *verification)
{
    printf("%s on %zu set%s of inputs.\n", opening, verification->trials,
           verification->trials == 1 ? "" : "s");
    if (verification->notes) {
        cli_write(stdout, verification->notes);
        putchar('\n');
    }
}
