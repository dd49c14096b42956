/* The rule loader: the rules that it accepts can be shown, and their examples run. */
#include "tests/fuzz/fuzz.h"

static void use(const rg_rules *rules, bool runs_examples)
{
    const rg_rule_info *info;
    for (size_t i = 0; (info = rg_rules_at(rules, i)); i++) {
        if (!info->file)
            continue;
        rg_buffer *text;
        require_success(rg_rules_show(rules, info->name, &text), "showing a rule");
        rg_buffer_free(text);
    }
    rg_rule_tests *tests;
    rg_test_options options = {.size = sizeof options, .tries = 40};
    if (runs_examples && !is_refused(rg_rules_test(rules, &options, &tests)))
        rg_rule_tests_free(tests);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rg_rules *rules;
    rg_rules_options options = {.size = sizeof options, .no_builtin_rules = true};
    require_success(rg_rules_new(&options, &rules), "loading the definitions");
    if (!is_refused(rg_rules_add(rules, fuzz_file(data, size))))
        use(rules, size % 4 == 0); /* they take far longer than loading */
    rg_rules_free(rules);
    return 0;
}
