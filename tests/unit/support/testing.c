#include "tests/unit/support/testing.h"

#include <string.h>

int make_arena(void **state)
{
    *state = rg_arena_new();
    return *state ? 0 : -1;
}

int free_arena(void **state)
{
    rg_arena_free(*state);
    return 0;
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text);
}
