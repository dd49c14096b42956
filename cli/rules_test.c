#include <string.h>

#include "cli/dims.h"
#include "cli/junit.h"
#include "cli/paths.h"
#include "cli/progress.h"
#include "cli/selection.h"

static const cli_option only_option = {
    .name = "--only",
    .value = "RULE,...",
    .repetition = CLI_COMMA_LIST,
    .help = "Test only these rules",
};

static const cli_option guards_option = {
    .name = "--guards",
    .help = "Also delete each guard in turn, and fail for those\n"
            "that no example needs",
};

static const cli_option tries_option = {
    .name = "--tries",
    .value = "N",
    .help = "How hard to search for a rule's counter-example:\n"
            "5000 by default, and 0 for the examples alone",
};

static const cli_option junit_option = {
    .name = "--junit",
    .value = "FILE.xml",
    .help = "Also write the results as JUnit XML",
};

static const cli_option save_option = {
    .name = "--save",
    .value = "DIR",
    .help = "Also write each example, and what the rule makes of\n"
            "it, as ONNX files",
};

static const struct {
    const char *sign, *word;
    cli_colour colour;
} looks[] = {
    [RG_TEST_PASSED] = {".", "passed", CLI_GREEN},
    [RG_TEST_FAILED] = {"F", "FAILED", CLI_RED},
    [RG_TEST_UNCHECKED] = {"u", "UNCHECKED", CLI_YELLOW},
};

static void print_coloured(rg_test_outcome outcome, const char *text)
{
    printf("%s%s%s", cli_style(stdout, looks[outcome].colour), text, cli_style(stdout, CLI_PLAIN));
}

/* A line for each rule, with a sign for each of its tests. */
static void print_overview(const rg_rule_tests *tests)
{
    const rg_rule_test *test, *last = NULL;
    int width = 0;
    for (size_t i = 0; (test = rg_rule_tests_at(tests, i)); i++)
        width = cli_widen(width, test->rule);
    for (size_t i = 0; (test = rg_rule_tests_at(tests, i)); last = test, i++) {
        if (!last || strcmp(last->rule, test->rule) != 0) {
            fputs(last ? "\n" : "", stdout);
            cli_write_cell(stdout, test->rule, width + 2);
        }
        print_coloured(test->outcome, looks[test->outcome].sign);
    }
    fputs(last ? "\n\n" : "", stdout);
}

static void print_details(const rg_rule_test *test)
{
    print_coloured(test->outcome, looks[test->outcome].word);
    putchar(' ');
    cli_write_cell(stdout, test->rule, 0);
    fputs(" at ", stdout);
    cli_write_cell(stdout, test->file, 0);
    printf(":%d\n%s: ", test->line, test->kind);
    cli_write_cell(stdout, test->text, 0);
    putchar('\n');
    cli_write(stdout, test->detail);
    fputs("\n\n", stdout);
}

static cli_exit print_results(const rg_rule_tests *tests)
{
    size_t counts[RG_TEST_UNCHECKED + 1] = {0}, variations = 0;
    const rg_rule_test *test;
    print_overview(tests);
    for (size_t i = 0; (test = rg_rule_tests_at(tests, i)); i++) {
        counts[test->outcome]++;
        variations += test->variations;
        if (test->detail)
            print_details(test);
    }
    printf("%zu passed", counts[RG_TEST_PASSED]);
    if (variations)
        printf(" (with %zu variation%s)", variations, variations == 1 ? "" : "s");
    if (counts[RG_TEST_UNCHECKED])
        printf(", %zu unchecked", counts[RG_TEST_UNCHECKED]);
    printf(", %zu failed\n", counts[RG_TEST_FAILED]);
    return counts[RG_TEST_FAILED] ? CLI_REFUTED : CLI_DONE;
}

static rg_error *run_tests(const cli_args *args, int64_t tries, rg_rule_tests **tests)
{
    rg_rules *rules;
    rg_error *error = rg_rules_new(NULL, &rules);
    for (size_t i = 0; i < args->operands.count && !error; i++)
        error = rg_rules_add(rules, args->operands.items[i]);

    cli_bar bar = cli_bar_start();
    rg_test_options options = {.size = sizeof options,
                               .only = cli_values(args, &only_option).items,
                               .guards = cli_has(args, &guards_option),
                               .save = cli_value(args, &save_option),
                               .tries = tries,
                               .monitor = cli_bar_monitor(&bar)};
    if (!error)
        error = rg_rules_test(rules, &options, tests);
    cli_bar_erase(&bar);
    rg_rules_free(rules);
    return error;
}

static cli_exit test_rules(const cli_args *args)
{
    rg_rule_tests *tests = NULL;
    const char *junit = cli_value(args, &junit_option);
    if (junit && cli_is_rule_file(junit, args->operands))
        return cli_misuse(args->command, "the results '%s' would replace a rule file", junit);
    int64_t tries = 0;
    const char *effort = cli_value(args, &tries_option);
    const char *rest = effort ? cli_parse_size(effort, &tries) : "";
    if (!rest || *rest)
        return cli_misuse(args->command, "--tries needs a whole number, not '%s'", effort);
    rg_error *error = run_tests(args, effort && !tries ? -1 : tries, &tests);
    cli_exit status = error ? cli_conclude(error) : print_results(tests);
    if (!error && junit && cli_write_junit(junit, tests) != CLI_DONE)
        status = CLI_UNUSABLE;
    rg_rule_tests_free(tests);
    return status;
}

const cli_command cli_rules_test = {
    .name = "rules test",
    .operands = "[FILE|DIR|PACK]...",
    .most_operands = SIZE_MAX,
    .summary = "Test rules from their examples; by default, the built-in ones",
    .options =
        CLI_OPTIONS(&only_option, &guards_option, &tries_option, &junit_option, &save_option),
    .examples =
        CLI_WORDS("mine.yaml", "mine.yaml --guards --junit results.xml", "--only div-to-alpha"),
    .run = test_rules,
};
