/* The image of the built-in rules gives what parsing their files gives. */
#include "engine/host.h"
#include "engine/language/image.h"
#include "engine/language/rule.h"
#include "support/testing.h"

/* The build made the image from parsed files, so this goes once more around the loop. */
static void restored_rules_have_the_same_image(void **state)
{
    rg_ruleset *set = rg_ruleset_create(*state, rg_engine_host(), RG_BUILTIN_RULES, &(rg_error){0});
    assert_non_null(set);
    assert_non_null(rg_ruleset_rule(set, "conv-batchnorm"));
    assert_true(rg_str_equal(rg_ruleset_image(*state, set), rg_builtin_image));
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(restored_rules_have_the_same_image)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
