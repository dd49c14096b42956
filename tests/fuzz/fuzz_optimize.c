/* Load, optimize with each rewrite checked, and save. The input's size picks the options. */
#include "tests/fuzz/fuzz.h"

static const rg_optimize_options choices[] = {
    {.size = sizeof(rg_optimize_options)},
    {.size = sizeof(rg_optimize_options), .target = "onnxruntime"},
    {.size = sizeof(rg_optimize_options), .opset = 23},
    {.size = sizeof(rg_optimize_options), .opset = 11, .freeze_defaults = true},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static rg_rules *rules;
    if (!rules)
        require_success(rg_rules_new(NULL, &rules), "loading the built-in rules");

    rg_model *model;
    if (is_refused(rg_model_load_memory(data, size, fuzz_folder(), &model)))
        return 0;
    rg_report *report;
    if (!is_refused(rg_optimize(model, rules, &choices[size % (sizeof choices / sizeof *choices)],
                                &report))) {
        require_round_trip(model);
        rg_buffer *text;
        require_success(rg_report_render(report, RG_REPORT_JSON, &text), "reporting");
        rg_buffer_free(text);
        rg_report_free(report);
    }
    rg_model_free(model);
    return 0;
}
