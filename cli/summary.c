#include "cli/summary.h"

#include <inttypes.h>
#include <string.h>

#include "cli/conversion.h"
#include "cli/terminal.h"
#include "cli/verdicts.h"

enum { LEAST_NAME_WIDTH = 20, NUMBER_WIDTH = 10 };

typedef struct figure {
    char text[24];
} figure;

static figure as_count(uint64_t count)
{
    figure result;
    snprintf(result.text, sizeof result.text, "%" PRIu64, count);
    return result;
}

static figure as_amount(uint64_t amount, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    double size = (double)amount;
    size_t power = 0;
    for (; size >= 999.95; power++)
        size /= 1000;
    figure result;
    snprintf(result.text, sizeof result.text, "%.*f %s%s", power ? 1 : 0, size, prefixes[power],
             unit);
    return result;
}

static int name_width(const rg_report *report)
{
    int width = LEAST_NAME_WIDTH;
    const rg_operator_count *op;
    for (size_t i = 0; (op = rg_report_operator(report, i)); i++)
        if (op->before != op->after)
            width = cli_widen(width, op->name);
    const rg_rule_count *rule;
    for (size_t i = 0; (rule = rg_report_rule(report, i)); i++)
        width = cli_widen(width, rule->name);
    return width;
}

/* `second` may be NULL. */
static void print_row(int width, cli_colour colour, const char *name, const char *first,
                      const char *second)
{
    fputs(cli_style(stdout, colour), stdout);
    cli_write_cell(stdout, name, width);
    printf("%*s", NUMBER_WIDTH, first);
    if (second)
        printf("%*s", NUMBER_WIDTH, second);
    printf("%s\n", cli_style(stdout, CLI_PLAIN));
}

static void print_counts(int width, cli_colour colour, rg_operator_count counts)
{
    print_row(width, colour, counts.name, as_count(counts.before).text,
              as_count(counts.after).text);
}

static void print_amounts(int width, const char *name, uint64_t before, uint64_t after,
                          const char *unit)
{
    print_row(width, CLI_BOLD, name, as_amount(before, unit).text, as_amount(after, unit).text);
}

static void print_operators(const rg_report *report, int width)
{
    rg_operator_count unchanged = {"(unchanged)"};
    const rg_operator_count *op;
    for (size_t i = 0; (op = rg_report_operator(report, i)); i++) {
        if (op->before == op->after)
            unchanged.before = unchanged.after += op->after;
        else
            print_counts(width, op->after < op->before ? CLI_GREEN : CLI_PLAIN, *op);
    }
    if (unchanged.after)
        print_counts(width, CLI_DIM, unchanged);
    const rg_totals *totals = rg_report_totals(report);
    print_counts(width, CLI_BOLD,
                 (rg_operator_count){"Nodes", totals->nodes_before, totals->nodes_after});
    print_amounts(width, "Size", totals->bytes_before, totals->bytes_after, "B");
    print_amounts(width, "Arithmetic", totals->arithmetic_before, totals->arithmetic_after, "op");
    print_amounts(width, "Bytes moved", totals->moved_before, totals->moved_after, "B");
}

static void print_rules(const rg_report *report, int width)
{
    if (!rg_report_rule(report, 0)) {
        puts("No rule fired.");
        return;
    }
    print_row(width, CLI_BOLD, "Rule", "Fired", NULL);
    const rg_rule_count *rule;
    for (size_t i = 0; (rule = rg_report_rule(report, i)); i++)
        print_row(width, CLI_PLAIN, rule->name, as_count(rule->fired).text, NULL);
}

static bool needs_same_option(const rg_rule_hint *a, const rg_rule_hint *b)
{
    return a->target && b->target ? strcmp(a->target, b->target) == 0
                                  : a->target == b->target && a->opset == b->opset;
}

static void print_option(const rg_rule_hint *hint)
{
    if (hint->target) {
        fputs("--target ", stdout);
        cli_write_cell(stdout, hint->target, 0);
    } else if (hint->opset) {
        printf("--opset %d", hint->opset);
    } else {
        fputs("A target that lists the operators to emit", stdout);
    }
}

/* The index of the first hint, from `from` on, that needs the same option; or past the end. */
static size_t find_hint(const rg_report *report, size_t from, const rg_rule_hint *like)
{
    while (rg_report_hint(report, from) && !needs_same_option(rg_report_hint(report, from), like))
        from++;
    return from;
}

/* One line for each option. */
static void print_hints(const rg_report *report)
{
    const rg_rule_hint *first, *hint;
    for (size_t i = 0; (first = rg_report_hint(report, i)); i++) {
        if (find_hint(report, 0, first) < i)
            continue;
        fputs(i ? "" : "\n", stdout);
        print_option(first);
        for (size_t at = i; (hint = rg_report_hint(report, at));
             at = find_hint(report, at + 1, first)) {
            fputs(at == i ? " would allow " : ", ", stdout);
            cli_write_cell(stdout, hint->rule, 0);
            printf(" (%zu)", hint->count);
        }
        putchar('\n');
    }
}

static void print_default_hints(const rg_report *report)
{
    const rg_rule_hint *hint;
    for (size_t i = 0; (hint = rg_report_default_hint(report, i)); i++) {
        fputs(i ? ", " : "\n--freeze-defaults would allow ", stdout);
        cli_write_cell(stdout, hint->rule, 0);
        printf(" (%zu)%s", hint->count, rg_report_default_hint(report, i + 1) ? "" : "\n");
    }
}

static void print_change(const rg_report *report, const rg_rule_count *rule)
{
    printf("\n%s", cli_style(stdout, CLI_YELLOW));
    cli_write_cell(stdout, rule->name, 0);
    printf(" changes values on purpose%s: ", cli_style(stdout, CLI_PLAIN));
    cli_write_cell(stdout, rule->changes, 0);
    putchar('\n');
    const rg_output_change *change;
    for (size_t i = 0; (change = rg_report_output_change(report, i)); i++) {
        if (strcmp(change->rule, rule->name) != 0)
            continue;
        fputs("  ", stdout);
        cli_write_cell(stdout, change->name, 0);
        printf(" changes by up to %.2g (%.2g relative)\n", change->absolute, change->relative);
    }
}

/* Returns whether there are any. */
static bool print_changes(const rg_report *report)
{
    bool has_changes = false;
    const rg_rule_count *rule;
    for (size_t i = 0; (rule = rg_report_rule(report, i)); i++) {
        if (rule->changes)
            print_change(report, rule);
        has_changes |= rule->changes != NULL;
    }
    return has_changes;
}

static void print_agreement(const rg_report *report, bool has_changes)
{
    char opening[96];
    snprintf(opening, sizeof opening, "%s result agrees with the %sinput",
             rg_report_conversion(report) ? "Before it is converted, the" : "The",
             has_changes ? "changed " : "");
    putchar('\n');
    cli_print_agreement(opening, rg_report_verification(report));
}

void cli_print_summary(const cli_summary *summary)
{
    int width = name_width(summary->report);
    print_row(width, CLI_BOLD, "Operator", "Before", "After");
    print_operators(summary->report, width);
    putchar('\n');
    print_rules(summary->report, width);
    cli_print_verdicts(summary->report);
    bool has_changes = print_changes(summary->report);
    if (rg_report_verification(summary->report))
        print_agreement(summary->report, has_changes);
    cli_print_conversion(summary->report);
    print_default_hints(summary->report);
    print_hints(summary->report);
    fputs("\nWrote ", stdout);
    cli_write_cell(stdout, summary->output, 0);
    printf(" in %.*f s\n", summary->seconds < 1 ? 3 : 1, summary->seconds);
}
