/* Prints the C file that defines rg_builtin_image. The build runs it. */
#include <stdio.h>

#include "engine/host.h"
#include "engine/language/image.h"

const rg_str rg_builtin_image = {0};

typedef struct printing {
    rg_arena *arena;
    rg_error error;
} printing;

static bool print_image(void *context)
{
    printing *p = context;
    rg_ruleset *set = rg_ruleset_create(p->arena, rg_engine_host(), RG_BUILTIN_RULES, &p->error);
    if (!set)
        return false;
    rg_str image = rg_ruleset_image(p->arena, set);
    printf("#include \"engine/language/image.h\"\nconst rg_str rg_builtin_image = {\"");
    for (size_t i = 0; i < image.length; i++)
        printf("\\%o%s", (uint8_t)image.data[i], i % 64 == 63 ? "\"\n\"" : "");
    printf("\", %zu};\n", image.length);
    return fflush(stdout) == 0 || rg_fail(&p->error, "the image cannot be written");
}

int main(void)
{
    printing p = {rg_arena_new()};
    bool done = p.arena && rg_arena_guard(p.arena, print_image, &p, &p.error);
    if (!done)
        fprintf(stderr, "%s\n", p.error.message);
    rg_arena_free(p.arena);
    return !done;
}
