#include "cli/progress.h"
#include "cli/selection.h"

enum { MOST_MISSES = 5, MOST_NODES = 2 };

static const cli_option at_option = {
    .name = "--at",
    .value = "NODE",
    .help = "Tell only of the attempts that reach this node,\n"
            "given by its name or by that of an output",
};

static size_t count_nodes(const rg_finding *finding)
{
    size_t count = 0;
    while (finding->nodes[count])
        count++;
    return count;
}

static void print_finding(const rg_finding *finding)
{
    size_t count = count_nodes(finding);
    printf("\n%s%s%s at ", cli_style(stdout, finding->fired ? CLI_GREEN : CLI_YELLOW),
           finding->fired ? "Fired" : "Missed", cli_style(stdout, CLI_PLAIN));
    for (size_t i = 0; i < count && i < MOST_NODES; i++) {
        fputs(i ? ", " : "", stdout);
        cli_write_cell(stdout, finding->nodes[i], 0);
    }
    if (count > MOST_NODES)
        printf(" and %zu more", count - MOST_NODES);
    if (!finding->fired && finding->matched)
        printf(": matched %zu operator%s, then", finding->matched,
               finding->matched == 1 ? "" : "s");

    fputs("\n  ", stdout);
    cli_write_cell(stdout, finding->file, 0);
    printf(":%d  %s", finding->line, cli_style(stdout, CLI_BOLD));
    cli_write_cell(stdout, finding->text, 0);
    printf("%s%s", cli_style(stdout, CLI_PLAIN), finding->reason ? "  " : "");
    cli_write_hanging(stdout, finding->reason ? finding->reason : "");
}

static void print_headline(const rg_explanation *explanation, const char *rule, const char *at)
{
    size_t fired = 0;
    const rg_finding *finding;
    for (size_t i = 0; (finding = rg_explanation_at(explanation, i)); i++)
        fired += finding->fired ? count_nodes(finding) : 0;
    cli_write_cell(stdout, rule, 0);
    if (fired)
        printf(" fired %zu time%s.\n", fired, fired == 1 ? "" : "s");
    else if (rg_explanation_at(explanation, 0))
        puts(" did not fire.");
    else if (at)
        puts(" never reached that node: no match led to it, or it was gone by then.");
    else
        puts(" was never tried: no node had the operator at the root of its pattern.");
}

/* A miss that matched nothing is a node that another rule took. */
static void print_findings(const rg_explanation *explanation, bool tells_all)
{
    size_t misses = 0, untold = 0, most_matched = 0;
    const rg_finding *finding;
    for (size_t i = 0; (finding = rg_explanation_at(explanation, i)); i++) {
        most_matched = finding->matched > most_matched ? finding->matched : most_matched;
        bool is_near = 2 * finding->matched >= most_matched || finding->matched == 0;
        if (finding->fired || tells_all || (is_near && misses++ < MOST_MISSES))
            print_finding(finding);
        else
            untold += count_nodes(finding);
    }
    if (untold)
        printf("\nIt also missed at %zu more node%s; --at NODE tells of any one.\n", untold,
               untold == 1 ? "" : "s");
}

static rg_error *observe(const cli_args *args, rg_optimize_options options, const rg_model *model,
                         const rg_rules *rules, rg_explanation **explanation)
{
    cli_bar bar = cli_bar_start();
    options.monitor = cli_bar_monitor(&bar);
    rg_error *error = rg_explain(model, rules, args->operands.items[1], cli_value(args, &at_option),
                                 &options, explanation);
    cli_bar_erase(&bar);
    return error;
}

static cli_exit explain_file(const cli_args *args, const rg_optimize_options *options)
{
    rg_rules *rules = NULL;
    rg_model *model = NULL;
    rg_explanation *explanation = NULL;
    rg_error *error = cli_load_rules(args, &rules);
    if (!error)
        error = rg_model_load(cli_model_path(args, 0), &model);
    if (!error)
        error = observe(args, *options, model, rules, &explanation);
    if (!error) {
        print_headline(explanation, args->operands.items[1], cli_value(args, &at_option));
        print_findings(explanation, cli_has(args, &at_option));
    }
    rg_explanation_free(explanation);
    rg_model_free(model);
    rg_rules_free(rules);
    return cli_conclude(error);
}

static cli_exit explain(const cli_args *args)
{
    rg_optimize_options options;
    cli_exit status =
        cli_options_read(args, &options) ? explain_file(args, &options) : CLI_UNUSABLE;
    cli_options_free(&options);
    return status;
}

const cli_command cli_explain = {
    .name = "explain",
    .operands = "MODEL.onnx RULE",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Tell where a rule fires, and why it does not elsewhere",
    .options = CLI_OPTIONS(&at_option, CLI_SELECTION_OPTIONS),
    .examples = CLI_WORDS("model.onnx div-to-alpha", "model.onnx div-to-alpha --target onnxruntime",
                          "model.onnx my-rule --rules mine.yaml --at /attn/Div"),
    .run = explain,
};
