#include "engine/rewrite/builtins.h"

const rg_builtin *const rg_builtin_tables[] = {rg_tensor_builtins, rg_list_builtins,
                                               rg_shape_builtins,  rg_algebra_builtins,
                                               rg_bounds_builtins, NULL};

const rg_builtin *rg_builtin_find(const char *name)
{
    for (const rg_builtin *const *table = rg_builtin_tables; *table; table++)
        for (const rg_builtin *builtin = *table; builtin->name; builtin++)
            if (rg_streq(builtin->name, name))
                return builtin;
    return NULL;
}
