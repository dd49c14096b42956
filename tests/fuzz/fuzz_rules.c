/* The rule loader: the rules that it accepts can be shown, and their examples run. */
#include "engine/language/shipped.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_FILES = 32 };

/* Reading all shipped rules for each input would take most of the time. So the linker gives the
 * library this table in place of its own. */
extern const rg_shipped_file all_files[] __asm__("__real_rg_shipped_files");
rg_shipped_file few_files[MOST_FILES + 1] __asm__("__wrap_rg_shipped_files");

static void ship_definitions_and_targets(void)
{
    size_t count = 0;
    for (const rg_shipped_file *file = all_files; file->path && count < MOST_FILES; file++)
        if (rg_streq(file->path, "targets.yaml") || strstr(file->path, "definitions/"))
            few_files[count++] = *file;
    require(count > 1 && count < MOST_FILES, "the targets and the definitions are shipped");
}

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
    ship_definitions_and_targets();
    rg_rules *rules;
    rg_rules_options options = {.size = sizeof options, .no_builtin_rules = true};
    require_success(rg_rules_new(&options, &rules), "loading the definitions");
    if (!is_refused(rg_rules_add(rules, fuzz_file(data, size))))
        use(rules, size % 4 == 0); /* they take far longer than loading */
    rg_rules_free(rules);
    return 0;
}
