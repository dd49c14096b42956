/* optimize IN.onnx OUT.onnx */
#include <stdio.h>

#include <regraft.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    rg_rules *rules = NULL;
    rg_model *model = NULL;
    rg_report *report = NULL;
    rg_optimize_options options = {.size = sizeof options, .target = "onnxruntime"};

    rg_error *error = rg_rules_new(NULL, &rules);
    if (!error)
        error = rg_model_load(argv[1], &model);
    if (!error)
        error = rg_optimize(model, rules, &options, &report);
    if (!error)
        error = rg_model_save(model, argv[2], NULL);

    int status = error != NULL;
    if (error) {
        fprintf(stderr, "%s\n", rg_error_message(error));
    } else {
        const rg_totals *totals = rg_report_totals(report);
        printf("%zu -> %zu nodes\n", totals->nodes_before, totals->nodes_after);
    }
    rg_error_free(error);
    rg_report_free(report);
    rg_model_free(model);
    rg_rules_free(rules);
    return status;
}
